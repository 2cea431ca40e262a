"""URLs in the forms that frameworks and providers document. Each leads to one of the tests' own servers."""

from urllib.parse import quote, urlencode

import pytest

from support import free_port
from support.process import Refusal, refused
from support.secure import SECURE
from support.servers import PASSWORD

# Where it is from, the URL, and the one thing to change if it does not connect as it is.
# {at} is the host and port, {tls} the same for TLS, and {down} a port that has no server.
POSTGRES = [
    ("Django", "postgres://{login}@{at}/postgres?conn_max_age=600", None),
    ("Django", "postgis://{login}@{at}/postgres", None),
    ("Django", "psql://{login}@{at}/postgres?currentSchema=ids", None),
    ("Django", "postgres://{login}@{encoded_socket}:{port}/postgres", None),
    ("SQLAlchemy", "postgresql+psycopg://{login}@{at}/postgres", None),
    ("SQLAlchemy", "postgresql+asyncpg://{login}@{at}/postgres?prepared_statement_cache_size=0", None),
    ("SQLAlchemy", "postgresql+psycopg2://{login}@/postgres?host={socket}&port={port}", None),
    ("SQLAlchemy", "postgresql+psycopg2://{login}@/postgres?host={down}&host={at}", None),
    ("libpq", "postgresql://{login}@{down},{at}/postgres?target_session_attrs=read-write&sslmode=prefer", None),
    ("libpq", "postgresql://{login}@{at}/postgres?options=-c%20search_path%3Dids%20-c%20geqo%3Doff", None),
    ("libpq", "postgresql:///postgres?user=app", "?host="),
    ("Prisma", "postgresql://{login}@{at}/postgres?schema=public&connection_limit=5&pool_timeout=2", None),
    ("Prisma", "postgresql://{login}@127.0.0.1:{port}/postgres?host={socket}", None),
    ("Prisma", "postgresql://{login}@{at}/postgres?sslmode=require&sslcert={ca}&sslaccept=strict", None),
    ("Prisma", "postgresql://{login}@{at}/postgres?sslidentity=client.p12", "sslkey"),
    ("Laravel", "pgsql://{login}@{at}/postgres?charset=utf8&search_path=public&sslmode=prefer", None),
    ("Symfony", "postgresql://{login}@{at}/postgres?serverVersion=16&charset=utf8", None),
    ("Rails", "postgresql://{login}@{at}/postgres?pool=5&encoding=unicode&prepared_statements=false", None),
    ("Heroku", "postgres://{login}@{at}/postgres", None),
    ("Heroku", "jdbc:postgresql://{at}/postgres?user=app&password={password}", None),
    ("Neon", "postgresql://{login}@{at}/postgres?sslmode=require&channel_binding=require", None),
    ("Supabase", "postgres://{login}@{at}/postgres?pgbouncer=true&connection_limit=1", None),
    ("Supabase", "postgres://{login}@{at}/postgres?sslmode=require&supa=base-pooler.x", "sslrootcert"),
    ("RDS", "postgresql://{login}@{at}/postgres?sslmode=verify-full&sslrootcert={ca}", None),
    ("RDS", "postgresql://{login}@{at}/postgres?sslmode=require", "sslrootcert"),
]
MYSQL = [
    ("Django", "mysql://{login}@{at}/app?ssl-ca={ca}", None),
    ("Django", "mysql-connector://{login}@{encoded_socket}/app", None),
    ("SQLAlchemy", "mysql+pymysql://{login}@{at}/app?charset=utf8mb4", None),
    ("SQLAlchemy", "mysql+mysqldb://{login}@/app?unix_socket={socket}", None),
    ("SQLAlchemy", "mariadb+pymysql://{login}@{at}/app?ssl_ca={ca}&ssl_check_hostname=false", None),
    ("Prisma", "mysql://{login}@{at}/app?sslaccept=accept_invalid_certs&connection_limit=5", None),
    ("Prisma", "mysql://{login}@{down}/app?socket={socket}", None),
    ("Laravel", "mysql://{login}@{at}/app?charset=UTF-8", None),
    ("Symfony", "mysql://{login}@{at}/app?serverVersion=10.11.2-MariaDB&charset=utf8mb4", None),
    ("Rails", "mysql2://{login}@{at}/app?encoding=utf8mb4&pool=5&timeout=5000", None),
    ("Rails", "trilogy://{login}@{at}/app?ssl_mode=preferred", None),
    ("Heroku", "mysql://{login}@{at}/app?reconnect=true", None),
    ("RDS", "mysql://{login}@{at}/app?ssl-mode=VERIFY_IDENTITY&ssl-ca={ca}", None),
    ("RDS", "mysql://{login}@{at}/app?ssl=Amazon%20RDS", "sslmode=verify-full"),
    ("RDS", "jdbc:mysql://{down},{at}/app?user=app&password={password}", None),
]
REDIS = [
    ("Django", "redis://default:{password}@{at}/1", None),
    ("Django", "unix://:{password}@{socket}?db=1", None),
    ("Django", "valkey://:{password}@{at}?db=1", None),
    ("Celery", "redis+socket://:{password}@{socket}", None),
    ("Celery", "rediss://:{password}@{tls}/0?ssl_cert_reqs=required&ssl_ca_certs={ca}", None),
    ("Laravel", "tcp://:{password}@{at}?database=0", None),
    ("Laravel", "tls://default:{password}@{tls}?database=0", "sslrootcert"),
    ("Symfony", "redis://:{password}@{socket}/1", None),
    ("Symfony", "redis://{password}@{at}", "redis://:password@"),
    ("Symfony", "redis://:{password}@{at}?redis_sentinel=ids", "redis+sentinel://"),
    ("Rails", "redis://:{password}@{at}/1", None),
    ("Heroku", "rediss://:{password}@{tls}", "sslmode=no-verify"),
    ("Heroku", "rediss://:{password}@{tls}?ssl_cert_reqs=CERT_NONE", None),
    ("ioredis", "redis://default:{password}@{at}?family=0", None),
]
TABLE = [(name, *row) for name, rows in (("postgres", POSTGRES), ("mysql", MYSQL), ("redis", REDIS)) for row in rows]


@pytest.mark.parametrize(("engine", "source", "form", "change"), TABLE, ids=[f"{row[0]}-{row[1]}" for row in TABLE])
def test_a_url_connects_or_names_what_to_change(running, machine, engine, source, form, change):
    server = running(SECURE[engine])
    if engine == "postgres":
        server.query("DROP SCHEMA IF EXISTS ids CASCADE")
    url = form.format(
        login=f"app:{PASSWORD}",
        password=PASSWORD,
        at=f"127.0.0.1:{server.port}",
        tls=f"127.0.0.1:{server.tls_port}",
        down=f"127.0.0.1:{free_port()}",
        port=server.port,
        socket=server.socket,
        encoded_socket=quote(str(server.socket), safe=""),
        ca=server.usual.authority,
    )
    # Neon's certificates come from an authority that the system trusts.
    process = machine(url, **({"SSL_CERT_FILE": server.usual.authority} if source == "Neon" else {}))
    if change:
        with pytest.raises(Refusal) as raised:
            process.init_store(url)
        assert change in raised.value.message and PASSWORD not in raised.value.message
        return
    process.init_store(url, nodes=[7, 7])
    assert process.decode(process.next_id()).node == 7
    if engine == "redis":
        assert list(server.query("INFO", "keyspace")) == ["db1" if url.endswith(("/1", "db=1")) else "db0"]
    if engine == "postgres":
        schemas = server.query("SELECT schemaname FROM pg_tables WHERE tablename = 'uniflake_leases'")
        assert schemas == [("ids" if "ids" in form else "public",)]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("sslmod=require", '"sslmod"'),
        ("sslmode=verify-full&sslaccept=accept_invalid_certs", "both on and off"),
        ("sslmode=require&ssl_check_hostname=false", "sslrootcert"),
        ("sslkey=/key.pem", "go together"),
        ("schema=", "1 to 63"),
        ("search_path=%22ids", "quote"),
        ("port=1,2", "one for each host"),
    ],
)
def test_an_option_that_cannot_be_honoured(postgres, machine, options, words):
    with refused("config", words):
        machine(f"{postgres.url}?{options}").next_id()


@pytest.mark.parametrize("form", ["https://admin:hunter2@{}", "https://{}?token=hunter2"])
def test_a_secret_in_the_api_servers_address_is_not_shown(machine, tmp_path, form):
    options = {"server": form.format(f"127.0.0.1:{free_port()}"), "namespace": "shop", "account_dir": tmp_path}
    with pytest.raises(Refusal, match="https://host:port") as refusal:
        machine("kubernetes://?" + urlencode(options)).next_id()
    assert "hunter2" not in refusal.value.message
