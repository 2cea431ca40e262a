"""Makes each engine's database the store for its inserts, where no setting names a node or another store."""

import logging
import sys
from functools import cache
from typing import Any
from weakref import WeakKeyDictionary

from sqlalchemy import Connection, Dialect, Engine, event
from sqlalchemy.util import await_only

from .._drivers import describe
from .._native import IdGenerator, _configurations, _generator_for, _prepare_store, _try_next_id

_TABLES = ("uniflake_leases", "leaf_alloc")

# Each engine has a dialect of its own, which its copies share.
_arguments: WeakKeyDictionary[Dialect, dict[str, Any]] = WeakKeyDictionary()
_generators: WeakKeyDictionary[Dialect, tuple[int, IdGenerator]] = WeakKeyDictionary()


@event.listens_for(Engine, "do_connect")
def _remember(dialect: Dialect, _record: object, _positional: object, arguments: dict[str, Any]) -> None:
    """Only here do `connect_args` show. The application's own listeners change this same dict afterwards."""
    _arguments[dialect] = arguments
    _generators.pop(dialect, None)
    if "alembic" in sys.modules:
        _hide_from_alembic()


def _generator(engine: Engine) -> IdGenerator:
    dialect, configurations = engine.dialect, _configurations()
    known = _generators.get(dialect)
    if known is None or known[0] != configurations:
        arguments = _arguments.get(dialect) or dialect.create_connect_args(engine.url)[1]
        # A driver's defaults could lead to another database than an engine's `creator` or DSN does.
        is_named = dialect.name == "sqlite" or {"host", "dbname", "database", "db", "service"} & arguments.keys()
        text = describe(dialect.name, dialect.driver, arguments) if is_named else "made by a creator or from a DSN"
        known = _generators[dialect] = configurations, _generator_for(text)
    return known[1]


def next_id(engine: Engine) -> int:
    generator = _generator(engine)
    if engine.dialect.is_async:
        return _try_next_id(generator) or await_only(generator.next_id_async())
    return generator.next_id()


def prepare(connection: object) -> None:
    """An offline migration has no real connection, and an event loop is better left to wait at its first ID."""
    if isinstance(connection, Connection) and not connection.dialect.is_async and connection.dialect.name != "sqlite":
        _prepare_store(_generator(connection.engine))


@cache
def _hide_from_alembic() -> None:
    """Autogenerate would propose to drop our tables, since no model has them."""
    from alembic import util
    from alembic.autogenerate import comparators
    from alembic.operations.ops import DropTableOp

    # Before Alembic 1.18 there are no priorities, and its own comparison comes first.
    last: dict[str, Any] = {"priority": util.DispatchPriority.LAST} if hasattr(util, "DispatchPriority") else {}

    @comparators.dispatch_for("schema", **last)
    def keep_our_tables(_context: object, upgrade: Any, _schemas: object) -> Any:
        upgrade.ops[:] = [op for op in upgrade.ops if not (isinstance(op, DropTableOp) and op.table_name in _TABLES)]

    for name in ("alembic.autogenerate.compare", "alembic.autogenerate.compare.tables"):
        logging.getLogger(name).addFilter(lambda record: not any(it in record.getMessage() for it in _TABLES))


if "alembic" in sys.modules:
    _hide_from_alembic()
