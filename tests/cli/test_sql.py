"""The functions that `uniflake sql` prints, in a real PostgreSQL."""

import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest

import uniflake
from support import scaled
from support.clock import now_ms
from support.ids import duplicates, is_increasing

NOW = "floor(extract(epoch FROM clock_timestamp()) * 1000)::bigint"


@pytest.fixture
def install(cli, postgres):
    return lambda *options: postgres.query(cli("sql", *options).out)


def draw(postgres, count):
    return [id for (id,) in postgres.query("SELECT uniflake_next_id() FROM generate_series(1, %s)", count)]


def in_sessions(count, work):
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(work, range(count)))


def test_eight_sessions_never_repeat(install, postgres, script, tmp_path):
    count = scaled(80_000, 2_000_000)
    install("--layout", "instagram", "--shard", 930)
    postgres.query("CREATE TABLE photos (id bigint DEFAULT uniflake_next_id(), session int, n int)")
    began = now_ms()
    insert = "INSERT INTO photos (session, n) SELECT %s, generate_series(1, %s)"
    in_sessions(8, lambda session: postgres.query(insert, session, count // 8))
    ended = now_ms()
    ids = [id for (id,) in postgres.query("SELECT id FROM photos ORDER BY session, n")]
    print(f"{len(ids):,} rows in {ended - began:,} ms, {duplicates(ids)} duplicates")
    assert len(ids) == count and duplicates(ids) == 0
    assert all(is_increasing(ids[at : at + count // 8]) for at in range(0, count, count // 8))

    (tmp_path / "ids").write_text("\n".join(map(str, ids)))
    source = f"""layout = uniflake.Layout("instagram")
decoded = (uniflake.decode(line.strip(), layout) for line in open("ids"))
print(sum(it.fields["shard"] == 930 and {began} <= it.unix_ms <= {ended + 1000} for it in decoded))"""
    assert int(script("python", source)) == count


def test_a_full_tick_carries_over_within_the_lead(install, postgres):
    """Four IDs a millisecond, where taking a sequence modulo its size would repeat at once."""
    install("--layout", "epoch=2025-01-01,time:41,node:10,sequence:2", "--node", 931, "--max-lead-ms", 50)
    timed = f"SELECT {NOW}, uniflake_next_id(), {NOW} FROM generate_series(1, 1000)"
    rows = [row for rows in in_sessions(4, lambda _: postgres.query(timed)) for row in rows]
    assert duplicates([id for _, id, _ in rows]) == 0
    assert all(before <= (id >> 12) + 1735689600000 <= after + 50 for before, id, after in rows)
    assert max((id >> 12) + 1735689600000 - after for _, id, after in rows) > 0, "no tick was ever full"


def test_sessions_that_stall_at_any_step_undo_nothing(cli, postgres):
    sql = cli("sql", "--layout", "epoch=2025-01-01,tick=10ms,time:39,node:10,sequence:3", "--node", 932).out
    for step in ("word := nextval(", "EXIT WHEN word >>", "word := setval(", "PERFORM setval("):
        assert sql.count(step) == 1
        sql = sql.replace(step, f"PERFORM pg_sleep(0.003) WHERE random() < 0.3; {step}")
    postgres.query(sql)
    streams = in_sessions(8, lambda _: draw(postgres, 200))
    assert duplicates([id for ids in streams for id in ids]) == 0 and all(map(is_increasing, streams))


def test_two_databases_with_one_node_start_a_tick_at_different_places(install, postgres):
    """Each schema has sequences of its own, as a database has. A caller's seed must not line them up."""
    layout = f"epoch={now_ms() - 1000},tick=60s,time:30,node:10,sequence:20"
    firsts = []
    for schema in (f"shard{number}" for number in range(8)):
        install("--layout", layout, "--node", 938, "--schema", schema)
        [(_, id)] = postgres.query(f"SELECT setseed(0.5), {schema}.uniflake_next_id()")
        postgres.query(f"DROP SCHEMA {schema} CASCADE")
        firsts.append(id - (938 << 20))
    # All are in tick 0, and in the lowest quarter of its sequence. Two of the eight may meet by chance.
    assert len(set(firsts)) >= 7 and all(0 <= first < 2**18 for first in firsts)


def test_no_lock_outlasts_the_call(install, postgres):
    install("--layout", "epoch=2025-01-01,tick=60s,time:30,node:10,sequence:2", "--node", 933)
    locks = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'"
    with closing(postgres.connect()) as session:
        with session.transaction():
            session.execute("SELECT uniflake_next_id()")
            assert postgres.query(locks) == [(0,)]
        session.execute("SET statement_timeout = 300")
        with pytest.raises(psycopg.errors.QueryCanceled):
            session.execute("SELECT uniflake_next_id() FROM generate_series(1, 20)")
        assert postgres.query(locks) == [(0,)]


def test_ids_go_on_rising_with_the_clock_behind_and_after_a_crash(install, postgres):
    ahead = (now_ms() - 1288834974657 + 1_800_000) << 22
    install("--node", 934, "--after", ahead)
    ids = [ahead, *draw(postgres, 5000)]
    # Without `after`, only the sequences know how far IDs have gone.
    install("--node", 934)
    postgres.query("CREATE TABLE kept AS SELECT uniflake_next_id() AS id")
    postgres.kill()
    postgres.start()
    assert is_increasing([*ids, *postgres.query("SELECT id FROM kept")[0], *draw(postgres, 5000)])


def test_every_preset_agrees_with_the_library(install, postgres, cli):
    chance = random.Random(7)
    for preset in cli("layout", "--presets", "--json").json:
        layout, node = ("--layout", preset["name"]), preset["node_count"] * 2 // 3
        postgres.flush()
        install(*layout, *(("--node", node) if node else ()))
        began = now_ms()
        ids = draw(postgres, 50)
        assert is_increasing(ids)
        # Mastodon's highest IDs date from after the year 9999.
        ids += [chance.getrandbits(min(preset["bits"], 58 if preset["name"] == "mastodon" else 64)) for _ in range(50)]
        decoded = [uniflake.decode(id, preset["name"]) for id in ids]
        for it in decoded[:50]:
            assert it.node == node and began - preset["tick_ms"] < it.unix_ms <= now_ms() + 1000
        query = "SELECT to_jsonb(it) - 'time', it.time = %s::timestamptz FROM uniflake_decode(%s) AS it"
        with closing(postgres.connect()) as session:
            for id, it in zip(ids, decoded, strict=True):
                signed = id - (id >> 63 << 64)
                assert session.execute(query, [it.time, signed]).fetchone() == (dict(it.fields), True)


def test_a_layout_that_runs_out_is_an_error(install, postgres):
    install("--layout", f"epoch={now_ms() - 1000},time:12,node:10,sequence:1", "--node", 935, "--max-lead-ms", 60000)
    with pytest.raises(psycopg.errors.RaiseException, match="ran out on"):
        draw(postgres, 10_000)


def test_a_role_needs_no_right_to_the_sequences(install, postgres):
    install("--node", 936, "--schema", "Shard-5", "--name", "order")
    with closing(postgres.connect()) as session, session.transaction(force_rollback=True):
        session.execute('CREATE ROLE clerk; GRANT USAGE ON SCHEMA "Shard-5" TO clerk; SET LOCAL ROLE clerk')
        [id] = session.execute('SELECT "Shard-5".order_next_id()').fetchone()
    postgres.query('DROP SCHEMA "Shard-5" CASCADE')
    assert id >> 12 & 1023 == 936


def test_sequences_beside_the_functions_move_to_their_schema_and_keep_their_values(install, postgres):
    ahead = (now_ms() - 1288834974657 + 1_800_000) << 22
    install("--node", 939, "--schema", "public", "--after", ahead, "--name", "older")
    [(first,)] = postgres.query("SELECT older_next_id()")
    install("--node", 939)
    assert postgres.query("SELECT DISTINCT schemaname FROM pg_sequences") == [("uniflake",)]
    assert is_increasing([first, *draw(postgres, 1), *postgres.query("SELECT older_next_id()")[0]])


def test_a_node_that_a_machine_may_have_is_refused(cli, postgres):
    assert "--shard" in cli("sql", code=3, UNIFLAKE_NODE=7).err
    assert "in the pool, 0-999" in cli("sql", "--shard", 5, code=3, UNIFLAKE_POOL="0-999").err
    cli("store", "init", "--nodes", "0-999", "--store", postgres.url)
    assert "in the pool, 0-999" in cli("sql", "--shard", 5, "--store", postgres.url, code=3).err
    # A framework's pool shows in no setting, so the SQL looks for it too.
    for layout, leased, spare in [("twitter", 999, 1000), ("js53", 30, 31)]:
        with pytest.raises(psycopg.errors.RaiseException, match="in the pool"):
            postgres.query(cli("sql", "--layout", layout, "--shard", leased).out)
        postgres.query(cli("sql", "--layout", layout, "--shard", spare, "--name", layout).out)


def test_bad_options_are_refused(cli):
    assert "--shard" in cli("sql", code=3).err
    assert "0 to 8191" in cli("sql", "--layout", "instagram", "--shard", 8192, code=3).err
    for name in ('a"; DROP TABLE t; --', "a$$b", "a'b", "", "n" * 56):
        assert cli("sql", "--node", 937, "--name", name, code=2).out == ""
