"""Processes with different settings in one state directory. Each choice of node has a stream of its own."""

import subprocess
from pathlib import Path

import pytest

import uniflake
from support import COMMAND, changed, ids, leases, state, wait_until
from support.clock import now_ms, shifted
from support.ids import node_of
from support.process import LANGUAGES, refused
from support.servers import PASSWORD

HOUR = 3600
DAY = 24 * HOUR


@pytest.fixture
def pool(redis):
    """The URL of a store that leases the nodes 100 to 199."""
    uniflake.init_store(redis.url, nodes=range(100, 200))
    return redis.url


def test_streams_run_side_by_side(start, pool, logs):
    choices = [{"node": 7}, {"node": 8}, {"store": pool}, {"node": "random"}, {"node": "random", "max_lead_ms": 5}]
    workers = [start(language, **choice) for choice, language in zip(choices, LANGUAGES * 2, strict=False)]
    nodes = [node_of(worker.next_id()) for worker in workers]
    assert nodes[:2] == [7, 8] and 100 <= nodes[2] < 200
    for worker in [worker.record(logs(), 50_000) for worker in workers]:
        worker.receive()
    assert len(ids.unique(logs.paths)) == 250_000
    assert [node_of(ids.read(path)[-1]) for path in logs.paths[:2]] == [7, 8]
    for worker in [worker.record(logs(), 100, "uniqid") for worker in workers]:
        worker.receive()
    assert len(ids.unique_texts(logs.paths[5:])) == 500


@pytest.mark.parametrize("call", ["next_id", "uniqid"])
def test_order_survives_changes_of_node_with_the_clock_set_back(start, call):
    drawn = []
    for turn, node in enumerate([7, 8, 7, "random", 8]):
        process = start(LANGUAGES[turn % 3], node=node, **shifted(-HOUR * turn))
        drawn += [getattr(process, call)() for _ in range(20)]
        process.kill()
    assert drawn == sorted(set(drawn))


def test_order_survives_a_move_to_a_store_and_back(start, pool, language):
    process = start(language)
    drawn = []
    for choice in [{"node": 7}, {"node": "", "store": pool}, {"node": 7}, {"node": "", "store": pool}]:
        process.configure(layout="instagram", **choice)
        # This many take it ahead of the clock.
        drawn += process.next_ids(50_000)
    assert ids.is_increasing(drawn)


def test_order_survives_a_change_of_node_at_a_reboot(start, state_dir):
    for node, shift in ((7, 0), (8, HOUR)):
        process = start(node=node, **shifted(shift))
        process.next_id()
        path = state_dir / process.status()["state_file"]
        stale_last = state.word(path, state.LAST)
        last = process.next_ids(100_000)[-1]
        process.kill()
    # Of all the words, only the ceiling is sure to have reached the disk.
    state.set_word(path, state.LAST, stale_last)
    for path in state.stream_files(state_dir):
        state.reboot(path, path.read_bytes())
    assert start(node=7).next_id() > last


def test_a_lease_that_cannot_reach_the_last_id_warns_and_starts_from_the_clock(start, pool):
    ahead = start(node=7, **shifted(12 * HOUR))
    ahead.next_id()
    ahead.kill()
    leased = start(store=pool)
    for unix_ms in (uniflake.decode(leased.next_id()).unix_ms, ids.microsecond(leased.uniqid()) // 1000):
        assert abs(unix_ms - now_ms()) < 10_000
    [warning] = leased.warnings()
    assert "lease" in warning


@pytest.mark.parametrize("siblings", ["running", "ended"])
@pytest.mark.parametrize("choice", ["random", "store"])
def test_a_stream_avoids_its_siblings_nodes(start, redis, choice, siblings):
    """A new stream skips its lead, so each sibling has its node for the next 20 s."""
    layout = f"epoch={now_ms() - 1},time:41,node:2,sequence:12"
    uniflake.init_store(redis.url)
    for node in (0, 1, 3):
        sibling = start(layout=layout, node=node, max_lead_ms=20_000)
        sibling.next_id()
        if siblings == "ended":
            sibling.kill()
    choices = {"store": {"store": redis.url}, "random": {"node": "random"}}
    process = start(layout=layout, max_lead_ms=30_000, **choices[choice])
    assert uniflake.decode(process.next_id(), layout).node == 2


def test_two_users_of_one_database_have_a_lease_each(start, postgres):
    """Each has a schema of its own, and so a store of its own at the same address."""
    processes = {}
    for user, node in (("shop", 10), ("billing", 20)):
        postgres.query(f"CREATE USER {user} PASSWORD '{PASSWORD}'; CREATE SCHEMA AUTHORIZATION {user}")
        url = postgres.url.replace("//app:", f"//{user}:")
        uniflake.init_store(url, nodes=[node, node])
        processes[node] = start(store=url)
    for node, process in [*processes.items()] * 2:
        assert node_of(process.next_id()) == node


def test_a_lease_takes_turns_with_a_set_node_and_then_gives_way(start, pool, tmp_path):
    leased = start(store=pool)
    drawn = [leased.next_id()]
    node = node_of(drawn[0])
    by_hand = start(node=node, state_dir=tmp_path / "other")

    def has_moved():
        drawn.extend(by_hand.next_ids(5000) + leased.next_ids(5000))
        return node_of(drawn[-1]) != node

    wait_until(has_moved)
    assert ids.duplicates(drawn) == 0


def test_one_node_with_two_leads_gives_no_duplicate(start, logs):
    workers = [start(node=7, layout="js53", max_lead_ms=lead_ms) for lead_ms in (50, 100)]
    for worker in [worker.record(logs(), 128 * 300) for worker in workers]:
        worker.receive()
    assert len(ids.unique(logs.paths)) == 128 * 600


def test_an_emptied_file_stops_only_its_own_stream(start, state_dir):
    paths = {}
    for node in (7, 8):
        process = start(node=node)
        process.next_id()
        paths[node] = Path(process.status()["state_file"])
        process.kill()
    for path in set(state_dir.glob("*.state")) - {paths[8]}:
        path.write_bytes(b"")
    assert [node_of(start(node=node).next_id()) for node in (8, 9)] == [8, 9]
    with refused("state", paths[7], "is empty"):
        start(node=7).next_id()


def test_the_files_of_idle_streams_are_removed_and_their_order_is_kept(start, state_dir):
    process = start(node=None)
    for lead_ms in range(40):
        process.configure(max_lead_ms=lead_ms)
        last = process.next_id()
    assert not any("others on this machine" in warning for warning in process.warnings())
    assert len(state.stream_files(state_dir)) == 40
    start(**shifted(2 * DAY)).configure(node=7)
    assert len(list(state_dir.glob("*-lead*.state"))) <= 2
    assert start(node=8, **shifted(-HOUR)).next_id() > last
    # A process that still has a removed file carries on in a new one.
    assert process.next_id() > last


@pytest.mark.parametrize("job_starts", ["between two runs", "beside it"])
def test_a_job_without_the_applications_variables_disturbs_nothing(start, redis, pool, language, job_starts):
    application = start(store=pool)
    node = node_of(application.next_id())
    if job_starts == "between two runs":
        application.kill()
    job = start(language, node=None)
    assert node_of(job.next_id()) != node
    assert node_of(start(store=pool).next_id()) == node and list(leases.marks(redis)) == [node]
    assert any("/etc/uniflake.toml" in warning and "UNIFLAKE_NODE" in warning for warning in job.warnings())


def test_a_job_that_starts_first_does_not_lock_the_application_out(start, language):
    job = start(language, node=None)
    first = job.next_id()
    assert node_of(start(node=(node := node_of(first) ^ 1)).next_id()) == node
    assert node_of(job.next_id()) == node_of(first)


def doctor(env):
    return subprocess.run(
        [COMMAND, "doctor"], env=changed(env, {"UNIFLAKE_NODE": None}), capture_output=True, text=True
    )


@pytest.mark.parametrize("application_is", ["running", "stopped"])
def test_doctor_and_status_change_nothing(start, env, pool, state_dir, application_is):
    application = start(store=pool)
    application.next_id()
    if application_is == "stopped":
        application.kill()
    before = state.snapshot(state_dir)
    done = doctor(env)
    assert done.returncode == 0, done.stdout
    for language in LANGUAGES:
        assert start(language, node=None).status()["node_source"] == "random"
        assert start(language, store=pool).status()["node"] in range(100, 200)
    assert state.snapshot(state_dir) == before


def test_doctor_and_status_create_nothing(start, env, state_dir, language):
    assert doctor(env).returncode == 0
    assert start(language).status()["node"] is None
    assert start(language, node=7).status()["node"] == 7
    assert not state_dir.exists()
