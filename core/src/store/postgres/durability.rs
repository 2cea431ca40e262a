//! Whether PostgreSQL is set to keep what it acknowledges.

use super::{IS_SYNCHRONOUS, Postgres, STANDBYS};
use crate::error::Result;
use crate::store::Durability;
use crate::store::dial::lacks_a_right;

impl Durability for Postgres {
    fn durability_risks(&mut self) -> Result<Vec<String>> {
        let is_synced: bool = self.scalar("SELECT current_setting('fsync')::bool", &[])?;
        let risk =
            "fsync is off, so each restart stops counters until they are recovered; set it to on";
        Ok(Vec::from_iter((!is_synced).then(|| risk.into())))
    }

    fn check_rights(&mut self) -> Result<()> {
        let sql = "SELECT CASE WHEN leases IS NULL \
                   THEN coalesce(has_schema_privilege(current_schema(), 'CREATE'), \
                                 has_database_privilege(current_database(), 'CREATE')) \
                   ELSE has_table_privilege(leases, 'INSERT') AND has_table_privilege(leases, 'UPDATE') END \
                   FROM to_regclass('uniflake_leases') AS leases";
        let refusal =
            || lacks_a_right("this user may not create or write the table uniflake_leases");
        self.scalar::<bool>(sql, &[])?.then_some(()).ok_or_else(refusal)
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
            "SELECT count(*) FROM {STANDBYS} AND (sync_state IN ('async', 'potential') OR NOT ({IS_SYNCHRONOUS}))"
        );
        Ok(self.scalar::<i64>(&sql, &[])? as u64)
    }
}
