//! PHP's `uniqid()` shapes: 8 hex digits of seconds, 5 of microseconds, and in the long one a
//! digit, a dot and 8 digits.

use crate::error::{Result, bail};
use crate::snowflake::Plan;
use crate::snowflake::draw::Want;

/// What the long shape's nine decimal digits hold.
const TAIL: u64 = 1_000_000_000;
/// With more nodes than this, a node's microsecond comes round less than every 4 seconds.
const MAX_SHARES: u64 = 1 << 22;

/// What to draw for this shape, unless it cannot carry the layout.
pub(super) fn want(plan: &Plan, more_entropy: bool) -> Result<Want> {
    let layout = &plan.layout;
    if more_entropy && plan.geometry().low_mask() / TAIL >= layout.tick_ms() * 1000 {
        bail!(Config, "the IDs of the layout {layout} do not fit uniqid's 23 characters");
    }
    if !more_entropy && plan.owns_node && layout.node_count() > MAX_SHARES {
        bail!(
            Config,
            "the layout {layout} has too many nodes for uniqid's 13 characters; pass more_entropy"
        );
    }
    Ok(if more_entropy { Want::Ids(1) } else { Want::Micro })
}

pub(super) fn format(prefix: &str, plan: &Plan, more_entropy: bool, drawn: u64) -> Result<String> {
    if more_entropy { long(prefix, plan, drawn) } else { short(prefix, drawn) }
}

fn short(prefix: &str, unix_us: u64) -> Result<String> {
    let seconds = unix_us / 1_000_000;
    if seconds > u32::MAX.into() {
        bail!(Exhausted, "uniqid's 8 digits of seconds ran out in February 2106; check the clock");
    }
    let stamp = seconds << 20 | (unix_us % 1_000_000);
    let mut text = String::with_capacity(prefix.len() + 23);
    text.push_str(prefix);
    text.extend(
        (0..13).rev().filter_map(|at| char::from_digit((stamp >> (4 * at)) as u32 & 15, 16)),
    );
    Ok(text)
}

/// The tick becomes the time. The node and the sequence fill the tail, and spill into the
/// microseconds within the tick, so the texts sort as the IDs do.
fn long(prefix: &str, plan: &Plan, id: u64) -> Result<String> {
    let geometry = plan.geometry();
    let low = id & geometry.low_mask();
    let mut text = short(prefix, geometry.time_of(geometry.tick_of(id)) * 1000 + low / TAIL)?;
    let digit = |place: u32| char::from(b'0' + (low / 10u64.pow(place) % 10) as u8);
    text.extend([digit(8), '.']);
    text.extend((0..8).rev().map(digit));
    Ok(text)
}
