//! The state file of a back-fill: how far each lane has got, shared and crash-safe.

use std::sync::atomic::AtomicU64;

use super::lanes::{MAX_LANES, Marks, lanes};
use crate::error::{Result, bail};
use crate::format::layout::Geometry;
use crate::protocol::Atomic;
use crate::state::{self, Header, StateDir, StateFile};

/// How much of the rows' time one sync covers. After a reboot, each lane skips up to this much.
const SPAN_MS: u64 = 86_400_000;

// The words, which are part of the file's format. Each of the first three names a word for each lane.
const MARK: usize = 0;
/// A lane's ceiling, on disk or on its way there.
const PENDING_CEILING: usize = MAX_LANES;
/// Places below this may be given, since a ceiling at least as high is on disk.
const DURABLE_CEILING: usize = 2 * MAX_LANES;
const PLACE: usize = 3 * MAX_LANES;
const IDENTITY: usize = PLACE + 1;

pub(super) struct MarksFile {
    file: StateFile,
    geometry: Geometry,
}

impl MarksFile {
    /// Nothing more is given in the tick of `after`, or before it.
    pub fn open(dir: &StateDir, geometry: Geometry, node: u64, after: Option<u64>) -> Result<Self> {
        let key = geometry.key();
        let (name, subject) =
            (format!("backfill-{key}-{node}.state"), format!("backfill {key} {node}"));
        let marks =
            Self { file: StateFile::open(dir, &name, &Header::new(1, &subject))?, geometry };
        let identity = marks.file.identity();
        let is_current = identity.matches_both(marks.word(PLACE).get(), marks.word(IDENTITY).get());
        for (at, lane) in lanes(&geometry).enumerate() {
            let (mark, ceiling) = (marks.word(MARK + at), marks.word(PENDING_CEILING + at).get());
            if mark.get().max(ceiling) > geometry.end_tick() * lane.width {
                return Err(state::damaged(marks.file.path()));
            }
            // After a reboot or in a copy, the marks may be older than the IDs that were given.
            if !is_current {
                mark.raise(ceiling);
            }
            mark.raise(after.map_or(0, |after| (geometry.tick_of(after) + 1) * lane.width));
        }
        marks.word(IDENTITY).set(identity.word());
        marks.word(PLACE).set(identity.place);
        Ok(marks)
    }

    fn word(&self, index: usize) -> &AtomicU64 {
        &self.file.words()[index]
    }

    /// Has `plan` move a copy of the marks forward, and keeps the result. It is called again if
    /// another thread or process has moved one of the same marks meanwhile.
    pub fn advance(&self, mut plan: impl FnMut(&mut Marks) -> Result<()>) -> Result<()> {
        loop {
            let before: Marks = std::array::from_fn(|at| self.word(MARK + at).get());
            let mut after = before;
            plan(&mut after)?;
            let mut moved = (0..MAX_LANES).filter(|&at| after[at] != before[at]);
            if moved.all(|at| self.word(MARK + at).replace(before[at], after[at])) {
                return self.raise_ceilings(&before, &after);
            }
        }
    }

    fn raise_ceilings(&self, before: &Marks, after: &Marks) -> Result<()> {
        let span_ticks = SPAN_MS / self.geometry.tick_ms;
        for (at, lane) in lanes(&self.geometry).enumerate() {
            if after[at] == before[at] || after[at] <= self.word(DURABLE_CEILING + at).get() {
                continue;
            }
            let end_tick = (after[at] / lane.width + span_ticks).min(self.geometry.end_tick());
            self.word(PENDING_CEILING + at).raise(end_tick * lane.width);
            self.file.sync()?;
            if !self.file.is_in_place() {
                bail!(
                    State,
                    "{} was deleted during the back-fill; start again, with the largest \
                     back-filled ID that has been stored as `after`",
                    self.file.path().display()
                );
            }
            self.word(DURABLE_CEILING + at).raise(end_tick * lane.width);
        }
        Ok(())
    }
}
