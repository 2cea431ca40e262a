// drizzle.d.ts and drizzle.d.mts are the same text. Drizzle has separate types for `require` and `import`.

import type { HasDefault, HasRuntimeDefault, IsPrimaryKey, NotNull } from 'drizzle-orm';
import type { MySqlCustomColumnBuilder } from 'drizzle-orm/mysql-core';
import type { PgCustomColumnBuilder } from 'drizzle-orm/pg-core';
import type { PublicIds } from './index.js';

export { PublicIds } from './index.js';

export interface ColumnOptions {
  /** The column takes and gives these public IDs, and stores the plain ID. */
  publicIds?: PublicIds;
}

export interface KeyOptions extends ColumnOptions {
  /** An IdGenerator or IdCounter to draw from, in place of the default generator. */
  generator?: { nextId(): bigint };
}

export interface MySqlColumnOptions extends ColumnOptions {
  /** The SQL type, for a table that has another than `bigint`. */
  type?: 'bigint' | 'bigint unsigned' | 'serial';
}

export interface MySqlKeyOptions extends KeyOptions, MySqlColumnOptions {
  /** Tells drizzle-kit that the key has AUTO_INCREMENT, as in a converted table. `serial` implies it. */
  autoIncrement?: boolean;
}

type Config<ColumnType extends string> = {
  name: string;
  dataType: 'custom';
  columnType: ColumnType;
  data: string;
  driverParam: bigint;
  enumValues: undefined;
};
type PgColumn = PgCustomColumnBuilder<Config<'PgCustomColumn'>>;
type MySqlColumn = MySqlCustomColumnBuilder<Config<'MySqlCustomColumn'>>;
type Key<Column extends PgColumn | MySqlColumn> = HasRuntimeDefault<HasDefault<IsPrimaryKey<NotNull<Column>>>>;

interface Maker<Options, Column> {
  (options?: Options): Column;
  (name: string, options?: Options): Column;
}

/** A BIGINT whose values are exact strings, as for a foreign key. A malformed one throws InvalidInputError. */
export const pgSnowflake: Maker<ColumnOptions, PgColumn>;
/** As pgSnowflake, but a primary key that draws its own default. */
export const pgSnowflakeKey: Maker<KeyOptions, Key<PgColumn>>;
/** As pgSnowflake, for MySQL and MariaDB. mysql2 needs `supportBigNumbers: true`. */
export const mysqlSnowflake: Maker<MySqlColumnOptions, MySqlColumn>;
/** As mysqlSnowflake, but a primary key that draws its own default, with nextSpacedId. */
export const mysqlSnowflakeKey: Maker<MySqlKeyOptions, Key<MySqlColumn>>;
/** For drizzle-kit's config, so that it leaves the tables of leases and counters alone. */
export const tablesFilter: string[];

export {};
