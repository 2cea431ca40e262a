"""We get into the application's database where its driver does, and stay out where that distrusts the server."""

import asyncio
import os
import ssl
from pathlib import Path
from types import SimpleNamespace

import pytest
import sqlalchemy as sa
from cryptography import x509
from sqlalchemy.ext.asyncio import create_async_engine
from sqlalchemy.util import greenlet_spawn

import uniflake
from support import clean_env, leases, run
from support.certificates import LOOPBACK, Certificates
from support.secure import SECURE
from support.servers import PASSWORD
from uniflake.sqlalchemy import SnowflakeType, _store

ODD = "'p@ss:w/o?r#d%41 +&=;\\\"x$'"
ACCENTED = "pässwörd-密码"
POSTGRES = ("psycopg", "psycopg2", "asyncpg", "pg8000")
MYSQL = ("pymysql", "mysqldb", "aiomysql", "mysqlconnector")
LIBPQ = POSTGRES[:2]
ORDERS = sa.Table("orders", sa.MetaData(), sa.Column("id", SnowflakeType(), default=SnowflakeType().next_id))


def context(authority=None, check_hostname=True):
    made = ssl.create_default_context(cafile=authority)
    made.check_hostname = bool(authority) and check_hostname
    made.verify_mode = ssl.CERT_REQUIRED if authority else ssl.CERT_NONE
    return made


async def fetched_password():
    return PASSWORD


# A case gives the driver's arguments that differ from the usual ones. A name in capitals is a variable, and one that
# starts with ~ a file. The server's certificate is for 127.0.0.1, so `localhost` is a wrong name.
def case(name, drivers, arguments, works=True):
    return [pytest.param(driver, arguments, works, id=f"{driver}-{name}") for driver in drivers]


def refused(name, drivers, arguments):
    return case(name, drivers, arguments, works=False)


def option_file(it, *more, password=f'"{PASSWORD}"'):
    lines = ["[client]", "user = app", f"password = {password}", f"port = {it.port}", "database = app", *more]
    unset = dict.fromkeys(["host", "port", "user", "password", "database"])
    return unset | {"~/my.cnf": "\n".join([*lines, ""]), "read_default_file": f"{it.home}/my.cnf"}


def pgpass(it):
    escaped = ODD.replace("\\", "\\\\").replace(":", "\\:")
    return f"# A comment\n*:1:*:odd:wrong\n127.0.0.1:{it.port}:*:odd:{escaped}\n*:*:*:*:wrong\n"


CASES = [
    *case("odd password", POSTGRES + MYSQL, lambda it: {"user": "odd", "password": ODD}),
    *case("accents", (*POSTGRES, "mysqldb", "mysqlconnector"), lambda it: {"user": "accented", "password": ACCENTED}),
    *case("bytes", ["pymysql", "pg8000"], lambda it: {"user": "accented", "password": ACCENTED.encode()}),
    *case(
        "accents as Latin-1",
        ["pymysql", "aiomysql"],
        lambda it: {"user": "accented", "password": ACCENTED.encode().decode("latin1")},
    ),
    *case("function", ["asyncpg"], lambda it: {"password": lambda: PASSWORD}),
    *case("coroutine", ["asyncpg"], lambda it: {"password": fetched_password}),
    # PostgreSQL's sockets, variables and files
    *case("socket", POSTGRES[:3], lambda it: {"host": it.socket}),
    *case("socket", ["pg8000"], lambda it: {"host": None, "unix_sock": f"{it.socket}/.s.PGSQL.{it.port}"}),
    *case("no host", ["pg8000"], lambda it: {"host": None, "PGHOST": str(it.home), "PGSSLMODE": "verify-full"}),
    *case("pgpass", LIBPQ, lambda it: {"user": "odd", "password": None, "~/.pgpass": pgpass(it)}),
    *case("pgpass", ["asyncpg"], lambda it: {"password": None, "~/.pgpass": f"*:*:*:app:{PASSWORD}"}),
    *case(
        "passfile",
        LIBPQ,
        lambda it: {"user": "odd", "password": None, "~/mine": pgpass(it), "passfile": f"{it.home}/mine"},
    ),
    *case(
        "variables",
        POSTGRES[:3],
        lambda it: (
            dict.fromkeys(["host", "port", "user", "password", "database"])
            | {"PGHOST": it.socket, "PGUSER": "odd", "PGPASSWORD": ODD, "PGDATABASE": "postgres"}
        ),
    ),
    *case(
        "service",
        LIBPQ,
        lambda it: (
            dict.fromkeys(["host", "port", "user", "password", "database"])
            | {"~/.pg_service.conf": f"[shop]\nhost=127.0.0.1\nport={it.port}\nuser=odd\ndbname=postgres\n[b]\nuser=b"}
            | {"service": "shop", "~/.pgpass": pgpass(it)}
        ),
    ),
    *case("hostaddr", LIBPQ, lambda it: {"host": "localhost", "hostaddr": "127.0.0.1"}),
    *case("options", LIBPQ, lambda it: {"options": "-c search_path=public -c statement_timeout=5s"}),
    # PostgreSQL's TLS
    *case("default with TLS", POSTGRES, lambda it: {"user": "guarded"}),
    *case("default without TLS", POSTGRES[:3], lambda it: {"user": "bare"}),
    *case("allow", LIBPQ, lambda it: {"user": "guarded", "sslmode": "allow"}),
    *case("require", LIBPQ, lambda it: {"user": "guarded", "sslmode": "require", "channel_binding": "require"}),
    *case("require with no such file", LIBPQ, lambda it: {"sslmode": "require", "sslrootcert": f"{it.home}/none"}),
    *case("no such certificate", LIBPQ, lambda it: {"sslcert": f"{it.home}/none", "sslkey": f"{it.home}/none"}),
    *case("verify-ca", LIBPQ, lambda it: {"host": "localhost", "sslmode": "verify-ca", "sslrootcert": it.ca}),
    *case("verify-full", LIBPQ, lambda it: {"sslmode": "verify-full", "sslrootcert": it.ca}),
    *case("root.crt", POSTGRES[:3], lambda it: {"PGSSLMODE": "verify-full", "~/.postgresql/root.crt": it.ca_text}),
    *case("certificate", LIBPQ, lambda it: {"user": "certified", "sslcert": it.cert, "sslkey": it.key}),
    *refused("disable", LIBPQ, lambda it: {"user": "guarded", "sslmode": "disable"}),
    *refused("require without TLS", LIBPQ, lambda it: {"user": "bare", "sslmode": "require"}),
    *refused("require with a stranger", LIBPQ, lambda it: {"sslmode": "require", "sslrootcert": it.stranger}),
    *refused("wrong name", LIBPQ, lambda it: {"host": "localhost", "sslmode": "verify-full", "sslrootcert": it.ca}),
    *case("require", ["asyncpg"], lambda it: {"user": "guarded", "ssl": "require"}),
    *case("off", ["asyncpg"], lambda it: {"user": "bare", "ssl": False}),
    *case(
        "True",
        ["asyncpg"],
        lambda it: {"ssl": True, "SSL_CERT_FILE": it.ca, "~/.postgresql/root.crt": it.stranger_text},
    ),
    *refused("True with a stranger", ["asyncpg"], lambda it: {"ssl": True}),
    *case("True", ["pg8000"], lambda it: {"user": "guarded", "ssl_context": True}),
    *case("context", ["pg8000"], lambda it: {"ssl_context": context(it.ca)}),
    *refused("context with a stranger", ["pg8000"], lambda it: {"ssl_context": context(it.stranger)}),
    # An SSLContext, in either database
    *case("context", ["asyncpg", "pymysql", "aiomysql"], lambda it: {"user": "guarded", "ssl": context(it.ca)}),
    *case(
        "context with no check",
        ["asyncpg", "pymysql"],
        lambda it: {"user": "guarded", "ssl": context(), "~/.postgresql/root.crt": it.stranger_text},
    ),
    *case("context for any name", ["asyncpg"], lambda it: {"host": "localhost", "ssl": context(it.ca, False)}),
    *refused("context with a stranger", ["asyncpg", "aiomysql"], lambda it: {"ssl": context(it.stranger)}),
    *refused("context with a wrong name", ["asyncpg"], lambda it: {"host": "localhost", "ssl": context(it.ca)}),
    # MySQL's sockets, variables and files. The user `local` may only use the socket, and `remote` only TCP.
    *case("socket", MYSQL, lambda it: {"host": None, "user": "local", "unix_socket": it.socket}),
    *case("localhost", ["mysqldb"], lambda it: {"host": "localhost", "port": None, "user": "local"}),
    *case("localhost", ["pymysql"], lambda it: {"host": "localhost", "user": "remote"}),
    *case("host and socket", ["mysqldb"], lambda it: {"user": "remote", "unix_socket": it.socket}),
    *case("host and socket", ["pymysql"], lambda it: {"user": "local", "unix_socket": it.socket}),
    *case("variables", ["mysqldb"], lambda it: {"port": None, "password": None, "MYSQL_PWD": PASSWORD}),
    *case("option file", ["pymysql", "mysqldb"], lambda it: option_file(it, "host = 127.0.0.1")),
    *case(
        "socket in an option file",
        ["pymysql", "mysqldb"],
        lambda it: (
            option_file(it, f"socket = {it.socket}")
            | {"host": "localhost", "user": "local", "MYSQL_UNIX_PORT": f"{it.home}/none"}
        ),
    ),
    *case(
        "odd password in an option file",
        ["pymysql"],
        lambda it: option_file(it, "host = 127.0.0.1", password=f'"{ODD}"') | {"user": "odd"},
    ),
    *case(
        "odd password in an option file",
        ["mysqldb"],
        lambda it: option_file(it, password='"' + ODD.replace("\\", "\\\\") + '"') | {"user": "odd"},
    ),
    *case(
        "included option file",
        ["mysqldb"],
        lambda it: (
            option_file(it, f"!include {it.home}/more.cnf", password="wrong")
            | {"~/more.cnf": f"[client-server]\n  host=127.0.0.1\n  password={PASSWORD}\n[mysqld]\nuser=mysql\n"}
        ),
    ),
    # MySQL's TLS
    *case("default with TLS", ["pymysql", "mysqlconnector"], lambda it: {"user": "guarded"}),
    *case("ca", ["pymysql", "mysqldb"], lambda it: {"user": "guarded", "ssl": {"ca": it.ca}}),
    *refused("ca of a stranger", ["pymysql", "mysqldb"], lambda it: {"ssl": {"ca": it.stranger}}),
    *refused("ca with a wrong name", ["pymysql"], lambda it: {"host": "localhost", "ssl": {"ca": it.ca}}),
    *case("ca for any name", ["pymysql"], lambda it: {"host": "localhost", "ssl": {"ca": it.ca, "check_hostname": 0}}),
    *case(
        "verify_mode", ["pymysql"], lambda it: {"ssl": {"ca": it.stranger, "check_hostname": 0, "verify_mode": "no"}}
    ),
    *case("ssl_ca alone", ["pymysql", "mysqlconnector"], lambda it: {"user": "guarded", "ssl_ca": it.stranger}),
    *case(
        "ssl_verify_cert",
        ["pymysql", "mysqlconnector"],
        lambda it: {"host": "localhost", "ssl_ca": it.ca, "ssl_verify_cert": True},
    ),
    *refused(
        "ssl_verify_cert with a stranger",
        ["pymysql", "mysqlconnector"],
        lambda it: {"ssl_ca": it.stranger, "ssl_verify_cert": True},
    ),
    *refused(
        "ssl_verify_identity",
        ["pymysql"],
        lambda it: {"host": "localhost", "ssl_ca": it.ca, "ssl_verify_cert": True, "ssl_verify_identity": True},
    ),
    *refused("ssl_disabled", ["pymysql", "mysqlconnector"], lambda it: {"user": "guarded", "ssl_disabled": True}),
    *case("REQUIRED", ["mysqldb"], lambda it: {"user": "guarded", "ssl_mode": "REQUIRED"}),
    *case("VERIFY_IDENTITY", ["mysqldb"], lambda it: {"ssl_mode": "VERIFY_IDENTITY", "ssl": {"ca": it.ca}}),
    *refused("VERIFY_CA", ["mysqldb"], lambda it: {"ssl_mode": "VERIFY_CA", "ssl": {"ca": it.stranger}}),
    *case(
        "capath",
        ["pymysql", "mysqldb"],
        lambda it: {"user": "guarded", "ssl": {"capath": it.capath}},
    ),
    *refused("capath with a wrong name", ["pymysql"], lambda it: {"host": "localhost", "ssl": {"capath": it.capath}}),
    *case(
        "certificate",
        ["pymysql", "mysqldb"],
        lambda it: {"user": "certified", "ssl": {"ca": it.ca, "cert": it.cert, "key": it.key}},
    ),
]


def add_users(server):
    passwords = {"odd": ODD, "accented": ACCENTED} | dict.fromkeys(["guarded", "certified", "bare"], PASSWORD)
    if server.name == "postgres":
        for user, password in passwords.items():
            quoted = password.replace("'", "''")
            server.query(f"DROP ROLE IF EXISTS {user}; CREATE ROLE {user} LOGIN SUPERUSER PASSWORD '{quoted}'")
        return
    logins = [(user, "%", password) for user, password in passwords.items()]
    for user, host, password in [*logins, ("local", "localhost", PASSWORD), ("remote", "127.0.0.1", PASSWORD)]:
        needs = {"guarded": "SSL", "certified": "X509"}.get(user, "NONE")
        server.query("DROP USER IF EXISTS %s@%s", user, host)
        server.query(f"CREATE USER %s@%s IDENTIFIED BY %s REQUIRE {needs}", user, host, password)
        server.query("GRANT ALL ON app.* TO %s@%s", user, host)


@pytest.fixture(scope="module")
def servers(running, tmp_path_factory):
    stranger = Certificates(tmp_path_factory.mktemp("stranger")).authority
    found = {}
    for name in ("postgres", "mysql"):
        server = running(SECURE[name])
        # PostgreSQL's manual makes a self-signed certificate. One with no DNS name would pass for its common name.
        names = [LOOPBACK, x509.DNSName("db.invalid")]
        presented = Certificates(tmp_path_factory.mktemp(name), names, is_self_signed=name == "postgres")
        server.present(presented)
        add_users(server)
        server.query("CREATE TABLE orders (id BIGINT PRIMARY KEY)")
        uniflake.init_store(server.url, "0-999")
        usual, capath = server.usual, tmp_path_factory.mktemp("capath")
        usual.key.chmod(0o600)
        (capath / "ca.pem").write_text(presented.authority.read_text())
        run("openssl", "rehash", capath)
        paths = {"ca": presented.authority, "cert": usual.certificate, "key": usual.key, "capath": capath}
        paths |= {"stranger": stranger, "socket": server.socket}
        texts = {"ca_text": presented.authority.read_text(), "stranger_text": stranger.read_text()}
        found[name] = server, {name: str(path) for name, path in paths.items()} | texts
    return found


@pytest.mark.parametrize(("driver", "changes", "works"), CASES)
def test_a_login(servers, monkeypatch, tmp_path, driver, changes, works):
    server, known = servers["postgres" if driver in POSTGRES else "mysql"]
    dialect, database = ("postgresql", "postgres") if driver in POSTGRES else ("mysql", "app")
    given = {"host": "127.0.0.1", "port": server.port, "user": "app", "password": PASSWORD, "database": database}
    given |= {"HOME": tmp_path, "UNIFLAKE_STATE_DIR": tmp_path / "state", "KUBERNETES_SERVICE_HOST": "127.0.0.1"}
    given |= {"PGPORT": server.port, "MYSQL_TCP_PORT": server.port, "MYSQL_UNIX_PORT": server.socket}
    given |= changes(SimpleNamespace(port=server.port, home=tmp_path, **known))
    for name in os.environ.keys() - clean_env().keys():
        monkeypatch.delenv(name)
    arguments = {}
    for name, value in given.items():
        if name.isupper():
            monkeypatch.setenv(name, str(value))
        elif name.startswith("~"):
            path = Path(name).expanduser()
            path.parent.mkdir(exist_ok=True)
            path.write_text(value)
            path.chmod(0o600)
        elif value is not None:
            arguments[name] = value
    url = sa.URL.create(f"{dialect}+{driver}", database=arguments.pop("database", None))
    options = {"connect_args": arguments, "poolclass": sa.NullPool}
    is_async = driver in ("asyncpg", "aiomysql")
    engine = create_async_engine(url, **options).sync_engine if is_async else sa.create_engine(url, **options)

    def insert():
        server.query("DELETE FROM orders")
        before = leases.marks(server)
        with engine.begin() as connection:
            connection.execute(ORDERS.insert())
        [(id,)] = server.query("SELECT id FROM orders")
        node = uniflake.decode(id).node
        assert leases.marks(server)[node] > before.get(node, 0)

    def be_refused():
        seen = {}
        sa.event.listen(engine, "do_connect", watch := lambda _, record, *__: seen.update(record.info))
        with pytest.raises(Exception, match=r"(?i)ssl|certificate|encryption|denied|can't connect"):
            engine.connect()
        sa.event.remove(engine, "do_connect", watch)
        # There is no connection to insert through, so this stands for the one that the driver would not make.
        with pytest.raises(uniflake.UniflakeError, match=r"(?i)tls|certificate|encryption|denied") as refusal:
            _store.next_id(SimpleNamespace(dialect=engine.dialect, engine=engine, info=seen))
        assert PASSWORD not in str(refusal.value)

    asyncio.run(greenlet_spawn(insert if works else be_refused))
