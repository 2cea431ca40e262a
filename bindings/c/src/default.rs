//! The process's default generator.

use std::ffi::c_char;

use uniflake_core::IdGenerator;

use crate::generator::*;
use crate::settings::{or_none, uniflake_settings};
use crate::status::{guarded, uniflake_result};
use crate::warning::reporting;

fn global() -> uniflake_generator {
    uniflake_generator(IdGenerator::global().clone())
}

/// Replaces the default generator's settings. If they are refused, the former ones stay. The node
/// or store stays unless these name one, and later generators that name none take it too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_configure(settings: *const uniflake_settings) -> uniflake_result {
    guarded(|| reporting(|| uniflake_core::configure(&or_none(settings))))
}

/// `uniflake_generator_next_id` on the default generator.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_next_id(out: *mut u64) -> uniflake_result {
    uniflake_generator_next_id(&global(), out)
}

/// `uniflake_generator_next_ids` on the default generator.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_next_ids(out: *mut u64, count: usize) -> uniflake_result {
    uniflake_generator_next_ids(&global(), out, count)
}

/// `uniflake_generator_next_id_for` on the default generator.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_next_id_for(value: u64, out: *mut u64) -> uniflake_result {
    uniflake_generator_next_id_for(&global(), value, out)
}

/// `uniflake_generator_next_ids_for` on the default generator.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_next_ids_for(
    value: u64,
    out: *mut u64,
    count: usize,
) -> uniflake_result {
    uniflake_generator_next_ids_for(&global(), value, out, count)
}

/// `uniflake_generator_next_string` on the default generator.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_next_string(out: *mut c_char, size: usize) -> uniflake_result {
    uniflake_generator_next_string(&global(), out, size)
}

/// `uniflake_generator_next_base32` on the default generator.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_next_base32(out: *mut c_char, size: usize) -> uniflake_result {
    uniflake_generator_next_base32(&global(), out, size)
}

/// `uniflake_generator_uniqid` on the default generator.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_uniqid(
    prefix: *const c_char,
    more_entropy: bool,
    out: *mut c_char,
    size: usize,
) -> uniflake_result {
    uniflake_generator_uniqid(&global(), prefix, more_entropy, out, size)
}

/// `uniflake_generator_status` on the default generator. It opens no state file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_status(out: *mut *mut c_char) -> uniflake_result {
    uniflake_generator_status(&global(), out)
}
