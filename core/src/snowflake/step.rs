//! The step: from the last ID and the clock to the next ID. Pure functions.

use crate::format::layout::Geometry;
use crate::hash::mix;

/// Consecutive IDs of one tick.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Run {
    pub first: u64,
    pub count: u64,
}

impl Run {
    #[inline]
    pub fn nth(self, geometry: &Geometry, n: u64) -> u64 {
        self.first + (n << geometry.sequence_shift)
    }

    #[inline]
    pub fn last(self, geometry: &Geometry) -> u64 {
        self.nth(geometry, self.count - 1)
    }
}

/// The ID after `last` in the same tick, if there is room.
#[inline]
pub(crate) fn within_tick(geometry: &Geometry, last: u64) -> Option<u64> {
    let has_room = !last & geometry.sequence_mask != 0;
    has_room.then(|| last + (1 << geometry.sequence_shift))
}

/// Up to `want` IDs after `last`: in the clock's tick if that is later, else in the same tick,
/// else in the next. `node` goes into a new tick's IDs.
#[inline]
pub(crate) fn next_run(
    geometry: &Geometry,
    last: u64,
    clock_tick: u64,
    node: u64,
    want: u64,
) -> Run {
    let tick = geometry.tick_of(last);
    let first = if clock_tick > tick {
        // Starting at 0 would put every ID of a slow stream in one shard of `id % n`.
        let start = mix(clock_tick) & geometry.max_sequence() >> 2;
        geometry.first_in(clock_tick) | node | start << geometry.sequence_shift
    } else {
        within_tick(geometry, last).unwrap_or(geometry.first_in(tick + 1) | node)
    };
    Run { first, count: want.min(geometry.max_sequence() - geometry.sequence_of(first) + 1) }
}

/// The first microsecond after `last`, and not before `now_us`, that leaves the remainder
/// `share` when divided by `shares`, a power of two.
#[inline]
pub(crate) fn next_micro(last: u64, now_us: u64, share: u64, shares: u64) -> u64 {
    let earliest = now_us.max(last + 1);
    earliest + (share.wrapping_sub(earliest) & (shares - 1))
}
