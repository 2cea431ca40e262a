//! Order numbers that start again each day.

use std::ffi::c_char;

use uniflake_core::DailyCounter;

use crate::convert::{free, give_handle, give_text, handle, text, zone};
use crate::settings::{or_none, uniflake_settings};
use crate::status::uniflake_result;
use crate::warning::reporting;

/// Short order numbers such as "261226-00042-3": the date, the day's count and a check digit.
/// Threads may share one.
pub struct uniflake_daily_counter(DailyCounter);

/// Opens a counter that `uniflake_create_counter` has set up. Its days are those of `tz`, which is
/// a zone's name, or null for UTC.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_daily_counter_new(
    settings: *const uniflake_settings,
    name: *const c_char,
    tz: *const c_char,
    out: *mut *mut uniflake_daily_counter,
) -> uniflake_result {
    give_handle(out, || {
        let (name, tz) = (text(name)?, zone(tz)?);
        reporting(|| DailyCounter::with_settings(name, tz, &or_none(settings)))
            .map(uniflake_daily_counter)
    })
}

/// The next order number. Each is a trip to the store. 32 bytes hold it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_daily_counter_next_string(
    counter: *const uniflake_daily_counter,
    out: *mut c_char,
    size: usize,
) -> uniflake_result {
    give_text(out, size, || reporting(|| handle(counter)?.0.next_string()))
}

/// Checks an order number that someone has typed, and writes it as it was issued. It ignores
/// hyphens and spaces. 32 bytes hold it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_daily_counter_parse(
    number: *const c_char,
    out: *mut c_char,
    size: usize,
) -> uniflake_result {
    give_text(out, size, || DailyCounter::parse(text(number)?))
}

/// Releases a daily counter.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_daily_counter_free(counter: *mut uniflake_daily_counter) {
    free(counter);
}
