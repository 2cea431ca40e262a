"""Makes django-ninja's ModelSchema write IDs, and the relations to them, as strings."""

import warnings
from typing import Any

from ninja.orm import fields
from pydantic import TypeAdapter
from pydantic_core import CoreSchema, core_schema

from .._native import _parse_key
from ..pydantic import Snowflake
from ._key import SnowflakeField


class Id:
    """A pydantic type that takes an ID or a model's instance, and gives an int."""

    def __init_subclass__(cls) -> None:
        # For a many-to-many relation, ninja derives a class whose own schema would give numbers.
        for name in {"__get_pydantic_core_schema__", "__get_pydantic_json_schema__"} & vars(cls).keys():
            delattr(cls, name)

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> CoreSchema:
        as_text = core_schema.plain_serializer_function_ser_schema(str, when_used="unless-none")
        return core_schema.no_info_plain_validator_function(
            lambda value: _parse_key(getattr(value, "pk", value)), serialization=as_text
        )

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: CoreSchema, handler: Any) -> dict[str, Any]:
        return TypeAdapter(Snowflake).json_schema()


def register() -> None:
    if hasattr(fields, "FIELD_CLASS_TYPES"):
        fields.register_field(SnowflakeField, Id)
    else:
        warnings.warn("this django-ninja writes a SnowflakeField as a JSON number; 1.8 writes a string", stacklevel=1)
