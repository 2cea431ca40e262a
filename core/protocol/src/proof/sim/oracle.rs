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
use super::machine::File;
use super::world::Kind;
use crate::MAX_ID;
use crate::stream::draw::Run;
use crate::stream::permit::PATIENCE_MS;
use crate::stream::{Source, Stream, Word, shares};
use uniflake_format::error::{Error, ErrorKind, Result};
use uniflake_format::hash::mix;

/// A node and a tick: on one machine, or with `None` in the fleet.
type NodeTick = (Option<usize>, u64, u64);

/// Where a number must be unique.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Scope {
    /// By the file's inode.
    IdsOfFile(u64),
    /// Among the streams of one machine.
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
    Openings,
    /// A stream carries on in a new file, because its clock has returned.
    Returns,
    /// The file of an idle stream is removed.
    Removals,
    /// A stream uses a node that another on its machine used within the last few ticks.
    Handovers,
    /// A machine sets an empty store up.
    NewMarkers,
}

const EVENTS: [Event; 12] = [
    Event::IdRuns,
    Event::Micros,
    Event::CounterRuns,
    Event::Errors,
    Event::Refills,
    Event::LateMessages,
    Event::LostMessages,
    Event::Openings,
    Event::Returns,
    Event::Removals,
    Event::Handovers,
    Event::NewMarkers,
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
        let is_rare = self.events.iter().chain(&self.faults).any(|&count| count < 100);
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
    want: u64,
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
    fn returned<'a>(&'a self, view: &'a View) -> &'a Cell<u64> {
        let is_strict = view.thread.world.server.tables.borrow().step == 1;
        match view.opened.kind {
            Kind::Counter if is_strict => &self.counted,
            _ => &view.opened.file.returned,
        }
    }

    pub fn begin(&self, view: &View, want: u64) -> Began {
        view.ordeal.set(Some(Ordeal::default()));
        view.mapped.has_failed_to_sync.set(false);
        let setbacks = view.thread.computer().setbacks.get();
        Began { want, clock_us: view.clock_us(), setbacks, floor: self.returned(view).get() }
    }

    /// Promise 4: no call waits long while nobody draws, and none waits for ever.
    pub fn check_wait(&self, view: &View, ordeal: Ordeal) {
        let (world, computer) = (view.thread.world, view.thread.computer());
        let store_us = if uses_store(view) { 2000 * world.terms.timeout_ms } else { 0 };
        let marker = world.server.tables.borrow().marker.clone();
        let closes = |fault: &Fault| {
            matches!(fault, Fault::Failover | Fault::FlushedStore | Fault::RestoredStore)
        };
        let has_closed =
            marker.is_none_or(|marker| marker.closed_ms() != 0) || world.faults.iter().any(closes);
        let opening_us = if store_us > 0 && has_closed { PATIENCE_MS * 1000 } else { 0 };
        // A reboot skips 3 s.
        let limit_us = store_us + opening_us + 3_100_000 + 6 * world.tick_us();
        // A clock that jumps ahead again meets the row that the stream's former file left there.
        let has_rival = !computer.keeps_streams_apart() || computer.jumps.get() > 2;
        if !has_rival && !may_be_meddled_with(view) {
            assert!(
                ordeal.stalled_us <= limit_us,
                "promise 4: stalled for {} us",
                ordeal.stalled_us
            );
        }
        let deadline_us = 2 * PATIENCE_MS * 1000 + 2 * limit_us;
        assert!(ordeal.slept_us <= deadline_us, "promise 4: waited for {} us", ordeal.slept_us);
    }

    pub fn check_draw(&self, view: &View, began: Began, outcome: &Result<Option<Run>>) {
        let (ordeal, computer) = (view.ordeal.take().unwrap(), view.thread.computer());
        match outcome {
            Ok(Some(run)) => self.check_run(view, began, *run),
            Ok(None) => {
                let is_in_place =
                    computer.stream_files().iter().any(|it| Rc::ptr_eq(it, &view.opened.file));
                let has_cause = !is_in_place || computer.jumps.get() > 0;
                assert!(has_cause, "promise 4: sent away from a sound file");
            }
            Err(error) => self.check_error(view, ordeal, error),
        }
    }

    fn check_run(&self, view: &View, began: Began, run: Run) {
        let (rules, file, world) = (view.rules(), &view.opened.file, view.thread.world);
        let (geometry, computer) = (rules.geometry(), view.thread.computer());
        let last = run.nth(geometry, run.count - 1);
        let (node, tick) = (geometry.node_of(run.first), geometry.tick_of(run.first));
        assert!((1..=began.want).contains(&run.count), "{run:?} is not what was asked for");
        assert_eq!((geometry.node_of(last), geometry.tick_of(last)), (node, tick));
        assert!(run.first > 0 && tick < geometry.end_tick(), "promise 5: {run:?} is no ID");
        self.count(Event::IdRuns, true);

        let mut given = self.given.borrow_mut();
        let start = tick << geometry.sequence_bits | geometry.sequence_of(run.first);
        given.push((Scope::IdsOfFile(file.inode), start, start + run.count));
        if rules.has_shares {
            self.count(Event::Micros, true);
            let fleet = (rules.source != Source::Random).then_some(Scope::MicrosOfFleet);
            for scope in
                fleet.into_iter().chain([Scope::MicrosOfComputer(view.thread.process.computer)])
            {
                let micros =
                    (0..run.count).map(|n| shares::microsecond(rules, run.nth(geometry, n)));
                given.extend(micros.map(|micro| (scope, micro, micro + 1)));
            }
        }
        self.check_tick(view, node, tick);
        let ceiling = file.disk[Word::Ceiling as usize].get();
        assert!(tick < ceiling, "promise 1: tick {tick} is not below the disk's ceiling {ceiling}");
        match rules.source {
            Source::Leased(_) => {
                assert!(
                    world.first_marker.nodes.contains(&node),
                    "promise 1: {node} is outside the pool"
                );
                for other in self.files.borrow().iter().filter(|other| !Rc::ptr_eq(other, file)) {
                    assert!(
                        !may_issue(view, other, node, tick),
                        "promise 1: {node} is leased twice"
                    );
                }
                self.leased.borrow_mut().push((Rc::clone(file), node, tick));
            }
            Source::Set(set) => assert_eq!(node, set, "promise 1: the node is another's"),
            Source::Random => {}
        }

        assert!(run.first > began.floor, "promise 2: {run:?} follows {}", began.floor);
        self.returned(view).update(|largest| largest.max(last));

        if computer.setbacks.get() == began.setbacks {
            let earliest = geometry.tick_at(began.clock_us / 1000);
            assert!(tick >= earliest, "promise 3: {} ticks early", earliest - tick);
        }
        // A clock that has jumped once and returned gives true times again.
        let has_healed = world.is_calm.get();
        if computer.setbacks.get() == 0 || has_healed {
            let lead_us = (geometry.time_of(tick) * 1000).saturating_sub(view.clock_us());
            assert!(lead_us <= rules.lead_ms * 1000, "promise 3: a lead of {lead_us} us");
        }
    }

    /// Promise 1: a random node is a stream's own on its machine, and any other in the fleet.
    fn check_tick(&self, view: &View, node: u64, tick: u64) {
        let (inode, here) = (view.opened.file.inode, Some(view.thread.process.computer));
        let fleet = (view.rules().source != Source::Random).then_some(None);
        let mut ticks = self.ticks.borrow_mut();
        let mut before = ticks.range((here, node, tick.saturating_sub(4))..(here, node, tick));
        self.count(Event::Handovers, before.next_back().is_some_and(|(_, &user)| user != inode));
        for place in fleet.into_iter().chain([here]) {
            let user = *ticks.entry((place, node, tick)).or_insert(inode);
            assert!(user == inode, "promise 1: file {user} has used node {node} at tick {tick}");
        }
    }

    /// Promises 4 and 5: an error has a cause, and its kind names it.
    fn check_error(&self, view: &View, ordeal: Ordeal, error: &Error) {
        self.count(Event::Errors, true);
        let (world, rules) = (view.thread.world, view.rules());
        let is_counter = view.opened.kind == Kind::Counter;
        let may_blame_store = !world.is_calm.get() && uses_store(view);
        let has_run_out = match is_counter {
            true => world.max_id() > MAX_ID - 200,
            // Only these layouts are near their end, and a stream may be anywhere past its clock.
            false => rules.geometry().time_bits < 16,
        };
        // Rounds that do not sleep count towards the limit too.
        let has_waited_long = ordeal.slept_us > PATIENCE_MS * 100 && !world.is_calm.get();
        let has_cause = match error.kind() {
            ErrorKind::State => view.mapped.has_failed_to_sync.get() || has_waited_long,
            ErrorKind::Store => may_blame_store,
            ErrorKind::Clock => may_blame_store && !is_counter,
            ErrorKind::NodeConflict => {
                !is_counter && (has_waited_long || may_be_meddled_with(view))
            }
            ErrorKind::Exhausted => {
                has_run_out || has_waited_long || (may_blame_store && !is_counter)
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
        let handed_out = view.thread.world.max_id();
        assert!(0 < taken.start && taken.start < taken.end, "promise 5: {taken:?} holds no IDs");
        assert!(taken.end <= handed_out, "promise 1: {taken:?} is not from the store");
        let is_ordered = taken.start > began.floor || server.has_changed_step.get();
        assert!(is_ordered, "promise 2: {taken:?} follows {}", began.floor);
        self.returned(view).update(|largest| largest.max(taken.end - 1));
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

fn uses_store(view: &View) -> bool {
    view.opened.kind == Kind::Counter || matches!(view.rules().source, Source::Leased(_))
}

/// Whether the table may hold rows of no stream that is drawing, or keep changing.
fn may_be_meddled_with(view: &View) -> bool {
    use Fault::{CopiedFile, DeletedFile, ForgedRow, LostRows, SpoiltRow};
    let world = view.thread.world;
    let meddles = |fault: &Fault| {
        matches!(fault, CopiedFile | DeletedFile | ForgedRow | LostRows | SpoiltRow)
    };
    !world.is_calm.get() && world.faults.iter().any(meddles)
}

/// Whether a user of `file` whose clock read `tick` would have a lease for that tick under `node`.
fn may_issue(view: &View, file: &File, node: u64, tick: u64) -> bool {
    let geometry = view.rules().geometry();
    let word = |word: Word| file.words[word as usize].get();
    let lease = word(Word::Lease);
    geometry.node_of(lease) == node
        && (geometry.tick_of(word(Word::Last)) + 1..geometry.tick_of(lease)).contains(&tick)
        && file.identity().matches(word(Word::Identity))
}
