"""Makes the `AlterField` from an automatic key to a SnowflakeField convert the table, as `uniflake convert` does.

By itself Django would drop the identity or the AUTO_INCREMENT, and the inserts of replicas that still run the old
code would fail. A field has no say in how it is altered, so the schema editor's `alter_field` is wrapped. That also
covers `sqlmigrate` and migrations that are written by hand.
"""

import time
from contextlib import ExitStack, suppress
from copy import copy
from typing import Any

from django.apps import apps
from django.core.management import CommandError
from django.core.management.color import no_style
from django.db import DatabaseError, OperationalError, models, transaction
from django.db.backends.base import schema

from .._native import UniflakeError, _conversion
from ._key import SnowflakeField

_ENGINES = {"postgresql": "postgres", "mysql": "mysql"}
_LOCK_WAIT_TIMEOUT = 1205
_usual_alter_field = schema.BaseDatabaseSchemaEditor.alter_field


def _is_key(field: Any) -> bool:
    return isinstance(field, SnowflakeField) and field.primary_key


def _changed(field: Any, **attributes: Any) -> Any:
    field = copy(field)
    vars(field).update(attributes)
    return field


def _under_old_name(new: Any, old: Any) -> Any:
    """The new field with the old one's column and comment, so that Django finds no other change to make."""
    return _changed(new, column=old.column, db_column=old.db_column, db_comment=old.db_comment)


def _relations(old: Any, new: Any) -> list[tuple[Any, Any]]:
    """The foreign keys that hold a key's values, as they are before and after."""
    return [(one.field, other.field) for one, other in schema._related_non_m2m_objects(old, new)]  # type: ignore[attr-defined]


class _Table:
    """The table whose key is altered, on the migration's own connection."""

    def __init__(self, editor: Any, model: Any) -> None:
        self.editor, self.connection, self.model = editor, editor.connection, model
        self.name, self.quoted = model._meta.db_table, editor.quote_name(model._meta.db_table)
        self.is_postgres = self.connection.vendor == "postgresql"
        self.all_names = self.connection.introspection.table_names()
        # `sqlmigrate` may be asked before the table is made.
        self.exists = not editor.collect_sql or self.name in self.all_names

    def rows(self, sql: str) -> list[list[str]]:
        """The core reads the schema through this."""
        with self.connection.cursor() as cursor:
            cursor.execute(sql)
            rows = cursor.fetchall()
        return [["" if it is None else it.decode() if isinstance(it, bytes) else str(it) for it in row] for row in rows]

    def largest(self, key: Any) -> int | None:
        [[text]] = self.rows(f"SELECT MAX({self.editor.quote_name(key.column)}) FROM {self.quoted}")
        return int(text) if text else None

    def convert(self, old: Any, new: Any) -> None:
        if not self.exists:
            self.editor.collected_sql.append("-- uniflake writes this SQL from the table, which is not there yet.")
            return
        try:
            statements = _conversion(_ENGINES[self.connection.vendor], self.name, self)
        except UniflakeError as error:
            # Settings that rule a conversion out must not keep a new database from being built.
            if self.largest(old) is None:
                return _usual_alter_field(self.editor, self.model, old, new)
            raise CommandError(
                f"{error}. To change the key anyway, stop every writer that brings no key, and migrate the field "
                "to BigIntegerField(primary_key=True) first."
            ) from error
        if self.is_postgres:
            with transaction.atomic(self.connection.alias):
                self._lock_postgres()
                for sql in statements:
                    self.editor.execute(sql, None)
                self._widen_unconstrained(old, new)
        else:
            if statements:
                self._run_mysql(*statements)
            self._widen_unconstrained(old, new)
        self.alter(_under_old_name(new, old), new)

    def _lock_postgres(self) -> None:
        """Takes at once every lock that this app's conversions need, since a migration keeps them until it ends.

        Taken one by one, they would deadlock with a client's transaction that writes to two of the tables.
        """
        names = set()
        for model in self.model._meta.apps.get_app_config(self.model._meta.app_label).get_models():
            key, is_next = model._meta.pk, model._meta.db_table == self.name
            with suppress(LookupError):
                is_next = is_next or _is_key(apps.get_model(model._meta.label)._meta.pk)
            if is_next and isinstance(key, models.AutoField):
                narrow = [] if isinstance(key, models.BigAutoField) else _relations(key, key)
                names |= {model._meta.db_table, *(field.model._meta.db_table for field, _ in narrow)}
        tables = [self.editor.quote_name(name) for name in sorted(names & {self.name, *self.all_names})]
        if not tables or self.editor.collect_sql:
            return
        [[usual_timeout]] = self.rows("SHOW lock_timeout")
        for attempts_left in reversed(range(100)):
            try:
                with transaction.atomic(self.connection.alias), self.connection.cursor() as cursor:
                    cursor.execute("SET LOCAL lock_timeout = '200ms'")
                    cursor.execute(f"LOCK {', '.join(tables)}")
                    cursor.execute("SELECT set_config('lock_timeout', %s, true)", [usual_timeout])
                return
            except OperationalError:
                if not attempts_left:
                    raise
            # Clients may take their locks in the other order.
            tables.reverse()
            time.sleep(0.4)

    def _lock_mysql(self, sql: str) -> Any:
        """A LOCK TABLES that waits can deadlock with a client's transaction, and the server then ends the client's.

        So on MariaDB this tries for a minute to find all the tables free. MySQL has no way to try without waiting.
        """
        if self.editor.collect_sql or not self.connection.mysql_is_mariadb:
            return self.editor.execute(sql, None)
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline:
            try:
                return self.editor.execute(f"{sql} NOWAIT", None)
            except OperationalError as error:
                if error.args[0] != _LOCK_WAIT_TIMEOUT:
                    raise
            time.sleep(0.005)
        raise CommandError(f"{self.name} or a table that refers to it stayed in use; migrate when they are quieter")

    def _run_mysql(self, lock: str, *statements: str) -> None:
        """MySQL cannot roll back. After a failure, the rest still puts the foreign keys back and unlocks."""
        self._lock_mysql(lock)
        failures = []
        for sql in statements:
            try:
                self.editor.execute(sql, None)
            except DatabaseError as error:
                failures.append(f"{sql}; -- {error}")
        if failures:
            heading = f"{self.name} is partly converted. Run these statements, which failed, and migrate again:"
            raise CommandError("\n".join([heading, *failures]))

    def _widen_unconstrained(self, old: Any, new: Any) -> None:
        """The core finds foreign keys by their constraints, which `db_constraint=False` leaves out."""
        for before, after in _relations(old, new):
            was, will_be = before.db_parameters(self.connection), after.db_parameters(self.connection)
            is_narrow = was["type"] != will_be["type"] and after.model._meta.db_table in self.all_names
            if not is_narrow or self.editor._constraint_names(after.model, [after.column], foreign_key=True):
                continue
            with ExitStack() as stack:
                if not self.is_postgres:
                    names = {field.model._meta.db_table for _, field in [(before, after), *_relations(before, after)]}
                    self._lock_mysql("LOCK TABLES " + ", ".join(f"{self.editor.quote_name(it)} WRITE" for it in names))
                    stack.callback(self.editor.execute, "UNLOCK TABLES")
                self.editor._alter_field(after.model, before, after, was["type"], will_be["type"], was, will_be)

    def _sequence(self, key: Any) -> dict[str, str] | None:
        """What gives keys to rows that bring none, if the table has been converted."""
        with self.connection.cursor() as cursor:
            found = self.connection.introspection.get_sequences(cursor, self.name) if self.exists else []
        return next((it for it in found if it["column"] == key.column), None)

    def alter(self, old: Any, new: Any) -> None:
        """Changes a SnowflakeField. The database goes on giving keys wherever the new field can hold them."""
        sequence = self._sequence(old)
        is_automatic = isinstance(new, models.AutoField)
        is_kept = _is_key(new) or isinstance(new, models.BigAutoField)
        if is_automatic and self.exists:
            largest = self.largest(old) or 0
            if largest > self.connection.ops.integer_field_range(new.get_internal_type())[1]:
                raise CommandError(
                    f"{self.name} has the key {largest}, which its {type(new).__name__} cannot hold. The table "
                    "works with an automatic key as it is, so pass --fake, or make the field a BigAutoField."
                )
        if sequence and not self.is_postgres:
            # MySQL's MODIFY drops whatever it does not repeat.
            automatic = {"db_type": models.BigAutoField().db_type}
            old, new = _changed(old, **automatic), _changed(new, **automatic) if is_kept else new
        elif sequence and is_kept:
            old = _under_old_name(new, old)
        elif sequence:
            self.editor.execute(f"DROP SEQUENCE {self.editor.quote_name(sequence['name'])} CASCADE", None)
        _usual_alter_field(self.editor, self.model, old, new)
        if is_automatic and not (sequence and is_kept):
            # A new identity starts at 1.
            for sql in self.connection.ops.sequence_reset_sql(no_style(), [new.model]):
                self.editor.execute(sql, None)


def _alter_field(self: Any, model: Any, old_field: Any, new_field: Any, strict: bool = False) -> None:
    is_ours = self.connection.vendor in _ENGINES
    if is_ours and isinstance(old_field, models.AutoField) and _is_key(new_field):
        _Table(self, model).convert(old_field, new_field)
    elif is_ours and _is_key(old_field):
        _Table(self, model).alter(old_field, new_field)
    else:
        _usual_alter_field(self, model, old_field, new_field, strict)


def register() -> None:
    schema.BaseDatabaseSchemaEditor.alter_field = _alter_field  # type: ignore[method-assign]
