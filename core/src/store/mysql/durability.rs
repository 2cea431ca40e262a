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
                "innodb_flush_log_at_trx_commit is {value}, so a crash can lose writes; set it to 1"
            )
        };
        Ok(flush.filter(|value| matches!(value, 0 | 2)).map(risk).into_iter().collect())
    }
}
