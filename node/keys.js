'use strict';

// Reads IDs that come from outside and are bound for a database.

const { text } = require('./convert.js');
const { InvalidInputError } = require('./errors.js');
const { addon, call } = require('./native.js');

/** @import { IdSchemaOptions, PublicIds } from './index' */

/**
 * An ID that fits a signed 64-bit column. With `publicIds`, only their text is taken.
 * @param {unknown} value
 * @param {PublicIds} [publicIds]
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

module.exports = { checked, idSchema, parseKey };
