"""The functions that `uniflake sql --read-only` prints, in PostgreSQL and DuckDB."""

import random
from datetime import UTC, datetime, timedelta

import duckdb
import pytest

import uniflake


@pytest.fixture(params=["postgres", "duckdb"])
def ask(request, cli):
    """Installs the functions for a layout, and gives a way to evaluate expressions. Times come as microseconds."""
    if request.param == "postgres":
        query, microseconds = request.getfixturevalue("postgres").query, "(extract(epoch FROM {}) * 1e6)::bigint"
    else:
        session = duckdb.connect()
        query, microseconds = lambda sql: session.execute(sql).fetchall(), "epoch_us({})"

    def ask(layout, expressions):
        query(cli("sql", "--read-only", "--dialect", request.param, "--layout", layout).out)
        columns = [microseconds.format(it) if it.startswith("uniflake_time") else it for it in expressions]
        return list(query(f"SELECT {', '.join(columns)}")[0])

    return ask


def test_every_preset_agrees_with_the_library(ask, cli):
    chance = random.Random(3)
    for layout in [preset["name"] for preset in cli("layout", "--presets", "--json").json]:
        times = [
            datetime(2025, 2, 1, tzinfo=UTC) + timedelta(microseconds=chance.randrange(2 * 10**14)) for _ in range(20)
        ]
        ranges = [bound(time, layout) for time in times for bound in (uniflake.min_id_at, uniflake.max_id_at)]
        assert ask(layout, [f"uniflake_{end}_id_at('{time}')" for time in times for end in ("min", "max")]) == ranges
        expected = [uniflake.decode(id, layout).unix_ms * 1000 for id in ranges]
        assert ask(layout, [f"uniflake_time({id})" for id in ranges]) == expected


def test_nulls_old_keys_and_times_outside_the_layout(ask):
    nulls = [f"uniflake_{name}(NULL)" for name in ("time", "min_id_at", "max_id_at")]
    assert ask("twitter", [*nulls, "uniflake_time(20000000000)", "uniflake_time(-1)"]) == [None] * 5
    ends = [f"uniflake_{end}_id_at('{time}')" for time in ("1999-01-01", "infinity") for end in ("min", "max")]
    assert ask("twitter", ends) == [0, -1, 2**63 - 1, 2**63 - 1]


@pytest.mark.parametrize("layout", ["discord", "js53", "twitter,epoch=2026-06-01"])
def test_old_keys_hold_no_time_under_other_layouts(ask, layout):
    assert ask(layout, [f"uniflake_time({key})" for key in (0, 1, 2**31 - 1)]) == [None] * 3


def test_the_generating_functions_decode_agrees(cli, postgres):
    postgres.query(cli("sql", "--node", 1005).out + cli("sql", "--read-only").out)
    query = "SELECT time IS NULL, sequence IS NULL, time IS NOT DISTINCT FROM uniflake_time(id) FROM"
    query += " unnest(ARRAY[-1, 1, 29700859247, 29700859248, uniflake_next_id()]) AS id, uniflake_decode(id)"
    assert list(postgres.query(query)) == [(True, True, True)] * 3 + [(False, False, True)] * 2


def test_a_range_uses_the_index_and_prunes_partitions(cli, postgres):
    postgres.query(cli("sql", "--read-only", UNIFLAKE_NODE="", KUBERNETES_SERVICE_HOST="127.0.0.1").out)
    postgres.query("CREATE TABLE events (id bigint PRIMARY KEY) PARTITION BY RANGE (id)")
    for year in (2024, 2025, 2026):
        start, end = (f"uniflake_min_id_at('{it}-01-01Z')" for it in (year, year + 1))
        postgres.query(f"CREATE TABLE of_{year} PARTITION OF events FOR VALUES FROM ({start}) TO ({end})")
    hours = "generate_series(timestamptz '2024-01-01Z', '2026-12-31Z', '1 hour') AS hour"
    postgres.query(f"INSERT INTO events SELECT uniflake_min_id_at(hour) FROM {hours}; ANALYZE events")
    # The second bound is known only when the query starts.
    for until in ("'2025-06-02Z'", "now() - (now() - '2025-06-02Z')"):
        query = f"SELECT uniflake_time(id) FROM events WHERE id >= uniflake_min_id_at('2025-06-01Z') AND id < uniflake_min_id_at({until})"  # noqa: E501
        plan = "\n".join(line for (line,) in postgres.query(f"EXPLAIN VERBOSE {query}"))
        assert "Index Cond" in plan and "of_2025" in plan and "of_2024" not in plan and "of_2026" not in plan
        assert "uniflake_time" not in plan, "it is not inlined"
        assert len(postgres.query(query)) == 24
