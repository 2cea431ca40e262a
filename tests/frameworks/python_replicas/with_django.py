"""`drop` drops every table, as django-extensions' `reset_schema` does. `serve` forks the machines."""

import sys

import django
import machines
from django.apps import apps
from django.db import Error, connection


def save(report):
    order = apps.get_model("shop.Order")()
    report(order.id)
    try:
        order.save()
    except Error:
        connection.close()
        raise


django.setup()
if sys.argv[1] == "drop":
    with connection.constraint_checks_disabled(), connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f"DROP TABLE {table} CASCADE")
else:
    machines.serve(save, Error)
