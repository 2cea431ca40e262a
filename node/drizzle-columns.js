'use strict';

// Drizzle's columns. Drizzle has separate classes for `import` and for `require`, so drizzle.mjs and
// drizzle.js each pass in their own.

const { castNestedIds, drawForEachExecution, drawers, readers, refuseRoundingForeignKeys } = require('./drizzle-queries.js');
const { ConfigError, InvalidInputError } = require('./errors.js');
const { defaultGenerator } = require('./generator.js');
const { checked, parseKey } = require('./public-ids.js');

/** @typedef {{ nextId(): bigint, nextSpacedId?(): bigint }} Source */
/** @typedef {import('./index').IdSchemaOptions & { generator?: Source, type?: string, autoIncrement?: boolean }} KeyOptions */
/** @typedef {{ textType: string, options: string[], draw(source: Source): bigint }} Database */

const TYPES = ['bigint', 'bigint unsigned', 'serial'];

/** @type {Record<'pg' | 'mysql', Database>} */
const DATABASES = {
  pg: { textType: 'text', options: ['publicIds', 'generator'], draw: (source) => source.nextId() },
  mysql: {
    textType: 'char',
    options: ['publicIds', 'generator', 'type', 'autoIncrement'],
    // The table may have AUTO_INCREMENT whatever the schema says. A counter has no spaced IDs.
    draw: (source) => source.nextSpacedId?.() ?? source.nextId(),
  },
};

/**
 * @param {Function} customType
 * @param {Database} database
 * @param {string | KeyOptions} [name]
 * @param {KeyOptions} [options]
 * @returns {{ column: any, draw: () => string }}
 */
function define(customType, database, name, options) {
  const given = (typeof name === 'string' ? options : name ?? options) ?? {};
  const { publicIds, generator, type = 'bigint', autoIncrement = type === 'serial' } = checked(given, database.options);
  if (!TYPES.includes(type)) throw new InvalidInputError(`the type of an ID's column is one of: ${TYPES.join(', ')}`);
  /** @param {bigint} id */
  const show = (id) => publicIds ? publicIds.encode(id) : String(id);

  /** @param {unknown} stored */
  function fromDriver(stored) {
    if (typeof stored === 'number' && !Number.isSafeInteger(stored)) {
      throw new ConfigError(
        'an ID has been rounded on its way from the database; with mysql2, connect with supportBigNumbers: true; '
        + 'in a bundle, mark drizzle-orm as external, as uniflake is',
      );
    }
    return show(BigInt(/** @type {string} */ (stored)));
  }
  readers.add(fromDriver);

  // MySQL may compare a column with text as two floats, so the driver gets a bigint.
  const toDriver = (/** @type {unknown} */ id) => parseKey(id, publicIds);
  const column = customType({ dataType: () => type, fromDriver, toDriver })(typeof name === 'string' ? name : '');
  if (autoIncrement) {
    // A custom type has no autoincrement(), and drizzle-kit would remove what the schema does not declare.
    const build = column.build.bind(column);
    column.build = (/** @type {object} */ table) => Object.assign(build(table), { autoIncrement: true });
  }
  return { column, draw: () => show(database.draw(generator ?? defaultGenerator())) };
}

/**
 * The functions that make a plain column and a primary key, for one database.
 * @param {import('./drizzle-queries.js').SqlTag} sql
 * @param {{ customType: Function, getTableConfig: Function }} core
 * @param {Function} Dialect
 * @param {Function} Insert
 * @param {'pg' | 'mysql'} kind
 */
function columns(sql, { customType, getTableConfig }, Dialect, Insert, kind) {
  const database = DATABASES[kind];
  castNestedIds(sql, Dialect.prototype, database.textType);
  drawForEachExecution(Insert.prototype);
  refuseRoundingForeignKeys(Dialect.prototype, getTableConfig, `${kind}Snowflake`);
  /** @type {(name?: string | KeyOptions, options?: KeyOptions) => unknown} */
  const plain = (name, options) => define(customType, database, name, options).column;
  /** @type {typeof plain} */
  const key = (name, options) => {
    const { column, draw } = define(customType, database, name, options);
    drawers.add(draw);
    return column.primaryKey().$defaultFn(draw);
  };
  return [plain, key];
}

const tablesFilter = ['!uniflake_leases', '!leaf_alloc'];

module.exports = { columns, tablesFilter };
