//! Whether MySQL is set to keep what it acknowledges.

use std::collections::BTreeMap;

use super::{Mysql, NO_SUCH_TABLE, code, failed};
use crate::error::Result;
use crate::store::Durability;
use crate::store::ddl::MYSQL_LEASES;

/// A server's replication settings and status. Names are in lower case, with `source` for `master`.
pub(super) struct Replication(BTreeMap<String, String>);

impl Replication {
    pub fn number(&self, name: &str) -> Option<u64> {
        self.0.get(name)?.parse().ok()
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.0.get(name).is_some_and(|value| value == "ON")
    }

    /// How many replicas take part in semi-synchronous replication. None do after it has timed out,
    /// until they have caught up.
    pub fn semi_synchronous(&self) -> u64 {
        let is_working = self.is_on("rpl_semi_sync_source_status");
        self.number("rpl_semi_sync_source_clients").filter(|_| is_working).unwrap_or(0)
    }
}

impl Mysql {
    pub(super) fn replication(&mut self) -> Result<Replication> {
        let mut values = BTreeMap::new();
        for kind in ["VARIABLES", "STATUS"] {
            let sql = format!(
                "SHOW GLOBAL {kind} WHERE Variable_name LIKE 'rpl_semi_sync%' OR Variable_name = 'Slaves_connected'"
            );
            values.extend(self.shown(&sql)?.into_iter().map(|(name, value)| {
                (name.replace("master", "source").replace("slave", "replica"), value)
            }));
        }
        Ok(Replication(values))
    }
}

impl Durability for Mysql {
    fn durability_risks(&mut self) -> Result<Vec<String>> {
        let mut risks = Vec::new();
        if !self.server()?.is_synced {
            risks.push(
                "innodb_flush_log_at_trx_commit is not 1, so each restart stops counters until they \
                 are recovered; set it to 1"
                    .into(),
            );
        }
        // Recovery rolls back what the binary log lacks, and a client cannot tell that from a clean restart.
        if self.scalar("SELECT @@log_bin AND @@sync_binlog <> 1")? == Some(1) {
            risks.push(
                "sync_binlog is not 1, so a power failure can make a counter repeat IDs; if you use \
                 counters, set it to 1"
                    .into(),
            );
        }
        Ok(risks)
    }

    fn is_read_only(&mut self) -> Result<bool> {
        // A privileged user can still write to such a server, which would part it from its primary.
        // `@@read_only` is a number, but a word from MariaDB 12 on.
        let sql = "SELECT CONCAT(@@read_only) NOT IN ('0', 'OFF') OR @@innodb_read_only";
        Ok(self.scalar(sql)? == Some(1))
    }

    /// Preparing a statement checks its rights, and runs nothing.
    fn check_rights(&mut self) -> Result<()> {
        let mut prepare = |sql| self.link.query(&format!("PREPARE rights FROM '{sql}'"));
        let writes =
            "INSERT INTO uniflake_leases (node) VALUES (0) ON DUPLICATE KEY UPDATE node = 0";
        match prepare(writes) {
            Err(failure) if code(&failure) == NO_SUCH_TABLE => prepare(MYSQL_LEASES),
            result => result,
        }
        .map(drop)
        .map_err(failed)
    }

    fn asynchronous_replicas(&mut self) -> Result<u64> {
        let replication = self.replication()?;
        // Only MariaDB counts them for every user.
        let attached = match replication.number("replicas_connected") {
            Some(count) => count,
            None => self.rows("SHOW REPLICAS")?.len() as u64,
        };
        Ok(attached.saturating_sub(replication.semi_synchronous()))
    }
}
