"""Node's errors, disposal, decoded IDs, validator and types."""

import json

import pytest

import uniflake
from support import ROOT, run
from support.node import MODULES, install_package
from support.process import PROGRAMS, refused

ASSERT = "const assert = require('node:assert/strict');\n"


def test_each_kind_of_error_has_a_class(script):
    source = """const { IdGenerator, UniflakeError } = uniflake;
for (const fail of [
  () => uniflake.parseId('abc'),
  () => uniflake.configure(7),
  () => new IdGenerator({ stateDir: '/dev/null/state' }),
  () => [60000, 0].map((maxLeadMs) => new IdGenerator({ node: 611, maxLeadMs, stateDir: `${maxLeadMs}` }).nextId()),
  () => new IdGenerator({ layout: 'epoch=0,time:20,sequence:12' }).nextId(),
  () => uniflake.initStoreAsync('redis://127.0.0.1:1', { storeTimeoutMs: 100 }),
]) (async () => fail())().catch((error) => {
  assert(error instanceof UniflakeError && error instanceof uniflake[error.constructor.name]);
  assert.equal(error.name, 'UniflakeError');
  console.log(error.constructor.name, error.kind, error.reason);
});
assert.deepEqual([new uniflake.ClockError('x').kind, new uniflake.InternalError('x').kind], ['clock', 'internal']);"""
    assert script("node", ASSERT + source, UNIFLAKE_NODE=None).splitlines() == [
        "InvalidInputError invalid_input null",
        "ConfigError config null",
        "StateError state null",
        "NodeConflictError node_conflict null",
        "ExhaustedError exhausted null",
        "StoreError store unreachable",
    ]


def test_everything_that_draws_can_be_disposed_of(script, redis):
    uniflake.create_counter(redis.url, "plain")
    uniflake.create_counter(redis.url, "daily")
    source = f"""const store = '{redis.url}';
(async () => {{
  for (const [source, ...calls] of [
    [new uniflake.IdGenerator(), 'nextId', 'nextIdAsync'],
    [new uniflake.IdCounter(store, 'plain'), 'nextId', 'nextIdAsync'],
    [new uniflake.DailyCounter(store, 'daily'), 'nextString', 'nextStringAsync'],
    [new uniflake.Backfill({{ node: 618 }}), 'idAt'],
  ]) {{
    const underWay = source[calls.at(-1)]('2020-01-01T00:00:00Z');
    source[Symbol.dispose]();
    assert(await underWay);
    source.close();
    for (const call of calls) await assert.rejects(async () => source[call](new Date(0)), /has been closed/);
    console.log(source.constructor.name);
  }}
}})();"""
    assert script("node", ASSERT + source).split() == ["IdGenerator", "IdCounter", "DailyCounter", "Backfill"]


def test_functions_can_be_mapped(script):
    source = """const ids = uniflake.nextIds(3);
const times = ids.map((id) => uniflake.decode(id).time);
for (const [name, items] of Object.entries({
  decode: ids, parseId: ids, toBase32: ids, toDated: ids, minIdAt: times, maxIdAt: times,
  fromBase32: ids.map(uniflake.toBase32), fromDated: ids.map(uniflake.toDated), timeOf: [uniflake.uuid7()],
})) assert.deepEqual(items.map(uniflake[name]), items.map((item) => uniflake[name](item)));
console.log('same');"""
    assert script("node", ASSERT + source) == "same\n"


def test_a_number_given_as_a_layout_is_still_refused(start):
    with refused("config", "not a layout"):
        start("node").decode(1, 1420070400000)


def test_a_decoded_id_spreads_into_a_plain_object_and_goes_into_json(script):
    source = """const decoded = uniflake.decode(175928847299117063n, 'discord');
const plain = {
  id: 175928847299117063n, unixMs: 1462015105796, time: new Date(1462015105796), node: 32, sequence: 7,
  fields: { worker: 1, process: 0, sequence: 7 },
};
for (const copy of [{ ...decoded }, structuredClone(decoded)]) assert.deepEqual(copy, plain);
console.log(JSON.stringify(decoded));"""
    printed = json.loads(script("node", ASSERT + source))
    assert (printed["id"], printed["time"], printed["node"]) == ("175928847299117063", "2016-04-30T11:18:25.796Z", 32)


def test_decoding_follows_the_default_layout_as_it_changes(script, tmp_path):
    source = """const { Worker, isMainThread } = require('node:worker_threads');
const show = () => console.log(uniflake.decode(10000n << 22n).unixMs - 10000);
if (isMainThread) (async () => {
  const write = (layout) => require('node:fs').writeFileSync('settings.toml', `layout = "twitter,epoch=${layout}"`);
  process.env.UNIFLAKE_LAYOUT = 'twitter,epoch=1000';
  show();
  write(2000);
  Object.assign(process.env, { UNIFLAKE_LAYOUT: '', UNIFLAKE_CONFIG: require('node:path').resolve('settings.toml') });
  show();
  write(3000);
  await null;
  show();
  uniflake.configure({ layout: 'discord' });
  show();
  new Worker(__filename).on('exit', show);
})();
else uniflake.configure({ layout: 'tsid' });"""
    assert script("node", source).split() == ["1000", "2000", "3000", "1420070400000", "1577836800000"]


@pytest.fixture
def app(tmp_path):
    return install_package(tmp_path, "arktype", "zod", "drizzle-orm", "@standard-schema", "@types")


def test_the_validator_alone_in_arktype_and_in_zod(app, env):
    (app / "check.mjs").write_text("""import assert from 'node:assert/strict';
import { type } from 'arktype';
import { z } from 'zod';
import { PublicIds, idSchema } from 'uniflake';

const publicIds = new PublicIds('ord', ['00'.repeat(16)]);
const last = 2n ** 63n - 1n;
const bad = ['', 'abc', '1 ', '-1', -1n, '1.0', 2 ** 53, 1.5, last + 1n, String(last + 1n), null, undefined, ['1'], {}];
for (const [schema, good, others] of [
  [idSchema(), [last, String(last)], [publicIds.encode(last)]],
  [idSchema({ publicIds }), [publicIds.encode(last)], [last, String(last)]],
]) {
  const { validate } = schema['~standard'];
  const inZod = z.unknown().transform((value, context) => {
    const result = validate(value);
    result.issues?.forEach(({ message }) => context.addIssue(message));
    return result.value;
  });
  for (const id of good) {
    assert.deepEqual(validate(id), { value: last });
    assert.deepEqual(type({ id: schema })({ id }), { id: last });
    assert.equal(inZod.parse(id), last);
  }
  for (const id of [...bad, ...others]) {
    const [{ message }] = validate(id).issues;
    assert(type({ id: schema })({ id }) instanceof type.errors);
    assert.equal(inZod.safeParse(id).error.issues[0].message, message);
  }
}
assert.throws(() => idSchema(publicIds), /options are an object/);
console.log(idSchema()['~standard'].validate(2 ** 60).issues[0].message);""")
    assert "digits are lost" in run(PROGRAMS["node"], "check.mjs", cwd=app, env=env)


@pytest.mark.parametrize(("module", "names"), [("node16", ["a.mts", "b.cts"]), ("commonjs", ["c.ts"])])
def test_typescript_by_import_and_by_require(app, env, module, names):
    source = """import type { StandardSchemaV1 } from '@standard-schema/spec';
import { mysqlTable } from 'drizzle-orm/mysql-core';
import { pgTable } from 'drizzle-orm/pg-core';
import { type Decoded, IdGenerator, InvalidInputError, Layout, decode, idSchema, minIdAt, toDated } from 'uniflake';
import * as portable from 'uniflake/decode';
import { mysqlSnowflakeKey, pgSnowflake, pgSnowflakeKey } from 'uniflake/drizzle';
import { fakeIds } from 'uniflake/testing';

const schema: StandardSchemaV1<bigint | string | number, bigint> = idSchema();
const parents = pgTable('parents', { id: pgSnowflakeKey(), other: pgSnowflake('other_id').notNull() });
const others = mysqlTable('others', { id: mysqlSnowflakeKey({ type: 'bigint unsigned', autoIncrement: true }) });
const inserted: typeof parents.$inferInsert = { other: '1' };
// @ts-expect-error An ID is a string.
const selected: typeof others.$inferSelect = { id: 1 };
// @ts-expect-error A number is no layout.
const wrong = () => decode(1n, 5);
const kindOf = (error: unknown): 'invalid_input' | null => error instanceof InvalidInputError ? error.kind : null;

function draw() {
  using fake = fakeIds();
  using generator = new IdGenerator();
  const ids = generator.nextIds(2);
  const parts: Decoded[] = [...ids.map(decode), ...ids.map(portable.decode)];
  const others: [string[], bigint[]] = [ids.map(toDated), parts.map(({ time }) => time).map(minIdAt)];
  console.log(portable.decode(ids[1], new Layout('twitter')).sequence, parts[2].time.toISOString());
  return generator;
}
try { draw().nextId(); } catch (error) { console.log(kindOf(error)); }
"""
    for name in names:
        (app / name).write_text(source)
    options = ["--strict", "--skipLibCheck", "--module", module, "--target", "es2022", "--types", "node"]
    run(MODULES / ".bin/tsc", *options, "--lib", "es2022,esnext.disposable", *names, cwd=app)
    for name in names:
        assert (
            run(PROGRAMS["node"], name[:-2] + "js", cwd=app, env=env) == "2 2026-01-01T00:00:00.000Z\ninvalid_input\n"
        )
    assert (ROOT / "node/drizzle.d.ts").read_text() == (ROOT / "node/drizzle.d.mts").read_text()
    subpaths = {name[2:] for name in json.loads((ROOT / "package.json").read_text())["exports"]} - {"", "package.json"}
    assert all(f"'uniflake/{name}'" in source for name in subpaths)
