//! Carrying on after a store has forgotten leases, as a promoted replica may have.
//!
//! Whoever notices closes the nodes to newcomers until every forgotten lease has ended. For the
//! ordinary nodes that is the longest lease that the store grants. Standby nodes are only ever
//! leased for a few seconds, so they open again after those. A machine whose lease is still
//! running needs neither: it writes that lease back.
//!
//! A store that has no marker may have forgotten every lease, so it is treated in the same way.

use std::ops::{Range, RangeInclusive};

use super::marker::{ALL_NODES, Failover};
use super::{LeaseSnapshot, LeaseStore, Limits, Marker, Terms};
use uniflake_format::error::{Error, ErrorReason, Result, bail, error};
use uniflake_format::hash::mix;
use uniflake_format::layout::Geometry;
use uniflake_format::time::format_time;

/// How far the clocks of a store's servers may differ.
pub const SERVER_SKEW_MS: u64 = 1000;
/// How far past the store's clock a standby lease ends. This leaves room for a machine whose clock
/// is 2 s ahead and whose IDs lead by another.
const STANDBY_MS: u64 = 3500;
const MAX_READS: u64 = 8;
/// A marker that names this server is taken for another server's by whoever reads it.
const NO_SERVER: u64 = u64::MAX;
/// What to do about a store that never stops looking as if it had just failed over.
pub(super) const SEVERAL_SERVERS: &str = "several servers seem to answer at the store's address, \
    as behind a load balancer, a proxy that sends reads to replicas or a distributed database; give \
    the address of one primary";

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
    /// The top eighth, less any nodes that are left out.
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
        // A pool like 0-999 leaves nodes for back-fills and databases. So must a smaller layout.
        let is_cut_short = *marker.nodes.end() >= end && marker.nodes != ALL_NODES;
        let left_out = if is_cut_short { (end - first) / 32 } else { 0 };
        Self { ordinary: first..end - standby, standby: end - standby..end - left_out, standby_ms }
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
    fn new(snapshot: &LeaseSnapshot, limits: Limits) -> Self {
        let (server, written_ms) = (snapshot.server, snapshot.now_ms);
        Self { server, written_ms, limits, closed_ms: 0, standby_ms: 0 }
    }

    /// When every lease that any server had granted by `now_ms` will have ended.
    fn last_end_ms(&self, now_ms: u64, fixed: Limits) -> u64 {
        let reach_ms = |limits: Limits| limits.skew_ms + limits.lease_ms;
        now_ms + SERVER_SKEW_MS + reach_ms(self.limits).max(reach_ms(fixed))
    }
}

impl Marker {
    /// For a store that is known never to have leased. It opens at once.
    pub fn new(
        snapshot: &LeaseSnapshot,
        nodes: RangeInclusive<u64>,
        fixed: Limits,
        nonce: u64,
    ) -> Self {
        Self { nodes, floor_ms: 0, nonce, failover: Some(Failover::new(snapshot, fixed)) }
    }

    /// For a store that may have been emptied. Its first reader closes it, as after a failover.
    ///
    /// Its writer cannot do that, since the write may arrive late, after another loss.
    pub fn unconfirmed(
        snapshot: &LeaseSnapshot,
        nodes: RangeInclusive<u64>,
        fixed: Limits,
        nonce: u64,
    ) -> Self {
        let failover = Failover { server: NO_SERVER, ..Failover::new(snapshot, fixed) };
        Self { nodes, floor_ms: 0, nonce, failover: Some(failover) }
    }

    /// The marker that must replace this one before anything is leased, if any.
    pub fn successor(
        &self,
        snapshot: &LeaseSnapshot,
        remembered: Remembered,
        fixed: Limits,
    ) -> Option<Self> {
        let now_ms = snapshot.now_ms;
        let first = Failover { standby_ms: self.floor_ms, ..Failover::new(snapshot, fixed) };
        let mut failover = self.failover.unwrap_or(first);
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
                failover.closed_ms.max(failover.last_end_ms(now_ms, fixed).max(lost_end_ms));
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
        nodes: Option<RangeInclusive<u64>>,
        fixed: Limits,
        nonce: u64,
    ) -> Self {
        let (former, now_ms) = (snapshot.marker.as_ref(), snapshot.now_ms);
        let kept = former.and_then(|former| former.failover);
        let kept = kept.unwrap_or_else(|| Failover::new(snapshot, fixed));
        let floor_ms = kept.last_end_ms(now_ms, fixed).max(former.map_or(0, Self::closed_ms));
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

    /// Refuses a store whose pool is not `pool`. Were that store emptied, this machine would set it
    /// up with other standby nodes, on which long leases could still be running.
    pub fn check_pool(&self, pool: Option<(u64, u64)>) -> Result<()> {
        match pool {
            Some((first, last)) if self.nodes != (first..=last) => bail!(
                Config,
                "the store's pool is {0}-{1}, and this machine's is {first}-{last}; set pool \
                 (UNIFLAKE_POOL) to {0}-{1}, or change the store's with `uniflake store recover`",
                self.nodes.start(),
                self.nodes.end()
            ),
            _ => Ok(()),
        }
    }
}

/// When every standby lease that any server had granted by `now_ms` will have ended.
fn standby_end_ms(now_ms: u64) -> u64 {
    now_ms + SERVER_SKEW_MS + STANDBY_MS
}

/// Reads a layout's leases, under a marker that allows for whatever the store may have forgotten.
/// `nonce` is a random number, for a marker that has to be made.
pub fn read_leases(
    store: &mut dyn LeaseStore,
    key: Option<&str>,
    terms: Terms,
    remembered: Remembered,
    nonce: u64,
) -> Result<LeaseSnapshot> {
    for nonce in (0..MAX_READS).map(|read| mix(nonce ^ read)) {
        let snapshot = store.leases(key)?;
        if let (None, Some((first, last))) = (&snapshot.marker, terms.pool) {
            store.add_marker(&Marker::unconfirmed(&snapshot, first..=last, terms.fixed, nonce))?;
            continue;
        }
        snapshot.marker()?.check_pool(terms.pool)?;
        match snapshot.marker()?.successor(&snapshot, remembered, terms.fixed) {
            Some(marker) => store.swap_marker(&snapshot.marker_text, &marker)?,
            None => return Ok(snapshot),
        }
    }
    bail!(Store, "{SEVERAL_SERVERS}")
}

/// The error while a store is closed to newcomers.
pub fn closed_until(opens_ms: u64) -> Error {
    let error = error!(
        Store,
        "the store is recovering from a failover, a restart or a loss of data, and opens at {}, \
         when every lease that it may have forgotten has ended",
        format_time(opens_ms)
    );
    error.because(ErrorReason::Recovering)
}

/// The error for a machine that only standby nodes are open to, and whose IDs are past their leases.
pub fn too_far_for_standby(opens_ms: u64) -> Error {
    error!(
        Clock,
        "this machine's clock or its IDs are over 2 s ahead of the store's clock, which is too far \
         for a standby node, and the others open only at {}; set both clocks by NTP",
        format_time(opens_ms)
    )
}
