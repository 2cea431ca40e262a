"""Types of IDs for pydantic 2, and so for FastAPI."""

from dataclasses import dataclass
from typing import Annotated, Any, TypeAlias

from pydantic import PlainSerializer, PlainValidator, SerializationInfo, WithJsonSchema
from pydantic_core import CoreSchema, core_schema

from ._native import PublicIds, _parse_key

__all__ = ["Public", "Snowflake"]


def _write(id: int, info: SerializationInfo) -> Any:
    # django-ninja dumps a response as Python values, with this context, and writes the JSON itself.
    is_response = isinstance(info.context, dict) and "response_status" in info.context
    return str(id) if info.mode_is_json() or is_response else id


Snowflake: TypeAlias = Annotated[
    int,
    PlainValidator(_parse_key),
    PlainSerializer(_write, when_used="unless-none"),
    WithJsonSchema({"type": "string", "pattern": "^[0-9]+$", "examples": ["1541815603606036480"]}),
]
"""An int in Python and a string in JSON. It takes either, below 2**63, and refuses a float."""


@dataclass(frozen=True)
class Public:
    """As `Annotated[str, Public(ids)]`, a public ID: its text in Python and in JSON.

    An int is refused even from Python, because FastAPI validates a request's JSON as Python values.
    """

    ids: PublicIds

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> CoreSchema:
        return core_schema.no_info_after_validator_function(self._read, core_schema.str_schema())

    def __get_pydantic_json_schema__(self, schema: CoreSchema, handler: Any) -> dict[str, Any]:
        return {"type": "string", "pattern": f"^{self.ids.prefix}_"}

    def _read(self, text: str) -> str:
        """Text under an older key becomes that under the newest, so that equal IDs compare equal."""
        return self.ids.encode(self.ids.decode(text))
