"""What `"uniflake.django"` in INSTALLED_APPS does."""

from importlib.util import find_spec

from django.apps import AppConfig

from . import _store


class UniflakeConfig(AppConfig):
    """Makes the database the default store, and teaches the field to REST framework and django-filter, if present."""

    name = "uniflake.django"
    label = "uniflake"

    def ready(self) -> None:
        _store.register()
        if find_spec("rest_framework"):
            from . import _rest

            _rest.register()
        if find_spec("django_filters"):
            from . import _filters

            _filters.register()
