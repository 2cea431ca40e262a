//! The ordinary call, as a bare N-API function with no argument and no result.
//!
//! Making a BigInt through N-API costs several times what the ID does. So the function leaves the
//! ID in a `BigUint64Array`, where compiled JavaScript reads it.

use std::ffi::c_void;
use std::ptr::null_mut;

use napi::bindgen_prelude::{BigUint64Array, FromNapiValue, Unknown};
use napi::{Env, check_status, sys};
use uniflake::internal;

struct Drawer<F> {
    /// Keeps the array alive. JavaScript keeps it private, so it is never detached.
    mailbox: BigUint64Array,
    draw: F,
}

/// A function that puts an ID in `mailbox[0]`, or 0 if getting one means waiting. `draw` is given
/// what was there before, which is how a call passes an argument.
pub fn drawer<F: Fn(u64) -> Option<u64> + 'static>(
    env: &Env,
    mailbox: BigUint64Array,
    draw: F,
) -> napi::Result<Unknown<'static>> {
    if mailbox.is_empty() {
        return Err(napi::Error::from_reason("the mailbox is empty"));
    }
    let data = Box::into_raw(Box::new(Drawer { mailbox, draw })).cast();
    let mut function = null_mut();
    // SAFETY: `data` is the `Drawer<F>` that both callbacks expect, and it is freed only once the
    // function can no longer be called.
    unsafe {
        check_status!(sys::napi_create_function(
            env.raw(),
            c"draw".as_ptr(),
            4,
            Some(call::<F>),
            data,
            &mut function
        ))?;
        check_status!(sys::napi_add_finalizer(
            env.raw(),
            function,
            data,
            Some(free::<F>),
            null_mut(),
            null_mut()
        ))?;
        Unknown::from_napi_value(env.raw(), function)
    }
}

unsafe extern "C" fn call<F: Fn(u64) -> Option<u64>>(
    env: sys::napi_env,
    info: sys::napi_callback_info,
) -> sys::napi_value {
    let mut data = null_mut();
    // SAFETY: `data` comes back as `drawer` passed it. Only this thread reaches it, and no
    // JavaScript runs during the write.
    unsafe {
        sys::napi_get_cb_info(env, info, null_mut(), null_mut(), null_mut(), &mut data);
        if let Some(drawer) = data.cast::<Drawer<F>>().as_mut() {
            let slot = &mut drawer.mailbox.as_mut()[0];
            *slot = internal::guard(|| Ok((drawer.draw)(*slot))).ok().flatten().unwrap_or(0);
        }
    }
    null_mut()
}

unsafe extern "C" fn free<F>(_: sys::napi_env, data: *mut c_void, _: *mut c_void) {
    // SAFETY: it came from `Box::into_raw` in `drawer`, and Node finalises it once.
    drop(unsafe { Box::from_raw(data.cast::<Drawer<F>>()) });
}
