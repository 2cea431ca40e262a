"""A column type and a primary key for SQLAlchemy 2, and a hook for Alembic."""

from typing import Any, Literal

from sqlalchemy import BigInteger, Dialect, TypeDecorator
from sqlalchemy.orm import MappedColumn, mapped_column

from ._native import PublicIds, _parse_key, next_id

__all__ = ["SnowflakeType", "primary_key", "render_item"]


class SnowflakeType(TypeDecorator[Any]):
    """A BIGINT that holds an ID. A foreign key with no type of its own takes this one.

    With `public`, Python sees the public text, and statements take nothing else. The column still holds the plain ID.
    """

    impl = BigInteger
    cache_ok = True

    # The statement cache tells two types apart by the attributes that are named after positional parameters.
    def __init__(self, public: PublicIds | None = None) -> None:
        super().__init__()
        self.public = public

    @property
    def python_type(self) -> type:
        return str if self.public else int

    def next_id(self) -> int | str:
        """A new ID as this type holds it, for a column's `default`."""
        return self.public.encode(next_id()) if self.public else next_id()

    def process_bind_param(self, value: Any, dialect: Dialect) -> int | None:
        if value is None:
            return None
        return self.public.decode(value) if self.public else _parse_key(value)

    def process_result_value(self, value: Any, dialect: Dialect) -> Any:
        return self.public.encode(value) if self.public and value is not None else value


def primary_key(*, public: PublicIds | None = None, **options: Any) -> MappedColumn[Any]:
    """A primary key that draws its ID when the row is inserted. `options` go to `mapped_column`."""
    kind = SnowflakeType(public)
    return mapped_column(kind, primary_key=True, autoincrement=False, insert_default=kind.next_id, **options)


def render_item(kind: str, item: object, context: Any) -> str | Literal[False]:
    """For Alembic's `context.configure(render_item=...)`. Migrations then name a plain BigInteger."""
    if kind == "type" and isinstance(item, SnowflakeType):
        return f"{context.opts['sqlalchemy_module_prefix'] or ''}BigInteger()"
    return False
