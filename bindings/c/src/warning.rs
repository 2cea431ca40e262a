//! Warnings, which go to a handler or wait to be collected.

use std::cell::RefCell;
use std::ffi::{CString, c_char, c_void};
use std::ptr::{null, null_mut};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

use uniflake_core::{Result, internal};

use crate::convert::message;

/// Receives a warning, whose text is valid until it returns. It may call this library.
pub type uniflake_warning_handler =
    Option<unsafe extern "C" fn(message: *const c_char, context: *mut c_void)>;

struct Handler {
    function: uniflake_warning_handler,
    context: *mut c_void,
    /// Keeps the replaced handler reachable, so that a leak checker does not report it.
    former: AtomicPtr<Handler>,
}

/// Never freed, since another thread may be calling it. A lock could be held across a fork.
static HANDLER: AtomicPtr<Handler> = AtomicPtr::new(null_mut());

thread_local! {
    static LAST_WARNING: RefCell<CString> = RefCell::default();
}

/// Runs a call that may give warnings, and passes them to the handler.
#[cold]
pub(crate) fn reporting<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    internal::queue_warnings();
    let result = work();
    deliver();
    result
}

fn deliver() {
    // SAFETY: a handler is never freed, and whoever set it vouches for its function and context.
    unsafe {
        while let Some(&Handler { function: Some(function), context, .. }) =
            HANDLER.load(Acquire).as_ref()
        {
            let Some(warning) = internal::take_warning() else { break };
            function(message(&warning).as_ptr(), context);
        }
    }
}

/// Has warnings passed to `handler`, starting with those that wait to be collected. A warning says
/// what is unsafe or failing, but not yet an error. The handler runs inside a call to this library,
/// on the caller's thread, and so may run on several threads at once. Null removes it. `context`
/// may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_set_warning_handler(
    handler: uniflake_warning_handler,
    context: *mut c_void,
) {
    let new = Box::into_raw(Box::new(Handler {
        function: handler,
        context,
        former: AtomicPtr::default(),
    }));
    (*new).former.store(HANDLER.swap(new, Release), Release);
    deliver();
}

/// The oldest warning that no handler has received, or null if there is none. It is valid until
/// this thread takes another.
#[unsafe(no_mangle)]
pub extern "C" fn uniflake_take_warning() -> *const c_char {
    let Some(warning) = internal::take_warning() else { return null() };
    let keep = |last: &RefCell<CString>| {
        last.replace(message(&warning));
        last.borrow().as_ptr()
    };
    LAST_WARNING.try_with(keep).unwrap_or(null())
}
