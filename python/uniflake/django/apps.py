"""What `"uniflake.django"` in INSTALLED_APPS does."""

from importlib.util import find_spec

from django.apps import AppConfig


class UniflakeConfig(AppConfig):
    """Teaches REST framework and django-filter the field, where they are installed."""

    name = "uniflake.django"
    label = "uniflake"

    def ready(self) -> None:
        if find_spec("rest_framework"):
            from . import _rest

            _rest.register()
        if find_spec("django_filters"):
            from . import _filters

            _filters.register()
