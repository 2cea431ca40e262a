"""What TLS checks, which is the same for every database."""

import os

import pytest

import uniflake
from support import wait_until
from support.certificates import LOOPBACK, Certificates
from support.process import refused
from support.secure import SECURE
from support.servers import PASSWORD

SQL = pytest.mark.parametrize("secure", ["mysql", "postgres"], indirect=True)


@pytest.fixture(params=SECURE)
def secure(request, running):
    server = running(SECURE[request.param])
    uniflake.init_store(server.url)
    return server


@pytest.fixture
def draw(secure, machine):
    """Draws from a new counter, with these options in the URL."""
    process = machine("")

    def draw(options, user="app"):
        url = secure.tls_url.replace("//app:", f"//{user}:")
        process.create_counter(url + (options and f"?{options}"), name := os.urandom(8).hex())
        return process.IdCounter(url + (options and f"?{options}"), name).next_id()

    return draw


def add_user(server, name, mysql_requires):
    if server.name == "mysql":
        server.query(f"CREATE USER IF NOT EXISTS {name} IDENTIFIED BY '{PASSWORD}' REQUIRE {mysql_requires}")
        server.query(f"GRANT ALL ON app.* TO {name}")
    else:
        server.query(f"DROP USER IF EXISTS {name}; CREATE USER {name} SUPERUSER PASSWORD '{PASSWORD}'")


@SQL
def test_a_server_that_requires_tls_needs_no_option(secure, draw):
    add_user(secure, "guarded", "SSL")
    assert draw("", "guarded") == 1
    with refused("store"):
        draw("sslmode=disable", "guarded")


@pytest.mark.parametrize("secure", ["postgres"], indirect=True)
def test_a_user_who_is_admitted_only_without_tls(secure, draw):
    add_user(secure, "bare", None)
    assert draw("", "bare") == 1


@SQL
def test_a_clients_certificate(secure, draw):
    add_user(secure, "certified", "X509")
    trust = f"sslrootcert={secure.usual.authority}"
    assert draw(f"{trust}&sslcert={secure.usual.certificate}&sslkey={secure.usual.key}", "certified") == 1
    with refused("store"):
        draw(trust, "certified")


def test_a_private_authority_is_still_checked(draw):
    for options in ("sslmode=require", "sslmode=verify-ca"):
        with refused("store", "UnknownIssuer", "sslrootcert", "sslmode=no-verify"):
            draw(options)
    assert draw("sslmode=no-verify") == 1


def test_sslrootcert_replaces_the_systems_authorities(secure, machine, tmp_path):
    system = {"SSL_CERT_FILE": secure.usual.authority}
    assert machine(f"{secure.tls_url}?sslmode=verify-full", **system).next_id() > 0
    with refused("store", "certificate"):
        machine(f"{secure.tls_url}?sslrootcert={Certificates(tmp_path).authority}", **system).next_id()


def test_a_self_signed_certificate_as_its_own_authority(secure, draw, tmp_path_factory):
    for names in ([LOOPBACK], []):
        secure.present(own := Certificates(tmp_path_factory.mktemp("tls"), names, is_self_signed=True))
        assert draw(f"sslrootcert={own.certificate}") == 1
    # MySQL, unlike MariaDB, loads no certificate that has expired.
    if not getattr(secure, "mysqld", None):
        secure.present(expired := Certificates(tmp_path_factory.mktemp("tls"), [], is_self_signed=True, days_left=-1))
        with refused("store", "expired"):
            draw(f"sslrootcert={expired.certificate}")
    secure.present(Certificates(tmp_path_factory.mktemp("tls"), [], is_self_signed=True))
    with refused("store", "certificate"):
        draw(f"sslrootcert={own.certificate}")


def test_verify_ca_takes_a_certificate_with_no_name_but_not_one_with_another(secure, draw, tmp_path_factory):
    secure.present(nameless := Certificates(tmp_path_factory.mktemp("tls"), []))
    assert draw(f"sslmode=verify-ca&sslrootcert={nameless.authority}") == 1
    with refused("store", "not valid for"):
        draw(f"sslmode=verify-full&sslrootcert={nameless.authority}")

    secure.present(another := Certificates(tmp_path_factory.mktemp("tls")))
    with refused("store", "ssl_check_hostname=false"):
        draw(f"sslmode=verify-ca&sslrootcert={another.authority}")
    assert draw(f"sslrootcert={another.authority}&ssl_check_hostname=false") == 1


@pytest.mark.parametrize("secure", ["mysql"], indirect=True)
def test_a_kept_connection_to_mysql_keeps_no_thread_and_no_file(secure, machine, tmp_path_factory):
    url, temporary = f"{secure.url}?sslrootcert={secure.usual.authority}", tmp_path_factory.mktemp("t")
    uniflake.create_counter(secure.url, "tickets", mode="ticket")
    process = machine("", TMPDIR=temporary)
    counter = process.IdCounter(url, "tickets", mode="ticket")
    sessions = "SELECT id FROM information_schema.processlist WHERE command = 'Sleep' ORDER BY id DESC LIMIT 1"
    assert counter.next_id() == 1
    kept = secure.query(sessions)
    assert [counter.next_id() for _ in range(20)] == list(range(2, 22)) and secure.query(sessions) == kept
    wait_until(lambda: len(os.listdir(f"/proc/{process.pid}/task")) == 1)
    assert not list(temporary.iterdir())
    secure.query(f"KILL {kept[0][0]}")
    assert counter.next_id() == 22
