//! Reading and converting IDs, and the forms that need no generator.

use std::ffi::c_char;

use uniflake_core::{Field, IdGenerator, Layout, Result, internal};

use crate::convert::{give, give_string, give_text, optional_text, text, zone};
use crate::settings::{or_none, uniflake_settings};
use crate::status::uniflake_result;

/// What an ID says under a layout.
#[repr(C)]
pub struct uniflake_decoded {
    /// The ID itself.
    pub id: u64,
    /// The start of its tick, in milliseconds since 1970.
    pub unix_ms: u64,
    /// All parts of its node as one number.
    pub node: u64,
    /// Its place within the tick.
    pub sequence: u64,
}

unsafe fn or_default(layout: *const c_char) -> Result<Layout> {
    optional_text(layout)?.map_or_else(|| IdGenerator::global().layout(), str::parse)
}

/// Takes an ID apart. Here and below, `layout` is a preset's name, the text form, or null for the
/// default generator's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_decode(
    id: u64,
    layout: *const c_char,
    out: *mut uniflake_decoded,
) -> uniflake_result {
    give(out, || {
        let parts = or_default(layout)?.decode(id)?;
        Ok(uniflake_decoded {
            id,
            unix_ms: parts.unix_ms(),
            node: parts.node(),
            sequence: parts.sequence(),
        })
    })
}

/// `uniflake_decode` as a JSON object, which also has every field by name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_decode_json(
    id: u64,
    layout: *const c_char,
    out: *mut *mut c_char,
) -> uniflake_result {
    give_string(out, || Ok(or_default(layout)?.decode(id)?.to_json()))
}

/// The inverse of `uniflake_decode`. It makes no promise that the ID is unique. `node` is a number
/// in decimal, or named parts such as "datacenter=1,worker=2". A layout's `@` field is one of them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_compose(
    unix_ms: i64,
    node: *const c_char,
    sequence: u64,
    layout: *const c_char,
    out: *mut u64,
) -> uniflake_result {
    give(out, || or_default(layout)?.compose(unix_ms, text(node)?, sequence))
}

/// The layout that `settings` choose, as a JSON object: its epoch, tick, fields and limits.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_layout_json(
    settings: *const uniflake_settings,
    out: *mut *mut c_char,
) -> uniflake_result {
    give_string(out, || Ok(or_none(settings).for_the_default().resolve_layout()?.to_json()))
}

/// Where a layout's fields lie, for a host that shifts faster than it calls. It is a JSON object
/// with `epoch_ms`, `tick_ms`, `time_shift`, `min_id`, `max_id`, `last_unix_ms`, and `parts`: for
/// each field below the time, its name, shift, mask, and what one unit of it adds to the node's
/// number. Only IDs from `min_id` to `max_id` are covered.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_layout_shifts(
    layout: *const c_char,
    out: *mut *mut c_char,
) -> uniflake_result {
    give_string(out, || {
        let layout = or_default(layout)?;
        let part = |field: &Field| {
            let (name, mask) = (field.plain_name(), field.max());
            let weight = layout.decode_any_size(1 << field.shift)?.node();
            Ok(format!(r#"["{name}",{},{mask},{weight}]"#, field.shift))
        };
        let parts = layout.fields()[1..].iter().map(part).collect::<Result<Vec<_>>>()?;
        Ok(format!(
            r#"{{"epoch_ms":{},"tick_ms":{},"time_shift":{},"min_id":{},"max_id":{},"last_unix_ms":{},"parts":[{}]}}"#,
            layout.epoch_ms(),
            layout.tick_ms(),
            layout.fields()[0].shift,
            layout.first_timed_id(),
            (1u64 << layout.bits().min(63)) - 1,
            layout.last_unix_ms(),
            parts.join(",")
        ))
    })
}

/// The smallest ID of the tick that holds a time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_min_id_at(
    unix_ms: i64,
    layout: *const c_char,
    out: *mut u64,
) -> uniflake_result {
    give(out, || Ok(or_default(layout)?.id_range_at(unix_ms)?.0))
}

/// The largest ID of the tick that holds a time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_max_id_at(
    unix_ms: i64,
    layout: *const c_char,
    out: *mut u64,
) -> uniflake_result {
    give(out, || Ok(or_default(layout)?.id_range_at(unix_ms)?.1))
}

/// Reads an RFC 3339 time as milliseconds since 1970. One without a zone is refused.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_parse_time(
    time: *const c_char,
    out: *mut i64,
) -> uniflake_result {
    give(out, || uniflake_core::parse_time(text(time)?).map(internal::unix_ms))
}

/// Reads an ID in strict decimal.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_parse_id(
    decimal: *const c_char,
    out: *mut u64,
) -> uniflake_result {
    give(out, || uniflake_core::parse_id(text(decimal)?))
}

/// `uniflake_parse_id` for a database's key: it also refuses what a signed BIGINT cannot hold.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_parse_key(
    decimal: *const c_char,
    out: *mut u64,
) -> uniflake_result {
    give(out, || internal::parse_key(text(decimal)?))
}

/// An ID as 13 lower-case characters of Crockford's base32. 14 bytes hold it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_to_base32(
    id: u64,
    out: *mut c_char,
    size: usize,
) -> uniflake_result {
    give_text(out, size, || Ok(uniflake_core::to_base32(id)))
}

/// Reads 13 characters of Crockford's base32, in either case.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_from_base32(
    base32: *const c_char,
    out: *mut u64,
) -> uniflake_result {
    give(out, || uniflake_core::from_base32(text(base32)?))
}

/// An ID as digits that start with its date and time, YYYYMMDDhhmmss. `tz` is a zone's name, such
/// as "Asia/Shanghai", or null for UTC. 41 bytes hold it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_to_dated(
    id: u64,
    tz: *const c_char,
    layout: *const c_char,
    out: *mut c_char,
    size: usize,
) -> uniflake_result {
    give_text(out, size, || uniflake_core::to_dated(id, zone(tz)?, Some(&or_default(layout)?)))
}

/// Reads what `uniflake_to_dated` wrote with this zone and layout. It ignores hyphens and spaces.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_from_dated(
    dated: *const c_char,
    tz: *const c_char,
    layout: *const c_char,
    out: *mut u64,
) -> uniflake_result {
    give(out, || uniflake_core::from_dated(text(dated)?, zone(tz)?, Some(&or_default(layout)?)))
}

/// A random UUID. 37 bytes hold it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_uuid4(out: *mut c_char, size: usize) -> uniflake_result {
    give_text(out, size, uniflake_core::uuid4)
}

/// A UUID that starts with the time, larger than this process's last. 37 bytes hold it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_uuid7(out: *mut c_char, size: usize) -> uniflake_result {
    give_text(out, size, uniflake_core::uuid7)
}

/// A MongoDB ObjectId in hex. 25 bytes hold it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_object_id(out: *mut c_char, size: usize) -> uniflake_result {
    give_text(out, size, uniflake_core::object_id)
}

/// The time in a UUIDv7, an ObjectId or a uniqid, in microseconds since 1970.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uniflake_time_of(
    id: *const c_char,
    out_unix_us: *mut u64,
) -> uniflake_result {
    give(out_unix_us, || internal::unix_us_of(text(id)?))
}
