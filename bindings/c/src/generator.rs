//! Generators with their own settings.

use std::ffi::c_char;

use uniflake_core::{IdGenerator, Result, internal};

use crate::convert::{
    free, give, give_handle, give_ids, give_string, give_text, handle, optional_text, or_zero,
};
use crate::settings::{or_none, uniflake_settings};
use crate::status::{UNIFLAKE_OK, uniflake_result};
use crate::warning::reporting;

/// A source of snowflake IDs. Threads may share one, and it keeps working in a forked child.
pub struct uniflake_generator(pub(crate) IdGenerator);

/// Only a call that may wait looks for warnings, which keeps the ordinary one quick.
#[inline]
fn draw(generator: &IdGenerator) -> Result<u64> {
    generator.try_next_id().map_or_else(|| reporting(|| generator.next_id()), Ok)
}

/// Checks the settings and opens the state file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_generator_new(
    settings: *const uniflake_settings,
    out: *mut *mut uniflake_generator,
) -> uniflake_result {
    give_handle(out, || reporting(|| IdGenerator::new(&or_none(settings))).map(uniflake_generator))
}

/// Releases a generator.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_generator_free(generator: *mut uniflake_generator) {
    free(generator);
}

/// An ID: positive, and below 2^63.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_generator_next_id(
    generator: *const uniflake_generator,
    out: *mut u64,
) -> uniflake_result {
    give(out, || draw(&handle(generator)?.0))
}

/// A key for MySQL, which leaves some numbers after it for AUTO_INCREMENT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_generator_next_spaced_id(
    generator: *const uniflake_generator,
    out: *mut u64,
) -> uniflake_result {
    give(out, || reporting(|| internal::next_spaced_id(&handle(generator)?.0)))
}

/// An ID if one is ready, or else 0: then call a function that may wait, and can say what is wrong.
/// The _try_ functions never wait, and never call the warning handler.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_generator_try_next_id(
    generator: *const uniflake_generator,
) -> u64 {
    or_zero(|| generator.as_ref()?.0.try_next_id())
}

/// `count` increasing IDs, at most 1,000,000.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_generator_next_ids(
    generator: *const uniflake_generator,
    out: *mut u64,
    count: usize,
) -> uniflake_result {
    give_ids(out, count, || reporting(|| handle(generator)?.0.next_ids(count)))
}

/// An ID that holds `value` in the layout's field that is written with `@`, as in "@shard:6".
/// Only the _for functions draw from such a layout, and they draw from no other.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_generator_next_id_for(
    generator: *const uniflake_generator,
    value: u64,
    out: *mut u64,
) -> uniflake_result {
    give(out, || {
        let generator = &handle(generator)?.0;
        let ready = generator.try_next_id_for(value);
        ready.map_or_else(|| reporting(|| generator.next_id_for(value)), Ok)
    })
}

/// An ID for `value` if one is ready, or else 0. See `uniflake_generator_try_next_id`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_generator_try_next_id_for(
    generator: *const uniflake_generator,
    value: u64,
) -> u64 {
    or_zero(|| generator.as_ref()?.0.try_next_id_for(value))
}

/// `count` increasing IDs for `value`, at most 1,000,000.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_generator_next_ids_for(
    generator: *const uniflake_generator,
    value: u64,
    out: *mut u64,
    count: usize,
) -> uniflake_result {
    give_ids(out, count, || reporting(|| handle(generator)?.0.next_ids_for(value, count)))
}

/// An ID in decimal. 20 bytes hold it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_generator_next_string(
    generator: *const uniflake_generator,
    out: *mut c_char,
    size: usize,
) -> uniflake_result {
    give_text(out, size, || Ok(draw(&handle(generator)?.0)?.to_string()))
}

/// An ID as 13 sortable characters. 14 bytes hold it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_generator_next_base32(
    generator: *const uniflake_generator,
    out: *mut c_char,
    size: usize,
) -> uniflake_result {
    give_text(out, size, || draw(&handle(generator)?.0).map(uniflake_core::to_base32))
}

/// `prefix`, which may be null, then PHP's uniqid() format. 24 bytes more than the prefix hold it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_generator_uniqid(
    generator: *const uniflake_generator,
    prefix: *const c_char,
    more_entropy: bool,
    out: *mut c_char,
    size: usize,
) -> uniflake_result {
    give_text(out, size, || {
        let (generator, prefix) = (&handle(generator)?.0, optional_text(prefix)?.unwrap_or(""));
        let ready = generator.try_uniqid(prefix, more_entropy);
        ready.map_or_else(|| reporting(|| generator.uniqid(prefix, more_entropy)), Ok)
    })
}

/// Writes a uniqid with no prefix if one is ready, and says whether it did. 24 bytes hold it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_generator_try_uniqid(
    generator: *const uniflake_generator,
    more_entropy: bool,
    out: *mut c_char,
    size: usize,
) -> bool {
    let ready = internal::guard(|| Ok(handle(generator)?.0.try_uniqid("", more_entropy)));
    ready.ok().flatten().is_some_and(|text| give_text(out, size, || Ok(text)) == UNIFLAKE_OK)
}

/// The generator's layout, in its text form.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_generator_layout(
    generator: *const uniflake_generator,
    out: *mut *mut c_char,
) -> uniflake_result {
    give_string(out, || Ok(handle(generator)?.0.layout()?.to_string()))
}

/// The generator's layout, node, state file, lead and lease, as a JSON object.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_generator_status(
    generator: *const uniflake_generator,
    out: *mut *mut c_char,
) -> uniflake_result {
    give_string(out, || Ok(reporting(|| handle(generator)?.0.status())?.to_json()))
}

/// The most IDs that one call returns.
#[unsafe(no_mangle)]
pub extern "C" fn uniflake_max_batch() -> usize {
    uniflake_core::MAX_BATCH
}
