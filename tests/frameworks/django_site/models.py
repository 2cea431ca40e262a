"""More models, which test_python_shops.py installs beside the manual's Django application."""

import os

from django.db import models

from uniflake import PublicIds
from uniflake.django import SnowflakeField

# Under the third key, public IDs can start with what the admin's URLs use as an escape, such as `_22`.
TAGS = PublicIds("tag", ["11" * 16, "22" * 16, os.environ["ID_KEY"]])


class Tag(models.Model):
    id = SnowflakeField(primary_key=True, public=TAGS)
    name = models.CharField(max_length=100)
    customers = models.ManyToManyField("shop.Customer", blank=True)


class Note(models.Model):
    id = SnowflakeField(primary_key=True)
    tag = models.ForeignKey(Tag, models.CASCADE)
    also = models.ManyToManyField(Tag, related_name="mentions", blank=True)
    source = SnowflakeField(null=True, blank=True)
