'use strict';

// IdGenerator, and the default one.

const { options, parsed, text, toArray } = require('./convert.js');
const { Layout, decode } = require('./ids.js');
const { addon, call, reporting, reportingAsync } = require('./native.js');
const { IdSource, halves, mailbox } = require('./source.js');

/** @import { FieldValue, Id, Settings, Status } from './index' */

/** Asks the constructor for the default generator, which all threads of the process share. */
const DEFAULT = {};

/** The value of an `@` field goes to the addon through the mailbox too, as a float. */
const argument = new Float64Array(mailbox.buffer);

class IdGenerator extends IdSource {
  #generator;
  /** @type {(() => void) | undefined} Made at first use, since most layouts have no such field. */
  #drawFor;

  /** @param {Settings} [settings] */
  constructor(settings) {
    const generator = reporting(() => new addon.Generator(settings === DEFAULT ? undefined : options(settings)));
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

  nextString() {
    return this.nextId().toString();
  }

  nextSpacedId() {
    return BigInt(reporting(() => this.#generator.nextSpacedId()));
  }

  nextBase32() {
    return reporting(() => this.#generator.nextBase32());
  }

  nextNumber() {
    return reporting(() => this.#generator.nextNumber());
  }

  uniqid(prefix = '', moreEntropy = false) {
    return prefix + reporting(() => this.#generator.uniqid(Boolean(moreEntropy)));
  }

  /** @param {Id} id */
  decode(id) {
    return decode(id, call(() => this.#generator.layout()));
  }

  get layout() {
    return new Layout(call(() => this.#generator.layout()));
  }

  /** @returns {Status} */
  status() {
    return parsed(reporting(() => this.#generator.status()));
  }
}

const shared = new IdGenerator(DEFAULT);
let hasDrawn = false;

/** The default generator, once it has been offered this thread's process.env. */
function withEnvironment() {
  call(() => addon.offerSettings(options()));
  return shared;
}

/** For calls that draw an ID. Reading process.env costs far more than one, so only the first does. */
function defaultGenerator() {
  if (!hasDrawn) {
    withEnvironment();
    hasDrawn = true;
  }
  return shared;
}

/** @param {Settings} [settings] */
function configure(settings) {
  process.env.UNIFLAKE_CONFIGURED = reporting(() => addon.configure(options(settings)));
}

module.exports = { IdGenerator, configure, defaultGenerator, withEnvironment };
