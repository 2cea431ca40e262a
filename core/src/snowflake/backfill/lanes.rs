//! Choosing IDs for past times. Pure functions.
//!
//! A job that was killed asks again for times that it has passed, and nobody knows which of the
//! earlier IDs it stored. So the sequence numbers of every tick are divided into lanes: half of
//! them, then a quarter, and so on. Each lane only moves forward in time, and a row goes into the
//! first that has not yet passed it. That needs one word for each lane, however large the table is.

use std::ops::RangeInclusive;

use crate::format::layout::Geometry;
use crate::hash::mix;

pub(super) const MAX_LANES: usize = 16;

/// For each lane, how many of its places lie before the first free one, counted from the epoch.
pub(super) type Marks = [u64; MAX_LANES];

/// A range of the sequence numbers.
#[derive(Clone, Copy)]
pub(super) struct Lane {
    first: u64,
    pub width: u64,
}

pub(super) fn lanes(geometry: &Geometry) -> impl Iterator<Item = Lane> {
    let (size, last) =
        (geometry.max_sequence() + 1, geometry.sequence_bits.min(MAX_LANES as u32 - 1));
    (0..=last).map(move |at| Lane { first: size - (size >> at), width: size >> (at + 1).min(last) })
}

/// The ticks that a row's ID may have: from the row's own, for less than a second.
fn ticks_for(geometry: &Geometry, unix_ms: u64) -> RangeInclusive<u64> {
    let (own, last) = (geometry.tick_at(unix_ms), geometry.tick_at(unix_ms + 999));
    let last = last.min(geometry.end_tick() - 1);
    // A tick that began in the second before would put the ID there.
    let is_early = geometry.time_of(own) / 1000 < unix_ms / 1000;
    (own + u64::from(is_early)).min(last)..=last
}

/// An ID without its node, for a row at this time. `None` if every lane has passed it.
pub(super) fn place(geometry: &Geometry, marks: &mut Marks, unix_ms: u64) -> Option<u64> {
    let (first_tick, last_tick) = ticks_for(geometry, unix_ms).into_inner();
    lanes(geometry).zip(marks).find_map(|(Lane { first, width }, mark)| {
        // As in a live stream, starting at 0 would put every ID in one shard of `id % n`. The
        // first place of all is left out, because it could give the ID 0.
        let start = (first_tick * width + (mix(first_tick) & (width - 1) >> 2)).max(1);
        let place = if *mark <= first_tick * width { start } else { *mark };
        (place / width <= last_tick).then(|| {
            *mark = place + 1;
            geometry.first_in(place / width) | (first + place % width) << geometry.sequence_shift
        })
    })
}
