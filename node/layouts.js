'use strict';

// What the core has said of layouts, kept so that decoding need not ask again.

const { options, parsed, text } = require('./convert.js');
const { Decoder } = require('./decoder.js');
const { addon, call } = require('./native.js');
const { halves, mailbox } = require('./source.js');

/** @import { Id, LayoutLike } from './index' */

/** Layouts may come from users' input, so their number is bounded. */
const MAX_KEPT = 256;

class KnownLayout {
  #decoder;

  /** @param {string} layout */
  constructor(layout) {
    this.text = layout;
    this.#decoder = new Decoder(parsed(call(() => addon.layoutJson(layout))));
  }

  /** @param {Id} id */
  decode(id) {
    return this.#decoder.tryDecode(id) ?? this.#decodeSlowly(id);
  }

  /**
   * This stands apart because a closure in `decode` would cost each call an allocation.
   * @param {Id} id
   */
  #decodeSlowly(id) {
    return this.#decoder.decode(call(() => addon.parseIdOf(text(id), this.text)));
  }
}

/** @type {Map<string, KnownLayout>} */
const kept = new Map();

/** @param {string} layout */
function named(layout) {
  let known = kept.get(layout);
  if (known === undefined) {
    if (kept.size === MAX_KEPT) kept.clear();
    kept.set(layout, known = new KnownLayout(layout));
  }
  return known;
}

const fetchChangeCount = addon.changeCounter(mailbox);

/** Changes whenever any thread opens a generator or gives it settings. */
function changeCount() {
  fetchChangeCount();
  return halves[0] ^ halves[1];
}

const LAYOUT_VARIABLES = addon.layoutVariables();

/**
 * The core's last answer for the default generator, and the variables that it depended on. An open
 * generator depends on none. An unopened one may also read a file, so its answer lasts only until
 * the running code has returned or awaited.
 * @type {{ known: KnownLayout, count: number, variables: [string, string | undefined][] } | undefined}
 */
let current;

function askForDefault() {
  const before = changeCount();
  call(() => addon.offerSettings(options()));
  const count = changeCount();
  const known = named(call(addon.defaultLayout));
  // Only an unopened generator takes the offer, which counts as a change.
  const isOpen = count === before;
  if (!isOpen && !current?.variables.length) Promise.resolve().then(() => { current = undefined; });
  current = { known, count, variables: isOpen ? [] : LAYOUT_VARIABLES.map((name) => [name, process.env[name]]) };
  return known;
}

/**
 * This layout, or else the default generator's.
 * @param {LayoutLike | null} [layout]
 */
function layoutOrDefault(layout) {
  if (layout !== undefined && layout !== null) return named(String(layout));
  if (current === undefined || current.count !== changeCount()) return askForDefault();
  return current.variables.every(([name, value]) => process.env[name] === value) ? current.known : askForDefault();
}

module.exports = { layoutOrDefault };
