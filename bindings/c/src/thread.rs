//! A generator that belongs to the calling thread, and so needs no argument. A PHP thread serves one
//! application at a time, and an argument costs it more than an ID does.

use std::cell::RefCell;
use std::ffi::c_char;
use std::sync::Arc;

use uniflake_core::{Error, ErrorKind, IdGenerator, Result, Settings, internal};

use crate::convert::{give_handle, give_string, or_zero, signed};
use crate::generator::uniflake_generator;
use crate::settings::{or_none, uniflake_settings};
use crate::status::{guarded, uniflake_result};
use crate::warning::reporting;

thread_local! {
    static GENERATOR: RefCell<Option<IdGenerator>> = const { RefCell::new(None) };
    /// Its settings, whose node or store the thread's other generators take too.
    static CONFIGURED: RefCell<Option<Arc<Settings>>> = const { RefCell::new(None) };
}

pub(crate) fn configured() -> Option<Arc<Settings>> {
    CONFIGURED.try_with(|it| it.borrow().clone()).ok().flatten()
}

#[inline]
fn try_next_id() -> Option<u64> {
    GENERATOR.with_borrow(|generator| generator.as_ref()?.try_next_id())
}

/// A clone, because a warning handler may replace the thread's generator during a call.
fn current() -> Result<IdGenerator> {
    let unopened = || Error::new(ErrorKind::InvalidInput, "call uniflake_thread_defer first");
    GENERATOR.with_borrow(Clone::clone).ok_or_else(unopened)
}

/// Gives this thread's generator these settings, to be checked and opened at its next ID. Until
/// then its status and its layout only read. A thread that has no generator gets one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_thread_defer(
    settings: *const uniflake_settings,
) -> uniflake_result {
    guarded(|| {
        let settings = or_none(settings).in_request(None);
        GENERATOR.with_borrow_mut(|slot| match slot {
            Some(generator) => internal::defer(generator, &settings),
            None => *slot = Some(internal::unopened(&settings)),
        });
        CONFIGURED.set(Some(Arc::new(settings.keeping_the_choice())));
        Ok(())
    })
}

/// `uniflake_configure` for this thread's generator. A thread that has no generator gets one.
/// It gives the value that the variable UNIFLAKE_CONFIGURED should have in child processes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_thread_configure(
    settings: *const uniflake_settings,
    out: *mut *mut c_char,
) -> uniflake_result {
    give_string(out, || {
        let generator = GENERATOR.with_borrow_mut(|slot| {
            slot.get_or_insert_with(|| internal::unopened(&Settings::new())).clone()
        });
        let kept = reporting(|| internal::reconfigure(&generator, &or_none(settings)))?;
        CONFIGURED.set(Some(Arc::new(kept)));
        Ok(or_none(settings).for_children(false))
    })
}

/// Sets the store of this thread's generator up if it has a pool. A failure is only a warning.
#[unsafe(no_mangle)]
pub extern "C" fn uniflake_thread_prepare_store() -> uniflake_result {
    guarded(|| current().map(|generator| internal::prepare_store(&generator)))
}

/// An ID from this thread's generator, or the error code made negative.
#[unsafe(no_mangle)]
pub extern "C" fn uniflake_thread_next_signed() -> i64 {
    signed(|| try_next_id().map_or_else(|| reporting(|| current()?.next_id()), Ok))
}

/// `uniflake_generator_try_next_id` on this thread's generator.
#[unsafe(no_mangle)]
pub extern "C" fn uniflake_thread_try_next_id() -> u64 {
    or_zero(try_next_id)
}

/// `uniflake_generator_try_next_id_for` on this thread's generator.
#[unsafe(no_mangle)]
pub extern "C" fn uniflake_thread_try_next_id_for(value: u64) -> u64 {
    or_zero(|| GENERATOR.with_borrow(|generator| generator.as_ref()?.try_next_id_for(value)))
}

/// A new handle to this thread's generator, for `uniflake_generator_free` to release.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_thread_generator(
    out: *mut *mut uniflake_generator,
) -> uniflake_result {
    give_handle(out, || current().map(uniflake_generator))
}

pub(crate) fn close() {
    let _ = (GENERATOR.try_with(RefCell::take), CONFIGURED.try_with(RefCell::take));
}
