"""Turns the arguments of a database driver's `connect` into the form in which the core reads a framework's database.

That form has libpq's names, and libpq's meaning of `sslmode`. The core adds libpq's variables and files.
"""

import getpass
import os
import ssl
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from . import _option_files

_Options = dict[str, Any]

_LIBPQ = "host hostaddr port user password passfile dbname service options sslmode sslrootcert sslcert sslkey"
_MYSQL_SOCKETS = ("/run/mysqld/mysqld.sock", "/var/lib/mysql/mysql.sock", "/tmp/mysql.sock")
_MYSQL_MODES = {"DISABLED": "disable", "PREFERRED": "prefer", "REQUIRED": "require"}
_MYSQL_MODES |= {"VERIFY_CA": "verify-ca", "VERIFY_IDENTITY": "verify-full"}
_MYSQL_VARIABLES = {"password": "MYSQL_PWD", "port": "MYSQL_TCP_PORT", "unix_socket": "MYSQL_UNIX_PORT"}
_MYSQL_TLS_FILES = ("ca", "capath", "cert", "key")
_MYSQL_SYNONYMS = {"passwd": "password", "db": "database", "socket": "unix_socket"}


def describe(engine: str, driver: str, arguments: Mapping[str, Any]) -> str:
    """`engine` is `postgresql`, `mysql` and so on, and `driver` the name of the driver's module. SQLite gives ""."""
    given = {name: value for name, value in arguments.items() if value is not None and value != ""}
    if engine == "postgresql":
        engine, options = "postgres", _postgres(driver, given)
    elif engine in ("mysql", "mariadb"):
        engine, options = "mysql", _mysql(driver.lower(), given)
    else:
        return "" if engine == "sqlite" else engine
    return f"{engine}?{urlencode({name: _text(value) for name, value in options.items() if value is not None})}"


def _text(value: Any) -> str | bytes:
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    return value if isinstance(value, bytes) else str(value)


def _tls(context: ssl.SSLContext) -> _Options:
    if context.verify_mode == ssl.CERT_NONE:
        return {"sslmode": "no-verify"}
    authorities = "".join(map(ssl.DER_cert_to_PEM_cert, context.get_ca_certs(binary_form=True)))
    return {"sslmode": "verify-full" if context.check_hostname else "verify-ca", "sslrootcert_pem": authorities}


def _postgres(driver: str, given: _Options) -> _Options:
    if driver == "pg8000":
        given = {"host": "localhost", "port": 5432, "sslmode": "prefer"} | given
    options = {name: given.get(name) for name in [*_LIBPQ.split(), "channel_binding"]}
    # The rest is for asyncpg and pg8000, which do not use libpq.
    options["dbname"] = given.get("dbname", given.get("database"))
    options["search_path"] = given.get("server_settings", {}).get("search_path")
    if "unix_sock" in given:
        options["host"], _, options["port"] = given["unix_sock"].partition("/.s.PGSQL.")
    match given.get("ssl", given.get("ssl_context")):
        case ssl.SSLContext() as context:
            options |= _tls(context)
        case True:
            options |= _tls(ssl.create_default_context()) if "ssl" in given else {"sslmode": "no-verify"}
        case False:
            options["sslmode"] = "disable"
        case str(mode):
            options["sslmode"] = mode
    return options


def _mysql(driver: str, given: _Options) -> _Options:
    is_c_client = driver in ("mysqldb", "mariadbconnector")
    variables = {name: os.environ[it] for name, it in _MYSQL_VARIABLES.items() if is_c_client and os.environ.get(it)}
    from_files = _option_files.read(given, is_c_client)
    files = {name: from_files.pop(f"ssl_{name}", None) for name in _MYSQL_TLS_FILES}
    if any(files.values()) and isinstance(given.get("ssl", {}), dict):
        given["ssl"] = files | given.get("ssl", {})
    layers = [*variables.items(), *from_files.items(), *given.items()]
    given = {_MYSQL_SYNONYMS.get(name, name): value for name, value in layers}

    host, password = given.get("host", "localhost"), given.get("password")
    if not is_c_client:
        host = given.get("unix_socket", host)
    elif host == "localhost":
        # The C client uses a socket for this name, and for no other.
        host = given.get("unix_socket") or next(filter(os.path.exists, _MYSQL_SOCKETS), _MYSQL_SOCKETS[0])
    if driver in ("pymysql", "aiomysql") and isinstance(password, str):
        # These drivers send a password in Latin-1, so the same text in UTF-8 would be refused.
        with suppress(UnicodeError):
            password = password.encode("latin1")
    login = {"user": given.get("user") or getpass.getuser(), "password": password, "dbname": given.get("database")}
    return {"host": host, "port": given.get("port") or None} | login | _mysql_tls(is_c_client, given)


def _mysql_tls(is_c_client: bool, given: _Options) -> _Options:
    if given.get("ssl_disabled") or given.get("ssl") is False:
        return {"sslmode": "disable"}
    if isinstance(given.get("ssl"), ssl.SSLContext):
        return _tls(given["ssl"])
    nested = given["ssl"] if isinstance(given.get("ssl"), dict) else {}
    files = {name: nested.get(name) or given.get(f"ssl_{name}") for name in _MYSQL_TLS_FILES}
    has_authority = bool(nested.get("ca") or nested.get("capath"))
    if named := str(given.get("ssl_mode", "")):
        mode = _MYSQL_MODES.get(named.upper(), named)
    elif given.get("ssl_verify_identity"):
        mode = "verify-full"
    elif given.get("ssl_verify_cert"):
        mode = "verify-ca"
    elif has_authority and str(nested.get("verify_mode", "required")).lower() not in ("none", "0", "false", "no"):
        mode = "verify-full" if nested.get("check_hostname", not is_c_client) else "verify-ca"
    else:
        mode = "require" if given.get("ssl") or any(files.values()) else "prefer"
    options = {"sslmode": mode, "sslcert": files["cert"], "sslkey": files["key"]}
    if not mode.startswith("verify"):
        return options
    if files["capath"] and not files["ca"]:
        # OpenSSL looks only at the files that are named after a subject's hash.
        return options | {"sslrootcert_pem": "".join(it.read_text() for it in Path(files["capath"]).glob("*.[0-9]"))}
    return options | {"sslrootcert": files["ca"]}
