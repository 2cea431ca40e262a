"""Lets django-filter make filters for a SnowflakeField."""

from importlib.util import find_spec

from django_filters import Filter, FilterSet

from ._forms import IdFormField
from ._key import SnowflakeField


class IdFilter(Filter):  # type: ignore[misc]
    field_class = IdFormField


def register() -> None:
    default = {"filter_class": IdFilter}
    FilterSet.FILTER_DEFAULTS[SnowflakeField] = default
    if find_spec("rest_framework"):
        from django_filters import rest_framework

        rest_framework.FilterSet.FILTER_DEFAULTS[SnowflakeField] = default
