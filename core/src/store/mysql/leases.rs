//! Leases in MySQL.

use super::{Mysql, Row, literal, value};
use crate::error::{Result, bail};
use crate::format::text::digits;
use crate::hash::fingerprint;
use crate::protocol::lease::{LeaseSnapshot, LeaseStore, MARKER_ROW, Marker};
use crate::store::ddl::MYSQL_LEASES;

/// The server's clock, name, syncing and identity. `UNIX_TIMESTAMP(NOW())` would be wrong in the hour
/// that a time zone repeats. Only MySQL runs what is in the comment, so the fourth column is the
/// server's UUID there, and its number on MariaDB, which has no UUID.
const SERVER: &str = "\
    SELECT TIMESTAMPDIFF(MICROSECOND, '1970-01-01 00:00:00', UTC_TIMESTAMP(6)) DIV 1000, \
           CONCAT_WS(' ', @@server_id, @@hostname, @@port), @@innodb_flush_log_at_trx_commit, \
           /*!50700 @@server_uuid, */ @@server_id";
/// A server can become a replica and be promoted again within one run. Only its counts of the
/// statements that do so show that, and any user may read them.
const STATUS: &str = "\
    SHOW GLOBAL STATUS WHERE Variable_name IN ('Uptime', 'wsrep_cluster_state_uuid', \
        'Com_change_master', 'Com_change_replication_source', 'Com_stop_slave', \
        'Com_stop_all_slaves', 'Com_slave_stop', 'Com_replica_stop')";
const CLOCK_TRIES: u32 = 8;

/// What a server says of itself.
pub(super) struct Server {
    pub now_ms: u64,
    /// Changes at a promotion.
    pub id: u64,
    /// Changes at a promotion, and at a restart.
    pub run: u64,
    /// Whether each commit is on disk when it returns.
    pub is_synced: bool,
}

impl Mysql {
    fn facts(&mut self) -> Result<Row> {
        Ok(self.rows(SERVER)?.pop().unwrap_or_default())
    }

    pub(super) fn server(&mut self) -> Result<Server> {
        for _ in 0..CLOCK_TRIES {
            let before_ms: u64 = value(&self.facts()?, 0)?;
            let (mut status, facts) = (self.shown(STATUS)?, self.facts()?);
            let (now_ms, name): (u64, String) = (value(&facts, 0)?, value(&facts, 1)?);
            let is_synced = !matches!(value(&facts, 2)?, 0 | 2);
            let cluster = status.remove("wsrep_cluster_state_uuid").unwrap_or_default();
            // Every node of a Galera cluster has each write before it is acknowledged. But unless
            // they sync it, all may lose it in one crash, and the cluster keeps its UUID.
            if cluster.contains(|digit| !matches!(digit, '0' | '-'))
                && (is_synced || self.is_vouched_for)
            {
                let run = fingerprint(&cluster);
                return Ok(Server { now_ms, id: run, run, is_synced });
            }
            // The uptime is in whole seconds. If a new second began while we read it, the start
            // could come out one too early or late, and look like a restart. So try again.
            if before_ms / 1000 == now_ms / 1000 {
                let uptime = status.remove("uptime").as_deref().and_then(digits);
                let started = uptime.map_or(0, |uptime| (now_ms / 1000).wrapping_sub(uptime));
                let counts = status.into_values().collect::<Vec<_>>().join(" ");
                let run = fingerprint(&format!("{name} {started} {counts}"));
                let id = fingerprint(&value::<String>(&facts, 3)?);
                return Ok(Server { now_ms, id, run, is_synced });
            }
        }
        bail!(Store, "the server takes about a second for each statement; try again")
    }
}

impl LeaseStore for Mysql {
    fn leases(&mut self, layout: Option<&str>) -> Result<LeaseSnapshot> {
        let rows = self.rows(&format!(
            "SELECT layout, node, until_ms, marker FROM uniflake_leases WHERE layout IN ('{MARKER_ROW}', {})",
            literal(layout.unwrap_or(MARKER_ROW))
        ))?;
        let read =
            |row: &Row| Ok((value(row, 0)?, value(row, 1)?, value(row, 2)?, Some(value(row, 3)?)));
        let server = self.server()?;
        LeaseSnapshot::from_rows(
            server.now_ms,
            server.run,
            rows.iter().map(read).collect::<Result<_>>()?,
        )
    }

    fn move_mark(
        &mut self,
        layout: &str,
        node: u64,
        from_ms: Option<u64>,
        to_ms: u64,
    ) -> Result<bool> {
        let layout = literal(layout);
        self.write(&match from_ms {
            Some(from_ms) => format!(
                "UPDATE uniflake_leases SET until_ms = {to_ms} \
                 WHERE layout = {layout} AND node = {node} AND until_ms = {from_ms}"
            ),
            None => format!(
                "INSERT INTO uniflake_leases (layout, node, until_ms) VALUES ({layout}, {node}, {to_ms})"
            ),
        })
    }

    fn swap_marker(&mut self, from_text: &str, to: &Marker) -> Result<()> {
        let (from, to) = (literal(from_text), literal(&to.to_string()));
        let sql = format!(
            "UPDATE uniflake_leases SET marker = {to} WHERE layout = '{MARKER_ROW}' AND marker = {from}"
        );
        self.write(&sql).map(drop)
    }

    fn add_marker(&mut self, marker: &Marker) -> Result<bool> {
        let text = literal(&marker.to_string());
        let sql = format!(
            "INSERT INTO uniflake_leases (layout, node, until_ms, marker) VALUES ('{MARKER_ROW}', 0, 0, {text})"
        );
        self.insert(MYSQL_LEASES, &sql)
    }
}
