//! A counter's blocks, shared by a machine's processes.
//!
//! A store hands out disjoint blocks in increasing order, so every bound here only grows. A
//! block's start is always published before its end, and a stale reader finds an empty range.

use std::ops::Range;

use super::loss::History;
use super::{CounterRow, CounterStore, counter_ran_out, unknown_counter};
use crate::{Atomic, FileIdentity, MAX_ID, StateAccess, refill};
use uniflake_format::error::{Error, Result, bail};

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
    /// A hash of the run of the server that the last block came from.
    Server = 14,
}

/// One of the words.
pub fn word<S: StateAccess>(state: &S, which: CounterWord) -> &S::Atomic {
    state.word_at(which as usize)
}

/// What the machine knows of the counter's past.
#[inline]
pub fn history<S: StateAccess>(state: &S) -> History<'_, S::Atomic> {
    History { seen: word(state, CounterWord::Seen), lost: word(state, CounterWord::Lost) }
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
    name: &str,
    need: u64,
) -> Result<()> {
    let (row, known_end) = read_row(state, store, name)?;
    if row.step == 1 {
        return Ok(());
    }
    let now_ms = state.now_us() / 1000;
    let lasted_ms = now_ms.saturating_sub(word(state, CounterWord::FetchedMs).get());
    let step = next_step(word(state, CounterWord::Step).get(), row.step, lasted_ms);
    let block = take(state, store, &row, step.max(need), known_end)?;
    word(state, CounterWord::Step).set(step);
    word(state, CounterWord::FetchedMs).set(now_ms);
    word(state, CounterWord::SpareStart).raise(block.start);
    word(state, CounterWord::SpareEnd).raise(block.end);
    Ok(())
}

/// Takes `count` IDs for the caller alone. `None` if the counter is no longer strict.
pub fn fetch_strict(
    state: &impl StateAccess,
    store: &mut dyn CounterStore,
    name: &str,
    count: u64,
) -> Result<Option<Range<u64>>> {
    let (row, known_end) = read_row(state, store, name)?;
    (row.step == 1).then(|| take(state, store, &row, count, known_end)).transpose()
}

/// The counter's row, and the end of what the store had given this machine before it was read.
/// Fails if the store is behind that, or was and has not been recovered.
fn read_row(
    state: &impl StateAccess,
    store: &mut dyn CounterStore,
    name: &str,
) -> Result<(CounterRow, u64)> {
    let history = history(state);
    // The oldest files record their blocks only in `SpareEnd`.
    let known_end = history.seen.get().max(word(state, CounterWord::SpareEnd).get());
    let row = store.counters(Some(name))?.pop();
    let row = row.ok_or_else(|| history.failed(known_end, unknown_counter(name)))?.checked()?;
    history.require_recovered(name, || {
        // Blocks from before the recovery may overlap what others were given.
        drop_blocks(state);
        store.recovered_past(&row.name)
    })?;
    if (row.max_id as u64) < known_end {
        // A replica that merely lags has lost nothing, and refuses this write.
        store.add(&row.name, 0)?;
        return Err(found_behind(state, name, known_end));
    }
    word(state, CounterWord::RowStep).set(row.step as u64);
    if row.step == 1 {
        // What is left of earlier blocks would break the order.
        drop_blocks(state);
    }
    Ok((row, known_end))
}

fn drop_blocks(state: &impl StateAccess) {
    word(state, CounterWord::Next).raise(word(state, CounterWord::SpareEnd).get());
}

fn found_behind(state: &impl StateAccess, name: &str, known_end: u64) -> Error {
    let refusal = history(state).found_behind(name, known_end);
    drop_blocks(state);
    refusal
}

/// A block of `size`, or of what is left before 2^63 - 1.
fn take(
    state: &impl StateAccess,
    store: &mut dyn CounterStore,
    row: &CounterRow,
    size: u64,
    known_end: u64,
) -> Result<Range<u64>> {
    let size = size.min(MAX_ID - row.max_id as u64);
    let end = if size == 0 { None } else { store.add(&row.name, size)? };
    let end = end.ok_or_else(|| counter_ran_out(&row.name))?;
    // Behind a pooler, the server may have changed since the row was read.
    if end.saturating_sub(size) < known_end {
        return Err(found_behind(state, &row.name, known_end));
    }
    history(state).seen.raise(end);
    match end.checked_sub(size) {
        // An existing row may start at 0, which is no ID.
        Some(start) => Ok(start.max(1)..end),
        None => bail!(Store, "the counter's max_id was lowered while it was in use"),
    }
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
