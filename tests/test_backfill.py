"""Back-fills on a real table, and the nodes that they refuse."""

import re
import subprocess
import sys
import textwrap
from datetime import UTC, datetime
from pathlib import Path

import pytest

from support import ROOT, ids, scaled, wait_until
from support.process import refused

LONG_AGO = datetime(2020, 1, 1, tzinfo=UTC)
LAYOUT = "twitter,epoch=1288834974000"


def from_the_manual(fence):
    section = (ROOT / "docs/schemas.md").read_text().split("## Old rows")[1]
    return textwrap.dedent(re.search(f"```{fence}\n(.*?)```", section, re.S)[1])


def peak_kb(status):
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1])


@pytest.mark.timeout(1800)
def test_the_manuals_recipe_survives_a_kill_beside_live_ids(postgres, env, start):
    count = scaled(150_000, 5_000_000)
    postgres.query("CREATE TABLE orders (id bigint PRIMARY KEY, created_at timestamptz NOT NULL)")
    # Half of the rows come 5,000 to a second, and the rest are spread up to the present.
    postgres.query(
        f"INSERT INTO orders SELECT n, date_trunc('second', now()) - interval '1 second' * CASE WHEN n <= {count // 2}"
        f" THEN {count * 10} - n / 5000 * 3600 ELSE ({count} - n) * 3 END FROM generate_series(1, {count}) AS n"
    )
    postgres.query(from_the_manual("sql") + "ANALYZE orders")
    env |= {"UNIFLAKE_LAYOUT": LAYOUT, "UNIFLAKE_NODE": "7", "DATABASE_URL": postgres.url}
    live, drawn = start("node", layout=LAYOUT, node=7), []
    program = from_the_manual("python") + "print(open('/proc/self/status').read())"

    def has_reached(row):
        drawn.extend(live.next_ids(20))
        return postgres.query(f"SELECT 1 FROM orders WHERE id = {row} AND snowflake IS NOT NULL")

    # A lock on one row holds the job's UPDATE, so it is killed with IDs that it has drawn but not stored.
    with postgres.connect() as holder, holder.transaction():
        holder.execute(f"SELECT FROM orders WHERE id = {count // 4} FOR UPDATE")
        with subprocess.Popen([sys.executable, "-c", program], env=env) as job:
            waiting = "FROM pg_stat_activity WHERE wait_event_type = 'Lock'"
            wait_until(lambda: has_reached(1) and postgres.query(f"SELECT 1 {waiting}"), 900)
            early_kb = peak_kb(Path(f"/proc/{job.pid}/status").read_text())
            job.kill()
        postgres.query(f"SELECT pg_terminate_backend(pid, 5000) {waiting}")
    with subprocess.Popen([sys.executable, "-c", program], env=env, stdout=subprocess.PIPE) as job:
        wait_until(lambda: has_reached(count) or job.poll() is not None, 1500)
        late_kb = peak_kb(job.stdout.read().decode())

    with postgres.connect() as db, db.cursor().copy("COPY (SELECT snowflake FROM orders) TO STDOUT") as rows:
        filled = [int(bytes(row)) for row in rows]
    assert len(filled) == count and ids.duplicates(filled + drawn) == 0
    second = "to_timestamp(((snowflake >> 22) + 1288834974000) / 1000)"
    assert postgres.query(f"SELECT count(*) FROM orders WHERE {second} <> created_at")[0][0] == 0
    print(f"{count} rows, {len(drawn)} live IDs; peak memory {early_kb} kB after a quarter, {late_kb} kB at the end")
    assert late_kb < early_kb * 1.2


def test_a_node_in_live_use_is_refused(start, tmp_path, language):
    with refused("node_conflict", "this machine's own"):
        start(language, layout=LAYOUT, node=640).Backfill(node=640)
    live, job = start(layout=LAYOUT, node=641), start(language, layout=LAYOUT)
    live.next_id()
    with refused("node_conflict", "in use by a generator"):
        job.Backfill(node=641, state_dir=str(tmp_path / "elsewhere"))
    live.kill()
    with refused("node_conflict", "live stream"):
        job.Backfill(node=641)
    assert job.decode(job.Backfill(node=642).id_at(LONG_AGO)).node == 642


def test_a_node_that_a_store_leases_is_refused(start, store):
    # A layout of its own, since the node that another store has just leased is still reserved.
    job = start(layout=f"twitter,epoch={store.port}", store=store.url)
    job.Backfill(node=650)
    job.init_store(store.url, nodes=[650, 651])
    leased = job.decode(job.next_id()).node
    with refused("node_conflict", "pool, 650-651"):
        job.Backfill(node=650 + 651 - leased)
    job.recover_store(store.url, nodes=[0, 9])
    with refused("node_conflict"):
        job.Backfill(node=leased)
    job.Backfill(node=652).id_at(LONG_AGO)
    store.kill()
    with refused("store", "cannot check"):
        job.Backfill(node=652, store_timeout_ms=200)
