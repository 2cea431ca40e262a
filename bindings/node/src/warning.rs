//! Warnings, which `node/native.js` collects and emits.

use napi_derive::napi;
use uniflake::internal;

#[napi(catch_unwind)]
pub fn queue_warnings() {
    internal::queue_warnings();
}

#[napi(catch_unwind)]
pub fn take_warning() -> Option<String> {
    internal::take_warning()
}
