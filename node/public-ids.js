'use strict';

// Encrypts the IDs that clients see, and checks those that they send.

const { isUint8Array } = require('node:util').types;
const { text } = require('./convert.js');
const { InvalidInputError } = require('./errors.js');
const { addon, call } = require('./native.js');

/** @import { CipherOptions, Id, IdSchemaOptions } from './index' */

/** Tells IdCipher's constructor that a key is in hex. */
class HexKey {
  /** @param {string} digits */
  constructor(digits) {
    this.digits = digits;
  }
}

class IdCipher {
  #cipher;

  /**
   * @param {Uint8Array | HexKey} key
   * @param {CipherOptions} [options]
   */
  constructor(key, { tweak = '', bits = 63 } = {}) {
    const tweakBytes = typeof tweak === 'string' ? Buffer.from(tweak) : tweak;
    if (!(isUint8Array(key) || key instanceof HexKey) || !isUint8Array(tweakBytes)) {
      throw new InvalidInputError('a key is bytes, or hex for IdCipher.fromHex(); a tweak is bytes or text');
    }
    // Bytes in place of the options would otherwise be taken for no tweak at all.
    if (arguments[1] !== undefined && (typeof arguments[1] !== 'object' || isUint8Array(arguments[1]))) {
      throw new InvalidInputError('the second argument is an object: { tweak, bits }');
    }
    this.#cipher = call(() => key instanceof HexKey
      ? addon.Cipher.fromHex(key.digits, tweakBytes, text(bits))
      : new addon.Cipher(key, tweakBytes, text(bits)));
  }

  /**
   * @param {string} key
   * @param {CipherOptions} [options]
   */
  static fromHex(key, options) {
    if (typeof key !== 'string') {
      throw new InvalidInputError(`a key in hex is text, not of the type ${typeof key}`);
    }
    return new IdCipher(new HexKey(key), options);
  }

  /** @param {Id} id */
  encrypt(id) {
    return call(() => this.#cipher.encrypt(text(id)));
  }

  /** @param {Id} id */
  decrypt(id) {
    return call(() => this.#cipher.decrypt(text(id)));
  }
}

/** @param {unknown} key */
function keyBytes(key) {
  if (typeof key === 'string') return Buffer.from(key);
  if (isUint8Array(key)) return key;
  throw new InvalidInputError(`a key is text or bytes, not of the type ${typeof key}`);
}

class PublicIds {
  #publicIds;

  /**
   * @param {string} prefix
   * @param {readonly (string | Uint8Array)[]} keys
   */
  constructor(prefix, keys) {
    if (typeof prefix !== 'string') {
      throw new InvalidInputError(`a prefix is text, not of the type ${typeof prefix}`);
    }
    if (!Array.isArray(keys)) {
      throw new InvalidInputError('keys must be a list, even of one key: [key]');
    }
    this.#publicIds = call(() => new addon.PublicIds(prefix, Array.from(keys, keyBytes)));
    this.prefix = this.#publicIds.prefix();
    Object.freeze(this);
  }

  /** @param {Id} id */
  encode(id) {
    return call(() => this.#publicIds.encode(text(id)));
  }

  /** @param {string} encoded */
  decode(encoded) {
    return call(() => this.#publicIds.decode(String(encoded)));
  }
}

/**
 * An ID that fits a signed 64-bit column. With `publicIds`, only their text is taken.
 * @param {unknown} value
 * @param {IdSchemaOptions['publicIds']} [publicIds]
 */
function parseKey(value, publicIds) {
  if (typeof value !== 'string' && typeof value !== 'bigint' && typeof value !== 'number') {
    throw new InvalidInputError(`an ID is text or a bigint, not ${value === null ? 'null' : `of the type ${typeof value}`}`);
  }
  return publicIds ? publicIds.decode(text(value)) : call(() => addon.parseKey(text(value)));
}

/**
 * A PublicIds in place of the options, or a misspelt name, would otherwise leave plain IDs showing.
 * @template {object} T
 * @param {T} options
 * @param {string[]} names
 */
function checked(options, names) {
  if (typeof options === 'object' && Object.keys(options).every((name) => names.includes(name))) return options;
  throw new InvalidInputError(`the options are an object: { ${names.join(', ')} }`);
}

/** @param {IdSchemaOptions} [options] */
function idSchema(options = {}) {
  const { publicIds } = checked(options, ['publicIds']);

  /** @param {unknown} value */
  function validate(value) {
    try {
      return { value: parseKey(value, publicIds) };
    } catch (error) {
      if (error instanceof InvalidInputError) return { issues: [{ message: error.message }] };
      throw error;
    }
  }

  return { '~standard': { version: 1, vendor: 'uniflake', validate } };
}

module.exports = { IdCipher, PublicIds, checked, idSchema, parseKey };
