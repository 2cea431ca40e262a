"""What every store does with leases."""

import shutil
import time

import pytest

import uniflake
from support import ids, leases, state, wait_until
from support.clock import now_ms, shifted
from support.process import LANGUAGES, attempt, refused

# The top node of this pool is standby.
TWO_ORDINARY_NODES = range(3)


def parts(id):
    decoded = uniflake.decode(id, "twitter")
    return decoded.node, decoded.unix_ms


def test_identical_machines_get_their_own_nodes_from_the_range(store, machine, language):
    machine(store.url, language).init_store(store.url, nodes=[100, 105])
    *machines, one_too_many = [machine(store.url, language) for _ in range(7)]
    # The last node is standby, and its lease is too short to wait for a process to start.
    one_too_many.status()
    assert {parts(one.next_id())[0] for one in machines} == set(range(100, 106))
    with refused("exhausted", "100 to 105"):
        one_too_many.next_id()
    status = machines[0].status()
    assert status["node_source"] == "lease" and status["lease_end_ms"] == leases.marks(store)[status["node"]]


def test_a_machine_holds_one_lease_for_all_its_workers(leasing, start, logs):
    workers = [start(language, store=leasing.url, lease_ms=2000) for language in LANGUAGES * 2]
    for worker in [worker.record(logs(), 200_000) for worker in workers]:
        worker.receive()
    assert len(ids.unique(logs.paths)) == 1_200_000
    assert len(leases.marks(leasing)) == 1


def test_a_lease_starts_short_and_grows_on_the_same_node(leasing, machine, clock):
    process = machine(leasing.url, **clock.env)
    node = parts(process.next_id())[0]
    assert process.status()["lease_end_ms"] <= now_ms() + 10_000
    clock.shift(20)
    assert parts(process.next_id())[0] == node
    assert 39_000 < process.status()["lease_end_ms"] - now_ms() < 45_000
    assert list(leases.marks(leasing)) == [node]


def test_nothing_connects_before_the_first_id_or_stays_connected(leasing, proxy, machine, language):
    process = machine(proxy.url, language)
    assert process.status()["node"] is None and proxy.connections == 0
    process.next_id()
    wait_until(lambda: proxy.connections == proxy.ended == 1)


def test_a_store_is_set_up_exactly_once(store, machine, language):
    process = machine(store.url, language)
    with refused("store", "init_store", "recover_store"):
        process.next_id()
    process.init_store(store.url)
    assert process.next_id() > 0
    with refused("store", "already"):
        process.init_store(store.url)


@pytest.mark.parametrize("fate", ["stolen", "deleted", "rolled back"])
def test_a_holder_stays_in_its_range_when_its_mark_is_changed(store, machine, clock, fate):
    uniflake.init_store(store.url, nodes=TWO_ORDINARY_NODES)
    holder = machine(store.url, **clock.env)
    node, _ = parts(holder.next_id())
    end = holder.status()["lease_end_ms"]
    leases.set_mark(store, node, {"stolen": end + 60_000, "deleted": None, "rolled back": end - 60_000}[fate])
    drawn = []
    for seconds in range(0, 24, 3):
        clock.shift(seconds)
        drawn += holder.next_ids(100)
        granted = leases.marks(store)
        assert all(at < end or at < granted[used] for used, at in map(parts, drawn))
    assert ids.is_increasing(drawn)
    assert fate != "stolen" or all(used != node for used, at in map(parts, drawn) if at >= end)


def test_a_holder_stopped_past_its_lease_finds_its_node_taken(store, machine, logs):
    uniflake.init_store(store.url, nodes=range(1))
    holder = machine(store.url, lease_ms=500, max_lead_ms=0).record(logs())
    wait_until(lambda: ids.count(logs.paths))
    holder.pause()
    heir = machine(store.url, "node")
    wait_until(lambda: attempt(heir))
    heir.record(logs())
    wait_until(lambda: ids.count(logs.paths[1:]))
    holder.resume()
    with refused("exhausted", "every node"):
        holder.receive()
    heir.kill()
    assert ids.read(logs.paths[0]).max() < ids.read(logs.paths[1]).min()


def test_a_grant_whose_reply_was_lost_is_not_used(store, proxy, machine):
    uniflake.init_store(store.url, nodes=TWO_ORDINARY_NODES)
    process = machine(proxy.url)
    proxy.loss = 1
    with refused("store"):
        process.next_id()
    [lost] = leases.marks(store)
    proxy.loss = 0
    assert parts(wait_until(lambda: attempt(process)))[0] == 1 - lost


def test_a_renewal_whose_reply_was_lost_does_not_extend_the_lease(store, proxy, machine, clock):
    uniflake.init_store(store.url, nodes=TWO_ORDINARY_NODES)
    process = machine(proxy.url, **clock.env)
    node, _ = parts(process.next_id())
    end = process.status()["lease_end_ms"]
    proxy.loss = 1
    clock.shift(4)
    process.next_id()
    wait_until(lambda: process.status()["store_error"])
    assert leases.marks(store)[node] > end == process.status()["lease_end_ms"]
    proxy.loss = 0
    clock.shift(12)
    assert parts(wait_until(lambda: attempt(process)))[0] == 1 - node


@pytest.mark.parametrize("seconds", [-60, 60])
def test_a_clock_far_from_the_stores(leasing, machine, seconds):
    with refused("clock", "30000 ms", "NTP"):
        machine(leasing.url, **shifted(seconds)).next_id()


def test_a_copied_state_file_drops_its_lease(leasing, start, state_dir, tmp_path):
    node, _ = parts(start(store=leasing.url).next_id())
    copy = shutil.copytree(state_dir, tmp_path / "copy")
    assert parts(start(store=leasing.url, state_dir=copy).next_id())[0] != node


def test_a_reboot_drops_the_lease_and_keeps_the_order(leasing, start, state_dir):
    before = start(store=leasing.url)
    last = before.next_id()
    before.kill()
    path = state.only_file(state_dir)
    state.reboot(path, path.read_bytes())
    first = start(store=leasing.url).next_id()
    assert first > last and parts(first)[0] != parts(last)[0]


def test_a_machine_moves_from_a_set_node_to_a_lease_in_order(leasing, start):
    process = start(node=7)
    last = process.next_id()
    beside = start(store=leasing.url).next_id()
    process.configure(node="", store=leasing.url)
    assert process.next_id() > beside > last


def test_a_machine_that_first_started_with_its_clock_a_year_ahead(leasing, start, state_dir):
    wrong = start(store=leasing.url, **shifted(365 * 86_400))
    with refused("clock"):
        wrong.next_id()
    wrong.kill()
    for _ in ("corrected", "rebooted"):
        process = start(store=leasing.url)
        for unix_ms in (ids.microsecond(process.uniqid()) // 1000, parts(process.next_id())[1]):
            assert abs(unix_ms - now_ms()) < 10_000
        process.kill()
        path = state.only_file(state_dir)
        state.reboot(path, path.read_bytes())


def test_forks_renew_the_lease_that_they_share(leasing, script):
    source = """import os, time
uniflake.next_id()
for _ in range(3):
    if os.fork() == 0:
        for _ in range(60):
            os.write(1, b"%d " % uniflake.next_id())
            time.sleep(0.02)
        os._exit(0)
assert not any(os.wait()[1] for _ in range(3))
print(uniflake.next_id())"""
    drawn = script("python", source, UNIFLAKE_NODE="", UNIFLAKE_STORE=leasing.url, UNIFLAKE_LEASE_MS=400).split()
    assert len(set(drawn)) == 181


@pytest.mark.parametrize("layout", ["sonyflake", "baidu", "js53"])
def test_each_layout_has_its_own_pool(store, machine, layout):
    uniflake.init_store(store.url, nodes=range(3, 4))
    assert parts(machine(store.url).next_id())[0] == 3
    assert uniflake.decode(machine(store.url, layout=layout).next_id(), layout).node == 3


def test_format_1_is_read_and_a_newer_one_refused(leasing, machine):
    leases.set_marker(leasing, "v1 nodes=8-9 floor=0 nonce=1")
    leases.set_mark(leasing, 8, now_ms() + 600_000)
    assert parts(machine(leasing.url).next_id())[0] == 9
    leases.set_marker(leasing, "v2 whatever")
    with refused("store", "newer"):
        machine(leasing.url).next_id()


def test_failed_renewals_back_off(leasing, proxy, machine, clock):
    process = machine(proxy.url, store_timeout_ms=100, **clock.env)
    process.next_id()
    proxy.is_silent = True
    clock.shift(3)
    began, before = time.monotonic(), proxy.connections
    for _ in range(300):
        process.next_id()
        time.sleep(0.002)
    # One try for each sixteenth of the 10-second lease.
    assert 1 <= proxy.connections - before <= 1 + (time.monotonic() - began) / 0.625


def test_with_the_defaults_a_running_machine_rides_out_five_minutes(timed, start, state_dir, language):
    store, clock = timed, timed.clock
    uniflake.init_store(store.url)
    process = start(language, store=store.url, **clock.env)
    seconds, drawn = 0, []

    def run_for(span):
        nonlocal seconds
        for _ in range(span // 5):
            seconds += 5
            clock.shift(seconds)
            drawn.append(process.next_id())

    for _ in range(140):
        run_for(5)
        # Node renews in the background, and this clock would outrun that.
        wait_until(lambda: state.word(state.only_file(state_dir), state.TURN) == 0)
        assert seconds < 600 or process.status()["lease_end_ms"] - now_ms() > (seconds + 300) * 1000
    store.stop()
    run_for(300)
    clock.shift(seconds := seconds + 310)
    with refused("store", store.port):
        process.next_id()
    store.start()
    # The restart counts as a failover, and a machine whose lease has ended comes back as a newcomer.
    after = process.next_id()
    assert ids.is_increasing([*drawn, after]) and len({parts(id)[0] for id in drawn}) == 1
    assert parts(after)[0] >= 1024 * 7 // 8


def test_nodes_event_loop_does_not_wait_for_a_renewal(leasing, proxy, script):
    source = """(async () => {
  await uniflake.nextIdAsync();
  let behind = 0;
  for (let renewals = 0; renewals < 3; ) {
    const end = uniflake.status().leaseEndMs;
    uniflake.nextId();
    const isUnchanged = uniflake.status().leaseEndMs === end;
    await new Promise((done) => setTimeout(done, 50));
    if (uniflake.status().leaseEndMs !== end) [renewals, behind] = [renewals + 1, behind + isUnchanged];
  }
  console.log(behind);
})();"""
    proxy.delay = 0.003
    assert int(script("node", source, UNIFLAKE_NODE="", UNIFLAKE_STORE=proxy.url, UNIFLAKE_LEASE_MS=1500)) > 0


@pytest.mark.parametrize(
    "call", ["next_id()", "init_store(None)", "create_counter(None, 'n')", "IdCounter(None, 'n').next_id()"]
)
@pytest.mark.parametrize("store", ["redis"], indirect=True)
def test_python_releases_the_gil_during_store_calls(proxy, script, call):
    source = f"""import threading, time
turns = []
def count():
    while True:
        turns.append(time.sleep(0.001))
threading.Thread(target=count, daemon=True).start()
try:
    uniflake.{call}
except uniflake.UniflakeError as error:
    print(error.kind, len(turns) > 20)"""
    proxy.is_silent = True
    settings = {"UNIFLAKE_NODE": "", "UNIFLAKE_STORE": proxy.url, "UNIFLAKE_STORE_TIMEOUT_MS": 700}
    assert script("python", source, **settings) == "store True\n"
