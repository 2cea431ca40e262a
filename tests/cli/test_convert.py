"""`uniflake convert`, on real tables in PostgreSQL and MariaDB."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pymysql
import pytest

import uniflake
from support import scaled, wait_until
from support.clock import now_ms
from support.ids import duplicates, is_increasing, node_of
from support.servers import PASSWORD

KEYS = {
    "postgres": {
        "narrow": ("serial", "integer"),
        "wide": ("bigserial", "bigint"),
        "identity": ("integer GENERATED ALWAYS AS IDENTITY", "integer"),
    },
    "mysql": {
        "narrow": ("int unsigned AUTO_INCREMENT", "int unsigned"),
        "wide": ("bigint AUTO_INCREMENT", "bigint"),
    },
}
EVERY_KEY = pytest.mark.parametrize(
    ("database", "kind"), [(name, kind) for name in KEYS for kind in KEYS[name]], indirect=["database"]
)
NEW_CLIENT = """import os, sqlalchemy
from sqlalchemy import orm
from uniflake.sqlalchemy import primary_key
class Base(orm.DeclarativeBase): pass
class Order(Base):
    __tablename__ = "orders"
    id: orm.Mapped[int] = primary_key()
    item: orm.Mapped[str]
with orm.Session(sqlalchemy.create_engine(os.environ["DATABASE_URL"])) as session:
    while not os.path.exists("stop"):
        session.add_all([Order(item="new") for _ in range(3)])
        session.commit()
"""


@pytest.fixture(params=KEYS)
def database(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def convert(cli):
    """Prints the SQL and runs it as one script, as a database's own client would."""

    def convert(database, table="orders", *options, url=None):
        sql = cli("convert", table, "--store", url or database.url, *options).out
        if database.name == "postgres":
            with psycopg.connect(url or database.url, autocommit=True) as session:
                session.execute(sql)
            return sql
        with closing(database.connect()) as session:
            code = "\n".join(line for line in sql.split("\n") if not line.startswith("--"))
            for statement in filter(str.strip, f"{code}\n".split(";\n")):
                session.query(statement)
        return sql

    return convert


def create_shop(database, kind, rows):
    key, foreign = KEYS[database.name][kind]
    database.query(f"CREATE TABLE orders (id {key} PRIMARY KEY, item varchar(20))")
    for name in ("parcels", "refunds"):
        database.query(
            f"CREATE TABLE {name} (order_id {foreign} NOT NULL, n int,"
            " FOREIGN KEY (order_id) REFERENCES orders (id) ON DELETE CASCADE)"
        )
    database.query("INSERT INTO orders (item) VALUES ('old')")
    while (count := database.query("SELECT count(*) FROM orders")[0][0]) < rows:
        database.query(f"INSERT INTO orders (item) SELECT item FROM orders LIMIT {rows - count}")
    for name in ("parcels", "refunds"):
        database.query(f"INSERT INTO {name} (order_id) SELECT id FROM orders WHERE id % 10 = 0")


def insert(session, table="orders"):
    """A row without a key. Returns the key, as a client learns it that does not use RETURNING."""
    with session.cursor() as cursor:
        cursor.execute(f"INSERT INTO {table} (item) VALUES ('keyless')")
        if isinstance(session, pymysql.Connection):
            return cursor.lastrowid
        return cursor.execute("SELECT lastval()").fetchone()[0]


def time_of(id):
    return uniflake.decode(id, "twitter").unix_ms


@EVERY_KEY
def test_a_table_is_converted_under_an_old_client_and_a_new_one(database, kind, convert, script, tmp_path):
    create_shop(database, kind, scaled(20_000, 1_000_000))
    old_keys = database.query("SELECT id FROM orders ORDER BY id")
    told, stop = [], threading.Event()

    def old_client():
        with closing(database.connect()) as session, session.cursor() as cursor:
            while not stop.wait(0.002):
                began = now_ms()
                told.append((began, id := insert(session), now_ms()))
                cursor.execute(f"INSERT INTO parcels (order_id, n) VALUES ({id}, 1)")

    def count(item):
        return database.query("SELECT count(*) FROM orders WHERE id > %s AND item = %s", old_keys[-1][0], item)[0][0]

    url = database.url.replace("mysql:", "mysql+pymysql:").replace("postgres:", "postgresql+psycopg:")
    settings = {"DATABASE_URL": url, "UNIFLAKE_STORE": database.url, "UNIFLAKE_NODE": "", "UNIFLAKE_POOL": "0-999"}
    uniflake.init_store(database.url, nodes=range(1000))
    started = now_ms()
    with ThreadPoolExecutor() as pool:
        try:
            clients = [pool.submit(old_client)]
            wait_until(lambda: told)
            # A narrow key has no room for the new client's IDs until it is converted.
            if kind == "wide":
                clients.append(pool.submit(script, "python", NEW_CLIENT, **settings))
                wait_until(lambda: count("new"))
            convert(database)
            converted = now_ms()
            if kind != "wide":
                clients.append(pool.submit(script, "python", NEW_CLIENT, **settings))
            goals = {item: count(item) + scaled(300, 3000) for item in ("new", "keyless")}
            wait_until(lambda: any(it.done() for it in clients) or all(count(it) > goals[it] for it in goals), 120)
        finally:
            stop.set()
            (tmp_path / "stop").touch()
        for client in clients:
            client.result()

    rows = database.query("SELECT id, item FROM orders ORDER BY id")
    assert rows[: len(old_keys)] == [(id, "old") for (id,) in old_keys]
    assert [id for id, item in rows if item == "keyless"] == [id for _, id, _ in told]
    assert all(started <= time_of(id) <= now_ms() + 1000 for id, item in rows if item == "new")
    if database.name == "postgres":
        assert all(began <= time_of(id) <= ended + 1000 for began, id, ended in told if began > converted)
    # The foreign keys are still there, with their rules.
    with pytest.raises((psycopg.IntegrityError, pymysql.IntegrityError)):
        database.query("INSERT INTO refunds (order_id) VALUES (%s)", 2**62)
    database.query("DELETE FROM orders WHERE item = 'keyless'")
    assert database.query("SELECT count(*) FROM parcels WHERE n = 1") == [(0,)]


def test_every_narrow_column_is_named_and_keeps_its_attributes(database, convert):
    create_shop(database, "narrow", 3)
    foreign = KEYS[database.name]["narrow"][1]
    for table, parent, column in [("invoices", "orders", "id"), ("reminders", "invoices", "of")]:
        name = "`of`" if database.name == "mysql" else '"of"'
        target = name if column == "of" else column
        database.query(
            f"CREATE TABLE {table} ({name} {foreign} DEFAULT 1 NOT NULL UNIQUE,"
            f" FOREIGN KEY ({name}) REFERENCES {parent} ({target}))"
        )
    database.query("CREATE TABLE notes (order_id int, customer_id int)")
    sql = convert(database).replace("`", "").replace('"', "")
    assert "LOCKS" in sql and "notes.order_id" in sql and "customer_id" not in sql
    assert all(f"{name} (int" in sql for name in ("orders.id", "parcels.order_id", "invoices.of", "reminders.of"))
    columns = "information_schema.columns WHERE column_name = 'of' ORDER BY table_name"
    assert (
        database.query(f"SELECT data_type, is_nullable, column_default FROM {columns}") == [("bigint", "NO", "1")] * 2
    )
    assert "narrower" not in convert(database)


def test_the_last_step_on_mysql_ends_keyless_inserts(mysql, convert):
    create_shop(mysql, "narrow", 3)
    last_step = [line[2:] for line in convert(mysql).splitlines()[-3:]]
    with closing(mysql.connect()) as session:
        for statement in last_step:
            session.query(statement)
        session.query(f"INSERT INTO orders (id) VALUES ({2**62})")
        with pytest.raises(pymysql.OperationalError, match="default value"):
            insert(session)


def test_names_stay_names(database, convert):
    name = "Or'd\"ers`; -- @NODE@ $$ é\rx"
    quote = "`" if database.name == "mysql" else '"'
    table = quote + name.replace(quote, quote * 2) + quote
    database.query(f"CREATE TABLE {table} (id {KEYS[database.name]['narrow'][0]} PRIMARY KEY, item text)")
    convert(database, name)
    database.query(f"INSERT INTO {table} (id) VALUES ({2**60})")
    with closing(database.connect()) as session:
        assert insert(session, table) > 2**60


REFUSED = {
    "there is no such table": ["CREATE TABLE other (id int)"],
    "is not a": ["CREATE VIEW orders AS SELECT 1 AS id"],
    "its primary key must have": ["CREATE TABLE orders (id varchar(36) PRIMARY KEY)"],
    "has the key 9000000000000000000": [
        "CREATE TABLE orders (id serial PRIMARY KEY)",
        {"postgres": "ALTER TABLE orders ALTER id TYPE bigint"},
        "INSERT INTO orders VALUES (9000000000000000000)",
    ],
    "no partition may take a snowflake": [
        {
            "postgres": "CREATE TABLE orders (id bigserial PRIMARY KEY) PARTITION BY RANGE (id)",
            "mysql": "CREATE TABLE orders (id bigint AUTO_INCREMENT PRIMARY KEY)"
            " PARTITION BY RANGE (id) (PARTITION early VALUES LESS THAN (1000))",
        }
    ],
}
REFUSED_BY_POSTGRES = {
    "view recent": "CREATE VIEW recent AS SELECT order_id FROM parcels",
    "constraint small": "ALTER TABLE refunds ADD CONSTRAINT small CHECK (order_id < 1e9)",
    "goes up by 50": "ALTER SEQUENCE orders_id_seq INCREMENT 50",
    "quotes draws from its sequence": "CREATE TABLE quotes (id int DEFAULT nextval('orders_id_seq'))",
}


def test_a_table_that_cannot_be_converted_safely_is_refused(database, cli):
    cases = [(words, False, statements) for words, statements in REFUSED.items()]
    if database.name == "postgres":
        cases += [(words, True, [statement]) for words, statement in REFUSED_BY_POSTGRES.items()]
    for words, has_shop, statements in cases:
        database.flush()
        has_shop and create_shop(database, "narrow", 1)
        for statement in statements:
            statement = statement.get(database.name) if isinstance(statement, dict) else statement
            statement and database.query(statement)
        refusal = cli("convert", "orders", "--store", database.url, code=2)
        assert words in refusal.err and refusal.out == ""


def test_settings_that_cannot_be_used_are_refused(postgres, redis, cli):
    create_shop(postgres, "wide", 1)
    for words, *options in [
        ("UNIFLAKE_STORE",),
        ("only PostgreSQL", "--store", redis.url),
        ("lowest field", "--store", postgres.url, "--layout", "sonyflake"),
        ("in the pool, 0-999", "--store", postgres.url, "--node", 5),
    ]:
        assert words in cli("convert", "orders", *options, code=3).err
    uniflake.init_store(postgres.url)
    assert "every node" in cli("convert", "orders", "--store", postgres.url, code=3).err


@pytest.mark.parametrize(
    ("options", "node"), [((), 1000), (("--pool", "0-99"), 100), (("--layout", "js53"), 31), (("--node", 1010), 1010)]
)
def test_keyless_rows_get_a_node_outside_the_pool(postgres, convert, options, node):
    create_shop(postgres, "wide", 1)
    convert(postgres, "orders", *options)
    [(id,)] = postgres.query("INSERT INTO orders DEFAULT VALUES RETURNING id")
    assert uniflake.decode(id, "js53" if "js53" in options else "twitter").node == node


def test_an_owner_converts_and_a_clerk_inserts(postgres, convert):
    """Neither is a superuser, and the owner may not even create a schema."""
    urls = {name: postgres.url.replace("//app:", f"//{name}:") for name in ("owner", "clerk")}
    for name in urls:
        postgres.query(f"CREATE ROLE {name} LOGIN PASSWORD '{PASSWORD}'; GRANT ALL ON SCHEMA public TO {name}")
    try:
        with psycopg.connect(urls["owner"], autocommit=True) as session:
            session.execute("CREATE TABLE orders (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, item text)")
            session.execute("GRANT INSERT ON orders TO clerk; CREATE SEQUENCE private")
        sql = convert(postgres, url=urls["owner"])
        with psycopg.connect(urls["clerk"], autocommit=True) as session:
            assert node_of(insert(session)) == 1000
            opener = next(word for word in sql.split() if "open_tick" in word).split("(")[0]
            with pytest.raises(psycopg.errors.RaiseException, match="not the sequence of a converted table"):
                session.execute(f"SELECT {opener}('private')")
    finally:
        postgres.query("DROP OWNED BY owner, clerk; DROP ROLE owner, clerk")


def test_tables_and_the_function_share_one_node(postgres, convert, cli):
    """Ticks fill up all the time, and sessions stall at any step. Some take the sequence's next value themselves."""
    options = ("--layout", "epoch=2025-01-01,tick=10ms,time:39,node:10,sequence:3", "--node", 1000)
    postgres.query(cli("sql", *options).out)
    for table in ("one", "two"):
        postgres.query(f"CREATE TABLE {table} (id bigserial PRIMARY KEY)")
        sql = cli("convert", table, "--store", postgres.url, *options).out
        for step in ("PERFORM pg_advisory", "id := nextval(", "PERFORM setval(", "id := setval("):
            assert sql.count(step) == 1
            sql = sql.replace(step, f"PERFORM pg_sleep(0.003) WHERE random() < 0.3; {step}")
        postgres.query(sql)
    draws = [f"INSERT INTO {table} DEFAULT VALUES RETURNING id" for table in ("one", "two")]
    draws += ["SELECT uniflake_next_id()", "INSERT INTO one VALUES (nextval('one_id_seq')) RETURNING id"]

    def draw(sql):
        with closing(postgres.connect()) as session:
            return [session.execute(sql).fetchone()[0] for _ in range(150)]

    with ThreadPoolExecutor(8) as pool:
        streams = list(pool.map(draw, draws * 2))
    assert duplicates(list(itertools.chain(*streams))) == 0 and all(map(is_increasing, streams))
    assert {id >> 3 & 1023 for at, ids in enumerate(streams) if at % 4 < 3 for id in ids} == {1000}


def test_keys_go_on_rising_after_a_reset_a_rename_and_a_crash(postgres, convert):
    postgres.query(
        "CREATE TABLE orders (id bigserial, day int DEFAULT 1, PRIMARY KEY (id, day)) PARTITION BY LIST (day)"
    )
    postgres.query("CREATE TABLE first_day PARTITION OF orders FOR VALUES IN (1)")
    convert(postgres)
    ids = []
    for change in [
        lambda: postgres.query("TRUNCATE orders RESTART IDENTITY"),
        lambda: postgres.query("ALTER SEQUENCE orders_id_seq RENAME TO renamed"),
        lambda: (postgres.kill(), postgres.start()),
        lambda: None,
    ]:
        with closing(postgres.connect()) as session:
            with session.cursor().copy("COPY first_day (day) FROM STDIN") as copy:
                copy.write("1\n" * 5000)
            ids += [id for (id,) in session.execute("SELECT id FROM orders WHERE id > %s ORDER BY id", ids[-1:] or [0])]
        change()
    assert len(ids) == 20_000 and abs(time_of(ids[-1]) - now_ms()) < 60_000
