//! From an ID to its time and fields.

use std::time::SystemTime;

use super::Layout;
use super::presets::START_OF_2025;
use crate::error::{Result, bail};
use crate::time::from_unix_ms;

/// Twitter numbered tweets in sequence up to this one. Few tables' keys have counted further.
const LAST_SERIAL_NUMBER: u64 = 29_700_859_247;
/// A narrow layout would take days to pass that number, so IDs count as holding no time for at most
/// this long after the epoch.
const MAX_UNTIMED_MS: u64 = 600_000;
const DAY_MS: u64 = 86_400_000;

/// What an ID says under a layout.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Decoded {
    id: u64,
    layout: Layout,
}

impl Decoded {
    /// The ID itself.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// The start of its tick, in milliseconds since 1970.
    pub fn unix_ms(&self) -> u64 {
        self.layout.geometry.unix_ms_of(self.id)
    }

    /// The start of its tick.
    pub fn time(&self) -> SystemTime {
        from_unix_ms(self.unix_ms())
    }

    /// All parts of its node as one number; 0 if the layout has none.
    pub fn node(&self) -> u64 {
        self.layout.geometry.node_of(self.layout.geometry.without_call_value(self.id))
    }

    /// Its place within the tick.
    pub fn sequence(&self) -> u64 {
        self.layout.geometry.sequence_of(self.layout.geometry.without_call_value(self.id))
    }

    /// The layout under which it was read.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// Every field below the time, by its name without any `@`.
    pub fn fields(&self) -> impl Iterator<Item = (&str, u64)> {
        let below_time = &self.layout.fields()[1..];
        below_time.iter().map(|field| (field.plain_name(), self.id >> field.shift & field.max()))
    }

    /// One JSON object with `id` (a string), `unix_ms`, `node`, `sequence` and `fields` (names and
    /// values, in pairs).
    pub fn to_json(&self) -> String {
        let json = serde_json::json!({
            "id": self.id.to_string(),
            "unix_ms": self.unix_ms(),
            "node": self.node(),
            "sequence": self.sequence(),
            "fields": self.fields().collect::<Vec<_>>(),
        });
        json.to_string()
    }
}

impl Layout {
    /// Takes an ID apart. One that is wider than the layout is refused, and so is a number that is
    /// too small to hold a time, such as a converted table's old key.
    pub fn decode(&self, id: u64) -> Result<Decoded> {
        if id <= LAST_SERIAL_NUMBER && id < self.first_timed_id() {
            bail!(
                InvalidInput,
                "{id} holds no time: it is too small for a snowflake of the layout {self}, and may \
                 be an old key or tweet ID that was numbered in sequence"
            );
        }
        self.decode_any_size(id)
    }

    /// As [`Self::decode`], for a bound or a mask, which may be as small as 0.
    #[doc(hidden)]
    pub fn decode_any_size(&self, id: u64) -> Result<Decoded> {
        self.check_fits(id)?;
        Ok(Decoded { id, layout: self.clone() })
    }

    #[inline]
    #[doc(hidden)]
    pub fn check_fits(&self, id: u64) -> Result<()> {
        if u64::BITS - id.leading_zeros() > self.bits() {
            bail!(InvalidInput, "{id} does not fit the {} bits of the layout {self}", self.bits());
        }
        Ok(())
    }

    /// The smallest number that holds a time. Smaller ones would all seem to date from just after
    /// the epoch. `node/decoder.js` repeats this for browsers.
    #[doc(hidden)]
    pub fn first_timed_id(&self) -> u64 {
        // A recent epoch that is no plain date may be the very moment of the first ID.
        if self.epoch_ms() > START_OF_2025 && !self.epoch_ms().is_multiple_of(DAY_MS) {
            return 0;
        }
        let ticks = MAX_UNTIMED_MS / self.tick_ms();
        ticks.saturating_mul(1 << self.fields[0].shift).min(LAST_SERIAL_NUMBER + 1)
    }

    /// From when all IDs hold a time. Generators start no earlier.
    #[doc(hidden)]
    pub fn first_timed_ms(&self) -> u64 {
        self.geometry.time_of(self.first_timed_id().div_ceil(1 << self.fields[0].shift))
    }
}
