"""A project whose keys change, for test_python_migrations.py."""

import json
import os

SECRET_KEY, INSTALLED_APPS, DEFAULT_AUTO_FIELD = "test", ["shop"], "django.db.models.AutoField"
DATABASES = json.loads(os.environ["DATABASES"])
