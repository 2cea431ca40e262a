"""State and settings files from earlier releases open whole.

A later release may rename or rewrite the files, so these tests look only at what a caller gets.
"""

import shutil
import socket
from contextlib import suppress
from datetime import datetime

import pytest

from support import ids, wait_until
from support.clock import Clock, shifted
from support.leases import unix_ms_of
from support.servers import Postgres
from support.stored import DAY_S, V0_1, V0_2, seconds_to

# The files of a leased stream and of a counter belong to their store's address, which had this port.
STORED_PORT = 25432


def clock_before(last, seconds):
    """With the clock before the stored IDs, only the file can keep the order."""
    return shifted(seconds_to(unix_ms_of(last["id"])) - seconds)


def assert_continues(process, last, first_call):
    """Either call may be the one that opens the file."""
    if first_call == "uniqid":
        assert process.uniqid() > last["uniqid"]
    assert ids.is_increasing([last["id"], process.next_id(), *process.next_ids(100)])
    assert process.uniqid() > last["uniqid"]


def is_free(port):
    with suppress(OSError), socket.create_server(("127.0.0.1", port)):
        return True


@pytest.fixture(scope="module")
def server_at_stored_address():
    """It has a clock of its own, and is first started before any of the stored times."""
    server = Postgres()
    server.port = STORED_PORT
    server.clock = Clock(server.dir / "clock")
    server.clock.shift(seconds_to(V0_1.drawn["stores"]["postgres"]["dumped_ms"]) - DAY_S)
    server.env |= {name: str(value) for name, value in server.clock.env.items()}
    # Another run of these tests may have the port.
    wait_until(lambda: is_free(STORED_PORT), 120)
    with server:
        yield server


@pytest.fixture
def same_store(server_at_stored_address):
    server_at_stored_address.flush()
    return server_at_stored_address


@pytest.mark.parametrize(
    ("name", "node", "behind_s", "first_call"),
    [
        ("set", 7, 3600, "next_id"),
        ("set", 7, 3600, "uniqid"),
        ("set", 7, 3 * DAY_S, "next_id"),
        ("random", "random", 3600, "next_id"),
        ("random", "random", 3600, "uniqid"),
        # This file is older than its last IDs, so that only its ceiling covers them.
        ("power-cut", 7, 3600, "next_id"),
    ],
)
def test_a_stream_keeps_its_order(start, state_dir, name, node, behind_s, first_call):
    V0_1.restore(name, state_dir)
    last = V0_1.drawn["streams"][name]
    assert_continues(start(node=node, **clock_before(last, behind_s)), last, first_call)


def test_the_order_survives_a_second_opening(start, state_dir):
    V0_1.restore("set", state_dir)
    last = V0_1.drawn["streams"]["set"]
    for _ in range(2):
        process = start(node=7, **clock_before(last, 3600))
        assert_continues(process, last, "next_id")
        last = {"id": process.next_id(), "uniqid": process.uniqid()}
        process.kill()


@pytest.mark.parametrize("node", [7, 8, 9], ids=["main", "side", "new"])
def test_every_stream_starts_past_a_side_stream_that_is_ahead(start, state_dir, node):
    V0_2.restore("side", state_dir)
    last = V0_2.drawn["streams"]["side"]
    assert_continues(start(node=node, **clock_before(last, 3600)), last, "next_id")


def test_a_leased_stream_keeps_its_order(start, state_dir, same_store):
    V0_1.restore("leased", state_dir)
    V0_1.load(same_store, keeps_times=True)
    last = V0_1.drawn["streams"]["leased"]
    # A machine must keep its store's time, so both clocks go back, and by no more than a lease can reach.
    same_store.clock.shift(seconds_to(unix_ms_of(last["id"])) - 20)
    process = start(store=same_store.url, **same_store.clock.env)
    assert_continues(process, last, "next_id")
    assert ids.node_of(process.next_id()) in range(100, 104)


def test_a_counter_repeats_nothing(release, start, state_dir, same_store, tmp_path):
    release.restore("counter", state_dir)
    stored = release.load(same_store, keeps_times=True)["orders"]
    same_store.clock.shift(0)
    ours = start().IdCounter(same_store.url, "orders").next_ids(2500)
    theirs = start(state_dir=tmp_path / "other").IdCounter(same_store.url, "orders").next_ids(2500)
    assert ids.is_increasing(stored + ours) and ids.duplicates(stored + ours + theirs) == 0


def test_a_backfill_gives_no_stored_id_again(start, state_dir):
    V0_2.restore("backfill", state_dir)
    stored = V0_2.drawn["backfill"]
    # So many rows would reach the stored IDs of a tick from wherever its sequence starts.
    times = sorted(stored["times"] * 100)
    again = start(node=7).Backfill(node=stored["node"]).ids_at(times)
    assert ids.duplicates(stored["ids"] + again) == 0
    assert [unix_ms_of(id) for id in again] == [datetime.fromisoformat(time).timestamp() * 1000 for time in times]
    assert set(map(ids.node_of, again)) == {stored["node"]}


def test_the_settings_file_is_obeyed(start, tmp_path, language):
    config = shutil.copyfile(V0_2.dir / "uniflake.toml", tmp_path / "uniflake.toml")
    config.chmod(0o644)
    process = start(language, config=config, node="")
    id = process.next_id()
    assert id < 2**53 and process.decode(id, "js53").node == 5
    assert process.uniqid() < process.uniqid()
