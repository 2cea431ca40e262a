"""Makes every ModelSerializer write IDs, and the foreign keys to them, as strings."""

from typing import Any

from django.core.exceptions import FieldDoesNotExist
from django.db import models
from rest_framework import serializers

from .._native import InvalidInputError
from . import SnowflakeField


class IdField(serializers.CharField):
    """A CharField, so that schema generators describe it as a string."""

    def __init__(self, *, target: SnowflakeField, **kwargs: Any) -> None:
        self._target = target
        super().__init__(**kwargs)

    def run_validation(self, data: Any = serializers.empty) -> Any:
        return super().run_validation(None if data == "" else data)

    def to_internal_value(self, data: Any) -> Any:
        try:
            return self._target.get_prep_value(data)
        except InvalidInputError as error:
            raise serializers.ValidationError(str(error), code="invalid") from error


def _target_of(model: type[models.Model], name: str) -> SnowflakeField | None:
    """The SnowflakeField whose values a serializer's field holds, through any chain of relations."""
    try:
        field: Any = model._meta.pk if name == "pk" else model._meta.get_field(name)
    except FieldDoesNotExist:
        # A reverse relation is named by its accessor, as in `order_set`.
        field = next((it for it in model._meta.related_objects if it.get_accessor_name() == name), None)
    while field is not None and field.related_model:
        field = field.target_field if isinstance(field, models.ForeignKey) else field.related_model._meta.pk
    return field if isinstance(field, SnowflakeField) else None


def register() -> None:
    """REST framework has a table for a model's own fields but none for relations, so `build_field` is wrapped."""
    serializers.ModelSerializer.serializer_field_mapping[SnowflakeField] = IdField
    build = serializers.ModelSerializer.build_field

    def build_field(self: Any, field_name: str, info: Any, model_class: Any, nested_depth: int) -> Any:
        kind, options = build(self, field_name, info, model_class, nested_depth)
        if target := _target_of(model_class, field_name):
            if issubclass(kind, serializers.PrimaryKeyRelatedField):
                options["pk_field"] = IdField(target=target)
            elif kind is IdField:
                options.pop("allow_blank", None)
                options["target"] = target
            elif kind is serializers.ReadOnlyField:
                # This is a foreign key's column, as in `customer_id`.
                return IdField, {"target": target, "read_only": True}
        return kind, options

    serializers.ModelSerializer.build_field = build_field  # type: ignore[method-assign]
