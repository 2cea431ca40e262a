"""What is particular to the Node package."""

import re

import pytest

from support import ROOT, run
from support.process import PROGRAMS, refused


def test_import_and_require_give_the_declared_names(env, tmp_path):
    source = f"""import * as imported from '{ROOT}/node/index.js';
console.log(Object.keys(imported).filter((name) => imported[name] === imported.default[name]).join(' '));"""
    (tmp_path / "names.mjs").write_text(source)
    declared = re.findall(r"^export (?:function|class|const) (\w+)", (ROOT / "node/index.d.ts").read_text(), re.M)
    assert set(run(PROGRAMS["node"], tmp_path / "names.mjs", env=env).split()) == set(declared)


def test_the_addon_in_worker_threads_alone(env):
    worker = f"console.log(require('{ROOT}').nextString())"
    source = f"""const {{ Worker }} = require('node:worker_threads');
const next = (left) => left && new Worker(`{worker}`, {{ eval: true }}).on('exit', () => next(left - 1));
next(5);"""
    assert len(set(run(PROGRAMS["node"], "-e", source, env=env).split())) == 5


def test_numbers_come_only_from_a_layout_that_fits(start):
    process = start("node")
    with refused("config", "js53"):
        process.next_number()
    process.configure(layout="js53")
    assert process.next_id() < process.next_number() < process.next_id() < 2**53


def test_promises_wait_off_the_event_loop(script):
    source = """let turns = 0;
const timer = setInterval(() => turns++, 1);
(async () => {
  const batch = await uniflake.nextIdsAsync(128 * 1500);
  const more = await Promise.all(Array.from({ length: 1000 }, uniflake.nextIdAsync));
  clearInterval(timer);
  const kind = await uniflake.nextIdsAsync(-1).catch((error) => error.kind);
  console.log(new Set([...batch, ...more]).size, turns > 20, kind);
})();"""
    printed = script("node", source, UNIFLAKE_LAYOUT="js53", UNIFLAKE_MAX_LEAD_MS=0)
    assert printed.split() == [str(128 * 1500 + 1000), "true", "invalid_input"]


def test_a_closed_generator_refuses(start):
    generator = start("node").IdGenerator(node=613)
    generator.next_id()
    generator.close()
    with refused("invalid_input", "closed"):
        generator.next_id()


def test_dropped_generators_do_not_use_the_descriptors_up(env):
    source = f"""const {{ IdGenerator }} = require('{ROOT}');
const ids = new Set();
for (let node = 0; node < 250; node++) {{
  ids.add(new IdGenerator({{ node, layout: `twitter,epoch=${{1_500_000_000_000 + node}}` }}).nextId());
}}
console.log(ids.size);"""
    assert run("prlimit", "--nofile=256", PROGRAMS["node"], "-e", source, env=env) == "250\n"


@pytest.mark.parametrize("value", ["false", "Promise.resolve('state')", "() => 'state'", "Symbol('state')", "NaN"])
def test_a_stray_value_names_no_directory(script, value):
    source = f"try {{ uniflake.configure({{ stateDir: {value} }}) }} catch (error) {{ console.log(error.message) }}"
    assert "state_dir must be a path" in script("node", source)


def test_a_url_object_names_a_store(script):
    source = "console.log(new uniflake.IdGenerator({ store: new URL('redis://127.0.0.1:1') }).status().store)"
    assert "redis://127.0.0.1:1" in script("node", source, UNIFLAKE_NODE="")


def test_a_worker_threads_environment_reaches_the_default_generator(script):
    source = """const { Worker, isMainThread } = require('node:worker_threads');
const { decode, nextId, status } = uniflake;
if (isMainThread) new Worker(__filename, { env: { ...process.env, UNIFLAKE_LAYOUT: 'tsid', UNIFLAKE_NODE: '9' } });
else console.log(decode(10000n << 22n).unixMs, status().layout, decode(nextId()).node);"""
    assert script("node", source).split() == ["1577836810000", "tsid", "9"]


def test_settings_that_dotenv_adds_after_loading(script):
    source = """uniflake.decode(1n << 40n);
uniflake.status();
process.env.UNIFLAKE_NODE = '9';
console.log(uniflake.decode(uniflake.nextId()).node);"""
    assert int(script("node", source)) == 9


def test_an_invalid_date_is_refused(script):
    source = "try { uniflake.minIdAt(new Date('never')) } catch (error) { console.log(error.kind) }"
    assert script("node", source).strip() == "invalid_input"


@pytest.mark.parametrize("pool", ["'0-999'", "[0, 999]"])
def test_async_calls_wait_for_a_store_that_is_opening_off_the_event_loop(script, redis, pool):
    source = """uniflake.configure({ store: process.env.DATABASE_URL, pool: %s });
let turns = 0;
const timer = setInterval(() => ++turns, 10);
const began = Date.now();
const calls = [uniflake.nextIdAsync(), uniflake.nextIdsAsync(5), new uniflake.IdGenerator().nextIdAsync()];
Promise.all(calls).then((ids) => {
  clearInterval(timer);
  console.log(Date.now() - began, turns, ...ids.flat().map((id) => uniflake.decode(id).node));
});"""
    waited_ms, turns, *nodes = map(int, script("node", source % pool, DATABASE_URL=redis.url).split())
    # The wait is longer than store_timeout_ms, and ends with a standby node.
    assert waited_ms > 3000 and turns > 50 and len(nodes) == 7 and all(875 <= node <= 999 for node in nodes)
