//! Whether PostgreSQL is set to keep what it acknowledges.

use super::counters::STANDBYS;
use super::{Postgres, failed};
use crate::error::Result;
use crate::store::Durability;

impl Durability for Postgres {
    fn durability_risks(&mut self) -> Result<Vec<String>> {
        let sql = "SELECT name FROM pg_settings WHERE name IN ('fsync', 'synchronous_commit') AND setting = 'off'";
        let risk = |name: &str| {
            format!("{name} is off, so a crash can make counters repeat IDs; set it to on")
        };
        self.rows(sql, &[])?
            .iter()
            .map(|row| row.try_get(0).map(risk))
            .collect::<Result<_, _>>()
            .map_err(failed)
    }

    fn is_read_only(&mut self) -> Result<bool> {
        self.scalar(
            "SELECT pg_is_in_recovery() OR current_setting('transaction_read_only')::bool",
            &[],
        )
    }

    fn asynchronous_replicas(&mut self) -> Result<u64> {
        // A user without pg_read_all_stats sees the rows but not their state, and goes by the settings.
        let sql = format!(
            "SELECT count(*) FROM {STANDBYS} AND (sync_state IN ('async', 'potential') \
             OR current_setting('synchronous_standby_names') = '' \
             OR current_setting('synchronous_commit') IN ('off', 'local'))"
        );
        Ok(self.scalar::<i64>(&sql, &[])? as u64)
    }
}
