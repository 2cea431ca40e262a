"""Runs the Django and the SQLAlchemy application in python_replicas/, or another project, each command in a new pod."""

import json
import os
import shutil
import sys
from pathlib import Path

import alembic
from replicas_scenario import pod_env, run_in_a_new_pod

from support import ROOT
from support.servers import PASSWORD

SQLITE = json.dumps({"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "db"}})


def django_database(server, **changes):
    engine, name = ("mysql", "app") if server.name == "mysql" else ("postgresql", "postgres")
    database = {"ENGINE": f"django.db.backends.{engine}", "NAME": name, "USER": "app", "PASSWORD": PASSWORD}
    return database | {"HOST": "127.0.0.1", "PORT": server.port} | changes


def sqlalchemy_url(server, driver=None):
    dialect, usual = ("mysql", "pymysql") if server.name == "mysql" else ("postgresql", "psycopg")
    return f"{dialect}+{driver or usual}:{server.url.partition(':')[2]}"


class App:
    def __init__(self, directory, server, project="python_replicas"):
        self.dir = Path(shutil.copytree(Path(__file__).parent / project, directory / "app"))
        (self.dir / "alembic/versions").mkdir(parents=True)
        shutil.copy(Path(alembic.__file__).parent / "templates/generic/script.py.mako", self.dir / "alembic")
        (self.dir / "alembic.ini").write_text("[alembic]\nscript_location = alembic\n")
        self.env = pod_env(
            PYTHONPATH=os.pathsep.join(map(str, [self.dir, ROOT / "python", ROOT / "tests"])),
            HOME=directory,
            DJANGO_SETTINGS_MODULE="settings",
            DATABASES=json.dumps({"default": django_database(server)}),
            DATABASE_URL=sqlalchemy_url(server),
        )

    def python(self, *arguments, **variables):
        return run_in_a_new_pod(sys.executable, *arguments, cwd=self.dir, env=self.env | variables)

    def django(self, *arguments, **variables):
        return self.python("-m", "django", *arguments, **variables)

    def alembic(self, *arguments, **variables):
        return self.python("-m", "alembic", *arguments, **variables)
