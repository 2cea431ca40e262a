"""Thread-safe PHP, in the threads of one Apache process. UNIFLAKE_TEST_THREADED_PHP names its module."""

import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import ids
from support.php import Apache, php_site

NODE = 907


@pytest.fixture
def site():
    with php_site() as site:
        yield site


@pytest.fixture
def apache(site):
    apache = Apache(site.root, site.state_dir, NODE, threaded_php=os.environ["UNIFLAKE_TEST_THREADED_PHP"])
    site.state_dir.mkdir(0o700)
    apache.own(site.state_dir)
    with apache:
        yield apache


def test_threads_share_one_stream_through_graceful_restarts(site, apache):
    site.page(
        "ids.php",
        """for ($drawn = $uniqids = []; count($uniqids) < 2; $uniqids[] = \\Uniflake\\uniqid()) {
            array_push($drawn, Uniflake::nextId(), ...Uniflake::nextIds(49));
        }
        echo json_encode(['is_threaded' => (bool) PHP_ZTS, 'ids' => $drawn, 'uniqids' => $uniqids]);""",
    )

    def get(path):
        """A graceful restart of Apache's event module closes a few connections, also for a page without uniflake."""
        try:
            return apache.get(path)
        except ConnectionResetError:
            return apache.get(path)

    pages = []
    with ThreadPoolExecutor(8) as threads:
        for _ in range(3):
            replies = threads.map(get, ["/ids.php"] * 1000)
            pages.append(json.loads(next(replies)))
            apache.process.send_signal(signal.SIGUSR1)
            pages += map(json.loads, replies)
    assert "exit signal" not in (apache.dir / "log").read_text()
    assert all(page["is_threaded"] and ids.is_increasing(page["ids"]) for page in pages)
    drawn = [id for page in pages for id in page["ids"]]
    assert len(set(drawn)) == 300_000 and set(map(ids.node_of, drawn)) == {NODE}
    assert len({uniqid for page in pages for uniqid in page["uniqids"]}) == 6000


def test_each_thread_keeps_the_settings_of_its_own_request(site, apache):
    site.page(
        "node.php",
        """Uniflake::configure(node: (int) $_GET['node']);
        usleep(20_000);
        echo getmypid(), ' ', Uniflake::nextId();""",
    )
    nodes = [NODE, NODE + 1, NODE + 2] * 100
    with ThreadPoolExecutor(8) as threads:
        replies = [reply.split() for reply in threads.map(apache.get, [f"/node.php?node={node}" for node in nodes])]
    assert len({pid for pid, _ in replies}) == 1
    assert [ids.node_of(id) for _, id in replies] == nodes
    assert len({id for _, id in replies}) == len(nodes)
