"""Which database Django and SQLAlchemy lease from, when they lease from none, and what they say if they cannot."""

import json
import textwrap

import pytest
from python_apps import App, django_database, sqlalchemy_url

import uniflake
from support import leases
from support.replicas import replicated
from support.servers import PASSWORD

WAYS_OUT = ("UNIFLAKE_STORE", "UNIFLAKE_POOL=0-999", "UNIFLAKE_NODE=random")
HEADS = {
    "django": """
import django, uniflake
django.setup()
from django.db import connection, connections
from shop.models import Order

def draw():
    return Order().id
""",
    "sqlalchemy": """
import os, sqlalchemy as sa, uniflake
from with_sqlalchemy import Base, Order, Session, engine

def draw(engine=engine):
    with engine.begin() as connection:
        connection.exec_driver_sql("CREATE TEMPORARY TABLE IF NOT EXISTS orders (id BIGINT)")
        return connection.execute(sa.insert(Order)).inserted_primary_key.id
""",
}
TRY = """
try:
    print(draw())
except Exception as error:
    error = getattr(error, "orig", error)
    print(error.kind, error)
"""
both = pytest.mark.parametrize("framework", HEADS)


@pytest.fixture
def app(tmp_path, postgres):
    return App(tmp_path, postgres)


@pytest.fixture(params=["postgres", pytest.param("mysql", marks=pytest.mark.slow)])
def database(request):
    return request.getfixturevalue(request.param)


def output(app, framework, source="print(draw())", **variables):
    (app.dir / "program.py").write_text(HEADS[framework] + textwrap.dedent(source))
    return app.python("program.py", "-", **variables).strip()


def with_default(database, **others):
    return {"DATABASES": json.dumps({"default": database} | others)}


def opened(*servers):
    """A store that sets itself up would make the first ID wait."""
    for server in servers:
        uniflake.init_store(server.url, "0-999")


def is_leased(server, id):
    return leases.marks(server).get(uniflake.decode(id).node, 0) >= leases.unix_ms_of(id)


def has_our_table(server):
    return bool(server.query("SELECT 1 FROM information_schema.tables WHERE table_name = 'uniflake_leases'"))


def test_plain_calls_and_new_generators_follow_django(app, postgres):
    opened(postgres)
    source = """
    import asyncio
    print(asyncio.run(uniflake.next_id_async()), uniflake.next_id(), uniflake.IdGenerator().next_id(), draw())
    """
    assert [is_leased(postgres, id) for id in output(app, "django", source).split()] == [True] * 4


def test_django_stays_with_its_first_default_database(app, postgres, mysql):
    opened(postgres)
    source = """
    connection.settings_dict["NAME"] = "template1"
    connection.settings_dict["OPTIONS"]["options"] = "-c search_path=tenant"
    connection.cursor().execute("SELECT 1")
    connections["default"] = connections["tenant"]
    print(draw())
    """
    id = output(app, "django", source, **with_default(django_database(postgres), tenant=django_database(mysql)))
    assert is_leased(postgres, id) and not has_our_table(mysql)


def test_django_with_an_option_file_and_a_socket(app, mysql):
    opened(mysql)
    (app.dir / "my.cnf").write_text(f"[client]\nuser=app\npassword='{PASSWORD}'\ndatabase=app\n")
    database = {"ENGINE": "django.db.backends.mysql", "HOST": f"{mysql.dir}/socket"}
    database["OPTIONS"] = {"read_default_file": str(app.dir / "my.cnf")}
    assert is_leased(mysql, output(app, "django", "connection.connect(); print(draw())", **with_default(database)))


def test_django_with_a_service_and_a_role_to_assume(app, postgres):
    postgres.query("DROP ROLE IF EXISTS visitor, holder; CREATE ROLE holder; GRANT ALL ON SCHEMA public TO holder")
    postgres.query("CREATE ROLE visitor LOGIN NOINHERIT PASSWORD 'a:b' IN ROLE holder")
    (app.dir / "services").write_text(f"[shop]\nhost=127.0.0.1\nport={postgres.port}\nuser=visitor\ndbname=postgres\n")
    (app.dir / "passwords").write_text("*:*:*:visitor:a\\:b\n")
    (app.dir / "passwords").chmod(0o600)
    options = {"service": "shop", "passfile": "passwords", "assume_role": "holder"}
    variables = with_default({"ENGINE": "django.db.backends.postgresql", "OPTIONS": options})
    id = output(app, "django", "connection.connect(); print(draw())", PGSERVICEFILE="services", **variables)
    assert is_leased(postgres, id)
    assert postgres.query("SELECT tableowner FROM pg_tables WHERE tablename = 'uniflake_leases'") == [("holder",)]


@pytest.mark.slow
def test_the_primary_is_used_beside_a_read_replica(app):
    with replicated("postgres") as cluster:
        primary, replica = cluster.primary, cluster.replica
        opened(primary)
        cluster.catch_up()
        variables = with_default(django_database(primary), replica=django_database(replica))
        assert is_leased(primary, output(app, "django", "Order.objects.using('replica'); print(draw())", **variables))
        hosts = "&".join(f"host=127.0.0.1:{server.port}" for server in (replica, primary))
        url = f"postgresql+psycopg://app:{PASSWORD}@/postgres?{hosts}&target_session_attrs=read-write"
        assert is_leased(primary, output(app, "sqlalchemy", DATABASE_URL=url))


def test_each_engine_leases_from_itself(app, postgres, mysql):
    opened(postgres, mysql)
    source = """
    other = sa.create_engine(os.environ["OTHER"])
    print(draw(), draw(other), draw(engine.execution_options(logging_token="copy")), draw(other))
    draw = uniflake.next_id
    """
    ids, plain = output(app, "sqlalchemy", textwrap.dedent(source) + TRY, OTHER=sqlalchemy_url(mysql)).splitlines()
    assert all(map(is_leased, [postgres, mysql] * 2, ids.split()))
    assert plain.startswith("config") and "UNIFLAKE_STORE" in plain


def test_an_engine_that_switches_tenants_leases_where_it_inserts(app, postgres):
    source = """
    tenants = ["tenant", "public"]
    switch = lambda *given: given[3].update(options=f"-c search_path={tenants.pop()}")
    sa.event.listen(engine, "do_connect", switch)
    with engine.connect() as first, engine.connect() as second:
        first.exec_driver_sql("CREATE TABLE orders (id BIGINT)")
        print(first.execute(sa.insert(Order)).inserted_primary_key.id)
    """
    opened(postgres)
    assert is_leased(postgres, output(app, "sqlalchemy", source))


@both
def test_settings_come_before_the_database(app, postgres, redis, framework):
    assert output(app, framework, UNIFLAKE_NODE="random").isdigit()
    opened(redis)
    source = f"""
    uniflake.configure(node=7)
    print(draw())
    uniflake.configure(store={redis.url!r})
    print(draw())
    """
    first, second = output(app, framework, source).split()
    assert uniflake.decode(first).node == 7 and is_leased(redis, second)
    assert not has_our_table(postgres)


@both
def test_sqlite_gives_no_store(app, framework):
    variables = with_default({"ENGINE": "django.db.backends.sqlite3", "NAME": "db"}) | {"DATABASE_URL": "sqlite:///db"}
    refusal = output(app, framework, TRY, **variables)
    assert refusal.startswith("config") and "Kubernetes" in refusal and "UNIFLAKE_STORE" in refusal
    del app.env["KUBERNETES_SERVICE_HOST"]
    assert output(app, framework, **variables).isdigit()


def test_djangos_tests_take_a_random_node_in_a_pod(app, postgres):
    (app.dir / "shop/tests.py").write_text(
        "from django.db import connection\nfrom django.test import TestCase\nfrom .models import Order\n"
        "AT_IMPORT = Order().id\n"
        "class One(TestCase):\n    def test(self):\n"
        "        assert Order.objects.create().id > AT_IMPORT\n"
        "        assert 'uniflake_leases' not in connection.introspection.table_names()\n"
        "class Two(One):\n    pass\n"
    )
    app.django("makemigrations", "shop")
    assert "Found 2 test" in app.django("test", "--noinput", "--parallel=2")
    assert "2 passed" in app.python("-m", "pytest", "shop/tests.py")
    assert not has_our_table(postgres)


def test_a_script_with_the_argument_test_is_no_test_run(app, postgres):
    opened(postgres)
    assert is_leased(postgres, output(app, "django", "import sys; sys.argv[1] = 'test'; print(draw())"))


EXPIRING = """
import os, psycopg, time

def expire(password):
    os.environ["TOKEN"] = password
    with psycopg.connect(os.environ["ADMIN"]) as admin:
        admin.execute(f"ALTER ROLE tenant PASSWORD '{password}'")
        admin.execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'uniflake'")

if "sa" in dir():
    sa.event.listen(engine, "do_connect", lambda *given: given[3].update(password=os.environ["TOKEN"]))
expire("first")
draw()
expire("second")
time.monotonic = lambda real=time.monotonic: real() + 60
time.sleep(1.2)
print(draw())
"""


@both
def test_a_password_that_expires(app, postgres, framework):
    opened(postgres)
    postgres.query("DROP ROLE IF EXISTS tenant; CREATE ROLE tenant LOGIN SUPERUSER")
    (app.dir / "tokens").mkdir()
    (app.dir / "tokens/base.py").write_text(
        "import os\nfrom django.db.backends.postgresql import base\nclass DatabaseWrapper(base.DatabaseWrapper):\n"
        " def get_connection_params(self): return super().get_connection_params() | {'password': os.environ['TOKEN']}"
    )
    variables = with_default(django_database(postgres, ENGINE="tokens", USER="tenant"))
    variables |= {"DATABASE_URL": sqlalchemy_url(postgres).replace("//app:", "//tenant:"), "ADMIN": postgres.url}
    assert is_leased(postgres, output(app, framework, EXPIRING, UNIFLAKE_LEASE_MS="1000", **variables))


def test_an_engine_that_cannot_be_a_store(app, postgres):
    (app.dir / "other").mkdir()
    (app.dir / "other/base.py").write_text(
        "from django.db.backends.sqlite3 import base\nclass DatabaseWrapper(base.DatabaseWrapper):\n vendor = 'oracle'"
    )
    creator = f"""
import psycopg
draw.__defaults__ = (sa.create_engine("postgresql+psycopg://", creator=lambda: psycopg.connect({postgres.url!r})),)
"""
    for refusal, cause in [
        (output(app, "django", TRY, **with_default({"ENGINE": "other", "NAME": "db"})), "oracle"),
        (output(app, "sqlalchemy", creator + TRY), "creator"),
    ]:
        assert refusal.startswith("config") and all(word in refusal for word in (cause, *WAYS_OUT)), refusal


def test_a_login_that_may_not_create_our_table(tmp_path, database):
    app = App(tmp_path, database)
    if database.name == "postgres":
        database.query(f"DROP ROLE IF EXISTS clerk; CREATE ROLE clerk LOGIN PASSWORD '{PASSWORD}'")
        database.query("GRANT USAGE ON SCHEMA public TO clerk")
        database.query("ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT SELECT, INSERT, UPDATE ON TABLES TO clerk")
    else:
        database.query(f"CREATE USER IF NOT EXISTS clerk IDENTIFIED BY '{PASSWORD}'")
        database.query("GRANT SELECT, INSERT, UPDATE, CREATE TEMPORARY TABLES ON app.* TO clerk")
    clerk = with_default(django_database(database, USER="clerk"))
    clerk["DATABASE_URL"] = sqlalchemy_url(database).replace("//app:", "//clerk:")
    for framework in HEADS:
        refusal = output(app, framework, TRY, **clerk)
        assert refusal.startswith("config") and all(word in refusal for word in ("store ddl", *WAYS_OUT)), refusal
        assert PASSWORD not in refusal

    app.django("makemigrations", "shop")
    app.django("migrate")
    for framework in HEADS:
        assert is_leased(database, output(app, framework, **clerk))


def test_django_makes_our_table_outside_the_migrations_transaction(app, postgres):
    app.django("makemigrations", "shop")
    (app.dir / "shop/migrations/0002_fail.py").write_text(
        "from django.db import migrations\n"
        "def fill(apps, _):\n    raise SystemExit(print('drew', apps.get_model('shop.Order').objects.create().id))\n"
        "class Migration(migrations.Migration):\n"
        "    dependencies, operations = [('shop', '0001_initial')], [migrations.RunPython(fill)]\n"
    )
    id = app.django("migrate").partition("drew")[2].split()[0]
    assert postgres.query("SELECT id FROM shop_order") == [] and is_leased(postgres, id)


def test_alembic_makes_our_table_in_an_older_project_but_not_for_a_check(app, postgres):
    app.alembic("revision", "--autogenerate")
    assert postgres.query("SELECT * FROM alembic_version") == [] and not has_our_table(postgres)
    [revision] = (app.dir / "alembic/versions").glob("*.py")
    revision.write_text(revision.read_text().replace("    # ### end", "    raise SystemExit\n    # ### end"))
    app.alembic("upgrade", "head")
    assert postgres.query("SELECT to_regclass('orders')") == [(None,)] and has_our_table(postgres)


def test_a_spawned_child_loads_django_or_is_refused(app, postgres):
    opened(postgres)
    (app.dir / "bare.py").write_text(f"import os\nfrom uniflake import next_id as draw\n{TRY}")
    source = f"""
    import multiprocessing, os, subprocess, sys
    if __name__ == "__main__":
        draw()
        assert [name for name, value in os.environ.items() if {PASSWORD!r} in value] == ["DATABASES", "DATABASE_URL"]
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            print(pool.apply(uniflake.next_id), flush=True)
        subprocess.run([sys.executable, "bare.py"], check=True)
    """
    del app.env["KUBERNETES_SERVICE_HOST"]
    id, refusal = output(app, "django", source).splitlines()
    assert is_leased(postgres, id)
    assert refusal.startswith("config") and "load the framework" in refusal


FLUSH = """
import asyncio
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine

async def main():
    async with AsyncSession(create_async_engine(os.environ["ASYNC_URL"])) as session:
        await session.connection()
        with engine.connect() as locker:
            locker.exec_driver_sql(os.environ["LOCK"])
            session.add(order := Order())
            flush = asyncio.create_task(session.flush())
            # Only this task can end the lock that the lease waits for.
            while not locker.exec_driver_sql(os.environ["WAITERS"]).all():
                assert not flush.done(), flush.exception()
                await asyncio.sleep(0.01)
            locker.invalidate()
        await flush
        print(order.id)

Base.metadata.create_all(engine)
asyncio.run(main())
"""


LOCKS = {
    "postgres": {"LOCK": "LOCK TABLE uniflake_leases", "WAITERS": "SELECT 1 FROM pg_locks WHERE NOT granted"},
    "mysql": {
        "LOCK": "LOCK TABLE uniflake_leases WRITE",
        "WAITERS": "SELECT 1 FROM information_schema.processlist WHERE state RLIKE '^Waiting for table'",
    },
}


@pytest.mark.parametrize(
    ("server", "driver"), [("postgres", "asyncpg"), ("postgres", "psycopg"), ("mysql", "aiomysql")]
)
def test_the_event_loop_runs_while_a_flush_waits(request, tmp_path, server, driver):
    database = request.getfixturevalue(server)
    variables = {"ASYNC_URL": sqlalchemy_url(database, driver), **LOCKS[server]}
    assert is_leased(database, output(App(tmp_path, database), "sqlalchemy", FLUSH, **variables))


def test_sqlalchemys_keys_leave_room_for_rows_without_one(tmp_path, mysql):
    opened(mysql)
    mysql.query("CREATE TABLE orders (id bigint AUTO_INCREMENT PRIMARY KEY)")
    source = """
    import asyncio
    from sqlalchemy.ext.asyncio import create_async_engine

    def insert(connection):
        for _ in range(200):
            connection.execute(sa.insert(Order))
            connection.exec_driver_sql("INSERT INTO orders VALUES (), (), ()")

    async def main():
        async with create_async_engine(os.environ["ASYNC_URL"]).begin() as connection:
            await connection.run_sync(insert)

    with engine.begin() as connection:
        insert(connection)
    asyncio.run(main())
    """
    # A long tick has many IDs drawn in it, however slow the machine is.
    layout = "epoch=2025-01-01,tick=1s,time:32,node:10,sequence:20"
    output(
        App(tmp_path, mysql), "sqlalchemy", source, ASYNC_URL=sqlalchemy_url(mysql, "aiomysql"), UNIFLAKE_LAYOUT=layout
    )
    assert mysql.query("SELECT count(*) FROM orders") == [(1600,)]
