"""Wherever a UUID key works in Laravel, ours does. No ID reaches JSON as a number, and no public one plain."""

import base64
import json
import subprocess

import pytest
import shop
from php_apps import Laravel, open_store
from recipes import write_recipe

import uniflake
from support import scaled, wait_until
from support.clock import now_ms

IMPORTS = """use Illuminate\\Database\\Eloquent\\{Attributes, Factories\\Factory, Model, Relations};
    use Illuminate\\Http\\{Request, Resources}; use Illuminate\\Support\\Facades\\{DB, Route, Schema};
    use Uniflake\\Laravel\\HasSnowflakeKey;"""
# Ann has three orders. As doubles, their keys are equal.
SHOP = """$customer = Customer::create(['name' => 'Ann']);
    $orders = array_map(fn ($n) => $customer->orders()->forceCreate(['id' => 2 ** 62 + $n, 'item' => "$n"]), [0, 1, 2]);
    [$order, $box] = [$orders[0]->fresh(), Assembly::create(['item' => 'box'])];
    $public = array_map(fn ($order) => $order->getRouteKey(), $orders);"""
PLAIN = [str(2**62 + n) for n in range(3)]
PUBLIC = [shop.ORDERS.encode(id) for id in PLAIN]


@pytest.fixture(params=["mysql", "postgres"])
def database(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def unmigrated(database):
    with Laravel() as app:
        app.imports += IMPORTS
        open_store(database)
        app.use(database.url)
        app.install_library()
        yield app


@pytest.fixture
def app(unmigrated):
    unmigrated.migrate()
    return unmigrated


on_one_engine = pytest.mark.parametrize("database", ["postgres"], indirect=True)


def is_new(id):
    return abs(uniflake.decode(id, "twitter").unix_ms - now_ms()) < 60_000


def test_the_scenarios_of_has_uuids(app, database):
    found = app.evaluate("""
        Schema::create('coupons', function ($table) {
            $table->id(); $table->foreignId('code')->unique(); $table->foreignId('customer_id')->nullable();
        });
        class Coupon extends Model {
            use HasSnowflakeKey;
            public $timestamps = false;
            public function uniqueIds(): array { return ['code']; }
        }
        class Numbered extends Customer {
            protected $table = 'customers';
            public function newUniqueId(): string { return '77'; }
        }
        class Job {
            use Illuminate\\Queue\\SerializesModels;
            public function __construct(public $one, public $many) {}
        }
        Customer::creating(function ($customer) use (&$seen) { $seen ??= $customer->id; });
        $ann = Customer::firstOrCreate(['name' => 'Ann']);
        Customer::upsert([['name' => 'up'], ['name' => 'up']], 'id');
        Customer::upsert([['id' => $ann->id, 'name' => 'Anne']], 'id', ['name']);
        $order = $ann->orders()->createMany([['item' => 'pen'], ['item' => 'ink']])[1];
        $coupon = tap(new Coupon())->save();
        $job = unserialize(serialize(new Job($order, $ann->orders)));
        $refused = function ($work) { try { $work(); } catch (Exception $error) { return class_basename($error); } };
        Model::preventAccessingMissingAttributes();
        return [
            'coupon' => [$coupon->id, $coupon->fresh()->code, $coupon->replicate()->code],
            'same' => [$seen === $ann->id, $job->one->is($order), $job->many->modelKeys() === $ann->orders->modelKeys(),
                $coupon->resolveRouteBinding($coupon->code, 'code')->is($coupon),
                Numbered::create(['name' => 'own'])->id === '77',
                Order::lazyById(1)->pluck('item')->all() === ['pen', 'ink']],
            'refused' => [$refused(fn () => $coupon->resolveRouteBinding("{$coupon->code}x", 'code')),
                $refused(fn () => Order::first(['item'])->id), $refused(fn () => Order::first(['id'])->customer_id)],
        ];
    """)
    id, code, copy = found["coupon"]
    assert (id, type(code), copy) == (1, str, None) and is_new(code)
    assert found["same"] == [True] * 6
    assert found["refused"] == ["ModelNotFoundException", *["MissingAttributeException"] * 2]
    rows = database.query("SELECT id, name FROM customers WHERE id > 77 ORDER BY id")
    assert [name for id, name in rows if is_new(id)] == ["Anne", "up", "up"]


@pytest.mark.sid
def test_bulk_inserts_give_keys(app, database):
    app.evaluate(f"""{SHOP}
        class Parts extends Factory {{
            protected $model = Assembly::class;
            public function definition() {{ return ['item' => 'factory']; }}
            protected function withFaker() {{}}
        }}
        $rows = fn ($item) => array_fill(0, 3, ['item' => $item, 'order_id' => $public[0]]);
        Assembly::fillAndInsert($rows('filled'));
        Assembly::fillAndInsertOrIgnore($rows('ignoring'));
        Parts::times(3)->insert(['order_id' => $order->id, 'owner_id' => $order->id, 'owner_type' => Order::class]);
        // Laravel has no saveOrIgnore() for MySQL.
        $save = DB::getDriverName() === 'pgsql' ? 'saveOrIgnore' : 'save';
        array_map(fn ($row) => (new Assembly($row))->$save(), $rows('saved'));
    """)
    rows = database.query("SELECT id, item, order_id FROM assemblies WHERE item <> 'box' ORDER BY id")
    expected = [(item, 2**62) for item in ("filled", "ignoring", "factory", "saved") for _ in range(3)]
    assert [(item, order) for id, item, order in rows if is_new(id)] == expected
    assert database.query("SELECT owner_id FROM assemblies WHERE item = 'factory'") == [(2**62,)] * 3


@pytest.mark.sid
@on_one_engine
def test_the_table_attribute_names_the_key(app):
    key, loaded, shown, column = app.evaluate("""
        #[Attributes\\Table('notes', key: 'number', timestamps: false)]
        class Note extends Model { use HasSnowflakeKey; }
        Schema::create('notes', function ($table) { $table->foreignId('number')->primary(); $table->integer('id'); });
        Schema::create('replies', fn ($table) => $table->foreignIdFor(Note::class)->constrained());
        return [Note::forceCreate(['id' => 5])->number, Note::first()->only('number', 'id'), Note::first(),
            Schema::getColumnType('replies', 'note_number')];
    """)
    assert is_new(key) and loaded == shown == {"number": str(key), "id": 5} and column == "int8"


def test_a_foreign_key_is_identical_to_its_key(app):
    found = app.evaluate(f"""{SHOP}
        class Typed extends Model {{
            protected $table = 'orders';
            protected $casts = ['customer_id' => 'integer'];
            public function customer(): Relations\\BelongsTo {{ return $this->belongsTo(Customer::class); }}
        }}
        $old = Customer::forceCreate(['id' => 7, 'name' => 'from before the conversion']);
        $old->orders()->create(['item' => 'old']);
        $box->owner()->associate($old)->fill(['sold_in' => $order->id, 'tag_id' => 3])->save();
        $box->orders()->attach($order);
        $box = $box->fresh();
        $tagged = $box->replicate();
        $tagged->fill(['owner_type' => Tag::class])->save();
        return [
            'loaded' => $order->customer_id === $customer->id,
            'original' => $order->getOriginal('customer_id') === $customer->id,
            'old' => $old->orders[0]->customer_id === $old->id,
            'declared' => $box->sold_in === $order->id,
            'polymorphic' => $box->owner_id === $old->id && $box->owner->is($old),
            'pivot' => $box->orders[0]->pivot->order_id === $order->id,
            'without the trait' => Typed::find($order->id)->customer_id === $customer->id,
            'automatic' => $box->tag_id === 3 && $tagged->fresh()->owner_id === 7,
            'clean' => $order->fill(['customer_id' => $customer->id])->isClean(),
        ];
    """)
    assert found == dict.fromkeys(found, True)


def test_no_id_reaches_json_as_a_number(app):
    found = app.evaluate(f"""{SHOP}
        class Sale extends Resources\\Json\\JsonResource {{
            public function toArray($request) {{ return ['customer_id' => $this->customer_id]; }}
        }}
        // As Laravel's own DatabaseNotification, it knows nothing of snowflakes.
        class Foreign extends Model {{ protected $table = 'holders'; }}
        $tag = $box->tags()->create(['tweet' => 1, 'first_use' => 1]);
        return [
            'customer' => [$customer->id, new Sale($order), $order->only('customer_id'),
                Customer::pluck('customers.id'), Order::distinct()->pluck('customer_id'),
                Order::join('customers', 'customers.id', 'customer_id')->distinct()->pluck('customers.id'),
                $box->customers()->sync([$customer->id]), $box->customers()->allRelatedIds()],
            'box' => [$box->id, Foreign::first()->makeHidden('holder_type', 'customer_id'),
                $box->tags[0]->pivot->only('assembly_id'), $tag->assemblies[0]->pivot->only('assembly_id')],
            'toggled' => [$box->orders()->toggle($orders[0]), $box->orders()->sync($orders[1])],
            'through' => (new Assembly())
                ->forceFill(['laravel_through_key' => 2 ** 62]),
        ];
    """)

    def leaves(value):
        values = value.values() if isinstance(value, dict) else value
        return [leaf for it in values for leaf in leaves(it)] if isinstance(value, dict | list) else [value]

    for name in ("customer", "box"):
        assert leaves(found[name]) == [str(found[name][0])] * len(found[name]), found[name]
    assert leaves(found["toggled"]) == [PLAIN[0], PLAIN[1], PLAIN[0]] and found["through"] == []


def test_a_key_that_no_relation_declares_is_a_string_too(app):
    found = app.evaluate("""
        Schema::create('audits', function ($table) {
            $table->id(); $table->foreignId('author_id'); $table->foreignId('created_by');
            $table->foreignId('customer_id'); $table->bigInteger('bytes');
        });
        class Audit extends Model {
            protected $casts = ['customer_id' => 'integer', 'bytes' => 'integer'];
            public function author() { return $this->belongsTo(Customer::class); }
        }
        class KeyedAudit extends Audit { use HasSnowflakeKey; protected $table = 'audits'; }
        DB::table('audits')->insert(array_fill_keys(['author_id', 'created_by', 'customer_id', 'bytes'], 2 ** 62 + 1));
        return [Audit::first()->makeHidden('id'), KeyedAudit::first()->makeHidden('id')];
    """)
    assert found == [dict.fromkeys(["author_id", "created_by", "customer_id"], PLAIN[1]) | {"bytes": 2**62 + 1}] * 2


def test_a_key_under_another_name_is_a_string_in_json(app):
    found = app.evaluate("""
        Customer::forceCreate(['id' => 2 ** 62 + 1, 'name' => 'Ann']);
        $query = Customer::selectRaw('id as value, id as kept, 5 as small')->withCasts(['kept' => 'integer']);
        return $query->first();
    """)
    assert found == {"value": PLAIN[1], "kept": 2**62 + 1, "small": 5}


def test_a_model_that_lacks_the_trait_does_not_have_its_key_rounded(app):
    found = app.evaluate("""
        Schema::create('forums', fn ($table) => $table->id()->from(2 ** 62));
        Schema::create('topics', function ($table) { $table->id(); $table->foreignId('forum_id'); });
        class Topic extends Model { public $timestamps = false; }
        class Forum extends Model {
            public $timestamps = false;
            public function topics() { return $this->hasMany(Topic::class); }
        }
        $made = Forum::create();
        $topic = $made->topics()->create()->fresh();
        $loaded = Forum::with('topics')->first();
        return [$made, $loaded, $loaded->id === $topic->forum_id, $loaded->is($made), $made->isDirty()];
    """)
    loaded = {"id": PLAIN[0], "topics": [{"id": 1, "forum_id": PLAIN[0]}]}
    assert found == [{"id": PLAIN[0]}, loaded, True, True, False]


@on_one_engine
def test_a_bad_secret_fails_before_the_row_is_inserted(app, database):
    app.set(ID_KEY="short")
    message = app.evaluate("""$customer = Customer::create(['name' => 'Ann']);
        try { $customer->orders()->create(['item' => 'pen']); } catch (Exception $it) { return $it->getMessage(); }""")
    assert "UNIFLAKE_PUBLIC_ID_KEYS" in message and not database.query("SELECT 1 FROM orders")


def test_queries_and_relations_take_the_public_ids_that_the_rule_passes(app, database):
    found = app.evaluate(f"""{SHOP}
        $given = validator(['ids' => $public], ['ids.*' => 'snowflake:' . Order::class])->validate()['ids'];
        $box->orders()->sync([$given[0], $given[1] => []]);
        $box->orders()->detach($given[0]);
        $box->update(['owner_id' => $given[1], 'owner_type' => Order::class, 'order_id' => $given[1]]);
        $orders[2]->update(['item' => $given[1]]);
        $ids = fn ($query) => $query->orderBy('id')->pluck('id');
        return [
            'orders' => [$ids(Order::where('id', $given[1])), [Order::find($given[1])->id],
                $ids(Order::withoutGlobalScopes()->whereIn('orders.id', [$given[1]])),
                Order::findMany([$given[1]])->modelKeys(), $ids($box->orders()->wherePivot('order_id', $given[1])),
                [Assembly::with('firstSale', 'owner')->first()->owner->id]],
            'boxes' => [Assembly::where('order_id', $given[1])->count(),
                Assembly::where(['owner_type' => Order::class, 'owner_id' => $given[1]])->count(),
                Assembly::whereHas('orders', fn ($query) => $query->whereKey($given[1]))->count(),
                Assembly::firstOrNew(['order_id' => $given[1]])->exists ? 1 : 0],
            'text too' => $ids(Order::where('item', $given[1])->orWhere(fn ($or) => $or->where('id', $given[1]))),
            'deleted' => Order::destroy($given[0], $given[2]),
        ];
    """)
    assert found == {"orders": [[PLAIN[1]]] * 6, "boxes": [1] * 4, "text too": PLAIN[1:], "deleted": 2}
    assert database.query("SELECT order_id FROM assembly_order") == [(2**62 + 1,)]


def test_cursors_and_urls_hold_public_ids(app):
    walks, urls, replies, guessed = app.evaluate(f"""{SHOP}
        $box->orders()->attach(array_column($orders, 'id'));
        $walk = function ($query) {{
            $cursor = null;
            do {{
                $page = $query()->cursorPaginate(1, ['*'], 'cursor', $cursor);
                $steps[] = [$page[0]->item, $cursor = $page->nextCursor()?->encode()];
            }} while ($cursor && count($steps) < 5);
            return $steps;
        }};
        Route::middleware(Illuminate\\Routing\\Middleware\\SubstituteBindings::class)->group(function () {{
            Route::get('/o/{{order:id}}', fn (Order $order) => $order->item)->name('one');
            Route::get('/c/{{customer:id}}/o/{{order:id}}.txt', fn (Customer $customer, Order $order) => $order->item)
                ->name('scoped');
        }});
        Route::getRoutes()->refreshNameLookups();
        $urls = [route('one', $orders[1], false), route('scoped', [$customer, $orders[1]], false)];
        $get = fn ($url) => app(Illuminate\\Contracts\\Http\\Kernel::class)
            ->handle(Request::create($url, server: ['HTTP_ACCEPT' => 'application/json']));
        return [
            array_map($walk, [fn () => Order::query(),
                fn () => $customer->orders()->orderBy('customer_id')->orderBy('id'),
                fn () => $box->orders()->orderByPivot('order_id'),
                fn () => Order::where('item', '0')->union(Order::where('item', '<>', '0'))->orderBy('id')]),
            $urls,
            [$get($urls[0])->getContent(), $get($urls[1])->getContent(), $get("/o/$order->id")->getStatusCode()],
            Order::cursorPaginate(1, ['*'], 'cursor', new Illuminate\\Pagination\\Cursor(['orders.id' => $order->id])),
        ];
    """)
    for steps in walks:
        assert [item for item, _ in steps] == ["0", "1", "2"]
        for (_, cursor), public, plain in zip(steps[:2], PUBLIC, PLAIN, strict=False):
            text = base64.urlsafe_b64decode(cursor + "==").decode()
            assert public in text and plain not in text
    assert urls[0] == f"/o/{PUBLIC[1]}" and urls[1].endswith(f"/o/{PUBLIC[1]}.txt") and replies == ["1", "1", 404]
    assert (guessed["data"], guessed["next_cursor"]) == ([], None), "a client could search for the plain ID"


@pytest.mark.sid
@on_one_engine
def test_a_json_api_resource_shows_public_ids(app):
    reply, plain = app.evaluate(f"""{SHOP}
        class BoxResource extends Resources\\JsonApi\\JsonApiResource {{
            public $attributes = ['order_id'];
            public $relationships = ['orders', 'firstSale'];
        }}
        $box->orders()->attach($orders);
        $box->update(['order_id' => $order->id, 'sold_in' => $order->id]);
        app()->instance('request', $request = Request::create('/?include=orders,firstSale'));
        return [(new BoxResource($box->fresh()))->toResponse($request)->getData(), [$order->getKey(), $box->order_id]];
    """)
    data = reply["data"]
    assert data["attributes"]["order_id"] == data["relationships"]["firstSale"]["data"]["id"] == PUBLIC[0]
    assert sorted(order["id"] for order in data["relationships"]["orders"]["data"]) == sorted(PUBLIC)
    assert {order["id"] for order in reply["included"]} == set(PUBLIC)
    assert not any(id in json.dumps(reply) for id in PLAIN) and plain == [PLAIN[0]] * 2


@pytest.mark.parametrize("key", ["increments", "id"])
def test_the_manuals_migration_converts_a_table_beside_an_old_model(unmigrated, database, key):
    app, foreign = unmigrated, {"increments": "unsignedInteger", "id": "foreignId"}[key]
    first = app.root / "database/migrations/2026_01_01_000000_create_shop.php"
    automatic = first.read_text().replace("unsignedBigInteger('id')->primary()", f"{key}('id')", 1)
    refers = f"{foreign}('customer_id'); $table->foreign('customer_id')->references('id')->on('customers')"
    first.write_text(automatic.replace("foreignId('customer_id')->constrained()", refers))
    app.migrate()
    old_model = "class Old extends Model { protected $table = 'customers'; protected $guarded = []; }"
    # As the manual says, widening a key on PostgreSQL fails a statement that was prepared just before.
    tries = 2 if (database.name, key) == ("postgres", "increments") else 1
    old_client = f"""{old_model}
        $insert = fn () => Old::create(['name' => 'old'])->id;
        $isStale = fn ($error) => str_contains($error->getMessage(), 'cached plan must not change result type');
        for ($ids = []; !file_exists('stop'); usleep(50_000)) {{ $ids[] = retry({tries}, $insert, when: $isStale); }}
        return $ids;"""
    count = scaled(50, 2000)
    with subprocess.Popen(["php", "-r", app.code(old_client)], stdout=subprocess.PIPE, **app._place()) as old:
        try:
            wait_until(lambda: database.query("SELECT 1 FROM customers"))
            [command] = write_recipe("Converting a Laravel table", app.root, "php.md")
            (app.root / command[-1]).write_text(app.console(*command[2:-2]))
            app.migrate()
            # As with two workers, a keyless row comes after one key, while the next is on its way.
            new, between = app.evaluate(f"""{old_model}
                foreach (range(1, {count}) as $_) {{
                    foreach ([($model = new Customer())->newUniqueId(), $model->newUniqueId()] as $id) {{
                        $new[] = Customer::forceCreate(['id' => $id, 'name' => 'new'])->id;
                        $between[] = Old::create(['name' => 'old'])->id;
                    }}
                }}
                $new[] = Customer::create(['name' => 'new'])->id;
                Customer::find(1)->orders()->create(['item' => 'pen']);
                Customer::find($new[0])->orders()->create(['item' => 'pen']);
                return [$new, $between];
            """)
        finally:
            (app.root / "stop").touch()
        told = json.loads(old.communicate()[0])
    rows = dict(database.query("SELECT id, name FROM customers"))
    assert rows == dict.fromkeys(map(int, told + between), "old") | dict.fromkeys(map(int, new), "new")
    assert all(isinstance(id, str) == (int(id) >= 2**53) for id in told + between)
    assert len(rows) == len(told) + 4 * count + 1 and all(map(is_new, new))
    # The migration also runs on a new database, as in a developer's checkout.
    app.console("migrate:fresh")
    assert int(app.evaluate(f"{old_model} return Old::create(['name' => 'old'])->id;")) > 0
