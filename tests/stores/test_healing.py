"""A store that is new or has been emptied: the setting `pool`, `store init --if-missing` and `store recover`."""

import json
import time

import pytest

import uniflake
from support import ids, leases, wait_until
from support.clock import now_ms
from support.ids import node_of
from support.process import LANGUAGES, refused

POOL, ORDINARY, STANDBY = "0-63", range(56), range(56, 64)


def opens_in_s(command, store, *options):
    reply = json.loads(command(store.url, "store", "recover", "--json", *options))
    return reply["opens_unix_ms"] / 1000 - time.time()


def test_machines_that_start_together_set_a_new_store_up(store, machine):
    machines = [machine(store.url, language, pool=POOL).send("next_id") for language in LANGUAGES * 2]
    nodes = [node_of(one.receive()) for one in machines]
    assert len(set(nodes)) == 6 and set(nodes) <= set(STANDBY)
    assert [one.warnings() for one in machines] == [[]] * 6


def test_an_emptied_store_heals(store, machine, clock):
    uniflake.init_store(store.url, nodes=range(64))
    holder = machine(store.url, pool=POOL, **clock.env)
    node, end_ms = node_of(holder.next_id()), holder.status()["lease_end_ms"]
    store.flush()
    # The holder finds it first, and writes its lease back.
    clock.shift(3)
    wait_until(lambda: holder.next_id() and holder.status()["lease_end_ms"] > end_ms)
    assert node_of(holder.next_id()) == node and node in ORDINARY and list(leases.marks(store)) == [node]
    assert holder.warnings() == []

    # A newcomer finds it first.
    store.flush()
    flushed_ms, id = now_ms(), machine(store.url, "php", pool=POOL).next_id()
    assert node_of(id) in STANDBY and leases.unix_ms_of(id) >= flushed_ms + 4500
    assert leases.closed_ms(store) >= flushed_ms + leases.LONGEST_REACH_MS


def test_a_machine_with_another_pool_is_refused(store, machine, command):
    uniflake.init_store(store.url, nodes=range(64))
    with refused("config", "0-63", "0-999", "UNIFLAKE_POOL"):
        machine(store.url, pool="0-999").next_id()
    assert "0-63" in command(store.url, "doctor", "--pool", "0-999", code=1)
    assert leases.marks(store) == {}


def test_init_if_missing_is_safe_on_an_emptied_store(redis, machine, command):
    init = ("store", "init", "--if-missing", "--nodes", POOL, "--json")
    uniflake.init_store(redis.url, nodes=range(64))
    assert json.loads(command(redis.url, *init))["created"] is False
    assert node_of(machine(redis.url).next_id()) in ORDINARY
    redis.flush()
    assert json.loads(command(redis.url, *init))["created"] is True
    assert leases.closed_ms(redis) > now_ms() + 600_000
    assert node_of(machine(redis.url).next_id()) in STANDBY


def test_recovery_opens_standby_within_seconds_if_it_is_given_the_pool(store, machine, command):
    uniflake.init_store(store.url, nodes=range(64))
    store.flush()
    assert opens_in_s(command, store, "--nodes", POOL) < 5
    assert node_of(machine(store.url).next_id()) in STANDBY


@pytest.mark.parametrize(("is_emptied", "options"), [(True, ()), (False, ("--nodes", "0-999"))])
def test_recovery_waits_in_full_if_the_pool_is_unknown_or_changes(
    redis, machine, command, state_dir, is_emptied, options
):
    uniflake.init_store(redis.url, nodes=range(64))
    if is_emptied:
        redis.flush()
    assert 600 < opens_in_s(command, redis, *options) < 632
    with refused("store", "recovering", "opens at"):
        machine(redis.url).next_id()
    with pytest.raises(uniflake.UniflakeError) as raised:
        uniflake.IdGenerator(store=redis.url, state_dir=state_dir).next_id()
    assert raised.value.reason == "recovering"


def test_recovery_never_shortens_a_closing(redis, command):
    uniflake.init_store(redis.url, nodes=range(64))
    short = ("--lease-ms", 1000, "--max-skew-ms", 1000)
    assert opens_in_s(command, redis, *short) > 600
    # Giving the pool now does not open the standby nodes either.
    assert opens_in_s(command, redis, *short, "--nodes", POOL) > 600
    leases.set_marker(redis, leases.marker(redis).replace("lease=600000", "lease=3600000"))
    assert opens_in_s(command, redis, *short) > 3600
    leases.set_marker(redis, leases.marker(redis).replace("lease=3600000", "lease=600000"))
    assert opens_in_s(command, redis, *short) > 3600


def test_nobody_meets_a_forgotten_lease_on_a_pool_of_one(timed, machine):
    uniflake.init_store(timed.url, nodes=range(1))
    old, new = (machine(timed.url, pool="0-0", **timed.clock.env) for _ in range(2))
    for seconds in (0, 20, 60, 180, 600):
        timed.clock.shift(seconds)
        old.next_id()
    old_end_ms = old.status()["lease_end_ms"]
    timed.flush()
    for seconds in (600, 1190):
        timed.clock.shift(seconds)
        with refused("store", "recovering"):
            new.next_id()
    timed.clock.shift(1232)
    assert leases.unix_ms_of(new.next_id()) >= old_end_ms > now_ms() + 1_100_000


def test_short_lived_instances_do_not_fill_the_pool(timed, machine, tmp_path):
    """50 arrive each minute, on 100 nodes, and each lives for 40 s."""
    uniflake.init_store(timed.url, nodes=range(100))
    host, alive, drawn = machine(timed.url, **timed.clock.env), [], []
    for step in range(25):
        timed.clock.shift(step * 6)
        alive = alive[-30:] + [host.IdGenerator(state_dir=tmp_path / f"{step}-{number}") for number in range(5)]
        drawn += [instance.next_id() for instance in alive]
    assert ids.duplicates(drawn) == 0
