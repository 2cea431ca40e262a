'use strict';

// IdGenerator, and the default one.

const { options, parsed } = require('./convert.js');
const { Layout, decode } = require('./ids.js');
const { addon, call, reporting } = require('./native.js');
const { SnowflakeSource } = require('./source.js');

/** @import { Id, Settings, Status } from './index' */

/** Asks the constructor for the default generator, which all threads of the process share. */
const DEFAULT = {};

class IdGenerator extends SnowflakeSource {
  #generator;

  /** @param {Settings} [settings] */
  constructor(settings) {
    const generator = reporting(() => new addon.Generator(settings === DEFAULT ? undefined : options(settings)));
    super(generator);
    this.#generator = generator;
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
