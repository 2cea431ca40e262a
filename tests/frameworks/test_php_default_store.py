"""The application's database as the store, in Laravel, in Symfony and in Doctrine alone. Each process is a new pod."""

import json
import shutil
from contextlib import ExitStack
from urllib.parse import quote

import pytest
from php_apps import Doctrine, Laravel, Symfony, for_laravel, is_leased, open_store, parameters

import uniflake
from support import free_port, run
from support.certificates import Certificates
from support.php_suite import programs
from support.secure import SecureMariaDb, SecurePostgres
from support.servers import PASSWORD

ODD = 'p@:/?#&=+ %41;,"é$'
WAYS_OUT = ["ConfigException", "UNIFLAKE_STORE", "UNIFLAKE_NODE=random"]
SOURCE = "return [Uniflake::nextId(), Uniflake::status()['nodeSource']][1];"


@pytest.fixture(scope="module")
def servers():
    """They have both applications' tables, and keep them from test to test."""
    with SecureMariaDb() as mysql, SecurePostgres() as postgres:
        for user, needs in {"guarded": "SSL", "certified": "X509", "odd": "NONE"}.items():
            password = ODD if user == "odd" else PASSWORD
            mysql.query(f"CREATE USER {user} IDENTIFIED BY %s REQUIRE {needs}", password)
            mysql.query(f"GRANT ALL ON *.* TO {user}")
            postgres.query(f"CREATE USER {user} SUPERUSER PASSWORD '{password}'")
        for server in (mysql, postgres):
            open_store(server)
            server.query("CREATE DATABASE tenant")
            server.query("CREATE TABLE customers (id BIGINT, name TEXT, created_at DATE, updated_at DATE)")
            server.query("CREATE TABLE Customer (id BIGINT, name TEXT)")
        yield {"mysql": mysql, "postgres": postgres}


@pytest.fixture(params=["mysql", "postgres"])
def database(request, servers):
    return servers[request.param]


@pytest.fixture
def make():
    with ExitStack() as stack:

        def make(framework):
            app = stack.enter_context(framework())
            app.install_library()
            return app

        yield make


@pytest.fixture(params=[Laravel, Symfony])
def app(request, make):
    return make(request.param)


def connect(app, given):
    app.connect(**for_laravel(given) if isinstance(app, Laravel) else given)


def test_a_password_may_hold_any_character(app, database):
    app.use(database.url_at(database.port, quote(ODD, safe="")).replace("//app:", "//odd:"))
    assert is_leased(app.insert(), database)


def pdo(**options):
    """PDO's options of TLS, by their numbers, which differ between versions of PHP."""
    source = """$prefix = class_exists('Pdo\\Mysql') ? 'Pdo\\Mysql::' : 'PDO::MYSQL_';
        foreach (array_slice($argv, 1) as $name) echo constant("{$prefix}ATTR_SSL_" . strtoupper($name)), ' ';"""
    numbers = run(programs() / "php", "-r", source, *options).split()
    return {"driverOptions": dict(zip(numbers, options.values(), strict=True))}


def ways_to_mysql(server, folder):
    usual, stranger = server.usual, Certificates(folder)
    (folder / "trusted").mkdir()
    name = run("openssl", "x509", "-noout", "-subject_hash", "-in", usual.authority).strip()
    shutil.copy(usual.authority, folder / f"trusted/{name}.0")
    guarded, mysqli = {"user": "guarded"}, {"user": "guarded", "driver": "mysqli"}
    works = {
        "socket": {"host": "localhost", "port": 1, "unix_socket": server.socket},
        "a socket beside an address": {"unix_socket": server.socket},
        "the port in the host": {"host": f"127.0.0.1:{server.port}", "port": None},
        "an authority": guarded | pdo(ca=usual.authority),
        "the common name": guarded | pdo(ca=usual.authority) | {"host": f"localhost:{server.port}", "port": None},
        "a folder of authorities": guarded | pdo(capath=folder / "trusted"),
        "unchecked": guarded | pdo(ca=stranger.authority, verify_server_cert=False),
        "unchecked, with no file": guarded | pdo(ca=True, verify_server_cert=False),
        "unchecked, with an empty name": guarded | pdo(ca="", verify_server_cert=False),
        "unchecked, with a missing variable": guarded | pdo(ca=None, verify_server_cert=False),
        "unchecked, by a variable's text": guarded | pdo(ca=True, verify_server_cert="false"),
        "a client's certificate": {"user": "certified"}
        | pdo(ca=usual.authority, cert=usual.certificate, key=usual.key),
        "mysqli's socket": {"driver": "mysqli", "host": "localhost", "port": 1, "unix_socket": server.socket},
        "mysqli's authority": mysqli | {"ssl_ca": usual.authority},
        "mysqli's flag": mysqli | {"driverOptions": {"flags": 2048}},
        "mysqli unchecked": mysqli | {"ssl_ca": stranger.authority, "driverOptions": {"flags": 64}},
    }
    fails = {
        "another authority": pdo(ca=stranger.authority),
        "no TLS": guarded,
    }
    return works, fails


def ways_to_postgres(server, folder):
    usual, stranger, guarded = server.usual, Certificates(folder), {"user": "guarded"}
    key = shutil.copy(usual.key, folder / "own.key")
    key.chmod(0o600)
    works = {
        "socket": {"host": server.socket},
        "by default": guarded,
        "unchecked": guarded | {"sslmode": "require"},
        "the authority alone": guarded | {"sslmode": "verify-ca", "sslrootcert": usual.authority, "host": "localhost"},
        "the name too": guarded | {"sslmode": "verify-full", "sslrootcert": usual.authority},
        "the common name": guarded | {"sslmode": "verify-full", "sslrootcert": usual.authority, "host": "localhost"},
        "a client's certificate": {"user": "certified", "sslcert": usual.certificate, "sslkey": key},
        "a first host that is down": {"host": "127.0.0.1,127.0.0.1", "port": f"{free_port()},{server.port}"},
    }
    fails = {
        "another authority": {"sslmode": "verify-ca", "sslrootcert": stranger.authority},
        "no TLS": guarded | {"sslmode": "disable"},
    }
    return works, fails


@pytest.mark.parametrize("framework", [Laravel, Doctrine])
def test_we_connect_exactly_when_the_application_does(make, framework, database, tmp_path):
    app = make(framework)
    works, fails = {"mysql": ways_to_mysql, "postgres": ways_to_postgres}[database.name](database, tmp_path)
    query, draw = {
        Laravel: ("app('db')->select('SELECT 1')", "Uniflake::nextId()"),
        Doctrine: ("$manager->getConnection()->fetchOne('SELECT 1')", "$manager->persist(new Customer('Ann'))"),
    }[framework]
    source = f"""foreach ([fn () => {query}, fn () => {draw}] as $work) {{
        try {{ @$work(); $errors[] = null; }} catch (Exception $error) {{ $errors[] = $error->getMessage(); }}
    }} return $errors;"""
    wrong = {}
    for name, way in (works | fails).items():
        if framework is Doctrine or "mysqli" not in name:
            connect(app, parameters(database, **way))
            errors = app.evaluate(source)
            if [error is None for error in errors] != [name in works] * 2:
                wrong[name] = errors
    assert not wrong, json.dumps(wrong, indent=1)


def test_localhost_means_the_socket_that_php_ini_names(make, servers):
    app, database = make(Laravel), servers["mysql"]
    connect(app, parameters(database, host="localhost", port=free_port()))
    ini = f"-dpdo_mysql.default_socket={database.socket}"
    assert is_leased(int(app.run("php", ini, "-r", app.code(f"return (int) {app.insertion};"))), database)


def test_a_certificate_for_another_name_is_refused(make, servers, tmp_path):
    app, database, other = make(Laravel), servers["mysql"], Certificates(tmp_path)
    connect(app, parameters(database, **pdo(ca=other.authority)))
    database.present(other)
    try:
        assert "not valid for name" in app.failure(SOURCE)
    finally:
        database.present(database.usual)


def test_leases_come_from_the_primary(app, database):
    primary, replica = parameters(database), {"host": "127.0.0.1", "port": free_port()}
    if isinstance(app, Laravel):
        write = {"host": ["127.0.0.1", "127.0.0.1"], "port": database.port}
        app.connect(**for_laravel(primary | replica), read=replica, write=write)
    else:
        app.set(DATABASE_URL=database.url)
        app.connect(driver=primary["driver"], url="%env(DATABASE_URL)%", replicas={"one": replica})
    assert is_leased(app.evaluate("return Uniflake::nextId();"), database)


def test_every_way_to_an_id_keeps_to_the_first_database_when_a_request_switches_tenant(app, database):
    app.use(database.url)
    tenant = f"{database.url.rpartition('/')[0]}/tenant"
    ask = "SELECT database()" if database.name == "mysql" else "SELECT current_database()"
    switch = {
        Laravel: f"""config(['database.connections.app.url' => '{tenant}']);
            config(['database.connections.other.url' => '{tenant}', 'database.default' => 'other']);
            $name = app('db')->scalar('{ask}');""",
        # Bundles for tenants subclass the connection, or reach into it like this.
        Symfony: f"""$connection = $services->get('database_connection');
            (fn () => $this->params['dbname'] = 'tenant')->call($connection);
            $name = $connection->fetchOne('{ask}');""",
    }[type(app)]
    name, source, *drawn = app.evaluate(f"""{switch} $own = new IdGenerator(maxLeadMs: 500);
        Uniflake::configure(maxLeadMs: 250);
        $source = (new IdGenerator(layout: 'discord'))->status()['nodeSource'];
        return [$name, $source, Uniflake::nextId(), $own->nextId()];""")
    assert (name, source) == ("tenant", "lease") and all(is_leased(id, database) for id in drawn)


def test_a_provider_that_draws_as_it_registers_leases_too(make, servers):
    app = make(Laravel)
    app.use(servers["mysql"].url)
    app.boot = """$app = require 'bootstrap/app.php';
        $early = Illuminate\\Foundation\\Bootstrap\\RegisterProviders::class;
        $app->afterBootstrapping($early, function () use (&$id) { $id = Uniflake::nextId(); });
        $app->make(Illuminate\\Contracts\\Console\\Kernel::class)->bootstrap();"""
    assert is_leased(app.evaluate("return $id;"), servers["mysql"])


def test_doctrine_alone_leases_from_each_database_that_it_writes_to(make, servers):
    app = make(Doctrine)
    app.leave_kubernetes()
    app.connect(**parameters(servers["mysql"]))
    drawn = app.evaluate(f"""Uniflake::configure(maxLeadMs: 250); Uniflake::nextId();
        $other = $open(json_decode('{json.dumps(parameters(servers["postgres"]))}', true));
        foreach ([$manager, $other, $manager] as $next) {{
            $next->persist($customer = new Customer('Ann'));
            $ids[] = $customer->getId();
        }}
        return $ids;""")
    assert all(map(is_leased, drawn, [servers[name] for name in ("mysql", "postgres", "mysql")]))


def test_doctrine_alone_keeps_to_configure(make, servers):
    app = make(Doctrine)
    app.connect(**parameters(servers["postgres"]))
    source = f"""Uniflake::configure(node: 9); Uniflake::configure(layout: 'discord');
        $decoded = Uniflake::decode({app.insertion});
        return [$decoded->node, abs($decoded->unixMs / 1000 - time()) < 60];"""
    assert app.evaluate(source) == [9, True]


def test_a_test_run_takes_a_random_node_and_a_deployment_of_that_name_does_not(app, servers):
    database = servers["postgres"]
    app.use(database.url)
    name, parent, boot = {
        Laravel: ("testing", "Tests\\TestCase", ""),
        Symfony: ("test", "Symfony\\Bundle\\FrameworkBundle\\Test\\KernelTestCase", "self::bootKernel();"),
    }[type(app)]
    app.set(APP_ENV=name, KERNEL_CLASS="App\\Kernel", APP_DEBUG=0)
    (app.root / "NodeTest.php").write_text(f"""<?php use Uniflake\\Uniflake; class NodeTest extends {parent} {{
        function testIt() {{ {boot} $this->assertSame('random', (function () {{ {SOURCE} }})()); }}
    }}""")
    bootstrap = "tests/bootstrap.php" if isinstance(app, Laravel) else "autoload.php"
    assert "OK (1 test" in app.run("phpunit", f"--bootstrap={bootstrap}", "NodeTest.php")
    app.boot = app.boot.replace("'prod'", "'test'")
    assert app.evaluate(SOURCE) == "lease"


def test_sqlite_is_no_store(app):
    app.use("sqlite:///:memory:")
    error = app.failure(SOURCE)
    assert all(word in error for word in [*WAYS_OUT, "Kubernetes"]), error
    app.leave_kubernetes()
    assert app.evaluate(SOURCE) == "random"


def test_a_random_node_opts_out(app, postgres):
    app.use(postgres.url)
    app.set(UNIFLAKE_NODE="random")
    app.migrate()
    assert app.insert() and postgres.query("SELECT to_regclass('uniflake_leases')") == [(None,)]


def test_another_engine_is_refused_with_the_ways_out(app):
    connect(app, {"driver": "pdo_sqlsrv", "host": "127.0.0.1", "port": free_port(), "password": PASSWORD})
    app.leave_kubernetes()
    error = app.failure(SOURCE)
    assert all(word in error for word in [*WAYS_OUT, "sqlsrv"]) and PASSWORD not in error, error


def test_a_login_that_may_not_create_works_once_a_migration_has_run_with_more_rights(app, database):
    name = f"limited_{app.folder}"
    database.query(f"CREATE DATABASE {name}")
    owner = f"{database.url.rpartition('/')[0]}/{name}"
    if database.name == "mysql":
        database.query(f"CREATE USER {name} IDENTIFIED BY '{PASSWORD}'")
        database.query(f"GRANT SELECT, INSERT, UPDATE, DELETE ON {name}.* TO {name}")
    else:
        database.query(f"CREATE USER {name} PASSWORD '{PASSWORD}' IN ROLE pg_read_all_data, pg_write_all_data")
    limited = owner.replace("//app:", f"//{name}:")
    app.use(limited)
    error = app.failure(SOURCE)
    assert all(word in error for word in WAYS_OUT) and PASSWORD not in error, error
    app.use(owner)
    app.migrate()
    app.use(limited)
    assert app.insert() and app.evaluate(SOURCE) == "lease"


@pytest.mark.parametrize("framework", [Laravel, Symfony, Doctrine])
def test_a_refused_login_gives_the_ways_out_and_no_password(make, framework, database):
    app = make(framework)
    connect(app, parameters(database, password="wrong-word"))
    error = app.failure(f"{app.insertion};")
    assert all(word in error for word in WAYS_OUT) and "wrong-word" not in error, error
    for source in ("new IdGenerator(layout: 'none');", "Uniflake::configure(maxLeadMs: 'x');"):
        assert "wrong-word" not in app.failure(source)


CHILD = """require 'vendor/autoload.php';
try { Uniflake\\Uniflake::nextId(); echo Uniflake\\Uniflake::status()['nodeSource']; }
catch (Uniflake\\ConfigException $error) { echo $error->getMessage(); }"""
REFUSED = "the parent process has a node or a store"


def children(app, source, before="", **variables):
    """What `source` prints in a child from each of PHP's two ways to start one."""
    (app.root / "child.php").write_text(f"<?php {source}")
    exports = "".join(f"{name}={value} " for name, value in variables.items())
    return app.evaluate(f"""{before} $command = '{exports}php child.php';
        $process = Symfony\\Component\\Process\\Process::fromShellCommandline($command)->mustRun();
        return [shell_exec($command), $process->getOutput()];""")


def test_a_child_leases_if_it_boots_the_framework_and_is_refused_otherwise(app, servers):
    app.use(servers["postgres"].url)
    app.leave_kubernetes()
    for before in ("", "Uniflake::configure(maxLeadMs: 250);"):
        assert [REFUSED in said for said in children(app, CHILD, before)] == [True, True]
    assert children(app, CHILD, UNIFLAKE_NODE="random") == ["random"] * 2
    assert children(app, app.code(SOURCE)) == ['"lease"'] * 2


def test_a_child_takes_a_random_node_where_its_application_does(app, servers):
    app.leave_kubernetes()
    app.use("sqlite:///:memory:")
    assert children(app, CHILD) == ["random"] * 2
    # As if its own parent had a database.
    app.variables["UNIFLAKE_CONFIGURED"] = "&database=withheld"
    assert app.evaluate(SOURCE) == "random" and children(app, CHILD) == ["random"] * 2


def test_a_child_has_the_layout_of_its_application(app):
    app.leave_kubernetes()
    app.use("sqlite:///:memory:")
    own, child = (
        "Uniflake::status()['layout']",
        "require 'vendor/autoload.php'; echo Uniflake\\Uniflake::status()['layout'];",
    )
    # A process that boots the framework does not take the layout of a parent that has booted another application.
    app.variables["UNIFLAKE_CONFIGURED"] = "layout=tsid&variables=&"
    assert [app.evaluate(f"return {own};"), *children(app, child)] == ["twitter"] * 3

    layout = "epoch=2025-01-01,time:41,node:10,sequence:12"
    if isinstance(app, Laravel):
        (app.root / "config/uniflake.php").write_text(f"<?php return ['layout' => '{layout}'];")
    else:
        app.config.write_text(f"uniflake: {{ layout: '{layout}' }}")
        shutil.rmtree(app.root / "var")
    assert [app.evaluate(f"return {own};"), *children(app, child)] == [str(uniflake.Layout(layout))] * 3
    assert children(app, child, UNIFLAKE_LAYOUT="discord") == ["discord"] * 2
    # configure() replaces the framework's settings.
    replace = "Uniflake::configure(maxLeadMs: 250);"
    assert [app.evaluate(f"{replace} return {own};"), *children(app, child, replace)] == ["twitter"] * 3


def test_the_child_of_artisan_test_takes_a_random_node(make, servers):
    app = make(Laravel)
    app.use(servers["postgres"].url)
    app.leave_kubernetes()
    app.boot = f"$_SERVER['argv'] = ['artisan', 'test']; {app.boot}"
    assert children(app, CHILD) == ["random"] * 2


def test_a_child_is_refused_if_the_bundles_settings_name_the_node(make):
    app = make(Symfony)
    app.use("sqlite:///:memory:")
    app.leave_kubernetes()
    app.config.write_text("uniflake: { node: 0 }")
    assert [REFUSED in said for said in children(app, CHILD)] == [True, True]
