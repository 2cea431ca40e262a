"""The manual's recipes for Kysely and GraphQL."""

import json

from recipes import write_recipe

from support import run
from support.node import install_package
from support.process import PROGRAMS

# As doubles, these are equal.
IDS = [str(2**63 - 3), str(2**63 - 2)]


def evaluate(heading, directory, source, env):
    write_recipe(heading, directory, "node.md")
    install_package(directory, "graphql", "kysely", "pg")
    return json.loads(run(PROGRAMS["node"], "--input-type=module", "-e", source, *IDS, cwd=directory, env=env))


def test_kyselys_nested_ids_are_exact(tmp_path, env, postgres):
    postgres.query("CREATE TABLE customers (id bigint); CREATE TABLE orders (id bigint, customer_id bigint, item text)")
    for id in IDS:
        postgres.query(f"INSERT INTO customers VALUES ({id}); INSERT INTO orders VALUES ({id}, {id}, 'tea')")
    source = """import { Kysely, PostgresDialect } from 'kysely';
import pg from 'pg';
import { withOrders } from './customers.mjs';
const pool = new pg.Pool({ connectionString: process.env.DATABASE_URL, allowExitOnIdle: true });
const db = new Kysely({ dialect: new PostgresDialect({ pool }) });
console.log(JSON.stringify(await withOrders(db).orderBy('id').execute()));"""
    customers = evaluate("Kysely", tmp_path, source, env | {"DATABASE_URL": postgres.url})
    assert customers == [{"id": id, "orders": [{"id": id, "item": "tea"}]} for id in IDS]


def test_graphqls_ids_are_exact_both_ways(tmp_path, env):
    source = """import { GraphQLList, GraphQLObjectType, GraphQLSchema, getIntrospectionQuery, graphql } from 'graphql';
import { ID } from './id.mjs';
const ids = process.argv.slice(1);
const fields = {
  all: { type: new GraphQLList(ID), resolve: () => [...ids.map(BigInt), ...ids, 7, 'ord_x'] },
  echo: { type: ID, args: { id: { type: ID } }, resolve: (_, { id }) => BigInt(id) },
};
const schema = new GraphQLSchema({ query: new GraphQLObjectType({ name: 'Query', fields }) });
const ask = (source, id) => graphql({ schema, source, variableValues: { id } });
const echo = 'query ($id: ID) { echo(id: $id) }';
console.log(JSON.stringify(await Promise.all([
  ask('{ all }'), ask(`{ echo(id: ${ids[0]}) }`), ask(echo, ids[0]), ask(echo, Number(ids[0])),
  ask(getIntrospectionQuery()),
])));"""
    listed, literal, variable, rounded, introspection = evaluate("GraphQL", tmp_path, source, env)
    assert listed == {"data": {"all": [*IDS, *IDS, "7", "ord_x"]}}
    assert literal == variable == {"data": {"echo": IDS[0]}}
    assert "data" not in rounded and "digits are lost" in rounded["errors"][0]["message"]
    assert "errors" not in introspection
