"""Django's system checks. None of them draws an ID or calls a database."""

from collections.abc import Iterator
from typing import Any

from django.apps import apps
from django.core import checks

from .._native import UniflakeError, status
from ._key import holds_ids
from .apps import ADAPTERS, is_present

_NARROW = {"IntegerField", "SmallIntegerField", "PositiveIntegerField", "PositiveSmallIntegerField"}


def _deployment(**_: Any) -> Iterator[checks.CheckMessage]:
    try:
        now = status()
    except UniflakeError as error:
        yield checks.Error(f"No ID can be drawn: {error}", id="uniflake.E001")
    else:
        if now["node_source"] == "random":
            yield checks.Warning(
                "The node is random, so two machines can draw the same ID.",
                hint="Use PostgreSQL or MySQL and leave UNIFLAKE_NODE unset, or set UNIFLAKE_STORE and UNIFLAKE_POOL.",
                id="uniflake.W001",
            )
    if not apps.is_installed("uniflake.django") and (present := list(filter(is_present, ADAPTERS))):
        yield checks.Warning(
            f"These may write IDs as JSON numbers, which JavaScript rounds: {', '.join(present)}.",
            hint='Add "uniflake.django" to INSTALLED_APPS.',
            id="uniflake.W002",
        )


def _generic_relations(**_: Any) -> Iterator[checks.CheckMessage]:
    for model in apps.get_models():
        for relation in model._meta.private_fields:
            name, other = getattr(relation, "object_id_field_name", None), relation.related_model
            columns = other._meta.fields if name and hasattr(other, "_meta") else ()
            for column in columns:
                if column.name == name and column.get_internal_type() in _NARROW and holds_ids(model._meta.pk):
                    yield checks.Warning(
                        f"{column} is too narrow for the keys of {model._meta.label}.",
                        hint="Make it a PositiveBigIntegerField.",
                        obj=relation,
                        id="uniflake.W003",
                    )


def register() -> None:
    checks.register(lambda **given: list(_deployment(**given)), "uniflake", deploy=True)
    checks.register(lambda **given: list(_generic_relations(**given)), checks.Tags.models)
