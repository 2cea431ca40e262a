//! What the rules need from a state file and its surroundings.

use std::sync::atomic::{AtomicU64, Ordering};

use super::refill::Refill;
use uniflake_format::error::Result;

/// One shared word. All accesses are sequentially consistent.
pub trait Atomic {
    /// Reads it.
    fn get(&self) -> u64;
    /// Overwrites it.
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

/// The words of a state file, which all its users share.
pub trait Words {
    /// The type of a word.
    type Atomic: Atomic;

    /// The word at this position in the file.
    fn word_at(&self, index: usize) -> &Self::Atomic;
}

/// One process's view of a state file, the clock and the store.
pub trait StateAccess: Words {
    /// The wall clock.
    fn now_us(&self) -> u64;
    /// Fails if the host interrupts the call.
    fn sleep_us(&self, us: u64) -> Result<()>;
    /// Goes to the store for a lease or a block, then calls [`Refill::finish`], come what may.
    fn refill(&self, refill: Refill) -> Result<()>;
    /// The last refill's error, while it is too soon to try again.
    fn recent_failure(&self) -> Result<()>;
}
