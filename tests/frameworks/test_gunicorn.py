"""Django and Flask in workers that gunicorn forks from a master that has drawn an ID."""

import os
import shutil
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from python_apps import django_database
from recipes import serving

from support import free_port, leases, run

HERE = Path(__file__).parent
GUNICORN = ["gunicorn", "--preload", "--workers", "4"]
WORKERS = """
import os, uniflake
bind = "127.0.0.1:{port}"

def when_ready(server):
    # The workers are forked from a master that has drawn an ID.
    uniflake.next_id()

def pre_request(worker, request):
    open(f"served-by-{{os.getpid()}}", "w").close()
"""
MODELS = """
from django.db import models
from uniflake.django import SnowflakeField

class Order(models.Model):
    id = SnowflakeField(primary_key=True)
    item = models.CharField(max_length=100)
"""


@pytest.fixture
def env(env, tmp_path):
    return env | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}",
        "PYTHONPATH": f"{tmp_path}{os.pathsep}{env['PYTHONPATH']}",
        "HOME": str(tmp_path),
    }


@contextmanager
def gunicorn(command, directory, env):
    assert "--preload" in command
    port = free_port()
    (directory / "gunicorn.conf.py").write_text(WORKERS.format(port=port))
    with serving(command, port, directory, env) as orders:
        yield orders
    assert len(list(directory.glob("served-by-*"))) > 1


def test_django_with_a_node_leased_from_its_database(env, tmp_path, postgres):
    (tmp_path / "shop").mkdir()
    shutil.copy(HERE / "django_views.py", tmp_path / "shop/urls.py")
    preparations = [["django-admin", "makemigrations", "shop"], ["django-admin", "migrate"]]
    serve = [*GUNICORN, "shop.wsgi"]
    database = django_database(postgres, CONN_MAX_AGE=None)
    (tmp_path / "shop/__init__.py").touch()
    (tmp_path / "shop/models.py").write_text(MODELS)
    (tmp_path / "shop/wsgi.py").write_text("from django.core import wsgi\napplication = wsgi.get_wsgi_application()")
    (tmp_path / "shop/settings.py").write_text(
        "SECRET_KEY = 'test'\nINSTALLED_APPS = ['shop']\nROOT_URLCONF = 'shop.urls'\nALLOWED_HOSTS = ['127.0.0.1']\n"
        f"DATABASES = {{'default': {database}}}\n"
    )
    del env["UNIFLAKE_NODE"]
    env |= {"DJANGO_SETTINGS_MODULE": "shop.settings", "UNIFLAKE_LEASE_MS": "1000"}
    for command in preparations:
        run(*command, cwd=tmp_path, env=env)
    migration = (tmp_path / "shop/migrations/0001_initial.py").read_text()
    assert "uniflake.django.SnowflakeField(primary_key=True, serialize=False)" in migration
    run("django-admin", "makemigrations", "--check", cwd=tmp_path, env=env)

    with gunicorn(serve, tmp_path, env) as orders:
        orders.check(postgres, "shop_order", range(1000))
    assert postgres.query("SELECT DISTINCT id >> 12 & 1023 FROM shop_order")[0][0] in leases.marks(postgres)

    bulk = "from shop.models import Order; Order.objects.bulk_create(Order(item='bulk') for _ in range(5000))"
    run("django-admin", "shell", "-c", bulk, cwd=tmp_path, env=env)
    assert postgres.query("SELECT count(DISTINCT id) FROM shop_order WHERE item = 'bulk'") == [(5000,)]


def test_sqlalchemy_with_a_node_set_by_hand(env, tmp_path, mysql):
    shutil.copy(HERE / "flask_shop.py", tmp_path / "shop.py")
    serve = [*GUNICORN, "shop:app"]
    env |= {"DATABASE_URL": mysql.url.replace("mysql:", "mysql+pymysql:"), "UNIFLAKE_NODE": "703"}
    with gunicorn(serve, tmp_path, env) as orders:
        orders.check(mysql, "orders", [703])

    bulk = """
from shop import *
from sqlalchemy import insert
with engine.begin() as connection:
    connection.execute(insert(Order), [{"item": "bulk"}] * 5000)
"""
    run(sys.executable, "-c", bulk, cwd=tmp_path, env=env)
    assert mysql.query("SELECT count(DISTINCT id) FROM orders WHERE item = 'bulk'") == [(5000,)]
