"""A snowflake user model and public IDs among other people's Django apps, and Django's own checks."""

import json

import pytest
from python_apps import SQLITE, App, django_database

from support import free_port, leases

CHECK = """
import django, sys
from django.core import checks
django.setup()
for found in checks.run_checks(include_deployment_checks=True):
    if found.id.startswith("uniflake"):
        print(found.id, found.msg, found.hint)
"""
NARROW = """
from django.contrib.contenttypes.fields import GenericForeignKey, GenericRelation

class Comment(models.Model):
    content_type = models.ForeignKey("contenttypes.ContentType", models.CASCADE)
    object_id = models.PositiveIntegerField()
    subject = GenericForeignKey()

Order.add_to_class("comments", GenericRelation(Comment))
"""


@pytest.mark.parametrize(
    "server", ["postgres", *(pytest.param(it, marks=pytest.mark.slow) for it in ("mysql", "sqlite"))]
)
def test_other_peoples_apps(request, tmp_path, server):
    app = App(tmp_path, request.getfixturevalue(server.replace("sqlite", "postgres")), "django_apps")
    if server == "sqlite":
        app.env["DATABASES"] = SQLITE
    app.django("makemigrations", "shop", "--skip-checks")
    assert "Found 8 test" in app.django("test", "--noinput", "checks")


def test_migrate_draws_no_id_for_a_user_model(tmp_path, postgres):
    app = App(tmp_path, postgres)
    for command in (["makemigrations", "shop"], ["check", "--deploy", "--database", "default"], ["migrate"]):
        app.django(*command)
    assert postgres.query("SELECT count(*) FROM shop_user") == [(0,)] and leases.marks(postgres) == {}


def test_check_deploy_reports_unsafe_settings_without_a_database(tmp_path, postgres):
    app = App(tmp_path, postgres)
    app.env["DATABASES"] = json.dumps({"default": django_database(postgres, PORT=free_port())})

    def check(**variables):
        return dict(line.split(" ", 1) for line in app.python("-c", CHECK, **variables).splitlines())

    found = check(UNIFLAKE_NODE="random")
    assert "random" in found["uniflake.W001"] and "rest_framework" in found["uniflake.W002"]
    assert "Kubernetes" in check(DATABASES=SQLITE)["uniflake.E001"]
    with open(app.dir / "settings.py", "a") as settings, open(app.dir / "shop/models.py", "a") as models:
        settings.write("INSTALLED_APPS += ['uniflake.django']\n")
        models.write(NARROW)
    # This stands for the build tool of that name.
    (app.dir / "ninja").mkdir()
    (app.dir / "ninja/__init__.py").touch()
    [(name, message)] = check().items()
    assert name == "uniflake.W003" and "shop.Comment.object_id" in message
