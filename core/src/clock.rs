//! Reading the clock.

use std::time::{SystemTime, UNIX_EPOCH};

/// The wall clock. One set before 1970 reads as 0: for a generator it is merely far behind.
#[inline]
pub(crate) fn now_us() -> u64 {
    let since = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    since.as_secs() * 1_000_000 + u64::from(since.subsec_micros())
}

pub(crate) fn now_ms() -> u64 {
    now_us() / 1000
}
