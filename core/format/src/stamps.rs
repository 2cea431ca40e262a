//! Reading the time in the forms that are not snowflakes.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use uuid::Uuid;

use crate::error::{Result, bail, error, quoted};
use crate::text::digits;

/// The time in a UUIDv7, an ObjectId or a `uniqid()`.
///
/// A prefix on a 13-character uniqid must end in something other than a hex digit, as `user_`
/// does. Otherwise any long number would pass for one.
pub fn time_of(text: &str) -> Result<SystemTime> {
    Ok(UNIX_EPOCH + Duration::from_micros(unix_us_of(text)?))
}

/// [`time_of`] in microseconds since 1970.
pub fn unix_us_of(text: &str) -> Result<u64> {
    if let Ok(uuid) = Uuid::try_parse(text) {
        return match uuid.get_version_num() {
            7 => Ok((uuid.as_u128() >> 80) as u64 * 1000),
            other => {
                bail!(InvalidInput, "{uuid} is a version {other} UUID; only version 7 is read")
            }
        };
    }
    object_id_us(text).or_else(|| uniqid_us(text)).ok_or_else(|| {
        error!(
            InvalidInput,
            "{} is not a UUIDv7, an ObjectId or a uniqid; if it is a uniqid, take off its prefix",
            quoted(text)
        )
    })
}

fn object_id_us(text: &str) -> Option<u64> {
    if text.len() != 24 || !text.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return None;
    }
    Some(u64::from_str_radix(&text[..8], 16).ok()? * 1_000_000)
}

fn uniqid_us(text: &str) -> Option<u64> {
    let long_form = text
        .rsplit_once('.')
        .filter(|(_, tail)| tail.len() == 8 && digits(tail).is_some())
        .and_then(|(head, _)| head.strip_suffix(|last: char| last.is_ascii_digit()));
    let text = long_form.unwrap_or(text);
    let hex_digits = text.bytes().rev().take_while(u8::is_ascii_hexdigit).count();
    if hex_digits < 13 || (hex_digits > 13 && long_form.is_none()) {
        return None;
    }
    let stamp = u64::from_str_radix(&text[text.len() - 13..], 16).ok()?;
    let (seconds, micros) = (stamp >> 20, stamp & 0xf_ffff);
    (micros < 1_000_000).then_some(seconds * 1_000_000 + micros)
}
