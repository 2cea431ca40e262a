"""What can happen to a state file."""

import shutil

import pytest

import uniflake
from support import ids, state, wait_until
from support.clock import now_ms, shifted
from support.process import refused


def test_a_reboot_with_a_stale_file_and_the_clock_set_back(start, state_dir, language):
    before = start(language, node=7)
    before.next_id()
    path = state.only_file(state_dir)
    stale_last = state.word(path, state.LAST)
    last = before.next_ids(100_000)[-1]
    before.kill()
    # Of all the words, only the ceiling is sure to have reached the disk.
    state.set_word(path, state.LAST, stale_last)
    state.reboot(path, path.read_bytes())
    assert start(language, node=7, **shifted(-3600)).next_id() > last


def test_a_quick_reboot_keeps_the_time_honest(start, state_dir):
    before = start(node=7)
    last = before.next_id()
    before.kill()
    path = state.only_file(state_dir)
    state.reboot(path, path.read_bytes())
    first = start(node=7).next_id()
    assert first > last and uniflake.decode(first).unix_ms <= now_ms() + 1000


def test_a_file_baked_into_an_image_keeps_its_ceiling_and_drops_its_node(start, state_dir, tmp_path):
    builder = start()
    last = builder.next_id()
    builder.kill()
    copies = [shutil.copytree(state_dir, tmp_path / f"copy{n}") for n in range(4)]
    machines = [start(state_dir=copy, **shifted(-3600)) for copy in copies]
    nodes = set()
    for machine in machines:
        first = machine.next_id()
        assert first > last
        nodes.add(uniflake.decode(first).node)
        # On machines of their own, they could not see each other's claims.
        machine.kill()
    assert len(nodes) > 1


def test_a_file_deleted_between_runs(start, state_dir, logs):
    for _ in range(2):
        process = start(node=7, layout="js53")
        process.record(logs(), 128 * 1000).receive()
        process.kill()
        shutil.rmtree(state_dir)
    assert ids.is_increasing(ids.unique(logs.paths))


@pytest.mark.parametrize("node", ["random", 7])
def test_a_file_deleted_while_in_use(start, state_dir, logs, node):
    settings = {"node": node, "layout": "js53", "max_lead_ms": 100}
    old = start("node", **settings).record(logs(), chunk=100)
    wait_until(lambda: ids.count(logs.paths))
    shutil.rmtree(state_dir)
    new = start("php", **settings).record(logs(), chunk=100)
    wait_until(lambda: ids.count(logs.paths[1:]) > 20_000)
    size = ids.count(logs.paths[:1])
    wait_until(lambda: ids.count(logs.paths[:1]) > size + 20_000)
    old.kill()
    new.kill()
    ids.unique(logs.paths)
    assert len({uniflake.decode(int(ids.read(path)[-1]), "js53").node for path in logs.paths}) == 1


DAMAGE = {
    "empty": (lambda contents: b"", "is empty"),
    "cut short": (lambda contents: contents[:2000], "is damaged"),
    "garbled header": (lambda contents: b"\xff" * 20 + contents[20:], "is damaged"),
    "garbled words": (lambda contents: contents[: state.WORDS_AT] + b"\xff" * 512, "is damaged"),
    "zeros": (lambda contents: bytes(len(contents)), "is damaged"),
    "newer": (lambda contents: contents.replace(b" v1\n", b" v2\n"), "newer"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_named_and_left_alone(start, state_dir, language, damage):
    spoil, words = DAMAGE[damage]
    first = start()
    first.next_id()
    first.kill()
    path = state.only_file(state_dir)
    spoilt = spoil(path.read_bytes())
    path.write_bytes(spoilt)
    process = start(language)
    with refused("state", path, words):
        process.next_id()
    assert path.read_bytes() == spoilt
    path.unlink()
    assert process.next_id() > 0


def test_a_link_in_place_of_the_file_is_not_followed(start, state_dir, tmp_path):
    first = start()
    first.next_id()
    first.kill()
    path = state.only_file(state_dir)
    path.symlink_to(path.rename(tmp_path / "elsewhere"))
    with refused("state", path):
        start().next_id()


def test_a_disk_with_no_room_for_the_file(start, state_dir):
    process = start()
    process.limit_file_size(1000)
    with refused("state", state_dir, "free space"):
        process.next_id()
    assert list(state_dir.iterdir()) == []
    process.limit_file_size(-1)
    assert process.next_id() > 0
    # Every block is allocated, so a disk that fills up later cannot fault the mapping.
    found = state.only_file(state_dir).stat()
    assert found.st_blocks * 512 >= found.st_size


def test_one_node_through_two_directories(start, tmp_path, language):
    first = start(node=7)
    first.next_id()
    with refused("node_conflict", "node 7", "UNIFLAKE_STATE_DIR"):
        start(language, node=7, state_dir=tmp_path / "other").next_id()
    assert start(language, node=8, state_dir=tmp_path / "other").next_id() > 0


def test_one_directory_by_two_paths(start, state_dir, tmp_path):
    first = start(node=7).next_id()
    (tmp_path / "link").symlink_to(state_dir)
    assert start(node=7, state_dir="link", cwd=tmp_path).next_id() > first


def test_random_nodes_on_one_machine_never_meet(start, tmp_path):
    layout = "epoch=2025-01-01,time:41,node:2,sequence:12"
    processes = [start(layout=layout, state_dir=tmp_path / str(n)) for n in range(5)]
    assert {process.decode(process.next_id()).node for process in processes[:4]} == {0, 1, 2, 3}
    with refused("node_conflict", "every node"):
        processes[4].next_id()


def test_format_1_still_opens(start, state_dir):
    """The file is spelt out here, so that a change to the format fails."""
    state_dir.mkdir()
    key = "e1288834974657-k1-t41n10s12n0"
    path = state_dir / f"{key}.state"
    path.write_bytes(f"uniflake state v1\nlayout {key}\n".encode().ljust(4096, b"\0"))
    ceiling = now_ms() + 600_000 - 1288834974657
    state.set_word(path, state.WANTED, ceiling)
    assert start().next_id() >> 22 == ceiling
