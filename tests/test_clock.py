"""Clocks that step, stand still or are simply wrong."""

import time

import pytest

import uniflake
from support import ids, wait_until
from support.clock import frozen, now_ms, shifted
from support.process import LANGUAGES, refused

HOUR = 3600


@pytest.mark.parametrize("seconds", [0.001, 2, HOUR])
def test_a_step_back_in_mid_run(start, logs, clock, seconds):
    workers = [start(language, **clock.env).record(logs(), chunk=100) for language in LANGUAGES]
    for step in range(6):
        sizes = [ids.count([path]) for path in logs.paths]
        wait_until(lambda sizes=sizes: all(ids.count([p]) > s + 1000 for p, s in zip(logs.paths, sizes, strict=True)))
        clock.shift(-seconds * (step + 1))
    for worker in workers:
        worker.kill()
    ids.unique(logs.paths)


@pytest.mark.parametrize("node", ["random", 7])
@pytest.mark.parametrize("seconds", [0.001, HOUR])
def test_a_step_back_across_a_restart(start, logs, language, node, seconds):
    for shift in (0, -seconds):
        process = start(language, node=node, **shifted(shift))
        process.record(logs(), 200_000).receive()
        process.kill()
    assert ids.is_increasing(ids.unique(logs.paths))


def test_a_clock_that_is_behind_gets_a_full_tick_for_each_of_its_own(start):
    last = start(layout="js53", max_lead_ms=0).next_id()
    behind = start(layout="js53", max_lead_ms=0, **shifted(-HOUR))
    lead_ms = behind.status()["lead_ms"]
    batch = behind.next_ids(128 * 500)
    assert uniflake.decode(batch[-1], "js53").unix_ms - uniflake.decode(last, "js53").unix_ms <= 501
    assert HOUR * 1000 - 60_000 < behind.status()["lead_ms"] <= lead_ms + 2


def test_a_clock_that_stands_still_does_not_stall(start):
    process = start(layout="js53", max_lead_ms=0, **frozen("2030-01-01 00:00:00"))
    assert ids.is_increasing(process.next_ids(128 * 50))


def test_uniqid_keeps_its_order_when_the_clock_steps_back(start, clock):
    process = start("php", **clock.env)
    texts = [process.uniqid() for _ in range(100)]
    clock.shift(-HOUR)
    texts += [process.uniqid() for _ in range(100)]
    assert texts == sorted(set(texts))


def test_uuid7_keeps_its_order_when_the_clock_steps_back(start, clock):
    process = start(**clock.env)
    first = process.uuid7()
    clock.shift(-HOUR)
    assert process.uuid7() > first


@pytest.mark.parametrize("node", ["random", 7])
def test_a_clock_that_returns_from_far_ahead_gives_true_times_again(start, clock, language, node):
    process, second = start(language, node=node, **clock.env), start(node=8, **clock.env)
    drawn, texts, far_s = [], [], time.time() + 365 * 24 * HOUR

    def draw():
        """Gives the latest time that was drawn."""
        batches = [process.next_ids(10_000), second.next_ids(10_000)]
        drawn.extend(batches[0] + batches[1])
        texts.extend(process.uniqid() for _ in range(200))
        return max(ids.microsecond(texts[-1]) // 1000, *(uniflake.decode(it[-1]).unix_ms for it in batches))

    draw()
    clock.shift(far_s - time.time())
    assert draw() > far_s * 1000
    clock.shift(0)
    assert draw() <= now_ms() + 1002 and process.status()["lead_ms"] <= 1000
    # A year on, the clock reaches the ticks that were used then.
    clock.shift(far_s - time.time())
    draw()
    assert ids.duplicates(drawn) == 0 and len(set(texts)) == len(texts)


def test_one_call_with_the_clock_far_ahead_leaves_no_trace_in_later_processes(start):
    for node in (7, 8):
        start(node=node, **shifted(365 * 24 * HOUR)).next_id()
    for node in (7, 8, "random"):
        assert uniflake.decode(start(node=node).next_id()).unix_ms <= now_ms() + 1000


def test_order_is_kept_when_the_clock_returns_from_less_than_a_day_ahead(start, clock):
    process = start(node=7, **clock.env)
    drawn = [process.next_id()]
    for shift in (23 * HOUR, 0):
        clock.shift(shift)
        drawn += process.next_ids(10_000)
    assert ids.is_increasing(drawn) and process.status()["lead_ms"] > 22 * HOUR * 1000


def test_an_id_is_never_from_before_its_call_began(script):
    source = """import time
clock, draw = time.time_ns, uniflake.next_id
pairs = [(clock(), draw()) for _ in range(1_000_000)]
print(sum((id >> 22) + 1288834974657 < before // 10**6 for before, id in pairs))"""
    assert int(script("python", source, UNIFLAKE_MAX_LEAD_MS=0)) == 0


def test_a_clock_before_the_epoch(start, language):
    with refused("clock", "2010-11-04"):
        start(language, **frozen("2005-01-01 00:00:00")).next_id()


def test_no_id_is_drawn_that_would_hold_no_time(start):
    layout = "js53,epoch=2026-06-01"
    with refused("config", "choose an earlier date"):
        start(layout=layout, **frozen("2026-06-01 00:09:59")).next_id()
    process = start(layout=layout, **frozen("2026-06-01 00:10:00"))
    assert process.decode(process.next_id()).unix_ms == 1780272600000


def test_a_layout_that_runs_out_in_mid_run(start, clock, language):
    process = start(language, layout="donkeyid", **clock.env)
    assert process.next_id() < 2**63
    clock.shift(2**41 / 1000 - time.time() + 1)
    with refused("exhausted", "2039-09-07"):
        process.next_id()
