//! For hosts such as PHP, where a thread serves one request after another, and a request can end
//! without running any of its own code.

use std::cell::RefCell;
use std::collections::BTreeMap;

use uniflake_core::internal;

use crate::convert::free;
use crate::settings::{uniflake_settings, uniflake_settings_free};
use crate::thread::{self, uniflake_thread_defer, uniflake_thread_next_signed};
use crate::{fake, pin};

/// Each live handle, with the function that frees its type.
type Handles = BTreeMap<*mut (), unsafe fn(*mut ())>;

thread_local! {
    /// `None` on a thread that serves no requests.
    static HANDLES: RefCell<Option<Handles>> = const { RefCell::new(None) };
}

fn with_handles(work: impl FnOnce(&mut Handles)) {
    let _ = HANDLES.try_with(|handles| handles.borrow_mut().as_mut().map(work));
}

pub(crate) fn remember<T>(handle: *mut T) {
    with_handles(|handles| {
        // SAFETY: a handle is forgotten when it is freed, so one that is still here is live.
        handles.insert(handle.cast(), |handle| unsafe { free(handle.cast::<T>()) });
    });
}

pub(crate) fn forget<T>(handle: *mut T) {
    with_handles(|handles| {
        handles.remove(&handle.cast());
    });
}

/// Starts a request on this thread. It ends the thread's fakes, closes its generator, and frees
/// every handle other than settings that the thread has made since it last called this, and has not
/// freed. So no other thread may free those.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_begin_request() {
    pin::stay_loaded();
    fake::end_all();
    thread::close();
    let left = HANDLES.try_with(|handles| handles.replace(Some(Handles::new())));
    for (handle, free_handle) in left.into_iter().flatten().flatten() {
        free_handle(handle);
    }
}

/// `uniflake_thread_defer`, `uniflake_settings_free` and `uniflake_thread_next_signed` in one call,
/// for a host whose calls are slow. It gives 0 in place of an ID if there is now a warning to take,
/// so a request that gets an ID has nothing more to do.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_request_first_id(settings: *mut uniflake_settings) -> i64 {
    uniflake_thread_defer(settings);
    uniflake_settings_free(settings);
    let id = uniflake_thread_next_signed();
    let has_more_to_do = id > 0 && internal::has_warning();
    // Dropping a fake ID would make the next ones depend on what ran before the test.
    if has_more_to_do && !internal::is_faking() { 0 } else { id }
}
