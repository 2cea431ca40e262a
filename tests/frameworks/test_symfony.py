"""The Symfony recipe, the bundle, and Doctrine's type and generator."""

import json
import re
import shutil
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
    write_recipe("Symfony", tmp_path, "php.md")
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


@pytest.fixture
def stocked(app, postgres):
    """Customer 1 is Ann, and customer 2 is called 1. Order 11 is of tea, and is in parcel 21."""
    app.install_library()
    app.set(DATABASE_URL=postgres.url, UNIFLAKE_NODE="random")
    app.migrate()
    postgres.query("INSERT INTO Customer (id, name) VALUES (1, 'Ann'), (2, '1')")
    postgres.query("INSERT INTO orders (id, item, customer_id) VALUES (11, 'tea', 1), (12, 'jam', 1)")
    postgres.query("INSERT INTO Parcel (id, purchase_id) VALUES (21, 11)")
    return app


@pytest.mark.sid
def test_a_placeholder_may_name_its_field(stocked):
    tea = shop.ORDERS.encode(11)
    expected = {"/named/Ann": "1", "/named/1": "2", "/called/1": "2", "/named/2": 404}
    for path, reply in {"/mapped/{}": "tea", "/keyed/{}": "tea", "/both/{}/tea": "tea", "/parcel-of/{}": "21"}.items():
        expected |= {path.format(tea): reply, path.format(11): 404, path.format("x"): 404}
    expected[f"/both/{tea}/jam"] = 404
    replies = stocked.evaluate(f"""foreach ({json.dumps(list(expected))} as $path) {{
        $reply = $kernel->handle(Symfony\\Component\\HttpFoundation\\Request::create($path));
        $replies[$path] = $reply->isOk() ? json_decode($reply->getContent()) : $reply->getStatusCode();
    }} return $replies;""")
    assert replies == expected


FORM = """$field = fn ($options, $data = null) => $services->get('forms')->createNamed('it',
    Symfony\\Bridge\\Doctrine\\Form\\Type\\EntityType::class, $data,
    $options + ['class' => Order::class, 'choice_label' => 'item']);
$shown = function ($view) use (&$shown) {
    $choices = array_column($view->vars['choices'] ?? [], 'value');
    return [$view->vars['full_name'], $view->vars['id'], $view->vars['value'], $choices,
        array_map($shown, array_values($view->children))];
};
$taken = function ($options, $key) use ($field, $entities) {
    $entities()->clear();
    $form = $field($options)->submit($key);
    $data = $form->getData();
    $ids = array_map(fn ($it) => $it->getId(), is_iterable($data) ? [...$data] : array_filter([$data]));
    return $form->isSynchronized() && !count($form->getErrors()) ? $ids : 'invalid';
};"""


def test_a_form_shows_and_takes_only_keys(stocked):
    tea, jam, unknown = map(shop.ORDERS.encode, (11, 12, 13))
    views, taken, loaded = stocked.evaluate(f"""{FORM} $tea = $entities()->find(Order::class, 11);
        $views = array_map(fn ($form) => $shown($form->createView()), [$field([], $tea),
            $field(['expanded' => true], $tea), $field(['expanded' => true, 'multiple' => true], [$tea]),
            $field(['choices' => [$tea]], $tea)]);
        $onlyJam = ['query_builder' => fn ($orders) => $orders->createQueryBuilder('o')->where("o.item = 'jam'")];
        $plain = ['class' => Customer::class, 'choice_label' => 'name'];
        $taken = [
            'keys' => [$taken([], '{tea}'), $taken(['expanded' => true], '{tea}'), $taken($plain, '1'),
                $taken(['multiple' => true], ['{jam}', '{tea}']), $taken(['choice_value' => 'item'], 'tea')],
            'empty' => [$taken([], ''), $taken($plain, '')],
            'bad' => [$taken([], '11'), $taken([], '{unknown}'), $taken($onlyJam, '{tea}'), $taken($plain, '1x'),
                $taken($plain, '{2**64}'), $taken(['multiple' => true], ['{tea}', '12'])],
            'one' => $taken([], '{jam}'),
        ];
        return [$views, $taken, count($entities()->getUnitOfWork()->getIdentityMap()[Order::class])];""")
    for view in map(json.dumps, views):
        assert tea in view and not re.search(r"(?<![a-zA-Z0-9])1[12]\b", view), view
    keys = [["11"], ["11"], ["1"], ["12", "11"], ["11"]]
    assert taken == {"keys": keys, "empty": [[], []], "bad": ["invalid"] * 6, "one": ["12"]}
    assert loaded == 1


@pytest.mark.sid
def test_a_lazy_form_shows_only_keys(stocked):
    tea = shop.ORDERS.encode(11)
    source = f"{FORM} return $shown($field(['choice_lazy' => true])->submit('{tea}')->createView());"
    assert stocked.evaluate(source)[2:4] == [tea, [tea]]


def test_the_doctor_has_the_applications_database_and_settings(app, postgres, state_dir):
    app.install_library()
    open_store(postgres)
    app.use(postgres.url)
    report = app.console("uniflake:doctor")
    assert f"127.0.0.1:{postgres.port}" in report and PASSWORD not in report
    app.use(postgres.url_at(postgres.port, "wrong-word"))
    failed = app.attempt("php", "console.php", "uniflake:doctor")
    assert failed.returncode != 0 and "uniflake" in failed.stdout and "wrong-word" not in failed.stdout, failed.stdout

    app.config.write_text(f"uniflake: {{ node: '%env(NODE)%', state_dir: {state_dir} }}")
    shutil.rmtree(app.root / "var")
    app.set(NODE="703", UNIFLAKE_STORE=postgres.url)
    report = app.attempt("php", "console.php", "uniflake:doctor", "--json").stdout
    assert json.loads(report) and "703" in report and str(state_dir) in report, report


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
