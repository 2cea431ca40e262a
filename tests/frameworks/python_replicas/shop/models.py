from django.contrib.auth.models import AbstractUser
from django.db import models

from uniflake.django import SnowflakeField


class User(AbstractUser):
    id = SnowflakeField(primary_key=True)


class Order(models.Model):
    id = SnowflakeField(primary_key=True)
