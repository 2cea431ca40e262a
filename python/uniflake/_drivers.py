"""Turns the arguments of a database driver's `connect` into the form in which the core reads a framework's database.

That form has libpq's names, and libpq's meaning of `sslmode`. The core adds libpq's variables and files.
"""

import os
import ssl
from collections.abc import Mapping
from configparser import ConfigParser
from typing import Any
from urllib.parse import urlencode

_Options = dict[str, Any]

_LIBPQ = "host hostaddr port user password passfile dbname service options sslmode sslrootcert sslcert sslkey"
_MYSQL_SOCKETS = ("/run/mysqld/mysqld.sock", "/var/lib/mysql/mysql.sock", "/tmp/mysql.sock")
_MYSQL_MODES = {"DISABLED": "disable", "PREFERRED": "prefer", "REQUIRED": "require"}
_MYSQL_MODES |= {"VERIFY_CA": "verify-ca", "VERIFY_IDENTITY": "verify-full"}


def describe(engine: str, driver: str, arguments: Mapping[str, Any]) -> str:
    """`engine` is `postgresql`, `mysql` and so on, and `driver` the name of the driver's module. SQLite gives ""."""
    given = {name: value for name, value in arguments.items() if value is not None and value != ""}
    if engine == "postgresql":
        engine, options = "postgres", _postgres(given)
    elif engine in ("mysql", "mariadb"):
        engine, options = "mysql", _mysql(driver.lower(), given)
    else:
        return "" if engine == "sqlite" else engine
    return f"{engine}?{urlencode({name: _text(value) for name, value in options.items() if value is not None})}"


def _text(value: Any) -> str:
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def _tls(context: ssl.SSLContext) -> _Options:
    if context.verify_mode == ssl.CERT_NONE:
        return {"sslmode": "require"}
    authorities = "".join(map(ssl.DER_cert_to_PEM_cert, context.get_ca_certs(binary_form=True)))
    return {"sslmode": "verify-full" if context.check_hostname else "verify-ca", "sslrootcert_pem": authorities}


def _postgres(given: _Options) -> _Options:
    options = {name: given.get(name) for name in [*_LIBPQ.split(), "channel_binding"]}
    # The rest is for asyncpg and pg8000, which do not use libpq.
    options["dbname"] = given.get("dbname", given.get("database"))
    options["search_path"] = given.get("server_settings", {}).get("search_path")
    if "unix_sock" in given:
        options["host"], _, options["port"] = given["unix_sock"].partition("/.s.PGSQL.")
    match given.get("ssl", given.get("ssl_context")):
        case ssl.SSLContext() as context:
            options |= _tls(context)
        case bool(is_on):
            options["sslmode"] = ("verify-full" if "ssl" in given else "require") if is_on else "disable"
        case str(mode):
            options["sslmode"] = mode
    return options


def _mysql(driver: str, given: _Options) -> _Options:
    given = _option_file(given) | given
    # Only the C client takes the name localhost to mean the server's socket.
    is_c_client, host = driver == "mysqldb", given.get("host", "localhost")
    if is_c_client and host == "localhost":
        host = os.environ.get("MYSQL_UNIX_PORT") or next(filter(os.path.exists, _MYSQL_SOCKETS), _MYSQL_SOCKETS[0])
    return _mysql_tls(is_c_client, given) | {
        "host": given.get("unix_socket", host),
        "port": given.get("port"),
        "user": given.get("user"),
        "password": given.get("passwd", given.get("password")),
        "dbname": given.get("db", given.get("database")),
    }


def _mysql_tls(is_c_client: bool, given: _Options) -> _Options:
    tls = given.get("ssl") or {}
    if isinstance(tls, ssl.SSLContext):
        return _tls(tls)
    files = {name: given.get(f"ssl_{name}") for name in ("ca", "cert", "key")} | (tls if isinstance(tls, dict) else {})
    if given.get("ssl_disabled"):
        mode = "disable"
    elif "ssl_mode" in given:
        mode = _MYSQL_MODES.get(given["ssl_mode"].upper(), given["ssl_mode"])
    elif given.get("ssl_verify_identity") or (not is_c_client and tls and files["ca"]):
        mode = "verify-full" if files.get("check_hostname", True) else "verify-ca"
    elif given.get("ssl_verify_cert") or (is_c_client and files["ca"]):
        mode = "verify-ca"
    else:
        mode = "require" if tls or any(files.values()) else "prefer"
    if files.get("verify_mode", True) in (False, "none"):
        mode = "require"
    authority = files["ca"] if mode.startswith("verify") else None
    return {"sslmode": mode, "sslrootcert": authority, "sslcert": files["cert"], "sslkey": files["key"]}


def _option_file(given: _Options) -> _Options:
    """What the file `read_default_file` adds, under the names of the arguments."""
    parser = ConfigParser(allow_no_value=True, strict=False, interpolation=None, comment_prefixes=("#", ";", "!"))
    parser.read(os.path.expanduser(given.get("read_default_file", "")))
    groups = [parser[name] for name in ("client", given.get("read_default_group")) if parser.has_section(name or "")]
    found = {name.replace("-", "_"): value.strip("'\"") for group in groups for name, value in group.items() if value}
    return found | ({"unix_socket": found["socket"]} if "socket" in found and "host" not in given else {})
