//! Carrying on after a store has forgotten leases, as a promoted replica may have.
//!
//! Whoever notices closes the nodes to newcomers until every forgotten lease has ended. For the
//! ordinary nodes that is the longest lease that the store grants. Standby nodes are only ever
//! leased for a few seconds, so they open again after those. A machine whose lease is still
//! running needs neither: it writes that lease back.

use std::ops::Range;

use super::marker::{ALL_NODES, Failover};
use super::{LeaseSnapshot, LeaseStore, Marker};
use crate::error::{Error, Result, bail, error};
use crate::format::layout::Geometry;
use crate::settings::{MAX_LEASE_MS, MAX_SKEW_MS};
use crate::time::format_time;

/// How far the clocks of a store's servers may differ.
pub(crate) const SERVER_SKEW_MS: u64 = 1000;
/// How far past the store's clock a standby lease ends. This leaves room for a machine whose clock
/// is 2 s ahead and whose IDs lead by another, and still ends within the default timeout.
const STANDBY_MS: u64 = 3500;
const MAX_READS: u32 = 8;

/// What a machine remembers of the store.
#[derive(Clone, Copy, Default)]
pub(crate) struct Remembered {
    /// The `written_ms` of the marker under which it last got a lease.
    pub written_ms: u64,
    /// Its node, and the end of its lease.
    pub lease: Option<(u64, u64)>,
}

/// A store's nodes, as far as one layout has them.
pub(crate) struct Pool {
    pub ordinary: Range<u64>,
    /// The top eighth.
    pub standby: Range<u64>,
    /// How far past the store's clock a standby lease may end.
    pub standby_ms: u64,
}

impl Pool {
    pub fn new(marker: &Marker, geometry: &Geometry) -> Self {
        let first = *marker.nodes.start();
        let end = marker.nodes.end().saturating_add(1).min(geometry.node_count()).max(first);
        let standby = if end - first > 1 { (end - first).div_ceil(8) } else { 0 };
        let standby_ms = STANDBY_MS.max(4 * geometry.tick_ms);
        Self { ordinary: first..end - standby, standby: end - standby..end, standby_ms }
    }

    /// Version 0.1.0 knows no standby nodes, and leases them for as long as any other.
    fn has_long_standby_lease(&self, snapshot: &LeaseSnapshot) -> bool {
        let latest_ms = snapshot.now_ms + self.standby_ms + SERVER_SKEW_MS;
        snapshot.marks.range(self.standby.clone()).any(|(_, &until_ms)| until_ms > latest_ms)
    }

    /// The standby nodes count as handed out up to this time.
    pub fn standby_closed_ms(&self, snapshot: &LeaseSnapshot, marker: &Marker) -> u64 {
        match marker.failover {
            Some(failover)
                if !self.standby.is_empty() && !self.has_long_standby_lease(snapshot) =>
            {
                // Long ticks make for longer standby leases than the marker allows for.
                (failover.standby_ms + self.standby_ms - STANDBY_MS).min(marker.closed_ms())
            }
            _ => marker.closed_ms(),
        }
    }
}

impl Failover {
    /// For a store that has leased nothing yet.
    pub fn new(snapshot: &LeaseSnapshot, lease_ms: u64, skew_ms: u64) -> Self {
        let (server, written_ms) = (snapshot.server, snapshot.now_ms);
        Self { server, written_ms, lease_ms, skew_ms, closed_ms: 0, standby_ms: 0, trusted_ms: 0 }
    }

    /// For a store that only version 0.1.0 has used, with any settings that it allows.
    fn adopted(snapshot: &LeaseSnapshot, floor_ms: u64) -> Self {
        let new = Self::new(snapshot, MAX_LEASE_MS, MAX_SKEW_MS);
        let closed_ms = snapshot.lost_by_ms.map_or(0, |lost_ms| new.last_end_ms(lost_ms));
        let trusted_ms = new.last_end_ms(snapshot.now_ms);
        Self { closed_ms, standby_ms: closed_ms.max(floor_ms), trusted_ms, ..new }
    }

    /// When every lease that any server had granted by `now_ms` will have ended.
    fn last_end_ms(&self, now_ms: u64) -> u64 {
        now_ms + SERVER_SKEW_MS + self.skew_ms + self.lease_ms
    }
}

impl Marker {
    /// The marker that must replace this one before anything is leased, if any.
    pub fn successor(
        &self,
        snapshot: &LeaseSnapshot,
        geometry: &Geometry,
        remembered: Remembered,
    ) -> Option<Self> {
        let now_ms = snapshot.now_ms;
        let mut failover =
            self.failover.unwrap_or_else(|| Failover::adopted(snapshot, self.floor_ms));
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
            let opens_early = now_ms >= failover.trusted_ms
                && !Pool::new(self, geometry).has_long_standby_lease(snapshot);
            let standby_ms = if opens_early { standby_end_ms(now_ms) } else { failover.closed_ms };
            failover.standby_ms = failover.standby_ms.max(standby_ms);
        } else if self.failover.is_some() {
            return None;
        }
        failover.server = snapshot.server;
        failover.written_ms = now_ms.max(self.written_ms().max(remembered.written_ms) + 1);
        Some(Self { failover: Some(failover), ..self.clone() })
    }

    /// The marker that reopens a store after the longest lease that any machine may hold.
    /// `is_all_upgraded` is the operator's word that no machine runs version 0.1.0.
    pub fn recovered(
        snapshot: &LeaseSnapshot,
        nodes: Option<std::ops::RangeInclusive<u64>>,
        (lease_ms, skew_ms): (u64, u64),
        is_all_upgraded: bool,
        nonce: u64,
    ) -> Self {
        let (former, now_ms) = (snapshot.marker.as_ref(), snapshot.now_ms);
        let floor_ms = (now_ms + lease_ms + skew_ms).max(former.map_or(0, |it| it.floor_ms));
        // The longest lease is never raised, since the raise could be lost too.
        let kept = former.and_then(|former| former.failover);
        let kept = kept.unwrap_or_else(|| Failover::new(snapshot, lease_ms, skew_ms));
        let failover = Failover {
            server: snapshot.server,
            written_ms: now_ms.max(former.map_or(0, Self::written_ms) + 1),
            closed_ms: floor_ms,
            standby_ms: if is_all_upgraded { standby_end_ms(now_ms) } else { floor_ms },
            trusted_ms: if is_all_upgraded { 0 } else { floor_ms },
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
pub(crate) fn read_leases(
    store: &mut dyn LeaseStore,
    geometry: &Geometry,
    remembered: Remembered,
) -> Result<LeaseSnapshot> {
    for _ in 0..MAX_READS {
        let snapshot = store.leases(Some(&geometry.key()))?;
        match snapshot.marker()?.successor(&snapshot, geometry, remembered) {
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

pub(crate) fn closed_until(opens_ms: u64) -> Error {
    error!(
        Store,
        "the store is recovering from a failover, a restart or a loss of data, and opens at {}, \
         when every lease that it may have forgotten has ended",
        format_time(opens_ms)
    )
}
