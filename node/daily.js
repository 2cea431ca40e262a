'use strict';

// Order numbers that start again each day.

const { options, text } = require('./convert.js');
const { DISPOSE } = require('./dispose.js');
const { InvalidInputError } = require('./errors.js');
const { addon, call, reporting, reportingAsync } = require('./native.js');

/** @import { DailyCounterOptions, Stores } from './index' */

class DailyCounter {
  #counter;

  /**
   * @param {Stores} store
   * @param {string} name
   * @param {DailyCounterOptions} [options]
   */
  constructor(store, name, { tz, ...settings } = {}) {
    // A zone's name in place of the options would otherwise be taken for settings.
    if (typeof arguments[2] === 'string') {
      throw new InvalidInputError("the third argument is an object, such as { tz: 'Asia/Shanghai' }");
    }
    this.#counter = reporting(() => new addon.DailyCounter(options({ ...settings, store }), name, String(tz ?? 'UTC')));
  }

  nextString() {
    return reporting(() => this.#counter.nextString());
  }

  async nextStringAsync() {
    if (addon.isFaking()) return this.nextString();
    const [number] = await reportingAsync(() => this.#counter.nextNumberAsync());
    return call(() => addon.dailyText(text(number)));
  }

  close() {
    this.#counter.close();
  }

  [DISPOSE]() {
    this.close();
  }

  /** @param {string} number */
  static parse(number) {
    return call(() => addon.parseDaily(text(number)));
  }
}

module.exports = { DailyCounter };
