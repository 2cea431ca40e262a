"""The recipes for Node's heavier frameworks, which each test installs under build/."""

import json
import shutil

import pytest
import shop
from node_keyless import beside_keyless_inserts, convert
from recipes import serving, write_recipe

import uniflake
from support import ROOT, free_port, leases, run
from support.node import install_package
from support.process import PROGRAMS

pytestmark = pytest.mark.slow
PRISMA_SCHEMA = """generator client {
  provider = "prisma-client-js"
}
datasource db {
  provider = "postgresql"
}
model Order {
  id       BigInt  @id
  item     String
  parentId BigInt?
  parent   Order?  @relation("parts", fields: [parentId], references: [id])
  parts    Order[] @relation("parts")
  @@map("orders")
}"""


@pytest.fixture
def env(env, postgres):
    return env | {"DATABASE_URL": postgres.url, "UNIFLAKE_NODE": "705", "NEXT_TELEMETRY_DISABLED": "1"}


def application(heading, name, *packages):
    app = ROOT / "build/node-frameworks" / name
    app.mkdir(parents=True, exist_ok=True)
    run("npm", "install", "--no-package-lock", "--no-audit", "--no-fund", "--prefix", app, *packages)
    # Next.js would also serve the routes of an earlier run.
    shutil.rmtree(app / "app", ignore_errors=True)
    write_recipe(heading, app, "node.md")
    return install_package(app)


def rewrite(path, *replacements):
    text = path.read_text()
    for old, new in replacements:
        assert old in text
        text = text.replace(old, new)
    path.write_text(text)


def generate_prisma(app, env, provider):
    (app / "schema.prisma").write_text(PRISMA_SCHEMA.replace("postgresql", provider))
    run(app / "node_modules/.bin/prisma", "generate", cwd=app, env=env | {"CHECKPOINT_DISABLE": "1"})


@pytest.mark.parametrize("orm", ["TypeORM", "Prisma"])
def test_spaced_keys_beside_auto_increment(env, mysql, orm):
    mysql.query("CREATE TABLE orders (id int AUTO_INCREMENT PRIMARY KEY, item text, parentId bigint)")
    convert(mysql, env)
    if orm == "TypeORM":
        app = application(orm, "typeorm", "typeorm@1", "mysql2@3")
        rewrite(app / "orders.mjs", ("'postgres'", "'mariadb'"))
        client = """import { db, orders } from './orders.mjs';
const insert = () => orders.insert({ item: 'new' }), finish = () => db.destroy();"""
    else:
        app = application(orm, "prisma", "prisma@7", "@prisma/client@7", "@prisma/adapter-mariadb@7")
        adapter = ("{ connectionString: process.env.DATABASE_URL }", "process.env.DATABASE_URL")
        rewrite(app / "orders.mjs", ("PrismaPg", "PrismaMariaDb"), ("adapter-pg", "adapter-mariadb"), adapter)
        generate_prisma(app, env, "mysql")
        client = """import { createOrder, db } from './orders.mjs';
const insert = () => createOrder({ item: 'new' }), finish = () => db.$disconnect();"""
    rewrite(app / "orders.mjs", ("await nextIdAsync", "nextIdAsync"), ("nextIdAsync", "nextSpacedId"))
    beside_keyless_inserts(mysql, app, env, client)


def test_typeorm(env, postgres):
    app = application("TypeORM", "typeorm", "typeorm@1", "pg@8")
    source = """import { db, orders } from './orders.mjs';
await db.synchronize();
const parent = await orders.save({ item: 'whole' });
await orders.insert([{ item: 'part', parent }, { item: 'other part', parent }]);
await db.synchronize();
console.log(JSON.stringify(await orders.find({ relations: { parent: true }, order: { id: 'ASC' } })));
await db.destroy();"""
    whole, *parts = json.loads(run(PROGRAMS["node"], "--input-type=module", "-e", source, cwd=app, env=env))
    assert [part["parent"]["id"] for part in parts] == [whole["id"]] * 2
    told = {order["id"]: order["item"] for order in [whole, *parts]}
    assert {str(id): item for id, item in postgres.query("SELECT id, item FROM orders")} == told
    assert {uniflake.decode(id).node for id in told} <= set(leases.marks(postgres))


def test_prisma(env, postgres):
    app = application("Prisma", "prisma", "prisma@7", "@prisma/client@7", "@prisma/adapter-pg@7")
    generate_prisma(app, env, "postgresql")
    postgres.query('CREATE TABLE orders (id bigint PRIMARY KEY, item text NOT NULL, "parentId" bigint)')
    source = """import { createOrder, db } from './orders.mjs';
const { id } = await createOrder({ item: 'whole' });
for (let part = 0; part < 20; part++) await createOrder({ item: 'part', parentId: id });
const { parts } = await db.order.findUnique({ where: { id }, include: { parts: true } });
console.log(JSON.stringify(parts.map((part) => [String(part.id), String(part.parentId)])));
await db.$disconnect();"""
    parts = json.loads(run(PROGRAMS["node"], "--input-type=module", "-e", source, cwd=app, env=env))
    stored = postgres.query("""SELECT id::text, "parentId"::text FROM orders WHERE item = 'part'""")
    assert len(parts) == 20 and set(map(tuple, parts)) == set(stored)
    assert {uniflake.decode(id).node for id, _ in parts} <= set(leases.marks(postgres))


def test_next(env, postgres):
    app = application("Next.js", "next", "next@16", "react@19", "react-dom@19", "pg@8", "drizzle-orm@0.45")
    postgres.query("CREATE TABLE orders (id bigint PRIMARY KEY, item text NOT NULL, customer_id bigint)")
    postgres.query("CREATE TABLE customers (id bigint PRIMARY KEY, name text); INSERT INTO customers VALUES (1, 'Ann')")
    write_recipe("Drizzle", app / "app/customers", "node.md")
    (app / "app/customers/route.js").write_text("""import { drizzle } from 'drizzle-orm/node-postgres';
import * as schema from './schema.mjs';
const db = drizzle(process.env.DATABASE_URL, { schema });
export const GET = async () => Response.json(await db.query.customers.findFirst({ with: { orders: true } }));""")
    env |= {"ID_KEY": shop.KEY}
    command, port = [PROGRAMS["node"], "node_modules/next/dist/bin/next"], free_port()
    run(*command, "build", cwd=app, env=env)
    with serving([*command, "start", "--hostname", "127.0.0.1", "--port", str(port)], port, app, env) as orders:
        orders.check(postgres, "orders", [705])
        postgres.query("UPDATE orders SET customer_id = 1")
        nested = {shop.ORDERS.decode(order["id"]) for order in orders.request("/customers")[1]["orders"]}
        assert nested == {id for (id,) in postgres.query("SELECT id FROM orders")}
