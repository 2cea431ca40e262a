//! Fake IDs for users' tests.

use std::cell::Cell;

use uniflake_core::internal::{self, FakeScope};

use crate::status::{guarded, uniflake_result};

thread_local! {
    /// How many fakes this thread has begun and not ended.
    static DEPTH: Cell<usize> = const { Cell::new(0) };
}

fn infallible(work: impl FnOnce()) -> uniflake_result {
    guarded(|| {
        work();
        Ok(())
    })
}

pub(crate) fn end_all() {
    for _ in 0..DEPTH.get() {
        uniflake_end_fake();
    }
}

/// For tests. Until `uniflake_end_fake` has been called as often as this, every generator and
/// counter gives this thread the same IDs in every run, with no state file, store or node. The
/// _try_ functions give nothing meanwhile. `uniflake_begin_request` ends every fake.
#[unsafe(no_mangle)]
pub extern "C" fn uniflake_begin_fake() -> uniflake_result {
    infallible(|| {
        internal::begin_fake(FakeScope::Thread);
        DEPTH.set(DEPTH.get() + 1);
    })
}

/// Undoes one `uniflake_begin_fake`, if this thread has made any.
#[unsafe(no_mangle)]
pub extern "C" fn uniflake_end_fake() -> uniflake_result {
    infallible(|| {
        internal::end_fake(FakeScope::Thread);
        DEPTH.set(DEPTH.get().saturating_sub(1));
    })
}

/// Gives the next fake IDs this time, in milliseconds since 1970. Null means the fixed time that a
/// fake starts with.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_set_fake_time(unix_ms: *const i64) -> uniflake_result {
    infallible(|| internal::set_fake_time(unix_ms.as_ref().copied()))
}
