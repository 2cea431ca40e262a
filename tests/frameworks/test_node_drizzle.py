"""`uniflake/drizzle`, and the application in the manual."""

import json
import re
import subprocess

import pytest
import shop
from node_keyless import beside_keyless_inserts, convert
from recipes import serving, write_recipe

import uniflake
from support import COMMAND, ROOT, changed, free_port, leases, run
from support.ids import node_of
from support.node import MODULES, bundle, in_a_pod, install_package
from support.process import PROGRAMS

TABLES = [
    "CREATE TABLE customers (id bigint PRIMARY KEY, name text NOT NULL)",
    "CREATE TABLE orders (id bigint PRIMARY KEY, customer_id bigint NOT NULL REFERENCES customers (id), item text)",
]
MYSQL_SCHEMA = """import { mysqlTable } from 'drizzle-orm/mysql-core';
import { mysqlSnowflakeKey } from 'uniflake/drizzle';
export const customers = mysqlTable('customers', { id: mysqlSnowflakeKey() });"""
NESTED = """const assert = require('node:assert/strict');
const { eq, inArray, relations } = require('drizzle-orm');
const [dialect, mode, url, version] = process.argv.slice(1);
const core = require(`drizzle-orm/${dialect}-core`);
const { [`${dialect}Snowflake`]: column, [`${dialect}SnowflakeKey`]: key, PublicIds } = require('uniflake/drizzle');
const { drizzle } = require(dialect === 'pg' ? 'drizzle-orm/node-postgres' : 'drizzle-orm/mysql2');

const publicIds = new PublicIds('ord', ['00'.repeat(16)]);
let last = 2n ** 63n - 4n;
const generator = { nextId: () => ++last };
const table = core[`${dialect}Table`];
const customers = table('customers', { name: core.text(), id: key({ generator }) });
const orders = table('orders', { id: key('id', { publicIds }), customerId: column(), item: core.text() });
const schema = {
  customers,
  orders,
  ofCustomers: relations(customers, ({ many }) => ({ orders: many(orders) })),
  ofOrders: relations(orders, ({ one }) => ({
    customer: one(customers, { fields: [orders.customerId], references: [customers.id] }),
  })),
};
const open = (connection) => drizzle({ connection, schema, mode, casing: 'snake_case' });

(async () => {
  const db = open(url);
  await db.insert(customers).values([{ name: 'Ann' }, { name: 'Bob' }, { name: 'Cy' }]);
  const bob = { name: 'Bob', id: String(2n ** 63n - 2n) };
  assert.deepEqual(await db.select().from(customers).where(eq(customers.id, bob.id)), [bob]);
  await db.insert(orders).values({ customerId: bob.id, item: 'tea' });
  const [order] = await db.select().from(orders);
  assert.deepEqual(await db.select().from(orders).where(inArray(orders.id, [order.id])), [order]);
  await assert.rejects(async () => db.select().from(customers).where(eq(customers.id, `${bob.id}abc`)), /not an ID/);

  const nested = db.query.orders.findFirst({ with: { customer: { with: { orders: { columns: { item: false } } } } } });
  if (version.includes('MariaDB')) {
    // It cannot run the subqueries that Drizzle writes for relations, whatever the columns.
    await assert.rejects(nested, ({ cause }) => ['ER_BAD_FIELD_ERROR', 'ER_PARSE_ERROR'].includes(cause.code));
    assert.equal(nested.toSQL().sql.match(/cast\\(\\S+ as char\\)/g).length, 3);
  } else {
    assert.deepEqual(await nested, { ...order, customer: { ...bob, orders: [{ id: order.id, customerId: bob.id }] } });
  }
  if (dialect === 'mysql') {
    const rounding = open({ uri: url });
    await assert.rejects(rounding.select().from(customers), /supportBigNumbers/);
    await rounding.$client.end();
  }
  console.log(String(publicIds.decode(order.id)));
  await db.$client.end();
})();"""
CONVERTED = """import { sql } from 'drizzle-orm';
import { DIALECTTable, text } from 'drizzle-orm/DIALECT-core';
import { DIALECTSnowflakeKey } from 'uniflake/drizzle';
export const orders = DIALECTTable('orders', { id: DIALECTSnowflakeKeyARGUMENTS, item: text() });"""
NEW_CLIENT = """import assert from 'node:assert/strict';
import { eq } from 'drizzle-orm';
import { drizzle } from 'drizzle-orm/DRIVER';
import { orders } from './schema.mjs';

const db = drizzle({ connection: process.env.DATABASE_URL });
const insert = () => db.insert(orders).values({ item: 'new' });
const finish = async () => {
  // The manual's warning, and its way round.
  const returning = () => db.transaction((tx) => tx.insert(orders).values({}).$returningId());
  if (insert().$returningId) await assert.rejects(returning, TypeError);
  const row = { id: orders.id.defaultFn(), item: 'known' };
  await db.insert(orders).values(row);
  assert.deepEqual(await db.select().from(orders).where(eq(orders.id, row.id)), [row]);
  await db.$client.end();
};"""


@pytest.fixture
def app(tmp_path):
    write_recipe("Drizzle", tmp_path, "node.md")
    return install_package(tmp_path, "drizzle-orm", "hono", "@hono", "pg", "webpack")


@pytest.fixture
def shop_env(env, postgres):
    for table in TABLES:
        postgres.query(table)
    return env | {"DATABASE_URL": postgres.url, "ID_KEY": shop.KEY}


def push(app, env, database):
    """Its input is no terminal, so a question about a table gets no answer."""
    if database.name == "mysql":
        config = app / "drizzle.config.js"
        config.write_text(config.read_text().replace("postgresql", "mysql"))
    command = [PROGRAMS["node"], MODULES / "drizzle-kit/bin.cjs", "push", "--verbose"]
    variables = env | {"DATABASE_URL": database.url, "ID_KEY": shop.KEY}
    done = subprocess.run(command, cwd=app, env=variables, input="", capture_output=True, text=True, timeout=120)
    return done.stdout + done.stderr


@pytest.mark.parametrize("bundler", ["esbuild", "webpack"])
def test_the_shop_in_a_bundle(app, shop_env, postgres, bundler):
    [esbuild] = write_recipe("Bundlers", app, "node.md")
    (app / "server.js").write_text("import './server.mjs';")
    bundle(app, bundler, esbuild)
    port = free_port()
    with serving([PROGRAMS["node"], "dist/main.js"], port, app, changed(shop_env, {"PORT": port})) as client:
        shop.check(client, postgres, "orders", "customerId")


def test_a_bundle_with_its_own_copy_of_drizzle_says_what_to_change(app, shop_env, postgres):
    [esbuild] = write_recipe("Bundlers", app, "node.md")
    esbuild.remove("--external:drizzle-orm")
    postgres.query(f"INSERT INTO customers VALUES (1, 'Ann'); INSERT INTO orders VALUES ({2**62 + 1}, 1, 'tea')")
    (app / "server.js").write_text("""import app from './app.mjs';
console.error = console.log;
app.request('/customers/1');""")
    bundle(app, "esbuild", esbuild)
    assert "mark drizzle-orm as external" in run(PROGRAMS["node"], "dist/main.js", cwd=app, env=shop_env)


def test_the_shop(app, shop_env, postgres):
    shop.check_lines(app / "schema.mjs", app / "app.mjs")
    port = free_port()
    pod = changed(shop_env, {"PORT": port, "UNIFLAKE_NODE": None, "KUBERNETES_SERVICE_HOST": "pod.invalid"})
    with serving([PROGRAMS["node"], "server.mjs"], port, app, pod) as client:
        shop.check(client, postgres, "orders", "customerId")
    nodes = {node_of(id) for (id,) in postgres.query("SELECT id FROM orders")}
    assert nodes and nodes <= set(leases.marks(postgres))


def test_a_script_that_imports_the_shops_client_leases_too(app, shop_env, postgres):
    (app / "seed.mjs").write_text("""import { db } from './app.mjs';
import { customers } from './schema.mjs';
await db.insert(customers).values({ name: 'Ann' });""")
    run(PROGRAMS["node"], "seed.mjs", cwd=app, env=changed(shop_env, {"UNIFLAKE_NODE": None}))
    [(id,)] = postgres.query("SELECT id FROM customers")
    assert node_of(id) in leases.marks(postgres)


@pytest.mark.parametrize("engine", ["postgres", "mysql"])
def test_drizzle_kit_leaves_our_tables_and_sequences_alone(app, env, request, engine):
    database, config = request.getfixturevalue(engine), app / "drizzle.config.js"
    if engine == "mysql":
        (app / "schema.mjs").write_text(MYSQL_SCHEMA)
    else:
        database.query(run(COMMAND, "sql", "--shard", 1000, env=env))
    uniflake.init_store(database.url)
    uniflake.create_counter(database.url, "orders")

    first = push(app, env, database)
    assert "Changes applied" in first and not re.search("drop|uniflake|leaf", first.replace(str(app), ""), re.I), first
    assert list(database.query("SELECT count(*) FROM customers")) == [(0,)]
    # On MariaDB, drizzle-kit does not recognize a primary key that it has made, of any type.
    if engine == "postgres":
        assert "No changes detected" in push(app, env, database) and database.query(
            "SELECT uniflake_next_id() > 0"
        ) == [(True,)]

    config.write_text(config.read_text().replace(", tablesFilter }", " }"))
    assert "uniflake_leases" in push(app, env, database)


def test_the_shops_unit_test_passes_in_a_pod(app, shop_env, postgres):
    assert shop.FROZEN_TIME in (app / "app.test.mjs").read_text()
    pod = in_a_pod(shop_env) | {"UNIFLAKE_STATE_DIR": shop_env["UNIFLAKE_STATE_DIR"]}  # configure() opens it.
    run(PROGRAMS["node"], "--test", "app.test.mjs", cwd=app, env=pod)
    assert postgres.query("SELECT id FROM customers") == [(shop.FROZEN_ID,)]
    assert postgres.query("SELECT to_regclass('uniflake_leases')") == [(None,)]


@pytest.mark.parametrize(("dialect", "mode"), [("pg", "default"), ("mysql", "default"), ("mysql", "planetscale")])
def test_neighbouring_ids_stay_exact(app, env, request, dialect, mode):
    database = request.getfixturevalue("postgres" if dialect == "pg" else "mysql")
    for table in TABLES:
        database.query(table)
    [(version,)] = database.query("SELECT version()")
    id = run(PROGRAMS["node"], "-e", NESTED, dialect, mode, database.url, version, cwd=app, env=env, timeout=120)
    assert list(database.query("SELECT id, customer_id FROM orders")) == [(int(id), 2**63 - 2)]


@pytest.mark.parametrize(
    ("engine", "column", "arguments"),
    [
        ("postgres", "serial", "().default(sql`DEFAULT`)"),
        ("postgres", "bigint GENERATED ALWAYS AS IDENTITY", "().default(sql`DEFAULT`)"),
        ("mysql", "int AUTO_INCREMENT", "({ autoIncrement: true })"),
        ("mysql", "int unsigned AUTO_INCREMENT", "({ autoIncrement: true, type: 'bigint unsigned' })"),
        ("mysql", "serial", "({ type: 'serial' })"),
    ],
)
def test_a_converted_table_takes_keyless_rows_beside_ours_and_after_a_push(
    app, env, request, engine, column, arguments
):
    database = request.getfixturevalue(engine)
    dialect, driver = ("pg", "node-postgres") if engine == "postgres" else ("mysql", "mysql2")
    database.query(f"CREATE TABLE orders (id {column} PRIMARY KEY, item text)")
    printed = convert(database, env)
    if engine == "postgres":
        arguments = arguments.replace("DEFAULT", printed.split()[-1])
    (app / "schema.mjs").write_text(CONVERTED.replace("ARGUMENTS", arguments).replace("DIALECT", dialect))

    # With rows in the table, drizzle-kit would stop to ask about MariaDB's bigint(20).
    pushed = push(app, env, database)
    if "MariaDB" in database.query("SELECT version()")[0][0]:
        assert "MODIFY COLUMN `id`" in pushed, pushed
    else:
        assert "No changes detected" in pushed or (engine == "mysql" and "Changes applied" in pushed), pushed
        assert not re.search("drop|truncate|modify", pushed.replace(str(app), ""), re.I), pushed
    beside_keyless_inserts(database, app, env, NEW_CLIENT.replace("DRIVER", driver))
    if engine == "postgres":
        assert {node_of(id) for (id,) in database.query("SELECT id FROM orders WHERE item = 'keyless'")} == {1000}


@pytest.mark.parametrize("engine", ["postgres", "mysql"])
def test_a_prepared_insert_draws_a_key_each_time_that_it_runs(app, env, request, engine):
    database = request.getfixturevalue(engine)
    dialect, driver = ("pg", "node-postgres") if engine == "postgres" else ("mysql", "mysql2")
    database.query("CREATE TABLE orders (id bigint PRIMARY KEY, item text)")
    (app / "schema.mjs").write_text(CONVERTED.replace("ARGUMENTS", "()").replace("DIALECT", dialect))
    source = f"""import {{ sql }} from 'drizzle-orm';
import {{ drizzle }} from 'drizzle-orm/{driver}';
import {{ nextString }} from 'uniflake';
import {{ orders }} from './schema.mjs';
const db = drizzle(process.argv[1]);
const insert = db.insert(orders).values({{ item: sql.placeholder('item') }}).prepare('insert');
console.log(nextString());
for (const item of 'abc') await insert.execute({{ item }});
await db.$client.end();"""
    prepared_at = int(run(PROGRAMS["node"], "--input-type=module", "-e", source, database.url, cwd=app, env=env))
    ids, items = zip(*database.query("SELECT id, item FROM orders ORDER BY id"), strict=True)
    assert items == ("a", "b", "c") and ids[0] > prepared_at


def test_the_manuals_first_step_reads_keys_exactly_before_and_after_a_conversion(app, env, postgres):
    postgres.query("CREATE TABLE orders (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, item text)")
    [column] = re.findall("``(pgSnowflake[(].*)``", (ROOT / "docs/node.md").read_text())
    source = f"""import {{ sql }} from 'drizzle-orm';
import {{ drizzle }} from 'drizzle-orm/node-postgres';
import {{ pgTable, text }} from 'drizzle-orm/pg-core';
import {{ pgSnowflake }} from 'uniflake/drizzle';
const db = drizzle(process.argv[1]), orders = pgTable('orders', {{ id: {column}, item: text() }});
console.log(JSON.stringify((await db.insert(orders).values({{ item: 'tea' }}).returning())[0].id));
await db.$client.end();"""
    command = [PROGRAMS["node"], "--input-type=module", "-e", source, postgres.url]
    told = [json.loads(run(*command, cwd=app, env=env))]
    convert(postgres, env)
    told += [json.loads(run(*command, cwd=app, env=env))]
    assert told == [str(id) for (id,) in postgres.query("SELECT id FROM orders ORDER BY id")] and int(told[1]) > 2**53


ROUNDING = """const assert = require('node:assert/strict');
const { relations } = require('drizzle-orm');
const dialect = process.argv[1], core = require(`drizzle-orm/${dialect}-core`), table = core[`${dialect}Table`];
const { drizzle } = require(`drizzle-orm/${dialect}-proxy`);
const key = require('uniflake/drizzle')[`${dialect}SnowflakeKey`], int = core.int ?? core.integer;

const customers = table('customers', { id: key() }), kinds = table('kinds', { id: int().primaryKey() });
const orders = table('orders', { customerId: int('customer_id').references(() => customers.id) });
const notes = table('notes', { id: key(), parent: core.bigint({ mode: 'number' }) },
  ({ id, parent }) => [core.foreignKey({ columns: [parent], foreignColumns: [id] })]);
const exact = table('exact', {
  customer: core.bigint({ mode: 'bigint' }).references(() => customers.id),
  kind: int().references(() => kinds.id),
});
const ofCustomers = relations(customers, ({ many }) => ({ orders: many(orders) }));
const ofOrders = relations(orders, ({ one }) => ({
  customer: one(customers, { fields: [orders.customerId], references: [customers.id] }),
}));
const db = drizzle(null, { schema: { customers, orders, ofCustomers, ofOrders } });

const queries = [
  db.select().from(orders),
  db.select().from(core.alias(orders, 'mine')),
  db.query.orders.findMany(),
  db.query.customers.findMany({ with: { orders: true } }),
  ...(dialect === 'pg' ? [db.insert(orders).values({}).returning()] : []),
];
const message = new RegExp(`orders.customer_id refers to a snowflake.*${dialect}Snowflake`);
for (const query of queries) assert.throws(() => query.toSQL(), { kind: 'config', message });
assert.throws(() => db.select().from(notes).toSQL(), /notes.parent refers/);

const view = core[`${dialect}View`]('view').as((builder) => builder.select().from(exact));
for (const source of [exact, view, db.select().from(exact).as('inner')]) {
  assert.match(db.select().from(source).toSQL().sql, /kind/);
}"""


@pytest.mark.parametrize("dialect", ["pg", "mysql"])
def test_a_foreign_key_that_would_round_is_refused(app, env, dialect):
    run(PROGRAMS["node"], "-e", ROUNDING, dialect, cwd=app, env=env)


def test_options_that_a_column_cannot_have_are_refused(app, env):
    source = """const assert = require('node:assert/strict');
const { mysqlSnowflake, pgSnowflakeKey } = require('uniflake/drizzle');
assert.throws(() => mysqlSnowflake({ type: 'int' }), /is one of: bigint/);
assert.throws(() => pgSnowflakeKey({ autoIncrement: true }), /the options are/);"""
    run(PROGRAMS["node"], "-e", source, cwd=app, env=env)
