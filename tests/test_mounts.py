"""File systems as containers and systemd set them up."""

import subprocess
import time
from pathlib import Path

import pytest

import uniflake
from support import COMMAND, changed, ids, run
from support.clock import now_ms, shifted
from support.machine import mount_overlay
from support.process import refused

pytestmark = pytest.mark.root


@pytest.fixture
def containers(private_machine):
    """Gives the state directory of an image's build, and then of three containers run from it in turn.

    The state file has the same path, device and inode in each.
    """

    def containers():
        root, lower = private_machine / "root", private_machine / "empty"
        lower.mkdir()
        for layer in ("image", "first", "second", "third"):
            mount_overlay(root, lower, private_machine / layer)
            run("mount", "-t", "tmpfs", "none", "/dev/shm")
            yield root / "state"
            run("umount", root)
            lower = private_machine / "image/upper"

    return containers()


def test_a_counter_in_an_image_is_noticed_as_a_copy(redis, containers, start):
    uniflake.create_counter(redis.url, "orders")
    drawn = []
    for state_dir in containers:
        process = start(state_dir=state_dir)
        drawn += process.IdCounter(redis.url, "orders").next_ids(3)
        process.kill()
    assert len(set(drawn)) == 12, drawn


def test_a_set_node_in_an_image_is_noticed_as_a_copy(containers, start, logs):
    for state_dir in containers:
        process = start(state_dir=state_dir, node=7, layout="js53")
        process.record(logs(), 128 * 500).receive()
        process.kill()
    assert ids.is_increasing(ids.unique(logs.paths))


def test_a_proc_that_shows_only_processes(private_machine, start, language):
    run("mount", "-t", "proc", "-o", "subset=pid", "proc", "/proc")
    with refused("state", "ProcSubset"):
        start(language).next_id()


def test_without_a_table_the_state_directory_is_the_machine(private_machine, start, logs, language):
    run("mount", "-t", "tmpfs", "-o", "ro", "none", "/dev/shm")
    workers = [start(language, node=7, layout="js53", max_lead_ms=lead_ms) for lead_ms in (50, 100)]
    for worker in [worker.record(logs(), 128 * 200) for worker in workers]:
        worker.receive()
    ids.unique(logs.paths)
    status = workers[0].status()
    assert len(workers[0].uniqid()) == 13
    assert status["node_table"] is None and "each state directory counts as a machine" in status["assurance"]


def test_containers_that_share_only_a_state_directory_see_each_others_rows(private_machine, start):
    first, second = (start(is_alone=True, node=7, layout="js53", max_lead_ms=ms) for ms in (1000, 1001))
    drawn = []
    for process in (first, second) * 3:
        drawn += process.next_ids(128 * 100)
    assert ids.duplicates(drawn) == 0


def test_a_full_table_is_named(private_machine, start):
    # The folder itself takes the one inode.
    run("mount", "-t", "tmpfs", "-o", "nr_inodes=1", "none", "/dev/shm")
    with refused("state", "/dev/shm/uniflake-", "No space left"):
        start(node=7).next_id()


@pytest.mark.parametrize(
    "contents", [b"", b"\xff" * 5, b"\xff" * 8, bytes(8), b"\x01" * 20_000], ids=lambda it: it[:8].hex()
)
@pytest.mark.parametrize("node", ["random", 7])
def test_spoilt_rows_neither_stop_ids_nor_move_their_time(private_machine, start, tmp_path, node, contents):
    process = start(node=node, max_lead_ms=50)
    before = process.next_id(), process.uniqid()
    rows = list(Path("/dev/shm").glob("uniflake-*/*"))
    assert len(rows) == 2
    for path in rows:
        path.write_bytes(contents)
    time.sleep(0.1)
    for each in (start(node=node, max_lead_ms=50, state_dir=tmp_path / "other"), process):
        after = each.next_id(), each.uniqid()
        assert after[0] > before[0] and after[1] > before[1]
        assert max(uniflake.decode(after[0]).unix_ms, ids.microsecond(after[1]) // 1000) <= now_ms() + 52


def test_the_table_does_not_grow_with_streams_that_have_ended(private_machine, start, tmp_path):
    process = start(node=7, max_lead_ms=0)
    for number in range(20):
        process.configure(node=number % 2 + 7, state_dir=tmp_path / str(number))
        process.next_id()
    assert len(list(Path("/dev/shm").glob("uniflake-*/*"))) == 20
    start(node=7, **shifted(2 * 86_400), NO_FAKE_STAT=1).next_id()
    assert [len(list(path.iterdir())) for path in Path("/dev/shm").glob("uniflake-*")] == [1]


# Leaves nothing writable but the folders that are named, as `docker run --read-only` does.
READ_ONLY = """for folder in /var/tmp /tmp /dev/shm; do
    case " $0 " in *" $folder "*) mount -t tmpfs none $folder;; *) mount -t tmpfs -o ro none $folder;; esac
done
exec "$@"
"""


@pytest.mark.parametrize("writable", ["/dev/shm", "/tmp"])
def test_a_read_only_root_needs_no_setting_when_nodes_are_leased(redis, env, writable):
    def draw(*options):
        # The command may lie in a folder that is about to be hidden.
        with COMMAND.open() as program:
            command = ["unshare", "-m", "sh", "-ec", READ_ONLY, writable, f"/proc/self/fd/{program.fileno()}", *options]
            variables = changed(env, {"UNIFLAKE_STATE_DIR": None, "UNIFLAKE_NODE": None, "TMPDIR": None})
            return subprocess.run(command, env=variables, pass_fds=[program.fileno()], capture_output=True, text=True)

    uniflake.init_store(redis.url, nodes=(100, 199))
    drawn = [draw("next", "--store", redis.url) for _ in range(3)]
    assert [done.stderr for done in drawn] == [""] * 3
    assert len({ids.node_of(int(done.stdout)) for done in drawn} & set(range(100, 200))) == 3
    assert draw("doctor", "--store", redis.url).returncode == 0
    # A set node's state must outlast a reboot, so it goes nowhere else unasked.
    assert "UNIFLAKE_STATE_DIR" in draw("next", "--node", "7").stderr
