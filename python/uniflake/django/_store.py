"""Makes Django's default database the store, where no setting names a node or another store."""

import sys
from typing import Any

from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models.signals import pre_migrate
from django.db.utils import load_backend

from .._drivers import describe
from .._native import _follow_django, _prepare_store

# The database's settings at start-up. A request may point the connection at a tenant's later.
_settings: dict[str, Any] | None = None
_description: str | None = None


def register() -> None:
    """Runs when the first SnowflakeField is put in a model, or the app is ready. It opens no connection."""
    global _settings
    if _settings is not None or not settings.configured:
        return
    default = connections.settings[DEFAULT_DB_ALIAS]
    _settings = {**default, "OPTIONS": {**default["OPTIONS"]}}
    pre_migrate.connect(_prepare)
    _follow_django(connections[DEFAULT_DB_ALIAS].vendor not in ("sqlite", "unknown"))


def current() -> str:
    """The native module asks for this before each call that may wait."""
    global _description
    state = getattr(sys.modules.get("django.test.utils"), "_TestState", None)
    # Django's runner and pytest-django both set this. The former imports the models first.
    if hasattr(state, "saved_data") or (sys.argv[1:2] == ["test"] and "django.core.management" in sys.modules):
        return "testing"
    if _description is None:
        _description = _describe(_settings) if _settings else ""
    return _description


def _describe(database: dict[str, Any]) -> str:
    backend = load_backend(database["ENGINE"]).DatabaseWrapper(database, DEFAULT_DB_ALIAS)
    if backend.vendor not in ("postgresql", "mysql"):
        return "" if backend.vendor == "unknown" else describe(backend.vendor, "", {})
    arguments = backend.get_connection_params()
    if role := database["OPTIONS"].get("assume_role"):
        arguments["options"] = f"{arguments.get('options', '')} -c role={role}"
    return describe(backend.vendor, backend.Database.__name__, arguments)


def _prepare(using: str, app_config: Any, **_: Any) -> None:
    """Django sends this for each app, before it starts any migration's transaction."""
    first = next(config for config in app_config.apps.get_app_configs() if config.models_module)
    if using == DEFAULT_DB_ALIAS and app_config is first:
        _prepare_store(None)
