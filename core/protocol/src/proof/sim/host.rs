//! The simulated host: words that may yield, a clock, a disk, and the way to the store.

use std::cell::{Cell, RefCell, RefMut};
use std::rc::Rc;

use super::machine::File;
use super::oracle::Event;
use super::schedule::{Job, Thread};
use super::world::Kind;
use crate::counter::blocks;
use crate::proof::WORDS;
use crate::proof::store::{Connection, Link, Tables, Write};
use crate::refill::Refill;
use crate::stream::table::{Row, Table};
use crate::stream::{Rules, Start, Stream, StreamFile};
use crate::{Atomic, FileIdentity, StateAccess, Words, lease};
use uniflake_format::error::{Error, ErrorReason, Result, bail, error};

/// How often a caller looks whether its trip to the store is over.
const POLL_US: u64 = 250;

pub(super) struct SharedWord<'a> {
    file: Rc<File>,
    index: usize,
    thread: &'a Thread<'a>,
}

impl Atomic for SharedWord<'_> {
    fn get(&self) -> u64 {
        self.thread.may_switch(self.thread.world.switch_odds);
        self.file.words[self.index].get()
    }

    // These two are rare, and the gaps between them matter most.
    fn set(&self, value: u64) {
        self.thread.may_switch(2);
        self.file.words[self.index].set(value);
    }

    fn raise(&self, value: u64) {
        self.thread.may_switch(2);
        self.file.words[self.index].update(|old| old.max(value));
    }

    fn replace(&self, from: u64, to: u64) -> bool {
        let is_unchanged = self.get() == from;
        if is_unchanged {
            self.file.words[self.index].set(to);
        }
        is_unchanged
    }
}

/// One thread's mapping of a file.
pub(super) struct Mapped<'a> {
    pub thread: &'a Thread<'a>,
    pub file: Rc<File>,
    pub has_failed_to_sync: Cell<bool>,
    words: [SharedWord<'a>; WORDS],
}

impl<'a> Mapped<'a> {
    pub fn new(thread: &'a Thread<'a>, file: &Rc<File>) -> Self {
        let words =
            std::array::from_fn(|index| SharedWord { file: Rc::clone(file), index, thread });
        Self { thread, file: Rc::clone(file), has_failed_to_sync: false.into(), words }
    }
}

impl<'a> Words for Mapped<'a> {
    type Atomic = SharedWord<'a>;

    fn word_at(&self, index: usize) -> &SharedWord<'a> {
        &self.words[index]
    }
}

impl StreamFile for Mapped<'_> {
    fn identity(&self) -> FileIdentity {
        self.file.identity()
    }

    fn sync(&self) -> Result<()> {
        let (thread, file, world) = (self.thread, &self.file, self.thread.world);
        thread.pause(world.dice.pick(&[0, 50, 2000]));
        if world.now_us.get() < thread.computer().disk_fails_until_us.get() {
            self.has_failed_to_sync.set(true);
            bail!(State, "the disk failed");
        }
        (0..WORDS).for_each(|at| file.disk[at].set(file.words[at].get()));
        thread.pause(world.dice.pick(&[0, 50, 2000]));
        Ok(())
    }

    fn is_in_place(&self) -> bool {
        self.thread.may_switch(4);
        self.thread.computer().stream_files().iter().any(|it| Rc::ptr_eq(it, &self.file))
    }
}

/// What the threads of a process share.
pub(super) struct Opened {
    pub kind: Kind,
    pub file: Rc<File>,
    pub rules: Rules,
    pub start: Start,
    /// Which of the machine's directories a stream is in.
    pub dir: usize,
}

/// How the current call has slept.
#[derive(Clone, Copy, Default)]
pub(super) struct Ordeal {
    pub slept_us: u64,
    /// How much of that has passed since anyone on the machine last drew.
    pub stalled_us: u64,
    pub progress: u64,
}

pub(super) struct View<'a> {
    pub thread: &'a Thread<'a>,
    pub opened: &'a Rc<Opened>,
    pub mapped: Mapped<'a>,
    /// `None` between calls.
    pub ordeal: Cell<Option<Ordeal>>,
}

impl<'a> View<'a> {
    pub fn new(thread: &'a Thread<'a>, opened: &'a Rc<Opened>) -> Self {
        Self { thread, opened, mapped: Mapped::new(thread, &opened.file), ordeal: None.into() }
    }

    /// The clock, read with no chance of a switch.
    pub fn clock_us(&self) -> u64 {
        self.thread.clock_us()
    }

    fn go_to_store(&self, refill: Refill) -> Result<()> {
        let (world, store) = (self.thread.world, &mut Connection::over(self.thread));
        let result = match self.opened.kind {
            Kind::Generator => lease::obtain(self, store, refill.need, world.serial()).map(drop),
            Kind::Counter => blocks::fetch(self, store, world.guard, refill.need),
        };
        trace!(
            world,
            "p{} went to the store for {}: {result:?}", self.thread.process.id, refill.need
        );
        world.oracle.check_trip(self, &result);
        refill.finish(self);
        result
    }
}

impl<'a> Words for View<'a> {
    type Atomic = SharedWord<'a>;

    fn word_at(&self, index: usize) -> &SharedWord<'a> {
        self.mapped.word_at(index)
    }
}

impl StreamFile for View<'_> {
    fn identity(&self) -> FileIdentity {
        self.mapped.identity()
    }

    fn sync(&self) -> Result<()> {
        self.mapped.sync()
    }

    fn is_in_place(&self) -> bool {
        self.mapped.is_in_place()
    }
}

impl StateAccess for View<'_> {
    fn now_us(&self) -> u64 {
        self.thread.may_switch(self.thread.world.switch_odds);
        self.clock_us()
    }

    fn sleep_us(&self, us: u64) -> Result<()> {
        if let Some(mut ordeal) = self.ordeal.get() {
            let computer = self.thread.computer();
            // Each step back of the clock may cut a wait short, and so call for another.
            let files = computer.stream_files().into_iter().chain([Rc::clone(&self.opened.file)]);
            let progress = files
                .map(|file| file.words[0].get())
                .fold(computer.setbacks.get(), u64::wrapping_add);
            ordeal.stalled_us =
                us + if progress == ordeal.progress { ordeal.stalled_us } else { 0 };
            ordeal.slept_us += us;
            ordeal.progress = progress;
            self.thread.world.oracle.check_wait(self, ordeal);
            self.ordeal.set(Some(ordeal));
        }
        self.thread.pause(us);
        Ok(())
    }

    /// The trip has a thread of its own, which carries on when the caller has given up.
    fn refill(&self, refill: Refill) -> Result<()> {
        let answer = Rc::new(RefCell::new(None));
        let (opened, sender) = (Rc::clone(self.opened), Rc::clone(&answer));
        self.thread.world.new_jobs.borrow_mut().push(Job {
            process: Rc::clone(self.thread.process),
            is_main: false,
            work: Box::new(move |thread| {
                sender.replace(Some(View::new(thread, &opened).go_to_store(refill)));
            }),
        });
        for _ in 0..refill.wait_ms.unwrap_or(0) * 1000 / POLL_US {
            self.sleep_us(POLL_US)?;
            if let Some(result) = answer.take() {
                return result;
            }
        }
        bail!(Store, "no answer in time")
    }

    fn recent_failure(&self) -> Result<()> {
        Ok(())
    }
}

impl Stream for View<'_> {
    fn rules(&self) -> &Rules {
        &self.opened.rules
    }

    fn start(&self) -> &Start {
        &self.opened.start
    }

    fn write_row(&self, node: u64, holder: u64, end_ms: u64) -> Result<()> {
        let (computer, lead_ms) = (self.thread.computer(), self.rules().lead_ms);
        trace!(self.thread.world, "p{} wants node {node} until {end_ms}", self.thread.process.id);
        for table in computer.table.iter().chain([&computer.dirs[self.opened.dir].table]) {
            table.write(self.thread, node, Row { holder, end_ms, lead_ms, ..Row::default() });
        }
        Ok(())
    }

    fn read_table(&self, node: u64) -> Result<Table> {
        let (computer, mut found) = (self.thread.computer(), Table::default());
        computer.table.iter().for_each(|table| table.read(self.thread, node, false, &mut found));
        computer.dirs[self.opened.dir].table.read(self.thread, node, true, &mut found);
        trace!(self.thread.world, "p{} reads node {node}: {found:?}", self.thread.process.id);
        Ok(found)
    }

    fn describe(&self, _: u64, _: Option<&Row>) -> String {
        "the table".into()
    }
}

impl Thread<'_> {
    /// One way between this thread and the store. False if the message is lost.
    fn travel(&self) -> bool {
        let world = self.world;
        let is_flaky = || world.now_us.get() < world.server.flaky_until_us.get();
        let is_late = is_flaky() && world.dice.one_in(4);
        self.pause(if is_late { world.some_while_us() } else { world.dice.roll(1..=100) });
        let is_lost = is_flaky() && world.dice.one_in(4);
        world.oracle.count_message(is_late, is_lost);
        !is_lost
    }
}

impl Link for Thread<'_> {
    fn request(&self, write: Option<Write>) -> Result<(RefMut<'_, Tables>, u64)> {
        let (world, server) = (self.world, &self.world.server);
        if !self.travel() {
            server.in_flight.borrow_mut().extend(write);
            return Err(lost("request"));
        }
        let needs_operator = server.tables.borrow().marker.is_none() && world.terms.pool.is_none();
        if needs_operator && world.now_us.get() >= server.recovery_us.get() {
            world.recover_store();
        }
        if server.counter_recovery_us.get().is_some_and(|us| world.now_us.get() >= us) {
            world.recover_counter();
        }
        world.oracle.count(Event::NewMarkers, matches!(write, Some(Write::NewMarker(_))));
        let mut tables = server.tables.borrow_mut();
        if world.dice.one_in(8) {
            server.replica.replace(tables.clone());
        }
        if let Some(late) = server.in_flight.borrow_mut().pop_if(|_| world.dice.one_in(4)) {
            tables.apply(late);
        }
        trace!(
            world,
            "p{} asks {write:?} of {:?} {:?}", self.process.id, tables.marker, tables.marks
        );
        Ok((tables, world.store_ms()))
    }

    fn reply(&self) -> Result<()> {
        if !self.travel() {
            return Err(lost("reply"));
        }
        Ok(())
    }

    fn replicate(&self, tables: &Tables) -> Result<()> {
        self.world.server.replica.replace(tables.clone());
        Ok(())
    }
}

fn lost(what: &str) -> Error {
    error!(Store, "the {what} was lost").because(ErrorReason::Unreachable)
}
