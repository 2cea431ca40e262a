'use strict';

// The errors. This file also runs in browsers.

/** @import { ErrorKind, ErrorReason } from './index' */
/** @typedef {ErrorOptions & { reason?: ErrorReason }} Options */

class UniflakeError extends Error {
  /**
   * @param {ErrorKind} kind
   * @param {string} message
   * @param {Options} [options]
   */
  constructor(kind, message, options) {
    super(message, options);
    this.kind = kind;
    this.reason = options?.reason ?? null;
  }
}
// The subclasses keep this name, because programs test `error.name === 'UniflakeError'`.
UniflakeError.prototype.name = 'UniflakeError';

/** @type {Map<string, new (message: string, options?: Options) => UniflakeError>} */
const CLASSES = new Map();

/**
 * @param {string} name
 * @param {ErrorKind} kind
 */
function subclass(name, kind) {
  // The key gives the class its name.
  const { [name]: type } = {
    [name]: class extends UniflakeError {
      /**
       * @param {string} message
       * @param {Options} [options]
       */
      constructor(message, options) {
        super(kind, message, options);
      }
    },
  };
  CLASSES.set(kind, type);
  return type;
}

exports.UniflakeError = UniflakeError;
exports.InvalidInputError = subclass('InvalidInputError', 'invalid_input');
exports.ConfigError = subclass('ConfigError', 'config');
exports.ClockError = subclass('ClockError', 'clock');
exports.StateError = subclass('StateError', 'state');
exports.NodeConflictError = subclass('NodeConflictError', 'node_conflict');
exports.StoreError = subclass('StoreError', 'store');
exports.ExhaustedError = subclass('ExhaustedError', 'exhausted');
exports.InternalError = subclass('InternalError', 'internal');

/** @param {string} kind */
exports.classOf = (kind) => CLASSES.get(kind) ?? exports.InternalError;
