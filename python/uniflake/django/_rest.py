"""Makes every ModelSerializer write IDs, and the foreign keys to them, as strings."""

from typing import Any

from django.core.exceptions import FieldDoesNotExist
from rest_framework import serializers

from .._native import InvalidInputError, _parse_key
from ._key import SnowflakeField, holds_ids


class IdField(serializers.CharField):
    """A CharField, so that schema generators describe it as a string."""

    def run_validation(self, data: Any = serializers.empty) -> Any:
        return super().run_validation(None if data == "" else data)

    def to_internal_value(self, data: Any) -> Any:
        try:
            return _parse_key(data)
        except InvalidInputError as error:
            raise serializers.ValidationError(str(error), code="invalid") from error


def _follow(model: Any, names: list[str]) -> Any:
    """The model field at the end of a path of attributes, or None."""
    field = None
    for name in names:
        if model is None:
            return None
        try:
            field = model._meta.pk if name == "pk" else model._meta.get_field(name)
        except FieldDoesNotExist:
            # A reverse relation is named by its accessor, as in `order_set`.
            field = next((it for it in model._meta.related_objects if it.get_accessor_name() == name), None)
        model = field and field.related_model
    return field


def _with_strings(field: Any, model: Any, path: list[str]) -> Any:
    inner = getattr(field, "child_relation", field)
    if isinstance(inner, serializers.PrimaryKeyRelatedField):
        if inner.pk_field is None and holds_ids(_follow(model, path)):
            inner.pk_field = IdField()
    elif isinstance(inner, serializers.SlugRelatedField):
        if holds_ids(_follow(model, path + str(inner.slug_field).split("__"))):
            slug_of = inner.to_representation
            inner.to_representation = lambda obj: None if (id := slug_of(obj)) is None else str(id)  # type: ignore[method-assign]
    elif type(field) is serializers.ReadOnlyField and holds_ids(_follow(model, path)):
        return IdField(**{**field._kwargs, "read_only": True})  # type: ignore[attr-defined]
    return field


def register() -> None:
    """REST framework has a table for a model's own fields, but no hook for relations short of a base class that
    every serializer must remember to use. So `get_fields` is wrapped."""
    serializers.ModelSerializer.serializer_field_mapping[SnowflakeField] = IdField
    usual = serializers.ModelSerializer.get_fields

    def get_fields(self: Any) -> Any:
        fields = usual(self)
        for name, field in fields.items():
            fields[name] = _with_strings(field, self.Meta.model, str(field.source or name).split("."))
        return fields

    serializers.ModelSerializer.get_fields = get_fields  # type: ignore[method-assign]
