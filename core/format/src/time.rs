//! Times as numbers and as text, and time zones.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use jiff::Timestamp;
use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::TimeZone;

use crate::error::{Result, error, quoted};

/// Windows counts signed ticks of 100 ns from the year 1601.
const LAST_WINDOWS_MS: u64 = i64::MAX as u64 / 10_000 - 11_644_473_600_000;

/// Whole milliseconds since 1970, rounded down.
pub fn unix_ms(time: SystemTime) -> i64 {
    let ms = |nanos: u128| i64::try_from(nanos / 1_000_000).unwrap_or(i64::MAX);
    match time.duration_since(UNIX_EPOCH) {
        Ok(after) => ms(after.as_nanos()),
        Err(before) => -ms(before.duration().as_nanos() + 999_999),
    }
}

/// The inverse of [`unix_ms`]. Windows holds no time after the year 30828, and gives its last instead.
pub fn from_unix_ms(ms: u64) -> SystemTime {
    let time = UNIX_EPOCH.checked_add(Duration::from_millis(ms));
    time.unwrap_or_else(|| UNIX_EPOCH + Duration::from_millis(LAST_WINDOWS_MS))
}

/// [`from_unix_ms`] for a time that may be before 1970. An extreme one would overflow, so it is
/// clamped to just outside what any layout holds, and is still refused later.
pub fn system_time(unix_ms: i64) -> SystemTime {
    match u64::try_from(unix_ms) {
        Ok(ms) => from_unix_ms(ms.min(1 << 53)),
        Err(_) => UNIX_EPOCH - Duration::from_millis(1),
    }
}

/// RFC 3339 in UTC, to the millisecond.
pub fn format_time(unix_ms: u64) -> String {
    timestamp(unix_ms).map_or_else(|_| "after the year 9999".into(), |time| format!("{time:.3}"))
}

/// Reads an RFC 3339 time such as `2026-05-01T12:00:00+02:00`. One without a zone is refused.
pub fn parse_time(text: &str) -> Result<SystemTime> {
    text.parse::<Timestamp>().and_then(SystemTime::try_from).map_err(|_| {
        let fault = match text.parse::<jiff::civil::DateTime>() {
            Ok(_) => "has no time zone, so it names no single instant",
            Err(_) => "is not a time",
        };
        error!(InvalidInput, "{} {fault}; write it like 2026-05-01T12:00:00Z", quoted(text))
    })
}

/// A time zone. The default is UTC.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Zone(Option<TimeZone>);

impl Zone {
    /// Reads a name like `Asia/Shanghai`, an offset like `+08:00`, `UTC` or `local`.
    pub fn parse(text: &str) -> Result<Self> {
        // Python writes an offset as `UTC+08:00`. POSIX rules are left out, because in those
        // `UTC+8` is eight hours behind.
        let offset = text.strip_prefix("UTC").filter(|rest| rest.contains(':')).unwrap_or(text);
        let zone = match &*text.to_ascii_lowercase() {
            "utc" | "z" => return Ok(Self(None)),
            "local" => TimeZone::try_system().ok(),
            _ if offset.starts_with(['+', '-']) => {
                DateTimeParser::new().parse_time_zone(offset).ok()
            }
            _ => TimeZone::get(text).ok().filter(|zone| !zone.is_unknown()),
        };
        zone.map(|zone| Self(Some(zone))).ok_or_else(|| {
            error!(
                InvalidInput,
                "{} is not a time zone that this machine knows; give a name like Asia/Shanghai, an \
                 offset like +08:00, UTC or local",
                quoted(text)
            )
        })
    }

    /// Its offsets from UTC, and when they change.
    pub fn rules(&self) -> &TimeZone {
        static UTC: TimeZone = TimeZone::UTC;
        self.0.as_ref().unwrap_or(&UTC)
    }

    /// RFC 3339, to the millisecond.
    pub fn format(&self, unix_ms: u64) -> String {
        match (&self.0, timestamp(unix_ms)) {
            (Some(zone), Ok(time)) => {
                format!("{:.3}", time.display_with_offset(zone.to_offset(time)))
            }
            _ => format_time(unix_ms),
        }
    }
}

#[doc(hidden)]
pub fn timestamp(unix_ms: u64) -> Result<Timestamp> {
    let time = i64::try_from(unix_ms).ok().and_then(|ms| Timestamp::from_millisecond(ms).ok());
    time.ok_or_else(|| {
        error!(InvalidInput, "that time is after the year 9999; is the layout right?")
    })
}
