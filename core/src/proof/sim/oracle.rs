//! The five promises, checked against everything that any process is given.
//!
//! A duplicate needs two callers to meet on one ID, which takes luck even when the way is open.
//! So the oracle also fails as soon as the way is open: on an ID above the ceiling on disk, or
//! one in a tick that another file has used, or has leased, under the same node.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::rc::Rc;

use super::faults::Fault;
use super::host::{Ordeal, View};
use super::world::{File, Kind};
use crate::error::{Error, ErrorKind, Result};
use crate::hash::mix;
use crate::snowflake::draw::Want;
use crate::snowflake::step::Run;
use crate::snowflake::wait::QUEUE_LIMIT_MS;
use crate::snowflake::{StreamAccess, StreamWord};
use crate::store::MAX_ID;

/// A node and a tick: on one machine, or with `None` in the fleet.
type NodeTick = (Option<usize>, u64, u64);

/// Where a number must be unique.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Scope {
    /// By the file's inode.
    IdsOfFile(u64),
    /// Among the streams that share a main file, by its inode.
    MicrosOfDirectory(u64),
    /// Among the random nodes of one machine.
    MicrosOfComputer(usize),
    /// Among set and leased nodes.
    MicrosOfFleet,
    Counter,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Event {
    IdRuns,
    Micros,
    CounterRuns,
    Errors,
    Refills,
    LateMessages,
    LostMessages,
    Joins,
    SideFiles,
    Refusals,
    ReleasedJoins,
    LostClaims,
}

const EVENTS: [Event; 12] = [
    Event::IdRuns,
    Event::Micros,
    Event::CounterRuns,
    Event::Errors,
    Event::Refills,
    Event::LateMessages,
    Event::LostMessages,
    Event::Joins,
    Event::SideFiles,
    Event::Refusals,
    Event::ReleasedJoins,
    Event::LostClaims,
];

/// How often each thing has happened, and a hash of every number given.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Tally {
    events: [u64; EVENTS.len()],
    faults: [u64; Fault::ALL.len()],
    digest: u64,
}

impl Tally {
    pub fn add(&mut self, other: &Self) {
        let counts = self.events.iter_mut().chain(&mut self.faults);
        counts.zip(other.events.iter().chain(&other.faults)).for_each(|(sum, more)| *sum += more);
        self.digest = mix(self.digest ^ other.digest);
    }

    pub fn check_coverage(&self) {
        let is_rare = self.events.iter().chain(&self.faults).any(|&count| count < 1000);
        assert!(!is_rare, "something hardly happens any more: {self}");
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map()
            .entries(EVENTS.iter().zip(self.events))
            .entries(Fault::ALL.iter().zip(self.faults))
            .finish()
    }
}

/// How things stood when a call began.
#[derive(Clone, Copy)]
pub(super) struct Began {
    want: Want,
    clock_us: u64,
    setbacks: u64,
    /// The largest number that an earlier call had returned.
    floor: u64,
}

#[derive(Default)]
pub(super) struct Oracle {
    files: RefCell<Vec<Rc<File>>>,
    /// Each run's scope, start and end.
    given: RefCell<Vec<(Scope, u64, u64)>>,
    /// Which file has used each node and tick.
    ticks: RefCell<BTreeMap<NodeTick, u64>>,
    /// The file, node and tick of each ID from a lease.
    leased: RefCell<Vec<(Rc<File>, u64, u64)>>,
    /// The largest ID that the counter has returned anywhere.
    counted: Cell<u64>,
    tally: RefCell<Tally>,
}

impl Oracle {
    pub fn watch(&self, file: &Rc<File>) {
        self.files.borrow_mut().push(Rc::clone(file));
    }

    pub fn count(&self, event: Event, times: bool) {
        self.tally.borrow_mut().events[event as usize] += u64::from(times);
    }

    pub fn count_fault(&self, fault: Fault) {
        self.tally.borrow_mut().faults[fault as usize] += 1;
    }

    pub fn count_message(&self, is_late: bool, is_lost: bool) {
        self.count(Event::LateMessages, is_late);
        self.count(Event::LostMessages, is_lost);
    }

    /// The record of the calls that this one must follow in order.
    fn returned<'a>(&'a self, view: &'a View, want: Want) -> &'a Cell<u64> {
        let is_strict = view.thread.world.server.tables.borrow().step == 1;
        match view.opened.kind {
            Kind::Counter if is_strict => &self.counted,
            _ => &view.opened.file.returned[usize::from(matches!(want, Want::Micro))],
        }
    }

    pub fn begin(&self, view: &View, want: Want) -> Began {
        view.ordeal.set(Some(Ordeal::default()));
        let setbacks = view.thread.computer().setbacks.get();
        Began { want, clock_us: view.clock_us(), setbacks, floor: self.returned(view, want).get() }
    }

    /// Promise 4: no call waits long while nobody draws, and none waits for ever.
    pub fn check_wait(&self, view: &View, ordeal: Ordeal) {
        let world = view.thread.world;
        let uses_store = view.opened.kind == Kind::Counter || view.config().is_leased();
        let store_us = if uses_store { 2000 * world.terms.timeout_ms } else { 0 };
        let limit_us = store_us + 4 * (world.tick_us() + world.layout.node_count());
        assert!(ordeal.stalled_us <= limit_us, "promise 4: stalled for {} us", ordeal.stalled_us);
        let deadline_us = QUEUE_LIMIT_MS * 1000 + 2 * limit_us;
        assert!(ordeal.slept_us <= deadline_us, "promise 4: waited for {} us", ordeal.slept_us);
    }

    pub fn check_draw(
        &self,
        view: &View,
        began: Began,
        has_claims: bool,
        outcome: &Result<Option<Run>>,
    ) {
        let ordeal = view.ordeal.take().unwrap();
        match outcome {
            Ok(Some(run)) => self.check_run(view, began, *run),
            Ok(None) => {
                let grant = view.opened.file.words[StreamWord::Grant as usize].get();
                let may_move = !view.config().owns_node() && grant != 0;
                let has_cause =
                    may_move || !has_claims || !view.opened.is_in_place(view.thread.computer());
                assert!(has_cause, "promise 4: sent away from a sound file");
            }
            Err(error) => self.check_error(view, ordeal, error),
        }
    }

    fn check_run(&self, view: &View, began: Began, run: Run) {
        let (config, file) = (view.config(), &view.opened.file);
        let (geometry, computer) = (config.geometry(), view.thread.computer());
        let mut given = self.given.borrow_mut();
        let (last, node, tick, time_us, earliest_us) = match began.want {
            Want::Ids(want) => {
                let last = run.last(geometry);
                let (node, tick) = (geometry.node_of(run.first), geometry.tick_of(run.first));
                assert!((1..=want).contains(&run.count), "{run:?} is not what was asked for");
                assert_eq!((geometry.node_of(last), geometry.tick_of(last)), (node, tick));
                assert!(run.first > 0 && tick < geometry.end_tick(), "promise 5: {run:?} is no ID");
                let start = tick << geometry.sequence_bits | geometry.sequence_of(run.first);
                given.push((Scope::IdsOfFile(file.inode), start, start + run.count));
                self.check_tick(view, node, tick);
                self.count(Event::IdRuns, true);
                let earliest_ms = geometry.time_of(geometry.tick_at(began.clock_us / 1000));
                (last, node, tick, geometry.time_of(tick) * 1000, earliest_ms * 1000)
            }
            Want::Micro => {
                let micro = run.first;
                let wider = match config.owns_node() {
                    true => Scope::MicrosOfFleet,
                    false => Scope::MicrosOfComputer(view.thread.process.computer),
                };
                given.push((wider, micro, micro + 1));
                // A leased side stream leaves the shared word when that is out of a lease's reach.
                let may_have_left = config.is_leased() && computer.setbacks.get() > 0;
                if !(may_have_left && view.opened.main.is_some()) {
                    let directory = Scope::MicrosOfDirectory(view.opened.main_file().inode);
                    given.push((directory, micro, micro + 1));
                }
                self.count(Event::Micros, true);
                let node = micro % geometry.node_count();
                (micro, node, geometry.tick_at(micro / 1000), micro, began.clock_us)
            }
        };

        let ceiling = file.disk[StreamWord::PendingCeiling as usize].get();
        assert!(tick < ceiling, "promise 1: tick {tick} is not below the disk's ceiling {ceiling}");
        if config.is_leased() {
            let pool = &view.thread.world.first_marker.nodes;
            assert!(pool.contains(&node), "promise 1: node {node} is outside the pool");
            for other in self.files.borrow().iter().filter(|other| !Rc::ptr_eq(other, file)) {
                assert!(!may_issue(view, other, node, tick), "promise 1: {node} is leased twice");
            }
            self.leased.borrow_mut().push((Rc::clone(file), node, tick));
        } else if config.owns_node() {
            assert!(computer.nodes.contains(&node), "promise 1: node {node} is another's");
        }

        assert!(run.first > began.floor, "promise 2: {run:?} follows {}", began.floor);
        self.returned(view, began.want).update(|largest| largest.max(last));

        if computer.setbacks.get() == began.setbacks {
            assert!(time_us >= earliest_us, "promise 3: {} us early", earliest_us - time_us);
        }
        // A side stream's microseconds follow the main file's, which a recovery moves ahead.
        let follows_main = matches!(began.want, Want::Micro)
            && view.opened.main.is_some()
            && view.thread.world.faults.iter().any(|fault| fault.calls_for_recovery());
        if computer.setbacks.get() == 0 && !follows_main {
            let lead_us = time_us.saturating_sub(view.clock_us());
            assert!(lead_us <= config.lead_ms * 1000, "promise 3: a lead of {lead_us} us");
        }
    }

    /// Promise 1: a random node is a stream's own on its machine, and any other in the fleet.
    fn check_tick(&self, view: &View, node: u64, tick: u64) {
        let inode = view.opened.file.inode;
        let fleet = view.config().owns_node().then_some(None);
        for place in fleet.into_iter().chain([Some(view.thread.process.computer)]) {
            let user = *self.ticks.borrow_mut().entry((place, node, tick)).or_insert(inode);
            assert!(user == inode, "promise 1: file {user} has used node {node} at tick {tick}");
        }
    }

    /// Promises 4 and 5: an error has a cause, and its kind names it.
    fn check_error(&self, view: &View, ordeal: Ordeal, error: &Error) {
        self.count(Event::Errors, true);
        let (world, config) = (view.thread.world, view.config());
        let is_counter = view.opened.kind == Kind::Counter;
        let may_blame_store = !world.is_calm.get() && (is_counter || config.is_leased());
        let word = |word: StreamWord| view.opened.file.words[word as usize].get();
        let has_run_out = match is_counter {
            true => world.server.tables.borrow().max_id > MAX_ID - 200,
            // The clock may have been set back since the call read it.
            false => {
                let reached_ms = (view.clock_us().max(word(StreamWord::LastMicro)) / 1000).max(
                    config.geometry().time_of(config.geometry().tick_of(word(StreamWord::Last))),
                );
                reached_ms + config.layout.tick_ms() > config.layout.last_unix_ms()
                    || (view.thread.computer().setbacks.get() > 0
                        && config.geometry().time_bits < 16)
            }
        };
        let has_cause = match error.kind() {
            ErrorKind::State => ordeal.has_failed_to_sync,
            ErrorKind::Store => may_blame_store,
            ErrorKind::Clock | ErrorKind::NodeConflict => may_blame_store && !is_counter,
            ErrorKind::Exhausted => {
                has_run_out
                    || ordeal.slept_us > QUEUE_LIMIT_MS * 1000
                    || (may_blame_store && !is_counter)
            }
            _ => false,
        };
        assert!(has_cause, "promises 4 and 5: nothing calls for {error:?}");
    }

    pub fn check_count(&self, view: &View, began: Began, outcome: &Result<Range<u64>>) {
        let ordeal = view.ordeal.take().unwrap();
        let taken = match outcome {
            Ok(taken) => taken,
            Err(error) => return self.check_error(view, ordeal, error),
        };
        let server = &view.thread.world.server;
        let handed_out = server.tables.borrow().max_id;
        assert!(0 < taken.start && taken.start < taken.end, "promise 5: {taken:?} holds no IDs");
        assert!(taken.end <= handed_out, "promise 1: {taken:?} is not from the store");
        let is_ordered = taken.start > began.floor || server.has_changed_step.get();
        assert!(is_ordered, "promise 2: {taken:?} follows {}", began.floor);
        self.returned(view, began.want).update(|largest| largest.max(taken.end - 1));
        self.given.borrow_mut().push((Scope::Counter, taken.start, taken.end));
        self.count(Event::CounterRuns, true);
    }

    /// A new lease must not cover what another file has issued.
    pub fn check_trip(&self, view: &View, result: &Result<()>) {
        self.count(Event::Refills, result.is_ok());
        let file = &view.opened.file;
        if view.opened.kind == Kind::Generator {
            for (other, node, tick) in self.leased.borrow().iter() {
                let overlaps = !Rc::ptr_eq(other, file) && may_issue(view, file, *node, *tick);
                assert!(!overlaps, "promise 1: {node} is leased again for tick {tick}");
            }
        }
    }

    /// Promise 1.
    pub fn finish(&self) -> Tally {
        let mut given = self.given.take();
        let mut tally = self.tally.take();
        tally.digest = given.iter().fold(0, |digest, &(_, start, end)| mix(digest ^ start) ^ end);
        given.sort_unstable();
        for pair in given.windows(2) {
            let [(scope, _, end), (next_scope, start, _)] = [pair[0], pair[1]];
            assert!(scope != next_scope || end <= start, "promise 1: a duplicate in {pair:?}");
        }
        tally
    }
}

/// Whether a user of `file` whose clock read `tick` would open that tick under `node`.
fn may_issue(view: &View, file: &File, node: u64, tick: u64) -> bool {
    let geometry = view.config().geometry();
    let word = |word: StreamWord| file.words[word as usize].get();
    let grant = word(StreamWord::Grant);
    geometry.node_of(grant) == node
        && (geometry.tick_of(word(StreamWord::Last)) + 1..geometry.tick_of(grant)).contains(&tick)
        && word(StreamWord::NodeChoice) == view.thread.world.leased_choice
        && word(StreamWord::FileIdentity) == file.identity().hash
}
