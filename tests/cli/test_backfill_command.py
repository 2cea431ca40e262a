import json
import random
import subprocess
from datetime import datetime
from pathlib import Path

import pytest

from support import COMMAND, scaled
from support.ids import duplicates
from support.service import memory_mb

SAMPLES = Path(__file__).parent / "samples"
ORDERS = (SAMPLES / "old-orders.csv").read_text(encoding="utf-8")
NODE = 931
SECOND = 1_700_000_000


def ms_of(id):
    return (int(id) >> 22) + 1288834974657


def lines(*cells):
    return "".join(f"{cell}\n" for cell in cells)


@pytest.fixture
def backfill(cli):
    return lambda *words, **options: cli("backfill", "--node", NODE, *words, **options)


def test_a_table_gains_a_column_of_ids(backfill):
    done = backfill("--csv", SAMPLES / "old-orders.csv")
    assert [line.rpartition(",")[0] for line in done.lines] == ORDERS.splitlines() and done.err == ""
    ids, times = done.column("snowflake_id"), done.column("created_at")
    assert [ms_of(id) // 1000 for id in ids] == [datetime.fromisoformat(time).timestamp() for time in times]
    assert {int(id) >> 12 & 1023 for id in ids} == {NODE}
    again = backfill("--name", "key", "--json", stdin="Orders\n" + ORDERS).json
    assert again[1]["row"]["customer"] == "Lee, Ann" and not {row["id"] for row in again} & set(ids)
    assert "another --name" in backfill(stdin=done.out, code=2).err
    assert "another --name" in backfill("--name", "Total", stdin=ORDERS, code=2).err


def test_json_lines_keep_their_text(backfill):
    content = (SAMPLES / "posts.jsonl").read_text(encoding="utf-8")
    done = backfill(stdin=content)
    for before, after, row in zip(content.splitlines(), done.lines, done.json, strict=True):
        assert after == f'{before[:-1]},"snowflake_id":"{row["snowflake_id"]}"}}'
        assert ms_of(row["snowflake_id"]) // 1000 == int(datetime.fromisoformat(row["created_at"]).timestamp())
    assert "another --name" in backfill("--name", "id", stdin=content, code=2).err
    good = json.dumps({"at": {"unix": SECOND}})
    taken = '{"at": {"unix": 1700000000}, "snowflake_id": 1}'
    done = backfill("-c", "at.unix", stdin=lines(*[good] * 100, "{}", "{oops", taken), code=1)
    assert done.lines[100:] == ['{"snowflake_id":null}', "{oops", taken] and "3 of 103" in done.err


@pytest.mark.parametrize(
    ("time", "options", "ms"),
    [
        ("2023-11-14T22:13:20.250Z", [], 250),
        ("2023-11-14 22:13:20.250123+00", [], 250),
        ("2023-11-15 03:43:20+05:30", ["--tz", "Asia/Tokyo"], 0),
        ("1700000000", [], 0),
        ("1700000000.25", [], 250),
        ("1700000000250", [], 250),
        ("2023-11-14 23:13:20", ["--tz", "Europe/Berlin"], 0),
        ("14/11/2023 22:13:20", ["--format", "%d/%m/%Y %H:%M:%S", "--tz", "UTC"], 0),
        ("Tue Nov 14 22:13:20 +0000 2023", ["--format", "%a %b %d %H:%M:%S %z %Y"], 0),
    ],
)
def test_times_are_read_in_their_usual_spellings(backfill, time, options, ms):
    [in_table] = backfill(*options, stdin=lines("n,when", f"1,{time}")).column("snowflake_id")
    [alone] = backfill(*options, time).ids
    assert all(ms <= ms_of(id) - SECOND * 1000 < ms + 5 for id in (in_table, alone))


def test_a_time_is_never_guessed(backfill):
    for time, options, remedy in [
        ("01/02/2024", ["--tz", "UTC"], "--format"),
        ("2024-02-01 10:00:00", [], "--tz"),
        ("01/02/2024", ["--format", "%d/%m/%Y"], "--tz"),
        ("2023-10-29 02:30:00", ["--tz", "Europe/Berlin"], "came twice"),
        ("2023-03-26 02:30:00", ["--tz", "Europe/Berlin"], "skipped"),
    ]:
        done = backfill(*options, stdin=lines("created_at,updated_at", f"{time},2025-01-01T00:00:00Z"), code=2)
        assert done.out == "" and "line 2" in done.err and remedy in done.err
    assert "--format" in backfill("20240201", "--tz", "UTC", code=2).err
    two = lines("paid,shipped", f"{SECOND},{SECOND + 60}")
    assert '"paid", "shipped" with --column' in backfill(stdin=two, code=2).err
    assert ms_of(backfill("-c", "shipped", stdin=two).column("snowflake_id")[0]) // 1000 == SECOND + 60
    assert 'from the column "paid"' in backfill(stdin=lines("n,paid", f"1,{SECOND}")).err


def test_bad_rows_are_reported_and_kept(backfill):
    times = [SECOND, "", "soon", "2001-01-01T00:00:00Z", "2079-01-01T00:00:00Z", f"{SECOND},extra", SECOND]
    done = backfill(stdin=lines("n,created_at", *(f"{n},{time}" for n, time in enumerate(times))), code=1)
    assert [bool(id) for id in done.column("snowflake_id")] == [True, *[False] * 5, True]
    assert [line.split()[2] for line in done.err.splitlines()[:-1]] == ["3:", "4:", "5:", "6:", "7:"]
    assert done.cells[6] == ["5", str(SECOND), "", "extra"]


def test_a_changed_cell_is_mentioned(backfill):
    content = lines("handle,created_at", f"@ann,{SECOND}")
    done = backfill(stdin=content)
    assert done.column("handle") == ["'@ann"] and "--verbatim" in done.err
    assert backfill("--verbatim", stdin=content).column("handle") == ["@ann"]


def test_cells_keep_the_spaces_around_them(backfill):
    content = lines("code , created_at,note", f"  a1 , {SECOND} ,\tx ", f" ,{SECOND},  ")
    done = backfill(stdin=content)
    assert [line.rpartition(",")[0] for line in done.lines] == content.splitlines() and done.err == ""
    assert [ms_of(id) // 1000 for id in done.column("snowflake_id")] == [SECOND] * 2


def test_the_node_must_be_a_flag(cli):
    assert "give --node" in cli("backfill", SECOND, code=3, UNIFLAKE_NODE=NODE).err


def test_a_column_fills_the_field_of_each_call(cli):
    words = ["backfill", "--layout", "epoch=2020-01-01,time:41,node:6,sequence:10,@shard:6", "--node", 9]
    content = lines("shard,created_at", *(f"{shard},{SECOND}" for shard in (5, 64, "", 63)))
    done = cli(*words, "--for-column", "shard", stdin=content, code=1)
    assert [id and int(id) % 64 for id in done.column("snowflake_id")] == [5, "", "", 63]
    assert cli(*words, "--for", 7, SECOND).ids[0] % 64 == 7
    assert "--for-column" in cli(*words, stdin=content, code=2).err


def test_order_matters_only_between_batches(backfill):
    seconds = [SECOND + n // 7000 for n in range(100_000)]
    random.Random(3).shuffle(seconds)
    done = backfill(stdin=lines("created_at", *seconds, SECOND), code=2)
    ids = done.column("snowflake_id")
    assert [ms_of(id) // 1000 for id in ids] == seconds and "stops before line 100002" in done.err
    assert duplicates([*map(int, ids), *backfill(SECOND, SECOND).ids]) == 0


def test_memory_stays_flat(env, tmp_path):
    command, peaks = [COMMAND, "backfill", "--node", str(NODE)], []
    with (
        open(tmp_path / "out", "wb") as out,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=out, env=env) as process,
    ):
        for batch in range(6):
            process.stdin.write(f"{SECOND + batch}\n".encode() * 100_000)
            peaks.append(memory_mb(process.pid))
        process.stdin.close()
    rows = (tmp_path / "out").read_text().splitlines()[1:]
    print(f"peak memory: {peaks[2]:.1f} MB after 300,000 rows, {peaks[-1]:.1f} MB after 600,000")
    assert process.returncode == 0 and len(set(rows)) == 600_000 and peaks[-1] < peaks[2] + 8


@pytest.mark.parametrize("shape", ["long rows", "many cells", "one long row"])
def test_a_batch_is_bounded_in_bytes(env, shape):
    count, limit_kb = scaled((30_000, 250_000), (100_000, 1_000_000))
    first, rest, padding = {
        "long rows": ("x", "x" * 10_000, ""),
        "many cells": ("x", "x", "," * 1500),
        "one long row": ("x" * 500_000, "x", ""),
    }[shape]
    script = f'ulimit -v {limit_kb}; "$0" backfill --node {NODE} | cut -d, -f3 | sort -u | wc -l'
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["bash", "-o", "pipefail", "-c", script, COMMAND], env=env, **pipes) as process:
        process.stdin.write(f"created_at,text{padding}\n{SECOND},{first}{padding}\n".encode())
        for n in range(1, count):
            process.stdin.write(f"{SECOND + n // 1000},{rest}{padding}\n".encode())
        process.stdin.close()
        assert int(process.stdout.read()) == 1 + count
    assert process.returncode == 0
