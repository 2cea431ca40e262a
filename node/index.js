'use strict';

// The public names. Each needs an assignment of its own, or `import` would not find it. index.d.ts has the docs.

const { Backfill } = require('./backfill.js');
const errors = require('./errors.js');
const { IdGenerator, configure, defaultGenerator, withEnvironment } = require('./generator.js');
const ids = require('./ids.js');
const { addon } = require('./native.js');
const { IdCipher, PublicIds, idSchema } = require('./public-ids.js');
const store = require('./store.js');

/** @import { FieldValue } from './index' */

exports.MAX_BATCH = addon.MAX_BATCH;
exports.IdGenerator = IdGenerator;
exports.configure = configure;

exports.nextId = () => defaultGenerator().nextId();
exports.nextIdAsync = async () => defaultGenerator().nextIdAsync();
exports.nextIds = (/** @type {number} */ count) => defaultGenerator().nextIds(count);
exports.nextIdsAsync = async (/** @type {number} */ count) => defaultGenerator().nextIdsAsync(count);
exports.nextIdFor = (/** @type {FieldValue} */ value) => defaultGenerator().nextIdFor(value);
exports.nextIdForAsync = async (/** @type {FieldValue} */ value) => defaultGenerator().nextIdForAsync(value);
/** @type {(value: FieldValue, count: number) => bigint[]} */
exports.nextIdsFor = (value, count) => defaultGenerator().nextIdsFor(value, count);
/** @type {(value: FieldValue, count: number) => Promise<bigint[]>} */
exports.nextIdsForAsync = async (value, count) => defaultGenerator().nextIdsForAsync(value, count);
exports.nextSpacedId = () => defaultGenerator().nextSpacedId();
exports.nextString = () => defaultGenerator().nextString();
exports.nextBase32 = () => defaultGenerator().nextBase32();
exports.nextNumber = () => defaultGenerator().nextNumber();
exports.uniqid = (prefix = '', moreEntropy = false) => defaultGenerator().uniqid(prefix, moreEntropy);
exports.status = () => withEnvironment().status();

exports.UniflakeError = errors.UniflakeError;
exports.InvalidInputError = errors.InvalidInputError;
exports.ConfigError = errors.ConfigError;
exports.ClockError = errors.ClockError;
exports.StateError = errors.StateError;
exports.NodeConflictError = errors.NodeConflictError;
exports.StoreError = errors.StoreError;
exports.ExhaustedError = errors.ExhaustedError;
exports.InternalError = errors.InternalError;

exports.Backfill = Backfill;
exports.IdCipher = IdCipher;
exports.PublicIds = PublicIds;
exports.idSchema = idSchema;

exports.Layout = ids.Layout;
exports.compose = ids.compose;
exports.decode = ids.decode;
exports.fromBase32 = ids.fromBase32;
exports.fromDated = ids.fromDated;
exports.maxIdAt = ids.maxIdAt;
exports.minIdAt = ids.minIdAt;
exports.objectId = ids.objectId;
exports.parseId = ids.parseId;
exports.timeOf = ids.timeOf;
exports.toBase32 = ids.toBase32;
exports.toDated = ids.toDated;
exports.uuid4 = ids.uuid4;
exports.uuid7 = ids.uuid7;

exports.DailyCounter = store.DailyCounter;
exports.IdCounter = store.IdCounter;
exports.createCounter = store.createCounter;
exports.createCounterAsync = store.createCounterAsync;
exports.initStore = store.initStore;
exports.initStoreAsync = store.initStoreAsync;
exports.recoverStore = store.recoverStore;
exports.recoverStoreAsync = store.recoverStoreAsync;
exports.storeDdl = store.storeDdl;
