"""The model field that shows a key as its public text."""

from typing import TYPE_CHECKING, Any

from django.core.exceptions import EmptyResultSet
from django.db import models
from django.db.models import lookups

from .._native import InvalidInputError, PublicIds

if TYPE_CHECKING:
    _CharField = models.CharField[str, str]
else:
    _CharField = models.CharField

# Stands in a query for a text that is no public ID. No key is this small.
_MALFORMED = -(2**63)


def _strict(lookup: Any) -> Any:
    class Strict(lookup):  # type: ignore[misc]
        def process_rhs(self, compiler: Any, connection: Any) -> Any:
            if _MALFORMED in (self.rhs if isinstance(self.rhs, list | tuple) else [self.rhs]):
                raise EmptyResultSet
            return super().process_rhs(compiler, connection)

    return Strict


_COMPARISONS = (lookups.GreaterThan, lookups.GreaterThanOrEqual, lookups.LessThan, lookups.LessThanOrEqual)
_LOOKUPS: dict[Any, Any] = {
    **{lookup.lookup_name: _strict(lookup) for lookup in (*_COMPARISONS, lookups.Range)},
    # Searches use these. The database has no text to find a part in, so they match a whole ID.
    **dict.fromkeys(("exact", "iexact", "contains", "icontains", "startswith", "istartswith"), lookups.Exact),
    "in": lookups.In,
    "isnull": lookups.IsNull,
}


class _Text:
    """The attribute, which reads and writes the instance's key."""

    def __init__(self, field: "PublicIdField") -> None:
        self.field = field

    def __get__(self, instance: Any, cls: Any = None) -> Any:
        return self if instance is None else self.field.from_db_value(instance.pk)

    def __set__(self, instance: Any, text: str | None) -> None:
        # An import gives an empty cell for a new row.
        if text:
            instance.pk = self.field.ids.decode(text)


class PublicIdField(_CharField):
    """The primary key's public text. It has no column, so it needs no migration.

    Queries take the text and use the key's column. A malformed text matches no row.
    """

    __module__ = "uniflake.django"
    description = "Public ID"

    def __init__(self, ids: PublicIds, verbose_name: str | None = None, *, help_text: str = "") -> None:
        if not isinstance(ids, PublicIds):
            raise TypeError(f"PublicIdField takes a uniflake.PublicIds, not {type(ids).__name__}")
        self.ids = ids
        super().__init__(verbose_name, help_text=help_text, editable=False, blank=True, unique=True)

    def get_attname_column(self) -> Any:
        return self.get_attname(), None

    def contribute_to_class(self, cls: Any, name: str, private_only: bool = True) -> None:
        super().contribute_to_class(cls, name, private_only=True)
        setattr(cls, name, _Text(self))

    def get_col(self, alias: str, output_field: Any = None) -> Any:
        return self.model._meta.pk.get_col(alias, self)

    def get_lookup(self, lookup_name: str) -> Any:
        return _LOOKUPS.get(lookup_name)

    def get_transform(self, lookup_name: str) -> None:
        return None

    def get_prep_value(self, value: Any) -> int | None:
        try:
            return None if value is None else self.ids.decode(value)
        except InvalidInputError:
            if isinstance(value, str):
                return _MALFORMED
            raise

    def from_db_value(self, value: int | None, *_: object) -> str | None:
        return None if value is None else self.ids.encode(value)
