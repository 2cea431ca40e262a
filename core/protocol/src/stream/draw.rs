//! Drawing IDs: one compare-and-swap on the last ID, below the permit.

use super::{Stream, Word, history};
use crate::Atomic;
use uniflake_format::hash::mix;
use uniflake_format::layout::Geometry;

/// Consecutive IDs of one tick.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run {
    /// The first ID.
    pub first: u64,
    /// How many there are.
    pub count: u64,
}

impl Run {
    /// The ID at position `n`, counted from 0.
    #[inline]
    pub fn nth(self, geometry: &Geometry, n: u64) -> u64 {
        self.first + (n << geometry.sequence_shift)
    }
}

/// The ID after `last` in the same tick, if there is room. Whatever moves the last ID without a
/// permit leaves its tick full, so a tick with room was opened under one.
#[inline]
fn within_tick(geometry: &Geometry, last: u64) -> Option<u64> {
    let has_room = !last & geometry.sequence_mask != 0;
    has_room.then(|| last + (1 << geometry.sequence_shift))
}

/// The next ID of the current tick. The caller must know that the clock has not left that tick.
#[inline]
pub fn in_open_tick(stream: &impl Stream) -> Option<u64> {
    let last = stream.word(Word::Last).get();
    let next = within_tick(stream.rules().geometry(), last)?;
    stream.word(Word::Last).replace(last, next).then_some(next)
}

/// Up to `count` IDs at the time `now_us`, if they can be had without waiting.
#[inline]
pub fn at_once(stream: &impl Stream, count: u64, now_us: u64) -> Option<Run> {
    let clock_tick = stream.rules().geometry().tick_at(now_us / 1000);
    if history::has_clock_returned(stream, stream.rules(), clock_tick) {
        return None;
    }
    below_permit(stream, count, clock_tick.max(stream.start().floor)).ok()
}

/// Up to `count` IDs: in the tick `earliest` if that is later than the last ID's, else in the same
/// tick, else in the next. The error is that tick, when the permit does not cover it.
#[inline]
pub(super) fn below_permit(stream: &impl Stream, count: u64, earliest: u64) -> Result<Run, u64> {
    let geometry = stream.rules().geometry();
    loop {
        // The ticks that a permit must leave out are closed before it appears. So the last ID is
        // read first: if it is older than the permit, the swap fails.
        let last = stream.word(Word::Last).get();
        let permit = stream.word(Word::Permit).get();
        let last_tick = geometry.tick_of(last);
        let first = match within_tick(geometry, last).filter(|_| earliest <= last_tick) {
            Some(next) => next,
            None => {
                let tick = earliest.max(last_tick + 1);
                if tick >= geometry.tick_of(permit) {
                    return Err(tick);
                }
                let node = geometry.placed_node(permit);
                let is_burst = tick > earliest && geometry.placed_node(last) == node;
                let sequence = first_sequence(stream, permit, tick, is_burst);
                geometry.first_in(tick) | node | sequence << geometry.sequence_shift
            }
        };
        let count = count.min(geometry.max_sequence() - geometry.sequence_of(first) + 1);
        let run = Run { first, count };
        if stream.word(Word::Last).replace(last, run.nth(geometry, count - 1)) {
            return Ok(run);
        }
    }
}

/// A burst gets all of a tick. Otherwise it starts at random in the lowest quarter, which spreads
/// a slow stream over `id % n`, and makes two machines that share a node by mistake seldom collide.
#[inline]
fn first_sequence(stream: &impl Stream, permit: u64, tick: u64, is_burst: bool) -> u64 {
    let (rules, geometry) = (stream.rules(), stream.rules().geometry());
    if is_burst || rules.has_shares {
        return rules.layout.ids_per_tick() - rules.width(geometry.node_of(permit));
    }
    mix(stream.holder() ^ tick) & geometry.max_sequence() >> 2
}
