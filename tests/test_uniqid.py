"""How uniqid() shares out the microseconds, and what fills its long form."""

import itertools

import pytest

import uniflake
from support import ids
from support.process import refused


def test_sixteen_unconfigured_directories_take_a_share_each(start, tmp_path):
    processes = [start(state_dir=tmp_path / str(number)) for number in range(17)]
    shares = [{ids.microsecond(process.uniqid()) % 16 for _ in range(20)} for process in processes[:16]]
    assert sorted(map(tuple, shares)) == [(share,) for share in range(16)]
    last = processes[16]
    with refused("node_conflict", "uniqid"):
        last.uniqid()
    assert last.next_id() > 0 and len(last.uniqid("", True)) == 23
    processes[3].kill()
    assert {ids.microsecond(last.uniqid()) % 16} == shares[3]


@pytest.mark.parametrize(("max_nodes", "shares"), [(8, 8), (6, 8), (64, 64)])
def test_max_nodes_sets_the_number_of_shares(start, logs, tmp_path, language, max_nodes, shares):
    workers = {node: start(language, node=node, max_nodes=max_nodes, state_dir=tmp_path / str(node)) for node in (2, 5)}
    for worker in [worker.record(logs(), 2000, "uniqid") for worker in workers.values()]:
        worker.receive()
    ids.unique_texts(logs.paths)
    for node, path in zip(workers, logs.paths, strict=True):
        times = [ids.microsecond(text) for text in path.read_text().split()]
        assert {time % (2 * shares) for time in times} == {node, node + shares}
    assert workers[2].warnings() == []


def test_status_shows_max_nodes(start, language):
    assert start(language, node=7, max_nodes=8).status()["max_nodes"] == 8
    assert start(language, node=7).status()["max_nodes"] is None


def test_a_node_that_reaches_max_nodes_is_refused(start, language):
    with refused("config", "max_nodes"):
        start(language, node=8, max_nodes=8).uniqid()


def test_a_pool_must_lie_below_max_nodes(start, redis, tmp_path):
    uniflake.init_store(redis.url, nodes=range(9))
    with refused("config", "max_nodes"):
        start(store=redis.url, max_nodes=8).uniqid()
    process = start(store=redis.url, max_nodes=16, state_dir=tmp_path / "other")
    assert {ids.microsecond(process.uniqid()) % 16 for _ in range(50)} == {ids.node_of(process.next_id())}


def test_a_caller_who_is_made_to_wait_is_told_of_max_nodes_once(start, logs, language):
    process = start(language, node=7, max_lead_ms=10)
    process.uniqid()
    assert process.warnings() == []
    process.record(logs(), 500, "uniqid").receive()
    [warning] = process.warnings()
    assert "max_nodes" in warning


@pytest.mark.parametrize("node", [0, 1023])
def test_the_long_form_has_a_random_tail_and_keeps_its_order(start, logs, node):
    start(node=node).record(logs(), 5000, "uniqid", "", True).receive()
    texts = ids.unique_texts(logs.paths)
    # What a text holds besides its millisecond.
    tails = [ids.microsecond(text) % 1000 * 10**9 + int(text[13:].replace(".", "")) for text in texts]
    assert len({after - before for before, after in itertools.pairwise(tails)}) > 4000
    # The release put the bare 22 bits of node and sequence there.
    assert min(tails) >= 2**22
