"""Makes django-import-export write IDs as text. JSON readers and spreadsheets would round a number."""

from functools import partial
from typing import Any

from import_export import widgets
from import_export.resources import ModelResource

from .._native import _parse_key
from ._key import holds_ids


class IdWidget(widgets.Widget):  # type: ignore[misc]
    def clean(self, value: Any, row: Any = None, **kwargs: Any) -> int | None:
        return None if value in (None, "") else _parse_key(value.strip() if isinstance(value, str) else value)


class ForeignIdWidget(widgets.ForeignKeyWidget):  # type: ignore[misc]
    def render(self, *args: Any, **kwargs: Any) -> Any:
        value = super().render(*args, **kwargs)
        return str(value) if type(value) is int else value


def register() -> None:
    """The package picks a widget by the column's type, whatever a foreign key refers to. So its method is wrapped."""
    usual = ModelResource.widget_from_django_field.__func__

    def widget_from_django_field(cls: Any, f: Any, *args: Any, **kwargs: Any) -> Any:
        widget = usual(cls, f, *args, **kwargs)
        if widget is widgets.IntegerWidget and holds_ids(f):
            return IdWidget
        if getattr(widget, "func", None) is widgets.ForeignKeyWidget and holds_ids(f):
            return partial(ForeignIdWidget, **widget.keywords)
        return widget

    ModelResource.widget_from_django_field = classmethod(widget_from_django_field)
