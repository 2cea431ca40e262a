'use strict';

// The addon, and its errors and warnings.

const { ConfigError, InternalError, classOf } = require('./errors.js');
const { addonPath } = require('./target.js');

/** @returns {import('./addon').Addon} */
function load() {
  const path = addonPath();
  try {
    return require(path);
  } catch (cause) {
    const fix = 'install the package built for this platform, and mark uniflake as external in a bundler';
    throw new ConfigError(`cannot load ${path}; ${fix}`, { cause });
  }
}

const addon = load();
addon.queueWarnings();

/** `Symbol.dispose`, or what later releases of Node 18 and 20 define it as. */
const DISPOSE = Symbol.dispose ?? Symbol.for('nodejs.dispose');

/** @type {{ followsClock: boolean }[]} The fakes that testing.js has turned on, the innermost last. */
const fakes = [];

/**
 * @param {unknown} error
 * @returns {never}
 */
function rethrow(error) {
  const { message, code } = /** @type {NodeJS.ErrnoException} */ (error);
  const parts = /^uniflake:(\w+):(\w*):(.*)$/s.exec(message);
  if (parts) {
    const reason = /** @type {import('./index').ErrorReason | undefined} */ (parts[2] || undefined);
    throw new (classOf(parts[1]))(parts[3], { reason });
  }
  // The addon's own failure is a caught panic.
  throw code === 'GenericFailure' ? new InternalError(message) : error;
}

/**
 * Calls the addon, and turns its errors into UniflakeError.
 * @template T
 * @param {() => T} work
 * @returns {T}
 */
function call(work) {
  try {
    return work();
  } catch (error) {
    return rethrow(error);
  }
}

function emitWarnings() {
  for (let warning; (warning = addon.takeWarning()) !== null;) process.emitWarning(warning, 'UniflakeWarning');
}

/**
 * As `call`, for what may open a state file or reach a store, and so may give warnings.
 * Every fake ID comes through here too.
 * @template T
 * @param {() => T} work
 * @returns {T}
 */
function reporting(work) {
  if (fakes.length > 0) addon.setFakeTime(fakes[fakes.length - 1].followsClock ? Date.now() : undefined);
  try {
    return call(work);
  } finally {
    emitWarnings();
  }
}

/**
 * As `reporting`, for a call that waits on another thread.
 * @template T
 * @param {() => Promise<T>} start
 * @returns {Promise<T>}
 */
function reportingAsync(start) {
  return call(start).catch(rethrow).finally(emitWarnings);
}

module.exports = { DISPOSE, addon, call, fakes, reporting, reportingAsync };
