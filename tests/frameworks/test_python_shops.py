"""The manual's Django and FastAPI applications, under real servers."""

import os
import shutil
import sys
from pathlib import Path

import pytest
import shop
from python_apps import django_database, sqlalchemy_url
from recipes import serving, write_recipe

from support import free_port, run

PAGE = "python.md"
SETTINGS = """
import pymysql
pymysql.install_as_MySQLdb()
SECRET_KEY, ROOT_URLCONF, ALLOWED_HOSTS, STATIC_URL = "test", "shop.urls", ["127.0.0.1"], "/static/"
INSTALLED_APPS += ["django_site"]
INSTALLED_APPS += [f"django.contrib.{name}" for name in ("admin", "auth", "contenttypes", "messages", "sessions")]
MIDDLEWARE = [
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
]
processors = [
    "django.template.context_processors.request",
    "django.contrib.auth.context_processors.auth",
    "django.contrib.messages.context_processors.messages",
]
backend = "django.template.backends.django.DjangoTemplates"
TEMPLATES = [{"BACKEND": backend, "APP_DIRS": True, "OPTIONS": {"context_processors": processors}}]
"""


@pytest.fixture(params=["postgres", "mysql"])
def database(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def env(env, tmp_path):
    """No setting names a node or a store."""
    del env["UNIFLAKE_NODE"]
    return env | {
        "KUBERNETES_SERVICE_HOST": "127.0.0.1",
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}",
        "PYTHONPATH": f"{tmp_path}{os.pathsep}{env['PYTHONPATH']}",
        "HOME": str(tmp_path),
        "ID_KEY": shop.KEY,
    }


def run_in_a_pod(*command, test, cwd, env):
    """Runs the application's own test where no real ID can be had."""
    assert shop.FROZEN_TIME in test.read_text() and f'"{shop.FROZEN_ID}"' in test.read_text()
    run(*command, cwd=cwd, env=env | {"UNIFLAKE_STATE_DIR": str(test / "state")})


def test_django_with_rest_framework(env, tmp_path, database):
    *preparations, serve = write_recipe("Django", tmp_path, PAGE)
    shop.check_lines(*(tmp_path / f"shop/{name}.py" for name in ("settings", "models")))
    assert "uniflake" not in (tmp_path / "shop/urls.py").read_text()
    shutil.copytree(Path(__file__).parent / "django_site", tmp_path / "django_site")
    default = django_database(database)
    with open(tmp_path / "shop/settings.py", "a") as settings:
        settings.write(f"{SETTINGS}DATABASES = {{'default': {default}}}\n")
    for app in ("shop", "django_site"):
        (tmp_path / app / "__init__.py").touch()
    (tmp_path / "shop/wsgi.py").write_text("from django.core import wsgi\napplication = wsgi.get_wsgi_application()")
    env |= {"DJANGO_SETTINGS_MODULE": "shop.settings"}

    preparations[0].append("django_site")
    for command in [*preparations, ["django-admin", "makemigrations", "--check"]]:
        run(*command, cwd=tmp_path, env=env)
    for app in ("shop", "django_site"):
        migration = (tmp_path / app / "migrations/0001_initial.py").read_text()
        assert "SnowflakeField(" in migration and shop.KEY not in migration and "PublicId" not in migration

    port = free_port()
    with serving([*serve, "--bind", f"127.0.0.1:{port}"], port, tmp_path, env) as client:
        shop.check(client, database, "shop_order", "customer")
    run("django-admin", "test", "--noinput", "--keepdb", "django_site.checks", cwd=tmp_path, env=env)
    own = ["django-admin", "test", "--noinput", "--keepdb", "shop.tests.CustomerTest.test_the_id_carries_the_time"]
    run_in_a_pod(*own, test=tmp_path / "shop/tests.py", cwd=tmp_path, env=env)
    database.query(f"DROP DATABASE test_{default['NAME']}")


def test_fastapi_with_sqlalchemy(env, tmp_path, database):
    [serve] = write_recipe("SQLAlchemy and FastAPI", tmp_path, PAGE)
    shop.check_lines(tmp_path / "shop.py")
    env |= {"DATABASE_URL": sqlalchemy_url(database)}
    port = free_port()
    with serving([*serve, "--port", str(port)], port, tmp_path, env) as client:
        shop.check(client, database, "orders")
        assert {client.request(f"/customers/{bad}")[0] for bad in ("abc", 1.5, 2**63)} == {422}
        api = client.request("/openapi.json")[1]
    schemas = api["components"]["schemas"]
    ids = [api["paths"][f"/{name}/{{id}}"]["get"]["parameters"][0]["schema"] for name in ("customers", "orders")]
    ids += [schemas[name]["properties"]["customer_id"] for name in ("NewOrder", "OrderReply")]
    ids += [schemas[name]["properties"]["id"] for name in ("CustomerReply", "OrderReply")]
    assert [schema["type"] for schema in ids] == ["string"] * 6
    run_in_a_pod("pytest", "test_shop.py", test=tmp_path / "test_shop.py", cwd=tmp_path, env=env)
