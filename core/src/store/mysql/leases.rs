//! Leases in MySQL.

use std::collections::BTreeMap;

use mysql::prelude::Queryable;

use super::{DUPLICATE_KEY, Mysql, NO_SUCH_TABLE, failed, or_default};
use crate::error::{Result, bail};
use crate::format::text::digits;
use crate::hash::fingerprint;
use crate::protocol::lease::MARKER_ROW;
use crate::protocol::lease::{LeaseSnapshot, LeaseStore, Marker};
use crate::store::ddl::MYSQL_LEASES;

/// Unlike UNIX_TIMESTAMP(NOW()), this is right in the hour that a time zone repeats.
const CLOCK: &str = "\
    SELECT TIMESTAMPDIFF(MICROSECOND, '1970-01-01 00:00:00', UTC_TIMESTAMP(6)) DIV 1000, \
           CONCAT_WS(' ', @@server_id, @@hostname, @@port)";
/// A server can become a replica and be promoted again within one run. Only its counts of the
/// statements that do so show that, and any user may read them.
const STATUS: &str = "\
    SHOW GLOBAL STATUS WHERE Variable_name IN ('Uptime', 'wsrep_cluster_state_uuid', \
        'Com_change_master', 'Com_change_replication_source', 'Com_stop_slave', \
        'Com_stop_all_slaves', 'Com_slave_stop', 'Com_replica_stop')";
const CLOCK_TRIES: u32 = 8;

impl Mysql {
    pub(super) fn clock(&mut self) -> Result<(u64, String)> {
        Ok(self.connection.query_first(CLOCK).map_err(failed)?.unwrap_or_default())
    }

    fn clock_and_server(&mut self) -> Result<(u64, u64)> {
        for _ in 0..CLOCK_TRIES {
            let (before_ms, _) = self.clock()?;
            let status: Vec<(String, String)> = self.connection.query(STATUS).map_err(failed)?;
            let mut status = BTreeMap::from_iter(status);
            let (now_ms, name) = self.clock()?;
            // Every node of a Galera cluster has each write before it is acknowledged.
            let cluster = status.remove("wsrep_cluster_state_uuid").unwrap_or_default();
            if cluster.contains(|digit| !matches!(digit, '0' | '-')) {
                return Ok((now_ms, fingerprint(&cluster)));
            }
            // The uptime is in whole seconds, so it gives the start only if no new one has begun.
            if before_ms / 1000 == now_ms / 1000 {
                let uptime = status.remove("Uptime").as_deref().and_then(digits);
                let started = uptime.map_or(0, |uptime| (now_ms / 1000).wrapping_sub(uptime));
                let counts = status.into_values().collect::<Vec<_>>().join(" ");
                return Ok((now_ms, fingerprint(&format!("{name} {started} {counts}"))));
            }
        }
        bail!(Store, "the server takes about a second for each statement; try again")
    }
}

impl LeaseStore for Mysql {
    fn leases(&mut self, layout: Option<&str>) -> Result<LeaseSnapshot> {
        let sql =
            "SELECT layout, node, until_ms, marker FROM uniflake_leases WHERE layout IN (?, ?)";
        let rows = self.connection.exec(sql, (MARKER_ROW, layout.unwrap_or(MARKER_ROW)));
        let rows = or_default(rows, NO_SUCH_TABLE)?;
        let (now_ms, server) = self.clock_and_server()?;
        LeaseSnapshot::from_rows(now_ms, server, rows)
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

    fn swap_marker(&mut self, from_text: &str, to: &Marker) -> Result<()> {
        let sql = "UPDATE uniflake_leases SET marker = ? WHERE layout = ? AND marker = ?";
        self.write(sql, (to.to_string(), MARKER_ROW, from_text)).map(drop).map_err(failed)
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
