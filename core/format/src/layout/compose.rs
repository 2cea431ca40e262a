//! From a time and fields to IDs.

use super::Layout;
use crate::error::{ErrorKind, Result, bail, error};
use crate::text::parse_number;
use crate::time::format_time;

impl Layout {
    /// The tick that holds this millisecond, unless the layout cannot generate then.
    #[doc(hidden)]
    pub fn tick_holding(&self, unix_ms: i64) -> Result<u64> {
        match u64::try_from(unix_ms) {
            Ok(unix_ms) if (self.epoch_ms()..=self.last_unix_ms()).contains(&unix_ms) => {
                Ok(self.geometry.tick_at(unix_ms))
            }
            _ => bail!(
                InvalidInput,
                "the layout {self} has no IDs at that time; it runs from {} to {}",
                format_time(self.epoch_ms()),
                format_time(self.last_unix_ms())
            ),
        }
    }

    /// The smallest and the largest ID of the tick that holds this millisecond.
    pub fn id_range_at(&self, unix_ms: i64) -> Result<(u64, u64)> {
        let (tick, shift) = (self.tick_holding(unix_ms)?, self.fields[0].shift);
        Ok((tick << shift, ((tick + 1) << shift) - 1))
    }

    /// See `uniflake::compose`.
    #[doc(hidden)]
    pub fn compose(&self, unix_ms: i64, node: &str, sequence: u64) -> Result<u64> {
        let geometry = &self.geometry;
        let tick = self.tick_holding(unix_ms)?;
        let (node, value) = self.take_call_value(node)?;
        let node = match node.trim() {
            "" | "0" if self.node_count() == 1 => 0,
            // Here the node is an argument, and not a setting.
            text => {
                self.parse_node(text).map_err(|cause| cause.as_kind(ErrorKind::InvalidInput))?
            }
        };
        if sequence > geometry.max_sequence() {
            let max = geometry.max_sequence();
            bail!(InvalidInput, "sequence must be 0 to {max} in the layout {self}, not {sequence}");
        }
        let low = geometry.place_node(node) | sequence << geometry.sequence_shift;
        Ok(geometry.with_call_value(geometry.first_in(tick) | low, value))
    }

    /// Splits named parts into those of the node, and the value of the field that each call fills.
    fn take_call_value(&self, parts: &str) -> Result<(String, u64)> {
        let Some(field) = self.call_field() else { return Ok((parts.into(), 0)) };
        let name = field.plain_name();
        let value_in = |part: &'_ str| -> Option<String> {
            let (key, value) = part.split_once('=')?;
            (super::plain(key.trim()) == name).then(|| value.trim().into())
        };
        let (own, others): (Vec<_>, Vec<_>) =
            parts.split(',').partition(|it| value_in(it).is_some());
        let [own] = own[..] else {
            bail!(InvalidInput, "give the node as named parts, with {name} once among them");
        };
        let value = parse_number(name, &value_in(own).unwrap_or_default())?;
        self.check_call_value(Some(value))?;
        Ok((others.join(","), value))
    }

    /// Checks that a call gives a value exactly if the layout has a field for it, and that it fits.
    #[doc(hidden)]
    pub fn check_call_value(&self, value: Option<u64>) -> Result<()> {
        match (self.call_field(), value) {
            (None, None) => Ok(()),
            (Some(field), Some(value)) if value <= field.max() => Ok(()),
            (Some(field), Some(value)) => Err(error!(
                InvalidInput,
                "{} must be 0 to {} in the layout {self}, not {value}",
                field.plain_name(),
                field.max()
            )),
            (Some(field), None) => Err(error!(
                Config,
                "each call fills the field {} of the layout {self}, so give its value, as to \
                 next_id_for",
                field.name
            )),
            (None, Some(_)) => Err(error!(
                Config,
                "the layout {self} has no field for a call to fill; write one like @shard:6"
            )),
        }
    }
}
