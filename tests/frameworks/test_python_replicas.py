"""Django and SQLAlchemy on 20 machines, with no uniflake setting."""

import sys

import pytest
from python_apps import App
from replicas_scenario import forks, play


def play_with(app, database, program, migrate, **commands):
    def reset():
        app.python(program, "drop")
        migrate()

    with forks(sys.executable, program, "serve", cwd=app.dir, env=app.env) as start:
        calls = play(database, app.dir, start, migrate=migrate, reset=reset, **commands)
    print(len(calls), "calls,", sum(bool(call["error"]) for call in calls), "failed while the database was down")


@pytest.mark.parametrize("server", ["postgres", pytest.param("mysql", marks=pytest.mark.slow)])
def test_django(request, tmp_path, server):
    database = request.getfixturevalue(server)
    app = App(tmp_path, database)
    app.django("makemigrations", "shop")

    def build():
        app.django("check")
        app.django("collectstatic", "--noinput")

    play_with(
        app,
        database,
        "with_django.py",
        migrate=lambda: app.django("migrate"),
        check_schema=lambda: app.django("makemigrations", "--check"),
        build=build,
    )


@pytest.mark.slow
@pytest.mark.parametrize("server", ["postgres", "mysql"])
def test_sqlalchemy(request, tmp_path, server):
    database = request.getfixturevalue(server)
    app = App(tmp_path, database)
    app.alembic("revision", "--autogenerate")
    database.flush()

    def build():
        assert "CREATE TABLE orders" in app.alembic("upgrade", "head", "--sql")

    play_with(
        app,
        database,
        "with_sqlalchemy.py",
        migrate=lambda: app.alembic("upgrade", "head"),
        check_schema=lambda: app.alembic("check"),
        build=build,
    )
