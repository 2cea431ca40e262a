//! From an ID to its time and fields, and from a time to IDs.

use std::time::SystemTime;

use super::Layout;
use crate::error::{Result, bail};
use crate::time::{format_time, from_unix_ms};

/// What an ID says under a layout.
#[derive(Clone, Debug, PartialEq, Eq)]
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
        self.layout.geometry.time_of(self.layout.geometry.tick_of(self.id))
    }

    /// The start of its tick.
    pub fn time(&self) -> SystemTime {
        from_unix_ms(self.unix_ms())
    }

    /// All parts of its node as one number; 0 if the layout has none.
    pub fn node(&self) -> u64 {
        self.layout.geometry.node_of(self.id)
    }

    /// Its place within the tick.
    pub fn sequence(&self) -> u64 {
        self.layout.geometry.sequence_of(self.id)
    }

    /// Every field below the time, by name.
    pub fn fields(&self) -> impl Iterator<Item = (&str, u64)> {
        let below_time = &self.layout.fields()[1..];
        below_time.iter().map(|field| (field.name.as_str(), self.id >> field.shift & field.max()))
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
        if u64::BITS - id.leading_zeros() > self.bits() {
            bail!(InvalidInput, "{id} does not fit the {} bits of the layout {self}", self.bits());
        }
        Ok(Decoded { id, layout: self.clone() })
    }

    /// The smallest and the largest ID of the tick that holds this millisecond.
    pub fn id_range_at(&self, unix_ms: i64) -> Result<(u64, u64)> {
        match u64::try_from(unix_ms) {
            Ok(unix_ms) if (self.epoch_ms()..=self.last_unix_ms()).contains(&unix_ms) => {
                let tick = self.geometry.tick_at(unix_ms);
                Ok((self.geometry.first_in(tick), self.geometry.last_in(tick)))
            }
            _ => bail!(
                InvalidInput,
                "the layout {self} has no IDs at that time; it runs from {} to {}",
                format_time(self.epoch_ms()),
                format_time(self.last_unix_ms())
            ),
        }
    }
}
