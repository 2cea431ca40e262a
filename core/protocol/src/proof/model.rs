//! `loom` runs a few callers of the protocol in every order, up to a bound on preemptions.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use loom::sync::atomic::AtomicU64;

use super::rig::{self, START_TICK, layout};
use super::rules;
use crate::Atomic;
use crate::counter::blocks;
use crate::lease::{Limits, Terms};
use crate::stream::draw::{self, Run};
use crate::stream::{self, Source, StreamFile, history, permit};

type Caller = rig::Caller<Word>;
type Work<'a> = (Caller, &'a dyn Fn(&Caller, &Record));

const LIMITS: Limits = Limits { lease_ms: 4000, skew_ms: 30_000 };
const TERMS: Terms = Terms { own: LIMITS, fixed: LIMITS, timeout_ms: 1, pool: None };

#[derive(Default)]
struct Word {
    atomic: AtomicU64,
    /// The value of a word that no caller in the race writes. `loom` need not order its reads.
    frozen: Cell<Option<u64>>,
}

impl Word {
    fn writable(&self) -> &AtomicU64 {
        assert!(self.frozen.get().is_none(), "a frozen word is written");
        &self.atomic
    }
}

/// The real words are sequentially consistent, and so are these.
impl Atomic for Word {
    fn get(&self) -> u64 {
        // With a plain load, `loom` skips orders in which another thread reads the word and then
        // writes it, and adds stale values that `SeqCst` rules out.
        self.frozen.get().unwrap_or_else(|| self.atomic.fetch_or(0, SeqCst))
    }

    fn set(&self, value: u64) {
        self.writable().swap(value, SeqCst);
    }

    fn raise(&self, value: u64) {
        self.writable().fetch_max(value, SeqCst);
    }

    fn replace(&self, from: u64, to: u64) -> bool {
        self.writable().compare_exchange(from, to, SeqCst, SeqCst).is_ok()
    }
}

/// Every number given.
#[derive(Default)]
struct Record(RefCell<Vec<u64>>);

impl Record {
    /// Makes a call. Its numbers must be new, and exceed all that were returned before it began.
    fn add<N: IntoIterator<Item = u64>>(&self, call: impl FnOnce() -> N) {
        let floor = self.0.borrow().iter().copied().max();
        for number in call() {
            let mut given = self.0.borrow_mut();
            assert!(floor < Some(number) && !given.contains(&number), "{number} follows {given:?}");
            given.push(number);
        }
    }

    fn add_run(&self, caller: &Caller, call: impl FnOnce() -> Option<Run>) {
        let geometry = caller.rules.geometry();
        self.add(|| {
            call().into_iter().flat_map(|run| {
                let (tick, ceiling) = (geometry.tick_of(run.first), caller.disk_ceiling());
                assert!(tick < ceiling, "tick {tick} is not below the disk's ceiling {ceiling}");
                (0..run.count).map(move |n| run.nth(geometry, n))
            })
        });
    }
}

fn explore(preemptions: usize, model: impl Fn() + Send + Sync + 'static) {
    let runs = std::sync::Arc::new(std::sync::atomic::AtomicU64::new(0));
    let counted = runs.clone();
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(preemptions);
    builder.check(move || {
        counted.fetch_add(1, Relaxed);
        model();
    });
    let runs = runs.load(Relaxed);
    println!("{}: {runs} executions", std::thread::current().name().unwrap_or_default());
    assert!(runs > 10, "the callers do not race");
}

/// Runs each piece of work on a thread of its own, and returns the numbers given, sorted.
fn race<const N: usize>(work: [Work<'static>; N]) -> Vec<u64> {
    for (caller, _) in work.iter().filter(|(caller, _)| !caller.is_counter) {
        for word in [stream::Word::Identity, stream::Word::Seed] {
            caller.word(word).frozen.set(Some(caller.word(word).get()));
        }
    }
    race_with_recovery(work)
}

/// The same, where callers may recover the file.
fn race_with_recovery<const N: usize>(work: [Work<'static>; N]) -> Vec<u64> {
    let record = Rc::new(Record::default());
    let threads = work.map(|(caller, work)| {
        let record = Rc::clone(&record);
        loom::thread::spawn(move || work(&caller, &record))
    });
    threads.into_iter().for_each(|thread| thread.join().unwrap());
    let mut numbers = record.0.take();
    numbers.sort_unstable();
    numbers
}

fn one_id(caller: &Caller, record: &Record) {
    record.add_run(caller, || Some(caller.draw(1).unwrap()));
}

fn two_ids(caller: &Caller, record: &Record) {
    one_id(caller, record);
    one_id(caller, record);
}

fn a_batch(caller: &Caller, record: &Record) {
    record.add_run(caller, || Some(caller.draw(4).unwrap()));
}

fn quick_id(caller: &Caller, record: &Record) {
    record.add(|| [draw::in_open_tick(caller).unwrap_or_else(|| caller.next_id().unwrap())]);
}

/// A caller who has drawn the first ID of the clock's tick.
fn warm(tick_ms: u64, lead_ms: u64) -> Caller {
    let caller = Caller::with_node(layout(tick_ms), lead_ms, 5);
    caller.step_clock_ms((lead_ms + tick_ms) as i64);
    caller.next_id().unwrap();
    caller
}

#[test]
fn the_step_within_a_tick_past_its_end_and_by_the_clock() {
    explore(3, || {
        let first = warm(1, 5);
        let (batch, later) = (first.neighbour(0), first.neighbour(1));
        assert!(race([(first, &quick_id), (batch, &a_batch), (later, &one_id)]).len() >= 3);
    });
}

#[test]
fn the_step_at_the_end_of_the_lead() {
    explore(2, || {
        let first = warm(1, 0);
        first.draw(4).unwrap();
        let (batch, quick) = (first.neighbour(0), first.neighbour(0));
        assert!(race([(first, &one_id), (batch, &a_batch), (quick, &quick_id)]).len() >= 3);
    });
}

#[test]
fn the_step_with_the_clock_set_back() {
    explore(3, || {
        let first = warm(1, 0);
        first.step_clock_ms(-500);
        let other = first.neighbour(0);
        let twice = &|caller: &Caller, record: &Record| {
            a_batch(caller, record);
            a_batch(caller, record);
        };
        assert!(race([(first, twice), (other, twice)]).len() >= 15);
    });
}

#[test]
fn extending_the_permit() {
    explore(2, || {
        // The ceiling is 5 ticks away: one caller is near it, and one past its raise.
        let first = warm(1000, 1000);
        let [near, far] = [3, 9].map(|ticks| first.neighbour(ticks));
        assert_eq!(race([(near, &two_ids), (far, &two_ids)]).len(), 4);
    });
}

#[test]
fn two_streams_on_one_node() {
    explore(3, || {
        let first = warm(1, 2).neighbour(5);
        let rival = first.rival(first.rules.clone());
        let any_order = &|caller: &Caller, record: &Record| {
            let run = caller.draw(1).unwrap();
            record.0.borrow_mut().push(caller.rules.geometry().tick_of(run.first));
        };
        let ticks = race([(first, any_order), (rival, any_order)]);
        assert_ne!(ticks[0], ticks[1]);
    });
}

#[test]
fn two_recoveries_after_a_reboot() {
    explore(2, || {
        let first = warm(1, 2);
        let stale = first.word(stream::Word::Last).get();
        let last = (0..3).map(|_| first.draw(4).unwrap().first).max().unwrap();
        first.word(stream::Word::Last).set(stale);
        first.file.boot.set(1);
        let boots = &|caller: &Caller, record: &Record| {
            history::recover(caller, &caller.rules, 7);
            one_id(caller, record);
        };
        assert!(
            race_with_recovery([(first.neighbour(0), boots), (first.neighbour(0), boots)])[0]
                > last
        );
    });
}

#[test]
fn a_file_that_is_sealed_under_a_caller() {
    explore(3, || {
        let first = Caller::new(rules(layout(1000), Source::Set(5), 1000));
        first.next_id().unwrap();
        let seals = &|caller: &Caller, record: &Record| {
            history::seal(caller, &caller.rules);
            let (_, used) = history::used_ticks(caller, &caller.rules, 0);
            record.0.borrow_mut().push(caller.rules.geometry().first_in(used.end) - 1);
        };
        let geometry = *first.rules.geometry();
        let any_order = &|caller: &Caller, record: &Record| {
            let drawn = permit::draw(caller, 1).unwrap();
            record.0.borrow_mut().extend(drawn.map(|run| run.first));
        };
        // The end that the sealer saw is the largest number, and no ID has those low bits.
        let numbers = race([(first.neighbour(20), any_order), (first.neighbour(0), seals)]);
        assert_eq!(numbers.last().unwrap() & geometry.low_mask(), geometry.low_mask());
    });
}

/// A caller with a lease on node 1 for 4 ticks. Nodes 2 and 3 are others' until then.
fn leased() -> Caller {
    let caller = Caller::leasing(layout(1000), 1000, TERMS, 1..=3);
    let end_ms = caller.rules.geometry().time_of(START_TICK + 4);
    caller.tables().marks.extend([(2, end_ms), (3, end_ms)]);
    caller.next_id().unwrap();
    caller.word(stream::Word::RenewAt).set(u64::MAX);
    caller
}

/// Node 1 goes to another machine when its lease ends, so a later caller must switch.
#[test]
fn switching_nodes() {
    explore(2, || {
        let first = leased();
        first.tables().marks.insert(1, u64::MAX);
        let early = first.neighbour(3);
        early.skew_ms.set(1000);
        for id in race([(early, &two_ids), (first.neighbour(4), &two_ids)]) {
            let geometry = first.rules.geometry();
            let (node, tick) = (geometry.node_of(id), geometry.tick_of(id));
            assert_eq!(node == 1, tick < START_TICK + 4, "node {node} at tick {tick}");
        }
    });
}

#[test]
fn two_renewals_at_once() {
    explore(2, || {
        let first = leased();
        let geometry = first.rules.geometry();
        // The one who loses the race to extend node 1 takes another.
        for id in race([(first.neighbour(4), &one_id), (first.neighbour(6), &one_id)]) {
            let mark_ms = first.tables().marks[&geometry.node_of(id)];
            assert!(geometry.time_of(geometry.tick_of(id)) < mark_ms);
        }
    });
}

#[test]
fn moving_to_a_counters_next_block() {
    explore(2, || {
        let first = Caller::counting(2);
        blocks::draw(&first, 1, 1).unwrap();
        // Another machine takes a block, so this one's are 1..3, 3..7 and from 107 on.
        first.tables().counter.max_id += 100;
        blocks::draw(&first, 1, 1).unwrap();
        blocks::draw(&first, 3, 1).unwrap();
        let count = &|caller: &Caller, record: &Record| {
            for _ in 0..2 {
                // A draw goes on past its swap to fetch ahead, so records may be out of order.
                let taken = blocks::draw(caller, 2, 1000).unwrap().unwrap();
                record.0.borrow_mut().extend(taken);
            }
        };
        let ids = race([(first.neighbour(0), count), (first.neighbour(5000), count)]);
        assert!(ids.is_sorted_by(|one, next| one < next), "a duplicate in {ids:?}");
        assert!(ids.iter().all(|&id| id == 6 || id >= 107), "another's ID in {ids:?}");
    });
}
