"""Model fields and a path converter for Django. As an installed app, it also sets other apps up for the fields."""

from typing import Any

from .._native import PublicIds, _parse_key
from . import _checks, _migrations, _store
from ._key import SnowflakeField
from ._public import PublicIdField

__all__ = ["PublicIdField", "SnowflakeField", "id_converter"]


def id_converter(public: PublicIds | None = None) -> type[Any]:
    """A class for `django.urls.register_converter`. A path with a malformed ID does not match, and so gives 404.

    The view gets an int, or with `public` the text for a `PublicIdField`.
    """

    def read(value: Any) -> int | str:
        return public.encode(public.decode(value)) if public else _parse_key(value)

    class IdConverter:
        regex = "[^/]+"

        def to_python(self, text: str) -> int | str:
            return read(text)

        def to_url(self, id: int | str) -> str:
            return str(read(id))

    return IdConverter


_checks.register()
_migrations.register()
_store.register()
