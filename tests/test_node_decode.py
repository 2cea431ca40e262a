"""The decoding that is done in JavaScript, and `uniflake/decode`."""

import json
import os
import random
import re
from bisect import bisect_left
from contextlib import suppress
from functools import partial

import pytest

import uniflake
from support import ROOT, run
from support.node import MODULES, install_package
from support.process import PROGRAMS

PRESETS = """const { addon } = require('./node/native.js');
const { Layout } = require('./node/index.js');
console.log(`'use strict';

// Generated from the core by tests/test_node_decode.py. Do not edit.

const presets = {`);
for (const name of addon.presetNames()) {
  const { epochMs, tickMs, fields } = new Layout(name);
  const widths = Object.entries(fields).map((field) => field.join(': ')).join(', ');
  console.log(`  ${name}: { epochMs: ${epochMs}, tickMs: ${tickMs}, fields: { ${widths} } },`);
}
console.log('};\\n\\nmodule.exports = { presets };');"""


def test_the_presets_are_those_of_the_core():
    path, fresh = ROOT / "node/presets.js", run("node", "-e", PRESETS, cwd=ROOT)
    if os.environ.get("WRITE_PRESETS"):
        path.write_text(fresh)
    assert path.read_text() == fresh, "node/presets.js is stale; run this test with WRITE_PRESETS=1"


def random_layout(chance):
    names = ["sequence", *chance.sample(["region", "host", "@shard"], chance.randint(0, 3))]
    chance.shuffle(names)
    ends = sorted(chance.sample(range(1, 49), len(names)))
    widths = [f"{name}:{end - start}" for name, start, end in zip(names, [0, *ends], ends, strict=False)]
    time = chance.randint(1, min(42, 64 - ends[-1]))
    epoch = chance.choice([chance.getrandbits(41), "2026-06-01"])
    return f"epoch={epoch},tick={chance.choice([1, 10, 1000])}ms,time:{time},{','.join(widths)}"


def holds_time(id, layout):
    with suppress(uniflake.InvalidInputError):
        return bool(uniflake.decode(id, layout))
    return False


def test_both_decoders_agree_with_the_core_on_random_ids(tmp_path, env):
    chance, cases = random.Random(1), []
    presets = re.findall(r"^  (\w+):", (ROOT / "node/presets.js").read_text(), re.M)
    assert "twitter" in presets
    for layout in [*presets, "epoch=0,time:52,sequence:1", *(random_layout(chance) for _ in range(300))]:
        bits = uniflake.Layout(layout).bits
        first = bisect_left(range(min(2**bits, 2**40)), True, key=partial(holds_time, layout=layout))
        for id in [0, max(first - 1, 0), first, 2**bits - 1, *(chance.getrandbits(bits) for _ in range(30))]:
            if not holds_time(id, layout):
                cases.append([layout, str(id), None])
                continue
            it = uniflake.decode(id, layout)
            parts = {"unixMs": it.unix_ms, "node": it.node, "sequence": it.sequence, "fields": dict(it.fields)}
            cases.append([layout, str(id), parts])
    (install_package(tmp_path) / "cases.json").write_text(json.dumps(cases))
    source = """const assert = require('node:assert/strict');
const [uniflake, portable, cases] = [require('uniflake'), require('uniflake/decode'), require('./cases.json')];
for (const [layout, id, expected] of cases) {
  const data = layout in portable.presets ? layout : JSON.parse(JSON.stringify(new uniflake.Layout(layout)));
  if (expected === null) {
    assert.throws(() => uniflake.decode(id, layout), { kind: 'invalid_input' });
    assert.throws(() => portable.decode(id, data), { kind: 'invalid_input' });
    continue;
  }
  const { time, ...parts } = uniflake.decode(BigInt(id), layout);
  assert.deepEqual(parts, { id: BigInt(id), ...expected });
  assert.equal(time.getTime(), new Date(expected.unixMs).getTime());
  assert.equal(JSON.stringify(portable.decode(id, data)), JSON.stringify(uniflake.decode(id, layout)));
  assert.equal(portable.toBase32(id), uniflake.toBase32(id));
  assert.equal(portable.fromBase32(uniflake.toBase32(id)), BigInt(id));
}
const outcome = (call, value) => { try { return call(value); } catch (error) { return error.kind ?? error; } };
for (const value of [
  '', ' 1', '1\\n', '+1', '0x10', '1e3', '\\u0661', '0'.repeat(40) + '7', -1, -1n, -0, 1.5, 2 ** 53, NaN, 2n ** 63n,
  2n ** 64n, String(2n ** 64n - 1n), null, undefined, {}, 'OIL04Q2BR4000', 'g000000000000', '0u00000000000',
]) for (const name of ['decode', 'parseId', 'toBase32', 'fromBase32']) {
  assert.deepEqual(outcome(portable[name], value), outcome(uniflake[name], value), `${name} ${value}`);
}
for (const layout of ['twiter', 'constructor', 5, {}, { ...portable.presets.twitter, epochMs: '5' }]) {
  assert.throws(() => portable.decode(1n, layout), portable.ConfigError);
}
console.log(cases.length);"""
    assert int(run(PROGRAMS["node"], "-e", source, cwd=tmp_path, env=env)) == len(cases)


@pytest.fixture
def app(tmp_path):
    """Has no addon. Its page.mjs prints, or shows, a Discord ID's parts."""
    for addon in install_package(tmp_path).glob("node_modules/uniflake/node/*.node"):
        addon.unlink()
    (tmp_path / "page.mjs").write_text("""import { decode } from 'uniflake/decode';
const { id, time, sequence } = decode('175928847299117063', 'discord');
const shown = `${id} ${time.toISOString()} ${sequence}`;
if (globalThis.document) document.body.textContent = shown;
else console.log(shown);""")
    return tmp_path


SHOWN = "175928847299117063 2016-04-30T11:18:25.796Z 7"


def test_it_needs_no_addon(app):
    assert run(PROGRAMS["node"], "page.mjs", cwd=app).strip() == SHOWN


@pytest.mark.slow
def test_it_runs_in_a_browser(app):
    run(ROOT / "scripts/setup", "chromium")
    run(MODULES / ".bin/esbuild", "page.mjs", "--bundle", "--platform=browser", "--outfile=page.js", cwd=app)
    (app / "page.html").write_text('<!doctype html><body><script src="page.js"></script>')
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
    flags += ["--disable-component-update", "--disable-sync", f"--user-data-dir={app / 'profile'}"]
    flags += ["--no-sandbox"] if os.geteuid() == 0 else []
    assert f"<body>{SHOWN}" in run("chromium", *flags, "--dump-dom", (app / "page.html").as_uri(), timeout=120)
