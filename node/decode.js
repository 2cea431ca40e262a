'use strict';

// `uniflake/decode`, which needs neither the addon nor Node. decode.d.ts has the docs.

const { Decoder, isFromMap } = require('./decoder.js');
const { ConfigError, InvalidInputError, UniflakeError } = require('./errors.js');
const { presets } = require('./presets.js');

/** @import { Id, LayoutData } from './decode' */

const MAX_ID = 2n ** 64n - 1n;
const BASE32 = '0123456789abcdefghjkmnpqrstvwxyz';

/** @param {unknown} value */
const quoted = (value) => JSON.stringify(String(value).slice(0, 64));

/** @param {Id} id */
function parseId(id) {
  if (typeof id === 'number' && !Number.isSafeInteger(id)) {
    const fix = 'get it again from its source, as text';
    throw new InvalidInputError(`${id} went through a floating-point number, where an ID's last digits are lost; ${fix}`);
  }
  const digits = /^0*([0-9]{1,20})$/.exec(String(id))?.[1];
  if (digits !== undefined && BigInt(digits) <= MAX_ID) return BigInt(digits);
  throw new InvalidInputError(`${quoted(id)} is not an ID: expected decimal digits, from 0 to ${MAX_ID}`);
}

/**
 * Whether the arithmetic is exact for this data, as it is for every layout that the core accepts.
 * @param {LayoutData} layout
 */
function isLayout({ epochMs, tickMs, fields }) {
  const [time, ...others] = Object.values(fields ?? {});
  const lowBits = others.reduce((sum, bits) => sum + bits, 0);
  return [tickMs, time, ...others].every((number) => Number.isInteger(number) && number > 0)
    && Object.keys(fields)[0] === 'time' && 'sequence' in fields && lowBits <= 48 && time + lowBits <= 64
    && Number.isInteger(epochMs) && epochMs >= 0 && epochMs + tickMs * 2 ** time <= 2 ** 53;
}

/** @type {WeakMap<LayoutData, Decoder>} */
const decoders = new WeakMap();

/** @param {string | LayoutData} layout */
function decoderOf(layout) {
  const data = typeof layout === 'string' ? /** @type {Record<string, LayoutData>} */ (presets)[layout] : layout;
  let decoder = decoders.get(data);
  if (decoder !== undefined) return decoder;
  if (!data || !isLayout(data)) {
    const names = Object.keys(presets).join(', ');
    throw new ConfigError(`${quoted(layout)} is not a layout; use ${names}, or a Layout's { epochMs, tickMs, fields }`);
  }
  decoders.set(data, decoder = new Decoder(data));
  return decoder;
}

/**
 * @param {Id} id
 * @param {string | LayoutData} [layout]
 * @param {unknown} [array]
 */
function decode(id, layout, array) {
  const decoder = decoderOf(isFromMap(layout, array) ? 'twitter' : layout ?? 'twitter');
  const decoded = decoder.tryDecode(id) ?? decoder.tryDecode(parseId(id));
  if (decoded !== undefined) return decoded;
  if (parseId(id) < decoder.min) throw new InvalidInputError(`${id} holds no time: it is too small for a snowflake`);
  throw new InvalidInputError(`${id} does not fit the ${decoder.bits} bits of the layout`);
}

/** @param {Id} id */
function toBase32(id) {
  return parseId(id).toString(32).padStart(13, '0').replace(/./g, (digit) => BASE32[parseInt(digit, 32)]);
}

/** @param {string} text */
function fromBase32(text) {
  if (!/^[0-9a-filo][0-9a-tv-z]{12}$/i.test(text)) {
    const rule = 'expected 13 digits and letters other than U, the first of them 0 to F';
    throw new InvalidInputError(`${quoted(text)} is not a base32 ID: ${rule}`);
  }
  const digits = String(text).toLowerCase().replace(/o/g, '0').replace(/[il]/g, '1');
  return [...digits].reduce((id, digit) => id * 32n + BigInt(BASE32.indexOf(digit)), 0n);
}

exports.ConfigError = ConfigError;
exports.InvalidInputError = InvalidInputError;
exports.UniflakeError = UniflakeError;
exports.decode = decode;
exports.fromBase32 = fromBase32;
exports.parseId = parseId;
exports.presets = presets;
exports.toBase32 = toBase32;
