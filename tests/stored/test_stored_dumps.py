"""The tables and keys that earlier releases left in a store keep their meaning."""

from datetime import datetime

import pytest

from support import ids
from support.clock import shifted
from support.process import refused
from support.stored import V0_1, V0_2, seconds_to

# The block that the release took ends here. Its machine may still be drawing from it.
BLOCK_END = 1500


def test_the_pool_and_its_running_leases_are_respected(start, store, tmp_path):
    first, second = (start(store=store.url, state_dir=tmp_path / name) for name in ("first", "second"))
    [free] = set(range(100, 104)) - set(V0_1.load(store)["leased_nodes"])
    assert ids.node_of(first.next_id()) == free
    with refused("exhausted", "100 to 103"):
        second.next_id()


def test_a_store_stays_set_up(release, start, store):
    release.load(store)
    with refused("store", "already"):
        start().init_store(store.url)


def test_a_marker_with_failover_items_serves_a_newcomer_on_another_server(start, store):
    """The dump names the server that it was taken on, so this one counts as its successor after a failover."""
    V0_2.load(store)
    # Of the pool, 200 to 215, only the standby nodes open within seconds.
    assert ids.node_of(start(store=store.url).next_id()) in (214, 215)


def test_a_block_counter_continues_past_the_last_block(release, start, store):
    release.load(store)
    assert start().IdCounter(store.url, "orders").next_ids(2) == [BLOCK_END, BLOCK_END + 1]


@pytest.mark.parametrize(("store", "mode"), [("mysql", "ticket"), ("redis", "incr")], indirect=["store"])
def test_ticket_tables_and_plain_keys_keep_their_stride(start, store, mode):
    stored, process = V0_1.load(store)["tickets"], start()
    counter = process.IdCounter(f"{store.url}?stride=2&offset=1", "tickets", mode=mode)
    assert [*stored, counter.next_id(), counter.next_id()] == [101, 103, 105, 107]
    with refused("config", "was created with"):
        process.IdCounter(store.url, "tickets", mode=mode).next_id()


def test_a_daily_counter_continues_its_day(start, store):
    stored = V0_2.load(store)["daily"]
    noon_ms = datetime.fromisoformat("2025-06-01T12:00:00Z").timestamp() * 1000
    number = start(**shifted(seconds_to(noon_ms))).DailyCounter(store.url, "daily").next_string()
    assert [text[:-2] for text in (*stored, number)] == ["250601-00001", "250601-00002", "250601-00003"]
