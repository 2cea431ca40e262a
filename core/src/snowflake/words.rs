//! The shared words through which a stream's processes agree on who gets which ID.

use super::lease;
use crate::error::Result;
use crate::format::layout::{Geometry, Layout};
use crate::state::{Atomic, StateAccess};

/// How far past the tick in use the ceiling is raised.
const SPAN_MS: u64 = 3000;
/// Nothing but its word keeps a microsecond with no node unique, so it stays near the clock.
const LONE_MICRO_LEAD_MS: u64 = 10;

/// The host of a generator.
pub(crate) trait StreamAccess: StateAccess {
    fn plan(&self) -> &Plan;
    /// The node that this process has claimed, in its place in an ID. A leased one needs no claim.
    fn claimed_node(&self) -> Option<u64>;
    /// Puts the words on disk. False if the file's path no longer leads to it.
    fn sync(&self) -> Result<bool>;

    #[inline]
    fn cell(&self, cell: StreamWord) -> &Self::Atomic {
        self.word(cell as usize)
    }
}

/// The words of a generator's state file. The numbers are part of the file's format.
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
    /// A hash of the setting that `Grant` came from.
    NodeChoice = 10,
    /// The `max_lead_ms` of the file's users.
    LeadMs = 11,
    /// A hash of the state directory's position, which outlives the directory.
    DirIdentity = 12,
    /// When the clock will have caught up with a ceiling that had to be skipped, or 0.
    ResumeMs = 13,
}

/// The checked settings that the protocol follows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Plan {
    pub layout: Layout,
    pub lead_ms: u64,
    pub lead_ticks: u64,
    pub span_ticks: u64,
    /// Whether the node is this machine's alone, set by hand or leased.
    pub owns_node: bool,
    pub terms: Option<lease::Terms>,
}

impl Plan {
    pub fn new(layout: Layout, lead_ms: u64, owns_node: bool, terms: Option<lease::Terms>) -> Self {
        let tick_ms = layout.tick_ms();
        let (lead_ticks, span_ticks) = (lead_ms / tick_ms, SPAN_MS.div_ceil(tick_ms));
        Self { layout, lead_ms, lead_ticks, span_ticks, owns_node, terms }
    }

    #[inline]
    pub fn geometry(&self) -> &Geometry {
        &self.layout.geometry
    }

    pub fn micro_lead_us(&self) -> u64 {
        1000 * if self.owns_node { self.lead_ms } else { self.lone_micro_lead_ms() }
    }

    pub fn lone_micro_lead_ms(&self) -> u64 {
        self.lead_ms.min(LONE_MICRO_LEAD_MS)
    }
}

/// Makes sure that nothing more is issued at or before `tick`.
pub(crate) fn close_through(stream: &impl StreamAccess, tick: u64) {
    let geometry = stream.plan().geometry();
    let tick = tick.min(geometry.end_tick() - 1);
    stream.cell(StreamWord::Last).raise(geometry.last_in(tick));
    stream.cell(StreamWord::LastMicro).raise(geometry.time_of(tick + 1) * 1000 - 1);
}
