"""Leases through the failovers and restarts of real servers, which lose writes."""

import time

import pytest

from support import COMMAND, ids, leases, run, wait_until
from support.clock import Clock, now_ms
from support.fleet import Fleet
from support.ids import node_of
from support.process import attempt, refused
from support.replicas import KINDS, replicated
from support.servers import PASSWORD, Postgres, Redis

DATABASES = ["redis", "mysql", "postgres"]
SERVED_WITHIN_S = 15
# A call with this timeout waits for the standby nodes to open.
PATIENT = {"store_timeout_ms": SERVED_WITHIN_S * 1000}
HASTY = {"store_timeout_ms": 1500}
# The pool of most tests. Its top eighth is standby.
POOL, ORDINARY, STANDBY = [960, 975], range(960, 974), range(974, 976)
PAIR = ONLY_ORDINARY, ONLY_STANDBY = [980, 981]


def restart(store):
    store.kill()
    store.start()


def survive_two_failovers(cluster, url, start, tmp_path, *, pool, early, late, newcomers, lease_ms):
    """`early` machines lease before replication is cut and `late` ones after. `newcomers` follow each failover."""
    start(lease_ms=lease_ms).init_store(url, nodes=[0, pool - 1])
    waits_s = []
    with Fleet(tmp_path, store=url, lease_ms=lease_ms) as fleet:
        veterans = fleet.roll_out(early)
        cluster.cut()
        veterans += fleet.roll_out(late)
        # A first lease is too short to be sure of outlasting the outage.
        fleet.wait_for(veterans, lambda machine: machine.lease_end_ms > now_ms() + 13_000)
        for is_first in (True, False):
            if not is_first:
                cluster.attach()
                cluster.cut()
                wait_until(lambda: leases.marks(cluster) != leases.marks(cluster.replica))
            cluster.fail_over()
            promoted_at, ends_ms = time.monotonic(), {machine: machine.lease_end_ms for machine in veterans}
            assert not is_first or len(leases.marks(cluster)) < len(veterans), "the replica lost nothing"

            arrivals = fleet.arrive(newcomers)
            fleet.wait_for(arrivals, lambda machine: machine.draws)
            waits_s += [machine.draws[0]["at"] - machine.arrived_at for machine in arrivals]
            # Each veteran renews on the new primary, and those who came after the first failover are served again.
            fleet.wait_for(veterans, lambda machine, ends_ms=ends_ms: machine.lease_end_ms > ends_ms[machine])
            fleet.wait_for(fleet.machines, lambda machine, at=promoted_at: machine.first_draw_after(at + 4))

    others = fleet.machines[len(veterans) :]
    drawn = [id for machine in fleet.machines for id in machine.ids]
    print(f"{len(drawn)} IDs; the slowest of {len(waits_s)} newcomers waited {max(waits_s):.1f} s")
    assert (fleet.nodes_held_twice(), fleet.shared_ticks(), ids.duplicates(drawn)) == (set(), 0, 0)
    assert all(ids.is_increasing(machine.ids) for machine in fleet.machines)
    assert [error for machine in veterans for error in machine.errors] == []
    assert max(waits_s) < SERVED_WITHIN_S
    # A grant whose reply came too late keeps a standby node taken for a few seconds, so they can briefly run out.
    assert {error["kind"] for machine in others for error in machine.errors} <= {"store", "exhausted"}
    for machine in veterans:
        assert len(set(map(node_of, machine.ids))) == 1, f"{machine} lost its node"


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_a_hundred_machines_and_fifty_newcomers_through_two_failovers(kind, start, tmp_path):
    # The 64 standby nodes of this pool are just enough for the newcomers.
    sizes = {"pool": 512, "early": 20, "late": 80, "newcomers": 25, "lease_ms": 40_000}
    with replicated(kind) as cluster:
        survive_two_failovers(cluster, cluster.url, start, tmp_path, **sizes)


def test_a_small_fleet_on_a_managed_redis_with_no_append_only_file(start, tmp_path):
    sizes = {"pool": 40, "early": 2, "late": 30, "newcomers": 2, "lease_ms": 18_000}
    # Providers do not let their users run CONFIG.
    user = ("--user", "app", "on", f">{PASSWORD}", "~*", "+@all", "-config")
    with replicated("redis", "--appendonly", "no", *user) as cluster:
        survive_two_failovers(cluster, cluster.url.replace("//:", "//app:"), start, tmp_path, **sizes)


def test_after_a_restart_a_holder_writes_its_lease_back_and_a_newcomer_waits(store, machine, clock):
    machine(store.url).init_store(store.url, nodes=POOL)
    holder = machine(store.url, **clock.env)
    node = node_of(holder.next_id())
    clock.shift(3)
    wait_until(lambda: holder.next_id() and holder.status()["lease_end_ms"] > now_ms() + 20_000)
    end_ms = holder.status()["lease_end_ms"]
    leases.set_mark(store, node, None)
    restart(store)

    with refused("store", "recovering"):
        machine(store.url, **HASTY).next_id()
    assert leases.marks(store) == {}
    clock.shift(12)
    wait_until(lambda: holder.next_id() and holder.status()["lease_end_ms"] > end_ms)
    assert node_of(holder.next_id()) == node and leases.marks(store) == {node: holder.status()["lease_end_ms"]}


@pytest.mark.slow
def test_a_newcomer_has_short_leases_on_standby_and_later_moves_to_an_ordinary_node(store, machine):
    lease_ms, skew_ms = 8000, 1000
    machine(store.url, lease_ms=lease_ms, max_skew_ms=skew_ms).init_store(store.url, nodes=POOL)
    restart(store)
    restarted_ms = now_ms()
    newcomer = machine(store.url, **PATIENT)
    drawn = [newcomer.next_id()]
    assert node_of(drawn[0]) in STANDBY and leases.unix_ms_of(drawn[0]) >= restarted_ms + 4500
    while node_of(drawn[-1]) in STANDBY:
        assert leases.marks(store)[node_of(drawn[-1])] <= now_ms() + 3500
        assert now_ms() < restarted_ms + 60_000, "it never left the standby node"
        time.sleep(0.1)
        drawn.append(newcomer.next_id())
    assert ids.is_increasing(drawn) and leases.unix_ms_of(drawn[-1]) >= restarted_ms + lease_ms + skew_ms


def test_no_machine_gets_a_longer_lease_than_the_store_was_set_up_for(redis, machine):
    machine(redis.url, lease_ms=2000).init_store(redis.url)
    process = machine(redis.url, lease_ms=600_000)
    process.next_id()
    assert process.status()["lease_end_ms"] <= now_ms() + 2000


def test_a_redis_that_restarts_from_a_snapshot_and_then_gets_an_append_only_file(machine):
    with Redis("--appendonly", "no") as redis:
        holder = machine(redis.url)
        holder.init_store(redis.url, nodes=PAIR)
        # The snapshot brings back the marker, and not the lease that came after it.
        redis.query("SAVE")
        held = node_of(holder.next_id())
        restart(redis)
        redis.query("CONFIG SET appendonly yes")
        assert leases.marks(redis) == {}
        assert (held, node_of(machine(redis.url, **PATIENT).next_id())) == (ONLY_ORDINARY, ONLY_STANDBY)
        assert held not in leases.marks(redis)


def test_a_redis_that_restarts_empty_stays_refused(machine, clock):
    with Redis("--appendonly", "no") as redis:
        holder = machine(redis.url, **clock.env)
        holder.init_store(redis.url)
        holder.next_id()
        restart(redis)
        redis.query("CONFIG SET appendonly yes")
        # A holder's renewal must not bring the store back either.
        clock.shift(4)
        wait_until(lambda: holder.next_id() and holder.status()["store_error"])
        with refused("store", "recover_store"):
            machine(redis.url, **PATIENT).next_id()
        assert redis.query("DBSIZE") == 0


@pytest.mark.slow
@pytest.mark.parametrize("kind", DATABASES)
def test_a_return_to_the_first_server_when_nobody_saw_the_second(kind, machine):
    """The marker still names the first server, which has lost a lease by being rebuilt from the second."""
    with replicated(kind) as cluster:
        holder = machine(cluster.url)
        holder.init_store(cluster.url, nodes=POOL)
        cluster.cut()
        assert node_of(holder.next_id()) in ORDINARY
        first = cluster.fail_over()
        cluster.attach(first)
        cluster.fail_over()
        assert cluster.primary is first and leases.marks(cluster) == {}
        assert node_of(machine(cluster.url, **PATIENT).next_id()) in STANDBY


@pytest.mark.slow
@pytest.mark.parametrize("kind", DATABASES)
def test_a_return_to_the_first_server_with_its_old_data(kind, machine):
    """It knows nothing of the standby lease that the second server gave."""
    with replicated(kind) as cluster:
        before, after = machine(cluster.url, **PATIENT), machine(cluster.url, **PATIENT)
        before.init_store(cluster.url, nodes=PAIR)
        cluster.cut()
        first = cluster.fail_over()
        first.start()
        assert node_of(before.next_id()) == ONLY_STANDBY
        cluster.kill()
        cluster.switch_to(first)
        id = after.next_id()
        assert node_of(id) == ONLY_STANDBY and leases.unix_ms_of(id) >= before.status()["lease_end_ms"]


@pytest.mark.slow
def test_a_redis_that_is_demoted_and_promoted_again_without_a_restart(machine):
    with replicated("redis") as cluster:
        holder = machine(cluster.url)
        holder.init_store(cluster.url, nodes=POOL)
        cluster.cut()
        holder.next_id()
        for _ in ("there", "back"):
            cluster.switch_over()
        assert leases.marks(cluster) == {}
        with refused("store", "recovering"):
            machine(cluster.url, **HASTY).next_id()


def test_a_holder_notices_a_restore_on_a_running_server(store, machine, clock):
    holder = machine(store.url, **clock.env)
    holder.init_store(store.url, nodes=POOL)
    node = node_of(holder.next_id())
    leases.set_mark(store, node, None)
    clock.shift(3)
    wait_until(lambda: holder.next_id() and node in leases.marks(store))
    # Other machines' leases may have been lost with this one.
    with refused("store", "recovering"):
        machine(store.url, **HASTY).next_id()


def recover(env, store, *options):
    run(COMMAND, "store", "recover", *options, env=env | {"UNIFLAKE_STORE": store.url})


@pytest.mark.slow
def test_recovery_opens_standby_early_if_it_is_given_the_pool(store, machine, env):
    holder = machine(store.url)
    holder.init_store(store.url, nodes=POOL)
    assert node_of(holder.next_id()) in ORDINARY
    store.flush()
    recover(env, store, "--nodes", "960-975")
    assert node_of(machine(store.url, **PATIENT).next_id()) in STANDBY


@pytest.mark.slow
def test_recovery_keeps_standby_closed_otherwise(redis, machine, env):
    machine(redis.url).init_store(redis.url, nodes=POOL)
    redis.flush()
    recover(env, redis)
    newcomer = machine(redis.url, **PATIENT)
    # By the second try, standby would have opened.
    for pause_s in (0, 6):
        time.sleep(pause_s)
        with refused("store", "opens at"):
            newcomer.next_id()


@pytest.mark.slow
def test_a_store_with_the_first_marker_notices_a_restart_once_it_has_leased(machine):
    store = Postgres()
    # The store keeps the machines' time.
    clock = Clock(store.dir / "clock")
    store.env |= {name: str(value) for name, value in clock.env.items()}
    with store:
        machine(store.url).init_store(store.url, nodes=POOL)
        leases.set_marker(store, "v1 nodes=960-975 floor=0 nonce=1")
        machine(store.url, **clock.env).next_id()
        restart(store)
        newcomer = machine(store.url, **HASTY, **clock.env)
        with refused("store", "recovering"):
            newcomer.next_id()
        clock.shift(SERVED_WITHIN_S)
        assert node_of(wait_until(lambda: attempt(newcomer), 5)) in STANDBY
