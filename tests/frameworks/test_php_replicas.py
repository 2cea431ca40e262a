"""Laravel and Symfony on 20 machines, with no uniflake setting."""

import time

import pytest
from php_apps import Laravel, Symfony, is_leased
from replicas_scenario import play, processes

from support import wait_until
from support.servers import MariaDb, Postgres


def laravel_commands(app, database):
    def check_schema():
        assert "Nothing to migrate" in app.console("migrate")

    def build():
        for command in ("package:discover", "config:cache", "event:cache"):
            app.console(command)

    return {"reset": lambda: app.console("migrate:fresh"), "check_schema": check_schema, "build": build}


def symfony_commands(app, database):
    def reset():
        app.console("doctrine:schema:drop", "--full-database", "--force")
        # The filter hides our table from that command too. Dropping the database would take it.
        database.query("DROP TABLE uniflake_leases")
        app.migrate()

    def check_schema():
        app.console("doctrine:schema:validate")
        said = app.attempt("php", app.program, "doctrine:schema:update", "--dump-sql").stdout
        assert "Nothing to update" in said, said

    def build():
        url = app.variables.pop("DATABASE_URL")
        app.console("cache:warmup")
        app.use(url)
        app.console("cache:warmup")

    return {"reset": reset, "check_schema": check_schema, "build": build}


@pytest.mark.parametrize(
    ("framework", "engine"),
    [
        (Laravel, MariaDb),
        pytest.param(Laravel, Postgres, marks=pytest.mark.slow),
        pytest.param(Symfony, MariaDb, marks=pytest.mark.slow),
        pytest.param(Symfony, Postgres, marks=pytest.mark.slow),
    ],
)
def test_machines_get_through_a_restart_and_a_reset(framework, engine, tmp_path):
    with framework() as app, engine() as database:
        app.install_library()
        app.use(database.url)
        commands = {Laravel: laravel_commands, Symfony: symfony_commands}[framework](app, database)
        with processes("php", "machine.php", cwd=app.root, env=app.env) as start:
            play(database, tmp_path, start, migrate=app.migrate, **commands)


@pytest.mark.parametrize("framework", [pytest.param(Laravel, marks=pytest.mark.slow), Symfony])
def test_php_fpm_gets_through_them_too_with_no_connection_for_each_request(framework):
    with framework() as app, Postgres() as database:
        ini = app.install_library()
        app.use(database.url)
        app.migrate()
        commands = {Laravel: laravel_commands, Symfony: symfony_commands}[framework](app, database)

        def create():
            status, reply = client.request("/customers", {"name": "Ann"})
            assert status == 201, reply
            time.sleep(0.1)
            return int(reply["id"])

        def sessions():
            return database.query("SELECT sessions FROM pg_stat_database WHERE datname = 'postgres'")[0][0]

        with app.served(ini, app.variables) as client:
            create()
            before = sessions()
            drawn = [create() for _ in range(30)]
            # The application opens one in each request.
            assert 25 <= sessions() - before <= 40
            database.stop()
            database.start()
            drawn.append(create())
            commands["reset"]()
            wait_until(lambda: drawn.append(create()) or is_leased(drawn[-1], database), 60)
    assert drawn == sorted(set(drawn))
