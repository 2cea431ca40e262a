"""Makes Django's default database the store, where no setting names a node or another store."""

import os
import sys
import time
from contextlib import suppress
from functools import lru_cache
from typing import Any

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models.signals import pre_migrate
from django.db.utils import load_backend

from .._drivers import describe
from .._native import _follow_django, _prepare_store

# The database's settings at start-up. A request may point the connection at a tenant's later.
_settings: dict[str, Any] | None = None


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
    return "testing" if _is_testing() else _describe(int(time.monotonic() / 60))


def has_mysql() -> bool:
    return settings.configured and _has_mysql(len(connections.settings))


@lru_cache(1)
def _has_mysql(_databases: int) -> bool:
    """The argument is only the cache's key, so that a tenant's database that is added later is noticed."""
    for engine in {database["ENGINE"] for database in list(connections.settings.values())}:
        # A database whose driver is missing gets no rows from this process.
        with suppress(ImproperlyConfigured):
            if load_backend(engine).DatabaseWrapper.vendor == "mysql":
                return True
    return False


def _is_testing() -> bool:
    # Every runner calls setup_test_environment, but pytest-django imports the tests first.
    is_set_up = hasattr(getattr(sys.modules.get("django.test.utils"), "_TestState", None), "saved_data")
    return is_set_up or ("pytest_django" in sys.modules and "PYTEST_VERSION" in os.environ)


@lru_cache(1)
def _describe(_minute: int) -> str:
    """The argument is only the cache's key. Some backends give a password that expires, so each minute asks again."""
    assert _settings is not None
    backend = load_backend(_settings["ENGINE"]).DatabaseWrapper(_settings, DEFAULT_DB_ALIAS)
    if backend.vendor not in ("postgresql", "mysql"):
        return "" if backend.vendor == "unknown" else describe(backend.vendor, "", {})
    arguments = backend.get_connection_params()
    if role := _settings["OPTIONS"].get("assume_role"):
        arguments["options"] = f"{arguments.get('options', '')} -c role={role}"
    return describe(backend.vendor, backend.Database.__name__, arguments)


def _prepare(using: str, app_config: Any, **_: Any) -> None:
    """Django sends this for each app, before it starts any migration's transaction."""
    first = next(config for config in app_config.apps.get_app_configs() if config.models_module)
    if using == DEFAULT_DB_ALIAS and app_config is first:
        _prepare_store(None)
