//! Leases in PostgreSQL.

use super::{NOW_MS, Postgres, failed, int, text};
use crate::error::Result;
use crate::protocol::lease::{LeaseSnapshot, LeaseStore, MARKER_ROW, Marker};
use crate::store::ddl::POSTGRES_LEASES;

impl LeaseStore for Postgres {
    fn leases(&mut self, layout: Option<&str>) -> Result<LeaseSnapshot> {
        let sql =
            "SELECT layout, node, until_ms, marker FROM uniflake_leases WHERE layout IN ($1, $2)";
        let rows = self.rows(sql, &[text(MARKER_ROW), text(layout.unwrap_or(MARKER_ROW))])?;
        let rows = rows
            .iter()
            .map(|row| Ok((row.try_get(0)?, row.try_get(1)?, row.try_get(2)?, row.try_get(3)?)));
        let rows = rows.collect::<Result<_, _>>().map_err(failed)?;
        // The start time tells the servers apart: a promoted replica has its own, and a primary
        // becomes a replica only by a restart.
        let started = "floor(extract(epoch FROM pg_postmaster_start_time()) * 1000000)::int8";
        let times = self.rows(&format!("SELECT {NOW_MS}, {started}"), &[])?;
        let time =
            |at| times.first().map_or(Ok(0), |row| row.try_get::<_, i64>(at)).map_err(failed);
        LeaseSnapshot::from_rows(time(0)? as u64, time(1)? as u64, rows)
    }

    fn move_mark(
        &mut self,
        layout: &str,
        node: u64,
        from_ms: Option<u64>,
        to_ms: u64,
    ) -> Result<bool> {
        let Some(from_ms) = from_ms else {
            let sql = "INSERT INTO uniflake_leases (layout, node, until_ms) VALUES ($1, $2, $3) \
                       ON CONFLICT DO NOTHING RETURNING 1";
            return self.write(sql, &[text(layout), int(node), int(to_ms)]);
        };
        let sql = "UPDATE uniflake_leases SET until_ms = $3 \
                   WHERE layout = $1 AND node = $2 AND until_ms = $4 RETURNING 1";
        self.write(sql, &[text(layout), int(node), int(to_ms), int(from_ms)])
    }

    fn swap_marker(&mut self, from_text: &str, to: &Marker) -> Result<()> {
        let sql = "UPDATE uniflake_leases SET marker = $3 WHERE layout = $1 AND marker = $2";
        self.rows(sql, &[text(MARKER_ROW), text(from_text), text(to)]).map(drop)
    }

    fn add_marker(&mut self, marker: &Marker) -> Result<bool> {
        let sql = "INSERT INTO uniflake_leases (layout, node, until_ms, marker) VALUES ($1, 0, 0, $2) \
                   ON CONFLICT DO NOTHING RETURNING 1";
        self.insert(POSTGRES_LEASES, sql, &[text(MARKER_ROW), text(marker)])
    }
}
