"""uniflake.testing, in a pod that has no node, no store and no usable state directory."""

import pytest

import uniflake

HEAD = """import asyncio, threading, freezegun
from uniflake import next_id
from uniflake.testing import fake_ids
def kind(call):
    try: call()
    except uniflake.UniflakeError as error: return error.kind
"""
FIRST = uniflake.compose("2026-01-01T00:00:00Z", 0, 1, "twitter")


@pytest.fixture
def in_pod(script):
    variables = {
        "KUBERNETES_SERVICE_HOST": "pod.invalid",
        "UNIFLAKE_NODE": None,
        "UNIFLAKE_STATE_DIR": "/dev/null/none",
    }
    return lambda source: script("python", HEAD + source, **variables).split()


def test_ids_are_the_same_in_each_test_and_end_with_it(in_pod):
    source = """
@fake_ids()
def test(): print(next_id(), *uniflake.next_ids(2), uniflake.IdGenerator(store="redis://127.0.0.1:1").next_id())
@fake_ids()
async def test_async(): print(await uniflake.next_id_async(), uniflake.status()["layout"])
test(), test(), asyncio.run(test_async())
try:
    with fake_ids(): 1 / 0
except ZeroDivisionError: print(kind(next_id))"""
    assert in_pod(source) == [*[str(FIRST + n) for n in range(4)] * 2, str(FIRST), "twitter", "config"]


def test_the_status_says_that_ids_are_fake(script):
    source = """
uniflake.configure(node=7)
with fake_ids(): print(uniflake.status()["node_source"], uniflake.status()["assurance"])
print(uniflake.status()["node_source"])"""
    inside, after = script("python", HEAD + source).splitlines()
    assert inside.startswith("fake fake: ") and after == "set"


def test_ids_follow_a_frozen_clock_even_back_and_in_other_threads(in_pod):
    source = """
with fake_ids(follow_clock=True), freezegun.freeze_time("2030-05-01 12:00") as clock:
    print(next_id())
    clock.move_to("2020-01-01")
    thread = threading.Thread(target=lambda: print(next_id()))
    thread.start(), thread.join()
    clock.move_to("2030-05-01 12:00")
    print(next_id(), len(set(uniflake.next_ids(10_000))))
    clock.move_to("2001-01-01")
    print(kind(next_id))"""
    late, early = (uniflake.compose(f"{it}:00Z", 0, 1, "twitter") for it in ("2030-05-01T12:00", "2020-01-01T00:00"))
    assert in_pod(source) == [*map(str, [late, early, late + 1, 10_000]), "clock"]


def test_counters_shards_and_uniqids_are_fake_too(in_pod):
    source = """
with fake_ids():
    counter, daily = uniflake.IdCounter(None, "orders"), uniflake.DailyCounter(None, "orders", "-01:00")
    print(counter.next_id(), *counter.next_ids(2), daily.next_string()[:-2], uniflake.uniqid(), uniflake.uniqid())
    print(uniflake.IdGenerator(layout="epoch=2025-01-01,time:41,node:6,sequence:10,@shard:6").next_id_for(9) % 128)
print(kind(counter.next_id))"""
    assert in_pod(source) == ["1", "2", "3", "251231-00001", "6955b90000000", "6955b90000001", "73", "config"]


def test_fake_ids_hold_a_time_under_a_late_epoch(in_pod):
    source = """
with fake_ids():
    generator = uniflake.IdGenerator(layout="twitter,epoch=2026-01-01")
    print(generator.decode(generator.next_id()).time.date())"""
    assert in_pod(source) == ["2026-01-01"]


def test_an_open_generator_is_faked_and_then_goes_on(script):
    source = """
before = next_id()
with fake_ids():
    with fake_ids(): inner = next_id()
    print(inner, next_id())
print(next_id() > before)"""
    assert script("python", HEAD + source).split() == [str(FIRST), str(FIRST + 1), "True"]
