"""Counters on a server that loses writes or has replicas, and what the doctor says of such a server."""

import json
import subprocess
from contextlib import contextmanager

import pytest

import uniflake
from support import COMMAND, state, wait_until
from support.process import attempt, refused
from support.replicas import replicated
from support.servers import Redis

DIRECT = {"mysql": "ticket", "redis": "incr"}
REPLICATED = pytest.mark.parametrize(
    "kind", ["redis", *(pytest.param(kind, marks=pytest.mark.slow) for kind in ("mysql", "postgres"))]
)


@pytest.fixture
def command(env):
    """Runs the command on a store, and expects the exit code `code`."""

    def command(url, *words, code=0):
        settings = {"UNIFLAKE_STORE": url, "UNIFLAKE_NODE": ""}
        done = subprocess.run([COMMAND, *map(str, words)], env=env | settings, capture_output=True, text=True)
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout + done.stderr

    return command


def findings(command, url, code=0):
    checks = json.loads(command(url, "doctor", "--json", code=code))["checks"]
    return {check["check"]: (check["level"], check["message"]) for check in checks}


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
        # A machine that never saw the old server cannot know, and pushes the new one far on.
        assert stranger.IdCounter(url, name, mode=mode).next_ids(200)[-1] >= 200
        with refused("store", "lost writes"):
            counters[name].next_id()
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
        assert machine("").IdCounter(url, name, mode=mode).next_id() > 200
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


def test_a_lost_counter_that_is_created_again_is_refused(redis, start, machine):
    modes, process = create_each(redis), start()
    counters = [process.IdCounter(redis.url, name, mode=mode) for name, mode in modes.items()]
    assert [counter.next_id() for counter in counters] == [1, 1, 1]
    redis.flush()
    for counter in counters:
        with refused("store", "create_counter", "counter recover"):
            counter.next_ids(100)
    for counter, (name, mode) in zip(counters, create_each(redis).items(), strict=True):
        machine("").IdCounter(redis.url, name, mode=mode).next_ids(500)
        with refused("store", "lost writes"):
            counter.next_id()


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
        url, process = f"{cluster.url}?replicas=1", start(store_timeout_ms=3000)
        uniflake.init_store(cluster.url)
        modes = create_each(cluster)
        cluster.catch_up()
        level, message = findings(command, cluster.url)["replicas"]
        assert level == "warning" and "asynchronous" in message
        level, message = findings(command, cluster.replica.url, code=1)["store"]
        assert level == "problem" and "read-only" in message
        if kind == "mysql":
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
        command(cluster.url, "next", "--store-timeout-ms", 30000)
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
