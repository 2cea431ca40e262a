//! The shared words through which a stream's processes agree on who gets which ID.

use std::sync::atomic::AtomicU64;

use super::Config;
use crate::error::Result;
use crate::state::{Atomic, FileIdentity, StateAccess};

/// The words of a stream's state file. The numbers are part of the file's format. Version 0.1.0
/// knows those up to `ResumeMs`, and leaves the others as it finds them.
#[derive(Clone, Copy)]
pub(crate) enum StreamWord {
    /// The last ID issued, or the last ID of a tick that is closed. It only grows.
    Last = 0,
    /// The same for the 13-character uniqid, in microseconds since 1970.
    LastMicro = 1,
    /// Shaped like an ID: the node to use, and the tick at which its use ends. 0 for none.
    Grant = 2,
    /// Ticks below this one may be issued, since a ceiling at least as high is on disk.
    DurableCeiling = 3,
    /// The ceiling, on disk or on its way there.
    PendingCeiling = 4,
    /// The tick from which the lease should be renewed.
    RenewAt = 5,
    /// The clock's tick when a caller last moved on while the clock was behind.
    Paced = 6,
    /// When the caller who is now at the store set out, or 0.
    RefillStartedMs = 7,
    /// The length of the current lease.
    LeaseMs = 8,
    /// A hash of the boot, device and inode in which these words are current.
    FileIdentity = 9,
    /// A hash of the setting that `Grant` came from, or 0 while the file is being set up.
    NodeChoice = 10,
    /// The `max_lead_ms` of the file's users.
    LeadMs = 11,
    /// A hash of the file's position, which stays the same if its directory is made anew.
    DirIdentity = 12,
    /// When the clock will have caught up with ticks that had to be skipped, or 0.
    ResumeMs = 13,
    /// The file's birth time, as a `Detail` of `FileIdentity`.
    FileBirth = 14,
    /// The store's user and schema, as a `Detail` of `NodeChoice`.
    StoreUser = 15,
    /// A leased stream skips the ticks below this one, unless no lease can reach it.
    OrderFloor = 16,
    /// The latest time for which any process of the stream has reserved the node.
    NodeReservedMs = 17,
    /// The same for the directory's share of microseconds. Only the main file uses it.
    ShareReservedMs = 18,
    /// The `written_ms` of the store's marker when the last lease was granted.
    MarkerWrittenMs = 19,
    /// When a store that is closed to newcomers will open, by this machine's clock.
    StoreOpensMs = 20,
    /// A number that names the store, whatever its address, or 0 until the first lease.
    StoreId = 21,
}

/// How far one process may go before it checks its claims again. See `reservation.rs`.
#[derive(Default)]
pub(crate) struct Reservation {
    /// Shaped like an ID: the node, and the first tick that is not reserved.
    pub node: AtomicU64,
    /// The first millisecond that is not reserved, times the number of shares, plus the share.
    pub share: AtomicU64,
}

/// What drawing IDs needs of one process's open stream.
pub(crate) trait StreamAccess: StateAccess {
    fn config(&self) -> &Config;
    fn identity(&self) -> FileIdentity;
    fn reservation(&self) -> &Reservation;
    /// A word of the directory's main file, unless this stream lives in that file itself.
    fn main_word(&self, word: StreamWord) -> Option<&Self::Atomic>;
    /// Puts the words on disk. False if the file's path no longer leads to it.
    fn sync(&self) -> Result<bool>;

    #[inline]
    fn word(&self, word: StreamWord) -> &Self::Atomic {
        self.word_at(word as usize)
    }

    /// A word that all streams of the directory share.
    fn directory_word(&self, word: StreamWord) -> &Self::Atomic {
        self.main_word(word).unwrap_or_else(|| self.word(word))
    }

    /// False once the file has been taken over for other settings.
    #[inline]
    fn is_ours(&self) -> bool {
        self.word(StreamWord::NodeChoice).get() == self.config().choice_hash
            && self.word(StreamWord::LeadMs).get() == self.config().lead_ms
    }

    fn clock_tick(&self) -> u64 {
        self.config().geometry().tick_at(self.now_us() / 1000)
    }
}

/// Makes sure that nothing more is issued at or before `tick`.
pub(crate) fn close_through(stream: &impl StreamAccess, tick: u64) {
    let geometry = stream.config().geometry();
    let tick = tick.min(geometry.end_tick() - 1);
    stream.word(StreamWord::Last).raise(geometry.last_in(tick));
    stream.word(StreamWord::LastMicro).raise(geometry.time_of(tick + 1) * 1000 - 1);
}
