//! The standard forms that need no state file: UUIDs (RFC 9562) and MongoDB's ObjectId.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use uuid::{Builder, Uuid};

use crate::clock::now_ms;
use crate::entropy::{random, random_u128};
use crate::error::Result;
use crate::os::{ForkSafe, fork_count};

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
