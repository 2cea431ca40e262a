'use strict';

// The calls that generators and counters have in common.

const { text, toArray } = require('./convert.js');
const { DISPOSE, addon, reporting, reportingAsync } = require('./native.js');

/** The addon leaves each ID here, which is far cheaper than returning a BigInt. It leaves 0 if it would have to wait. */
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
    // Only this thread has the fake, so a call that waits on another would give real IDs.
    if (addon.isFaking()) return this.nextIds(count);
    return toArray(await reportingAsync(() => this.#source.nextIds(text(count), true)));
  }

  close() {
    this.#source.close();
  }

  [DISPOSE]() {
    this.close();
  }
}

module.exports = { IdSource, halves, mailbox };
