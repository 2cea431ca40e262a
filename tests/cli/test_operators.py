"""store, counter and doctor."""

import re
import tempfile
from datetime import datetime, timedelta, timezone

import pytest

from support import free_port, state, wait_until
from support.clock import now_ms, shifted
from support.servers import PASSWORD, Redis


@pytest.fixture
def with_store(cli):
    def with_store(url):
        return lambda *words, **options: cli(*words, UNIFLAKE_STORE=url, UNIFLAKE_NODE="", **options)

    return with_store


def checks(done):
    return {check["check"]: check for check in done.json[0]["checks"]}


def test_a_store_from_init_to_recovery(with_store, store, tmp_path):
    cli = with_store(store.url)
    assert "UNIFLAKE_POOL" in cli("next", code=7).err
    assert "UNIFLAKE_POOL" in checks(cli("doctor", "--json", code=1))["store"]["message"]
    assert "like 0-999" in cli("store", "init", "--nodes", "9-1", code=2).err
    cli("store", "init", "--nodes", "910-919")
    assert "already" in cli("store", "init", code=7).err
    assert "all machines that use this store" in cli("doctor").out
    assert cli("store", "nodes").lines == ["0 of 10 nodes (910-919) leased"]

    node = cli("next").ids[0] >> 12 & 1023
    [lease] = cli("store", "nodes", "--json").json
    assert 910 <= node <= 919 and lease["node"] == node and lease["until_unix_ms"] > now_ms()
    assert cli("store", "nodes").lines[1].split()[:2] == [str(node), lease["until"]]
    assert f"{node}, leased from" in cli("doctor").out

    store.flush()
    newcomer = ("--state-dir", tmp_path / "newcomer")
    opens = cli("store", "recover", "--json", "--nodes", "910-919").json[0]["opens_unix_ms"]
    assert opens <= now_ms() + 6000
    assert cli("next", *newcomer).ids[0] >> 12 & 1023 >= 918
    assert checks(cli("doctor", "--json", *newcomer))["failover"]["level"] == "warning"

    # Without the pool, nothing says which were the standby nodes.
    store.flush()
    assert cli("store", "recover", "--json", "--lease-ms", 1000).json[0]["opens_unix_ms"] > now_ms() + 600_000
    assert "recovering" in cli("store", "nodes").err and "recovering" in cli("doctor", code=1).out


def test_ended_leases_are_listed_on_request(with_store, redis):
    cli = with_store(redis.url)
    cli("store", "init")
    cli("next", "--lease-ms", 500)
    wait_until(lambda: cli("store", "nodes", "--json").json == [])
    assert [lease["leased"] for lease in cli("store", "nodes", "--all", "--json").json] == [False]


@pytest.mark.parametrize("engine", ["mysql", "postgres"])
def test_the_ddl_runs(cli, with_store, request, engine):
    store = request.getfixturevalue(engine)
    ddl = cli("store", "ddl", engine).out
    assert ddl == with_store(store.url)("store", "ddl").out
    for statement in ddl.split(";\n")[:-1]:
        store.query(statement)
    assert store.query("SELECT count(*) FROM uniflake_leases, leaf_alloc") == [(0,)]
    assert "no tables" in cli("store", "ddl", "redis", code=3).err


def test_block_counters(with_store, store):
    cli, name = with_store(store.url), "o'brien; 订单"
    assert cli("counter", "list", "--json").json == []
    assert "uniflake counter create" in cli("counter", "next", name, code=7).err
    cli("counter", "create", name, "--start", 500, "--block", 1)
    cli("counter", "create", "plain")
    assert "already exists" in cli("counter", "create", "plain", "--start", 7, code=7).err
    cli("counter", "create", "plain", "--start", 7, "--if-missing")
    assert cli("counter", "next", name, "-n", 3).ids == [500, 501, 502]
    assert cli("counter", "list", "--json").json == [
        {"name": name, "next": "503", "block": 1},
        {"name": "plain", "next": "1", "block": 1000},
    ]
    assert cli("counter", "list").lines[2].split() == ["plain", "1", "1000"]
    assert cli("counter", "next", "plain", "--json").json == [{"id": "1"}]
    assert cli("counter", "next", "plain", "-n", 2500).ids == list(range(2, 2502))


def test_daily_order_numbers(with_store, redis):
    cli, zone = with_store(redis.url), timezone(timedelta(hours=14))
    cli("counter", "create", "orders", "--block", 1)
    before = datetime.now(zone)
    numbers = cli("counter", "next", "orders", "--daily", "--tz", "+14:00", "-n", 3).lines
    assert len(set(numbers)) == 3 and numbers[0][6:13] == "-00001-"
    assert {number[:6] for number in numbers} <= {f"{day:%y%m%d}" for day in (before, datetime.now(zone))}
    assert cli("counter", "check", *numbers[0].split("-")).lines == numbers[:1]
    cli("counter", "check", numbers[0].replace("-00001-", "-00010-"), code=2)
    assert "--daily" in cli("counter", "next", "orders", "--tz", "UTC", code=2).err


@pytest.mark.parametrize(("engine", "mode"), [("mysql", "ticket"), ("redis", "incr")])
def test_direct_counters(with_store, request, engine, mode):
    cli = with_store(request.getfixturevalue(engine).url)
    cli("counter", "create", "tickets", "--mode", mode, "--start", 10**9)
    assert cli("counter", "next", "tickets", "--mode", mode, "-n", 3).ids == [10**9, 10**9 + 1, 10**9 + 2]


def test_the_doctor_says_how_far_uniqueness_goes(cli):
    assert checks(cli("doctor", "--json"))["node"]["level"] == "warning"
    assert "one machine only: the node is random" in cli("doctor").lines[-1]
    assert "no other machine has this node" in cli("doctor", "--node", 920).lines[-1]
    assert "no node field" in cli("doctor", "--layout", "mastodon").lines[-1]
    ending = f"epoch={now_ms() - 1000},time:30,node:10,sequence:12"
    assert checks(cli("doctor", "--json", "--layout", ending))["layout"]["level"] == "warning"


def test_the_doctor_only_reads(cli, state_dir):
    assert "the first ID will create" in cli("doctor").out and not state_dir.exists()
    cli("next", "--node", 925)
    before = state.snapshot(state_dir)
    for node in ("random", 925, 926):
        cli("doctor", "--node", node)
    assert state.snapshot(state_dir) == before


def test_the_doctor_names_the_file_and_lists_warnings(cli, tmp_path):
    config = tmp_path / "uniflake.toml"
    config.write_text('max_lead_ms = 5\nstore = "redis://127.0.0.1:1"')
    found = cli("doctor", "--json", "--config", config)
    assert found.json[0]["config"] == str(config) and "store" not in checks(found)
    assert checks(found)["file"]["message"] == f"{config} sets max_lead_ms"
    cli("next", "--node", 927, "--max-lead-ms", 20_000)
    risky = cli("doctor", "--node", 927)
    assert re.search("warning +risk +another stream", risky.out) and risky.err == ""


def test_the_doctor_names_what_stops_ids(cli, tmp_path):
    (tmp_path / "file").touch()
    for check, words, options in [
        ("settings", "No such file", ["--config", tmp_path / "missing"]),
        ("state", "UNIFLAKE_STATE_DIR", ["--state-dir", tmp_path / "file"]),
        ("settings", "0 to 1023", ["--node", 1024]),
    ]:
        done = cli("doctor", "--json", *options, code=1)
        assert checks(done)[check]["level"] == "problem" and words in checks(done)[check]["message"]
        assert "No ID can be drawn" in done.json[0]["verdict"]


def test_the_doctor_finds_what_is_wrong_with_a_store(with_store, tmp_path):
    down = with_store(f"redis://:{PASSWORD}@127.0.0.1:{free_port()}")("doctor", code=1)
    assert re.search(r"problem +store", down.out) and PASSWORD not in down.out + down.err
    with Redis("--appendfsync", "everysec") as redis:
        cli = with_store(redis.url)
        assert "appendfsync" in cli("store", "init", "--nodes", "922-922").err
        assert "set it to always" in checks(cli("doctor", "--json"))["writes"]["message"]
        assert "NTP" in checks(cli("doctor", "--json", code=1, **shifted(-120)))["clock"]["message"]
        cli("next")
        assert checks(cli("doctor", "--json"))["pool"]["level"] == "warning"
        assert "gets none" in cli("doctor", "--state-dir", tmp_path / "newcomer", code=1).out


def test_the_doctor_fails_whenever_next_would(cli, store, tmp_path):
    def compare(code, *options, **variables):
        variables = {"UNIFLAKE_NODE": None, "UNIFLAKE_STATE_DIR": tempfile.mkdtemp(dir=tmp_path)} | variables
        verdict = cli("doctor", *options, code=min(code, 1), **variables).out
        assert ("No ID can be drawn" in verdict) == (code != 0), verdict
        cli("next", *options, code=code, **variables)

    leased = ("--store", store.url)
    compare(3, DYNO="web.1")
    compare(3, UNIFLAKE_STORE_URL=store.url)
    compare(3, "--pool", "0-999")
    compare(7, *leased)
    cli("store", "init", "--nodes", "40-41", *leased)
    compare(3, *leased, "--pool", "0-999")
    compare(3, *leased, "--layout", "js53")
    compare(3, *leased, "--layout", "mastodon")
    compare(4, *leased, **shifted(120))
    compare(4, *leased, "--lease-ms", 1000, "--after", (now_ms() + 50_000 - 1288834974657) << 22)
    compare(0, *leased, "--pool", "40-41")
    compare(0, *leased)
    compare(8, *leased)
    store.flush()
    cli("store", "recover", *leased)
    compare(7, *leased)


def test_a_clock_that_ran_far_ahead_needs_no_operator(cli):
    cli("next", "--node", 923, **shifted(30 * 86_400))
    assert checks(cli("doctor", "--json", "--node", 923))["clock"]["level"] == "ok"
    [back] = cli("next", "--node", 923).ids
    assert cli("decode", "--json", "--trust-zeros", back).json[0]["unix_ms"] < now_ms() + 2000


def test_a_clock_that_was_set_back_by_hours_is_a_problem(cli):
    cli("next", "--node", 923, **shifted(7200))
    assert "keep the state files" in checks(cli("doctor", "--json", "--node", 923, code=1))["clock"]["message"]


def test_a_small_lead_only_needs_waiting(cli):
    cli("next", **shifted(40))
    assert "just wait" in checks(cli("doctor", "--json"))["clock"]["message"]
