//! The standard forms that need no state file: UUIDs (RFC 9562) and MongoDB's ObjectId.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use uuid::{Builder, Uuid};

use super::entropy::random_u128;
use crate::error::{Result, bail, error, quoted};
use crate::format::text::digits;
use crate::hash::random;
use crate::os::{ForkSafe, fork_count};
use crate::time::now_ms;

/// A random UUID, in lower case with hyphens.
pub fn uuid4() -> Result<String> {
    uuid4_digits().map(text_of)
}

/// [`uuid4`] without an allocation.
#[inline]
pub fn uuid4_digits() -> Result<[u8; 36]> {
    Ok(digits_of(Builder::from_random_bytes(random_u128(now_ms())?.to_le_bytes()).into_uuid()))
}

fn digits_of(uuid: Uuid) -> [u8; 36] {
    let mut digits = [0; 36];
    uuid.hyphenated().encode_lower(&mut digits);
    digits
}

fn text_of(digits: [u8; 36]) -> String {
    String::from_utf8_lossy(&digits).into_owned()
}

/// A UUID that starts with the time. Each is larger than the last one from this process.
pub fn uuid7() -> Result<String> {
    uuid7_digits().map(text_of)
}

/// [`uuid7`] without an allocation.
#[inline]
pub fn uuid7_digits() -> Result<[u8; 36]> {
    /// 48 bits of milliseconds over a 12-bit counter, whose overflow carries into the time.
    static LAST: AtomicU64 = AtomicU64::new(0);

    let now_ms = now_ms();
    let noise = random_u128(now_ms)?;
    // Starting in the counter's lower half leaves room to count.
    LAST.fetch_max(now_ms << 12 | (noise >> 117) as u64, SeqCst);
    let stamp = u128::from(LAST.fetch_add(1, SeqCst));
    let high = (stamp >> 12) << 16 | 0x7000 | stamp & 0xfff;
    Ok(digits_of(Uuid::from_u128(high << 64 | 0b10 << 62 | noise & ((1 << 62) - 1))))
}

/// A MongoDB ObjectId, as 24 hex digits.
pub fn object_id() -> Result<String> {
    const COUNTER_VALUES: u64 = 1 << 24;
    /// The fork that drew the seed, the seed, and how often it has been used.
    static SEED: ForkSafe<Option<(u64, u64, u64)>> = ForkSafe::new(None);

    let mut state = SEED.lock();
    let (fork, seed, used) = match *state {
        // A new seed before the counter comes round keeps even the fastest caller unique.
        Some((fork, seed, used)) if fork == fork_count() && used < COUNTER_VALUES => {
            (fork, seed, used)
        }
        _ => (fork_count(), random()?, 0),
    };
    *state = Some((fork, seed, used + 1));
    drop(state);
    let seconds = (now_ms() / 1000) as u32;
    Ok(format!("{seconds:08x}{:010x}{:06x}", seed >> 24, seed.wrapping_add(used) % COUNTER_VALUES))
}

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
