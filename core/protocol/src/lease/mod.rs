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
pub(crate) use obtain::covering;
pub use obtain::obtain;
pub use store::{LeaseSnapshot, LeaseStore, MARKER_ROW};

/// The largest `lease_ms` that any machine may have.
pub const MAX_LEASE_MS: u64 = 3_600_000;
/// The largest `max_skew_ms` that any machine may have.
pub const MAX_SKEW_MS: u64 = 30_000;
