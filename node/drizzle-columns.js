'use strict';

// Drizzle's columns. Drizzle has separate classes for `import` and for `require`, so drizzle.mjs and
// drizzle.js each pass in their own.

const { ConfigError } = require('./errors.js');
const { defaultGenerator } = require('./generator.js');
const { checked, parseKey } = require('./keys.js');

/** @typedef {import('./index').IdSchemaOptions & { generator?: { nextId(): bigint } }} KeyOptions */
/** @typedef {((parts: TemplateStringsArray, ...values: unknown[]) => unknown) & { raw(text: string): unknown }} SqlTag */

/** The `fromDriver` of each of our columns, by which a query knows them. */
const readers = new WeakSet();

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
 * columns, and no others, to text. Should that ever miss one, `fromDriver` refuses the rounded number.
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
 * @param {string | KeyOptions} [name]
 * @param {KeyOptions} [options]
 * @returns {{ column: any, draw: () => string }}
 */
function define(customType, name, options) {
  const given = (typeof name === 'string' ? options : name ?? options) ?? {};
  const { publicIds, generator } = checked(given, ['publicIds', 'generator']);
  /** @param {bigint} id */
  const show = (id) => publicIds ? publicIds.encode(id) : String(id);

  /** @param {unknown} stored */
  function fromDriver(stored) {
    if (typeof stored === 'number' && !Number.isSafeInteger(stored)) {
      throw new ConfigError('the database driver has rounded an ID; with mysql2, connect with supportBigNumbers: true');
    }
    return show(BigInt(/** @type {string} */ (stored)));
  }
  readers.add(fromDriver);

  // MySQL may compare a column with text as two floats, so the driver gets a bigint.
  const type = customType({ dataType: () => 'bigint', fromDriver, toDriver: (/** @type {unknown} */ id) => parseKey(id, publicIds) });
  return { column: type(typeof name === 'string' ? name : ''), draw: () => show((generator ?? defaultGenerator()).nextId()) };
}

/**
 * The functions that make a plain column and a primary key, for one database.
 * @param {SqlTag} sql
 * @param {Function} customType
 * @param {Function} Dialect
 * @param {string} textType
 */
function columns(sql, customType, Dialect, textType) {
  castNestedIds(sql, Dialect.prototype, textType);
  /** @type {(name?: string | KeyOptions, options?: KeyOptions) => unknown} */
  const plain = (name, options) => define(customType, name, options).column;
  /** @type {typeof plain} */
  const key = (name, options) => {
    const { column, draw } = define(customType, name, options);
    return column.primaryKey().$defaultFn(draw);
  };
  return [plain, key];
}

const tablesFilter = ['!uniflake_leases', '!leaf_alloc'];

module.exports = { columns, tablesFilter };
