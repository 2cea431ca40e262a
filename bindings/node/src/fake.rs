//! What `node/testing.js` is built on.

use napi_derive::napi;
use uniflake::internal::{self, FakeScope};

#[napi(catch_unwind)]
pub fn begin_fake() {
    internal::begin_fake(FakeScope::Thread);
}

#[napi(catch_unwind)]
pub fn end_fake() {
    internal::end_fake(FakeScope::Thread);
}

#[napi(catch_unwind)]
pub fn set_fake_time(unix_ms: Option<i64>) {
    internal::set_fake_time(unix_ms);
}

#[napi(catch_unwind)]
pub fn is_faking() -> bool {
    internal::is_faking()
}
