"""The Symfony recipe, the bundle, and Doctrine's type and generator."""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import quote

import pytest
import shop
from recipes import Orders, write_recipe

from support import ROOT, clean_env, run, snapshot_repo
from support.composer import composer_require
from support.servers import Nginx, PhpFpm

IMPORTS = "use App\\Entity\\{Customer, Order}; use Doctrine\\ORM; use Uniflake\\Uniflake; require 'autoload.php';"
BOOT = "($kernel = new App\\Kernel('prod', false))->boot(); $services = $kernel->getContainer();"
ENTITIES = BOOT + "$em = $services->get('doctrine')->getManager();"
CREATE_SCHEMA = (
    "($tool = new ORM\\Tools\\SchemaTool($em))->createSchema($all = $em->getMetadataFactory()->getAllMetadata());"
)


class App:
    def __init__(self, root):
        self.root = root
        self.variables = {"ID_KEY": shop.KEY, "UNIFLAKE_NODE": "761", "UNIFLAKE_STATE_DIR": str(root / "state")}
        shutil.copytree(Path(__file__).parent / "symfony", root, dirs_exist_ok=True)
        write_recipe("Symfony", root, "symfony.md")
        self.config = root / "config/packages/shop.yaml"

    def install_library(self):
        return run("vendor/bin/uniflake-install", ROOT / "php/lib/libuniflake.so", cwd=self.root)

    def command(self, source):
        return ["php", "-r", f"{IMPORTS} echo json_encode((function () {{ {source} }})());"]

    def evaluate(self, source):
        """What `source` returns, after a trip through JSON."""
        return json.loads(run(*self.command(source), cwd=self.root, env=clean_env(**self.variables)))

    def failure(self, source):
        """All that PHP prints as `source` fails, with the arguments in the stack trace."""
        php, *arguments = self.command(source)
        ini = ["-dzend.exception_ignore_args=0", "-dzend.exception_string_param_max_len=200", "-ddisplay_errors=1"]
        env = clean_env(**self.variables)
        done = subprocess.run([php, *ini, *arguments], cwd=self.root, env=env, capture_output=True, text=True)
        assert done.returncode != 0
        return done.stdout + done.stderr

    def files_with(self, text):
        return [
            path for path in (self.root / "var").rglob("*") if path.is_file() and text.encode() in path.read_bytes()
        ]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    project = tmp_path_factory.mktemp("composer")
    repository = snapshot_repo(tmp_path_factory.mktemp("repository"))
    classes = {"App\\": "src/", "Doctrine\\Bundle\\DoctrineBundle\\": "skeleton/"}
    composer_require(project, repository, clean_env(), autoload={"psr-4": classes})
    return project


@pytest.fixture
def app(installed):
    # php-fpm's workers cannot reach into pytest's directories.
    with tempfile.TemporaryDirectory(prefix="uniflake-test-") as root:
        shutil.copytree(installed, root, ignore=shutil.ignore_patterns(".git", ".composer"), dirs_exist_ok=True)
        Path(root).chmod(0o755)
        yield App(Path(root))
        # pytest shows this if the test failed.
        for log in Path(root).glob("var/log/*"):
            print(*(line for line in log.read_text().splitlines() if "[critical]" in line), sep="\n")


@pytest.fixture(params=["mysql", "postgres"])
def database(request, app):
    server = request.getfixturevalue(request.param)
    app.variables["DATABASE_URL"] = server.url
    return server


def test_the_recipe_under_php_fpm(app, database):
    ini = [line for line in app.install_library().splitlines() if "=" in line and " " not in line]
    app.evaluate(ENTITIES + CREATE_SCHEMA)
    pool = "\n".join(f'env[{name}] = "{value}"' for name, value in app.variables.items())
    fpm = PhpFpm("\n".join([*ini, "opcache.file_update_protection=0"]), pool, workers=2)
    for name in ("state", "var"):
        shutil.rmtree(app.root / name, ignore_errors=True)
        (app.root / name).mkdir()
        fpm.own(app.root / name)
    nginx = Nginx(
        f"server {{ listen 127.0.0.1:@PORT@; location / {{ include /etc/nginx/fastcgi_params;"
        f"fastcgi_param SCRIPT_FILENAME {app.root}/public/index.php; fastcgi_pass 127.0.0.1:{fpm.port}; }} }}"
    )
    with fpm, nginx:
        client = Orders(nginx.port)
        shop.check(client, database, "orders", foreign_key="customer")
        assert client.request("/orders", {"item": "no customer"})[0] == 422
        [(order,)] = database.query("SELECT max(id) FROM orders")
        check_a_public_foreign_key(client, database, order)
        check_the_requirement(client)
        check_the_constraint(client, order)
    assert app.files_with("ID_KEY") and not app.files_with(shop.KEY)


def check_a_public_foreign_key(client, database, order):
    for key in (shop.ORDERS.encode(order), None):
        status, parcel = client.request("/parcels", {"purchase": key})
        assert (status, parcel["purchase"]) == (201, key), parcel
        assert client.request(f"/parcels/{parcel['id']}") == (200, parcel)
        assert database.query(f"SELECT purchase_id FROM Parcel WHERE id = {parcel['id']}")[0][0] == (key and order)
    for bad in (order, str(order), shop.ORDERS.encode(order + 1), "", "a\0", True, {"item": "x"}):
        assert client.request("/parcels", {"purchase": bad})[0] == 422, bad


def check_the_requirement(client):
    largest = 2**63 - 1
    for number in {0, *(largest + sign * 10**place for place in range(19) for sign in (-1, 0, 1))}:
        status, reply = client.request(f"/numbers/{number}")
        assert (status, reply) == (200, number) if number <= largest else status == 404, number
    for bad in [*shop.bad_ids(12), "12\n"]:
        assert client.request(f"/numbers/{quote(bad)}")[0] == 404, bad


def check_the_constraint(client, order):
    for good in ({"plain": str(order)}, {"plain": order}, {"order": shop.ORDERS.encode(order)}):
        assert client.request("/validate", good)[0] == 200, good
    bad = [("plain", value) for value in [*shop.bad_ids(order), "", 1.5, [], True]]
    for field, value in [*bad, ("order", order), ("order", str(order))]:
        status, reply = client.request("/validate", {field: value})
        assert (status, reply["detail"]) == (422, f"{field}: This value is not a valid ID."), value


def test_the_recipe_is_short(tmp_path):
    write_recipe("Symfony", tmp_path, "symfony.md")
    shop.check_lines(*(path for name in ("config", "src") for path in (tmp_path / name).rglob("*.*")))


def test_the_recipes_own_test_in_a_pod(app, postgres):
    app.install_library()
    source = (app.root / "tests/CustomerTest.php").read_text()
    assert shop.FROZEN_TIME in source and f"'{shop.FROZEN_ID}'" in source
    pod = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "UNIFLAKE_STATE_DIR": "/dev/null/state"}
    env = clean_env(**pod, DATABASE_URL=postgres.url, KERNEL_CLASS="App\\Kernel", APP_DEBUG=0)
    assert "OK (1 test, 1 assertion)" in run("phpunit", "--bootstrap=autoload.php", "tests", cwd=app.root, env=env)


def test_doctrine_without_symfony(app, database):
    app.install_library()
    write_recipe("Doctrine without Symfony", app.root, "symfony.md")
    connect = """require 'types.php';
        $config = ORM\\ORMSetup::createAttributeMetadataConfiguration(['src/Entity'], true, 'proxies');
        $connection = Doctrine\\DBAL\\DriverManager::getConnection(['url' => getenv('DATABASE_URL')]);
        $em = new ORM\\EntityManager($connection, $config);
    """
    changes, id = app.evaluate(f"""{connect} {CREATE_SCHEMA}
        $em->persist($customer = new Customer('Ann'));
        $em->flush();
        return [$tool->getUpdateSchemaSql($all, true), $customer->getId()];
    """)
    assert changes == []
    assert [str(row[0]) for row in database.query("SELECT id FROM Customer")] == [id]
    columns = "information_schema.columns WHERE table_name = 'orders' AND column_name LIKE '%id'"
    assert [row[0] for row in database.query(f"SELECT data_type FROM {columns}")] == ["bigint", "bigint"]

    # As doubles, these are equal.
    ids = [str(2**62 + n) for n in range(4)]
    for id in ids:
        database.query(f"INSERT INTO Customer (id, name) VALUES ({id}, 'near')")
    bad = [*shop.bad_ids(ids[0]), "", -1, 1.5]
    (app.root / "input.json").write_text(json.dumps([ids, bad]))
    one, two, errors = app.evaluate(f"""{connect}
        [$ids, $bad] = json_decode(file_get_contents('input.json'));
        $customers = $em->getRepository(Customer::class);
        $query = $em->createQuery('SELECT c FROM App\\Entity\\Customer c WHERE c.id = :id');
        foreach ($bad as $id) {{
            foreach ([
                fn () => $customers->find($id),
                fn () => $em->getRepository(Order::class)->findBy(['customer' => $id]),
                fn () => $query->setParameter('id', $id, 'snowflake')->getResult(),
            ] as $lookUp) {{
                try {{ $lookUp(); }}
                catch (Doctrine\\DBAL\\Types\\ConversionException $e) {{ $errors[] = $e->getMessage(); }}
            }}
        }}
        $two = $customers->findBy(['id' => [$ids[0], $ids[2]]], ['id' => 'ASC']);
        return [$customers->find($ids[1])->getId(), array_map(fn ($found) => $found->getId(), $two), $errors];
    """)
    assert (one, two) == (ids[1], [ids[0], ids[2]])
    assert len(errors) == 3 * len(bad) and all("to a snowflake" in error for error in errors)


def test_public_ids_keep_to_the_serializers_options(app, postgres):
    app.install_library()
    app.variables["DATABASE_URL"] = postgres.url
    order, customer, nested, only_item, wrapped, proxy = app.evaluate(f"""{ENTITIES} {CREATE_SCHEMA}
        $em->persist($customer = new Customer('Ann'));
        $order = new Order('tea');
        $order->customer = $customer;
        $em->persist($order);
        $em->flush();
        $em->clear();
        $json = $services->get('json');
        $proxy = $json->normalize($em->getReference(Order::class, $order->getId()), null, ['attributes' => ['id']]);
        $em->clear();
        $order->customer = $em->find(Customer::class, $customer->getId());
        return [$order->getId(), $customer->getId(), $json->normalize([$order->customer]),
            $json->normalize($order, null, ['attributes' => ['item']]),
            $json->normalize($order, null, ['callbacks' => ['id' => fn ($id) => "<$id>"]]), $proxy];
    """)
    public = shop.ORDERS.encode(order)
    assert nested == [{"id": customer, "name": "Ann", "orders": [{"id": public, "item": "tea", "customer": customer}]}]
    assert (only_item, wrapped["id"], proxy) == ({"item": "tea"}, f"<{public}>", {"id": public})


def test_settings_are_read_at_run_time_and_need_neither_the_library_nor_doctrine(app):
    bundles = app.root / "config/bundles.php"
    bundles.write_text("".join(line for line in bundles.read_text().splitlines(True) if "Doctrine" not in line))
    (app.root / "src/Controller/ShopController.php").unlink()
    app.config.write_text("uniflake: { node: '%env(NODE)%', layout: discord, max_lead_ms: 250 }")
    app.variables["NODE"] = "5000"
    assert app.evaluate(BOOT + "return 'booted';") == "booted"
    assert "uniflake-install" in app.failure(BOOT + "Uniflake::nextId();")
    app.install_library()
    assert "5000" in app.failure(BOOT + "Uniflake::nextId();")
    app.variables["NODE"] = "762"
    for status in app.evaluate(BOOT + "return [$services->get('ids')->status(), Uniflake::status()];"):
        assert (status["layout"], status["node"], status["maxLeadMs"]) == ("discord", 762, 250)


def test_warnings_go_to_the_log(app):
    app.install_library()
    del app.variables["UNIFLAKE_NODE"]
    app.variables["FLY_MACHINE_ID"] = "1"
    app.evaluate(BOOT + "Uniflake::nextId();")
    assert "[warning] uniflake: " in (app.root / "var/log/app.log").read_text()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("%env(ID_KEY)%", shop.KEY, "%env(NAME)%"),
        ("['%env(ID_KEY)%']", f"'{shop.KEY}'", 'Expected "array"'),
        ("Entity\\Order", "Entity\\Ordre", "no class is named App\\Entity\\Ordre"),
    ],
    ids=["literal key", "no list", "misspelt class"],
)
def test_wrong_public_ids_do_not_compile(app, old, new, cause):
    app.config.write_text(app.config.read_text().replace(old, new))
    error = app.evaluate(f"try {{ {BOOT} }} catch (Exception $e) {{ return $e->getMessage(); }}")
    assert cause in error and shop.KEY not in error
    assert not app.files_with(shop.KEY)


def test_a_malformed_key_stays_out_of_the_error(app, postgres):
    app.install_library()
    app.variables |= {"DATABASE_URL": postgres.url, "ID_KEY": shop.KEY + "0"}
    error = app.failure(BOOT + "$services->get('json')->normalize(new Order('tea'));")
    assert "InvalidInputException" in error and shop.KEY[:12] not in error
