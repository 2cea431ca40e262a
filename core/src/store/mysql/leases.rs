//! Leases in MySQL.

use mysql::prelude::Queryable;

use super::{DUPLICATE_KEY, Mysql, NO_SUCH_TABLE, failed, or_default};
use crate::error::Result;
use crate::store::ddl::{MARKER_ROW, MYSQL_LEASES};
use crate::store::{LeaseSnapshot, LeaseStore, Marker};

impl LeaseStore for Mysql {
    fn leases(&mut self, layout: Option<&str>) -> Result<LeaseSnapshot> {
        // Unlike UNIX_TIMESTAMP(NOW()), this is right in the hour that a time zone repeats.
        let sql =
            "SELECT TIMESTAMPDIFF(MICROSECOND, '1970-01-01 00:00:00', UTC_TIMESTAMP(6)) DIV 1000";
        let now_ms = self.connection.query_first(sql).map_err(failed)?.unwrap_or(0);
        let sql =
            "SELECT layout, node, until_ms, marker FROM uniflake_leases WHERE layout IN (?, ?)";
        let rows = self.connection.exec(sql, (MARKER_ROW, layout.unwrap_or(MARKER_ROW)));
        LeaseSnapshot::from_rows(now_ms, or_default(rows, NO_SUCH_TABLE)?)
    }

    fn move_mark(
        &mut self,
        layout: &str,
        node: u64,
        from_ms: Option<u64>,
        to_ms: u64,
    ) -> Result<bool> {
        let moved = match from_ms {
            Some(from_ms) => {
                let sql = "UPDATE uniflake_leases SET until_ms = ? WHERE layout = ? AND node = ? AND until_ms = ?";
                self.write(sql, (to_ms, layout, node, from_ms))
            }
            None => self.write(
                "INSERT INTO uniflake_leases (layout, node, until_ms) VALUES (?, ?, ?)",
                (layout, node, to_ms),
            ),
        };
        or_default(moved, DUPLICATE_KEY)
    }

    fn put_marker(&mut self, marker: &Marker, replace: bool) -> Result<bool> {
        let text = marker.to_string();
        let sql =
            "INSERT INTO uniflake_leases (layout, node, until_ms, marker) VALUES (?, 0, 0, ?)";
        let is_new = self.insert(MYSQL_LEASES, sql, (MARKER_ROW, &text))?;
        let sql = "UPDATE uniflake_leases SET marker = ? WHERE layout = ?";
        Ok(is_new || (replace && self.write(sql, (&text, MARKER_ROW)).map_err(failed)?))
    }
}
