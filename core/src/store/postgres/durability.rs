//! Whether PostgreSQL is set to keep what it acknowledges.

use super::{Postgres, failed};
use crate::error::Result;
use crate::store::Durability;

impl Durability for Postgres {
    fn durability_risks(&mut self) -> Result<Vec<String>> {
        let sql = "SELECT name FROM pg_settings WHERE name IN ('fsync', 'synchronous_commit') AND setting = 'off'";
        let risk = |name: &str| format!("{name} is off, so a crash can lose writes; set it to on");
        self.rows(sql, &[])?
            .iter()
            .map(|row| row.try_get(0).map(risk))
            .collect::<Result<_, _>>()
            .map_err(failed)
    }
}
