"""The recipes for Node's heavier frameworks, which each test installs under build/."""

import json

import pytest
from recipes import serving, write_recipe

import uniflake
from support import ROOT, free_port, leases, run
from support.node import install_package
from support.process import PROGRAMS

pytestmark = pytest.mark.slow


@pytest.fixture
def env(env, postgres):
    return env | {"DATABASE_URL": postgres.url, "UNIFLAKE_NODE": "705", "NEXT_TELEMETRY_DISABLED": "1"}


def application(heading, name, *packages):
    app = ROOT / "build/node-frameworks" / name
    app.mkdir(parents=True, exist_ok=True)
    run("npm", "install", "--no-package-lock", "--no-audit", "--no-fund", "--prefix", app, *packages)
    write_recipe(heading, app, "frameworks-node.md")
    return install_package(app)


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
    run(app / "node_modules/.bin/prisma", "generate", cwd=app, env=env | {"CHECKPOINT_DISABLE": "1"})
    postgres.query('CREATE TABLE "Order" (id bigint PRIMARY KEY, item text NOT NULL, "parentId" bigint)')
    source = """import { createOrder, db } from './orders.mjs';
const { id } = await createOrder({ item: 'whole' });
for (let part = 0; part < 20; part++) await createOrder({ item: 'part', parentId: id });
const { parts } = await db.order.findUnique({ where: { id }, include: { parts: true } });
console.log(JSON.stringify(parts.map((part) => [String(part.id), String(part.parentId)])));
await db.$disconnect();"""
    parts = json.loads(run(PROGRAMS["node"], "--input-type=module", "-e", source, cwd=app, env=env))
    stored = postgres.query("""SELECT id::text, "parentId"::text FROM "Order" WHERE item = 'part'""")
    assert len(parts) == 20 and set(map(tuple, parts)) == set(stored)
    assert {uniflake.decode(id).node for id, _ in parts} <= set(leases.marks(postgres))


def test_next(env, postgres):
    app = application("Next.js", "next", "next@16", "react@19", "react-dom@19", "pg@8")
    postgres.query("CREATE TABLE orders (id bigint PRIMARY KEY, item text NOT NULL)")
    command, port = [PROGRAMS["node"], "node_modules/next/dist/bin/next"], free_port()
    run(*command, "build", cwd=app, env=env)
    with serving([*command, "start", "--hostname", "127.0.0.1", "--port", str(port)], port, app, env) as orders:
        orders.check(postgres, "orders", [705])
