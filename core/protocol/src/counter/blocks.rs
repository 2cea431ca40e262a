//! A counter's blocks, shared by a machine's processes.
//!
//! A store hands out disjoint blocks in increasing order, so every bound here only grows. A
//! block's start is always published before its end, and a stale reader finds an empty range.

use std::ops::Range;

use super::{CounterRow, CounterStore, Guard, History, counter_ran_out, unknown_counter};
use crate::{Atomic, FileIdentity, MAX_ID, StateAccess, refill};
use uniflake_format::error::{Result, bail};

/// The adaptive step, with the figures of Meituan's Leaf.
const MAX_STEP: u64 = 1_000_000;
const GROW_WITHIN_MS: u64 = 15 * 60 * 1000;
const SHRINK_AFTER_MS: u64 = 30 * 60 * 1000;

/// The words of a counter's state file. The numbers are part of the file's format.
#[derive(Clone, Copy)]
pub enum CounterWord {
    /// The next ID to issue.
    Next = 0,
    /// The end of the current block.
    End = 1,
    /// The ID from which the following block should be fetched.
    FetchAt = 2,
    /// The start of the following block.
    SpareStart = 3,
    /// Its end.
    SpareEnd = 4,
    /// The size of the last block fetched, by the adaptive rule.
    Step = 5,
    /// When it was fetched.
    FetchedMs = 6,
    /// When the caller who is now at the store set out, or 0.
    RefillStartedMs = 7,
    /// The step in the counter's row, or 0 before it has been read.
    RowStep = 8,
    /// The place of the [`FileIdentity`] under which these words were written.
    Place = 9,
    /// The size of the current block.
    Size = 10,
    /// The word of that identity, or 0.
    Identity = 11,
    /// The first word of the [`History`].
    Seen = 12,
    /// The second.
    Lost = 13,
    /// The third.
    Born = 15,
}

/// One of the words.
pub fn word<S: StateAccess>(state: &S, which: CounterWord) -> &S::Atomic {
    state.word_at(which as usize)
}

/// What the machine knows of the counter's past.
#[inline]
pub fn history<S: StateAccess>(state: &S) -> History<'_, S::Atomic> {
    let [seen, lost, born] =
        [CounterWord::Seen, CounterWord::Lost, CounterWord::Born].map(|it| word(state, it));
    History { seen, lost, born }
}

/// Drops the blocks of a file that has been rebooted or copied: what was issued from them may not
/// have reached the disk. The words are read before the identity, so a caller who comes late
/// leaves the new blocks alone.
pub fn recover(state: &impl StateAccess, identity: FileIdentity) {
    let stale: [u64; CounterWord::Size as usize + 1] =
        std::array::from_fn(|index| state.word_at(index).get());
    let [place, recorded] = [CounterWord::Place, CounterWord::Identity].map(|it| word(state, it));
    if identity.matches_both(place.get(), recorded.get()) {
        return;
    }
    for index in (0..stale.len()).filter(|&index| index != CounterWord::Place as usize) {
        state.word_at(index).replace(stale[index], 0);
    }
    recorded.set(identity.word());
    place.set(identity.place);
}

/// Whether the words could have come from this protocol.
pub fn is_plausible(state: &impl StateAccess) -> bool {
    let [next, end, spare_end] = [CounterWord::Next, CounterWord::End, CounterWord::SpareEnd]
        .map(|which| word(state, which).get());
    next <= spare_end
        && end <= spare_end
        && spare_end <= MAX_ID
        && history(state).seen.get().max(history(state).lost.get()) <= MAX_ID
        && (end == 0 || word(state, CounterWord::Next).get() != 0)
}

/// Whether each call goes to the store, because the counter was created with `block=1`.
pub fn is_strict(state: &impl StateAccess) -> bool {
    word(state, CounterWord::RowStep).get() == 1
}

/// Up to `want` IDs from the current block, unless there is something to see to first.
#[inline]
pub fn attempt(state: &impl StateAccess, want: u64, does_upkeep: bool) -> Option<Range<u64>> {
    loop {
        let next = word(state, CounterWord::Next).get();
        let end = word(state, CounterWord::End).get();
        if next >= end || (does_upkeep && next >= word(state, CounterWord::FetchAt).get()) {
            return None;
        }
        let taken = next..end.min(next + want);
        if word(state, CounterWord::Next).replace(next, taken.end) {
            return Some(taken);
        }
    }
}

/// Up to `want` IDs, waiting as needed. `None` once the counter turns out to be strict.
pub fn draw(state: &impl StateAccess, want: u64, timeout_ms: u64) -> Result<Option<Range<u64>>> {
    let mut waited_us = 0;
    let has_loss = || history(state).has_loss();
    let is_dry = || {
        word(state, CounterWord::Next).get() >= word(state, CounterWord::SpareEnd).get()
            || has_loss()
    };
    while !is_strict(state) {
        if let Some(taken) = attempt(state, want, false) {
            fetch_ahead(state, taken.end, timeout_ms);
            // A store that has lost this block is giving its IDs to others.
            if !has_loss() {
                return Ok(Some(taken));
            }
        }
        if has_loss() || !use_spare(state) {
            refill::wait_for(
                state,
                CounterWord::RefillStartedMs as usize,
                want,
                timeout_ms,
                &mut waited_us,
                is_dry,
            )?;
        }
    }
    Ok(None)
}

/// Makes the spare block current, if the current one is used up. True if there is more to try.
fn use_spare(state: &impl StateAccess) -> bool {
    let next = word(state, CounterWord::Next).get();
    if next < word(state, CounterWord::End).get() {
        return true;
    }
    // The end first: a start from a later block is then at or past it.
    let end = word(state, CounterWord::SpareEnd).get();
    let start = word(state, CounterWord::SpareStart).get();
    if start >= end || next >= end {
        // A start without its end belongs to a caller who is about to finish, or was killed.
        word(state, CounterWord::Next).raise(end);
        return false;
    }
    word(state, CounterWord::Size).set(end - start);
    word(state, CounterWord::FetchAt).raise(start + (end - start) / 10);
    word(state, CounterWord::Next).raise(start);
    word(state, CounterWord::End).raise(end);
    true
}

/// Fetches the following block once a tenth of this one is used, and after a failure again at
/// each further tenth.
fn fetch_ahead(state: &impl StateAccess, next: u64, timeout_ms: u64) {
    let due = word(state, CounterWord::FetchAt).get();
    let pause = word(state, CounterWord::Size).get().div_ceil(10);
    let end = word(state, CounterWord::End).get();
    let is_mine = next > due
        && word(state, CounterWord::FetchAt).replace(due, next.saturating_add(pause).min(end));
    if is_mine && word(state, CounterWord::SpareEnd).get() <= end {
        refill::ahead(state, CounterWord::RefillStartedMs as usize, 1, timeout_ms);
    }
}

/// Takes a block of at least `need` IDs from the store, and makes it the spare.
pub fn fetch(
    state: &impl StateAccess,
    store: &mut dyn CounterStore,
    guard: Guard,
    need: u64,
) -> Result<()> {
    let now_ms = state.now_us() / 1000;
    let lasted_ms = now_ms.saturating_sub(word(state, CounterWord::FetchedMs).get());
    let mut step = word(state, CounterWord::Step).get();
    let block = take(state, store, guard, |row| {
        step = next_step(step, row.step, lasted_ms);
        (row.step != 1).then_some(step.max(need))
    })?;
    if let Some(block) = block {
        word(state, CounterWord::Step).set(step);
        word(state, CounterWord::FetchedMs).set(now_ms);
        word(state, CounterWord::SpareStart).raise(block.start);
        word(state, CounterWord::SpareEnd).raise(block.end);
    }
    Ok(())
}

/// Takes `count` IDs for the caller alone. `None` if the counter is no longer strict.
pub fn fetch_strict(
    state: &impl StateAccess,
    store: &mut dyn CounterStore,
    guard: Guard,
    count: u64,
) -> Result<Option<Range<u64>>> {
    take(state, store, guard, |row| (row.step == 1).then_some(count))
}

/// A block of the size that `size_for` gives the counter's row, or of what is left before 2^63 - 1.
fn take(
    state: &impl StateAccess,
    store: &mut dyn CounterStore,
    guard: Guard,
    size_for: impl FnOnce(&CounterRow) -> Option<u64>,
) -> Result<Option<Range<u64>>> {
    let history = history(state);
    // The oldest files record their blocks only in `SpareEnd`.
    history.seen.raise(word(state, CounterWord::SpareEnd).get());
    let seen = history.seen.get();
    let row = store.counters(Some(guard.name))?.pop().map(CounterRow::checked).transpose()?;
    // An existing table may ignore case, so the row's own spelling names the record.
    let guard = Guard { name: row.as_ref().map_or(guard.name, |row| &row.name), ..guard };
    let name = guard.name;
    let drop_blocks =
        || word(state, CounterWord::Next).raise(word(state, CounterWord::SpareEnd).get());
    let block = guard.run(store, &history, drop_blocks, |store| {
        let row = row.as_ref().ok_or_else(|| unknown_counter(name))?;
        if (row.max_id as u64) < seen {
            // A replica that merely lags has lost nothing, and refuses this write.
            store.add(name, 0)?;
            return Err(history.found_behind(name, seen));
        }
        word(state, CounterWord::RowStep).set(row.step as u64);
        if row.step == 1 {
            // What is left of earlier blocks would break the order.
            drop_blocks();
        }
        let Some(size) = size_for(row) else { return Ok(None) };
        let size = size.min(MAX_ID - row.max_id as u64);
        let end = if size == 0 { None } else { store.add(name, size)? };
        let end = end.ok_or_else(|| counter_ran_out(name))?;
        match end.checked_sub(size) {
            // Behind a pooler, the server may have changed since the row was read.
            start if start.unwrap_or(0) < seen => Err(history.found_behind(name, seen)),
            // An existing row may start at 0, which is no ID.
            Some(start) => Ok(Some(start.max(1)..end)),
            None => bail!(Store, "the counter's max_id was lowered while it was in use"),
        }
    })?;
    block.iter().for_each(|block| history.seen.raise(block.end));
    Ok(block)
}

fn next_step(last: u64, row_step: i64, lasted_ms: u64) -> u64 {
    let adapted = match lasted_ms {
        ..GROW_WITHIN_MS if last <= MAX_STEP / 2 => last * 2,
        SHRINK_AFTER_MS.. => last / 2,
        _ => last.min(MAX_STEP),
    };
    adapted.max(row_step as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_step_adapts_to_how_long_a_block_lasted() {
        let minutes = |count: u64| count * 60_000;
        assert_eq!(next_step(0, 1000, 0), 1000);
        assert_eq!(next_step(1000, 1000, minutes(15) - 1), 2000);
        assert_eq!(next_step(4000, 1000, minutes(15)), 4000);
        assert_eq!(next_step(4000, 1000, minutes(30)), 2000);
        assert_eq!(next_step(1000, 1000, minutes(30)), 1000);
        assert_eq!(next_step(500_000, 1000, 0), 1_000_000);
        assert_eq!(next_step(512_000, 1000, 0), 512_000);
        assert_eq!(next_step(2_000_000, 2_000_000, 0), 2_000_000);
    }
}
