//! Layouts: which bits of an ID hold what.

mod columns;
mod compose;
mod decode;
mod geometry;
mod presets;
mod text;

use std::sync::Arc;

pub use columns::{Part, decode_column};
pub use decode::Decoded;
pub use geometry::Geometry;
use once_cell::race::OnceBox;
use presets::{PRESETS, Preset};

use crate::error::{Error, Result, bail, error, quoted};
use crate::text::{digits, is_identifier};
use crate::time::format_time;

const MAX_TICK_MS: u64 = 60_000;
/// Keeps every time exact in a JavaScript number, and in 63 bits of microseconds.
const MAX_TIME_MS: u128 = 1 << 53;
/// Keeps every node and sequence exact in a JavaScript number.
const MAX_LOW_BITS: u32 = 48;

/// An epoch, a tick and named fields. Cheap to clone.
///
/// The text form is a preset's name, optionally with another epoch, or everything spelled out:
///
/// ```
/// # use uniflake_format as uniflake;
/// use uniflake::Layout;
/// let hutool: Layout = "twitter,epoch=1480166465631".parse()?;
/// let own: Layout = "epoch=2025-01-01,tick=10ms,time:39,region:4,host:8,sequence:12".parse()?;
/// assert_eq!((hutool.node_count(), own.node_count()), (1024, 4096));
/// # Ok::<(), uniflake::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    fields: Arc<[Field]>,
    #[doc(hidden)]
    pub geometry: Geometry,
}

/// A run of bits in a [`Layout`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Field {
    /// `time`, `sequence`, the name of a part of the node, or `@` and the name of the field that
    /// each call fills.
    pub name: String,
    /// How wide it is.
    pub bits: u32,
    /// How many bits lie below it.
    pub shift: u32,
}

impl Field {
    /// Its name without any `@`.
    pub fn plain_name(&self) -> &str {
        plain(&self.name)
    }

    fn is_filled_by_call(&self) -> bool {
        self.name.starts_with('@')
    }

    #[inline]
    #[doc(hidden)]
    pub fn max(&self) -> u64 {
        (1 << self.bits) - 1
    }

    fn is_node_part(&self) -> bool {
        self.name != "time" && self.name != "sequence" && !self.is_filled_by_call()
    }
}

fn plain(name: &str) -> &str {
    name.strip_prefix('@').unwrap_or(name)
}

impl Layout {
    /// `fields` run from the highest bits to the lowest. `time` comes first, which keeps IDs in
    /// order. `sequence` and the parts of the node, under names of your choice, follow in any order.
    /// So may one field with a name like `@shard`, which each call fills.
    pub fn new(epoch_ms: u64, tick_ms: u64, fields: &[(&str, u32)]) -> Result<Self> {
        if !(1..=MAX_TICK_MS).contains(&tick_ms) {
            bail!(Config, "a layout's tick is 1 to {MAX_TICK_MS} ms, not {tick_ms}");
        }
        let total: u64 = fields.iter().map(|&(_, bits)| u64::from(bits)).sum();
        if total > 64 {
            bail!(Config, "a layout's fields add up to at most 64 bits, not {total}");
        }
        let mut placed: Vec<Field> = Vec::new();
        let mut shift = total as u32;
        for &(name, bits) in fields {
            check_field(name, bits)?;
            if placed.iter().any(|field| field.plain_name() == plain(name)) {
                bail!(Config, "the layout has two fields named {}", plain(name));
            }
            shift -= bits;
            placed.push(Field { name: name.into(), bits, shift });
        }
        let Some(time) = placed.first().filter(|field| field.name == "time") else {
            bail!(Config, "a layout's first field must be time, or its IDs would not be in order");
        };
        let Some(sequence) = placed.iter().find(|field| field.name == "sequence") else {
            bail!(Config, "a layout needs a field named sequence");
        };
        if time.shift > MAX_LOW_BITS {
            bail!(
                Config,
                "a layout has at most {MAX_LOW_BITS} bits below its time, not {}",
                time.shift
            );
        }
        if u128::from(epoch_ms) + (u128::from(tick_ms) << time.bits) > MAX_TIME_MS {
            bail!(Config, "the layout's times pass 2^53 ms; check its epoch and its time field");
        }
        let mut call_fields = placed.iter().filter(|field| field.is_filled_by_call());
        let (call_bits, call_shift) = call_fields.next().map_or((0, 0), |it| (it.bits, it.shift));
        if call_fields.next().is_some() {
            bail!(Config, "a layout has at most one field that starts with @");
        }
        let sequence_shift =
            sequence.shift - if call_shift < sequence.shift { call_bits } else { 0 };
        let geometry = Geometry {
            epoch_ms,
            tick_ms,
            time_bits: time.bits,
            time_shift: time.shift - call_bits,
            sequence_bits: sequence.bits,
            sequence_shift,
            sequence_mask: ((1 << sequence.bits) - 1) << sequence_shift,
            call_bits,
            call_shift,
        };
        Ok(Self { fields: placed.into(), geometry })
    }

    /// Every preset, starting with the default, `twitter`.
    pub fn presets() -> impl Iterator<Item = Self> {
        PRESETS.iter().map(|preset| {
            Self::new(preset.epoch_ms, preset.tick_ms, preset.fields).expect("presets are valid")
        })
    }

    /// The preset's name, if this is one.
    pub fn name(&self) -> Option<&'static str> {
        self.preset().filter(|preset| preset.epoch_ms == self.epoch_ms()).map(|preset| preset.name)
    }

    /// The preset with this tick and these fields, by preference the one with this epoch too.
    fn preset(&self) -> Option<&'static Preset> {
        let fields = || self.fields.iter().map(|field| (field.name.as_str(), field.bits));
        PRESETS
            .iter()
            .filter(|preset| preset.tick_ms == self.tick_ms())
            .filter(|preset| preset.fields.iter().copied().eq(fields()))
            .min_by_key(|preset| preset.epoch_ms != self.epoch_ms())
    }

    /// The start of tick 0, in milliseconds since 1970.
    pub fn epoch_ms(&self) -> u64 {
        self.geometry.epoch_ms
    }

    /// How long one value of the time field lasts.
    pub fn tick_ms(&self) -> u64 {
        self.geometry.tick_ms
    }

    /// The fields, from the highest bits to the lowest.
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    /// The field that each call fills, such as `@shard`, if there is one.
    pub fn call_field(&self) -> Option<&Field> {
        self.fields.iter().find(|field| field.is_filled_by_call())
    }

    /// The width of all fields together.
    #[inline]
    pub fn bits(&self) -> u32 {
        self.geometry.time_bits + self.geometry.time_shift + self.geometry.call_bits
    }

    /// How many node numbers there are: 1 if no field holds a node.
    pub fn node_count(&self) -> u64 {
        self.geometry.node_count()
    }

    /// How many IDs one node can issue in a tick.
    pub fn ids_per_tick(&self) -> u64 {
        self.geometry.max_sequence() + 1
    }

    /// The last millisecond in which the layout can generate. It decodes for ever.
    pub fn last_unix_ms(&self) -> u64 {
        self.geometry.time_of(self.geometry.end_tick()) - 1
    }

    /// One JSON object with `text`, `name`, `epoch_ms`, `tick_ms`, `fields` (names and widths, in
    /// pairs), `bits`, `node_count` and `last_unix_ms`.
    pub fn to_json(&self) -> String {
        let fields: Vec<_> = self.fields.iter().map(|field| (&field.name, field.bits)).collect();
        let json = serde_json::json!({
            "text": self.to_string(),
            "name": self.name(),
            "epoch_ms": self.epoch_ms(),
            "tick_ms": self.tick_ms(),
            "fields": fields,
            "bits": self.bits(),
            "node_count": self.node_count(),
            "last_unix_ms": self.last_unix_ms(),
        });
        json.to_string()
    }

    /// What a generator says once [`Self::last_unix_ms`] has passed.
    #[doc(hidden)]
    pub fn ran_out(&self) -> Error {
        error!(
            Exhausted,
            "the layout {self} ran out on {}; check the clock, or move to another layout",
            format_time(self.last_unix_ms())
        )
    }

    /// Reads a node number, or all its parts as in `datacenter=1,worker=2`.
    pub fn parse_node(&self, text: &str) -> Result<u64> {
        let parts: Vec<&Field> = self.fields.iter().filter(|field| field.is_node_part()).collect();
        if parts.is_empty() {
            bail!(Config, "the layout {self} has no node field, so it takes no node");
        }
        let ranged = |name: &str, text: &str, max: u64| {
            digits(text).filter(|&value| value <= max).ok_or_else(|| {
                error!(
                    Config,
                    "{name} must be 0 to {max} in the layout {self}, not {}",
                    quoted(text)
                )
            })
        };
        if !text.contains('=') {
            return ranged("node", text, self.node_count() - 1);
        }
        let given: Vec<_> = text.split(',').map(|part| part.split_once('=')).collect();
        parts.iter().try_fold(0, |node, field| {
            match given.iter().flatten().find(|(name, _)| name.trim() == field.name) {
                Some((_, value)) if given.len() == parts.len() => {
                    Ok(node << field.bits | ranged(&field.name, value.trim(), field.max())?)
                }
                _ => {
                    let names: Vec<&str> = parts.iter().map(|field| field.name.as_str()).collect();
                    let names = names.join(" and ");
                    bail!(
                        Config,
                        "a node of the layout {self} is made of {names}, not {}",
                        quoted(text)
                    )
                }
            }
        })
    }
}

fn check_field(name: &str, bits: u32) -> Result<()> {
    if !is_identifier(plain(name)) {
        bail!(
            Config,
            "a field's name is a letter and up to 31 letters, digits or underscores, not {}",
            quoted(name)
        );
    }
    if bits == 0 {
        bail!(Config, "the field {name} needs at least 1 bit");
    }
    Ok(())
}

impl Default for Layout {
    /// The preset `twitter`.
    fn default() -> Self {
        // Made once, because php-fpm asks for it in every request. This kind of cell takes no lock,
        // which a fork could leave held.
        static MADE: OnceBox<Layout> = OnceBox::new();
        MADE.get_or_init(|| Self::presets().next().expect("there are presets").into()).clone()
    }
}
