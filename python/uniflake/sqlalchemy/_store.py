"""Makes each engine's database the store for its inserts, where no setting names a node or another store."""

import inspect
import logging
import os
import sys
from functools import cache
from typing import Any
from weakref import WeakKeyDictionary

from sqlalchemy import Connection, Dialect, Engine, event
from sqlalchemy.util import await_only

from .._drivers import describe
from .._native import IdGenerator, UniflakeError, _configurations, _generator_for, _prepare_store, _try_next_id

_TABLES = ("uniflake_leases", "leaf_alloc")
_NAMING_ARGUMENTS = {"host", "dbname", "database", "db", "service", "read_default_file", "read_default_group"}
_NAMING_VARIABLES = {"PGHOST", "PGDATABASE", "PGSERVICE"}

# Each engine has a dialect of its own, which its copies share.
_arguments: WeakKeyDictionary[Dialect, dict[str, Any]] = WeakKeyDictionary()
_generators: WeakKeyDictionary[Dialect, tuple[int, IdGenerator]] = WeakKeyDictionary()


@event.listens_for(Engine, "do_connect")
def _remember(dialect: Dialect, _record: object, _positional: object, arguments: dict[str, Any]) -> None:
    """Only here do `connect_args` show. The application's own listeners change this same dict afterwards."""
    _arguments[dialect] = arguments
    _generators.pop(dialect, None)
    if "alembic" in sys.modules:
        _follow_alembic()


def _describe(engine: Engine) -> str:
    dialect = engine.dialect
    arguments = dict(_arguments.get(dialect) or dialect.create_connect_args(engine.url)[1])
    has_variables = dialect in _arguments and dialect.name == "postgresql" and _NAMING_VARIABLES & os.environ.keys()
    is_named = (_NAMING_ARGUMENTS & arguments.keys() or has_variables) and "dsn" not in arguments
    # A driver's defaults could lead to another database than an engine's `creator` or DSN does.
    if not is_named and dialect.name != "sqlite":
        return "made by a creator or from a DSN"
    # asyncpg takes a function, for a password that expires.
    if callable(arguments.get("password")):
        password = arguments["password"]()
        arguments["password"] = await_only(password) if inspect.isawaitable(password) else password
    return describe(dialect.name, dialect.driver, arguments)


def _generator(engine: Engine) -> IdGenerator:
    dialect, configurations = engine.dialect, _configurations()
    known = _generators.get(dialect)
    if known is None or known[0] != configurations:
        known = _generators[dialect] = configurations, _generator_for(_describe(engine))
    return known[1]


def next_id(engine: Engine) -> int:
    try:
        return _draw(engine)
    except UniflakeError as error:
        is_fetched = len(engine.dialect.dispatch.do_connect) > 1 or callable(
            _arguments.get(engine.dialect, {}).get("password")
        )
        if not is_fetched or error.kind not in ("store", "config") or error.reason:
            raise
    # The application fetches a password for each connection, and the last one may have expired.
    pool = engine.pool.recreate()
    pool.connect().close()
    pool.dispose()
    return _draw(engine)


def _draw(engine: Engine) -> int:
    generator = _generator(engine)
    if engine.dialect.is_async:
        return _try_next_id(generator) or await_only(generator.next_id_async())
    return generator.next_id()


def prepare(connection: object) -> None:
    """An offline migration has no real connection, and an event loop is better left to wait at its first ID."""
    if isinstance(connection, Connection) and not connection.dialect.is_async and connection.dialect.name != "sqlite":
        _prepare_store(_generator(connection.engine))


@cache
def _follow_alembic() -> None:
    """Makes our table before a migration. Hides it from autogenerate, which would drop it, since no model has it."""
    from alembic import context, util
    from alembic.autogenerate import comparators
    from alembic.operations.ops import DropTableOp

    @event.listens_for(Engine, "engine_connect")
    def before_a_migration(connection: Connection) -> None:
        try:
            context.get_revision_argument()
        except (NameError, KeyError):
            # No command is running, or one that goes to no revision.
            return
        if connection.dialect.name in ("postgresql", "mysql", "mariadb"):
            _prepare_store(_generator(connection.engine))

    # Before Alembic 1.18 there are no priorities, and its own comparison comes first.
    last: dict[str, Any] = {"priority": util.DispatchPriority.LAST} if hasattr(util, "DispatchPriority") else {}

    @comparators.dispatch_for("schema", **last)
    def keep_our_tables(_context: object, upgrade: Any, _schemas: object) -> Any:
        upgrade.ops[:] = [op for op in upgrade.ops if not (isinstance(op, DropTableOp) and op.table_name in _TABLES)]

    for name in ("alembic.autogenerate.compare", "alembic.autogenerate.compare.tables"):
        logging.getLogger(name).addFilter(lambda record: not any(it in record.getMessage() for it in _TABLES))


if "alembic" in sys.modules:
    _follow_alembic()
