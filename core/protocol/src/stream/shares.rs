//! PHP's short `uniqid()` as a layout of its own.
//!
//! Its 13 characters hold a microsecond and nothing else. So each tick's microseconds are divided
//! into 1,024 shares, which take the place of nodes, and a sequence number picks one of a share's.

use super::{Rules, Source};
use uniflake_format::error::{Result, bail};
use uniflake_format::hash::mix;
use uniflake_format::layout::Layout;

pub(super) const KEY: &str = "uniqid";
const TICK_US: u64 = 2000;
/// How many shares there are of each width, the widest first. Every machine must agree on this.
const CLASSES: [(u64, u64); 3] = [(8, 64), (32, 15), (984, 1)];

/// The rules of the short uniqids that go with these snowflakes.
pub fn rules(snowflakes: &Rules) -> Result<Rules> {
    let layout = Layout::new(0, TICK_US / 1000, &[("time", 41), ("share", 10), ("sequence", 6)])?;
    if let Source::Set(node) = snowflakes.source
        && node >= layout.node_count()
    {
        bail!(
            Config,
            "uniqid's 13 characters hold nodes up to 1023, not {node}; pass more_entropy"
        );
    }
    Ok(Rules { layout, has_shares: true, ..snowflakes.clone() })
}

/// How many microseconds of each tick a share has.
#[inline]
pub(super) fn width(share: u64) -> u64 {
    place(share).1
}

/// The position of a share's first microsecond among those of all shares, and its width.
#[inline]
fn place(share: u64) -> (u64, u64) {
    let (mut offset, mut rest) = (0, share);
    for (count, width) in CLASSES {
        if rest < count {
            return (offset + rest * width, width);
        }
        (offset, rest) = (offset + count * width, rest - count);
    }
    unreachable!("there are 1,024 shares")
}

/// The microsecond that an ID of this layout stands for. No two IDs have the same one, and those
/// of one share keep their order.
pub fn microsecond(rules: &Rules, id: u64) -> u64 {
    let geometry = rules.geometry();
    let (tick, (offset, width)) = (geometry.tick_of(id), place(geometry.node_of(id)));
    // A narrow share uses only the last sequence numbers.
    let nth = geometry.sequence_of(id) + width - rules.layout.ids_per_tick();
    // All shares move by the same amount in each tick, so that the last digits vary.
    let first = (offset + mix(tick) % TICK_US) % TICK_US;
    let wrapped = (first + width).saturating_sub(TICK_US);
    tick * TICK_US + if nth < wrapped { nth } else { first + nth - wrapped }
}
