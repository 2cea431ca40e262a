"""How uniqid() shares out the microseconds, and what fills its long form."""

import itertools
import random
import time
from collections import Counter

import pytest

import uniflake
from support import ids
from support.process import refused

OTHER_EPOCH = "twitter,epoch=2020-01-01"


def width_of(process, path, count=300):
    """How many of a tick's 2,000 microseconds a burst gets."""
    process.record(path, count, "uniqid").receive()
    return max(Counter(ids.microsecond(text) // 2000 for text in path.read_text().split()).values())


@pytest.mark.parametrize(("node", "width"), [(0, 64), (7, 64), (8, 15), (39, 15), (40, 1), (1023, 1)])
def test_a_nodes_share_has_a_fixed_width(start, logs, node, width):
    assert width_of(start(node=node), logs()) == width


@pytest.mark.root
def test_unconfigured_directories_take_the_widest_shares_that_are_free(private_machine, start, logs, tmp_path):
    """A new stream skips its lead, so each has its share for the next minute."""
    processes = [start(state_dir=tmp_path / str(number), max_lead_ms=60_000) for number in range(17)]
    assert [width_of(process, logs(), 130) for process in processes] == [64] * 8 + [15] * 9
    ids.unique_texts(logs.paths)


@pytest.mark.root
def test_the_first_eight_machines_lease_the_widest_shares(private_machine, start, logs, redis, tmp_path):
    uniflake.init_store(redis.url, nodes=range(1000))
    processes = [start(store=redis.url, state_dir=tmp_path / str(number)) for number in range(10)]
    assert all(process.status() for process in processes)
    assert [width_of(process, logs(), 130) for process in processes] == [64] * 8 + [15] * 2
    ids.unique_texts(logs.paths)


@pytest.mark.parametrize("directory", ["same", "other"])
def test_two_layouts_on_one_node_share_no_uniqid(start, logs, state_dir, tmp_path, directory):
    other_dir = state_dir if directory == "same" else tmp_path / "other"
    workers = [start(node=7), start("php", node=7, layout=OTHER_EPOCH, state_dir=other_dir)]
    for worker in [worker.record(logs(), 15_000, "uniqid") for worker in workers]:
        worker.receive()
    assert len(ids.unique_texts(logs.paths)) == 30_000


@pytest.mark.root
def test_a_random_share_gives_way_to_set_ones(private_machine, start, logs, tmp_path):
    unconfigured = start(node=None)
    assert width_of(unconfigured, logs()) == 64
    workers = [start(node=node, state_dir=tmp_path / str(node)) for node in range(8)] + [unconfigured]
    for worker in [worker.record(logs(), 20_000, "uniqid") for worker in workers]:
        worker.receive()
    assert len(ids.unique_texts(logs.paths)) == 180_300
    ticks = Counter(ids.microsecond(text) // 2000 for text in logs.paths[-1].read_text().split())
    assert 15 in ticks.values()


@pytest.mark.parametrize("node", [7, 500])
def test_the_last_digits_vary_as_phps_own_do(start, node):
    """Among 300 random values of four hex digits, more than 7 repeats come once in a million times."""
    process, dice, endings = start(node=node, max_lead_ms=0), random.Random(1), set()
    for _ in range(300):
        time.sleep(dice.uniform(0, 0.005))
        endings.add(process.uniqid()[-4:])
    assert len(endings) >= 300 - 7


def test_max_nodes_is_accepted_and_does_nothing(start, logs, language):
    process = start(language, node=8, max_nodes=8)
    assert width_of(process, logs()) == 15
    assert process.status()["max_nodes"] == 8 and process.warnings() == []


def test_a_node_without_a_share_has_only_the_long_form(start, language):
    process = start(language, layout="sonyflake", node=1024)
    with refused("config", "1023", "more_entropy"):
        process.uniqid()
    assert len(process.uniqid("", True)) == 23


@pytest.mark.parametrize("node", [0, 1023])
def test_the_long_form_has_a_random_tail_and_keeps_its_order(start, logs, node):
    start(node=node).record(logs(), 5000, "uniqid", "", True).receive()
    texts = ids.unique_texts(logs.paths)
    # What a text holds besides its millisecond.
    tails = [ids.microsecond(text) % 1000 * 10**9 + int(text[13:].replace(".", "")) for text in texts]
    assert len({after - before for before, after in itertools.pairwise(tails)}) > 4000
