'use strict';

// IDs as text for customers to see.

const { isUint8Array } = require('node:util').types;
const { text } = require('./convert.js');
const { InvalidInputError } = require('./errors.js');
const { addon, call } = require('./native.js');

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

  /** @param {import('./index').Id} id */
  encode(id) {
    return call(() => this.#publicIds.encode(text(id)));
  }

  /** @param {string} encoded */
  decode(encoded) {
    return call(() => this.#publicIds.decode(String(encoded)));
  }
}

module.exports = { PublicIds };
