"""The model field that holds an ID."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

from django.core.exceptions import ValidationError
from django.db import models
from django.db.models.query_utils import DeferredAttribute

from .._native import InvalidInputError, _next_spaced_id, _parse_key, next_id
from . import _store
from ._forms import IdFormField

if TYPE_CHECKING:
    _Field = models.Field[Any, Any]
else:
    _Field = models.Field

_NO_PUBLIC = """SnowflakeField takes no `public`. Keep the key plain, and give its public text a field of its own, \
which needs no migration:
    id = SnowflakeField(primary_key=True)
    public_id = uniflake.django.PublicIdField(ids)
Then show and look up public_id in serializers and views, since pk and foreign keys hold the plain ID."""


def _draw() -> int:
    """A key is drawn before its row's database is known, so it is spaced if any of them is MySQL."""
    return _next_spaced_id(None) if _store.has_mysql() else next_id()


class _Undrawn:
    """A new instance's key until it is first read. Django's checks make instances, and must need no database."""

    @cached_property
    def id(self) -> int:
        return _draw()

    def __reduce__(self) -> Any:
        return int, (self.id,)


class _Key(DeferredAttribute):
    def __get__(self, instance: Any, cls: Any = None) -> Any:
        value = super().__get__(instance, cls)
        if isinstance(value, _Undrawn):
            value = instance.__dict__[self.field.attname] = value.id
        return value

    def __set__(self, instance: Any, value: Any) -> None:
        instance.__dict__[self.field.attname] = value


# It does not extend IntegerField, since other apps write those to JSON as numbers.
class SnowflakeField(_Field):
    """A BIGINT that holds an ID. As a primary key it draws its own, when that is first read or saved."""

    __module__ = "uniflake.django"  # Migrations name it by this.
    description = "Snowflake ID"
    empty_strings_allowed = False

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if kwargs.pop("public", None):
            raise TypeError(_NO_PUBLIC)
        self._draws = bool(kwargs.get("primary_key")) and "default" not in kwargs
        if self._draws:
            kwargs["default"] = _draw
        kwargs.setdefault("editable", not kwargs.get("primary_key"))
        super().__init__(*args, **kwargs)

    def contribute_to_class(self, *args: Any, **kwargs: Any) -> None:
        _store.register()
        if self._draws:
            self.descriptor_class = _Key
        super().contribute_to_class(*args, **kwargs)

    def get_default(self) -> Any:
        return _Undrawn() if self._draws else super().get_default()

    def get_pk_value_on_save(self, instance: Any) -> Any:
        return _draw() if self._draws else super().get_pk_value_on_save(instance)

    def deconstruct(self) -> Any:
        name, path, args, kwargs = super().deconstruct()
        if self._draws:
            del kwargs["default"]
        if self.primary_key and kwargs.pop("editable", True):
            kwargs["editable"] = True
        return name, path, args, kwargs

    def get_internal_type(self) -> str:
        return "BigIntegerField"

    def to_python(self, value: Any) -> int | None:
        try:
            return None if value is None else _parse_key(value)
        except InvalidInputError as error:
            raise ValidationError(str(error), code="invalid") from error

    def get_prep_value(self, value: Any) -> int | None:
        """A query may compare with any int, as in `pk__gt=-1`."""
        value = value.id if isinstance(value, _Undrawn) else super().get_prep_value(value)
        return value if value is None or type(value) is int else _parse_key(value)

    def get_db_prep_value(self, value: Any, connection: Any, prepared: bool = False) -> float | None:
        id = self.get_prep_value(value)
        if id is None or abs(id) < 2**63:
            return id
        # Any number past a BIGINT compares alike. SQLite takes one only as a float, which it compares exactly.
        beyond = 2**64 if id > 0 else -(2**64)
        return float(beyond) if connection.vendor == "sqlite" else beyond

    def get_db_prep_save(self, value: Any, connection: Any) -> Any:
        return super().get_db_prep_save(_parse_key(value) if type(value) is int else value, connection)

    def formfield(self, *args: Any, **kwargs: Any) -> Any:
        return super().formfield(*args, **{"form_class": IdFormField, **kwargs})


def holds_ids(field: Any) -> bool:
    """Whether a model's field is a SnowflakeField, or refers to one through any chain of relations."""
    while field is not None and field.related_model:
        field = field.target_field if isinstance(field, models.ForeignKey) else field.related_model._meta.pk
    return isinstance(field, SnowflakeField)
