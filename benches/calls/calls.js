'use strict';

// Prints the median nanoseconds of each call, as a JSON object. The calls take turns.

const { TwitterSnowflake } = require('@sapphire/snowflake');
const uniflake = require('../..');

const TURNS = 200;
const BURST = 1000;
const SHARDED = 'epoch=2025-01-01,time:41,node:4,sequence:12,@shard:6';
const NAMES = {
  decode: uniflake.decode,
  TwitterSnowflake,
  plain: new uniflake.IdGenerator(),
  sharded: new uniflake.IdGenerator({ layout: SHARDED }),
  // This also opens the default generator, whose layout is then settled.
  ids: uniflake.nextIds(BURST),
  results: new Array(BURST),
};
const CALLS = [
  'decode(id).time', "decode(id, 'twitter').time", 'new Date(Number(TwitterSnowflake.deconstruct(id).timestamp))',
  'plain.nextId()', 'sharded.nextIdFor(5)',
];

/**
 * Each call has a loop of its own for the compiler to optimise. The results are kept, so it cannot drop the call.
 * @param {string} call
 * @returns {() => void}
 */
function compile(call) {
  const loop = `for (let at = 0; at < ${BURST}; at++) { const id = ids[at]; results[at] = ${call}; }`;
  return new Function(...Object.keys(NAMES), `return () => { ${loop} };`)(...Object.values(NAMES));
}

/**
 * The pause lets the clock catch up with the IDs that have been drawn.
 * @param {() => void} loop
 */
function burst(loop) {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
  loop();
  const start = process.hrtime.bigint();
  loop();
  return Number(process.hrtime.bigint() - start) / BURST;
}

const loops = CALLS.map(compile);
const turns = Array.from({ length: TURNS }, () => loops.map(burst));
const medians = CALLS.map((call, at) => [call, turns.map((turn) => turn[at]).sort((a, b) => a - b)[TURNS / 2]]);
console.log(JSON.stringify(Object.fromEntries(medians)));
