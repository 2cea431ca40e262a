//! PHP's `uniqid()` shapes: 8 hex digits of seconds, 5 of microseconds, and in the long one a
//! digit, a dot and 8 digits.

use crate::entropy::random;
use crate::error::{Result, bail};
use crate::fake::Fake;
use crate::format::layout::{Geometry, Layout};
use crate::protocol::stream::{Rules, shares};

/// What the long shape's nine decimal digits hold.
const TAIL: u64 = 1_000_000_000;

/// Fails for a layout whose IDs the long shape cannot carry.
pub(super) fn check_long(layout: &Layout) -> Result<()> {
    if layout.geometry.low_mask() / TAIL >= layout.tick_ms() * 1000 {
        bail!(Config, "the IDs of the layout {layout} do not fit uniqid's 23 characters");
    }
    Ok(())
}

/// The text for an ID: the short shape if it comes from the stream of those, and else the long one.
pub(super) fn format(prefix: &str, rules: &Rules, id: u64) -> Result<String> {
    match rules.has_shares {
        true => short(prefix, shares::microsecond(rules, id)),
        false => long(prefix, rules.geometry(), id, random()?),
    }
}

pub(super) fn fake(
    fake: &mut Fake,
    prefix: &str,
    layout: &Layout,
    more_entropy: bool,
) -> Result<String> {
    if !more_entropy {
        return short(prefix, fake.next_microsecond());
    }
    let mut id = [0];
    fake.fill(layout, &mut id)?;
    long(prefix, &layout.geometry, id[0], 0)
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

/// The tick becomes the time. The rest of the ID fills the tail, and spills into the microseconds
/// within the tick, so the texts sort as the IDs do.
fn long(prefix: &str, geometry: &Geometry, id: u64, random: u64) -> Result<String> {
    let rest = scatter(geometry, id & geometry.low_mask(), random);
    let tick_us = geometry.time_of(geometry.tick_of(id)) * 1000;
    let mut text = short(prefix, tick_us + (rest / u128::from(TAIL)) as u64)?;
    let tail = (rest % u128::from(TAIL)) as u64;
    let digit = |place: u32| char::from(b'0' + (tail / 10u64.pow(place) % 10) as u8);
    text.extend([digit(8), '.']);
    text.extend((0..8).rev().map(digit));
    Ok(text)
}

/// Gives each value of an ID's low bits an equal range of a tick's room, and picks from that range
/// at random. Every machine must agree on the ranges, so they must never change.
fn scatter(geometry: &Geometry, low: u64, random: u64) -> u128 {
    let room = u128::from(geometry.tick_ms) * 1000 * u128::from(TAIL);
    let lows = u128::from(geometry.low_mask()) + 1;
    match room.saturating_sub(lows) / lows {
        0 => low.into(),
        width => lows + u128::from(low) * width + u128::from(random) % width,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_keep_their_order_and_stay_in_their_tick() {
        for layout in Layout::presets() {
            let (geometry, mut dice) = (&layout.geometry, fastrand::Rng::with_seed(1));
            let (room, last) = (geometry.tick_ms * 1000 * TAIL, geometry.low_mask());
            for _ in 0..10_000 {
                let below = dice.u64(..last);
                let mut of = |low| scatter(geometry, low, dice.u64(..));
                assert!(of(below) < of(below + 1) && of(last) < room.into(), "{layout}");
            }
        }
    }
}
