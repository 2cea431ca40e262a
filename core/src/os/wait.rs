//! Waiting, in a way that the host can interrupt.

use std::cell::Cell;
use std::ptr::NonNull;
use std::time::{Duration, Instant};

use crate::error::{Result, bail};

/// How much waiting may pass between two questions to the host.
pub(crate) const CHECK_EVERY: Duration = Duration::from_millis(20);

type Hook = NonNull<dyn Fn() -> bool>;

thread_local! {
    static HOOK: Cell<Option<Hook>> = const { Cell::new(None) };
    static UNCHECKED: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

/// Runs `work`. While that waits for the clock or a store, `is_interrupted` is asked about every
/// 20 ms, on this thread and with no lock held. If it says yes, the call ends with an error.
pub fn interruptible<T>(is_interrupted: &dyn Fn() -> bool, work: impl FnOnce() -> T) -> T {
    struct Restore(Option<Hook>);
    impl Drop for Restore {
        fn drop(&mut self) {
            HOOK.set(self.0);
        }
    }
    // SAFETY: only the lifetime changes, and `Restore` withdraws the pointer before it ends.
    let hook = unsafe {
        std::mem::transmute::<NonNull<dyn Fn() -> bool + '_>, Hook>(NonNull::from(is_interrupted))
    };
    let _restore = Restore(HOOK.replace(Some(hook)));
    work()
}

/// Counts time that has been spent waiting, and asks the host when enough has passed.
pub(crate) fn check_interrupt(waited: Duration) -> Result<()> {
    let Some(hook) = HOOK.get() else { return Ok(()) };
    UNCHECKED.set(UNCHECKED.get() + waited);
    if UNCHECKED.get() >= CHECK_EVERY {
        UNCHECKED.take();
        // SAFETY: `interruptible` is further up this thread's stack, and borrows the hook.
        if unsafe { hook.as_ref() }() {
            bail!(Internal, "the call was interrupted");
        }
    }
    Ok(())
}

/// Sleeps, or spins where the scheduler would oversleep many times over.
pub(crate) fn sleep_us(us: u64) -> Result<()> {
    let mut left = Duration::from_micros(us);
    if us <= 20 {
        let start = Instant::now();
        // Counted, in case the clock stands still.
        (0..us * 100).find(|_| start.elapsed() >= left);
        return check_interrupt(left);
    }
    while !left.is_zero() {
        let part = if HOOK.get().is_some() { left.min(CHECK_EVERY) } else { left };
        std::thread::sleep(part);
        left -= part;
        check_interrupt(part)?;
    }
    Ok(())
}
