//! Telling from an ID's text which form it is in, and where its prefix ends.

use uniflake::internal::unix_us_of;
use uniflake::{from_base32, parse_id};

use crate::clock::latest_ms;
use crate::form::Form;
use crate::input::is_digits;

/// Shorter numbers are more likely to be times, phone numbers or amounts.
const LEAST_ID_DIGITS: i32 = 14;
/// The year 2004, since when a uniqid or an ObjectId has started with 4 or more.
const EARLIEST_STAMP_MS: u64 = 0x4000_0000 * 1000;

/// The text without a prefix of words that each end in `_`, `-` or `:`, like `eu-inv-`.
pub fn without_prefix(mut text: &str) -> &str {
    while text.starts_with(char::is_alphabetic)
        && !is_uuid(text)
        && let Some(rest) =
            text.trim_start_matches(char::is_alphanumeric).strip_prefix(['_', '-', ':'])
    {
        text = rest;
    }
    text
}

fn is_uuid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
}

/// It starts with a year, and has too many digits to be a 64-bit number.
fn is_dated(text: &str) -> bool {
    (text.starts_with("19") || text.starts_with("20"))
        && text.bytes().all(|byte| byte.is_ascii_digit() || b"- ".contains(&byte))
        && text.bytes().filter(u8::is_ascii_digit).count() >= 20
}

/// The form that a text with no prefix may be in. A uniqid, a UUID and an ObjectId are read alike,
/// so all three count as `Uuid7`.
pub fn form_of(text: &str) -> Option<Form> {
    Some(match text {
        _ if parse_id(text).is_ok() || is_long_number(text) => Form::Decimal,
        _ if is_uuid(text) => Form::Uuid7,
        _ if is_dated(text) => Form::Dated,
        // Base32 may happen to be all hex digits. As a uniqid, this would be from before 2004.
        _ if text < "4" && from_base32(text).is_ok() => Form::Base32,
        _ if unix_us_of(text).is_ok() => Form::Uuid7,
        _ if from_base32(text).is_ok() => Form::Base32,
        _ => return None,
    })
}

/// Whether it is a number of an ID's size, even if a spreadsheet has rewritten it.
pub fn is_long_number(text: &str) -> bool {
    let has_size = |number: f64| (10f64.powi(LEAST_ID_DIGITS - 1)..2e19).contains(&number);
    match text.contains(['e', 'E']) {
        // A uniqid or base32 may be all digits but for one `e`.
        true => {
            text.contains(['.', ',', '+']) && text.replacen(',', ".", 1).parse().is_ok_and(has_size)
        }
        false => parse_id(text.trim_end_matches(".0")).is_ok_and(|id| has_size(id as f64)),
    }
}

/// Whether a text with no prefix is more likely an ID than a word, an amount or a hash.
pub fn is_likely_id(text: &str) -> bool {
    match form_of(text) {
        None => false,
        Some(Form::Decimal) => is_long_number(text),
        Some(Form::Base32) => is_digits(&text[..1]),
        Some(Form::Dated) => true,
        Some(_) => {
            let recent_ms = EARLIEST_STAMP_MS..latest_ms();
            text.bytes().take(8).all(|byte| byte.is_ascii_hexdigit())
                && [13, 23, 24, 32, 36].contains(&text.len())
                && unix_us_of(text).is_ok_and(|us| recent_ms.contains(&(us / 1000)))
        }
    }
}
