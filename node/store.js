'use strict';

// Stores and counters.

const { flag, options, text } = require('./convert.js');
const { InvalidInputError } = require('./errors.js');
const { DISPOSE, addon, call, reporting, reportingAsync } = require('./native.js');
const { IdSource } = require('./source.js');

/** @import { CounterOptions, CreateCounterOptions, DailyCounterOptions, InitStoreOptions, StoreOptions, Stores } from './index' */

class IdCounter extends IdSource {
  /**
   * @param {Stores} store
   * @param {string} name
   * @param {CounterOptions} [options]
   */
  constructor(store, name, { mode = 'block', ...settings } = {}) {
    super(reporting(() => new addon.Counter(options({ ...settings, store }), name, mode)));
  }
}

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

/**
 * @param {string | undefined} store
 * @param {StoreOptions} [options]
 * @returns {[import('./addon').Options, string | undefined]}
 */
function storeArguments(store, { nodes, ...settings } = {}) {
  return [options({ ...settings, store }), Array.isArray(nodes) ? nodes.join('-') : nodes?.toString()];
}

/**
 * @param {string | undefined} store
 * @param {InitStoreOptions} [options]
 * @returns {[import('./addon').Options, string | undefined, boolean]}
 */
function initArguments(store, { ifMissing, ...others } = {}) {
  return [...storeArguments(store, others), flag('ifMissing', ifMissing)];
}

/**
 * @param {Stores} store
 * @param {string} name
 * @param {CreateCounterOptions} [options]
 * @returns {[import('./addon').Options, import('./addon').NewCounter]}
 */
function counterArguments(store, name, { mode = 'block', start = 1, block = 1000, ifMissing, ...settings } = {}) {
  const counter = { name, mode, start: text(start), block: text(block), ifMissing: flag('ifMissing', ifMissing) };
  return [options({ ...settings, store }), counter];
}

/** @param {BigUint64Array} numbers */
const toDate = ([unixMs]) => new Date(Number(unixMs));

module.exports = {
  DailyCounter,
  IdCounter,
  /** @param {Parameters<typeof initArguments>} args */
  initStore: (...args) => void reporting(() => addon.initStore(...initArguments(...args), false)),
  /** @param {Parameters<typeof initArguments>} args */
  initStoreAsync: async (...args) => void await reportingAsync(() => addon.initStore(...initArguments(...args), true)),
  /** @param {Parameters<typeof storeArguments>} args */
  recoverStore: (...args) => toDate(reporting(() => addon.recoverStore(...storeArguments(...args), false))),
  /** @param {Parameters<typeof storeArguments>} args */
  recoverStoreAsync: async (...args) => toDate(await reportingAsync(() => addon.recoverStore(...storeArguments(...args), true))),
  /** @param {Parameters<typeof counterArguments>} args */
  createCounter: (...args) => void reporting(() => addon.createCounter(...counterArguments(...args), false)),
  /** @param {Parameters<typeof counterArguments>} args */
  createCounterAsync: async (...args) => void await reportingAsync(() => addon.createCounter(...counterArguments(...args), true)),
  /** @param {string} store */
  storeDdl: (store) => call(() => addon.storeDdl(String(store))),
};
