//! Leases: a node, for a range of time.
//!
//! The store keeps a mark for each node: the time up to which it has been handed out. Whoever
//! moves a mark forward, and hears so, owns the range between. Ranges cannot overlap, so no
//! clock, pause or partition can give two machines the same node at the same tick.

pub mod failover;
mod marker;
mod obtain;
mod offer;
mod store;

pub use marker::{ALL_NODES, Failover, Marker, parse_nodes};
pub use obtain::obtain;
pub(crate) use obtain::{Waited, covering};
pub use store::{LeaseSnapshot, LeaseStore, MARKER_ROW};

/// How far a lease may end past the store's clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The longest lease.
    pub lease_ms: u64,
    /// How far a machine's clock may be from the store's.
    pub skew_ms: u64,
}

impl Limits {
    /// No machine's settings go past these. So they bound what a store has forgotten, even when it
    /// has lost its marker too.
    pub const FIXED: Self = Self { lease_ms: 600_000, skew_ms: 30_000 };

    /// The shorter of each.
    pub fn within(self, other: Self) -> Self {
        Self {
            lease_ms: self.lease_ms.min(other.lease_ms),
            skew_ms: self.skew_ms.min(other.skew_ms),
        }
    }
}

/// A machine's settings for its store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Terms {
    /// This machine's limits.
    pub own: Limits,
    /// Every machine's. Only the simulation has others than [`Limits::FIXED`].
    pub fixed: Limits,
    /// How long a call waits for the store.
    pub timeout_ms: u64,
    /// The first and last node of the pool. With these, the machine sets the store up itself.
    pub pool: Option<(u64, u64)>,
}
