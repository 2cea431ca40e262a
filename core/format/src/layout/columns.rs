//! Decoding a whole column of IDs, at the speed of memory.

use super::Layout;
use crate::error::{Result, bail};

/// NumPy's `NaT`.
const NO_TIME: u64 = 1 << 63;

/// Writes one value for each ID. The first that does not fit the layout is refused, with its row.
pub fn decode_column(layout: &Layout, part: Part, ids: &[u64], out: &mut [u64]) -> Result<()> {
    let (geometry, first_timed) = (layout.geometry, layout.first_timed_id());
    let if_timed = |id: u64, unix_ms: u64| if id < first_timed { NO_TIME } else { unix_ms };
    let all_bits = match part {
        // Without the multiplication, the loop is vectorised.
        Part::UnixMs if geometry.tick_ms == 1 => {
            let shift = layout.fields[0].shift;
            map(ids, out, |id| if_timed(id, geometry.epoch_ms + (id >> shift)))
        }
        // An ID that is too wide could overflow before it is refused below.
        Part::UnixMs => {
            let mask = u64::MAX >> (64 - layout.bits());
            map(ids, out, |id| if_timed(id, geometry.unix_ms_of(id & mask)))
        }
        Part::Node => map(ids, out, |id| geometry.node_of(geometry.without_call_value(id))),
        Part::Field(index) => {
            let Some(field) = layout.fields.get(index) else {
                bail!(InvalidInput, "the layout {layout} has no field {index}");
            };
            let (shift, max) = (field.shift, field.max());
            map(ids, out, |id| id >> shift & max)
        }
    };
    if layout.check_fits(all_bits).is_ok() {
        return Ok(());
    }
    ids.iter().enumerate().try_for_each(|(row, &id)| {
        layout.check_fits(id).map_err(|error| error.context(format_args!("row {row}")))
    })
}

/// What [`decode_column`] takes from each ID.
#[derive(Clone, Copy)]
pub enum Part {
    /// The start of its tick, in milliseconds since 1970, or 2^63 if it is too small to hold a time.
    UnixMs,
    /// All parts of its node as one number.
    Node,
    /// The field at this index of [`Layout::fields`].
    Field(usize),
}

/// Returns every bit that any ID has, so that checking them needs no pass of its own.
#[inline]
fn map(ids: &[u64], out: &mut [u64], value_of: impl Fn(u64) -> u64) -> u64 {
    ids.iter().zip(out).fold(0, |all_bits, (&id, out)| {
        *out = value_of(id);
        all_bits | id
    })
}
