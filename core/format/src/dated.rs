//! An ID as digits that start with its date and time.
//!
//! `YYYYMMDDhhmmss` and three digits of milliseconds give the local time. The ID's bits below its
//! time follow as one number of a fixed width. One more bit, above those, is set in the second
//! pass through an hour that a clock change repeats.

use jiff::civil::DateTime;

use super::layout::Layout;
use super::text::{digits, typed_digits};
use crate::error::{Result, error, quoted};
use crate::time::{Zone, timestamp};

const TIME_DIGITS: usize = 17;

/// How many bits lie below the time, and how many digits hold those and one more.
fn tail_size(layout: &Layout) -> (u32, usize) {
    let bits = layout.fields()[0].shift;
    (bits, (2u64 << bits).ilog10() as usize + 1)
}

impl Zone {
    /// See `uniflake::to_dated`.
    pub fn to_dated(&self, layout: &Layout, id: u64) -> Result<String> {
        let time = timestamp(layout.decode(id)?.unix_ms())?;
        let local = self.rules().to_datetime(time);
        let is_repeat = self.rules().to_ambiguous_timestamp(local).earlier().ok() != Some(time);
        let (bits, width) = tail_size(layout);
        let tail = u64::from(is_repeat) << bits | id & ((1 << bits) - 1);
        Ok(format!("{}{tail:0width$}", local.strftime("%Y%m%d%H%M%S%3f")))
    }

    /// See `uniflake::from_dated`.
    #[allow(clippy::wrong_self_convention, reason = "it is named after the public function")]
    pub fn from_dated(&self, layout: &Layout, text: &str) -> Result<u64> {
        let refuse = |why: &str| error!(InvalidInput, "{} is not a dated ID: {why}", quoted(text));
        let length = TIME_DIGITS + tail_size(layout).1;
        let Some(given) = typed_digits(text).filter(|given| given.len() == length) else {
            return Err(refuse(&format!("the layout {layout} gives {length} digits")));
        };
        let local = local_time(&given).ok_or_else(|| refuse("it starts with no date and time"))?;
        // Writing the ID again rules out a time that a clock change skips, one between two ticks,
        // and a tail that is too large.
        self.id_at(layout, local, &given[TIME_DIGITS..])
            .filter(|&id| self.to_dated(layout, id).is_ok_and(|written| written == given))
            .ok_or_else(|| refuse(&format!("no ID of the layout {layout} gives it in this zone")))
    }

    fn id_at(&self, layout: &Layout, local: DateTime, tail: &str) -> Option<u64> {
        let (tail, (bits, _)) = (digits(tail)?, tail_size(layout));
        let times = self.rules().to_ambiguous_timestamp(local);
        let time = if tail >> bits == 0 { times.earlier() } else { times.later() };
        let tick = layout.geometry.tick_at(time.ok()?.as_millisecond().try_into().ok()?);
        Some(tick.checked_mul(1 << bits)? | tail & ((1 << bits) - 1))
    }
}

fn local_time(digits: &str) -> Option<DateTime> {
    let two = |at: usize| digits[at..at + 2].parse().ok();
    let (year, ms): (i16, i32) = (digits[..4].parse().ok()?, digits[14..17].parse().ok()?);
    DateTime::new(year, two(4)?, two(6)?, two(8)?, two(10)?, two(12)?, ms * 1_000_000).ok()
}
