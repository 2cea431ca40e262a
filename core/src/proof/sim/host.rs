//! The simulated host: words that may yield, a clock, a disk, and the way to the store.

use std::cell::{Cell, RefCell, RefMut};
use std::rc::Rc;

use super::schedule::{Job, Thread};
use super::world::{Computer, Directory, File, Kind};
use crate::counter::blocks;
use crate::error::{Result, bail};
use crate::proof::WORDS;
use crate::proof::store::{COUNTER, Connection, Link, Tables, Write};
use crate::snowflake::streams::FileName;
use crate::snowflake::{Config, Reservation, StreamAccess, StreamWord, lease};
use crate::state::refill::Refill;
use crate::state::{Atomic, FileIdentity, StateAccess};

/// How often a caller looks whether its trip to the store is over.
const POLL_US: u64 = 250;

pub(super) struct Word<'a> {
    value: &'a Cell<u64>,
    thread: &'a Thread<'a>,
}

impl Atomic for Word<'_> {
    fn get(&self) -> u64 {
        self.thread.may_switch(self.thread.world.switch_odds);
        self.thread.last_read.set(self.value.get());
        self.value.get()
    }

    // These two are rare, and the gaps between them matter most.
    fn set(&self, value: u64) {
        self.thread.may_switch(2);
        self.value.set(value);
    }

    fn raise(&self, value: u64) {
        self.thread.may_switch(2);
        self.value.update(|old| old.max(value));
    }

    fn replace(&self, from: u64, to: u64) -> bool {
        let is_unchanged = self.get() == from;
        if is_unchanged {
            self.value.set(to);
        }
        is_unchanged
    }
}

/// What the threads of a process share.
pub(super) struct Opened {
    pub kind: Kind,
    pub file: Rc<File>,
    pub config: Config,
    /// Which of the machine's directories a stream is in.
    pub dir: usize,
    pub name: FileName,
    /// The directory's main file, if `file` is a side file.
    pub main: Option<Rc<File>>,
    pub reservation: Reservation,
}

impl Opened {
    pub fn new(kind: Kind, file: Rc<File>, config: Config) -> Self {
        let (name, reservation) = (FileName::Main, Reservation::default());
        Self { kind, file, config, dir: 0, name, main: None, reservation }
    }

    pub fn main_file(&self) -> &Rc<File> {
        self.main.as_ref().unwrap_or(&self.file)
    }

    pub fn is_in_place(&self, computer: &Computer) -> bool {
        let dir = &computer.dirs[self.dir];
        dir.holds(self.name, &self.file) && dir.holds(FileName::Main, self.main_file())
    }
}

/// What has befallen the current call.
#[derive(Clone, Copy, Default)]
pub(super) struct Ordeal {
    pub slept_us: u64,
    /// How much of that has passed since anyone last drew from the file.
    pub stalled_us: u64,
    pub words_seen: [u64; 4],
    pub has_failed_to_sync: bool,
}

pub(super) struct View<'a> {
    pub thread: &'a Thread<'a>,
    pub opened: &'a Rc<Opened>,
    /// `None` between calls.
    pub ordeal: Cell<Option<Ordeal>>,
    words: [Word<'a>; WORDS],
    main_words: Option<[Word<'a>; WORDS]>,
}

impl<'a> View<'a> {
    pub fn new(thread: &'a Thread<'a>, opened: &'a Rc<Opened>) -> Self {
        let words_of = |file: &'a File| file.words.each_ref().map(|value| Word { value, thread });
        let (words, main_words) = (words_of(&opened.file), opened.main.as_deref().map(words_of));
        Self { thread, opened, ordeal: None.into(), words, main_words }
    }

    pub fn dir(&self) -> &Directory {
        &self.thread.computer().dirs[self.opened.dir]
    }

    /// Whether the stream's own path still leads to its file.
    pub fn has_path(&self) -> bool {
        self.dir().holds(self.opened.name, &self.opened.file)
    }

    /// The clock, read with no chance of a switch.
    pub fn clock_us(&self) -> u64 {
        self.thread.world.clock_us(self.thread.computer())
    }

    fn go_to_store(&self, refill: Refill) -> Result<()> {
        let (world, store) = (self.thread.world, &mut Connection::over(self.thread));
        let result = match self.opened.kind {
            Kind::Generator => lease::refill(self, store, refill.need),
            Kind::Counter => blocks::fetch(self, store, COUNTER, refill.need),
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

impl<'a> StateAccess for View<'a> {
    type Atomic = Word<'a>;

    fn word_at(&self, index: usize) -> &Word<'a> {
        &self.words[index]
    }

    fn now_us(&self) -> u64 {
        self.thread.may_switch(self.thread.world.switch_odds);
        self.clock_us()
    }

    fn sleep_us(&self, us: u64) -> Result<()> {
        // A wait until the time in `ResumeMs` has its own bound, which a scenario checks.
        let is_planned = self.clock_us() + us == self.thread.last_read.get().wrapping_mul(1000);
        if let Some(mut ordeal) = self.ordeal.get().filter(|_| !is_planned) {
            let (own, main) = (&self.opened.file.words, &self.opened.main_file().words);
            // Each step back of the clock may cut a wait short, and so call for another.
            let words =
                [&own[0], &own[1], &main[1], &self.thread.computer().setbacks].map(Cell::get);
            ordeal.stalled_us = us + if words == ordeal.words_seen { ordeal.stalled_us } else { 0 };
            ordeal.slept_us += us;
            ordeal.words_seen = words;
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

impl StreamAccess for View<'_> {
    fn config(&self) -> &Config {
        &self.opened.config
    }

    fn identity(&self) -> FileIdentity {
        self.opened.file.identity()
    }

    fn reservation(&self) -> &Reservation {
        &self.opened.reservation
    }

    fn main_word(&self, word: StreamWord) -> Option<&Self::Atomic> {
        self.main_words.as_ref().map(|words| &words[word as usize])
    }

    fn sync(&self) -> Result<bool> {
        let (thread, file) = (self.thread, &self.opened.file);
        let world = thread.world;
        thread.pause(world.dice.pick(&[0, 50, 2000]));
        if world.now_us.get() < thread.computer().disk_fails_until_us.get() {
            self.ordeal.update(|now| now.map(|now| Ordeal { has_failed_to_sync: true, ..now }));
            bail!(State, "the disk failed");
        }
        (0..WORDS).for_each(|at| file.disk[at].set(file.words[at].get()));
        thread.pause(world.dice.pick(&[0, 50, 2000]));
        Ok(self.has_path())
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
            bail!(Store, "the request was lost");
        }
        if server.tables.borrow().marker.is_none() && world.now_us.get() >= server.recovery_us.get()
        {
            world.recover_store();
        }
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
            bail!(Store, "the reply was lost");
        }
        Ok(())
    }
}
