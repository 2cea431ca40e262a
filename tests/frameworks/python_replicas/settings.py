import json
import os

import pymysql

pymysql.install_as_MySQLdb()

SECRET_KEY, STATIC_URL, STATIC_ROOT, AUTH_USER_MODEL = "test", "/static/", "static", "shop.User"
INSTALLED_APPS = ["shop", "django.contrib.auth", "django.contrib.contenttypes", "django.contrib.staticfiles"]
DATABASES = json.loads(os.environ["DATABASES"])
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
