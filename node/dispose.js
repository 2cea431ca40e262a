'use strict';

/** `Symbol.dispose`, or what later releases of Node 18 and 20 define it as. */
const DISPOSE = Symbol.dispose ?? Symbol.for('nodejs.dispose');

module.exports = { DISPOSE };
