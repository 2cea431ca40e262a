//! Warnings: what is unsafe or failing, but not yet an error.
//!
//! They go to the `log` crate. A binding has them queued instead, and passes them on from the
//! caller's own thread, because an interpreter cannot be entered from one of ours.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::os::ForkSafe;

/// The oldest warning is dropped when a host leaves more than this many uncollected.
const MAX_QUEUED: usize = 64;

static ARE_QUEUED: AtomicBool = AtomicBool::new(false);
static HAS_QUEUED: AtomicBool = AtomicBool::new(false);
static QUEUE: ForkSafe<VecDeque<String>> = ForkSafe::new(VecDeque::new());

/// Gives a warning the first time that this line is reached in a process.
macro_rules! warn_once {
    ($($message:tt)+) => {{
        static IS_SAID: std::sync::atomic::AtomicBool = std::sync::atomic::AtomicBool::new(false);
        if !IS_SAID.swap(true, std::sync::atomic::Ordering::Relaxed) {
            $crate::warning::warn(format!($($message)+));
        }
    }};
}

pub(crate) use warn_once;

#[cold]
pub(crate) fn warn(message: String) {
    if !ARE_QUEUED.load(Relaxed) {
        return log::warn!(target: "uniflake", "{message}");
    }
    let mut queue = QUEUE.lock();
    if queue.len() == MAX_QUEUED {
        queue.pop_front();
    }
    queue.push_back(message);
    HAS_QUEUED.store(true, Relaxed);
}

/// From now on, warnings wait for [`take_warning`] and do not go to the `log` crate.
pub fn queue_warnings() {
    ARE_QUEUED.store(true, Relaxed);
}

/// For the command, when it runs inside an interpreter: undoes [`queue_warnings`], and lets Ctrl-C
/// end the process, since the interpreter will get no turn to handle it.
pub fn take_over_process() {
    ARE_QUEUED.store(false, Relaxed);
    crate::os::reset_stop_signals();
}

/// Whether [`take_warning`] has one to give.
pub fn has_warning() -> bool {
    HAS_QUEUED.load(Relaxed)
}

/// The oldest queued warning. With none queued, this costs one load.
#[inline]
pub fn take_warning() -> Option<String> {
    if !HAS_QUEUED.load(Relaxed) {
        return None;
    }
    let mut queue = QUEUE.lock();
    HAS_QUEUED.store(queue.len() > 1, Relaxed);
    queue.pop_front()
}
