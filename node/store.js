'use strict';

// Stores and counters.

const { options, text } = require('./convert.js');
const { addon, call, reporting, reportingAsync } = require('./native.js');
const { IdSource } = require('./source.js');

/** @import { CounterOptions, CreateCounterOptions, StoreOptions, Stores } from './index' */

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

/**
 * @param {string | undefined} store
 * @param {StoreOptions} [options]
 * @returns {[import('./addon').Options, string | undefined]}
 */
function storeArguments(store, { nodes, ...settings } = {}) {
  return [options({ ...settings, store }), Array.isArray(nodes) ? nodes.join('-') : nodes?.toString()];
}

/**
 * @param {Stores} store
 * @param {string} name
 * @param {CreateCounterOptions} [options]
 * @returns {[import('./addon').Options, string, string, string, string]}
 */
function counterArguments(store, name, { mode = 'block', start = 1, block = 1000, ...settings } = {}) {
  return [options({ ...settings, store }), name, mode, text(start), text(block)];
}

/** @param {BigUint64Array} numbers */
const toDate = ([unixMs]) => new Date(Number(unixMs));

module.exports = {
  IdCounter,
  /** @param {Parameters<typeof storeArguments>} args */
  initStore: (...args) => void reporting(() => addon.initStore(...storeArguments(...args), false)),
  /** @param {Parameters<typeof storeArguments>} args */
  initStoreAsync: async (...args) => void await reportingAsync(addon.initStore(...storeArguments(...args), true)),
  /** @param {Parameters<typeof storeArguments>} args */
  recoverStore: (...args) => toDate(reporting(() => addon.recoverStore(...storeArguments(...args), false))),
  /** @param {Parameters<typeof storeArguments>} args */
  recoverStoreAsync: async (...args) => toDate(await reportingAsync(addon.recoverStore(...storeArguments(...args), true))),
  /** @param {Parameters<typeof counterArguments>} args */
  createCounter: (...args) => void reporting(() => addon.createCounter(...counterArguments(...args), false)),
  /** @param {Parameters<typeof counterArguments>} args */
  createCounterAsync: async (...args) => void await reportingAsync(addon.createCounter(...counterArguments(...args), true)),
  /** @param {string} store */
  storeDdl: (store) => call(() => addon.storeDdl(String(store))),
};
