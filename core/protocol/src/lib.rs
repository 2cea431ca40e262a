//! The rules that keep IDs from repeating. They reach files, clocks and stores only through
//! traits, so the simulation and the model checker run the same code as the product.
//!
//! The crate `uniflake` has the public interface. This one may change in any release.

#![forbid(unsafe_code)]

mod access;
mod identity;
pub mod refill;

pub mod counter;
pub mod lease;
pub mod stream;

#[cfg(test)]
mod proof;

pub use access::{Atomic, StateAccess, Words};
pub use identity::FileIdentity;

/// The largest ID, which is also the largest number that a store holds.
pub const MAX_ID: u64 = i64::MAX as u64;
