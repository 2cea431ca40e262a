"""A model field and a path converter for Django. As an installed app, it also sets REST framework up."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from django.core.exceptions import ValidationError
from django.db import models
from django.db.models.query_utils import DeferredAttribute

from .._native import InvalidInputError, PublicIds, _parse_key, next_id
from . import _store
from ._forms import IdFormField

__all__ = ["SnowflakeField", "id_converter"]

if TYPE_CHECKING:
    _Field = models.Field[Any, Any]
else:
    _Field = models.Field


def _read(value: Any, public: PublicIds | None) -> int | str:
    """Checks an ID, and gives it as a model holds it: an int, or the public text under the newest key."""
    return public.encode(public.decode(value)) if public else _parse_key(value)


class _Undrawn:
    """A new instance's key until it is first read. Django's checks make instances, and must need no database."""

    def __init__(self, draw: Callable[[], int | str]) -> None:
        self._draw = draw

    @cached_property
    def id(self) -> int | str:
        return self._draw()

    def __reduce__(self) -> Any:
        return type(self.id), (self.id,)


class _Key(DeferredAttribute):
    def __get__(self, instance: Any, cls: Any = None) -> Any:
        value = super().__get__(instance, cls)
        if isinstance(value, _Undrawn):
            value = instance.__dict__[self.field.attname] = value.id
        return value

    def __set__(self, instance: Any, value: Any) -> None:
        instance.__dict__[self.field.attname] = value


class SnowflakeField(_Field):
    """A BIGINT that holds an ID. As a primary key it draws its own, when that is first read or saved.

    With `public`, the attribute and the foreign keys to it hold the public text, and lookups take nothing else. The
    column still holds the plain ID.
    """

    description = "Snowflake ID"
    empty_strings_allowed = False

    def __init__(self, *args: Any, public: PublicIds | None = None, **kwargs: Any) -> None:
        self.public = public
        self._draws = bool(kwargs.get("primary_key")) and "default" not in kwargs
        if self._draws:
            kwargs["default"] = self._draw
        kwargs.setdefault("editable", not kwargs.get("primary_key"))
        super().__init__(*args, **kwargs)

    def _draw(self) -> int | str:
        return self.public.encode(next_id()) if self.public else next_id()

    def contribute_to_class(self, *args: Any, **kwargs: Any) -> None:
        _store.register()
        if self._draws:
            self.descriptor_class = _Key
        super().contribute_to_class(*args, **kwargs)

    def get_default(self) -> Any:
        return _Undrawn(self._draw) if self._draws else super().get_default()

    def get_pk_value_on_save(self, instance: Any) -> Any:
        return self._draw() if self._draws else super().get_pk_value_on_save(instance)

    def deconstruct(self) -> Any:
        """Leaves `public` out, so that no key reaches a migration."""
        name, path, args, kwargs = super().deconstruct()
        if self._draws:
            del kwargs["default"]
        if self.primary_key and kwargs.pop("editable", True):
            kwargs["editable"] = True
        return name, path, args, kwargs

    def get_internal_type(self) -> str:
        return "BigIntegerField"

    def to_python(self, value: Any) -> int | str | None:
        try:
            # A fixture from before the model had public IDs holds ints. Forms and URLs only ever give text.
            if self.public and isinstance(value, int):
                return self.public.encode(value)
            return None if value is None else _read(value, self.public)
        except InvalidInputError as error:
            raise ValidationError(str(error), code="invalid") from error

    def get_prep_value(self, value: Any) -> int | str | None:
        # Related managers compare this with attributes, so public text is decoded only in the next step.
        value = value.id if isinstance(value, _Undrawn) else super().get_prep_value(value)
        return None if value is None else _read(value, self.public)

    def get_db_prep_value(self, value: Any, connection: Any, prepared: bool = False) -> int | None:
        if value is None:
            return None
        value = value.id if isinstance(value, _Undrawn) else value
        # To prefetch a many-to-many relation, Django passes the column's own ints through here again.
        return self.public.decode(value) if self.public and not isinstance(value, int) else _parse_key(value)

    def get_db_converters(self, connection: Any) -> list[Any]:
        public = self.public
        return [lambda id, *_: None if id is None else public.encode(id)] if public else []

    def formfield(self, *args: Any, **kwargs: Any) -> Any:
        if self.choices is None and "form_class" not in kwargs:
            kwargs |= {"form_class": IdFormField, "read": self.to_python}
        return super().formfield(*args, **kwargs)


def id_converter(public: PublicIds | None = None) -> type[Any]:
    """A class for `django.urls.register_converter`. A path with a malformed ID does not match, and so gives 404."""

    class IdConverter:
        regex = "[^/]+"

        def to_python(self, text: str) -> int | str:
            return _read(text, public)

        def to_url(self, id: int | str) -> str:
            return str(_read(id, public))

    return IdConverter


_store.register()
