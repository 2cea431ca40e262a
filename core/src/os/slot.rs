//! A value that threads read with one load while another replaces it.

use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, Ordering};

use super::ForkSafe;

/// Readers leave no trace, so a replaced value must live as long as the slot does. A slot that
/// has been given this many different values takes no new ones.
const CAPACITY: usize = 16;

pub(crate) struct Slot<T> {
    current: AtomicPtr<T>,
    kept: ForkSafe<Vec<Arc<T>>>,
}

impl<T> Slot<T> {
    pub const fn new() -> Self {
        Self { current: AtomicPtr::new(ptr::null_mut()), kept: ForkSafe::new(Vec::new()) }
    }

    #[inline]
    pub fn get(&self) -> Option<&T> {
        // SAFETY: the pointer is null or comes from an `Arc` in `kept`, which drops none before
        // the slot is dropped. After a fork it may leak them, but it does not free them.
        unsafe { self.current.load(Ordering::Acquire).as_ref() }
    }

    /// Leaves the slot empty if it has no room for another value.
    pub fn set(&self, value: &Arc<T>) {
        let mut kept = self.kept.lock();
        if !kept.iter().any(|old| Arc::ptr_eq(old, value)) {
            if kept.len() == CAPACITY {
                return self.clear();
            }
            kept.push(Arc::clone(value));
        }
        self.current.store(Arc::as_ptr(value).cast_mut(), Ordering::Release);
    }

    pub fn clear(&self) {
        self.current.store(ptr::null_mut(), Ordering::Release);
    }
}
