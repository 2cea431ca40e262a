'use strict';

// Takes IDs apart without the addon, a call to which costs many times the arithmetic. This file also
// runs in browsers.

/** BigInt arithmetic allocates, so an ID is written here once and read as two halves. */
const whole = new BigUint64Array([1n]);
const halves = new Int32Array(whole.buffer);
const LOW = halves[0] === 1 ? 0 : 1;
const HIGH = 1 - LOW;
const DIGITS = /^[0-9]{1,20}$/;

/** index.d.ts has the docs. */
class Decoded {
  /**
   * @param {bigint} id
   * @param {number} unixMs
   * @param {number} node
   * @param {Record<string, number>} fields
   */
  constructor(id, unixMs, node, fields) {
    this.id = id;
    this.unixMs = unixMs;
    this.time = new Date(unixMs);
    this.node = node;
    this.sequence = fields.sequence;
    this.fields = fields;
  }

  /** `JSON.stringify` refuses a BigInt. */
  toJSON() {
    return { ...this, id: String(this.id) };
  }
}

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

  /** @param {bigint} id One that fits. */
  decode(id) {
    whole[0] = id;
    const high = halves[HIGH];
    const low = halves[LOW];
    /** @type {Record<string, number>} */
    const fields = {};
    let node = 0;
    for (let at = 0; at < this.belowTime.length; at++) {
      const field = this.belowTime[at];
      const value = field.read(high, low);
      // The branches are alike on purpose. V8 keeps an assignment fast only while it always gets the same name.
      if (at === 0) fields[field.name] = value;
      else if (at === 1) fields[field.name] = value;
      else fields[field.name] = value;
      if (field.isNodePart) node = node * field.size + value;
    }
    return new Decoded(id, this.epochMs + this.time.read(high, low) * this.tickMs, node, fields);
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
