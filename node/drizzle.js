'use strict';

// `uniflake/drizzle` for `require`. drizzle.d.ts has the docs.

const { sql } = require('drizzle-orm');
const mysql = require('drizzle-orm/mysql-core');
const pg = require('drizzle-orm/pg-core');
const { columns, tablesFilter } = require('./drizzle-columns.js');
const { PublicIds } = require('./public-ids.js');

const [pgSnowflake, pgSnowflakeKey] = columns(sql, pg, pg.PgDialect, pg.PgInsertBase, 'pg');
const [mysqlSnowflake, mysqlSnowflakeKey] = columns(sql, mysql, mysql.MySqlDialect, mysql.MySqlInsertBase, 'mysql');

module.exports = { PublicIds, mysqlSnowflake, mysqlSnowflakeKey, pgSnowflake, pgSnowflakeKey, tablesFilter };
