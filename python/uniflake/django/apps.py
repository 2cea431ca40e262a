"""What `"uniflake.django"` in INSTALLED_APPS does."""

from importlib import import_module
from importlib.util import find_spec

from django.apps import AppConfig

from . import _store

# Other people's packages, and our module that teaches each the field.
ADAPTERS = {
    "rest_framework": "_rest",
    "django_filters": "_filters",
    "ninja.orm": "_ninja",
    "strawberry_django": "_strawberry",
    "import_export": "_import_export",
}


def is_present(module: str) -> bool:
    """The build tool Ninja has a module `ninja` too, so we look for a submodule that only django-ninja has."""
    return bool(find_spec(module.partition(".")[0]) and find_spec(module))


def _adapt(package: str) -> None:
    if is_present(package):
        import_module(f"uniflake.django.{ADAPTERS[package]}").register()


class UniflakeConfig(AppConfig):
    """Makes the database the default store, and teaches the field to those packages that are present."""

    name = "uniflake.django"
    label = "uniflake"

    def import_models(self) -> None:
        super().import_models()
        # The admin may be ready before this app, and a resource picks its widgets as its class is defined.
        _adapt("import_export")

    def ready(self) -> None:
        _store.register()
        for package in ADAPTERS:
            if package != "import_export":
                _adapt(package)
