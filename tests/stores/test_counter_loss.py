"""Counters on a server that loses writes or has replicas, and what the doctor says of such a server."""

import json
from contextlib import contextmanager

import pytest

import uniflake
from support import state, wait_until
from support.process import LANGUAGES, attempt, refused
from support.replicas import replicated
from support.servers import PASSWORD, Redis

DIRECT = {"mysql": "ticket", "redis": "incr"}
REPLICATED = pytest.mark.parametrize(
    "kind", ["redis", *(pytest.param(kind, marks=pytest.mark.slow) for kind in ("mysql", "postgres"))]
)


def findings(command, url, code=0):
    checks = json.loads(command(url, "doctor", "--json", code=code))["checks"]
    return {check["check"]: (check["level"], check["message"]) for check in checks}


def next_block(store):
    """The first ID of the counter `blocks` that the store has not given out."""
    if store.name == "redis":
        return int(store.query("HGET", "uniflake:v1:counters", "max_id:blocks"))
    return store.query("SELECT max_id FROM leaf_alloc WHERE biz_tag = 'blocks'")[0][0]


def create_each(store):
    """Creates a counter of each kind that the store has, and returns their modes by name."""
    uniflake.create_counter(store.url, "blocks", block=10)
    uniflake.create_counter(store.url, "strict", block=1)
    if store.name not in DIRECT:
        return {"blocks": "block", "strict": "block"}
    uniflake.create_counter(store.url, "direct", mode=DIRECT[store.name])
    return {"blocks": "block", "strict": "block", "direct": DIRECT[store.name]}


def check_refusal_and_recovery(url, modes, start, machine, command, state_dir, lose):
    """`lose` takes the store back to where it is now."""
    first = start()
    counters = {name: first.IdCounter(url, name, mode=mode) for name, mode in modes.items()}
    for counter in counters.values():
        assert counter.next_ids(20) == list(range(1, 21))
    lose()
    stranger = machine("")
    for name, mode in modes.items():
        with refused("store", "lost writes", "counter recover"):
            counters[name].next_ids(100)
        # The refusal is in the store, so it needs no state directory.
        with refused("store", "lost writes", "counter recover"):
            stranger.IdCounter(url, name, mode=mode).next_id()
    first.kill()
    for path in state_dir.glob("*.state"):
        state.reboot(path, path.read_bytes())
    second = start("node")
    for name, mode in modes.items():
        counter = second.IdCounter(url, name, mode=mode)
        # This is less than the machine was given, so it cannot be right.
        command(url, "counter", "recover", name, "--mode", mode, "--past", 5)
        with refused("store", "lost writes"):
            counter.next_id()
        with refused("store", "lost writes"):
            stranger.IdCounter(url, name, mode=mode).next_id()
        for past in (10**6, 7):
            command(url, "counter", "recover", name, "--mode", mode, "--past", past)
        assert [counter.next_id(), counter.next_id()] == [10**6 + 1, 10**6 + 2]
    assert [json.loads(line)["name"] for line in command(url, "counter", "list", "--json").splitlines()] == [
        "blocks",
        "strict",
    ]


def test_a_restored_store_is_refused_until_it_is_recovered(store, start, machine, command, state_dir):
    def restore():
        store.flush()
        create_each(store)

    check_refusal_and_recovery(store.url, create_each(store), start, machine, command, state_dir, restore)


@REPLICATED
def test_a_promoted_replica_is_refused_until_it_is_recovered(kind, start, machine, command, state_dir):
    with replicated(kind) as cluster:
        modes = create_each(cluster)
        cluster.cut()
        check_refusal_and_recovery(cluster.url, modes, start, machine, command, state_dir, cluster.fail_over)


@REPLICATED
def test_a_new_machine_repeats_nothing_after_a_stale_replica_is_promoted(kind, machine, command):
    with replicated(kind) as cluster:
        url, modes = cluster.url, create_each(cluster)
        uniflake.create_counter(url, "daily")
        cluster.cut()
        old = machine("")
        for name, mode in modes.items():
            assert old.IdCounter(url, name, mode=mode).next_ids(500) == list(range(1, 501))
        old.DailyCounter(url, "daily").next_string()
        old.kill()
        cluster.fail_over()
        assert next_block(cluster) == 1, "the replica lost nothing"
        for language in LANGUAGES:
            new = machine("", language)
            with refused("store", "another copy", "counter recover"):
                new.DailyCounter(url, "daily").next_string()
            for name, mode in modes.items():
                with refused("store", "another copy", "counter recover"):
                    new.IdCounter(url, name, mode=mode).next_id()
        # A restart of the new primary must not hide the promotion.
        cluster.primary.stop()
        cluster.primary.start()
        for name, mode in modes.items():
            with refused("store", "another copy"):
                new.IdCounter(url, name, mode=mode).next_id()
            command(url, "counter", "recover", name, "--mode", mode, "--past", 10_000)
            assert new.IdCounter(url, name, mode=mode).next_id() == 10_001


def check_it_carries_on(url, modes, machine, event):
    """`event` comes between the draws of one machine, and those of a new machine and the same one."""
    old = machine("")
    drawn = {name: old.IdCounter(url, name, mode=mode).next_ids(20) for name, mode in modes.items()}
    event()
    for process in (machine(""), old):
        for name, mode in modes.items():
            drawn[name] += process.IdCounter(url, name, mode=mode).next_ids(100)
    assert all(len(set(each)) == 220 for each in drawn.values())


def test_a_counter_carries_on_after_a_clean_restart(store, machine):
    check_it_carries_on(store.url, create_each(store), machine, lambda: (store.stop(), store.start()))


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["mysql", "postgres"])
def test_a_counter_carries_on_after_a_clean_restart_of_a_primary_with_a_replica(kind, machine):
    with replicated(kind) as cluster:
        primary = cluster.primary
        check_it_carries_on(cluster.url, create_each(cluster), machine, lambda: (primary.stop(), primary.start()))


def test_a_restart_of_a_redis_with_a_replica_cannot_be_told_from_a_promotion(machine):
    with replicated("redis") as cluster:
        uniflake.create_counter(cluster.url, "orders")
        cluster.primary.stop()
        cluster.primary.start()
        with refused("store", "counter recover"):
            machine("").IdCounter(cluster.url, "orders").next_id()


def test_a_redis_that_loses_the_end_of_its_log_is_refused(machine):
    with Redis("--appendfsync", "everysec") as redis:
        modes = create_each(redis)
        [log] = redis.dir.rglob("*incr.aof")
        wait_until(lambda: redis.query("INFO", "persistence")["aof_buffer_length"] == 0)
        synced, old = log.read_bytes(), machine("")
        for name, mode in modes.items():
            assert old.IdCounter(redis.url, name, mode=mode).next_id() == 1
        redis.kill()
        log.write_bytes(synced)
        redis.start()
        assert next_block(redis) == 1, "it lost nothing"
        for name, mode in modes.items():
            with refused("store", "does not sync every write", "counter recover"):
                machine("").IdCounter(redis.url, name, mode=mode).next_id()


@contextmanager
def synchronous_postgres():
    """A cluster whose commits wait for its one standby, and the URL of a user with no special rights."""
    with replicated("postgres") as cluster:
        cluster.query(f"CREATE USER plain PASSWORD '{PASSWORD}'; GRANT ALL ON SCHEMA public TO plain")
        cluster.query("ALTER SYSTEM SET synchronous_standby_names = '*'")
        cluster.query("SELECT pg_reload_conf()")
        wait_until(lambda: cluster.query("SELECT sync_state FROM pg_stat_replication") == [("sync",)])
        yield cluster, cluster.url.replace("//app:", "//plain:")


@pytest.mark.slow
def test_a_counter_carries_on_after_a_synchronous_standby_is_promoted(machine):
    with synchronous_postgres() as (cluster, url):
        uniflake.create_counter(url, "orders", block=1)
        check_it_carries_on(url, {"orders": "block"}, machine, cluster.fail_over)


@pytest.mark.slow
def test_a_standby_beside_the_synchronous_one_is_not_trusted(machine):
    with synchronous_postgres() as (cluster, url):
        uniflake.create_counter(url, "earlier", block=1)
        cluster.replica = None
        cluster.attach()
        # The second standby has copied the setting, which it could not meet once it is promoted.
        cluster.replica.query("ALTER SYSTEM RESET synchronous_standby_names")
        uniflake.create_counter(url, "orders", block=1)
        old = machine("")
        assert [old.IdCounter(url, name).next_id() for name in ("earlier", "orders")] == [1, 1]
        cluster.cut()
        assert old.IdCounter(url, "orders").next_id() == 2
        cluster.fail_over()
        with refused("store", "another copy"):
            machine("").IdCounter(url, "orders").next_id()


def test_an_earlier_recovery_does_not_excuse_a_later_loss(redis, start, command):
    uniflake.create_counter(redis.url, "visits", mode="incr")
    counter = start().IdCounter(redis.url, "visits", mode="incr")
    command(redis.url, "counter", "recover", "visits", "--mode", "incr", "--past", 100)
    assert counter.next_id() == 101
    redis.query("SET visits 100")
    for _ in range(3):
        with refused("store", "lost writes", 101):
            counter.next_id()
    command(redis.url, "counter", "recover", "visits", "--mode", "incr", "--past", 101)
    assert counter.next_id() == 102


@pytest.mark.parametrize("is_seen_missing", [True, False])
def test_a_lost_counter_that_is_created_again_is_refused(redis, start, machine, command, is_seen_missing):
    modes, process = create_each(redis), start()
    counters = [process.IdCounter(redis.url, name, mode=mode) for name, mode in modes.items()]
    assert [counter.next_id() for counter in counters] == [1, 1, 1]
    redis.flush()
    for counter, (name, mode) in zip(counters, modes.items(), strict=True):
        if is_seen_missing:
            with refused("store", "create_counter", "past every ID"):
                counter.next_ids(100)
        create = ("counter", "create", name, "--mode", mode, "--if-missing")
        assert "Created" in command(redis.url, *create) and "exists" in command(redis.url, *create)
        if not is_seen_missing:
            # A machine that never drew from it cannot know, and pushes the counter past what the other has had.
            machine("").IdCounter(redis.url, name, mode=mode).next_ids(500)
        with refused("store", "lost writes"):
            counter.next_ids(100)
        with refused("store", "lost writes"):
            machine("").IdCounter(redis.url, name, mode=mode).next_id()


def test_a_loss_on_one_of_several_servers_stops_the_counter(redis, start, command):
    with Redis() as other:
        urls = [f"{redis.url}?stride=2&offset=1", f"{other.url}?stride=2&offset=2"]
        uniflake.create_counter(urls, "visits", mode="incr")
        counter = start().IdCounter(urls, "visits", mode="incr")
        assert counter.next_ids(3) == [1, 3, 5]
        redis.query("SET visits 1")
        for drawing in (counter, start().IdCounter(urls[::-1], "visits", mode="incr")):
            with refused("store", "lost writes"):
                drawing.next_id()
        command(" ".join(urls), "counter", "recover", "visits", "--mode", "incr", "--past", 2**62)
        assert counter.next_id() == 2**62 + 1
        assert start().IdCounter(urls[1], "visits", mode="incr").next_id() == 2**62 + 2


def test_what_cannot_be_recovered(redis, command):
    assert "no counter" in command(redis.url, "counter", "recover", "typo", "--past", 5, code=7)
    assert "no counter" in command(redis.url, "counter", "recover", "typo", "--mode", "incr", "--past", 5, code=7)
    assert "past must be" in command(redis.url, "counter", "recover", "typo", "--past", 2**63, code=2)
    assert redis.query("KEYS *") == []


def test_a_direct_counter_does_without_a_state_directory(redis, start, tmp_path):
    (tmp_path / "file").touch()
    uniflake.create_counter(redis.url, "visits", mode="incr")
    counter = start(state_dir=tmp_path / "file").IdCounter(redis.url, "visits", mode="incr")
    assert counter.next_ids(2) == [1, 2]
    redis.query("SET visits 0")
    with refused("store", "lost writes"):
        counter.next_id()


@REPLICATED
def test_waiting_for_a_replica_loses_nothing(kind, start, machine, command):
    with replicated(kind) as cluster:
        url, process = f"{cluster.url}?replicas=1", start()
        uniflake.init_store(cluster.url)
        modes = create_each(cluster)
        cluster.catch_up()
        level, message = findings(command, cluster.url)["replicas"]
        assert level == "warning" and "asynchronous" in message
        level, message = findings(command, cluster.replica.url, code=1)["store"]
        assert level == "problem" and "read-only" in message
        if kind == "mysql":
            assert "sync_binlog" in findings(command, cluster.url)["writes"][1]
            with refused("config", "semi-synchronous"):
                process.IdCounter(url, "strict").next_id()
            cluster.query("SET GLOBAL rpl_semi_sync_master_enabled = ON, rpl_semi_sync_master_timeout = 1000")
            cluster.cut()
            cluster.replica.query("SET GLOBAL rpl_semi_sync_slave_enabled = ON")
            cluster.mend()
            with refused("config", "replicas=2"):
                process.IdCounter(f"{cluster.url}?replicas=2", "strict").next_id()
        wait_until(lambda: "replicas" not in findings(command, url))

        counters = {name: process.IdCounter(url, name, mode=mode) for name, mode in modes.items()}
        last = {name: counter.next_ids(20)[-1] for name, counter in counters.items()}
        cluster.cut()
        for counter in counters.values():
            with refused("store", "0 of the 1 replicas"):
                counter.next_ids(100)
        cluster.fail_over()
        newcomer = machine("")
        for name, mode in modes.items():
            assert newcomer.IdCounter(cluster.url, name, mode=mode).next_id() > last[name]
            # What was lost was never given out, so there is nothing to recover.
            assert wait_until(lambda name=name: attempt(process.IdCounter(cluster.url, name, mode=modes[name])))


def test_a_replica_that_lags_is_not_taken_for_a_loss(start):
    with replicated("redis") as cluster:
        uniflake.create_counter(cluster.url, "orders", block=1)
        counter, primary = start().IdCounter(cluster.url, "orders"), cluster.primary
        cluster.cut()
        assert counter.next_id() == 1
        for server, expected in ((cluster.replica, None), (primary, 2)):
            cluster.switch_to(server)
            for other in (primary, cluster.replica):
                other.query("CLIENT KILL TYPE normal")
            assert attempt(counter) == expected


def test_postgres_names_the_grant_that_waiting_needs(postgres, start):
    uniflake.create_counter(postgres.url, "orders")
    postgres.query("CREATE ROLE counting LOGIN PASSWORD 'password'")
    try:
        postgres.query("GRANT USAGE ON SCHEMA public TO counting; GRANT SELECT, UPDATE ON leaf_alloc TO counting")
        url = postgres.url_at(postgres.port, "password").replace("//app:", "//counting:")
        with refused("config", "pg_read_all_stats"):
            start().IdCounter(f"{url}?replicas=1", "orders").next_id()
    finally:
        postgres.query("DROP OWNED BY counting; DROP ROLE counting")


def test_the_doctor_says_when_it_cannot_read_the_settings(command):
    with Redis("--rename-command", "CONFIG", "") as redis:
        uniflake.init_store(redis.url)
        level, message = findings(command, redis.url)["writes"]
        assert level == "warning" and "could not be read" in message


def test_the_doctor_says_when_the_store_has_failed_over(command):
    with replicated("redis") as cluster:
        uniflake.init_store(cluster.url)
        assert "failover" not in findings(command, cluster.url)
        cluster.cut()
        cluster.fail_over()
        command(cluster.url, "next")
        level, message = findings(command, cluster.url)["failover"]
        assert level == "warning" and "standby nodes" in message


@contextmanager
def auto_increment(mysql, stride, offset):
    sql = "SET GLOBAL auto_increment_increment = %s, auto_increment_offset = %s"
    mysql.query(sql, stride, offset)
    try:
        yield
    finally:
        mysql.query(sql, 1, 1)


@pytest.mark.parametrize(
    ("created", "options", "expected"),
    [((1, 1), "", [1, 2, 3, 4]), ((3, 2), "", [2, 5, 8, 11]), ((1, 1), "?stride=2&offset=2", [2, 4, 6, 8])],
)
def test_tickets_keep_their_stride_when_the_servers_settings_change(mysql, start, created, options, expected):
    with auto_increment(mysql, *created):
        uniflake.create_counter(mysql.url + options, "tickets", mode="ticket")
    drawn = []
    for settings in (created, (5, 4), (2, 1), (1, 1)):
        with auto_increment(mysql, *settings):
            drawn.append(start().IdCounter(mysql.url + options, "tickets", mode="ticket").next_id())
    assert drawn == expected
