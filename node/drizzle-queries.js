'use strict';

// The changes to Drizzle's query builders that keep IDs exact and unique. Drizzle 0.x has no hooks for them.

const { ConfigError } = require('./errors.js');

/** @typedef {((parts: TemplateStringsArray, ...values: unknown[]) => unknown) & { raw(text: string): unknown }} SqlTag */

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

/** @param {object} dialect The prototype. */
const relationalMethods = (dialect) => Object.getOwnPropertyNames(dialect).filter((name) => name.startsWith('buildRelationalQuery'));

/**
 * A relational query fetches nested rows as JSON, whose numbers the driver rounds before any column
 * sees them. So this casts our columns, and no others, to text. That misses a second copy of Drizzle,
 * as in a bundle, and `fromDriver` then refuses the rounded number.
 * @param {SqlTag} sql
 * @param {any} dialect The prototype.
 * @param {string} textType
 */
function castNestedIds(sql, dialect, textType) {
  for (const method of relationalMethods(dialect)) {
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
 * A foreign key that is declared as a number would round our IDs in silence. Drizzle resolves references
 * lazily, so a table can be checked only when a query first reads from it.
 * @param {any} dialect The prototype.
 * @param {Function} getTableConfig
 * @param {string} fix The name of the column type to use.
 */
function refuseRoundingForeignKeys(dialect, getTableConfig, fix) {
  const checked = new WeakSet();
  /** @param {any} table */
  function check(table) {
    // A table shares this object with its aliases, and a view has none.
    const identity = table?.[Symbol.for('drizzle:ExtraConfigColumns')];
    if (!identity || checked.has(identity)) return;
    for (const foreignKey of getTableConfig(table).foreignKeys) {
      /** @type {{ columns: any[], foreignColumns: any[] }} */
      const { columns, foreignColumns } = foreignKey.reference();
      const isOurs = (/** @type {number} */ at) => readers.has(foreignColumns[at].config.customTypeParams?.fromDriver);
      const rounding = columns.find((column, at) => column.dataType === 'number' && isOurs(at));
      if (rounding) {
        const name = `${getTableConfig(rounding.table).name}.${rounding.name}`;
        throw new ConfigError(`${name} refers to a snowflake, which a number would round; declare it with ${fix}()`);
      }
    }
    checked.add(identity);
  }

  const { buildSelection } = dialect;
  dialect.buildSelection = function (/** @type {{ field: any }[]} */ fields, /** @type {unknown} */ options) {
    for (const { field } of fields) check(field.table);
    return buildSelection.call(this, fields, options);
  };
  for (const method of relationalMethods(dialect)) {
    const build = dialect[method];
    dialect[method] = function (/** @type {{ table: object }} */ request) {
      check(request.table);
      return build.call(this, request);
    };
  }
}

module.exports = { castNestedIds, drawForEachExecution, drawers, readers, refuseRoundingForeignKeys };
