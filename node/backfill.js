'use strict';

// IDs for old rows.

const { options, text, toArray, unixMs } = require('./convert.js');
const { InvalidInputError } = require('./errors.js');
const { Layout } = require('./ids.js');
const { DISPOSE, addon, reporting } = require('./native.js');

/** @import { BackfillSettings, FieldValue } from './index' */

/**
 * Text is iterable too, but is one item and not a batch.
 * @template T
 * @param {string} name
 * @param {Iterable<T>} items
 */
function batch(name, items) {
  if (typeof items === 'object' && items !== null && Symbol.iterator in items) return [...items];
  throw new InvalidInputError(`${name} must be a list; for one row, call idAt()`);
}

class Backfill {
  #backfill;

  /** @param {BackfillSettings} settings */
  constructor(settings) {
    this.#backfill = reporting(() => new addon.Backfill(options(settings)));
  }

  /**
   * @param {Date | string} time
   * @param {FieldValue | null} [value]
   */
  idAt(time, value = null) {
    return this.idsAt([time], value === null ? null : [value])[0];
  }

  /**
   * @param {Iterable<Date | string>} times
   * @param {Iterable<FieldValue> | null} [values]
   */
  idsAt(times, values = null) {
    const timesMs = new Float64Array(batch('times', times).map(unixMs));
    const valueTexts = values === null ? undefined : batch('values', values).map(text);
    return toArray(reporting(() => this.#backfill.idsAt(timesMs, valueTexts)));
  }

  get layout() {
    return new Layout(reporting(() => this.#backfill.layout()));
  }

  close() {
    this.#backfill.close();
  }

  [DISPOSE]() {
    this.close();
  }
}

module.exports = { Backfill };
