"""The application in docs/php.md, and the integration behind it."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import shop
from php_apps import Laravel, is_leased, open_store
from recipes import write_recipe

import uniflake
from support import scaled
from support.servers import PASSWORD


@pytest.fixture
def app():
    with Laravel() as app:
        yield app


@pytest.fixture
def state_dir(app):
    """Gives the application a node and a state directory, in place of its database."""
    app.set(UNIFLAKE_NODE=701, UNIFLAKE_STATE_DIR=app.root / "state")
    return app.root / "state"


@pytest.fixture(params=["mysql", "postgres"])
def database(request, app):
    """With the application's tables."""
    server = request.getfixturevalue(request.param)
    open_store(server)
    app.use(server.url)
    app.migrate()
    return server


def test_the_recipe_under_php_fpm_with_a_cached_config(app, database):
    ini = app.install_library()
    app.console("config:cache")
    (app.root / ".env").unlink()
    (app.root / "connection.json").unlink()
    with app.served(ini, {}) as client:
        shop.check(client, database, "orders")
        with ThreadPoolExecutor(8) as clients:
            names = [str(n) for n in range(scaled(80, 5000))]
            replies = list(clients.map(lambda name: client.request("/customers", {"name": name})[1], names))
    told = {int(reply["id"]): reply["name"] for reply in replies}
    assert len(told) == len(names) and is_leased(max(told), database)
    assert len({uniflake.decode(id).node for id in told}) == 1, "the workers are one machine"
    assert dict(database.query("SELECT id, name FROM customers WHERE name <> 'Ann'")) == told


def test_the_application_needs_five_lines(tmp_path):
    write_recipe("Laravel", tmp_path, "php.md")
    shop.check_lines(*(path for path in tmp_path.rglob("*") if path.is_file()))


def test_the_unit_test_gets_the_frozen_id_in_a_pod(app, database):
    app.install_library()
    write_recipe("Testing in Laravel", app.root, "php.md")
    app.set(UNIFLAKE_STATE_DIR="/dev/null/state")
    assert "OK (1 test" in app.run("phpunit", "--bootstrap=tests/bootstrap.php", "tests")
    assert [id for (id,) in database.query("SELECT id FROM customers")] == [shop.FROZEN_ID]


@pytest.mark.parametrize("is_cached", [False, True])
def test_settings_reach_every_way_to_an_id(app, state_dir, is_cached):
    app.install_library()
    app.set(UNIFLAKE_LAYOUT="discord", UNIFLAKE_MAX_LEAD_MS=250)
    if is_cached:
        app.console("config:cache")
    default, injected, own, decoded = app.evaluate("""
        $own = new IdGenerator(config('uniflake'), layout: 'twitter');
        return [Uniflake::status(), app(IdGenerator::class)->status(), $own->status(),
            Uniflake::decode(Uniflake::nextId())->node];
    """)
    for status, layout in ((default, "discord"), (injected, "discord"), (own, "twitter")):
        assert (status["layout"], status["node"], status["maxLeadMs"]) == (layout, 701, 250)
        assert Path(status["stateFile"]).parent == state_dir
    assert decoded == 701


def test_the_config_file_has_every_setting_and_can_be_published(app, state_dir):
    app.install_library()
    app.console("vendor:publish", "--tag=uniflake-config")
    config = app.root / "config/uniflake.php"
    variables = app.evaluate("""return array_values(
        array_diff(\\Uniflake\\Internal\\Variables::NAMES, \\Uniflake\\Internal\\Variables::INTERNAL));""")
    for variable in [name for name in variables if name.startswith("UNIFLAKE_")]:
        assert f"'{variable.removeprefix('UNIFLAKE_').lower()}' => env('{variable}')" in config.read_text()
    config.write_text(config.read_text().replace("env('UNIFLAKE_NODE')", "['datacenter' => 22, 'worker' => 1]"))
    app.console("config:cache")
    assert app.evaluate("return Uniflake::status()['node'];") == 705


def test_artisan_runs_without_the_library_and_with_wrong_settings(app, state_dir):
    draw = "try { return Uniflake::nextId(); } catch (\\Uniflake\\UniflakeException $e) { return $e->getMessage(); }"
    app.set(UNIFLAKE_NODE=5000)
    assert "uniflake/uniflake" in app.console("package:discover")
    assert "uniflake-install" in app.evaluate(draw)
    app.install_library()
    app.console("config:cache")
    assert "5000" in app.evaluate(draw)
    app.set(UNIFLAKE_NODE=702)
    app.console("config:cache")
    assert uniflake.decode(app.evaluate(draw)).node == 702


def test_a_model_gets_its_key_however_it_is_saved(app, database):
    app.install_library()
    keys = app.evaluate("""
        $created = Assembly::create(['item' => 'created']);
        $copy = tap($created->replicate())->save();
        $quiet = tap(new Assembly(['item' => 'quiet']))->saveQuietly();
        $created->update(['item' => 'updated']);
        $given = Assembly::forceCreate(['id' => 42, 'item' => 'given']);
        return [$given->id, $created->id, $copy->id, $quiet->id];
    """)
    stored = database.query("SELECT id, item FROM assemblies ORDER BY id")
    assert keys[0] == "42"
    assert [(str(id), item) for id, item in stored] == [
        *zip(keys, ["given", "updated", "created", "quiet"], strict=True)
    ]


def test_keys_that_are_one_double_stay_apart_and_reach_json_as_strings(app, database):
    app.install_library()
    ids = [str(2**62 + n) for n in range(6)]
    found = app.evaluate(f"""
        $ids = {json.dumps(ids)};
        foreach ([0, 1, 2] as $n) {{
            $whole = Assembly::forceCreate(['id' => $ids[$n], 'item' => 'whole']);
            $whole->parts()->forceCreate(['id' => $ids[$n + 3], 'item' => 'part', 'parent_id' => $whole->id]);
        }}
        $part = fn ($key) => Assembly::find($ids[1])->resolveChildRouteBinding('part', $key, null)?->id;
        return [
            'eager' => Assembly::with('parts')->orderBy('id')->findMany([$ids[0], $ids[2]]),
            'lazy' => Assembly::find($ids[1])->parts->pluck('id'),
            'scoped' => [$part($ids[4]), $part($ids[5])],
            'deleted' => Assembly::destroy($ids[3], $ids[5]),
            'left' => Assembly::orderBy('id')->pluck('id'),
        ];
    """)
    eager = [(whole["id"], part["parent_id"], part["id"]) for whole in found.pop("eager") for part in whole["parts"]]
    assert eager == [(ids[0], ids[0], ids[3]), (ids[2], ids[2], ids[5])]
    assert found == {"lazy": [ids[4]], "scoped": [ids[4], None], "deleted": 2, "left": [*ids[:3], ids[4]]}


def test_foreign_keys_pivots_casts_and_the_rule(app, database):
    app.install_library()
    found = app.evaluate("""
        $customer = Customer::create(['name' => 'Ann']);
        $order = Order::create(['item' => 'pen', 'customer_id' => $customer->id]);
        $public = $order->getRouteKey();
        $assembly = Assembly::create(['item' => 'box', 'order_id' => $public, 'tag_id' => 1,
            'owner_type' => Order::class, 'owner_id' => $order->id]);
        $assembly->update(['sold_in' => $public]);
        $assembly->orders()->attach($order);
        $assembly->tags()->create(['tweet' => $customer->id, 'first_use' => $public]);
        $refused = function ($work) {
            try { $work(); } catch (\\Uniflake\\InvalidInputException) { return true; }
        };
        $passes = fn ($rule) => fn ($value) => app('validator')->make(['a' => $value], ['a' => $rule])->passes();
        $id = $customer->id;
        return [
            'ids' => [$id, $order->id, $assembly->id],
            'eager' => Assembly::with('orders', 'tags')->first(),
            'lazy' => $assembly->orders,
            'url' => url('orders', $order),
            'refused' => [$refused(fn () => new Tag(['tweet' => "{$id}abc"])),
                $refused(fn () => $assembly->update(['order_id' => "{$public}x"]))],
            'plain' => array_map($passes('snowflake|exists:customers,id'),
                [$id, (int) $id, "{$id}abc", (float) $id, str_repeat('9', 400), '9223372036854775808', [$id], true]),
            'public' => array_map($passes('snowflake:' . Order::class),
                [$public, $order->id, (new Order())->forceFill(['id' => 5])->getRouteKey()]),
        ];
    """)
    customer, order, assembly = found["ids"]
    public, eager = shop.ORDERS.encode(order), found["eager"]
    assert [eager[key] for key in ("id", "order_id", "sold_in", "owner_id", "tag_id")] == [assembly, *[public] * 3, 1]
    for [related] in (eager["orders"], found["lazy"]):
        assert (related["id"], related["customer_id"]) == (public, customer)
        assert related["pivot"] == {"assembly_id": assembly, "order_id": public}
    pivot = {"assembly_id": assembly, "tag_id": 1}
    assert eager["tags"] == [{"id": 1, "tweet": customer, "first_use": public, "pivot": pivot}]
    assert found["url"].endswith(f"/orders/{public}") and found["refused"] == [True, True]
    assert (found["plain"], found["public"]) == ([True, True, *[False] * 6], [True, False, False])
    [stored] = database.query("SELECT order_id, sold_in, first_use FROM assemblies, tags")
    assert tuple(stored) == (int(order),) * 3


def test_public_ids_need_a_key_and_take_a_new_one(app):
    app.install_library()
    show = """try { return (new Order())->forceFill(['id' => 5])->getRouteKey(); }
        catch (\\Uniflake\\ConfigException $e) { return $e->getMessage(); }"""
    app.set(UNIFLAKE_PUBLIC_ID_KEYS=f"{shop.KEY},{'ab' * 16}")
    assert app.evaluate(show) == uniflake.PublicIds("ord", [shop.KEY, "ab" * 16]).encode(5)
    app.set(UNIFLAKE_PUBLIC_ID_KEYS="null")
    assert "UNIFLAKE_PUBLIC_ID_KEYS" in app.evaluate(show)


def test_the_container_binds_the_interfaces(app, redis):
    app.install_library()
    app.set(UNIFLAKE_STORE=redis.url)
    uniflake.init_store(redis.url)
    uniflake.create_counter(redis.url, "invoices", start=500)
    uniflake.create_counter(redis.url, "default")
    id, invoice, daily = app.evaluate("""return [app('Uniflake\\IdGeneratorInterface')->nextId(),
        app('Uniflake\\IdCounterInterface', ['name' => 'invoices'])->nextId(),
        app('Uniflake\\DailyCounterInterface')->nextString()];""")
    assert id > 2**53 and invoice == 500 and "-00001-" in daily


def test_the_doctor_has_the_cached_settings(app, state_dir):
    app.install_library()
    app.console("config:cache")
    (app.root / ".env").unlink()
    report = app.attempt("php", "artisan.php", "uniflake:doctor", "--json").stdout
    assert "701" in report and str(state_dir) in report, report


def test_the_doctor_checks_the_applications_database(app, database):
    app.install_library()
    report = app.console("uniflake:doctor")
    assert f"127.0.0.1:{database.port}" in report and PASSWORD not in report
    app.use(database.url_at(database.port, "wrong-word"))
    failed = app.attempt("php", "artisan.php", "uniflake:doctor")
    assert failed.returncode != 0 and "wrong-word" not in failed.stdout, failed.stdout


def test_a_schema_dump_leaves_our_tables_out_and_loads(app, database):
    app.install_library()
    uniflake.create_counter(database.url, "invoices")
    app.console("schema:dump")
    dump = (app.root / "database/schema/app-schema.sql").read_text()
    assert "customers" in dump and not re.search(r"^[^-].*(uniflake_leases|leaf_alloc)", dump, re.M)
    assert "Loading stored database schemas" in app.console("migrate:fresh")
    assert database.query("SELECT 1 FROM uniflake_leases WHERE layout = 'marker'")
    assert database.query("SELECT count(*) FROM orders") == [(0,)]


def test_a_pretended_migration_creates_no_store(app, postgres):
    app.install_library()
    app.use(postgres.url)
    app.console("migrate", "--pretend")
    assert postgres.query("SELECT to_regclass('uniflake_leases')") == [(None,)]
