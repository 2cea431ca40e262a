//! Fake IDs for users' tests.

use uniflake_core::internal::{self, FakeScope};

use crate::status::{guarded, uniflake_result};

fn infallible(work: impl FnOnce()) -> uniflake_result {
    guarded(|| {
        work();
        Ok(())
    })
}

/// The loop ends, because this library begins fakes in no scope but the thread's.
pub(crate) fn end_all() {
    while internal::is_faking() {
        internal::end_fake(FakeScope::Thread);
    }
}

/// For tests. Until `uniflake_end_fake` has been called as often as this, every generator and
/// counter gives this thread the same IDs in every run, with no state file, store or node. The
/// _try_ functions give nothing meanwhile. `uniflake_begin_request` ends every fake.
#[unsafe(no_mangle)]
pub extern "C" fn uniflake_begin_fake() -> uniflake_result {
    infallible(|| internal::begin_fake(FakeScope::Thread))
}

/// Undoes one `uniflake_begin_fake`, if this thread has made any.
#[unsafe(no_mangle)]
pub extern "C" fn uniflake_end_fake() -> uniflake_result {
    infallible(|| internal::end_fake(FakeScope::Thread))
}

/// Gives the next fake IDs this time, in milliseconds since 1970. Null means the fixed time that a
/// fake starts with.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_set_fake_time(unix_ms: *const i64) -> uniflake_result {
    infallible(|| internal::set_fake_time(unix_ms.as_ref().copied()))
}
