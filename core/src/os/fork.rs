//! Surviving a fork, which copies memory but not the other threads.

use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::Duration;

static FORKS: AtomicU64 = AtomicU64::new(1);

/// A number, never 0, that differs between a process and every child forked after this call.
pub(crate) fn fork_count() -> u64 {
    #[cfg(unix)]
    {
        use std::sync::atomic::AtomicBool;
        // Not a `Once`: a fork in the middle would leave that locked, and counting twice is harmless.
        static WATCHING: AtomicBool = AtomicBool::new(false);
        unsafe extern "C" fn in_child() {
            FORKS.fetch_add(1, SeqCst);
        }
        if !WATCHING.load(SeqCst) {
            // SAFETY: the handler only adds to an atomic, which is allowed after a fork.
            let status = unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
            WATCHING.store(status == 0, SeqCst);
        }
    }
    FORKS.load(SeqCst)
}

/// A mutex that a child can take even if it was forked while another thread held it. The child
/// then finds the default value, since the old one may have been half changed.
#[derive(Default)]
pub(crate) struct ForkSafe<T> {
    /// The holder's [`fork_count`], or 0.
    holder: AtomicU64,
    value: UnsafeCell<T>,
}

// SAFETY: `holder` lets one thread at a time reach the value.
unsafe impl<T: Send> Sync for ForkSafe<T> {}

impl<T: Default> ForkSafe<T> {
    pub const fn new(value: T) -> Self {
        Self { holder: AtomicU64::new(0), value: UnsafeCell::new(value) }
    }

    /// Nobody may sleep, or wait for a store or another process, while holding it.
    pub fn lock(&self) -> Guard<'_, T> {
        let me = fork_count();
        let mut tries = 0u32;
        loop {
            let holder = self.holder.load(SeqCst);
            if holder != me && self.holder.compare_exchange(holder, me, SeqCst, SeqCst).is_ok() {
                if holder != 0 {
                    // SAFETY: the last holder does not exist in this process, and its value is
                    // overwritten without being read or dropped.
                    unsafe { self.value.get().write(T::default()) };
                }
                return Guard(self, PhantomData);
            }
            tries = tries.saturating_add(1);
            match tries {
                ..20 => std::thread::yield_now(),
                _ => std::thread::sleep(Duration::from_micros(100)),
            }
        }
    }
}

pub(crate) struct Guard<'a, T>(&'a ForkSafe<T>, PhantomData<&'a mut T>);

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: this guard holds the lock.
        unsafe { &*self.0.value.get() }
    }
}

impl<T> DerefMut for Guard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: this guard holds the lock.
        unsafe { &mut *self.0.value.get() }
    }
}

impl<T> Drop for Guard<'_, T> {
    fn drop(&mut self) {
        self.0.holder.store(0, SeqCst);
    }
}
