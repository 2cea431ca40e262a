'use strict';

// Makes the calls that support/process.py sends, one JSON line each.

const { closeSync, openSync, writeSync } = require('node:fs');
const { createInterface } = require('node:readline');
const uniflake = require('../..');

const objects = [];
const READERS = {
  $int: BigInt,
  $float: Number,
  $bytes: (hex) => Buffer.from(hex, 'hex'),
  $time: (text) => new Date(text),
  $object: (at) => objects[at],
};
const CLASSES = ['IdGenerator', 'IdCounter', 'IdCipher', 'Layout', 'Backfill', 'DailyCounter', 'PublicIds']
  .map((name) => uniflake[name]);

const warnings = [];
process.on('warning', ({ name, message }) => name === 'UniflakeWarning' && warnings.push(message));

const camel = (name) => name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());

function read(_, value) {
  const [tag] = Object.keys(value ?? {});
  return tag in READERS ? READERS[tag](value[tag]) : value;
}

function write(key, value) {
  if (typeof value === 'bigint') return { $int: String(value) };
  if (this[key] instanceof Date) return { $time: value };
  return CLASSES.some((type) => value instanceof type) ? { $object: objects.push(value) - 1, ...value } : value;
}

const HELPERS = {
  record(target, path, count, chunk, call, args) {
    const draw = find(target, call);
    const file = openSync(path, 'a');
    for (let done = 0; done < count; done += chunk) {
      const size = Math.min(chunk, count - done);
      const first = draw(...args);
      const drawn = typeof first === 'string' ? [] : new BigUint64Array(size);
      drawn[0] = first;
      for (let at = 1; at < size; at++) drawn[at] = draw(...args);
      writeSync(file, Array.isArray(drawn) ? `${drawn.join('\n')}\n` : drawn);
    }
    closeSync(file);
  },
  text: String,
  warnings: () => new Promise((resolve) => setImmediate(resolve, warnings)),
  fresh_id: () => new uniflake.IdGenerator().nextId(),
};

function find(target, call) {
  if (call in HELPERS) return (...args) => HELPERS[call](target, ...args);
  if (call.includes('.')) return find(target[call.split('.')[0]], call.split('.')[1]);
  return /^[A-Z]/.test(call) ? (...args) => new target[call](...args) : target[camel(call)].bind(target);
}

(async () => {
  for await (const line of createInterface({ input: process.stdin })) {
    const { on, call, args, options } = JSON.parse(line, read);
    const named = Object.entries(options).map(([name, value]) => [camel(name), value]);
    let reply;
    try {
      const value = await find(on ?? uniflake, call)(...args, ...(named.length ? [Object.fromEntries(named)] : []));
      reply = { value: value ?? null };
    } catch (error) {
      if (!(error instanceof uniflake.UniflakeError)) throw error;
      reply = { kind: error.kind, message: error.message };
    }
    console.log(JSON.stringify(reply, write));
  }
})();
