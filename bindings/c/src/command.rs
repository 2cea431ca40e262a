//! The `uniflake` command.

use std::ffi::{CStr, OsString, c_char, c_int};

use uniflake_core::internal;

#[cfg(unix)]
fn argument(text: &CStr) -> OsString {
    std::os::unix::ffi::OsStringExt::from_vec(text.to_bytes().into())
}

#[cfg(not(unix))]
fn argument(text: &CStr) -> OsString {
    text.to_string_lossy().into_owned().into()
}

/// Runs the `uniflake` command, and returns its exit code. The arguments are as `main` gets them.
/// It takes over the process's warnings and signals, so the process should then exit.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_main(argc: c_int, argv: *const *const c_char) -> c_int {
    let count = if argv.is_null() { 0 } else { argc.max(0) as usize };
    let given = (1..count).map(|at| *argv.add(at)).take_while(|text| !text.is_null());
    let arguments: Vec<_> = given.map(|text| argument(CStr::from_ptr(text))).collect();
    internal::guard(|| Ok(uniflake_cli::main(&arguments))).unwrap_or(uniflake_cli::BUG).into()
}
