//! Which ticks a stream's file says that it has used, after a reboot or a wrong clock too.
//!
//! The last ID never goes back. When a clock that was far ahead returns, the file is sealed, and a
//! new one carries the stream on from the gap that the jump left.

use std::ops::Range;

use super::permit::PATIENCE_MS;
use super::rules::DAY_MS;
use super::words::close_below;
use super::{Rules, StreamFile, Word};
use crate::Atomic;
use uniflake_format::error::Result;

/// False after a reboot and in a copy, until the file has been recovered.
pub fn is_current(file: &impl StreamFile) -> bool {
    file.identity().matches(file.word(Word::Identity).get())
}

/// Makes a file fit for use when it is new, after a reboot, and in a copy.
///
/// It needs no lock. The words are read before the identity, so a caller who comes late finds the
/// work done, or repeats it to no effect.
pub fn recover(file: &impl StreamFile, rules: &Rules, random: u64) {
    let ceiling = file.word(Word::Ceiling).get();
    let of_lease = [Word::Lease, Word::MarkerWrittenMs].map(|word| (word, file.word(word).get()));
    if is_current(file) {
        return;
    }
    // The last ID on disk may be stale, but nothing was issued at or past the ceiling.
    close_below(file, rules, ceiling);
    // The original of a copy may still be using the lease.
    for (word, stale) in of_lease {
        file.word(word).replace(stale, 0);
    }
    file.word(Word::Seed).replace(0, random);
    file.word(Word::Identity).set(file.identity().word());
}

/// Whether the words could have come from these rules.
pub fn is_plausible(file: &impl StreamFile, rules: &Rules) -> bool {
    let (geometry, end) = (rules.geometry(), rules.geometry().end_tick());
    // Each is read before the one that is written ahead of it.
    let may_be_new = !is_current(file);
    let [last, permit, synced, ceiling, gap_start, gap_end, lease] = {
        use Word::{Ceiling, GapEnd, GapStart, Last, Lease, Permit, Synced};
        [Last, Permit, Synced, Ceiling, GapStart, GapEnd, Lease].map(|word| file.word(word).get())
    };
    let is_closed = geometry.sequence_of(last) == geometry.max_sequence();
    geometry.tick_of(last.max(lease)) <= end
        && ceiling.max(gap_start).max(gap_end) <= end + rules.span_ticks()
        && synced.max(geometry.tick_of(permit)) <= ceiling
        && (is_closed || geometry.tick_of(last) < ceiling || (last == 0 && may_be_new))
}

/// Records a jump of over a day to `tick`. The ticks below it must be closed already, so that
/// nothing can be issued between the ceiling and there.
pub(super) fn record_gap(file: &impl StreamFile, rules: &Rules, tick: u64) -> Result<()> {
    let ceiling = file.word(Word::Ceiling).get();
    if ceiling != 0 {
        if tick <= ceiling + rules.ticks(DAY_MS) {
            return Ok(());
        }
        // The start is synced before the end is raised, or a power cut could mark used ticks unused.
        file.word(Word::GapStart).raise(ceiling);
        file.sync()?;
    }
    // A ceiling that reached the disk before this would hide the gap, and the way back with it.
    file.word(Word::GapEnd).raise(tick);
    file.sync()
}

/// Whether the clock is far behind the last ID, and back in the gap before it.
#[inline]
pub(super) fn has_clock_returned(file: &impl StreamFile, rules: &Rules, clock_tick: u64) -> bool {
    rules.is_far(rules.geometry().tick_of(file.word(Word::Last).get()), clock_tick)
        && clock_tick > 0
        // A wait that the jump cut short has left the gap's start that much further ahead.
        && clock_tick + rules.reach_ticks() + rules.ticks(PATIENCE_MS) >= file.word(Word::GapStart).get()
        && clock_tick + rules.reach_ticks() < file.word(Word::GapEnd).get()
}

/// Ends the use of a file, by giving it a last ID that no permit reaches.
pub fn seal(file: &impl StreamFile, rules: &Rules) {
    file.word(Word::Last).raise(rules.geometry().last_in(rules.geometry().end_tick()));
}

/// Whether the file has been sealed.
pub fn is_sealed(file: &impl StreamFile, rules: &Rules) -> bool {
    rules.geometry().tick_of(file.word(Word::Last).get()) >= rules.geometry().end_tick()
}

/// Whether the file is sealed, or will be by whoever opens a stream next.
pub fn is_over(file: &impl StreamFile, rules: &Rules, clock_tick: u64) -> bool {
    is_sealed(file, rules) || has_clock_returned(file, rules, clock_tick)
}

/// The ticks that a stream may have used: all below the first result, and those in the range.
/// The range is empty unless the file is over.
pub fn used_ticks(file: &impl StreamFile, rules: &Rules, clock_tick: u64) -> (u64, Range<u64>) {
    let (is_over, is_current) = (is_over(file, rules, clock_tick), is_current(file));
    // Each is read before the one that is raised ahead of it.
    let [last, ceiling, gap_end, gap_start] =
        [Word::Last, Word::Ceiling, Word::GapEnd, Word::GapStart].map(|word| file.word(word).get());
    if is_over {
        return (gap_start, gap_end..ceiling);
    }
    let end = if is_current { ceiling.min(rules.geometry().tick_of(last) + 1) } else { ceiling };
    (end.max(gap_start), 0..0)
}
