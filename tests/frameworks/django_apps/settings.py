"""A project with other people's apps, for test_python_django_apps.py."""

import json
import os

SECRET_KEY, STATIC_URL, ROOT_URLCONF, AUTH_USER_MODEL = "test", "/static/", "urls", "shop.User"
DATABASES = json.loads(os.environ["DATABASES"])
INSTALLED_APPS = [f"django.contrib.{name}" for name in ("admin", "auth", "contenttypes", "messages", "sessions")]
INSTALLED_APPS += ["allauth", "allauth.account", "allauth.headless", "guardian", "import_export", "reversion"]
INSTALLED_APPS += ["shop", "uniflake.django"]
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
AUTHENTICATION_BACKENDS = ["django.contrib.auth.backends.ModelBackend", "guardian.backends.ObjectPermissionBackend"]
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
USE_THOUSAND_SEPARATOR = True
MIDDLEWARE = [
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "allauth.account.middleware.AccountMiddleware",
]
PROCESSORS = [
    "django.template.context_processors.request",
    "django.contrib.auth.context_processors.auth",
    "django.contrib.messages.context_processors.messages",
]
BACKEND = "django.template.backends.django.DjangoTemplates"
TEMPLATES = [{"BACKEND": BACKEND, "APP_DIRS": True, "OPTIONS": {"context_processors": PROCESSORS}}]
