//! Drawing from a counter that holds a date and a count.
//!
//! It is an ordinary block counter, taken one number at a time. The first caller of a day raises it
//! to that day's start. So it only ever grows, one row serves all days, and a loss of writes is
//! noticed and recovered as for any other counter.

use crate::clock::now_ms;
use crate::error::{Result, bail, quoted};
use crate::format::daily::{DAY, start_of};
use crate::protocol::counter::{CounterStore, counter_ran_out, unknown_counter};
use crate::time::{Zone, format_time, timestamp};

/// Every number with a date is larger than this.
const FIRST_DATED: u64 = 19_000_000 * DAY;

/// 15 January and 15 July 2025. Counters' records hold the offsets on these days, so they must stay.
const JANUARY_MS: u64 = 1_736_899_200_000;
const JULY_MS: u64 = 1_752_537_600_000;

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Days {
    pub zone: Zone,
    pub skew_ms: u64,
}

impl Days {
    /// The same for all zones that keep one time in winter and in summer, whatever they are called.
    pub fn zone_id(&self) -> Result<u64> {
        let offset =
            |unix_ms| Ok(self.zone.rules().to_offset(timestamp(unix_ms)?).seconds() + 100_000);
        let [winter, summer]: [Result<i32>; 2] = [JANUARY_MS, JULY_MS].map(offset);
        Ok(winter? as u64 * 1_000_000 + summer? as u64)
    }

    /// `seen` is the highest number that this machine knows of.
    pub fn draw(
        &self,
        store: &mut dyn CounterStore,
        name: &str,
        want: u64,
        seen: u64,
    ) -> Result<Vec<u64>> {
        let own_ms = now_ms();
        let today = start_of(self.zone.rules().to_datetime(timestamp(own_ms)?).date());
        if seen <= today {
            self.begin_day(store, name, today, own_ms)?;
        }
        match store.add(name, want)? {
            Some(end) => Ok((end - want..end).collect()),
            None if store.counters(Some(name))?.is_empty() => Err(unknown_counter(name)),
            None => Err(counter_ran_out(name)),
        }
    }

    fn begin_day(
        &self,
        store: &mut dyn CounterStore,
        name: &str,
        today: u64,
        own_ms: u64,
    ) -> Result<()> {
        let row =
            store.counters(Some(name))?.pop().ok_or_else(|| unknown_counter(name))?.checked()?;
        let next = row.max_id as u64;
        if next > today {
            return Ok(());
        }
        if (2..FIRST_DATED).contains(&next) {
            bail!(
                Config,
                "the counter {} stands at {next}, so it gives plain numbers; create another for the \
                 daily ones, with no start",
                quoted(name)
            );
        }
        // The date never goes back, so one wrong clock would leave it wrong for every machine.
        let store_ms = store.now_ms()?;
        if own_ms > store_ms + self.skew_ms {
            bail!(
                Clock,
                "this machine's clock ({}) is more than {} ms ahead of the store's ({}); set both by NTP",
                format_time(own_ms),
                self.skew_ms,
                format_time(store_ms)
            );
        }
        store.raise(&row.name, today + 1)
    }
}
