'use strict';

// Layouts, reading and converting IDs, and the forms that need no generator.

const { isDate } = require('node:util').types;
const { pairs, parsed, text, unixMs } = require('./convert.js');
const { isFromMap } = require('./decoder.js');
const { layoutOrDefault } = require('./layouts.js');
const { addon, call } = require('./native.js');

/** @import { Decoded, Id, LayoutLike, LayoutParts } from './index' */

class Layout {
  #text;

  /**
   * @param {string | LayoutParts} [preset]
   * @param {LayoutParts} [parts]
   */
  constructor(preset = '', parts = {}) {
    const { epochMs, tickMs, fields } = typeof preset === 'object' ? preset : parts;
    const items = [
      typeof preset === 'object' ? '' : preset,
      epochMs === undefined ? '' : `epoch=${text(epochMs)}`,
      tickMs === undefined ? '' : `tick=${text(tickMs)}`,
      fields === undefined ? '' : pairs(fields, ':'),
    ];
    const { text: shortest, ...properties } = parsed(call(() => addon.layoutJson(items.join(','))));
    this.#text = String(shortest);
    Object.freeze(Object.assign(this, properties));
  }

  toString() {
    return this.#text;
  }
}

/**
 * @param {LayoutLike} [layout]
 * @param {unknown} [array]
 */
function orDefault(layout, array) {
  return layoutOrDefault(isFromMap(layout, array) ? undefined : layout).text;
}

/**
 * @param {Id} id
 * @param {LayoutLike} [layout]
 * @param {unknown} [array]
 * @returns {Decoded}
 */
function decode(id, layout, array) {
  return layoutOrDefault(isFromMap(layout, array) ? undefined : layout).decode(id);
}

/**
 * @param {string} [tz]
 * @param {LayoutLike} [layout]
 * @returns {[string, string]}
 */
function zoneAndLayout(tz, layout) {
  return isFromMap(tz, layout) ? zoneAndLayout() : [String(tz ?? 'UTC'), orDefault(layout)];
}

/**
 * @param {Date | string} time
 * @param {string} layout
 * @param {boolean} isMax
 */
function idAt(time, layout, isMax) {
  return call(() => addon.idAt(String(isDate(time) ? time.toJSON() ?? time : time), layout, isMax));
}

/**
 * @param {Date | string} time
 * @param {number | bigint | string | Record<string, number>} node
 * @param {number | bigint} [sequence]
 * @param {LayoutLike} [layout]
 */
function compose(time, node, sequence, layout) {
  const nodeText = typeof node === 'object' && node !== null && !Array.isArray(node) ? pairs(node, '=') : text(node);
  return call(() => addon.compose(unixMs(time), nodeText, text(sequence ?? 0), orDefault(layout)));
}

module.exports = {
  Layout,
  compose,
  decode,
  /** @type {(time: Date | string, layout?: LayoutLike, array?: unknown) => bigint} */
  minIdAt: (time, layout, array) => idAt(time, orDefault(layout, array), false),
  /** @type {(time: Date | string, layout?: LayoutLike, array?: unknown) => bigint} */
  maxIdAt: (time, layout, array) => idAt(time, orDefault(layout, array), true),
  /** @param {Id} id */
  parseId: (id) => call(() => addon.parseId(text(id))),
  /** @param {Id} id */
  toBase32: (id) => call(() => addon.toBase32(text(id))),
  /** @param {string} base32 */
  fromBase32: (base32) => call(() => addon.fromBase32(String(base32))),
  /** @type {(id: Id, tz?: string, layout?: LayoutLike) => string} */
  toDated: (id, tz, layout) => call(() => addon.toDated(text(id), ...zoneAndLayout(tz, layout))),
  /** @type {(dated: string, tz?: string, layout?: LayoutLike) => bigint} */
  fromDated: (dated, tz, layout) => call(() => addon.fromDated(text(dated), ...zoneAndLayout(tz, layout))),
  uuid4: () => call(addon.uuid4),
  uuid7: () => call(addon.uuid7),
  objectId: () => call(addon.objectId),
  /** @param {string} id */
  timeOf: (id) => new Date(call(() => addon.unixMsOf(String(id)))),
};
