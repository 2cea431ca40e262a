'use strict';

// The addon, and its errors and warnings.

const { join } = require('node:path');
const { addonName } = require('./target.js');

class UniflakeError extends Error {
  /**
   * @param {import('./index').ErrorKind} kind
   * @param {string} message
   * @param {ErrorOptions} [options]
   */
  constructor(kind, message, options) {
    super(message, options);
    this.kind = kind;
  }
}
UniflakeError.prototype.name = 'UniflakeError';

/** @returns {import('./addon').Addon} */
function load() {
  const path = join(__dirname, addonName());
  try {
    return require(path);
  } catch (cause) {
    const fix = 'install the package built for this platform, and mark uniflake as external in a bundler';
    throw new UniflakeError('config', `cannot load ${path}; ${fix}`, { cause });
  }
}

const addon = load();
addon.queueWarnings();

/**
 * @param {unknown} error
 * @returns {never}
 */
function rethrow(error) {
  const { message, code } = /** @type {NodeJS.ErrnoException} */ (error);
  const parts = /^uniflake:(\w+):(.*)$/s.exec(message);
  if (parts) throw new UniflakeError(/** @type {import('./index').ErrorKind} */ (parts[1]), parts[2]);
  // The addon's own failure is a caught panic.
  throw code === 'GenericFailure' ? new UniflakeError('internal', message) : error;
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
 * @template T
 * @param {() => T} work
 * @returns {T}
 */
function reporting(work) {
  try {
    return call(work);
  } finally {
    emitWarnings();
  }
}

/**
 * As `reporting`, for a call that runs on Node's thread pool.
 * @template T
 * @param {Promise<T>} promise
 * @returns {Promise<T>}
 */
function reportingAsync(promise) {
  return promise.catch(rethrow).finally(emitWarnings);
}

module.exports = { UniflakeError, addon, call, reporting, reportingAsync };
