//! Status codes, the last error's message, and the guard around every export.

use std::cell::{Cell, RefCell};
use std::ffi::{CStr, CString, c_char};

use uniflake_core::{Error, ErrorKind, ErrorReason, Result, internal};

use crate::convert::message;

/// `UNIFLAKE_OK`, or one of the `UNIFLAKE_ERROR_` codes.
pub type uniflake_result = i32;

/// The call succeeded.
pub const UNIFLAKE_OK: uniflake_result = 0;
/// An argument is null, malformed or out of range.
pub const UNIFLAKE_ERROR_INVALID_INPUT: uniflake_result = 1;
/// A setting is malformed, or at odds with another.
pub const UNIFLAKE_ERROR_CONFIG: uniflake_result = 2;
/// The clock is too far off to work with.
pub const UNIFLAKE_ERROR_CLOCK: uniflake_result = 3;
/// The state directory or file cannot be used.
pub const UNIFLAKE_ERROR_STATE: uniflake_result = 4;
/// The node is in use by another stream of IDs.
pub const UNIFLAKE_ERROR_NODE_CONFLICT: uniflake_result = 5;
/// The store cannot be reached, is not set up, or refused the request.
pub const UNIFLAKE_ERROR_STORE: uniflake_result = 6;
/// A layout, counter or pool of nodes has run out.
pub const UNIFLAKE_ERROR_EXHAUSTED: uniflake_result = 7;
/// A bug in uniflake.
pub const UNIFLAKE_ERROR_INTERNAL: uniflake_result = 8;

const KINDS: [(uniflake_result, ErrorKind, &CStr); 8] = [
    (UNIFLAKE_ERROR_INVALID_INPUT, ErrorKind::InvalidInput, c"invalid_input"),
    (UNIFLAKE_ERROR_CONFIG, ErrorKind::Config, c"config"),
    (UNIFLAKE_ERROR_CLOCK, ErrorKind::Clock, c"clock"),
    (UNIFLAKE_ERROR_STATE, ErrorKind::State, c"state"),
    (UNIFLAKE_ERROR_NODE_CONFLICT, ErrorKind::NodeConflict, c"node_conflict"),
    (UNIFLAKE_ERROR_STORE, ErrorKind::Store, c"store"),
    (UNIFLAKE_ERROR_EXHAUSTED, ErrorKind::Exhausted, c"exhausted"),
    (UNIFLAKE_ERROR_INTERNAL, ErrorKind::Internal, c"internal"),
];

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
    static LAST_REASON: Cell<Option<ErrorReason>> = const { Cell::new(None) };
}

#[inline]
pub(crate) fn guarded(work: impl FnOnce() -> Result<()>) -> uniflake_result {
    internal::guard(work).map_or_else(record, |()| UNIFLAKE_OK)
}

#[cold]
fn record(error: Error) -> uniflake_result {
    let message = message(&error.to_string());
    // A thread that is ending has no place for the message any more.
    let _ = LAST_ERROR.try_with(|last| last.replace(message));
    LAST_REASON.set(error.reason());
    KINDS
        .iter()
        .find(|(_, kind, _)| *kind == error.kind())
        .map_or(UNIFLAKE_ERROR_INTERNAL, |known| known.0)
}

/// The cause and the fix of this thread's last failure. Valid until its next one; never null.
#[unsafe(no_mangle)]
pub extern "C" fn uniflake_last_error() -> *const c_char {
    LAST_ERROR.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// Which case of `UNIFLAKE_ERROR_STORE` this thread's last failure was: "exists", "missing",
/// "unreachable" or "recovering". Empty for any other failure; never null, and always valid.
#[unsafe(no_mangle)]
pub extern "C" fn uniflake_last_error_reason() -> *const c_char {
    let name = match LAST_REASON.get() {
        Some(ErrorReason::Exists) => c"exists",
        Some(ErrorReason::Missing) => c"missing",
        Some(ErrorReason::Unreachable) => c"unreachable",
        Some(ErrorReason::Recovering) => c"recovering",
        _ => c"",
    };
    name.as_ptr()
}

/// The name of an error code, such as "node_conflict"; empty for any other number.
#[unsafe(no_mangle)]
pub extern "C" fn uniflake_error_kind(result: uniflake_result) -> *const c_char {
    KINDS.iter().find(|known| known.0 == result).map_or(c"", |known| known.2).as_ptr()
}

/// The library's version, such as "1.2.3".
#[unsafe(no_mangle)]
pub extern "C" fn uniflake_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// A hash of the library's version and declarations. A host that declares the functions at run
/// time, as PHP does, compares it with its own to detect a library from another build.
#[unsafe(no_mangle)]
pub extern "C" fn uniflake_fingerprint() -> u32 {
    include!("../fingerprint")
}
