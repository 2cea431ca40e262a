//! A plain host for one state file, over any kind of atomic: no fault but those a test arranges.

use std::cell::{Cell, RefCell, RefMut};
use std::ops::RangeInclusive;
use std::rc::Rc;

use super::store::{COUNTER, Connection, Link, Tables, Write};
use super::{START_MS, WORDS, rules};
use crate::counter::{Guard, blocks};
use crate::lease::Terms;
use crate::refill::Refill;
use crate::stream::draw::Run;
use crate::stream::table::{Row, Table};
use crate::stream::{Rules, Source, Start, Stream, StreamFile, Word, history, permit};
use crate::{Atomic, FileIdentity, StateAccess, Words, lease};
use uniflake_format::error::{ErrorReason, Result, bail, error};
use uniflake_format::layout::Layout;

/// The tick of [`START_MS`] in [`layout`].
pub(super) const START_TICK: u64 = 1000;

/// Four IDs a tick, on each of 16 nodes.
pub(super) fn layout(tick_ms: u64) -> Layout {
    let fields = [("time", 30), ("node", 4), ("sequence", 2)];
    Layout::new(START_MS - START_TICK * tick_ms, tick_ms, &fields).unwrap()
}

/// A state file.
#[derive(Default)]
pub(super) struct File<A> {
    words: [A; WORDS],
    pub boot: Cell<u32>,
    pub birth_ns: Cell<Option<u64>>,
    pub disk: Cell<[u64; WORDS]>,
    pub syncs: Cell<u64>,
    pub is_deleted: Cell<bool>,
}

/// A machine's table of nodes, and a store.
#[derive(Default)]
pub(super) struct Machine<A> {
    pub rows: RefCell<Vec<(u64, Row)>>,
    pub changed_ms: Cell<u64>,
    pub tables: RefCell<Tables>,
    pub store_is_down: Cell<bool>,
    pub store_loses_writes: Cell<bool>,
    pub replica_is_down: Cell<bool>,
    pub before_request: RefCell<Option<BeforeRequest>>,
    /// Raised by each request to the store, which also shows `loom` that their order matters.
    pub requests: A,
    /// The same for each use of the table.
    pub table_uses: A,
    files: Cell<u64>,
}

/// What others do to the store just before a request arrives, given what that one writes.
type BeforeRequest = Box<dyn FnMut(&mut Tables, Option<&Write>)>;

/// What happens while a caller sleeps or syncs.
type Meanwhile<A> = Rc<dyn Fn(&Caller<A>)>;

/// One thread, with a clock of its own that moves only when it sleeps.
pub(super) struct Caller<A> {
    pub file: Rc<File<A>>,
    pub machine: Rc<Machine<A>>,
    pub rules: Rules,
    pub start: Start,
    pub is_counter: bool,
    pub guard: Guard<'static>,
    pub clock_us: Cell<u64>,
    pub clock_stands_still: bool,
    pub slept_us: Cell<u64>,
    /// How far the store's clock is ahead of this one.
    pub skew_ms: Cell<i64>,
    pub meanwhile: Option<Meanwhile<A>>,
}

impl<A: Atomic + Default> Caller<A> {
    fn on(file: Rc<File<A>>, machine: Rc<Machine<A>>, rules: Rules, clock_us: u64) -> Self {
        Self {
            file,
            machine,
            rules,
            start: Start::default(),
            is_counter: false,
            guard: COUNTER,
            clock_us: clock_us.into(),
            clock_stands_still: false,
            slept_us: 0.into(),
            skew_ms: 0.into(),
            meanwhile: None,
        }
    }

    /// The first user of a new file, on a machine of its own.
    pub fn new(rules: Rules) -> Self {
        Self::on(Rc::default(), Rc::default(), rules, START_MS * 1000).recovered()
    }

    /// The same, with a node set by hand.
    pub fn with_node(layout: Layout, lead_ms: u64, node: u64) -> Self {
        Self::new(rules(layout, Source::Set(node), lead_ms))
    }

    /// The same, with a new store.
    pub fn leasing(layout: Layout, lead_ms: u64, terms: Terms, nodes: RangeInclusive<u64>) -> Self {
        let caller = Self::new(rules(layout, Source::Leased(terms), lead_ms));
        caller.tables().init(nodes, terms.fixed);
        caller
    }

    /// The first user of a counter that starts at 1.
    pub fn counting(step: u64) -> Self {
        let rules = rules(layout(1), Source::Set(0), 0);
        let caller = Self::on(Rc::default(), Rc::default(), rules, START_MS * 1000);
        COUNTER.create(&mut Connection::over(&caller), 1, step).unwrap();
        blocks::recover(&caller, caller.identity());
        Self { is_counter: true, ..caller }
    }

    /// The first user of this counter on another machine.
    pub fn newcomer(&self) -> Self {
        let machine = Rc::clone(&self.machine);
        let caller = Self::on(Rc::default(), machine, self.rules.clone(), self.clock_us.get());
        blocks::recover(&caller, caller.identity());
        Self { is_counter: true, ..caller }
    }

    /// Another user of the file, whose clock reads `ticks` later.
    pub fn neighbour(&self, ticks: u64) -> Self {
        let clock_us = self.clock_us.get() + ticks * self.rules.layout.tick_ms() * 1000;
        let (file, machine) = (Rc::clone(&self.file), Rc::clone(&self.machine));
        Self {
            is_counter: self.is_counter,
            ..Self::on(file, machine, self.rules.clone(), clock_us)
        }
    }

    /// The first user of another stream on this machine.
    pub fn rival(&self, rules: Rules) -> Self {
        Self::on(Rc::default(), Rc::clone(&self.machine), rules, self.clock_us.get()).recovered()
    }

    pub fn recovered(self) -> Self {
        self.machine.files.update(|count| count + 1);
        history::recover(&self, &self.rules, uniflake_format::hash::mix(self.machine.files.get()));
        self
    }

    /// One trip to the store.
    pub fn obtain(&self, tick: u64) -> Result<()> {
        lease::obtain(self, &mut Connection::over(self), tick, self.now_us()).map(drop)
    }

    pub fn tables(&self) -> RefMut<'_, Tables> {
        self.machine.tables.borrow_mut()
    }

    pub fn before_requests(&self, others: impl FnMut(&mut Tables, Option<&Write>) + 'static) {
        self.machine.before_request.replace(Some(Box::new(others)));
    }

    pub fn disk_ceiling(&self) -> u64 {
        self.file.disk.get()[Word::Ceiling as usize]
    }

    pub fn step_clock_ms(&self, ms: i64) {
        self.clock_us.update(|us| us.saturating_add_signed(ms * 1000));
    }

    pub fn draw(&self, count: u64) -> Result<Run> {
        Ok(permit::draw(self, count)?.expect("the file is this caller's to use"))
    }

    pub fn next_id(&self) -> Result<u64> {
        Ok(self.draw(1)?.first)
    }

    fn use_table(&self) {
        self.machine.table_uses.raise(self.machine.table_uses.get() + 1);
    }
}

impl<A: Atomic> Words for Caller<A> {
    type Atomic = A;

    fn word_at(&self, index: usize) -> &A {
        &self.file.words[index]
    }
}

impl<A: Atomic + Default> StateAccess for Caller<A> {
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
            true => blocks::fetch(self, &mut Connection::over(self), self.guard, refill.need),
            false => self.obtain(refill.need),
        };
        refill.finish(self);
        result
    }

    fn recent_failure(&self) -> Result<()> {
        Ok(())
    }
}

impl<A: Atomic + Default> StreamFile for Caller<A> {
    fn identity(&self) -> FileIdentity {
        FileIdentity {
            place: u64::from(self.file.boot.get() + 1) << 32,
            birth_ns: self.file.birth_ns.get(),
        }
    }

    fn sync(&self) -> Result<()> {
        // Reading every word would multiply the orders that `loom` has to try.
        let wanted = [Word::Ceiling, Word::GapStart].map(|it| (it as usize, self.word(it).get()));
        let mut disk = self.file.disk.get();
        wanted.into_iter().for_each(|(at, value)| disk[at] = disk[at].max(value));
        self.file.disk.set(disk);
        self.file.syncs.update(|count| count + 1);
        self.meanwhile.iter().for_each(|meanwhile| meanwhile(self));
        Ok(())
    }

    fn is_in_place(&self) -> bool {
        !self.file.is_deleted.get()
    }
}

impl<A: Atomic + Default> Stream for Caller<A> {
    fn rules(&self) -> &Rules {
        &self.rules
    }

    fn start(&self) -> &Start {
        &self.start
    }

    fn write_row(&self, node: u64, holder: u64, end_ms: u64) -> Result<()> {
        self.use_table();
        let row = Row { holder, end_ms, lead_ms: self.rules.lead_ms, ..Row::default() };
        let mut rows = self.machine.rows.borrow_mut();
        match rows.iter_mut().find(|(other, row)| (*other, row.holder) == (node, holder)) {
            Some((_, own)) => own.end_ms = own.end_ms.max(end_ms),
            None => rows.push((node, row)),
        }
        Ok(())
    }

    fn read_table(&self, node: u64) -> Result<Table> {
        self.use_table();
        let rows = self.machine.rows.borrow();
        let rows = rows.iter().filter(|(other, _)| *other == node).map(|(_, row)| row.clone());
        Ok(Table { rows: rows.collect(), changed_ms: self.machine.changed_ms.get() })
    }

    fn describe(&self, _: u64, row: Option<&Row>) -> String {
        row.map_or("the table".into(), |row| format!("the row {}", row.holder))
    }
}

impl<A: Atomic> Link for Caller<A> {
    fn request(&self, write: Option<Write>) -> Result<(RefMut<'_, Tables>, u64)> {
        self.machine.requests.raise(self.machine.requests.get() + 1);
        if self.machine.store_is_down.get() {
            return Err(error!(Store, "the store is down").because(ErrorReason::Unreachable));
        }
        if write.is_some() && self.machine.store_loses_writes.get() {
            return Err(error!(Store, "the write was lost").because(ErrorReason::Unreachable));
        }
        if let Some(others) = &mut *self.machine.before_request.borrow_mut() {
            others(&mut self.machine.tables.borrow_mut(), write.as_ref());
        }
        let store_ms = (self.clock_us.get() / 1000).saturating_add_signed(self.skew_ms.get());
        Ok((self.machine.tables.borrow_mut(), store_ms))
    }

    fn reply(&self) -> Result<()> {
        Ok(())
    }

    fn replicate(&self, _: &Tables) -> Result<()> {
        if self.machine.replica_is_down.get() {
            bail!(Store, "the replica is down");
        }
        Ok(())
    }
}
