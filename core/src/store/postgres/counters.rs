//! Counters in PostgreSQL.

use std::time::{Duration, Instant};

use tokio_postgres::Row;

use super::{IS_SYNCHRONOUS, NOW_MS, Postgres, STANDBYS, failed, int, text};
use crate::error::{Result, bail};
use crate::hash::fingerprint;
use crate::protocol::MAX_ID;
use crate::protocol::counter::{CounterRow, CounterStore, DatabaseCopy};
use crate::store::counter::{listed, too_few_replicas, unknown_copy};
use crate::store::ddl::POSTGRES_BLOCKS;

impl CounterStore for Postgres {
    fn counters(&mut self, name: Option<&str>) -> Result<Vec<CounterRow>> {
        let sql = "SELECT biz_tag::text, max_id::int8, step::int8 FROM leaf_alloc";
        let rows = match name {
            Some(name) => self.rows(&format!("{sql} WHERE biz_tag = $1"), &[text(name)])?,
            None => self.rows(sql, &[])?,
        };
        let read = |row: &Row| {
            Ok(CounterRow { name: row.try_get(0)?, max_id: row.try_get(1)?, step: row.try_get(2)? })
        };
        Ok(listed(name, rows.iter().map(read).collect::<Result<_, _>>().map_err(failed)?))
    }

    fn create_blocks(&mut self, name: &str, start: u64, step: u64) -> Result<bool> {
        let sql = "INSERT INTO leaf_alloc (biz_tag, max_id, step) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING RETURNING 1";
        self.insert(POSTGRES_BLOCKS, sql, &[text(name), int(start), int(step)])
    }

    fn add(&mut self, name: &str, amount: u64) -> Result<Option<u64>> {
        let sql = "UPDATE leaf_alloc SET max_id = max_id + $2, update_time = CURRENT_TIMESTAMP \
                   WHERE biz_tag = $1 AND max_id BETWEEN 0 AND $3 RETURNING max_id::int8";
        let sum: Option<i64> =
            self.scalar(sql, &[text(name), int(amount), int(MAX_ID - amount)])?;
        Ok(sum.map(|sum| sum as u64))
    }

    fn raise(&mut self, name: &str, max_id: u64) -> Result<()> {
        let sql = "UPDATE leaf_alloc SET max_id = GREATEST(max_id, $2), update_time = CURRENT_TIMESTAMP \
                   WHERE biz_tag = $1";
        self.rows(sql, &[text(name), int(max_id)]).map(drop)
    }

    fn now_ms(&mut self) -> Result<u64> {
        Ok(self.scalar::<i64>(&format!("SELECT {NOW_MS}"), &[])? as u64)
    }

    fn copy(&mut self, _: Option<&str>) -> Result<DatabaseCopy> {
        // A promotion starts a new timeline, whose number leads the name of each file of the log.
        // A user without pg_read_all_stats sees no standby's state, so only a lone one is known to be awaited.
        let sql = format!(
            "SELECT (pg_control_system()).system_identifier || ' ' || left(pg_walfile_name(pg_current_wal_lsn()), 8), \
             extract(epoch FROM pg_postmaster_start_time())::text, current_setting('fsync')::bool, \
             CASE WHEN {IS_SYNCHRONOUS} THEN (SELECT count(*) = count(*) FILTER (WHERE sync_state = 'sync') \
             OR count(*) = 1 AND coalesce(min(sync_state), 'quorum') = 'quorum' FROM {STANDBYS}) ELSE false END"
        );
        let read = |row: &Row| {
            Ok(DatabaseCopy {
                id: fingerprint(row.try_get(0)?) | 1,
                run: fingerprint(row.try_get(1)?) | 1,
                is_synced: row.try_get(2)?,
                has_lookalike: false,
                waits_for_replicas: row.try_get(3)?,
            })
        };
        let rows = self.rows(&sql, &[]).map_err(unknown_copy)?;
        rows.first().map_or(Ok(DatabaseCopy::default()), read).map_err(failed)
    }

    fn record(&mut self, key: &str) -> Result<Option<String>> {
        self.scalar("SELECT description::text FROM leaf_alloc WHERE biz_tag = $1", &[text(key)])
    }

    fn swap_record(&mut self, key: &str, from: Option<&str>, to: &str) -> Result<bool> {
        let Some(from) = from else {
            let sql = "INSERT INTO leaf_alloc (biz_tag, max_id, step, description) VALUES ($1, 1, 1, $2) \
                       ON CONFLICT DO NOTHING RETURNING 1";
            return self.insert(POSTGRES_BLOCKS, sql, &[text(key), text(to)]);
        };
        let sql = "UPDATE leaf_alloc SET description = $2 WHERE biz_tag = $1 AND description = $3 RETURNING 1";
        self.write(sql, &[text(key), text(to), text(from)])
    }

    fn wait_for_replicas(&mut self, count: u64, limit: Duration) -> Result<()> {
        let deadline = Instant::now() + limit;
        // Our commits are flushed before they return, so this position is past all of them.
        let sql = "SELECT CASE WHEN pg_has_role('pg_read_all_stats', 'USAGE') THEN pg_current_wal_flush_lsn() END::text";
        let position: Option<String> =
            self.scalar(sql, &[]).map_err(|error| error.context("cannot wait for replicas"))?;
        let Some(position) = position else {
            if count == 1 && self.scalar(&format!("SELECT {IS_SYNCHRONOUS}"), &[])? {
                return Ok(());
            }
            bail!(
                Config,
                "the option replicas needs to read pg_stat_replication; GRANT pg_read_all_stats to \
                 this user, or remove the option and set synchronous_standby_names"
            );
        };
        // An archiver such as pg_receivewal flushes too, but replays nothing.
        let sql = format!(
            "SELECT count(*) FROM {STANDBYS} AND replay_lsn IS NOT NULL AND flush_lsn >= $1::pg_lsn"
        );
        let mut pause = Duration::from_micros(250);
        loop {
            let have = self.scalar::<i64>(&sql, &[text(&position)])? as u64;
            if have >= count {
                return Ok(());
            }
            if Instant::now() >= deadline {
                return Err(too_few_replicas(have, count));
            }
            std::thread::sleep(pause);
            pause = (pause * 2).min(Duration::from_millis(20));
        }
    }
}
