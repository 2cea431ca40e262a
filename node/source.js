'use strict';

// What generators and counters have in common.

const { text } = require('./convert.js');
const { reporting, reportingAsync } = require('./native.js');

/** The addon leaves each ID here, which is far cheaper than returning a BigInt. */
const mailbox = new BigUint64Array(new ArrayBuffer(8));
const halves = new Int32Array(mailbox.buffer);

class IdSource {
  #source;
  #draw;

  /** @param {import('./addon').Source} source */
  constructor(source) {
    this.#source = source;
    this.#draw = source.drawer(mailbox);
  }

  nextId() {
    this.#draw();
    return (halves[0] | halves[1]) !== 0 ? mailbox[0] : this.nextIds(1)[0];
  }

  async nextIdAsync() {
    this.#draw();
    return (halves[0] | halves[1]) !== 0 ? mailbox[0] : (await this.nextIdsAsync(1))[0];
  }

  /** @param {number} count */
  nextIds(count) {
    return toArray(reporting(() => this.#source.nextIds(text(count), false)));
  }

  /** @param {number} count */
  async nextIdsAsync(count) {
    return toArray(await reportingAsync(() => this.#source.nextIds(text(count), true)));
  }
}

/**
 * Several times faster than Array.from.
 * @param {BigUint64Array} ids
 * @returns {bigint[]}
 */
function toArray(ids) {
  const array = new Array(ids.length);
  for (let at = 0; at < ids.length; at++) array[at] = ids[at];
  return array;
}

module.exports = { IdSource };
