"""A store in a database that is the application's too: its schemas, locks, limits, settings and users."""

import getpass
import time
from array import array
from contextlib import ExitStack, closing, suppress
from urllib.parse import quote

import psycopg
import pymysql
import pytest
import sqlalchemy

import uniflake
from support import wait_until
from support.process import refused
from support.secure import SecureMariaDb
from support.servers import PASSWORD, MariaDb, PgBouncer

SQL = pytest.mark.parametrize("store", ["mysql", "postgres"], indirect=True)


@pytest.fixture
def schemas(postgres):
    """Removes the schemas and users that a test adds."""
    yield
    for (name,) in postgres.query("SELECT nspname FROM pg_namespace WHERE nspname !~ '^(pg_|public|information_)'"):
        postgres.query(psycopg.sql.SQL("DROP SCHEMA {} CASCADE").format(psycopg.sql.Identifier(name)))
    postgres.query("DROP USER IF EXISTS one, two")


@pytest.mark.parametrize("told_by", ["user", "option"])
def test_two_schemas_are_two_stores(postgres, schemas, start, told_by):
    for node, name in enumerate(["one", "two"], 1):
        url = f"{postgres.url}?schema={name}"
        if told_by == "user":
            postgres.query(f"CREATE USER {name} PASSWORD '{PASSWORD}'; CREATE SCHEMA AUTHORIZATION {name}")
            url = postgres.url.replace("//app:", f"//{name}:")
        process = start(store=url)
        process.init_store(url, nodes=[node, node]), process.create_counter(url, "orders", start=node * 10_000)
        assert process.decode(process.next_id()).node == node
        assert process.IdCounter(url, "orders").next_id() == node * 10_000
        process.kill()


def test_a_schemas_name_stays_text_and_passes_through_a_pooler(postgres, schemas, machine):
    name = "I\"d's; DROP --"
    with PgBouncer(postgres) as pooler:
        url = f"{pooler.url}?schema={quote(name)}"
        process = machine(url)
        process.init_store(url)
        assert process.next_id() > 0
        # Nothing is left set on the pool's connections.
        with psycopg.connect(pooler.url) as other:
            assert other.execute("SELECT current_schema(), current_setting('statement_timeout')").fetchall() == [
                ("public", "0")
            ]
    assert postgres.query("SELECT schemaname FROM pg_tables WHERE tablename = 'uniflake_leases'") == [(name,)]


def test_a_dbas_tables_go_in_the_urls_schema(postgres, schemas):
    postgres.query(uniflake.store_ddl(f"{postgres.url}?schema=uniflake"))
    assert postgres.query("SELECT count(*) FROM uniflake.uniflake_leases, uniflake.leaf_alloc") == [(0,)]


def include_name(name, type_, parent_names):
    """A filter for Alembic, where uniflake.sqlalchemy is not imported."""
    ours = {"schema": ["uniflake"], "table": ["uniflake_leases", "leaf_alloc"]}
    return name not in ours.get(type_, [])


@SQL
def test_alembic_leaves_the_tables_alone(store, schemas):
    from alembic.autogenerate import compare_metadata
    from alembic.migration import MigrationContext

    def dropped(**options):
        driver = {"mysql": "mysql+pymysql", "postgres": "postgresql+psycopg"}[store.name]
        engine = sqlalchemy.create_engine(store.url.replace(store.name, driver, 1), poolclass=sqlalchemy.NullPool)
        with engine.connect() as connection:
            changes = compare_metadata(MigrationContext.configure(connection, opts=options), sqlalchemy.MetaData())
        return sorted(table.name for _, table in changes)

    url = f"{store.url}?schema=uniflake" if store.name == "postgres" else store.url
    uniflake.init_store(url), uniflake.create_counter(url, "orders")
    everywhere = {"include_schemas": store.name == "postgres"}
    assert dropped(**everywhere) == ["leaf_alloc", "uniflake_leases"]
    assert dropped(**everywhere, include_name=include_name) == []
    if store.name == "postgres":
        assert dropped() == []


@pytest.mark.parametrize(
    ("store", "is_pooled"), [("mysql", False), ("postgres", False), ("postgres", True)], indirect=["store"]
)
def test_the_server_gives_up_on_a_locked_table(leasing, machine, is_pooled):
    lock, waiting = {
        "mysql": (
            "LOCK TABLES uniflake_leases WRITE",
            "SELECT id FROM information_schema.processlist WHERE state LIKE 'Waiting for table%'",
        ),
        "postgres": ("BEGIN; LOCK uniflake_leases", "SELECT pid FROM pg_locks WHERE NOT granted"),
    }[leasing.name]
    with ExitStack() as stack:
        url = stack.enter_context(PgBouncer(leasing)).url if is_pooled else leasing.url
        with closing(leasing.connect()) as holder:
            holder.cursor().execute(lock)
            for _ in range(2):
                with refused("store", "store_timeout_ms"):
                    machine(url, store_timeout_ms=500).next_id()
            wait_until(lambda: not leasing.query(waiting), 5)
        assert machine(url).next_id() > 0


def test_too_many_connections_are_tried_again(leasing, machine):
    url, process = leasing.url, machine("")
    with ExitStack() as stack:
        held = stack.enter_context(closing(leasing.connect()))
        if leasing.name == "redis":
            held.config_set("maxclients", 1)
            stack.callback(held.config_set, "maxclients", 1000)
        elif leasing.name == "mysql":
            held.query("SET GLOBAL max_connections = 10")
            stack.callback(held.query, "SET GLOBAL max_connections = 500")
            with suppress(pymysql.OperationalError):
                for _ in range(20):
                    stack.enter_context(leasing.connect())
        else:
            held.execute(f"DROP USER IF EXISTS limited; CREATE USER limited PASSWORD '{PASSWORD}' IN ROLE app")
            held.execute("ALTER USER limited CONNECTION LIMIT 0")
            stack.callback(held.execute, "ALTER USER limited CONNECTION LIMIT 5")
            url = url.replace("//app:", "//limited:")
        with refused("store"):
            process.IdGenerator(store=url, store_timeout_ms=200).next_id()
        patient = machine(url, store_timeout_ms=20_000)
        patient.store_ddl("mysql")  # It has started, so its first try will find the server full.
        patient.send("next_id")
        time.sleep(0.3)
    assert patient.receive() > 0


@pytest.mark.parametrize("level", ["repeatable read", "serializable"])
def test_a_strict_isolation_level_fails_no_call(postgres, machine, logs, level):
    uniflake.create_counter(postgres.url, "orders", block=1)
    postgres.query(f"ALTER USER app SET default_transaction_isolation = '{level}'")
    try:
        counters = [machine("").IdCounter(postgres.url, "orders") for _ in range(4)]
        for process in [counter.record(logs(), 150) for counter in counters]:
            process.receive()
    finally:
        postgres.query("ALTER USER app RESET default_transaction_isolation")
    drawn = [number for path in logs.paths for number in array("Q", path.read_bytes())]
    assert len(set(drawn)) == 600


def test_a_redis_user_without_dangerous_commands_is_told_the_grant(redis, machine):
    redis.query("ACL SETUSER careful reset on", f">{PASSWORD}", "~*", "+@all", "-@dangerous")
    url = redis.url.replace("//:", "//careful:")
    process = machine(url)
    with refused("store", "ACL SETUSER name +info"):
        process.init_store(url)
    redis.query("ACL SETUSER careful +info")
    process.init_store(url), process.create_counter(url, "orders")
    assert process.next_id() > 0 and process.IdCounter(url, "orders").next_id() == 1


def add_mysql_user(server, name, login):
    server.query(f"DROP USER IF EXISTS {name}")
    server.query(f"CREATE USER {name} {login}")
    server.query(f"GRANT ALL ON app.* TO {name}")


@pytest.mark.parametrize("password", ["", "pässwörd " * 8], ids=["empty", "long"])
@pytest.mark.parametrize("way", ["sslmode=disable", "sslmode=no-verify", "socket={socket}"])
def test_a_mysql_login_with_the_servers_default_plugin(running, machine, way, password):
    """On MySQL that is caching_sha2_password, which takes other steps once the server has cached the user."""
    server = running(SecureMariaDb)
    uniflake.init_store(server.url)
    add_mysql_user(server, "fresh", f"IDENTIFIED BY '{password}'")

    def url(password):
        login = server.url_at(server.port, quote(password)).replace("//app:", "//fresh:")
        return f"{login}?{way.format(socket=server.socket)}"

    for _ in ("uncached", "cached"):
        with refused("store", "denied"):
            machine(url("wrong")).next_id()
        assert machine(url(password)).next_id() > 0


def test_a_mysql_login_by_the_unix_user(mysql, machine):
    user = getpass.getuser()
    plugin, library = ("auth_socket", "auth_socket.so") if mysql.mysqld else ("unix_socket", None)
    if library:
        mysql.query(f"INSTALL PLUGIN {plugin} SONAME '{library}'")
    add_mysql_user(mysql, f"'{user}'@localhost", f"IDENTIFIED WITH {plugin}")
    uniflake.init_store(mysql.url)
    assert machine(f"mysql://{user}@/app?socket={mysql.dir}/socket").next_id() > 0


if not MariaDb.mysqld:

    def test_a_mariadb_user_with_ed25519(mysql, machine):
        mysql.query("INSTALL SONAME 'auth_ed25519'")
        mysql.query(f"CREATE OR REPLACE USER curved IDENTIFIED VIA ed25519 USING PASSWORD('{PASSWORD}')")
        mysql.query("GRANT ALL ON app.* TO curved")
        uniflake.init_store(mysql.url)
        assert machine(mysql.url.replace("//app:", "//curved:")).next_id() > 0
