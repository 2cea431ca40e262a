//! `loom` runs a few callers of the protocol in every order, up to a bound on preemptions.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use loom::sync::atomic::AtomicU64;

use super::rig::{self, START_TICK, layout};
use super::{Terms, config};
use crate::counter::blocks;
use crate::snowflake::draw::{self, Want};
use crate::snowflake::step::Run;
use crate::snowflake::{NodeChoice, StreamAccess, StreamWord};
use crate::state::Atomic;

type Caller = rig::Caller<Word>;
type Work<'a> = (Caller, &'a dyn Fn(&Caller, &Record));

const TERMS: Terms = Terms { lease_ms: 4000, skew_ms: 30_000, timeout_ms: 1 };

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
        let geometry = caller.config.geometry();
        self.add(|| {
            call().into_iter().flat_map(|run| {
                let (tick, ceiling) =
                    (geometry.tick_of(run.first), caller.shared.disk_ceiling.get());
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
        for word in [StreamWord::NodeChoice, StreamWord::LeadMs, StreamWord::OrderFloor] {
            caller.word(word).frozen.set(Some(caller.word(word).get()));
        }
    }
    race_with_set_up(work)
}

/// The same, where a caller sets the file up for other settings.
fn race_with_set_up<const N: usize>(work: [Work<'static>; N]) -> Vec<u64> {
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
    record.add_run(caller, || Some(caller.draw(Want::Ids(1)).unwrap()));
}

fn two_ids(caller: &Caller, record: &Record) {
    one_id(caller, record);
    one_id(caller, record);
}

fn a_batch(caller: &Caller, record: &Record) {
    record.add_run(caller, || Some(caller.draw(Want::Ids(4)).unwrap()));
}

fn quick_id(caller: &Caller, record: &Record) {
    record.add(|| [draw::in_open_tick(caller).unwrap_or_else(|| caller.next_id().unwrap())]);
}

fn one_micro(caller: &Caller, record: &Record) {
    record.add(|| [caller.draw(Want::Micro).unwrap().first]);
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
        first.draw(Want::Ids(4)).unwrap();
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
fn the_step_in_microseconds() {
    explore(3, || {
        let first = warm(1, 1);
        let (same, later) = (first.neighbour(0), first.neighbour(1));
        assert_eq!(race([(first, &one_micro), (same, &one_micro), (later, &one_micro)]).len(), 3);
    });
}

#[test]
fn two_streams_of_one_directory_in_microseconds() {
    explore(3, || {
        // With the same node, only the main file's word keeps them apart.
        let main = warm(1, 1);
        let side = Caller { main: Some(Rc::clone(&main.shared)), ..warm(1, 1) };
        let other = side.neighbour(0);
        assert_eq!(race([(main, &one_micro), (side, &one_micro), (other, &one_micro)]).len(), 3);
    });
}

#[test]
fn raising_the_ceiling() {
    explore(2, || {
        // The ceiling is 4 ticks away: one caller is near it, one at it, and one past its raise.
        let first = warm(1000, 1000);
        let [near, at, far] = [3, 4, 9].map(|ticks| first.neighbour(ticks));
        assert_eq!(race([(near, &one_id), (at, &one_id), (far, &one_id)]).len(), 3);
    });
}

/// A caller with a lease on node 1 for 4 ticks. Nodes 2 and 3 are others' until then.
fn leased() -> Caller {
    let caller = Caller::leasing(layout(1000), 1000, TERMS, 1..=3);
    let end_ms = caller.config.geometry().time_of(START_TICK + 4);
    caller.tables().marks.extend([(2, end_ms), (3, end_ms)]);
    caller.next_id().unwrap();
    caller.word(StreamWord::RenewAt).set(u64::MAX);
    caller
}

/// Node 1 goes to another machine when its lease ends, so a later caller must switch.
fn switch_nodes(work: &'static dyn Fn(&Caller, &Record), place: fn(&Caller, u64) -> (u64, u64)) {
    let first = leased();
    first.tables().marks.insert(1, u64::MAX);
    let early = first.neighbour(3);
    early.skew_ms.set(1000);
    for number in race([(early, work), (first.neighbour(4), work)]) {
        let (node, tick) = place(&first, number);
        assert_eq!(node == 1, tick < START_TICK + 4, "node {node} at tick {tick}");
    }
}

#[test]
fn switching_nodes() {
    explore(3, || {
        switch_nodes(&two_ids, |caller, id| {
            (caller.config.geometry().node_of(id), caller.config.geometry().tick_of(id))
        });
    });
}

#[test]
fn switching_nodes_in_microseconds() {
    explore(3, || {
        switch_nodes(&one_micro, |caller, micro| {
            (micro % 16, caller.config.geometry().tick_at(micro / 1000))
        });
    });
}

#[test]
fn two_renewals_at_once() {
    explore(3, || {
        let first = leased();
        let geometry = first.config.geometry();
        // The one who loses the race to extend node 1 takes another.
        for id in race([(first.neighbour(4), &one_id), (first.neighbour(6), &one_id)]) {
            let mark_ms = first.tables().marks[&geometry.node_of(id)];
            assert!(geometry.time_of(geometry.tick_of(id)) < mark_ms);
        }
    });
}

#[test]
fn a_takeover_under_a_caller() {
    explore(3, || {
        let first = warm(1, 2);
        let geometry = *first.config.geometry();
        let config = config(layout(1), NodeChoice::Set(6), 2);
        let successor = Caller { config, node: Some(6), ..first.neighbour(0) };
        let opens_at = geometry.tick_at(first.clock_us.get() / 1000) + 3;
        let former = &|caller: &Caller, record: &Record| {
            for _ in 0..2 {
                record.add_run(caller, || caller.try_draw(Want::Ids(4)).unwrap());
            }
        };
        let takes_over = &|caller: &Caller, record: &Record| {
            caller.recover();
            a_batch(caller, record);
        };
        let ids = race_with_set_up([(first.neighbour(2), former), (successor, takes_over)]);
        assert!(ids.is_sorted_by_key(|&id| geometry.node_of(id)), "node 5 is back in {ids:?}");
        assert!(
            ids.iter().all(|&id| geometry.node_of(id) == 5 || geometry.tick_of(id) >= opens_at)
        );
    });
}

#[test]
fn a_random_node_that_moves_under_a_newcomer() {
    explore(3, || {
        let first = warm(1, 2);
        let geometry = *first.config.geometry();
        let mover = Caller { node: Some(6), ..first.neighbour(0) };
        let opens_at = geometry.tick_at(first.clock_us.get() / 1000) + 3;
        let moves = &|caller: &Caller, _: &Record| caller.recover();
        let joins = &|caller: &Caller, record: &Record| {
            let node = caller.config.geometry().node_of(caller.word(StreamWord::Grant).get());
            let joined = Caller { node: Some(node), ..caller.neighbour(0) };
            record.add_run(caller, || joined.try_draw(Want::Ids(1)).unwrap());
        };
        // A lost file may have led the clock under node 6.
        for id in race_with_set_up([(mover, moves), (first.neighbour(1), joins)]) {
            assert!(geometry.node_of(id) == 5 || geometry.tick_of(id) >= opens_at);
        }
    });
}

#[test]
fn moving_to_a_counters_next_block() {
    explore(2, || {
        let first = Caller::counting(2);
        blocks::draw(&first, 1, 1).unwrap();
        // Another machine takes a block, so this one's are 1..3, 3..7 and from 107 on.
        first.tables().max_id += 100;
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
