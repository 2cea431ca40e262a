"""The form field for an ID."""

from collections.abc import Callable
from typing import Any

from django import forms


class IdFormField(forms.Field):
    """A text box, since a browser steps and checks a number box as a float. `read` is the model field's check."""

    def __init__(self, *, read: Callable[[str], object], **kwargs: Any) -> None:
        self._read = read
        super().__init__(**kwargs)

    def to_python(self, value: Any) -> object:
        return None if value in self.empty_values else self._read(str(value).strip())
