"""Leases through the failovers and restarts of real servers, which lose writes."""

import time

import pytest

from support import ids, leases, run, wait_until
from support.clock import now_ms
from support.fleet import Fleet
from support.ids import node_of
from support.process import refused
from support.replicas import KINDS, replicated
from support.servers import PASSWORD, Redis, program

DATABASES = ["redis", "mysql", "postgres"]
SERVED_WITHIN_S = 15
# How long the standby nodes stay closed.
STANDBY_CLOSED_MS = 4500
# The pool of most tests. Its top eighth is standby.
POOL, ORDINARY, STANDBY = [960, 975], range(960, 974), range(974, 976)
PAIR = ONLY_ORDINARY, ONLY_STANDBY = [980, 981]


def restart(store):
    store.kill()
    store.start()


def survive_two_failovers(cluster, url, start, tmp_path, *, pool, early, late, newcomers, lease_ms):
    """`early` machines lease before replication is cut and `late` ones after. `newcomers` follow each failover."""
    start().init_store(url, nodes=[0, pool - 1])
    waits_s, outages = [], []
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
            killed_at = time.monotonic()
            cluster.fail_over()
            promoted_at, ends_ms = time.monotonic(), {machine: machine.lease_end_ms for machine in veterans}
            outages.append((killed_at, promoted_at))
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
    # Those who came after the first failover have leases of seconds, which end while no server answers in the second.
    killed_at, promoted_at = outages[1]
    failed = [error for machine in others for error in machine.errors]
    assert [error for error in failed if error["at"] < killed_at or error["began"] > promoted_at] == []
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
    clock.shift(20)
    wait_until(lambda: holder.next_id() and holder.status()["lease_end_ms"] > now_ms() + 30_000)
    end_ms = holder.status()["lease_end_ms"]
    leases.set_mark(store, node, None)
    restart(store)

    restarted_ms = now_ms()
    id = machine(store.url).next_id()
    assert node_of(id) in STANDBY and leases.unix_ms_of(id) >= restarted_ms + STANDBY_CLOSED_MS
    assert node not in leases.marks(store)
    clock.shift(26)
    wait_until(lambda: holder.next_id() and holder.status()["lease_end_ms"] > end_ms)
    assert node_of(holder.next_id()) == node and leases.marks(store)[node] == holder.status()["lease_end_ms"]


def test_a_newcomer_has_short_leases_on_standby_and_later_moves_to_an_ordinary_node(timed, machine):
    newcomer = machine(timed.url, **timed.clock.env)
    newcomer.init_store(timed.url, nodes=POOL)
    restart(timed)
    drawn = [newcomer.next_id()]
    for seconds in (5, 300, 600):
        timed.clock.shift(seconds)
        drawn.append(newcomer.next_id())
        assert node_of(drawn[-1]) in STANDBY
        assert leases.marks(timed)[node_of(drawn[-1])] <= now_ms() + seconds * 1000 + 3500
    timed.clock.shift(631)
    drawn.append(newcomer.next_id())
    assert node_of(drawn[-1]) in ORDINARY and ids.is_increasing(drawn)


def test_a_backup_of_redis_fails_no_newcomer(machine, tmp_path):
    with Redis("--repl-diskless-sync-delay", 0) as redis:
        holder = machine(redis.url)
        holder.init_store(redis.url, nodes=POOL)
        held = node_of(holder.next_id())
        run(program("redis-cli"), "-p", redis.port, "-a", PASSWORD, "--rdb", tmp_path / "backup.rdb")
        newcomer = machine(redis.url, "php")
        assert node_of(newcomer.next_id()) != held and newcomer.warnings() == []


def test_no_machine_gets_a_longer_lease_than_the_marker_allows(redis, machine):
    process = machine(redis.url)
    process.init_store(redis.url)
    leases.set_marker(redis, leases.marker(redis).replace("lease=600000", "lease=2000"))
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
        assert (held, node_of(machine(redis.url).next_id())) == (ONLY_ORDINARY, ONLY_STANDBY)
        assert held not in leases.marks(redis)


def test_a_redis_that_restarts_empty_refuses_machines_with_no_pool(machine, clock):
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
            machine(redis.url).next_id()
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
        assert node_of(machine(cluster.url).next_id()) in STANDBY


@pytest.mark.slow
@pytest.mark.parametrize("kind", DATABASES)
def test_a_return_to_the_first_server_with_its_old_data(kind, machine):
    """It knows nothing of the standby lease that the second server gave."""
    with replicated(kind) as cluster:
        before, after = machine(cluster.url), machine(cluster.url)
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
        assert node_of(machine(cluster.url).next_id()) in STANDBY


def test_a_holder_notices_a_restore_on_a_running_server(store, machine, clock):
    holder = machine(store.url, **clock.env)
    holder.init_store(store.url, nodes=POOL)
    node = node_of(holder.next_id())
    leases.set_mark(store, node, None)
    clock.shift(3)
    wait_until(lambda: holder.next_id() and node in leases.marks(store))
    # Other machines' leases may have been lost with this one.
    assert leases.closed_ms(store) > now_ms() + 600_000


def test_a_store_with_the_first_marker_notices_a_restart_once_it_has_leased(postgres, machine):
    machine(postgres.url).init_store(postgres.url, nodes=POOL)
    leases.set_marker(postgres, "v1 nodes=960-975 floor=0 nonce=1")
    assert node_of(machine(postgres.url).next_id()) in ORDINARY
    restart(postgres)
    assert node_of(machine(postgres.url).next_id()) in STANDBY
