"""What a key's type costs a database: the same rows under each of four kinds of key."""

import random
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import uniflake
from subjects import machine, table
from support.servers import MariaDb, Postgres

ROWS, BATCH = 5_000_000, 5_000
# Each row refers to one of these customers at random, and to an order that it shares with three neighbours.
CUSTOMERS, ROWS_PER_ORDER = 100_000, 4
CACHE_MB = 512

Keys = Callable[[int], list[str]]


def kinds(state_dir: str) -> dict[str, Keys]:
    """Each gives a table's keys, as text. A serial column would give the same numbers as the first."""
    generator = uniflake.IdGenerator(node=7, state_dir=state_dir)
    return {
        "`bigserial`": lambda count: list(map(str, range(1, count + 1))),
        "uniflake": lambda count: [generator.next_string() for _ in range(count)],
        "UUIDv7": lambda count: [uniflake.uuid7().replace("-", "") for _ in range(count)],
        "UUIDv4": lambda count: [uuid.uuid4().hex for _ in range(count)],
    }


def batches(rows: list[tuple[str, ...]]) -> Iterator[list[tuple[str, ...]]]:
    return (rows[at : at + BATCH] for at in range(0, len(rows), BATCH))


def tables(keys: Keys) -> dict[str, list[tuple[str, ...]]]:
    customers, orders, chance = keys(CUSTOMERS), keys(ROWS // ROWS_PER_ORDER), random.Random(1)
    items = [(key, orders[at // ROWS_PER_ORDER], chance.choice(customers)) for at, key in enumerate(keys(ROWS))]
    return {"customers": list(zip(customers)), "orders": list(zip(orders)), "items": list(items)}


@dataclass(frozen=True)
class Engine:
    """How to start a database, and how it spells what the benchmark asks of it."""

    name: str
    server: Callable[[], Any]
    uuid_type: str
    uuid_literal: str
    log: str
    sizes: str
    settle: str


ENGINES = [
    Engine(
        name="PostgreSQL",
        server=lambda: Postgres(f"--shared_buffers={CACHE_MB}MB"),
        uuid_type="uuid",
        uuid_literal="'{}'",
        log="SELECT pg_current_wal_insert_lsn() - '0/0'",
        sizes="SELECT pg_table_size('items'), pg_indexes_size('items')",
        settle="CHECKPOINT",
    ),
    Engine(
        name="InnoDB",
        server=lambda: MariaDb(f"--innodb-buffer-pool-size={CACHE_MB}M", "--innodb-log-file-size=1G"),
        uuid_type="binary(16)",
        uuid_literal="x'{}'",
        log="SELECT variable_value FROM information_schema.global_status WHERE variable_name = 'innodb_lsn_current'",
        sizes="SELECT data_length, index_length FROM information_schema.tables WHERE table_name = 'items'",
        settle="ANALYZE TABLE items",
    ),
]


def load(engine: Engine, rows: dict[str, list[tuple[str, ...]]], is_uuid: bool) -> list[str]:
    """Loads a new server. Only the statements that insert the items are timed."""
    key, literal = (engine.uuid_type, engine.uuid_literal) if is_uuid else ("bigint", "{}")
    with engine.server() as server, closing(server.connect()) as connection, connection.cursor() as cursor:

        def insert(name: str) -> float:
            seconds, row = 0.0, f"({', '.join([literal] * len(rows[name][0]))})"
            for batch in batches(rows[name]):
                statement = f"INSERT INTO {name} VALUES {','.join(row.format(*values) for values in batch)}"
                began = time.perf_counter()
                cursor.execute(statement)
                seconds += time.perf_counter() - began
            return seconds

        for name in ("customers", "orders"):
            cursor.execute(f"CREATE TABLE {name} (id {key} PRIMARY KEY)")
            insert(name)
        cursor.execute(f"CREATE TABLE items (id {key} PRIMARY KEY, orders_id {key}, customers_id {key})")
        for name in ("orders", "customers"):
            cursor.execute(f"CREATE INDEX items_{name} ON items ({name}_id)")
            cursor.execute(f"ALTER TABLE items ADD FOREIGN KEY ({name}_id) REFERENCES {name} (id)")
        cursor.execute(engine.settle)
        log_before = int(server.query(engine.log)[0][0])
        seconds = insert("items")
        log = int(server.query(engine.log)[0][0]) - log_before
        cursor.execute(engine.settle)
        return [*(f"{size / 1e6:,.0f}" for size in (*server.query(engine.sizes)[0], log)), f"{ROWS / seconds:,.0f}"]


def measure() -> None:
    results = []
    with machine() as env:
        for kind, keys in kinds(env["UNIFLAKE_STATE_DIR"]).items():
            rows = tables(keys)
            results += [[it.name, kind, *load(it, rows, "UUID" in kind)] for it in ENGINES]
    head = ["Database", "Key", "Table, MB", "Indexes, MB", "Log, MB", "Rows a second"]
    table(f"{ROWS:,} rows with a key and two indexed foreign keys", head, *sorted(results, key=lambda row: row[0]))
