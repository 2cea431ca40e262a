//! From an ID to its time and fields.

use std::time::SystemTime;

use super::Layout;
use crate::error::{Result, bail};
use crate::time::from_unix_ms;

/// Twitter numbered tweets in sequence up to this one, and users until 2016, which kept them lower.
const LAST_SEQUENTIAL_TWEET: u64 = 29_700_859_247;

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
    /// Takes an ID apart. One that is wider than the layout is refused.
    pub fn decode(&self, id: u64) -> Result<Decoded> {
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

    /// The smallest number that holds a time.
    #[doc(hidden)]
    pub fn first_timed_id(&self) -> u64 {
        if self.name() == Some("twitter") { LAST_SEQUENTIAL_TWEET + 1 } else { 0 }
    }

    /// Fails for one of the numbers that Twitter gave in sequence before it had snowflakes. Under
    /// the preset `twitter` they would all seem to date from its first seconds.
    pub fn check_holds_time(&self, id: u64) -> Result<()> {
        if id < self.first_timed_id() {
            bail!(
                InvalidInput,
                "{id} holds no time: it is too small for a snowflake, and Twitter numbered tweets \
                 in sequence until November 2010, and users until 2016"
            );
        }
        Ok(())
    }
}
