"""An ordinary server: nginx, php-fpm as www-data, a job as another user, and a root shell.

None of them has any variable of ours, so they go by the default directories and /etc/uniflake.toml.
"""

import grp
import os
import shutil
import signal
import threading
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from support import COMMAND, ids, run, wait_until
from support.php import php_site
from support.process import Process
from support.servers import PhpFpm
from support.service import fetch

pytestmark = [pytest.mark.root, pytest.mark.timeout(1200)]

# How many uniqids a load draws. A set or leased node has a thousand a second, so the larger load takes minutes.
SIZES = pytest.mark.parametrize("uniqids", [3000, pytest.param(200_000, marks=pytest.mark.slow)])
# Each request, job or command draws this many uniqids, and five times as many snowflakes.
BATCH = 50
DRAW = f"""for ($left = {BATCH}; $left > 0; --$left) {{
    echo \\Uniflake\\uniqid(), ' ';
    for ($more = 5; $more > 0; --$more) echo Uniflake::nextId(), ' ';
}}"""
SHELL_ENV = {"PATH": os.defpath, "HOME": "/root"}


class SystemFpm(PhpFpm):
    """Started by root, as the system's is."""

    runs_as = {}  # noqa: RUF012

    def __init__(self, ini):
        super().__init__(ini, "user = www-data\ngroup = www-data", workers=4)
        self.env = SHELL_ENV
        conf = self.dir / "fpm.conf"
        lines = [line for line in conf.read_text().splitlines() if not line.startswith("env[")]
        # Without a timeout, a reload ends the requests that are running.
        conf.write_text("\n".join([lines[0], "process_control_timeout = 30", *lines[1:], ""]))

    def reload(self):
        log = self.dir / "log"
        starts = log.read_text().count("ready to handle connections")
        self.process.send_signal(signal.SIGUSR2)
        wait_until(lambda: log.read_text().count("ready to handle connections") > starts, 60)


class Server:
    """`callers` each draw one batch and return it as text. All that they drew is kept."""

    def __init__(self, site, fpm, nginx, user):
        self.fpm = fpm
        self.command = shutil.copy(COMMAND, site.root)
        self.job = {"user": user, "group": user, "extra_groups": [grp.getgrnam("www-data").gr_gid], "cwd": "/"}
        php = shutil.which("php")
        shell = f'"$0" next -n {BATCH} --form uniqid && "$0" next -n {5 * BATCH}'
        self.callers = {
            "web": lambda: fetch(nginx.port, "/draw.php").text,
            "job": lambda: run(php, site.root / "draw.php", env={}, **self.job),
            "shell": lambda: run("sh", "-c", shell, self.command, env=SHELL_ENV),
        }
        self.snowflakes, self.uniqids = [], []
        self.batches, self.nodes = Counter(), defaultdict(set)

    def as_root(self, *words):
        return run(self.command, *words, env=SHELL_ENV)

    def draw(self, name):
        words = self.callers[name]().split()
        uniqids = [word for word in words if len(word) == 13]
        snowflakes = [int(word) for word in words if len(word) == 19 and word.isdigit()]
        assert (len(uniqids), len(snowflakes), len(words)) == (BATCH, 5 * BATCH, 6 * BATCH), " ".join(words)[-1000:]
        self.uniqids += uniqids
        self.snowflakes += snowflakes
        self.nodes[name].update(map(ids.node_of, snowflakes))
        self.batches.update([name])

    @contextmanager
    def under_load(self):
        """Gives a function that waits until a condition holds, and raises the first failure of any caller."""
        stop = threading.Event()
        self.batches.clear()
        self.nodes.clear()

        def keep_drawing(name):
            while not stop.is_set():
                self.draw(name)

        def load_until(condition):
            wait_until(lambda: any(caller.done() for caller in callers) or condition(), 900)
            for caller in callers:
                assert not caller.done(), caller.result()

        with ThreadPoolExecutor(8) as pool:
            callers = [pool.submit(keep_drawing, name) for name in [*self.callers, "web", "web"]]
            try:
                yield load_until
            finally:
                stop.set()
        for caller in callers:
            caller.result()

    def has_drawn(self, uniqids):
        """Whether the load has drawn that many, and every caller has had several turns."""
        turns = [self.batches[name] for name in self.callers]
        return sum(turns) * BATCH >= uniqids and min(turns) >= 5

    def check(self, title):
        repeats = ids.duplicates(self.snowflakes), len(self.uniqids) - len(set(self.uniqids))
        print(f"\n{title}: {len(self.snowflakes):,} snowflakes, {len(self.uniqids):,} uniqids, {dict(self.batches)}")
        assert repeats == (0, 0)


@pytest.fixture
def server(users):
    with php_site() as site:
        site.page("draw.php", DRAW)
        with SystemFpm(site.modes["preload"]) as fpm, fpm.behind_nginx(site.root) as nginx:
            yield Server(site, fpm, nginx, users[0])


@SIZES
def test_three_users_with_no_settings_and_then_after_setup(server, uniqids):
    with server.under_load() as load_until:
        load_until(lambda: server.has_drawn(uniqids))
    server.check("With no settings")
    assert len(server.snowflakes) >= 5 * uniqids and len(os.listdir("/var/tmp")) == 3

    server.as_root("setup", "--node", 7, "--group", "www-data")
    server.fpm.reload()
    with server.under_load() as load_until:
        load_until(lambda: server.has_drawn(uniqids))
    server.check("With those after setup")
    assert len(server.snowflakes) >= 10 * uniqids and server.nodes == {name: {7} for name in server.callers}


@SIZES
def test_the_node_changes_under_load(redis, server, uniqids):
    server.as_root("store", "init", "--nodes", "100-199", "--store", redis.url)
    server.as_root("setup", "--node", 7, "--group", "www-data")
    old = Process("python", {})
    try:
        old.become(server.job["user"], server.job["extra_groups"], 0o022)
        server.callers["old worker"] = lambda: " ".join(
            map(str, [*(old.uniqid() for _ in range(BATCH)), *old.next_ids(5 * BATCH)])
        )
        reloaded = ("web", "job", "shell")
        with server.under_load() as load_until:
            load_until(lambda: server.has_drawn(uniqids // 3))
            for choice, nodes in ((("--node", 8), {8}), (("--store", redis.url), set(range(100, 200)))):
                server.as_root("setup", *choice, "--group", "www-data")
                server.fpm.reload()
                load_until(lambda nodes=nodes: all(server.nodes[name] & nodes for name in reloaded))
                server.batches.clear()
                load_until(lambda: server.has_drawn(uniqids // 3 + 1))
    finally:
        old.kill()
    server.check("From node 7 to 8 to a store")
    assert len(server.snowflakes) >= 5 * uniqids and server.nodes["old worker"] == {7}
    assert all(
        {node if node < 100 else "leased" for node in server.nodes[name]} == {7, 8, "leased"} for name in reloaded
    )
