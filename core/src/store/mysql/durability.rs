//! Whether MySQL is set to keep what it acknowledges.

use mysql::prelude::Queryable;

use super::{Mysql, failed};
use crate::error::Result;
use crate::store::Durability;

impl Durability for Mysql {
    fn durability_risks(&mut self) -> Result<Vec<String>> {
        let sql = "SELECT @@innodb_flush_log_at_trx_commit";
        let flush: Option<u64> = self.connection.query_first(sql).map_err(failed)?;
        let risk = |value| {
            format!(
                "innodb_flush_log_at_trx_commit is {value}, so a crash can make counters repeat IDs; set it to 1"
            )
        };
        Ok(flush.filter(|value| matches!(value, 0 | 2)).map(risk).into_iter().collect())
    }

    fn is_read_only(&mut self) -> Result<bool> {
        // A privileged user can still write to such a server, which would part it from its primary.
        let sql = "SELECT CONCAT(@@read_only) NOT IN ('0', 'OFF') OR @@innodb_read_only";
        Ok(self.connection.query_first(sql).map_err(failed)?.unwrap_or(false))
    }

    fn asynchronous_replicas(&mut self) -> Result<u64> {
        let replication = self.replication()?;
        // Only MariaDB counts them for every user.
        let attached = match replication.number("replicas_connected") {
            Some(count) => count,
            None => {
                let rows: mysql::Result<Vec<mysql::Row>> = self.connection.query("SHOW REPLICAS");
                rows.map_err(failed)?.len() as u64
            }
        };
        Ok(attached.saturating_sub(replication.semi_synchronous()))
    }
}
