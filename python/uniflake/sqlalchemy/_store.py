"""Makes each engine's database the store for its inserts, where no setting names a node or another store."""

import asyncio
import inspect
import logging
import os
import sys
from contextlib import closing
from functools import cache, lru_cache
from typing import Any

from sqlalchemy import Connection, Dialect, Engine, event
from sqlalchemy.util import await_only

from .._drivers import describe
from .._native import (
    IdGenerator,
    UniflakeError,
    _configurations,
    _generator_for,
    _next_spaced_id,
    _prepare_store,
    _try_next_id,
)

_TABLES = ("uniflake_leases", "leaf_alloc")
_NAMING_ARGUMENTS = {"host", "dbname", "database", "db", "service", "read_default_file", "read_default_group"}
_NAMING_VARIABLES = {"PGHOST", "PGDATABASE", "PGSERVICE"}

# Keys of a pooled connection's `info`. An engine's connections may lead to different tenants' databases.
_ARGUMENTS, _GENERATOR = "uniflake.arguments", "uniflake.generator"


@event.listens_for(Engine, "do_connect")
def _remember(_dialect: Dialect, record: Any, _positional: object, arguments: dict[str, Any]) -> None:
    """Only this event shows `connect_args`. The dict is not copied, since other listeners may change it later."""
    if record is not None:
        record.info[_ARGUMENTS] = arguments
    if "alembic" in sys.modules:
        _follow_alembic()


def _describe(connection: Connection) -> str:
    dialect, seen = connection.dialect, connection.info.get(_ARGUMENTS)
    arguments = dict(seen or dialect.create_connect_args(connection.engine.url)[1])
    has_variables = seen is not None and dialect.name == "postgresql" and _NAMING_VARIABLES & os.environ.keys()
    is_named = (_NAMING_ARGUMENTS & arguments.keys() or has_variables) and "dsn" not in arguments
    # A driver's defaults could lead to another database than an engine's `creator` or DSN does.
    if not is_named and dialect.name != "sqlite":
        return "made by a creator or from a DSN"
    # asyncpg takes a function, for a password that expires.
    if callable(arguments.get("password")):
        password = arguments["password"]()
        arguments["password"] = await_only(password) if inspect.isawaitable(password) else password
    return describe(dialect.name, dialect.driver, arguments)


@lru_cache(64)
def _shared_generator(_dialect: Dialect, database: str, _configuration: int) -> IdGenerator:
    return _generator_for(database)


def _generator(connection: Connection) -> IdGenerator:
    info, configuration = connection.info, _configurations()
    if _GENERATOR not in info or info[_GENERATOR][0] != configuration:
        info[_GENERATOR] = configuration, _shared_generator(connection.dialect, _describe(connection), configuration)
    generator: IdGenerator = info[_GENERATOR][1]
    return generator


def next_id(connection: Connection) -> int:
    try:
        return _draw(connection)
    except UniflakeError as error:
        has_listener = len(connection.dialect.dispatch.do_connect) > 1
        is_fetched = has_listener or callable(connection.info.get(_ARGUMENTS, {}).get("password"))
        if not is_fetched or error.kind not in ("store", "config") or error.reason:
            raise
    # The application fetches a password for each connection, and this one's may have expired.
    pool = connection.engine.pool.recreate()
    with closing(pool.connect()) as fresh:
        password = {name: it for name, it in fresh.info.get(_ARGUMENTS, {}).items() if name in ("password", "passwd")}
    pool.dispose()
    connection.info.get(_ARGUMENTS, {}).update(password)
    connection.info.pop(_GENERATOR, None)
    return _draw(connection)


def _draw(connection: Connection) -> int:
    generator, dialect = _generator(connection), connection.dialect
    if dialect.name in ("mysql", "mariadb"):
        if dialect.is_async:
            return await_only(asyncio.to_thread(_next_spaced_id, generator))
        return _next_spaced_id(generator)
    if dialect.is_async:
        return _try_next_id(generator) or await_only(generator.next_id_async())
    return generator.next_id()


def prepare(connection: object) -> None:
    """An offline migration has no real connection, and an event loop is better left to wait at its first ID."""
    if isinstance(connection, Connection) and not connection.dialect.is_async and connection.dialect.name != "sqlite":
        _prepare_store(_generator(connection))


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
            _prepare_store(_generator(connection))

    # Before Alembic 1.18 there are no priorities, and its own comparison comes first.
    last: dict[str, Any] = {"priority": util.DispatchPriority.LAST} if hasattr(util, "DispatchPriority") else {}

    @comparators.dispatch_for("schema", **last)
    def keep_our_tables(_context: object, upgrade: Any, _schemas: object) -> Any:
        upgrade.ops[:] = [op for op in upgrade.ops if not (isinstance(op, DropTableOp) and op.table_name in _TABLES)]

    for name in ("alembic.autogenerate.compare", "alembic.autogenerate.compare.tables"):
        logging.getLogger(name).addFilter(lambda record: not any(it in record.getMessage() for it in _TABLES))


if "alembic" in sys.modules:
    _follow_alembic()
