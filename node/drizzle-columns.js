'use strict';

// Drizzle's columns. Drizzle has separate classes for `import` and for `require`, so drizzle.mjs and
// drizzle.js each pass in their own.

const { ConfigError, InvalidInputError } = require('./errors.js');
const { defaultGenerator } = require('./generator.js');
const { checked, parseKey } = require('./public-ids.js');

/** @typedef {{ nextId(): bigint, nextSpacedId?(): bigint }} Source */
/** @typedef {import('./index').IdSchemaOptions & { generator?: Source, type?: string, autoIncrement?: boolean }} KeyOptions */
/** @typedef {{ textType: string, options: string[], draw(source: Source): bigint }} Database */
/** @typedef {((parts: TemplateStringsArray, ...values: unknown[]) => unknown) & { raw(text: string): unknown }} SqlTag */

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

/** The `fromDriver` of each of our columns, by which a query knows them. */
const readers = new WeakSet();

/** The function that draws the default of each of our keys. */
const drawers = new WeakSet();

/**
 * Drizzle draws a default when it prepares an insert, so every execution would have the same key. An
 * insert into a table with our key is therefore built anew for each.
 * @param {any} insert The prototype.
 */
function drawForEachExecution(insert) {
  const { prepare } = insert;
  insert.prepare = function (/** @type {unknown[]} */ ...name) {
    const all = Object.values(this.config.table[Symbol.for('drizzle:Columns')]);
    if (!all.some((column) => drawers.has(column.defaultFn))) return prepare.apply(this, name);
    /** @param {string} method */
    const anew = (method) => (/** @type {unknown[]} */ ...values) => prepare.apply(this, name)[method](...values);
    return { execute: anew('execute'), iterator: anew('iterator'), getQuery: anew('getQuery') };
  };
}

/**
 * The items of the outermost JSON array that a query builds, with a comma between each two.
 * @param {any} chunk
 * @returns {unknown[] | undefined}
 */
function jsonArrayItems(chunk) {
  const chunks = chunk?.queryChunks ?? chunk?.sql?.queryChunks ?? [];
  if (/^json_(build_)?array\($/.test(chunks[0]?.value?.[0])) return chunks[1].queryChunks;
  for (const inner of chunks) {
    const items = jsonArrayItems(inner);
    if (items) return items;
  }
  return undefined;
}

/**
 * A relational query fetches nested rows as JSON, whose numbers the driver rounds before any column
 * sees them. Drizzle 0.x has no hook for that, so this wraps the dialect's method, and casts our
 * columns, and no others, to text. That misses a second copy of Drizzle, as in a bundle, and
 * `fromDriver` then refuses the rounded number.
 * @param {SqlTag} sql
 * @param {any} dialect The prototype.
 * @param {string} textType
 */
function castNestedIds(sql, dialect, textType) {
  for (const method of Object.getOwnPropertyNames(dialect).filter((name) => name.startsWith('buildRelationalQuery'))) {
    const build = dialect[method];
    dialect[method] = function (/** @type {{ nestedQueryRelation?: object }} */ request) {
      /** @type {{ sql: unknown, selection: { field: { mapFrom: object } }[] }} */
      const query = build.call(this, request);
      const items = request.nestedQueryRelation && jsonArrayItems(query.sql);
      if (!items) return query;
      query.selection.forEach(({ field }, at) => {
        if (readers.has(field.mapFrom)) items[2 * at] = sql`cast(${items[2 * at]} as ${sql.raw(textType)})`;
      });
      return query;
    };
  }
}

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
 * @param {SqlTag} sql
 * @param {Function} customType
 * @param {Function} Dialect
 * @param {Function} Insert
 * @param {'pg' | 'mysql'} kind
 */
function columns(sql, customType, Dialect, Insert, kind) {
  const database = DATABASES[kind];
  castNestedIds(sql, Dialect.prototype, database.textType);
  drawForEachExecution(Insert.prototype);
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
