"""The form field for an ID."""

from typing import Any

from django import forms

from .._native import InvalidInputError, _parse_key


class IdFormField(forms.Field):
    """A text box, since a browser steps and checks a number box as a float."""

    def to_python(self, value: Any) -> int | None:
        try:
            return None if value in self.empty_values else _parse_key(str(value).strip())
        except InvalidInputError as error:
            raise forms.ValidationError(str(error), code="invalid") from error
