"""The variable KEY names the keys' field, and OPTIONS holds its other arguments."""

import json
import os

from django.db import models

import uniflake.django


def key():
    kind = getattr(uniflake.django, os.environ["KEY"], None) or getattr(models, os.environ["KEY"])
    return kind(primary_key=True, **json.loads(os.environ.get("OPTIONS", "{}")))


class Customer(models.Model):
    id = key()


class Order(models.Model):
    id = key()
    item = models.CharField(max_length=20)
    customer = models.ForeignKey(Customer, models.CASCADE)
    watchers = models.ManyToManyField(Customer, related_name="+")


class Invoice(models.Model):
    order = models.OneToOneField(Order, models.CASCADE, primary_key=True, db_constraint=False)


class Reminder(models.Model):
    invoice = models.ForeignKey(Invoice, models.CASCADE)
