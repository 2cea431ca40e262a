//! [`DailyCounter`]: short order numbers that start again each day.

use super::IdCounter;
use crate::error::Result;
use crate::format::daily::{self, daily_text};
use crate::settings::Settings;
use crate::store::CounterMode;
use crate::time::Zone;

/// Gives numbers like `261226-00042-3`: the date, that day's count from 1, and a check digit.
///
/// It uses a counter that [`create_counter`](crate::create_counter) has set up once, and goes to
/// the store for each number. It is cheap to make, clone and share between threads.
///
/// ```no_run
/// let orders = uniflake::DailyCounter::new("postgres://app@db/shop", "orders", "Europe/Berlin")?;
/// let number = orders.next_string()?;
/// # Ok::<(), uniflake::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct DailyCounter(pub(crate) IdCounter);

impl DailyCounter {
    /// Days begin at midnight in `tz`: a name like `Asia/Shanghai`, an offset like `+08:00`, or `UTC`.
    pub fn new(store: &str, name: &str, tz: &str) -> Result<Self> {
        Self::with_settings(name, tz, &Settings::new().store(store))
    }

    /// The same, using the settings `store`, `state_dir`, `store_timeout_ms` and `max_skew_ms`.
    pub fn with_settings(name: &str, tz: &str, settings: &Settings) -> Result<Self> {
        IdCounter::of(name, CounterMode::Block, Some(Zone::parse(tz)?), settings).map(Self)
    }

    /// The next number. The count has five digits, and more once it needs them.
    pub fn next_string(&self) -> Result<String> {
        self.0.next_id().map(daily_text)
    }

    /// Checks a number that somebody has typed, and gives it as [`Self::next_string`] wrote it.
    /// Hyphens and spaces are ignored. One wrong digit, or two neighbours swapped, is always refused.
    ///
    /// ```
    /// assert_eq!(uniflake::DailyCounter::parse("261226 00042 3")?, "261226-00042-3");
    /// assert!(uniflake::DailyCounter::parse("261226-00024-3").is_err());
    /// # Ok::<(), uniflake::Error>(())
    /// ```
    pub fn parse(text: &str) -> Result<String> {
        daily::parse(text)
    }
}
