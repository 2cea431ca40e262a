'use strict';

// The public names, one assignment each, which is how `import` finds them. index.d.ts has the docs.

const { IdGenerator, configure, defaultGenerator, withEnvironment } = require('./generator.js');
const ids = require('./ids.js');
const { UniflakeError, addon } = require('./native.js');
const store = require('./store.js');

exports.MAX_BATCH = addon.MAX_BATCH;
exports.UniflakeError = UniflakeError;
exports.IdGenerator = IdGenerator;
exports.configure = configure;

exports.nextId = () => defaultGenerator().nextId();
exports.nextIdAsync = async () => defaultGenerator().nextIdAsync();
exports.nextIds = (/** @type {number} */ count) => defaultGenerator().nextIds(count);
exports.nextIdsAsync = async (/** @type {number} */ count) => defaultGenerator().nextIdsAsync(count);
exports.nextString = () => defaultGenerator().nextString();
exports.nextBase32 = () => defaultGenerator().nextBase32();
exports.nextNumber = () => defaultGenerator().nextNumber();
exports.uniqid = (prefix = '', moreEntropy = false) => defaultGenerator().uniqid(prefix, moreEntropy);
exports.status = () => withEnvironment().status();

exports.IdCipher = ids.IdCipher;
exports.Layout = ids.Layout;
exports.decode = ids.decode;
exports.fromBase32 = ids.fromBase32;
exports.maxIdAt = ids.maxIdAt;
exports.minIdAt = ids.minIdAt;
exports.objectId = ids.objectId;
exports.parseId = ids.parseId;
exports.timeOf = ids.timeOf;
exports.toBase32 = ids.toBase32;
exports.uuid4 = ids.uuid4;
exports.uuid7 = ids.uuid7;

exports.IdCounter = store.IdCounter;
exports.createCounter = store.createCounter;
exports.createCounterAsync = store.createCounterAsync;
exports.initStore = store.initStore;
exports.initStoreAsync = store.initStoreAsync;
exports.recoverStore = store.recoverStore;
exports.recoverStoreAsync = store.recoverStoreAsync;
exports.storeDdl = store.storeDdl;
