"""`uniflake/testing`."""

import pytest

import uniflake
from support import run
from support.node import MODULES, in_a_pod, install_package
from support.process import PROGRAMS

FIRST = uniflake.compose("2026-01-01T00:00:00Z", 0, 1, "twitter")
FROZEN = uniflake.compose("2030-05-01T12:00:00Z", 0, 1, "twitter")
HEAD = """import assert from 'node:assert/strict';
import * as uniflake from 'uniflake';
import { fakeIds } from 'uniflake/testing';
"""


@pytest.fixture
def in_pod(tmp_path, env):
    install_package(tmp_path, "vitest")

    def in_pod(source, *command):
        (tmp_path / "ids.test.mjs").write_text(HEAD + source)
        return run(PROGRAMS["node"], *command, "ids.test.mjs", cwd=tmp_path, env=in_a_pod(env) | {"NO_COLOR": "1"})

    return in_pod


def test_every_source_is_faked_until_it_is_restored(in_pod):
    source = """const fake = fakeIds();
const store = 'redis://127.0.0.1:1';
const counter = new uniflake.IdCounter(store, 'orders');
const sharded = new uniflake.IdGenerator({ layout: 'epoch=2025-01-01,time:41,node:4,sequence:12,@shard:6' });
console.log(String(uniflake.nextId()), String(await uniflake.nextIdAsync()), uniflake.nextString());
assert.deepEqual([counter.nextId(), await counter.nextIdAsync(), ...await counter.nextIdsAsync(1)], [1n, 2n, 3n]);
assert.deepEqual(sharded.decode(await sharded.nextIdForAsync(5)).fields, { node: 0, sequence: 1, shard: 5 });
assert.match(await new uniflake.DailyCounter(store, 'daily').nextStringAsync(), /^260101-00001-/);
const inner = fakeIds({ followClock: true });
assert(Math.abs(uniflake.decode(uniflake.nextId()).unixMs - Date.now()) < 60_000);
inner.restore();
inner.restore();
console.log(uniflake.nextString());
fake[Symbol.dispose]();
for (const wrong of [true, { followclock: true }, { followClock: 'no' }]) {
  assert.throws(() => fakeIds(wrong), uniflake.InvalidInputError);
}
assert.throws(uniflake.nextId, uniflake.UniflakeError);"""
    assert in_pod(source).split() == [str(FIRST + at) for at in range(4)]


def test_configure_holds_under_a_fake(in_pod):
    source = """fakeIds();
uniflake.configure({ layout: 'discord' });
const { decode, nextId, status } = uniflake;
console.log(decode(10000n << 22n).unixMs, decode(nextId(), 'discord').time, status().layout);"""
    assert in_pod(source).split() == ["1420070410000", "2026-01-01T00:00:00.000Z", "discord"]


def test_a_fake_leaves_other_threads_their_real_ids(script):
    source = """const { Worker, isMainThread } = require('node:worker_threads');
const testing = Object.keys(require.cache).find((path) => path.endsWith('index.js')).replace('index.js', 'testing.js');
const show = () => console.log(uniflake.decode(uniflake.nextId()).node);
show();
if (isMainThread) {
  require(testing).fakeIds();
  show();
  new Worker(__filename);
}"""
    assert script("node", source, UNIFLAKE_NODE=619).split() == ["619", "0", "619"]


@pytest.mark.parametrize("runner", ["node:test", "vitest"])
def test_a_fake_follows_fake_timers_and_ends_with_its_test(in_pod, runner):
    freeze = {
        "node:test": "t.mock.timers.enable({ apis: ['Date'], now })",
        "vitest": "runner.vi.useFakeTimers({ now })",
    }
    source = f"""import * as runner from '{runner}';
const now = new Date('2030-05-01T12:00:00Z');
for (const name of ['first', 'again']) runner.test(name, async (t) => {{
  fakeIds(t, {{ followClock: true }});
  {freeze[runner]};
  assert.equal(await uniflake.nextIdAsync(), {FROZEN}n);
}});
runner.test('ended', () => assert.throws(uniflake.nextId, uniflake.UniflakeError));"""
    if runner == "vitest":
        assert "3 passed" in in_pod(source, MODULES / "vitest/vitest.mjs", "run")
    else:
        assert "# pass 3" in in_pod(source, "--test-reporter=tap")
