'use strict';

// Drawing IDs through the mailbox, for generators and counters.

const { text, toArray } = require('./convert.js');
const { DISPOSE } = require('./dispose.js');
const { addon, reporting, reportingAsync } = require('./native.js');

/** @import { FieldValue } from './index' */

/** The addon leaves each ID here, which is far cheaper than returning a BigInt. */
const mailbox = new BigUint64Array(new ArrayBuffer(8));
const halves = new Int32Array(mailbox.buffer);
/** The way in, for the value of an `@` field. */
const argument = new Float64Array(mailbox.buffer);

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
    // A fake belongs to this thread.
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

/** A source that can also fill a layout's `@` field. */
class SnowflakeSource extends IdSource {
  #generator;
  /** @type {(() => void) | undefined} Made at first use, since most layouts have no such field. */
  #drawFor;

  /** @param {import('./addon').Generator} generator */
  constructor(generator) {
    super(generator);
    this.#generator = generator;
  }

  /**
   * Says whether an ID is now in the mailbox. The slow call reads any other value, or refuses it.
   * @param {FieldValue} value
   */
  #tryFor(value) {
    const number = typeof value === 'bigint' ? Number(value) : value;
    if (typeof number !== 'number' || !Number.isSafeInteger(number) || number < 0) return false;
    this.#drawFor ??= this.#generator.drawerFor(mailbox);
    argument[0] = number;
    this.#drawFor();
    return (halves[0] | halves[1]) !== 0;
  }

  /** @param {FieldValue} value */
  nextIdFor(value) {
    return this.#tryFor(value) ? mailbox[0] : this.nextIdsFor(value, 1)[0];
  }

  /** @param {FieldValue} value */
  async nextIdForAsync(value) {
    return this.#tryFor(value) ? mailbox[0] : (await this.nextIdsForAsync(value, 1))[0];
  }

  /**
   * @param {FieldValue} value
   * @param {number} count
   */
  nextIdsFor(value, count) {
    return toArray(reporting(() => this.#generator.nextIdsFor(text(value), text(count), false)));
  }

  /**
   * @param {FieldValue} value
   * @param {number} count
   */
  async nextIdsForAsync(value, count) {
    if (addon.isFaking()) return this.nextIdsFor(value, count);
    return toArray(await reportingAsync(() => this.#generator.nextIdsFor(text(value), text(count), true)));
  }
}

module.exports = { IdSource, SnowflakeSource };
