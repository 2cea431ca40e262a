'use strict';

// JavaScript's values as the text that the core reads, and back.

const { isDate } = require('node:util').types;
const { ConfigError, InvalidInputError } = require('./errors.js');
const { addon, call } = require('./native.js');

const VARIABLES = addon.variables();

/**
 * A number that is not an exact integer is written with an exponent, so that the core refuses it.
 * @param {unknown} value
 */
function text(value) {
  return typeof value === 'number' && !Number.isSafeInteger(value) ? value.toExponential() : String(value);
}

/**
 * Anything but a valid Date goes to the core as text, to be read or refused.
 * @param {Date | string} time
 */
function unixMs(time) {
  return isDate(time) && !Number.isNaN(time.getTime()) ? time.getTime() : call(() => addon.parseTime(String(time)));
}

/**
 * Text such as 'false' from an environment variable must not pass for true.
 * @param {string} name
 * @param {unknown} value
 */
function flag(name, value) {
  if (typeof (value ?? false) === 'boolean') return value === true;
  throw new InvalidInputError(`${name} must be true or false, not of the type ${typeof value}`);
}

/**
 * @param {object} value An object, or an array of pairs.
 * @param {string} between
 */
function pairs(value, between) {
  const entries = Array.isArray(value) ? value : Object.entries(value);
  return entries.map(([name, item]) => `${name}${between}${text(item)}`).join(',');
}

/**
 * @param {NonNullable<unknown>} value
 * @returns {import('./addon').Typed}
 */
function typed(value) {
  if (typeof value === 'string') return { typeName: 'text', text: value };
  if (typeof value === 'bigint' || Number.isInteger(value)) return { typeName: 'integer', text: text(value) };
  if (Array.isArray(value)) return { typeName: 'list', text: value.join(' ') };
  if (typeof value !== 'object') return { typeName: typeof value === 'number' ? 'float' : typeof value, text: String(value) };
  // A Layout or a URL has a text of its own. A promise that nobody awaited has none.
  const spelt = value.toString?.() ?? '[object Object]';
  const type = /^\[object (\w+)\]$/.exec(spelt)?.[1];
  return type === 'Object' ? { typeName: 'parts', text: pairs(value, '=') } : { typeName: type ?? 'text', text: spelt };
}

/**
 * @param {object} [settings]
 * @returns {import('./addon').Options}
 */
function options(settings = {}) {
  if (typeof settings !== 'object' || settings === null) {
    throw new ConfigError('settings are an object, such as { node: 7 }');
  }
  /** @type {import('./addon').Options} */
  const converted = { given: {}, variables: {} };
  for (const [key, value] of Object.entries(settings)) {
    const name = key.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
    if (value !== undefined && value !== null) converted.given[name] = typed(value);
  }
  for (const name of VARIABLES) {
    const value = process.env[name];
    if (value !== undefined) converted.variables[name] = value;
  }
  return converted;
}

/**
 * One of the core's JSON objects, with its keys in camelCase.
 * @param {string} json
 * @returns {any}
 */
function parsed(json) {
  const entries = Object.entries(JSON.parse(json)).map(([key, value]) => [
    key.replace(/_(.)/g, (_, letter) => letter.toUpperCase()),
    key === 'fields' ? Object.fromEntries(value) : value,
  ]);
  return Object.fromEntries(entries);
}

/**
 * Several times faster than Array.from.
 * @param {BigUint64Array} ids
 * @returns {bigint[]}
 */
function toArray(ids) {
  const array = new Array(ids.length);
  for (let at = 0; at < ids.length; at++) array[at] = ids[at];
  return array;
}

module.exports = { flag, options, pairs, parsed, text, toArray, unixMs };
