"""Processes of the release and of this build at once, as during a deploy."""

import random

import pytest

from support import ids, leases, scaled, wait_until
from support.process import LANGUAGES, Refusal, refused

# So few IDs fit a tick that busy processes stay at the end of their lead, where two on one node would meet at once.
CROWDED = {"layout": "js53", "max_lead_ms": 200}


def at_once(logs, sources, count, *call):
    """Has each source draw that many, and returns their files."""
    for process in [source.record(logs(), count, *call) for source in sources]:
        process.receive()
    return logs.paths[-len(sources) :]


@pytest.mark.parametrize("choice", ["random", 7, "leased"])
def test_half_of_the_processes_on_each_version(versions, settings_for, logs, choice):
    settings = settings_for(choice) | {"lease_ms": 2000}
    workers = [version(language, **settings) for version in versions for language in LANGUAGES]
    turns = [worker.next_id() for worker in workers + random.Random(1).choices(workers, k=200)]
    assert ids.is_increasing(turns) and len(set(map(ids.node_of, turns))) == 1

    count = scaled(50_000, 500_000)
    assert len(ids.unique(at_once(logs, workers, count))) == 6 * count
    assert len(ids.unique_texts(at_once(logs, workers, count // 5, "uniqid", "", True))) == 6 * count // 5
    # A node has a thousand short uniqids a second.
    count //= 10 if choice == "random" else 250
    assert len(ids.unique_texts(at_once(logs, workers, count, "uniqid"))) == 6 * count


def test_counters_in_one_directory_and_on_one_store(versions, store, logs, tmp_path):
    versions[0]().create_counter(store.url, "orders", block=10)
    counters = [version(language).IdCounter(store.url, "orders") for version in versions for language in LANGUAGES]
    assert [counter.next_id() for counter in counters] == [1, 2, 3, 4, 5, 6]
    for number, version in enumerate(versions):
        counters.append(version(state_dir=tmp_path / str(number)).IdCounter(store.url, "orders"))
    assert len(ids.unique(at_once(logs, counters, 20_000))) == 160_000


def test_machines_on_each_version_lease_from_one_store(versions, store, logs, tmp_path):
    versions[0]().init_store(store.url, nodes=[0, 31])
    settings = {"store": store.url, "lease_ms": 1000}
    machines = [version(**settings, state_dir=tmp_path / str(number)) for number, version in enumerate(versions * 2)]
    paths = at_once(logs, machines, 200_000)
    assert len(ids.unique(paths)) == 800_000 and leases.overlaps(map(ids.read, paths)) == 0


def draw_or_be_refused(process, path):
    """The release may be refused, in the two ways that it always could be."""
    try:
        process.receive()
    except Refusal as refusal:
        assert refusal.kind in ("config", "node_conflict"), refusal
        assert ids.count([path]) == 0


@pytest.mark.parametrize("first", ["released", "new"])
@pytest.mark.parametrize(("old", "new"), [(7, 8), ("random", 7), (7, "random"), ("leased", 7), (7, "leased")])
def test_other_settings_never_give_the_same_id(start, released, settings_for, logs, first, old, new):
    old_process = released(**settings_for(old), **CROWDED)
    new_process = start(**settings_for(new), **CROWDED)
    opener = old_process if first == "released" else new_process
    taken = opener.decode(opener.next_id()).node
    if first == "released" and taken == new:
        # A random node may happen to be the set one, which is then rightly refused.
        new_process = start(node=new + 1, **CROWDED)
    old_process.record(logs(), 128 * 300)
    new_process.record(logs(), 128 * 300).receive()
    draw_or_be_refused(old_process, logs.paths[0])
    assert len(ids.unique(logs.paths)) == 128 * 300 * (2 if first == "released" else 1)


@pytest.mark.parametrize("call", ["next_id", "uniqid"])
def test_one_node_in_the_releases_file_and_in_another(start, released, logs, call):
    """Node 7 has the file that the release knows, so node 8 gets another. The release then takes the first for 8."""
    count, unique = {"next_id": (128 * 200, ids.unique), "uniqid": (3000, ids.unique_texts)}[call]
    for version, node in ((start, 7), (start, 8), (released, 8), (start, 8), (released, 8), (start, 7), (start, 8)):
        process = version(node=node, **CROWDED)
        process.record(logs(), count, call).receive()
        if len(logs.paths) < 7:
            process.kill()
    beside = released(node=8, **CROWDED).record(logs(), count, call)
    process.record(logs(), count, call).receive()
    draw_or_be_refused(beside, logs.paths[-2])
    assert len(unique([path for path in logs.paths if path.exists()])) >= 8 * count


def test_both_versions_keep_their_leases_through_a_restart_of_the_releases_store(
    start, released, store, clock, tmp_path
):
    """This build adds to the marker, first to adopt the store and then to note the restart."""
    released().init_store(store.url, nodes=[0, 15])
    settings = {"store": store.url, **clock.env}
    machines = [
        version(**settings, state_dir=tmp_path / str(number))
        for number, version in enumerate((released, start, released))
    ]
    nodes = [ids.node_of(machine.next_id()) for machine in machines]
    assert len(set(nodes)) == 3

    def renew(machine):
        end_ms = machine.status()["lease_end_ms"]
        wait_until(lambda: machine.next_id() and machine.status()["lease_end_ms"] > end_ms)

    clock.shift(3)
    for machine in machines:
        renew(machine)
    store.kill()
    store.start()
    clock.shift(12)
    for machine in machines:
        renew(machine)
    assert [ids.node_of(machine.next_id()) for machine in machines] == nodes
    assert leases.marks(store) == {machine.status()["node"]: machine.status()["lease_end_ms"] for machine in machines}
    # The release may have leased any node for an hour, so the standby nodes are closed too.
    with refused("store", "recovering"):
        start(store=store.url, state_dir=tmp_path / "newcomer", store_timeout_ms=15_000).next_id()
