'use strict';

// Takes IDs apart without the addon, a call to which costs many times the arithmetic. This file also
// runs in browsers.

/** @import { Decoded } from './index' */

/** BigInt arithmetic allocates, so an ID is written here once and read as two halves. */
const whole = new BigUint64Array([1n]);
const halves = new Int32Array(whole.buffer);
const LOW = halves[0] === 1 ? 0 : 1;
const HIGH = 1 - LOW;
const DIGITS = /^[0-9]{1,20}$/;

/** @this {Decoded} */
function toJSON() {
  return { ...this, id: String(this.id) };
}

/** A decoded ID is a plain object, so that it equals a literal. Its method is hidden from spreading. */
const TO_JSON = { value: toJSON, writable: true, enumerable: false, configurable: true };

/** A run of at most 53 bits, which a number holds exactly. */
class Field {
  /**
   * @param {string} name
   * @param {number} bits
   * @param {number} shift
   */
  constructor(name, bits, shift) {
    const mask = ((1n << BigInt(bits)) - 1n) << BigInt(shift);
    this.name = name.replace('@', '');
    this.isNodePart = name !== 'sequence' && !name.startsWith('@');
    this.size = 2 ** bits;
    this.highMask = Number(BigInt.asIntN(32, mask >> 32n));
    this.lowMask = Number(BigInt.asIntN(32, mask));
    this.scale = 2 ** -shift;
  }

  /**
   * @param {number} high
   * @param {number} low
   */
  read(high, low) {
    return (((high & this.highMask) >>> 0) * 2 ** 32 + ((low & this.lowMask) >>> 0)) * this.scale;
  }
}

/**
 * The core's `Layout::first_timed_id`, which a browser cannot ask. A test holds the two together.
 * @param {number} epochMs
 * @param {number} tickMs
 * @param {number} shift How many bits lie below the time.
 */
function firstTimedId(epochMs, tickMs, shift) {
  if (epochMs > Date.UTC(2025, 0) && epochMs % 86_400_000 !== 0) return 0n;
  return BigInt(Math.min(Math.floor(600_000 / tickMs) * 2 ** shift, 29_700_859_248));
}

/** One layout's shifts and masks. */
class Decoder {
  /** @param {{ epochMs: number, tickMs: number, fields: Record<string, number> }} layout A valid one. */
  constructor({ epochMs, tickMs, fields }) {
    this.epochMs = epochMs;
    this.tickMs = tickMs;
    this.bits = Object.values(fields).reduce((sum, bits) => sum + bits);
    this.max = (1n << BigInt(this.bits)) - 1n;
    let shift = this.bits;
    const placed = Object.entries(fields).map(([name, bits]) => new Field(name, bits, shift -= bits));
    this.time = placed[0];
    this.belowTime = placed.slice(1);
    this.min = firstTimedId(epochMs, tickMs, this.bits - fields.time);
  }

  /**
   * Gives undefined for all but a plainly written ID in range. The caller reads the rest, or refuses it.
   * @param {unknown} given
   * @returns {Decoded | undefined}
   */
  tryDecode(given) {
    const isPlain = typeof given === 'string' ? DIGITS.test(given) : Number.isSafeInteger(given);
    const id = isPlain ? BigInt(/** @type {string | number} */ (given)) : given;
    return typeof id === 'bigint' && id >= this.min && id <= this.max ? this.decode(id) : undefined;
  }

  /**
   * @param {bigint} id One that fits.
   * @returns {Decoded}
   */
  decode(id) {
    whole[0] = id;
    const high = halves[HIGH];
    const low = halves[LOW];
    /** @type {Record<string, number>} */
    const fields = {};
    let node = 0;
    for (const field of this.belowTime) {
      const value = field.read(high, low);
      fields[field.name] = value;
      if (field.isNodePart) node = node * field.size + value;
    }
    const unixMs = this.epochMs + this.time.read(high, low) * this.tickMs;
    const decoded = { id, unixMs, time: new Date(unixMs), node, sequence: fields.sequence, fields };
    Reflect.defineProperty(decoded, 'toJSON', TO_JSON);
    return decoded;
  }
}

/**
 * Whether these are the index and the array that `map` passes after each item. A number alone may be
 * an epoch or an offset given by mistake, and must not be ignored.
 * @param {unknown} second
 * @param {unknown} third
 */
function isFromMap(second, third) {
  return typeof second === 'number' && Array.isArray(third);
}

module.exports = { Decoder, isFromMap };
