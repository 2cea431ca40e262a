//! The present time, and lengths of time.

use uniflake::internal::unix_ms;

pub const DAY_MS: u64 = 86_400_000;

pub fn now_ms() -> u64 {
    unix_ms(std::time::SystemTime::now()).try_into().unwrap_or(0)
}

/// This time tomorrow. No ID or row is dated later, even by a clock in the wrong zone.
pub fn latest_ms() -> u64 {
    now_ms() + DAY_MS
}

/// A length of time in its largest unit, such as "3 hours".
pub fn span(ms: u64) -> String {
    match ms {
        ..2000 => format!("{ms} ms"),
        _ => indicatif::HumanDuration(std::time::Duration::from_millis(ms)).to_string(),
    }
}
