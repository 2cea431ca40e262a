"""What every store does with block counters."""

import shutil
from contextlib import closing

import pytest

import uniflake
from support import ids, state, wait_until
from support.process import LANGUAGES, attempt, refused
from support.servers import Redis

LARGEST = 2**63 - 1
SQL = pytest.mark.parametrize("store", ["mysql", "postgres"], indirect=True)


def row(store, name="orders"):
    """Its max_id and step. This spells out the stored format."""
    if store.name == "redis":
        return tuple(map(int, store.query("HMGET", "uniflake:v1:counters", f"max_id:{name}", f"step:{name}")))
    return store.query("SELECT max_id, step FROM leaf_alloc WHERE biz_tag = %s", name)[0]


def test_a_machines_processes_share_one_block(store, start, language):
    start(language).create_counter(store.url, "orders", start=1_000_000_000)
    counters = [start(language).IdCounter(store.url, "orders") for language in LANGUAGES]
    assert [counter.next_id() for counter in counters * 3] == list(range(10**9, 10**9 + 9))
    assert counters[0].next_ids(3) == [10**9 + 9, 10**9 + 10, 10**9 + 11]
    assert row(store) == (10**9 + 1000, 1000)


def test_the_next_block_is_fetched_after_a_tenth_and_doubles(store, start):
    uniflake.create_counter(store.url, "orders", block=100)
    counter = start().IdCounter(store.url, "orders")
    counter.next_ids(10)
    assert row(store) == (101, 100)
    counter.next_id()
    wait_until(lambda: row(store) == (301, 100))


def test_the_step_shrinks_after_a_quiet_half_hour(store, start, clock):
    uniflake.create_counter(store.url, "orders", block=100)
    counter = start(**clock.env).IdCounter(store.url, "orders")
    for count, end in ((1, 101), (99, 301), (200, 701)):
        counter.next_ids(count)
        wait_until(lambda end=end: row(store)[0] == end)
    clock.shift(1801)
    counter.next_ids(100)
    wait_until(lambda: row(store)[0] == 901)


def test_the_spare_block_rides_out_an_outage(store, proxy, start):
    uniflake.create_counter(store.url, "orders", block=100)
    counter = start().IdCounter(proxy.url, "orders", store_timeout_ms=1000)
    drawn = counter.next_ids(50) + counter.next_ids(1)
    wait_until(lambda: row(store)[0] == 301)
    proxy.is_silent = True
    drawn += counter.next_ids(249)
    with refused("store", "store_timeout_ms"):
        counter.next_id()
    proxy.is_silent = False
    assert [*drawn, wait_until(lambda: attempt(counter))] == list(range(1, 302))


def test_bursts_that_outrun_the_refill_wait_for_it(store, proxy, machine, start, logs):
    uniflake.create_counter(store.url, "orders", block=2)
    proxy.delay = 0.002
    workers = [start(language) for language in LANGUAGES] + [machine("", language) for language in LANGUAGES]
    for worker in [worker.IdCounter(proxy.url, "orders").record(logs(), 100_000) for worker in workers]:
        worker.receive()
    assert len(ids.unique(logs.paths)) == 600_000


def test_a_block_is_not_reissued_after_a_crash_a_reboot_or_a_copy(store, start, state_dir, tmp_path, logs):
    uniflake.create_counter(store.url, "orders")
    for fate in ("crash", "crash", "reboot", "copy", "crash"):
        worker = start()
        counter = worker.IdCounter(store.url, "orders")
        counter.record(logs(), 5).receive()
        path = state.only_file(state_dir)
        stale = path.read_bytes()
        if fate == "copy":
            copy = shutil.copytree(state_dir, tmp_path / "copy")
            start(state_dir=copy).IdCounter(store.url, "orders").record(logs(), 50).receive()
        counter.record(logs(), chunk=10)
        wait_until(lambda: ids.count(logs.paths[-1:]))
        worker.kill()
        if fate == "reboot":
            state.reboot(path, stale)
    ids.unique(logs.paths)


@pytest.mark.parametrize("block", [1, 10])
def test_forks_share_no_connection(store, script, block):
    uniflake.create_counter(store.url, "orders", block=block)
    source = f"""import os, sys
counter = uniflake.IdCounter("{store.url}", "orders")
draw = lambda count: os.write(1, b"".join(b"%d " % counter.next_id() for _ in range(count)))
draw(2)
for _ in range(3):
    if os.fork() == 0:
        draw(50)
        sys.exit()
draw(50)
assert not any(os.wait()[1] for _ in range(3))
draw(2)"""
    assert sorted(map(int, script("python", source).split())) == list(range(1, 205))


def test_a_block_of_one_gives_strict_order_across_machines(store, machine):
    uniflake.create_counter(store.url, "orders", block=1)
    counters = [machine("", language).IdCounter(store.url, "orders") for language in LANGUAGES]
    assert [counter.next_id() for counter in counters * 10] == list(range(1, 31))
    assert counters[1].next_ids(3) == [31, 32, 33] and row(store) == (34, 1)


@pytest.mark.parametrize("block", [1, 5])
def test_a_block_whose_reply_was_lost_is_skipped(store, proxy, machine, block):
    uniflake.create_counter(store.url, "orders", block=block)
    counter = machine("").IdCounter(proxy.url, "orders")
    proxy.loss = 1
    assert attempt(counter) is None
    lost_end, _ = row(store)
    proxy.loss = 0
    assert wait_until(lambda: attempt(counter)) == lost_end > 1


def test_an_unknown_counter_and_one_that_exists(store, start, language):
    process = start(language)
    # First there is no table, and then no row.
    for other in ("users", "items"):
        with refused("store", "orders", "create_counter"):
            process.IdCounter(store.url, "orders").next_id()
        process.create_counter(store.url, other)
    process.create_counter(store.url, "orders", start=5)
    with refused("store", "already exists"):
        process.create_counter(store.url, "orders")
    assert process.IdCounter(store.url, "orders").next_id() == 5


@pytest.mark.parametrize("block", [1, 1000])
def test_a_counter_ends_without_wrapping(store, start, language, block):
    uniflake.create_counter(store.url, "orders", start=LARGEST - 3, block=block)
    counter = start(language).IdCounter(store.url, "orders")
    assert [counter.next_id() for _ in range(3)] == [LARGEST - 3, LARGEST - 2, LARGEST - 1]
    with refused("exhausted", "2^63 - 1"):
        counter.next_id()


def test_a_counter_that_went_back_is_refused(store, start):
    uniflake.create_counter(store.url, "orders", block=10)
    counter = start().IdCounter(store.url, "orders")
    counter.next_id()
    store.flush()
    uniflake.create_counter(store.url, "orders", block=10)
    with refused("store", "lost writes"):
        counter.next_ids(100)


def test_two_host_names_share_no_id(store, start):
    uniflake.create_counter(store.url, "orders")
    old, new = (start().IdCounter(url, "orders") for url in (store.url, store.url.replace("127.0.0.1", "localhost")))
    assert [counter.next_id() for counter in (old, new, old, old, new, new)] == [1, 1001, 2, 3, 1002, 1003]


def test_two_databases_with_the_same_counter_keep_their_blocks(redis, start):
    with Redis() as other:
        for server in (redis, other):
            uniflake.create_counter(server.url, "orders")
        counters = [start().IdCounter(server.url, "orders") for server in (redis, other)]
        assert [counter.next_id() for counter in counters * 2] == [1, 1, 2, 2]


def test_names_stay_data(store, start):
    names = [
        "orders",
        "Orders",
        "'; DROP TABLE leaf_alloc; --",
        '`"\\%_?$1',
        "../../x",
        "订单 🧾",
        "max_id:a",
        "é" * 128,
    ]
    process = start("php")
    for number, name in enumerate(names, 1):
        process.create_counter(store.url, name, start=number * 10_000)
    assert [process.IdCounter(store.url, name).next_id() for name in names] == list(range(10_000, 90_000, 10_000))


@SQL
def test_an_existing_leaf_table_beside_a_leaf_server(store, start, logs):
    store.query(
        "CREATE TABLE leaf_alloc (biz_tag VARCHAR(128) NOT NULL PRIMARY KEY, max_id BIGINT NOT NULL DEFAULT 1, "
        "step INT NOT NULL, description VARCHAR(256), update_time TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP)"
    )
    store.query("INSERT INTO leaf_alloc (biz_tag, max_id, step, description) VALUES ('orders', 1, 20, 'kept')")
    counter, leafs = start().IdCounter(store.url, "orders"), []

    def run_leafs_transaction(cursor):
        cursor.execute("BEGIN")
        cursor.execute("UPDATE leaf_alloc SET max_id = max_id + step WHERE biz_tag = 'orders'")
        cursor.execute("SELECT max_id, step FROM leaf_alloc WHERE biz_tag = 'orders'")
        end, step = cursor.fetchone()
        cursor.execute("COMMIT")
        leafs.extend(range(end - step, end))

    with closing(store.connect()) as connection, connection.cursor() as cursor:
        # Leaf takes a block in each round, so the two alternate however fast the worker is.
        for total in range(30_000, 300_001, 30_000):
            worker = counter.record(logs(), 30_000)
            run_leafs_transaction(cursor)
            while ids.count(logs.paths) < total:
                run_leafs_transaction(cursor)
            worker.receive()
    assert leafs and ids.duplicates([*ids.unique(logs.paths).tolist(), *leafs]) == 0
    assert store.query("SELECT step, description FROM leaf_alloc WHERE biz_tag = 'orders'") == [(20, "kept")]
