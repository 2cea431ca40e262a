"""Makes a SnowflakeField a GraphQL `ID`, which is a string, in strawberry-django."""

import strawberry
from strawberry_django.fields.types import field_type_map

from ._key import SnowflakeField


def register() -> None:
    field_type_map[SnowflakeField] = strawberry.ID
