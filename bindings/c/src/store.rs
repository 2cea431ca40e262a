//! Stores and counters. The setting "store" holds the URL.

use std::ffi::c_char;
use std::ops::RangeInclusive;

use uniflake_core::{CounterMode, CounterSpec, IdCounter, Result, StoreAdmin, internal};

use crate::convert::{
    free, give, give_handle, give_ids, give_string, handle, optional_text, or_zero, text,
};
use crate::settings::{or_none, uniflake_settings};
use crate::status::{guarded, uniflake_result};
use crate::warning::reporting;

/// Small increasing integers from a database. Threads may share one, and it survives a fork.
pub struct uniflake_counter(IdCounter);

unsafe fn range(nodes: *const c_char) -> Result<Option<RangeInclusive<u64>>> {
    optional_text(nodes)?.map(internal::parse_nodes).transpose()
}

unsafe fn mode_or_block(mode: *const c_char) -> Result<CounterMode> {
    optional_text(mode)?.map_or(Ok(CounterMode::Block), str::parse)
}

/// Sets a new store up, once, to lease `nodes`: a range like "100-1023", or null for all.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_init_store(
    settings: *const uniflake_settings,
    nodes: *const c_char,
) -> uniflake_result {
    guarded(|| reporting(|| StoreAdmin::new(&or_none(settings))?.init(range(nodes)?)))
}

/// `uniflake_init_store`, except that a store that is already set up is left as it is. It is safe
/// in every deploy, since any other store is opened by stages, as after a failover.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_init_store_if_missing(
    settings: *const uniflake_settings,
    nodes: *const c_char,
) -> uniflake_result {
    guarded(|| {
        reporting(|| StoreAdmin::new(&or_none(settings))?.init_if_missing(range(nodes)?)).map(drop)
    })
}

/// Reopens a store that has lost data, and gives the time from which it leases again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_recover_store(
    settings: *const uniflake_settings,
    nodes: *const c_char,
    out_unix_ms: *mut i64,
) -> uniflake_result {
    give(out_unix_ms, || {
        reporting(|| StoreAdmin::new(&or_none(settings))?.recover(range(nodes)?))
            .map(internal::unix_ms)
    })
}

/// The SQL that creates the tables. `store` is "mysql", "postgres" or a URL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_store_ddl(
    store: *const c_char,
    out: *mut *mut c_char,
) -> uniflake_result {
    give_string(out, || uniflake_core::store_ddl(text(store)?))
}

/// Sets a counter up, once. `mode` is "block" (or null), "ticket" or "incr". `start` is usually 1
/// and `block` 1000.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_create_counter(
    settings: *const uniflake_settings,
    name: *const c_char,
    mode: *const c_char,
    start: u64,
    block: u64,
) -> uniflake_result {
    guarded(|| {
        let spec = CounterSpec::new(text(name)?).mode(mode_or_block(mode)?);
        reporting(|| spec.start(start).block(block).create(&or_none(settings)))
    })
}

/// `uniflake_create_counter`, except that a counter that exists is left as it is. This is for
/// development and CI: in production it would start a lost counter from the beginning again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_create_counter_if_missing(
    settings: *const uniflake_settings,
    name: *const c_char,
    mode: *const c_char,
    start: u64,
    block: u64,
) -> uniflake_result {
    guarded(|| {
        let spec = CounterSpec::new(text(name)?).mode(mode_or_block(mode)?).if_missing(true);
        reporting(|| spec.start(start).block(block).create(&or_none(settings)))
    })
}

/// Opens a counter. For several servers, the setting "store" has their URLs with spaces between.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_counter_new(
    settings: *const uniflake_settings,
    name: *const c_char,
    mode: *const c_char,
    out: *mut *mut uniflake_counter,
) -> uniflake_result {
    give_handle(out, || {
        let (name, mode) = (text(name)?, mode_or_block(mode)?);
        reporting(|| IdCounter::with_settings(name, mode, &or_none(settings))).map(uniflake_counter)
    })
}

/// The next number.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_counter_next_id(
    counter: *const uniflake_counter,
    out: *mut u64,
) -> uniflake_result {
    give(out, || {
        let counter = &handle(counter)?.0;
        counter.try_next_id().map_or_else(|| reporting(|| counter.next_id()), Ok)
    })
}

/// The next number if one is ready, or else 0. See `uniflake_generator_try_next_id`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_counter_try_next_id(counter: *const uniflake_counter) -> u64 {
    or_zero(|| counter.as_ref()?.0.try_next_id())
}

/// `count` numbers, at most 1,000,000, or 1,000 from a ticket table.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_counter_next_ids(
    counter: *const uniflake_counter,
    out: *mut u64,
    count: usize,
) -> uniflake_result {
    give_ids(out, count, || reporting(|| handle(counter)?.0.next_ids(count)))
}

/// Releases a counter.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_counter_free(counter: *mut uniflake_counter) {
    free(counter);
}
