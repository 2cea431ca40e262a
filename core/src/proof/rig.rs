//! A plain host for one state file, over any kind of atomic: no fault but those a test arranges.

use std::cell::{Cell, RefCell, RefMut};
use std::ops::RangeInclusive;
use std::path::Path;
use std::rc::Rc;

use super::store::{COUNTER, Connection, Link, Tables, Write};
use super::{START_MS, Terms, WORDS, config, leased_config};
use crate::counter::blocks;
use crate::error::{Result, bail};
use crate::format::layout::Layout;
use crate::snowflake::draw::Want;
use crate::snowflake::lease;
use crate::snowflake::machine::{Key, Locks, MachineAccess};
use crate::snowflake::offer::Neighbours;
use crate::snowflake::reservation::{Request, SHARES};
use crate::snowflake::step::Run;
use crate::snowflake::streams::FileName;
use crate::snowflake::{Config, NodeChoice, Reservation, StreamAccess, StreamWord, recovery, wait};
use crate::state::handover::Note;
use crate::state::refill::Refill;
use crate::state::{Atomic, FileIdentity, Snapshot, StateAccess};

/// The tick of [`START_MS`] in [`layout`].
pub(super) const START_TICK: u64 = 1000;
pub(super) const IDENTITY: FileIdentity = FileIdentity { hash: 1, birth: None };

/// Four IDs a tick, on each of 16 nodes.
pub(super) fn layout(tick_ms: u64) -> Layout {
    let fields = [("time", 30), ("node", 4), ("sequence", 2)];
    Layout::new(START_MS - START_TICK * tick_ms, tick_ms, &fields).unwrap()
}

/// A state file, its machine's handover notes and a store.
pub(super) struct Shared<A> {
    words: [A; WORDS],
    pub disk_ceiling: Cell<u64>,
    pub is_in_place: Cell<bool>,
    notes: RefCell<Vec<(Key, Note)>>,
    pub tables: RefCell<Tables>,
    pub store_is_down: Cell<bool>,
    pub store_loses_writes: Cell<bool>,
    /// Raised by each request, which also shows `loom` that their order matters.
    pub requests: A,
}

/// What happens while a caller sleeps or syncs.
type Meanwhile<A> = Rc<dyn Fn(&Caller<A>)>;

/// One thread, with a clock of its own that moves only when it sleeps.
pub(super) struct Caller<A> {
    pub shared: Rc<Shared<A>>,
    pub config: Config,
    /// The node that it has claimed, unless it leases one.
    pub node: Option<u64>,
    pub identity: FileIdentity,
    pub reservation: Reservation,
    /// The directory's main file, if this caller's is a side file.
    pub main: Option<Rc<Shared<A>>>,
    pub is_counter: bool,
    pub clock_us: Cell<u64>,
    pub clock_stands_still: bool,
    pub slept_us: Cell<u64>,
    /// How far the store's clock is ahead of this one.
    pub skew_ms: Cell<i64>,
    pub meanwhile: Option<Meanwhile<A>>,
}

impl<A: Atomic + Default> Caller<A> {
    pub fn new(config: Config, node: Option<u64>) -> Self {
        let shared = Shared {
            words: Default::default(),
            disk_ceiling: 0.into(),
            is_in_place: true.into(),
            notes: RefCell::default(),
            tables: RefCell::default(),
            store_is_down: false.into(),
            store_loses_writes: false.into(),
            requests: A::default(),
        };
        Self::on(Rc::new(shared), config, node, START_MS * 1000)
    }

    fn on(shared: Rc<Shared<A>>, config: Config, node: Option<u64>, clock_us: u64) -> Self {
        Self {
            shared,
            config,
            node,
            identity: IDENTITY,
            reservation: Reservation::default(),
            main: None,
            is_counter: false,
            clock_us: clock_us.into(),
            clock_stands_still: false,
            slept_us: 0.into(),
            skew_ms: 0.into(),
            meanwhile: None,
        }
    }

    /// The first user of a new file, with a node set by hand.
    pub fn with_node(layout: Layout, lead_ms: u64, node: u64) -> Self {
        let caller = Self::new(config(layout, NodeChoice::Set(node), lead_ms), Some(node));
        caller.recover();
        caller
    }

    /// The first user of a new file and of a new store.
    pub fn leasing(layout: Layout, lead_ms: u64, terms: Terms, nodes: RangeInclusive<u64>) -> Self {
        let caller = Self::new(leased_config(layout, lead_ms, terms), None);
        caller.tables().init(nodes, terms);
        caller.recover();
        caller
    }

    /// The first user of a counter that starts at 1.
    pub fn counting(step: u64) -> Self {
        let config = config(layout(1), NodeChoice::Set(0), 0);
        let caller = Self { is_counter: true, ..Self::new(config, None) };
        *caller.tables() = Tables { max_id: 1, step, ..Tables::default() };
        blocks::recover(&caller, IDENTITY);
        caller
    }

    /// Another user of the file, whose clock reads `ticks` later.
    pub fn neighbour(&self, ticks: u64) -> Self {
        let clock_us = self.clock_us.get() + ticks * self.config.layout.tick_ms() * 1000;
        let neighbour = Self::on(Rc::clone(&self.shared), self.config.clone(), self.node, clock_us);
        Self { is_counter: self.is_counter, main: self.main.clone(), ..neighbour }
    }

    pub fn recover(&self) {
        recovery::recover(self, self.node, false);
    }

    /// No other stream wants this caller's node, so it can reserve all of its time at once.
    fn reserve(&self, request: Request) -> bool {
        let geometry = self.config.geometry();
        match request {
            Request::Node { node, .. } if self.node.is_some_and(|own| own != node) => return false,
            Request::Node { node, .. } => {
                let end = geometry.first_in(geometry.end_tick());
                self.reservation.node.set(end | geometry.place_node(node));
            }
            Request::Share { .. } => self.reservation.share.set(u64::MAX / SHARES * SHARES),
        }
        true
    }

    /// `None` if the caller must join afresh.
    pub fn try_draw(&self, want: Want) -> Result<Option<Run>> {
        wait::draw(self, want, &mut |request| Ok(self.reserve(request)))
    }

    /// One trip to the store, by a machine that has no other stream.
    pub fn obtain(&self, tick: u64) -> Result<()> {
        let neighbours = Neighbours {
            siblings: Vec::new(),
            is_claimed: &|_| Ok(false),
            seed: self.clock_us.get(),
        };
        lease::obtain(self, &mut Connection::over(self), tick, &neighbours)
    }

    pub fn tables(&self) -> RefMut<'_, Tables> {
        self.shared.tables.borrow_mut()
    }

    pub fn step_clock_ms(&self, ms: i64) {
        self.clock_us.update(|us| us.saturating_add_signed(ms * 1000));
    }

    pub fn draw(&self, want: Want) -> Result<Run> {
        Ok(self.try_draw(want)?.expect("the file is this caller's to use"))
    }

    pub fn next_id(&self) -> Result<u64> {
        Ok(self.draw(Want::Ids(1))?.first)
    }
}

impl<A: Atomic + Default> StateAccess for Caller<A> {
    type Atomic = A;

    fn word_at(&self, index: usize) -> &A {
        &self.shared.words[index]
    }

    fn now_us(&self) -> u64 {
        self.clock_us.get()
    }

    fn sleep_us(&self, us: u64) -> Result<()> {
        self.slept_us.update(|slept| slept + us);
        assert!(self.slept_us.get() < 600_000_000, "the wait has no end");
        self.clock_us.update(|now| now + if self.clock_stands_still { 0 } else { us });
        self.meanwhile.iter().for_each(|meanwhile| meanwhile(self));
        Ok(())
    }

    fn refill(&self, refill: Refill) -> Result<()> {
        let result = match self.is_counter {
            true => blocks::fetch(self, &mut Connection::over(self), COUNTER, refill.need),
            false => self.obtain(refill.need),
        };
        refill.finish(self);
        result
    }

    fn recent_failure(&self) -> Result<()> {
        Ok(())
    }
}

impl<A: Atomic + Default> StreamAccess for Caller<A> {
    fn config(&self) -> &Config {
        &self.config
    }

    fn identity(&self) -> FileIdentity {
        self.identity
    }

    fn reservation(&self) -> &Reservation {
        &self.reservation
    }

    fn main_word(&self, word: StreamWord) -> Option<&A> {
        self.main.as_ref().map(|main| &main.words[word as usize])
    }

    fn sync(&self) -> Result<bool> {
        let wanted = self.word(StreamWord::PendingCeiling).get();
        self.shared.disk_ceiling.update(|ceiling| ceiling.max(wanted));
        self.meanwhile.iter().for_each(|meanwhile| meanwhile(self));
        Ok(self.shared.is_in_place.get())
    }
}

/// The locks of a machine on which no other process runs.
pub(super) struct Uncontested;

impl Locks for Uncontested {
    fn hold(&self, _: Key, _: u64) -> Result<()> {
        Ok(())
    }

    fn is_contested(&self, _: Key, _: u64) -> Result<bool> {
        Ok(false)
    }

    fn is_held(&self, _: Key, _: u64) -> Result<bool> {
        Ok(false)
    }

    fn is_open(&self) -> bool {
        true
    }
}

impl<A: Atomic + Default> MachineAccess for Caller<A> {
    type Locks = Uncontested;

    fn name(&self) -> FileName {
        FileName::Main
    }

    fn path(&self) -> &Path {
        Path::new("the state file")
    }

    fn main_identity(&self) -> u64 {
        self.identity.hash
    }

    fn dir_identity(&self) -> Result<u64> {
        Ok(1)
    }

    fn is_in_place(&self) -> Option<bool> {
        Some(self.shared.is_in_place.get())
    }

    fn siblings(&self) -> Vec<Snapshot> {
        Vec::new()
    }

    fn random(&self) -> Result<u64> {
        Ok(0)
    }

    fn file_locks(&self) -> Result<Option<Uncontested>> {
        Ok(Some(Uncontested))
    }

    fn lock_setup(&self) -> Result<Option<Uncontested>> {
        Ok(Some(Uncontested))
    }

    fn machine_locks(&self) -> Result<Uncontested> {
        Ok(Uncontested)
    }

    fn read_note(&self, key: Key) -> Note {
        let notes = self.shared.notes.borrow();
        notes.iter().rfind(|(other, _)| *other == key).map_or(Note::default(), |&(_, note)| note)
    }

    fn write_note(&self, key: Key, note: Note) {
        self.shared.notes.borrow_mut().push((key, note));
    }
}

impl<A: Atomic> Link for Caller<A> {
    fn request(&self, write: Option<Write>) -> Result<(RefMut<'_, Tables>, u64)> {
        self.shared.requests.raise(self.shared.requests.get() + 1);
        if self.shared.store_is_down.get() {
            bail!(Store, "the store is down");
        }
        if write.is_some() && self.shared.store_loses_writes.get() {
            bail!(Store, "the write was lost");
        }
        let store_ms = (self.clock_us.get() / 1000).saturating_add_signed(self.skew_ms.get());
        Ok((self.shared.tables.borrow_mut(), store_ms))
    }

    fn reply(&self) -> Result<()> {
        Ok(())
    }
}
