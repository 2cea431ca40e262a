//! What a store knows about leases.

use std::collections::BTreeMap;

use super::Marker;
use uniflake_format::error::{ErrorReason, Result, bail, error};
use uniflake_format::time::format_time;

/// The `layout` of the row that holds the marker in a SQL table.
pub const MARKER_ROW: &str = "marker";

/// Keeps the marker, and a mark for each layout and node.
pub trait LeaseStore {
    /// The marker, the marks of `layout`, the server and its clock. They are read in that order,
    /// in case a proxy moves the connection to another server in between.
    fn leases(&mut self, layout: Option<&str>) -> Result<LeaseSnapshot>;
    /// Moves a node's mark to `to_ms` if it is still `from_ms`, or still missing.
    fn move_mark(
        &mut self,
        layout: &str,
        node: u64,
        from_ms: Option<u64>,
        to_ms: u64,
    ) -> Result<bool>;
    /// Writes the marker if there is none, creating what holds it. False if there is one.
    fn add_marker(&mut self, marker: &Marker) -> Result<bool>;
    /// Replaces the marker if its text is still `from_text`.
    fn swap_marker(&mut self, from_text: &str, to: &Marker) -> Result<()>;
    /// Whether the store holds marks, even though it may have no marker.
    fn is_partly_lost(&mut self) -> Result<bool> {
        Ok(false)
    }
}

/// One reading of a store.
#[derive(Default)]
pub struct LeaseSnapshot {
    /// The store's clock.
    pub now_ms: u64,
    /// The store's clock may have been this much later than `now_ms`.
    pub clock_step_ms: u64,
    /// The marker, unless the store has none.
    pub marker: Option<Marker>,
    /// The marker as it is stored.
    pub marker_text: String,
    /// A hash of the server and its present run. A restart or a promotion changes it.
    pub server: u64,
    /// For each node, the time up to which it has been handed out.
    pub marks: BTreeMap<u64, u64>,
}

impl LeaseSnapshot {
    /// From the SQL table's `layout`, `node`, `until_ms` and `marker`.
    pub fn from_rows(
        now_ms: u64,
        server: u64,
        rows: Vec<(String, i64, i64, Option<String>)>,
    ) -> Result<Self> {
        let mut snapshot = Self { now_ms, server, ..Self::default() };
        for (layout, node, until_ms, marker) in rows {
            if layout == MARKER_ROW {
                snapshot.marker_text = marker.unwrap_or_default();
                snapshot.marker = Some(Marker::parse(&snapshot.marker_text)?);
            } else {
                snapshot.marks.insert(node as u64, until_ms as u64);
            }
        }
        Ok(snapshot)
    }

    /// The store read its clock at some time between `asked_ms` and `heard_ms` on ours.
    pub fn check_skew(&self, asked_ms: u64, heard_ms: u64, skew_ms: u64) -> Result<()> {
        if self.now_ms + self.clock_step_ms + skew_ms < asked_ms || self.now_ms > heard_ms + skew_ms
        {
            bail!(
                Clock,
                "this machine's clock ({}) is more than {skew_ms} ms from the store's ({}); set both by NTP",
                format_time(heard_ms),
                format_time(self.now_ms)
            );
        }
        Ok(())
    }

    /// The marker. A store without one leases nothing, since it may have lost its data.
    pub fn marker(&self) -> Result<&Marker> {
        self.marker.as_ref().ok_or_else(|| {
            let error = error!(
                Store,
                "the store is not set up for leases, or has lost its data; give every machine the \
                 same pool (UNIFLAKE_POOL=0-999, or the range that it had), and it sets itself up; or \
                 run init_store on a new store, and recover_store on one that was emptied"
            );
            error.because(ErrorReason::Missing)
        })
    }
}
