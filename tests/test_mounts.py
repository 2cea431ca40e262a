"""File systems as containers and systemd set them up."""

from pathlib import Path

import pytest

import uniflake
from support import ids, run
from support.clock import now_ms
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


def test_a_machine_where_no_handover_note_can_be_written(private_machine, start, tmp_path):
    # The folder itself takes the one inode.
    run("mount", "-t", "tmpfs", "-o", "nr_inodes=1", "none", "/dev/shm")
    first, second = (start(node=7, state_dir=tmp_path / name) for name in ("first", "second"))
    last = first.next_ids(100_000)[-1]
    assert len(first.uniqid()) == len(start().uniqid()) == 13
    with refused("node_conflict"):
        second.next_id()
    first.kill()
    assert second.next_id() > last and not list(Path("/dev/shm").iterdir())


@pytest.mark.parametrize("contents", [b"", b"\xff" * 5, b"\xff" * 20_000, b"\x01" * 20_000], ids=len)
@pytest.mark.parametrize("node", ["random", 7])
def test_damaged_handover_notes_neither_stop_ids_nor_move_their_time(private_machine, start, node, contents):
    first = start(node=node)
    before = first.next_id(), first.uniqid()
    first.kill()
    notes = list(Path("/dev/shm").glob("uniflake-*"))
    assert notes
    for path in notes:
        path.write_bytes(contents)
    second = start(node=node)
    after = second.next_id(), second.uniqid()
    assert after[0] > before[0] and after[1] > before[1]
    assert max(uniflake.decode(after[0]).unix_ms, ids.microsecond(after[1]) // 1000) <= now_ms() + 1000
