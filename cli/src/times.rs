//! Times as users' tables hold them.

use std::time::SystemTime;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::fmt::strtime::BrokenDownTime;
use jiff::fmt::temporal::Pieces;
use jiff::tz::AmbiguousOffset;
use uniflake::Result;
use uniflake::internal::{Zone, from_unix_ms, quoted};

use crate::clock::latest_ms;
use crate::failure::invalid;
use crate::input::{Sought, is_digits, unwrapped};

#[derive(clap::Args)]
pub struct TimeOptions {
    /// The zone of times that name none: Asia/Shanghai, +08:00, UTC, local and so on
    ///
    /// Without it such times are refused. So is one that a change of the clocks skipped or repeated.
    #[arg(verbatim_doc_comment)]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true)]
    tz: Option<String>,
    /// How times are written, like '%d/%m/%Y %H:%M' [default: RFC 3339, or Unix time]
    ///
    /// The pattern is strftime's. Without one, a time is RFC 3339, PostgreSQL's
    /// 2022-06-28 16:07:40+00, or Unix seconds or milliseconds.
    #[arg(verbatim_doc_comment)]
    #[arg(long, value_name = "PATTERN")]
    format: Option<String>,
}

pub struct TimeReader {
    zone: Option<Zone>,
    format: Option<String>,
}

enum Written {
    Instant(SystemTime),
    WithoutZone(DateTime),
}

impl TimeReader {
    pub fn new(options: &TimeOptions) -> Result<Self> {
        let zone = options.tz.as_deref().map(Zone::parse).transpose()?;
        Ok(Self { zone, format: options.format.clone() })
    }

    pub fn read(&self, cell: &str) -> Result<SystemTime> {
        let text = unwrapped(cell);
        let refuse = |why: &str| invalid(format!("{} {why}", quoted(text)));
        let (time, zone) = match (self.parse(text)?, &self.zone) {
            (Written::Instant(time), _) => return Ok(time),
            (Written::WithoutZone(time), Some(zone)) => (time, zone),
            (Written::WithoutZone(_), None) => {
                return Err(refuse("has no time zone; give --tz, such as --tz UTC"));
            }
        };
        match zone.rules().to_ambiguous_timestamp(time).offset() {
            AmbiguousOffset::Unambiguous { offset } => offset
                .to_timestamp(time)
                .and_then(SystemTime::try_from)
                .map_err(|_| refuse("is out of range")),
            AmbiguousOffset::Gap { .. } => {
                Err(refuse("was skipped when the clocks went forward; check --tz"))
            }
            AmbiguousOffset::Fold { before, after } => Err(refuse(&format!(
                "came twice when the clocks went back; add its offset, {before} or {after}"
            ))),
        }
    }

    fn parse(&self, text: &str) -> Result<Written> {
        match &self.format {
            _ if text.is_empty() => Err(invalid("there is no time")),
            Some(format) => parse_formatted(format, text).map_err(|cause| {
                let cause = cause.to_string().replace(char::is_control, " ");
                invalid(format!("{} does not fit --format: {cause}", quoted(text)))
            }),
            None => parse_standard(text).ok_or_else(|| {
                invalid(format!(
                    "{} is not a time like 2026-05-01T12:00:00Z, nor Unix seconds or milliseconds; \
                     say how it is written with --format, such as '%d/%m/%Y %H:%M'",
                    quoted(text)
                ))
            }),
        }
    }
}

fn instant(time: Timestamp) -> Result<Written, jiff::Error> {
    SystemTime::try_from(time).map(Written::Instant)
}

fn parse_formatted(format: &str, text: &str) -> Result<Written, jiff::Error> {
    let parts = BrokenDownTime::parse(format, text)?;
    if parts.timestamp().is_some() || parts.offset().is_some() {
        instant(parts.to_timestamp()?)
    } else if parts.iana_time_zone().is_some() {
        instant(parts.to_zoned_datetime()?.timestamp())
    } else {
        parts.to_datetime().map(Written::WithoutZone)
    }
}

/// RFC 3339, also with a space for the `T` and an offset in whole hours, as PostgreSQL writes it.
fn parse_standard(text: &str) -> Option<Written> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, "0"));
    if is_digits(whole) && is_digits(fraction) {
        return unix_ms(whole, fraction).map(|ms| Written::Instant(from_unix_ms(ms)));
    }
    let pieces = Pieces::parse(text).ok()?;
    match (pieces.offset(), pieces.time_zone_annotation()) {
        (Some(_), _) => instant(text.parse().ok()?).ok(),
        (None, None) => text.parse().ok().map(Written::WithoutZone),
        (None, Some(_)) => None,
    }
}

/// The length tells seconds from milliseconds, for any time from 1973 to 2286.
fn unix_ms(whole: &str, fraction: &str) -> Option<u64> {
    match whole.len() {
        9 | 10 => format!("{whole}{fraction:0<3.3}").parse().ok(),
        12 | 13 => whole.parse().ok(),
        _ => None,
    }
}

/// Whether it starts like 01/02/2024 or 1.2.2024, which cannot be read without a format.
fn starts_with_date(text: &str) -> bool {
    let date = text.split([' ', ',', 'T']).next().unwrap_or_default();
    let parts: Vec<&str> = date.split(['/', '.', '-']).collect();
    let lengths: Vec<usize> = parts.iter().map(|part| part.len()).collect();
    parts.iter().all(|part| is_digits(part))
        && match lengths[..] {
            [4, 1 | 2, 1 | 2] | [1 | 2, 1 | 2, 4] => true,
            [1 | 2, 1 | 2, 2] => date.contains('/'),
            _ => false,
        }
}

impl Sought for TimeReader {
    fn plural(&self) -> &'static str {
        "times"
    }

    fn usual_name(&self) -> &'static str {
        "created_at"
    }

    fn is_heading(&self, text: &str) -> bool {
        let text = text.to_lowercase();
        text.ends_with("_at") || ["created", "time", "date"].iter().any(|word| text.contains(word))
    }

    fn is_value(&self, cell: &str) -> bool {
        let text = unwrapped(cell);
        match self.parse(text) {
            // Other numbers are more likely to be keys or phone numbers.
            Ok(Written::Instant(time)) if self.format.is_none() && is_digits(text) => {
                (from_unix_ms(1_000_000_000_000)..from_unix_ms(latest_ms())).contains(&time)
            }
            Ok(_) => true,
            Err(_) => starts_with_date(text),
        }
    }

    fn is_preferred(&self, _cell: &str) -> bool {
        false
    }

    /// If `created_at` cannot be read, that is an error, and no reason to take another column.
    fn confirms_name(&self, cell: &str) -> bool {
        !cell.is_empty()
    }
}
