//! Counters in PostgreSQL.

use tokio_postgres::Row;

use super::{Postgres, failed, int, text};
use crate::error::Result;
use crate::store::ddl::POSTGRES_BLOCKS;
use crate::store::{CounterRow, CounterStore, MAX_ID};

impl CounterStore for Postgres {
    fn counters(&mut self, name: Option<&str>) -> Result<Vec<CounterRow>> {
        let sql = "SELECT biz_tag::text, max_id::int8, step::int8 FROM leaf_alloc";
        let rows = match name {
            Some(name) => self.rows(&format!("{sql} WHERE biz_tag = $1"), &[text(&name)])?,
            None => self.rows(sql, &[])?,
        };
        let read = |row: &Row| {
            Ok(CounterRow { name: row.try_get(0)?, max_id: row.try_get(1)?, step: row.try_get(2)? })
        };
        rows.iter().map(read).collect::<Result<_, _>>().map_err(failed)
    }

    fn create_blocks(&mut self, name: &str, start: u64, step: u64) -> Result<bool> {
        let sql = "INSERT INTO leaf_alloc (biz_tag, max_id, step) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING RETURNING 1";
        self.insert(POSTGRES_BLOCKS, sql, &[text(&name), int(&(start as i64)), int(&(step as i64))])
    }

    fn add(&mut self, name: &str, amount: u64) -> Result<Option<u64>> {
        let sql = "UPDATE leaf_alloc SET max_id = max_id + $2, update_time = CURRENT_TIMESTAMP \
                   WHERE biz_tag = $1 AND max_id BETWEEN 0 AND $3 RETURNING max_id::int8";
        let rows = self
            .rows(sql, &[text(&name), int(&(amount as i64)), int(&((MAX_ID - amount) as i64))])?;
        rows.first()
            .map(|row| row.try_get(0).map(|sum: i64| sum as u64))
            .transpose()
            .map_err(failed)
    }
}
