"""The application in docs/laravel.md, and the integration behind it."""

import json
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import shop
from recipes import Orders, write_recipe

import uniflake
from support import ROOT, clean_env, run, scaled, snapshot_repo
from support.composer import composer_require
from support.servers import Nginx, PhpFpm

BOOT = """
use App\\Models\\{Assembly, Customer, Order, Tag}; use Uniflake\\{IdGenerator, Uniflake};
(require 'bootstrap/app.php')->make(Illuminate\\Contracts\\Console\\Kernel::class)->bootstrap();
"""


class App:
    """Its processes have no UNIFLAKE_ variable, so every setting comes through Laravel."""

    def __init__(self, root):
        self.root = root
        self.state_dir = root / "state"
        shutil.copytree(Path(__file__).parent / "laravel", root, dirs_exist_ok=True)
        (root / "bootstrap/cache").mkdir()
        write_recipe("Settings", root, "laravel.md")
        settings = (root / ".env").read_text()
        write_recipe("A small application", root, "laravel.md")
        self.edit_env("# .env", f"ID_KEY={shop.KEY}\n{settings}")
        self.edit_env("/var/lib/uniflake", str(self.state_dir))

    def edit_env(self, old, new):
        text = (self.root / ".env").read_text()
        assert old in text
        (self.root / ".env").write_text(text.replace(old, new))

    def install_library(self):
        return run("vendor/bin/uniflake-install", ROOT / "php/lib/libuniflake.so", cwd=self.root)

    def migrate(self, database):
        self.edit_env("# .env", f"DATABASE_URL={database.url}")
        self.artisan("migrate")

    def artisan(self, *arguments):
        return run("php", "artisan.php", *arguments, cwd=self.root)

    def evaluate(self, source):
        """What `source` returns, after a trip through JSON."""
        return json.loads(run("php", "-r", f"{BOOT} echo json_encode((function () {{ {source} }})());", cwd=self.root))


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    project = tmp_path_factory.mktemp("composer")
    repository = snapshot_repo(tmp_path_factory.mktemp("repository"))
    composer_require(project, repository, clean_env(), autoload={"psr-4": {"App\\": "app/"}})
    return project


@pytest.fixture
def app(installed):
    # php-fpm's workers cannot reach into pytest's directories.
    with tempfile.TemporaryDirectory(prefix="uniflake-test-") as root:
        shutil.copytree(installed, root, ignore=shutil.ignore_patterns(".git", ".composer"), dirs_exist_ok=True)
        Path(root).chmod(0o755)
        yield App(Path(root))


@pytest.fixture(params=["mysql", "postgres"])
def database(request):
    return request.getfixturevalue(request.param)


def test_the_recipe_under_php_fpm_with_a_cached_config(app, database):
    ini = [line for line in app.install_library().splitlines() if "=" in line and " " not in line]
    app.migrate(database)
    app.artisan("config:cache")
    (app.root / ".env").unlink()
    fpm = PhpFpm("\n".join([*ini, "opcache.file_update_protection=0"]), workers=4)
    app.state_dir.mkdir()
    fpm.own(app.state_dir)
    nginx = Nginx(
        f"server {{ listen 127.0.0.1:@PORT@; location / {{ include /etc/nginx/fastcgi_params;"
        f"fastcgi_param SCRIPT_FILENAME {app.root}/public/index.php; fastcgi_pass 127.0.0.1:{fpm.port}; }} }}"
    )
    with fpm, nginx:
        client = Orders(nginx.port)
        shop.check(client, database, "orders")
        with ThreadPoolExecutor(8) as clients:
            names = [str(n) for n in range(scaled(80, 5000))]
            replies = list(clients.map(lambda name: client.request("/customers", {"name": name})[1], names))
    told = {int(reply["id"]): reply["name"] for reply in replies}
    assert len(told) == len(names) and {uniflake.decode(id).node for id in told} == {701}
    assert dict(database.query("SELECT id, name FROM customers WHERE name <> 'Ann'")) == told


def test_the_application_needs_five_lines(tmp_path):
    write_recipe("A small application", tmp_path, "laravel.md")
    shop.check_lines(*(path for path in tmp_path.rglob("*") if path.is_file()))


def test_the_unit_test_gets_the_frozen_id_in_a_pod(app, database):
    app.install_library()
    app.migrate(database)
    write_recipe("Testing", app.root, "laravel.md")
    app.edit_env("UNIFLAKE_NODE=701", "")
    app.edit_env(str(app.state_dir), "/dev/null/state")
    env = clean_env() | {"KUBERNETES_SERVICE_HOST": "10.0.0.1"}
    assert "OK (1 test" in run("phpunit", "--bootstrap=tests/bootstrap.php", "tests", cwd=app.root, env=env)
    assert [id for (id,) in database.query("SELECT id FROM customers")] == [shop.FROZEN_ID]


@pytest.mark.parametrize("is_cached", [False, True])
def test_settings_reach_every_way_to_an_id(app, is_cached):
    app.install_library()
    app.edit_env("# .env", "UNIFLAKE_LAYOUT=discord\nUNIFLAKE_MAX_LEAD_MS=250")
    if is_cached:
        app.artisan("config:cache")
    default, injected, own, decoded = app.evaluate("""
        $own = new IdGenerator(config('uniflake'), layout: 'twitter');
        return [Uniflake::status(), app(IdGenerator::class)->status(), $own->status(),
            Uniflake::decode(Uniflake::nextId())->node];
    """)
    for status, layout in ((default, "discord"), (injected, "discord"), (own, "twitter")):
        assert (status["layout"], status["node"], status["maxLeadMs"]) == (layout, 701, 250)
        assert Path(status["stateFile"]).parent == app.state_dir
    assert decoded == 701


def test_the_config_file_has_every_setting_and_can_be_published(app):
    app.install_library()
    app.artisan("vendor:publish", "--tag=uniflake-config")
    config = app.root / "config/uniflake.php"
    variables = app.evaluate("return \\Uniflake\\Internal\\Variables::NAMES;")
    for variable in [name for name in variables if name.startswith("UNIFLAKE_")]:
        assert f"'{variable.removeprefix('UNIFLAKE_').lower()}' => env('{variable}')" in config.read_text()
    config.write_text(config.read_text().replace("env('UNIFLAKE_NODE')", "['datacenter' => 22, 'worker' => 1]"))
    app.artisan("config:cache")
    assert app.evaluate("return Uniflake::status()['node'];") == 705


def test_artisan_runs_without_the_library_and_with_wrong_settings(app):
    draw = "try { return Uniflake::nextId(); } catch (\\Uniflake\\UniflakeException $e) { return $e->getMessage(); }"
    app.edit_env("701", "5000")
    assert "uniflake/uniflake" in app.artisan("package:discover")
    assert "uniflake-install" in app.evaluate(draw)
    app.install_library()
    app.artisan("config:cache")
    assert "5000" in app.evaluate(draw)
    app.edit_env("5000", "702")
    app.artisan("config:cache")
    assert uniflake.decode(app.evaluate(draw)).node == 702


def test_a_model_gets_its_key_however_it_is_saved(app, database):
    app.install_library()
    app.migrate(database)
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
    app.migrate(database)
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
    app.migrate(database)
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
    app.edit_env("${ID_KEY}", "${ID_KEY}," + "ab" * 16)
    assert app.evaluate(show) == uniflake.PublicIds("ord", [shop.KEY, "ab" * 16]).encode(5)
    app.edit_env("UNIFLAKE_PUBLIC_ID_KEYS", "OTHER")
    assert "UNIFLAKE_PUBLIC_ID_KEYS" in app.evaluate(show)


def test_the_container_binds_the_interfaces(app, redis):
    app.install_library()
    app.edit_env("UNIFLAKE_NODE=701", f"UNIFLAKE_STORE={redis.url}")
    uniflake.init_store(redis.url)
    uniflake.create_counter(redis.url, "invoices", start=500)
    uniflake.create_counter(redis.url, "default")
    id, invoice, daily = app.evaluate("""return [app('Uniflake\\IdGeneratorInterface')->nextId(),
        app('Uniflake\\IdCounterInterface', ['name' => 'invoices'])->nextId(),
        app('Uniflake\\DailyCounterInterface')->nextString()];""")
    assert id > 2**53 and invoice == 500 and "-00001-" in daily


def test_the_doctor_has_the_cached_settings(app):
    app.install_library()
    app.artisan("config:cache")
    (app.root / ".env").unlink()
    command = ["php", "artisan.php", "uniflake:doctor", "--json"]
    report = subprocess.run(command, cwd=app.root, env=clean_env(), capture_output=True, text=True)
    assert "701" in report.stdout and str(app.state_dir) in report.stdout, report
