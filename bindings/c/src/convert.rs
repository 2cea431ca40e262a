//! Pointers to values and back, with a null check on each.

use std::ffi::{CStr, CString, c_char};

use uniflake_core::{Error, ErrorKind, Result, internal};

use crate::request;
use crate::status::{UNIFLAKE_OK, guarded, uniflake_result};

fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidInput, message)
}

#[cold]
fn null() -> Error {
    invalid("a required pointer is null")
}

#[inline]
pub(crate) unsafe fn handle<'a, T>(pointer: *const T) -> Result<&'a T> {
    pointer.as_ref().ok_or_else(null)
}

pub(crate) unsafe fn handle_mut<'a, T>(pointer: *mut T) -> Result<&'a mut T> {
    pointer.as_mut().ok_or_else(null)
}

pub(crate) unsafe fn text<'a>(pointer: *const c_char) -> Result<&'a str> {
    optional_text(pointer)?.ok_or_else(null)
}

pub(crate) unsafe fn optional_text<'a>(pointer: *const c_char) -> Result<Option<&'a str>> {
    let text = (!pointer.is_null()).then(|| CStr::from_ptr(pointer).to_str());
    text.transpose().map_err(|_| invalid("a text argument is not UTF-8"))
}

/// A zone's name, where null means UTC.
pub(crate) unsafe fn zone<'a>(pointer: *const c_char) -> Result<&'a str> {
    Ok(optional_text(pointer)?.unwrap_or("UTC"))
}

pub(crate) unsafe fn slice<'a, T>(pointer: *const T, len: usize) -> Result<&'a [T]> {
    match len {
        0 => Ok(&[]),
        _ => handle(pointer).map(|_| std::slice::from_raw_parts(pointer, len)),
    }
}

pub(crate) unsafe fn bytes<'a>(pointer: *const c_char, len: usize) -> Result<&'a [u8]> {
    slice(pointer.cast(), len)
}

/// An error's or a warning's text, as C takes it.
pub(crate) fn message(text: &str) -> CString {
    CString::new(text.replace('\0', " ")).unwrap_or_default()
}

/// Writes the result of `work` to `out`, only if it succeeds.
#[inline]
pub(crate) unsafe fn give<T>(out: *mut T, work: impl FnOnce() -> Result<T>) -> uniflake_result {
    guarded(|| {
        if out.is_null() {
            return Err(null());
        }
        out.write(work()?);
        Ok(())
    })
}

/// The ID, or the error code made negative.
#[inline]
pub(crate) fn signed(work: impl FnOnce() -> Result<u64>) -> i64 {
    let mut id = 0;
    match guarded(|| work().map(|drawn| id = drawn)) {
        UNIFLAKE_OK => id as i64,
        failure => -i64::from(failure),
    }
}

/// The ID that `attempt` gives, or else 0.
#[inline]
pub(crate) fn or_zero(attempt: impl FnOnce() -> Option<u64>) -> u64 {
    internal::guard(|| Ok(attempt())).ok().flatten().unwrap_or(0)
}

pub(crate) unsafe fn give_handle<T>(
    out: *mut *mut T,
    work: impl FnOnce() -> Result<T>,
) -> uniflake_result {
    give(out, || {
        let handle = Box::into_raw(Box::new(work()?));
        request::remember(handle);
        Ok(handle)
    })
}

pub(crate) unsafe fn free<T>(pointer: *mut T) {
    if !pointer.is_null() {
        let _ = internal::guard(|| {
            request::forget(pointer);
            drop(Box::from_raw(pointer));
            Ok(())
        });
    }
}

pub(crate) unsafe fn give_ids(
    out: *mut u64,
    count: usize,
    work: impl FnOnce() -> Result<Vec<u64>>,
) -> uniflake_result {
    guarded(|| {
        if out.is_null() && count != 0 {
            return Err(null());
        }
        work()?.into_iter().take(count).enumerate().for_each(|(at, id)| out.add(at).write(id));
        Ok(())
    })
}

/// Copies text and a NUL into the caller's buffer.
pub(crate) unsafe fn give_text(
    out: *mut c_char,
    size: usize,
    work: impl FnOnce() -> Result<String>,
) -> uniflake_result {
    guarded(|| {
        if out.is_null() {
            return Err(null());
        }
        let text = work()?;
        if text.len() >= size {
            return Err(invalid(format!(
                "the buffer has {size} bytes, and needs {}",
                text.len() + 1
            )));
        }
        out.copy_from_nonoverlapping(text.as_ptr().cast(), text.len());
        out.add(text.len()).write(0);
        Ok(())
    })
}

/// Hands over text for [`uniflake_string_free`] to release.
pub(crate) unsafe fn give_string(
    out: *mut *mut c_char,
    work: impl FnOnce() -> Result<String>,
) -> uniflake_result {
    give(out, || Ok(CString::new(work()?).map_err(|_| invalid("the text holds a NUL"))?.into_raw()))
}

/// Releases a string that came through a `char **out`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_string_free(string: *mut c_char) {
    if !string.is_null() {
        drop(CString::from_raw(string));
    }
}
