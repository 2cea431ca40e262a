'use strict';

// The addon, and its errors and warnings.

const { join } = require('node:path');
const { addonName } = require('./target.js');

class UniflakeError extends Error {
  /**
   * @param {import('./index').ErrorKind} kind
   * @param {string} message
   * @param {ErrorOptions & { reason?: import('./index').ErrorReason }} [options]
   */
  constructor(kind, message, options) {
    super(message, options);
    this.kind = kind;
    this.reason = options?.reason ?? null;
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
  const parts = /^uniflake:(\w+):(\w*):(.*)$/s.exec(message);
  if (parts) {
    const reason = /** @type {import('./index').ErrorReason | undefined} */ (parts[2] || undefined);
    throw new UniflakeError(/** @type {import('./index').ErrorKind} */ (parts[1]), parts[3], { reason });
  }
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
 * As `reporting`, for a call that waits on another thread.
 * @template T
 * @param {() => Promise<T>} start
 * @returns {Promise<T>}
 */
function reportingAsync(start) {
  return call(start).catch(rethrow).finally(emitWarnings);
}

module.exports = { UniflakeError, addon, call, reporting, reportingAsync };
