"""More models, which test_python_shops.py installs beside the manual's Django application."""

import os

from django.db import models

from uniflake import PublicIds
from uniflake.django import PublicIdField, SnowflakeField

TAGS = PublicIds("tag", ["11" * 16, os.environ["ID_KEY"]])


class Public(models.Model):
    id = SnowflakeField(primary_key=True)
    public_id = PublicIdField(TAGS)

    class Meta:
        abstract = True


class Tag(Public):
    name = models.CharField(max_length=100)
    customers = models.ManyToManyField("shop.Customer", blank=True)


class Badge(Tag):
    pass


class Label(Tag):
    class Meta:
        proxy = True


class Note(models.Model):
    id = SnowflakeField(primary_key=True)
    tag = models.ForeignKey(Tag, models.CASCADE)
    also = models.ManyToManyField(Tag, related_name="mentions", blank=True)
    source = SnowflakeField(null=True, blank=True, unique=True)


class Reply(models.Model):
    id = SnowflakeField(primary_key=True)
    note = models.ForeignKey(Note, models.CASCADE, to_field="source")
