// `uniflake/drizzle` for `import`. drizzle.d.mts has the docs.

import { sql } from 'drizzle-orm';
import * as mysql from 'drizzle-orm/mysql-core';
import * as pg from 'drizzle-orm/pg-core';
import { columns } from './drizzle-columns.js';

export { PublicIds } from './index.js';
export { tablesFilter } from './drizzle-columns.js';
export const [pgSnowflake, pgSnowflakeKey] = columns(sql, pg, pg.PgDialect, pg.PgInsertBase, 'pg');
export const [mysqlSnowflake, mysqlSnowflakeKey] = columns(sql, mysql, mysql.MySqlDialect, mysql.MySqlInsertBase, 'mysql');
