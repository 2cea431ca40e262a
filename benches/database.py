"""uniflake's SQL beside what it replaces, in PostgreSQL."""

import time
from collections.abc import Callable
from contextlib import closing
from statistics import median

import psycopg

from subjects import table
from support import COMMAND, run
from support.servers import Postgres

ROWS, TURNS = 500_000, 7
BY_HAND = "to_timestamp(((id >> 22) + 1288834974657) / 1000.0)"


def compare(title: str, calls: dict[str, Callable[[], float]]) -> None:
    """Each call gives its own time. The ratio is the median of each turn's, to the first call."""
    turns = [[call() for call in calls.values()] for _ in range(TURNS)]
    rows = [
        [name, f"{median(it[at] for it in turns) * 1000:.0f}", f"{median(it[at] / it[0] for it in turns):.2f}"]
        for at, name in enumerate(calls)
    ]
    table(title, ["", "ms", "Ratio"], *rows)


def copying(session: psycopg.Connection, name: str) -> Callable[[], float]:
    def call() -> float:
        session.execute(f"TRUNCATE {name}; CHECKPOINT")
        began = time.perf_counter()
        with session.cursor().copy(f"COPY {name} (item) FROM STDIN") as copy:
            copy.write("an item\n" * ROWS)
        return time.perf_counter() - began

    return call


def grouping(session: psycopg.Connection, time_of_id: str) -> Callable[[], float]:
    def call() -> float:
        began = time.perf_counter()
        session.execute(f"SELECT date_trunc('day', {time_of_id}), count(*) FROM converted GROUP BY 1")
        return time.perf_counter() - began

    return call


def measure() -> None:
    with Postgres() as postgres, closing(postgres.connect()) as session:
        for name in ("serial", "unbatched", "converted"):
            session.execute(f"CREATE TABLE {name} (id bigserial PRIMARY KEY, item text)")
        # Any volatile default but a bare nextval makes COPY insert its rows one at a time.
        session.execute("ALTER TABLE unbatched ALTER id SET DEFAULT nextval('unbatched_id_seq') + 0 * random()::int")
        session.execute(run(COMMAND, "convert", "converted", "--store", postgres.url))
        session.execute(run(COMMAND, "sql", "--read-only"))
        tables = {"`bigserial`": "serial", "`bigserial`, a row at a time": "unbatched", "Converted": "converted"}
        compare(f"COPY of {ROWS:,} rows", {label: copying(session, name) for label, name in tables.items()})
        session.execute("VACUUM ANALYZE converted")
        times = {"The shift, by hand": BY_HAND, "`uniflake_time(id)`": "uniflake_time(id)"}
        compare(f"Grouping {ROWS:,} rows by day", {label: grouping(session, it) for label, it in times.items()})
