"""The Symfony recipe, the bundle, and Doctrine's type and generator."""

import json
from urllib.parse import quote

import pytest
import shop
from php_apps import Doctrine, Symfony, is_leased, open_store, parameters
from recipes import write_recipe

from support.neighbour import NEIGHBOUR_WARNING, add_neighbour
from support.servers import PASSWORD


@pytest.fixture
def app():
    with Symfony() as app:
        yield app
        # pytest shows this if the test failed.
        for log in app.root.glob("*.log"):
            print(*(line for line in log.read_text().splitlines() if "[critical]" in line), sep="\n")


@pytest.fixture(params=["mysql", "postgres"])
def database(request):
    server = request.getfixturevalue(request.param)
    open_store(server)
    return server


def test_the_recipe_under_php_fpm(app, database):
    ini = app.install_library()
    app.use(database.url)
    app.migrate()
    with app.served(ini, app.variables) as client:
        shop.check(client, database, "orders", foreign_key="customer")
        assert client.request("/orders", {"item": "no customer"})[0] == 422
        [(order,)] = database.query("SELECT max(id) FROM orders")
        assert is_leased(order, database)
        check_a_public_foreign_key(client, database, order)
        check_the_requirement(client)
        check_the_constraint(client, order)
    assert app.files_with("ID_KEY") and not app.files_with(shop.KEY)
    assert app.files_with("DATABASE_URL") and not app.files_with(PASSWORD)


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
    app.set(UNIFLAKE_STATE_DIR="/dev/null/state", DATABASE_URL=postgres.url, KERNEL_CLASS="App\\Kernel", APP_DEBUG=0)
    assert "OK (1 test, 1 assertion)" in app.run("phpunit", "--bootstrap=autoload.php", "tests")


@pytest.fixture
def plain(database):
    with Doctrine() as app:
        app.install_library()
        app.connect(**parameters(database))
        app.migrate()
        yield app


def test_doctrine_without_symfony(plain, database):
    app, id = plain, str(plain.insert())
    assert is_leased(id, database)
    changes = (
        "(new ORM\\Tools\\SchemaTool($manager))->getUpdateSchemaSql($manager->getMetadataFactory()->getAllMetadata())"
    )
    assert app.evaluate(f"return {changes};") == []
    assert [str(row[0]) for row in database.query("SELECT id FROM Customer")] == [id]
    columns = "information_schema.columns WHERE table_name = 'orders' AND column_name LIKE '%id'"
    assert [row[0] for row in database.query(f"SELECT data_type FROM {columns}")] == ["bigint", "bigint"]

    # As doubles, these are equal.
    ids = [str(2**62 + n) for n in range(4)]
    for id in ids:
        database.query(f"INSERT INTO Customer (id, name) VALUES ({id}, 'near')")
    bad = [*shop.bad_ids(ids[0]), "", -1, 1.5]
    (app.root / "input.json").write_text(json.dumps([ids, bad]))
    one, two, errors = app.evaluate("""$em = $manager;
        [$ids, $bad] = json_decode(file_get_contents('input.json'));
        $customers = $em->getRepository(Customer::class);
        $query = $em->createQuery('SELECT c FROM App\\Entity\\Customer c WHERE c.id = :id');
        foreach ($bad as $id) {
            foreach ([
                fn () => $customers->find($id),
                fn () => $em->getRepository(Order::class)->findBy(['customer' => $id]),
                fn () => $query->setParameter('id', $id, 'snowflake')->getResult(),
            ] as $lookUp) {
                try { $lookUp(); }
                catch (Doctrine\\DBAL\\Types\\ConversionException $e) { $errors[] = $e->getMessage(); }
            }
        }
        $two = $customers->findBy(['id' => [$ids[0], $ids[2]]], ['id' => 'ASC']);
        return [$customers->find($ids[1])->getId(), array_map(fn ($found) => $found->getId(), $two), $errors];
    """)
    assert (one, two) == (ids[1], [ids[0], ids[2]])
    assert len(errors) == 3 * len(bad) and all("to a snowflake" in error for error in errors)


def test_public_ids_keep_to_the_serializers_options(app, postgres):
    app.install_library()
    app.set(DATABASE_URL=postgres.url, UNIFLAKE_NODE="random")
    app.migrate()
    order, customer, nested, only_item, wrapped, proxy = app.evaluate("""$em = $entities();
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
    (app.root / "config/packages/doctrine.yaml").unlink()
    app.config.write_text("uniflake: { node: '%env(NODE)%', layout: discord, max_lead_ms: 250 }")
    app.variables["NODE"] = "5000"
    assert app.evaluate("return 'booted';") == "booted"
    assert "uniflake-install" in app.failure("Uniflake::nextId();")
    app.install_library()
    assert "5000" in app.failure("Uniflake::nextId();")
    app.variables["NODE"] = "762"
    for status in app.evaluate("return [$services->get('ids')->status(), Uniflake::status()];"):
        assert (status["layout"], status["node"], status["maxLeadMs"]) == ("discord", 762, 250)


def test_warnings_go_to_the_log(app):
    app.install_library()
    app.leave_kubernetes()
    app.set(DATABASE_URL="sqlite:///:memory:", UNIFLAKE_STATE_DIR=app.root / "state")
    app.is_alone = False
    add_neighbour(app.root / "state")
    app.evaluate("Uniflake::nextId();")
    assert f"[warning] uniflake: {NEIGHBOUR_WARNING}" in (app.root / "app.log").read_text()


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
    error = app.attempt("php", "console.php", "cache:warmup").stdout
    assert cause in " ".join(error.split()) and shop.KEY not in error
    assert not app.files_with(shop.KEY)


def test_a_malformed_key_stays_out_of_the_error(app, postgres):
    app.install_library()
    app.variables |= {"DATABASE_URL": postgres.url, "ID_KEY": shop.KEY + "0"}
    error = app.failure("$services->get('json')->normalize(new Order('tea'));")
    assert "InvalidInputException" in error and shop.KEY[:12] not in error
