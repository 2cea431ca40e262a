//! What the ID rules need from a state file and its surroundings.
//!
//! The rules reach the shared words, the clock and the store only through these traits, so the
//! model checker and the simulation run the same code as the product.

use std::sync::atomic::{AtomicU64, Ordering};

use super::refill::Refill;
use crate::error::Result;

/// One shared word.
pub(crate) trait Atomic {
    fn get(&self) -> u64;
    fn set(&self, value: u64);
    /// Sets it to at least `value`.
    fn raise(&self, value: u64);
    /// Sets it to `to` if it is still `from`.
    fn replace(&self, from: u64, to: u64) -> bool;
}

impl Atomic for AtomicU64 {
    #[inline]
    fn get(&self) -> u64 {
        self.load(Ordering::SeqCst)
    }

    #[inline]
    fn set(&self, value: u64) {
        self.store(value, Ordering::SeqCst);
    }

    #[inline]
    fn raise(&self, value: u64) {
        self.fetch_max(value, Ordering::SeqCst);
    }

    #[inline]
    fn replace(&self, from: u64, to: u64) -> bool {
        self.compare_exchange(from, to, Ordering::SeqCst, Ordering::SeqCst).is_ok()
    }
}

/// One process's view of a state file and the world around it.
pub(crate) trait StateAccess {
    type Atomic: Atomic;

    fn word_at(&self, index: usize) -> &Self::Atomic;
    /// The wall clock.
    fn now_us(&self) -> u64;
    /// Fails if the host interrupts the call.
    fn sleep_us(&self, us: u64) -> Result<()>;
    /// Goes to the store for a lease or a block, then calls [`Refill::finish`], come what may.
    fn refill(&self, refill: Refill) -> Result<()>;
    /// The last refill's error, while it is too soon to try again.
    fn recent_failure(&self) -> Result<()>;
}
