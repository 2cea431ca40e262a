//! IDs for old rows.

use std::ffi::c_char;
use std::time::SystemTime;

use uniflake_core::internal::{batch_size, system_time};
use uniflake_core::{Backfill, Result};

use crate::convert::{free, give, give_handle, give_ids, give_string, handle, slice};
use crate::settings::{or_none, uniflake_settings};
use crate::status::uniflake_result;
use crate::warning::reporting;

/// Unique IDs that carry past times. Threads may share one.
pub struct uniflake_backfill(Backfill);

unsafe fn times(unix_ms: *const i64, count: usize) -> Result<Vec<SystemTime>> {
    Ok(slice(unix_ms, batch_size(count as i128)?)?.iter().copied().map(system_time).collect())
}

/// `settings` must set "node", to one that has never issued live IDs. It may call the store.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_backfill_new(
    settings: *const uniflake_settings,
    out: *mut *mut uniflake_backfill,
) -> uniflake_result {
    give_handle(out, || reporting(|| Backfill::new(&or_none(settings))).map(uniflake_backfill))
}

/// `uniflake_backfill_ids_at` for one time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_backfill_id_at(
    backfill: *const uniflake_backfill,
    unix_ms: i64,
    out: *mut u64,
) -> uniflake_result {
    give(out, || reporting(|| handle(backfill)?.0.id_at(system_time(unix_ms))))
}

/// An ID for each of `count` past times, at most 1,000,000. They may be in any order, but none may
/// be before the second that an earlier call reached.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_backfill_ids_at(
    backfill: *const uniflake_backfill,
    unix_ms: *const i64,
    out: *mut u64,
    count: usize,
) -> uniflake_result {
    give_ids(out, count, || reporting(|| handle(backfill)?.0.ids_at(&times(unix_ms, count)?)))
}

/// `uniflake_backfill_ids_at_for` for one time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_backfill_id_at_for(
    backfill: *const uniflake_backfill,
    unix_ms: i64,
    value: u64,
    out: *mut u64,
) -> uniflake_result {
    give(out, || reporting(|| handle(backfill)?.0.id_at_for(system_time(unix_ms), value)))
}

/// `uniflake_backfill_ids_at` for a layout with an `@` field. `values` has one for each time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_backfill_ids_at_for(
    backfill: *const uniflake_backfill,
    unix_ms: *const i64,
    values: *const u64,
    out: *mut u64,
    count: usize,
) -> uniflake_result {
    give_ids(out, count, || {
        reporting(|| handle(backfill)?.0.ids_at_for(&times(unix_ms, count)?, slice(values, count)?))
    })
}

/// The layout of its IDs, in its text form.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_backfill_layout(
    backfill: *const uniflake_backfill,
    out: *mut *mut c_char,
) -> uniflake_result {
    give_string(out, || Ok(handle(backfill)?.0.layout().to_string()))
}

/// Releases a back-fill.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_backfill_free(backfill: *mut uniflake_backfill) {
    free(backfill);
}
