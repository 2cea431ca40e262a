//! A stream's file, and what a process needs in order to draw from it.

use std::ops::Range;

use super::Rules;
use super::table::{Row, Table};
use crate::{Atomic, FileIdentity, StateAccess, Words};
use uniflake_format::error::Result;

/// The words of a stream's file. The numbers are part of its format. The first six only grow.
#[derive(Clone, Copy, Debug)]
pub enum Word {
    /// The last ID issued, or the last ID of a tick that is closed.
    Last = 0,
    /// Shaped like an ID: the node to use, and the tick at which its use ends.
    Permit = 1,
    /// No permit ends past this tick. It is on disk, or on its way there.
    Ceiling = 2,
    /// A ceiling that is known to be on disk.
    Synced = 3,
    /// The stream's latest gap of over a day: it has used no tick from this one...
    GapStart = 4,
    /// ...up to this one. Its first ID ends a gap too.
    GapEnd = 5,
    /// The [`FileIdentity`] under which these words were written.
    Identity = 6,
    /// A random number, drawn once.
    Seed = 7,
    /// Shaped like the permit: the leased node, and the tick at which the lease ends. 0 for none.
    Lease = 8,
    /// The tick from which the lease should be renewed.
    RenewAt = 9,
    /// When the caller who is now at the store set out, or 0.
    RefillStartedMs = 10,
    /// The `written_ms` of the store's marker when the last lease was granted.
    MarkerWrittenMs = 11,
}

/// A stream's file.
pub trait StreamFile: Words {
    /// The identity that the file has now.
    fn identity(&self) -> FileIdentity;
    /// Puts the words on disk.
    fn sync(&self) -> Result<()>;
    /// False once the file has been deleted or replaced.
    fn is_in_place(&self) -> bool;

    /// One of its words.
    #[inline]
    fn word(&self, word: Word) -> &Self::Atomic {
        self.word_at(word as usize)
    }

    /// A random number that names the stream in the machine's table. A copy of the file has another.
    fn holder(&self) -> u64 {
        self.word(Word::Seed).get() ^ self.word(Word::Identity).get()
    }
}

/// What a process has learnt from the directory's other streams, on opening one.
#[derive(Clone, Debug, Default)]
pub struct Start {
    /// It draws no tick below this one.
    pub floor: u64,
    /// Ticks that were used while the clock was far ahead. They are skipped when it gets there.
    pub used: Vec<Range<u64>>,
    /// The floor that was given up, because no lease could reach it.
    pub out_of_reach: Option<u64>,
}

/// One process's open stream.
pub trait Stream: StreamFile + StateAccess {
    /// The stream's rules.
    fn rules(&self) -> &Rules;
    /// What was learnt on opening it.
    fn start(&self) -> &Start;
    /// Raises the end of this holder's row for `node` to at least `end_ms`.
    fn write_row(&self, node: u64, holder: u64, end_ms: u64) -> Result<()>;
    /// The machine's rows for `node`.
    fn read_table(&self, node: u64) -> Result<Table>;
    /// Names a row, or else the place of all rows for `node`, in an error.
    fn describe(&self, node: u64, row: Option<&Row>) -> String;

    /// The tick that the clock is in.
    fn clock_tick(&self) -> u64 {
        self.rules().geometry().tick_at(self.now_us() / 1000)
    }

    /// Makes sure that nothing more is issued before `tick`.
    fn close_below(&self, tick: u64) {
        close_below(self, self.rules(), tick);
    }
}

pub(super) fn close_below(file: &(impl StreamFile + ?Sized), rules: &Rules, tick: u64) {
    let geometry = rules.geometry();
    let (word, closed) =
        (file.word(Word::Last), geometry.last_in(tick.clamp(1, geometry.end_tick()) - 1));
    // A tick that is full needs no closing, and its last ID shows that a burst is under way.
    if word.get() | geometry.placed_node(u64::MAX) < closed {
        word.raise(closed);
    }
}
