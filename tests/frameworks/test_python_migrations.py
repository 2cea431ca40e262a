"""Django's migrations to and from a SnowflakeField, as makemigrations writes them."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from python_apps import SQLITE, App

import uniflake
from support import wait_until
from support.clock import now_ms

NEW = {"KEY": "SnowflakeField"}


@pytest.fixture(params=["postgres", "mysql"])
def database(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def app(tmp_path, database, key):
    """Its first migration has been applied, and its second, which converts, has been written."""
    uniflake.init_store(database.url, "0-999")
    app = App(tmp_path, database, "django_migrating")
    app.env["KEY"] = key
    app.django("makemigrations", "shop")
    app.django("makemigrations", "shop", **NEW)
    app.django("migrate", "shop", "0001")
    return app


def orders(database, item):
    return [id for (id,) in database.query("SELECT id FROM shop_order WHERE item = %s ORDER BY id", item)]


def count_foreign_keys(database):
    return database.query(
        "SELECT count(*) FROM information_schema.table_constraints"
        " WHERE constraint_type = 'FOREIGN KEY' AND table_schema IN ('app', 'public')"
    )[0][0]


def refusal(app, *arguments, **variables):
    with pytest.raises(AssertionError, match="CommandError") as failure:
        app.django(*arguments, **variables)
    return str(failure.value)


@pytest.mark.parametrize("key", ["AutoField", pytest.param("BigAutoField", marks=pytest.mark.slow)])
def test_old_replicas_insert_during_the_migration_and_after_it(app, database, key):
    def wait_for(item):
        goal = len(orders(database, item)) + 20
        wait_until(lambda: any(it.done() for it in replicas) or len(orders(database, item)) > goal, 120)

    with ThreadPoolExecutor() as pool:
        try:
            replicas = [pool.submit(app.python, "replica.py", "old") for _ in range(2)]
            wait_for("old")
            before = orders(database, "old")
            app.django("migrate", **NEW)
            replicas.append(pool.submit(app.python, "replica.py", "new", **NEW))
            wait_for("new")
            wait_for("old")
        finally:
            (app.dir / "stop").touch()
        for replica in replicas:
            replica.result()

    old, new = orders(database, "old"), orders(database, "new")
    assert set(before) < set(old) and count_foreign_keys(database) == 4
    assert all(abs(uniflake.decode(id, "twitter").unix_ms - now_ms()) < 300_000 for id in [old[-1], *new])
    assert {id for (id,) in database.query("SELECT invoice_id FROM shop_reminder")} == {*old, *new}


@pytest.mark.parametrize("key", ["BigAutoField"])
def test_keys_leave_room_for_rows_without_one(app, database, key):
    app.django("migrate", **NEW)
    both = """
from django.db import connection
for customer in [Customer(id=Customer().id) for _ in range(50)]:
    customer.save()
    connection.cursor().execute("INSERT INTO shop_customer (id) VALUES (DEFAULT), (DEFAULT)")
"""
    app.django("shell", "-c", both, **NEW)
    assert database.query("SELECT count(*) FROM shop_customer") == [(150,)]


@pytest.mark.parametrize("key", ["BigAutoField"])
def test_later_migrations_and_the_way_back_keep_keyless_inserts(app, database, key):
    options = {"OPTIONS": '{"db_comment": "the key", "db_column": "number"}'}
    app.django("makemigrations", "shop", **NEW, **options)
    app.django("migrate", **NEW, **options)
    app.python("replica.py", "new", "once", **NEW, **options)
    app.python("replica.py", "old", "once", **options)
    app.django("migrate", "shop", "0001")
    app.python("replica.py", "back", "once")
    assert orders(database, "new") < orders(database, "old") < orders(database, "back")
    app.django("migrate", **NEW, **options)


@pytest.mark.slow
@pytest.mark.parametrize("key", ["AutoField"])
def test_the_way_back_to_a_narrow_key(app, database, key):
    app.python("replica.py", "old", "once")
    app.django("migrate", **NEW)
    app.django("migrate", "shop", "0001")
    app.python("replica.py", "old", "once")
    assert orders(database, "old") == [1, 2] and count_foreign_keys(database) == 4
    app.django("migrate", **NEW)
    app.python("replica.py", "new", "once", **NEW)
    assert "cannot hold" in refusal(app, "migrate", "shop", "0001")
    app.python("replica.py", "old", "once")
    assert orders(database, "old")[-1] > 2**60


@pytest.mark.slow
@pytest.mark.parametrize("key", ["AutoField"])
def test_sqlmigrate_prints_what_converts(app, database, key):
    sql = app.django("sqlmigrate", "shop", "0002", **NEW)
    assert "DROP IDENTITY IF EXISTS" not in sql and "shop_invoice" in sql and "bigint" in sql
    assert ("SET DEFAULT" if database.name == "postgres" else "bigint NOT NULL AUTO_INCREMENT") in sql
    app.python("replica.py", "old", "once")
    assert orders(database, "old") == [1]
    database.flush()
    assert "not there yet" in app.django("sqlmigrate", "shop", "0002", **NEW)


@pytest.mark.slow
@pytest.mark.parametrize("key", ["AutoField"])
def test_a_new_database_runs_every_migration(app, database, key):
    assert "Found 1 test" in app.django("test", "--noinput", "shop", **NEW)
    # Here the table is made and converted in one transaction, before its foreign keys have their constraints.
    app.django("squashmigrations", "shop", "0002", "--noinput", "--no-optimize", **NEW)
    database.flush()
    uniflake.init_store(database.url, "0-999")
    app.django("migrate", **NEW)
    app.python("replica.py", "new", "once", **NEW)
    app.python("replica.py", "old", "once")
    assert orders(database, "old") > orders(database, "new") > [2**60]


@pytest.mark.slow
@pytest.mark.parametrize("key", ["BigAutoField"])
def test_a_layout_that_cannot_convert_stops_only_a_table_with_rows(app, database, key):
    app.django("migrate", UNIFLAKE_LAYOUT="sonyflake", **NEW)
    app.python("replica.py", "new", "once", **NEW)
    # This table was not converted, so Django gives it an automatic key again, which must start past its rows.
    app.django("migrate", "shop", "0001")
    app.python("replica.py", "old", "once")
    assert orders(database, "old") > orders(database, "new")
    assert "lowest field" in refusal(app, "migrate", UNIFLAKE_LAYOUT="sonyflake", **NEW)


@pytest.mark.slow
@pytest.mark.parametrize(("database", "key"), [("mysql", "AutoField")], indirect=["database"])
def test_a_failure_on_mysql_names_the_statements_that_are_left(app, database, key):
    full_disk = """
from django.core.management import call_command
from django.db import OperationalError, connection

def fail(execute, sql, *more):
    if sql.startswith("ALTER TABLE `shop_customer` MODIFY"):
        raise OperationalError("the disk is full")
    return execute(sql, *more)

with connection.execute_wrapper(fail):
    call_command("migrate")
"""
    left = refusal(app, "shell", "-c", full_disk, **NEW).partition("and migrate again:")[2]
    assert "the disk is full" in left
    app.python("replica.py", "old", "once")
    for sql in left.strip().splitlines():
        database.query(sql.partition("; -- ")[0])
    app.django("migrate", **NEW)
    app.python("replica.py", "new", "once", **NEW)
    assert count_foreign_keys(database) == 4


@pytest.mark.slow
@pytest.mark.parametrize(("database", "key"), [("postgres", "AutoField")], indirect=["database"])
def test_sqlite(app, key):
    app.env |= {"DATABASES": SQLITE, "UNIFLAKE_NODE": "random"}
    app.django("migrate", "shop", "0001")
    app.python("replica.py", "old", "once")
    app.django("migrate", **NEW)
    app.python("replica.py", "new", "once", **NEW)
    shown = "print(*Reminder.objects.order_by('id').values_list('invoice__order', flat=True))"
    old, new = map(int, app.django("shell", "-v0", "-c", shown, **NEW).split())
    assert old == 1 and new > 2**60
