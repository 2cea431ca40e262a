from django.contrib.auth.models import AbstractUser
from django.contrib.contenttypes.fields import GenericForeignKey, GenericRelation
from django.contrib.contenttypes.models import ContentType
from django.db import models

from uniflake import PublicIds
from uniflake.django import PublicIdField, SnowflakeField


class User(AbstractUser):
    id = SnowflakeField(primary_key=True)
    public_id = PublicIdField(PublicIds("usr", ["11" * 16]))


class Generic(models.Model):
    content_type = models.ForeignKey(ContentType, models.CASCADE)
    subject = GenericForeignKey()

    class Meta:
        abstract = True


class Comment(Generic):
    object_id = models.PositiveBigIntegerField()


class Like(Generic):
    object_id = models.CharField(max_length=40)


class Order(models.Model):
    id = SnowflakeField(primary_key=True)
    public_id = PublicIdField(PublicIds("ord", ["11" * 16]))
    item = models.CharField(max_length=100)
    owner = models.ForeignKey(User, models.CASCADE, null=True, blank=True)
    watchers = models.ManyToManyField(User, related_name="watched", blank=True)
    comments = GenericRelation(Comment)
    likes = GenericRelation(Like)
