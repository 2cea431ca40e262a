//! The state file of a back-fill: how far each lane has got, shared and crash-safe.

use std::sync::atomic::AtomicU64;

use super::lanes::{MAX_LANES, Marks, lanes};
use super::shared::SharedMarks;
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
/// Places below this may be given, since a ceiling at least as high is on disk and in the store.
const DURABLE_CEILING: usize = 2 * MAX_LANES;
const PLACE: usize = 3 * MAX_LANES;
const IDENTITY: usize = PLACE + 1;

pub(super) struct MarksFile {
    file: StateFile,
    geometry: Geometry,
    shared: Option<SharedMarks>,
}

impl MarksFile {
    /// Nothing more is given in the tick of `after`, or before it.
    pub fn open(
        dir: &StateDir,
        geometry: Geometry,
        node: u64,
        after: Option<u64>,
        shared: Option<SharedMarks>,
    ) -> Result<Self> {
        let key = geometry.key();
        let (name, subject) =
            (format!("backfill-{key}-{node}.state"), format!("backfill {key} {node}"));
        let marks = Self {
            file: StateFile::open(dir, &name, &Header::new(1, &subject))?,
            geometry,
            shared,
        };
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
        // The file may have been used without the store, which then knows nothing of its places.
        while !marks.take_from_store(std::array::from_fn(|at| Some(marks.durable(at))))? {}
        Ok(marks)
    }

    fn word(&self, index: usize) -> &AtomicU64 {
        &self.file.words()[index]
    }

    fn durable(&self, lane: usize) -> u64 {
        self.word(DURABLE_CEILING + lane).get()
    }

    /// Has `plan` move a copy of the marks forward, and keeps the result. It is called again if
    /// another thread, process or machine has moved one of the same marks meanwhile.
    pub fn advance(&self, mut plan: impl FnMut(&mut Marks) -> Result<()>) -> Result<()> {
        loop {
            let before: Marks = std::array::from_fn(|at| self.word(MARK + at).get());
            let mut after = before;
            plan(&mut after)?;
            let mut moved = (0..MAX_LANES).filter(|&at| after[at] != before[at]);
            if self.raise_ceilings(&before, &after)?
                && moved.all(|at| self.word(MARK + at).replace(before[at], after[at]))
            {
                return Ok(());
            }
        }
    }

    /// False if another job has taken some of those places from the store meanwhile.
    fn raise_ceilings(&self, before: &Marks, after: &Marks) -> Result<bool> {
        let (span_ticks, mut ceilings) = (SPAN_MS / self.geometry.tick_ms, [None; MAX_LANES]);
        for (at, lane) in lanes(&self.geometry).enumerate() {
            let end_tick = (after[at] / lane.width + span_ticks).min(self.geometry.end_tick());
            let is_needed = after[at] != before[at] && after[at] > self.durable(at);
            ceilings[at] = is_needed.then_some(end_tick * lane.width);
        }
        if ceilings == [None; MAX_LANES] {
            return Ok(true);
        } else if !self.take_from_store(ceilings)? {
            return Ok(false);
        }
        let raise = |first: usize| {
            (first..)
                .zip(ceilings)
                .for_each(|(at, ceiling)| self.word(at).raise(ceiling.unwrap_or(0)));
        };
        raise(PENDING_CEILING);
        self.file.sync()?;
        if !self.file.is_in_place() && self.shared.is_none() {
            bail!(
                State,
                "{} was deleted during the back-fill; start again, with the largest back-filled ID \
                 that has been stored as `after`",
                self.file.path().display()
            );
        }
        raise(DURABLE_CEILING);
        Ok(true)
    }

    /// Skips what other jobs have taken of these lanes, and takes the rest up to their ceilings.
    /// False if one of them took some first.
    fn take_from_store(&self, ceilings: [Option<u64>; MAX_LANES]) -> Result<bool> {
        let Some(shared) = &self.shared else { return Ok(true) };
        for (at, (taken, ceiling)) in shared.read()?.into_iter().zip(ceilings).enumerate() {
            let Some(ceiling) = ceiling else { continue };
            if taken != self.durable(at) {
                self.word(MARK + at).raise(taken);
            }
            if taken < ceiling && !shared.take(at, taken, ceiling)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
