'use strict';

// As bursts.py. The first argument is the package's folder.

const uniflake = require(process.argv[2]);

// The IDs are kept, so every BigInt is really made.
const ids = Array(1000).fill(0n);

/** @returns {number} */
function burst() {
  const began = performance.now();
  for (let at = 0; at < ids.length; at++) ids[at] = uniflake.nextId();
  return Math.round((performance.now() - began) * 1e6);
}

const results = [];
while (results.length < Number(process.argv[3])) {
  for (const idle = performance.now(); performance.now() < idle + 1; );
  burst();
  results.push(burst());
}
console.log(results.join(' '));
