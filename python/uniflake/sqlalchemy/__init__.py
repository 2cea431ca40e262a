"""A column type and a primary key for SQLAlchemy 2, and a hook for Alembic."""

from typing import Any, Literal

from sqlalchemy import BigInteger, Column, Dialect, Insert, Table, TypeDecorator, event
from sqlalchemy.orm import MappedColumn, mapped_column

from .._native import InvalidInputError, PublicIds, _parse_key, next_id
from . import _store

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
        """A new ID as this type holds it. As a column's `default`, it leases its node from the engine's database."""
        return self._held(next_id())

    def _held(self, id: int) -> int | str:
        return self.public.encode(id) if self.public else id

    def coerce_compared_value(self, op: Any, value: Any) -> Any:
        """A query may compare with a number that is no ID, as in `Order.id > -1`."""
        return BigInteger() if type(value) is int and value < 0 and not self.public else self

    def process_bind_param(self, value: Any, dialect: Dialect) -> int | None:
        if value is None:
            return None
        return self.public.decode(value) if self.public else _parse_key(value)

    def process_result_value(self, value: Any, dialect: Dialect) -> Any:
        return self.public.encode(value) if self.public and value is not None else value


@event.listens_for(Column, "after_parent_attach")
def _give_the_default_its_engine(column: Any, _: object) -> None:
    """SQLAlchemy passes the statement's context only to a default that cannot be called without it."""
    default = getattr(getattr(column.default, "arg", None), "__wrapped__", None)
    kind = getattr(default, "__self__", None)
    if isinstance(kind, SnowflakeType):
        column.default.arg = lambda context: kind._held(_draw(context))


def _draw(context: Any) -> int:
    compiled, table = context.compiled, getattr(context.current_column, "table", None)
    statements = [compiled.statement, *(cte.element for cte in compiled.ctes or ())] if compiled else []
    for statement in statements:
        if isinstance(statement, Insert) and statement.select is not None and statement.table == table:
            raise InvalidInputError(
                "insert().from_select() would give all its rows one ID. Fetch the rows and pass them to insert(), "
                "or pass include_defaults=False if the database gives keys, as it does after `uniflake convert`"
            )
    return _store.next_id(context.root_connection)


@event.listens_for(Table, "after_create")
def _prepare_the_store(table: Table, connection: Any, **_: Any) -> None:
    if any(isinstance(column.type, SnowflakeType) for column in table.columns):
        _store.prepare(connection)


def primary_key(*, public: PublicIds | None = None, **options: Any) -> MappedColumn[Any]:
    """A primary key that draws its ID when the row is inserted. `options` go to `mapped_column`."""
    kind = SnowflakeType(public)
    return mapped_column(kind, primary_key=True, autoincrement=False, insert_default=kind.next_id, **options)


def render_item(kind: str, item: object, context: Any) -> str | Literal[False]:
    """For Alembic's `context.configure(render_item=...)`. Migrations then name a plain BigInteger."""
    if kind == "type" and isinstance(item, SnowflakeType):
        return f"{context.opts['sqlalchemy_module_prefix'] or ''}BigInteger()"
    return False
