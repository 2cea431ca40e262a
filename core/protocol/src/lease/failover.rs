//! Carrying on after a store has forgotten leases, as a promoted replica may have.
//!
//! Whoever notices closes the nodes to newcomers until every forgotten lease has ended. For the
//! ordinary nodes that is the longest lease that the store grants. Standby nodes are only ever
//! leased for a few seconds, so they open again after those. A machine whose lease is still
//! running needs neither: it writes that lease back.

use std::ops::Range;

use super::marker::{ALL_NODES, Failover};
use super::{LeaseSnapshot, LeaseStore, MAX_LEASE_MS, MAX_SKEW_MS, Marker};
use uniflake_format::error::{Error, Result, bail, error};
use uniflake_format::layout::Geometry;
use uniflake_format::time::format_time;

/// How far the clocks of a store's servers may differ.
pub const SERVER_SKEW_MS: u64 = 1000;
/// How far past the store's clock a standby lease ends. This leaves room for a machine whose clock
/// is 2 s ahead and whose IDs lead by another, and still ends within the default timeout.
const STANDBY_MS: u64 = 3500;
const MAX_READS: u32 = 8;

/// What a machine remembers of the store.
#[derive(Clone, Copy, Default)]
pub struct Remembered {
    /// The `written_ms` of the marker under which it last got a lease.
    pub written_ms: u64,
    /// Its node, and the end of its lease.
    pub lease: Option<(u64, u64)>,
}

/// A store's nodes, as far as one layout has them.
pub struct Pool {
    /// All but the standby nodes.
    pub ordinary: Range<u64>,
    /// The top eighth.
    pub standby: Range<u64>,
    /// How far past the store's clock a standby lease may end.
    pub standby_ms: u64,
}

impl Pool {
    /// The marker's nodes that the layout has.
    pub fn new(marker: &Marker, geometry: &Geometry) -> Self {
        let first = *marker.nodes.start();
        let end = marker.nodes.end().saturating_add(1).min(geometry.node_count()).max(first);
        let standby = if end - first > 1 { (end - first).div_ceil(8) } else { 0 };
        let standby_ms = STANDBY_MS.max(4 * geometry.tick_ms);
        Self { ordinary: first..end - standby, standby: end - standby..end, standby_ms }
    }

    /// The standby nodes count as handed out up to this time.
    pub fn standby_closed_ms(&self, marker: &Marker) -> u64 {
        match marker.failover.filter(|_| !self.standby.is_empty()) {
            // Long ticks make for longer standby leases than the marker allows for.
            Some(it) => (it.standby_ms + self.standby_ms - STANDBY_MS).min(marker.closed_ms()),
            None => marker.closed_ms(),
        }
    }
}

impl Failover {
    /// For a store that has leased nothing yet.
    pub fn new(snapshot: &LeaseSnapshot, lease_ms: u64, skew_ms: u64) -> Self {
        let (server, written_ms) = (snapshot.server, snapshot.now_ms);
        Self { server, written_ms, lease_ms, skew_ms, closed_ms: 0, standby_ms: 0 }
    }

    /// When every lease that any server had granted by `now_ms` will have ended.
    fn last_end_ms(&self, now_ms: u64) -> u64 {
        now_ms + SERVER_SKEW_MS + self.skew_ms + self.lease_ms
    }
}

impl Marker {
    /// The marker that must replace this one before anything is leased, if any.
    pub fn successor(&self, snapshot: &LeaseSnapshot, remembered: Remembered) -> Option<Self> {
        let now_ms = snapshot.now_ms;
        let mut failover = self.failover.unwrap_or(Failover {
            standby_ms: self.floor_ms,
            ..Failover::new(snapshot, MAX_LEASE_MS, MAX_SKEW_MS)
        });
        let is_lost = |&(node, end_ms): &(u64, u64)| {
            let is_allowed_for = remembered.written_ms != self.written_ms()
                && end_ms <= now_ms.max(self.closed_ms());
            snapshot.marks.get(&node).is_none_or(|&mark| mark < end_ms) && !is_allowed_for
        };
        let lost_lease = remembered.lease.filter(is_lost);
        let has_gone_back = self.written_ms() < remembered.written_ms;
        if failover.server != snapshot.server || has_gone_back || lost_lease.is_some() {
            let lost_end_ms = lost_lease.map_or(0, |(_, end_ms)| end_ms);
            failover.closed_ms =
                failover.closed_ms.max(failover.last_end_ms(now_ms).max(lost_end_ms));
            failover.standby_ms = failover.standby_ms.max(standby_end_ms(now_ms));
        } else if self.failover.is_some() {
            return None;
        }
        failover.server = snapshot.server;
        failover.written_ms = now_ms.max(self.written_ms().max(remembered.written_ms) + 1);
        Some(Self { failover: Some(failover), ..self.clone() })
    }

    /// The marker that reopens a store after the longest lease that any machine may hold.
    ///
    /// The standby nodes open sooner if they are known to be the same as before: `nodes` names the
    /// pool, and no marker shows another.
    pub fn recovered(
        snapshot: &LeaseSnapshot,
        nodes: Option<std::ops::RangeInclusive<u64>>,
        (lease_ms, skew_ms): (u64, u64),
        nonce: u64,
    ) -> Self {
        let (former, now_ms) = (snapshot.marker.as_ref(), snapshot.now_ms);
        let floor_ms = (now_ms + lease_ms + skew_ms).max(former.map_or(0, |it| it.floor_ms));
        // The longest lease is never raised, since the raise could be lost too.
        let kept = former.and_then(|former| former.failover);
        let kept = kept.unwrap_or_else(|| Failover::new(snapshot, lease_ms, skew_ms));
        let is_same_pool =
            nodes.as_ref().is_some_and(|nodes| former.is_none_or(|former| former.nodes == *nodes));
        let failover = Failover {
            server: snapshot.server,
            written_ms: now_ms.max(former.map_or(0, Self::written_ms) + 1),
            closed_ms: floor_ms,
            standby_ms: match is_same_pool {
                true => standby_end_ms(now_ms).max(kept.standby_ms),
                false => floor_ms,
            },
            ..kept
        };
        let nodes = nodes.or(former.map(|former| former.nodes.clone())).unwrap_or(ALL_NODES);
        Self { nodes, floor_ms, nonce, failover: Some(failover) }
    }
}

/// When every standby lease that any server had granted by `now_ms` will have ended.
fn standby_end_ms(now_ms: u64) -> u64 {
    now_ms + SERVER_SKEW_MS + STANDBY_MS
}

/// Reads a layout's leases, under a marker that allows for whatever the store may have forgotten.
pub fn read_leases(
    store: &mut dyn LeaseStore,
    key: &str,
    remembered: Remembered,
) -> Result<LeaseSnapshot> {
    for _ in 0..MAX_READS {
        let snapshot = store.leases(Some(key))?;
        match snapshot.marker()?.successor(&snapshot, remembered) {
            Some(marker) => store.swap_marker(&snapshot.marker_text, &marker)?,
            None => return Ok(snapshot),
        }
    }
    bail!(
        Store,
        "a different server answers each time, so the store keeps looking as if it had failed \
         over; give the address of the primary alone"
    )
}

/// The error while a store is closed to newcomers.
pub fn closed_until(opens_ms: u64) -> Error {
    error!(
        Store,
        "the store is recovering from a failover, a restart or a loss of data, and opens at {}, \
         when every lease that it may have forgotten has ended",
        format_time(opens_ms)
    )
}
