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
        # On machines of their own, they could not see each other's rows.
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
    shutil.rmtree(state_dir.rename(state_dir.with_name("deleted")))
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
    "newer": (lambda contents: contents.replace(b" v2\n", b" v3\n"), "newer"),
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


def test_one_node_through_two_directories_is_used_in_turns(start, logs, tmp_path, language):
    """Both ask for more than the node holds, and neither is starved."""
    settings = {"node": 7, "layout": "js53", "max_lead_ms": 100}
    workers = [start(**settings), start(language, state_dir=tmp_path / "other", **settings)]
    for worker in workers:
        worker.record(logs(), chunk=128)
    wait_until(lambda: all(ids.count([path]) > 128 * 300 for path in logs.paths))
    for worker in workers:
        worker.kill()
    ids.unique(logs.paths)


def test_a_stream_that_leads_too_far_for_another_to_follow_is_named(start, tmp_path, language):
    layout = f"twitter,epoch={now_ms() - 1}"
    start(node=7, layout=layout, max_lead_ms=600_000).next_id()
    with refused("node_conflict", "node 7", "/dev/shm/uniflake-", "max_lead_ms"):
        start(language, node=7, layout=layout, state_dir=tmp_path / "other").next_id()
    assert start(language, node=8, layout=layout, state_dir=tmp_path / "third").next_id() > 0


def test_one_directory_by_two_paths(start, state_dir, tmp_path):
    first = start(node=7).next_id()
    (tmp_path / "link").symlink_to(state_dir)
    assert start(node=7, state_dir="link", cwd=tmp_path).next_id() > first


def test_random_nodes_on_one_machine_take_every_node_before_they_take_turns(start, tmp_path):
    """A new stream skips its lead, so each has its node for the next 20 s."""
    layout = f"epoch={now_ms() - 1},time:41,node:2,sequence:12"
    processes = [start(layout=layout, state_dir=tmp_path / str(n), max_lead_ms=20_000) for n in range(5)]
    drawn = [process.next_ids(10_000) for process in processes]
    assert {uniflake.decode(batch[0], layout).node for batch in drawn[:4]} == {0, 1, 2, 3}
    assert ids.duplicates([id for batch in drawn for id in batch]) == 0


KEY = "e1288834974657-k1-t41n10s12n0"


def test_format_2_still_opens(start, state_dir):
    """The file is spelt out here, so that a change to the format fails."""
    state_dir.mkdir()
    path = state_dir / f"{KEY}.node7-lead1000.0.state"
    path.write_bytes(f"uniflake state v2\nlayout {KEY}\n".encode().ljust(4096, b"\0"))
    ceiling = now_ms() + 600_000 - 1288834974657
    state.set_word(path, 2, ceiling)
    process = start(node=7)
    assert process.next_id() >> 22 == ceiling and process.status()["state_file"] == str(path)


def test_a_directory_that_a_newer_release_has_migrated_is_refused(start, state_dir):
    start().next_id()
    path = state_dir / f"{KEY}.state"
    path.write_bytes(path.read_bytes().replace(b" v2\n", b" v3\n"))
    with refused("state", path, "newer"):
        start().next_id()


def test_processes_that_migrate_one_directory_at_once_all_start_past_it(start, state_dir):
    state_dir.mkdir()
    ceiling = now_ms() + 600_000 - 1288834974657
    for number, name in enumerate([KEY, *(f"{KEY}.{side:016x}" for side in range(20))]):
        path = state_dir / f"{name}.state"
        path.write_bytes(f"uniflake state v1\nlayout {KEY}\n".encode().ljust(4096, b"\0"))
        state.set_word(path, 4, ceiling - abs(number - 10))
    processes = [start(node=node) for node in range(6)]
    assert all(process.uuid4() for process in processes)
    assert all(it.receive() >> 22 >= ceiling for it in [process.send("next_id") for process in processes])
    assert not any(b" v1\n" in path.read_bytes() for path in state_dir.iterdir() if path.is_file())
