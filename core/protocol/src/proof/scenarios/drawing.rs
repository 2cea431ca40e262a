//! Drawing from one state file, through changes of the clock and a slow disk.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::{Caller, HOUR_MS, assert_refused, lead_ms, next_tick, take_tick};
use crate::proof::START_MS;
use crate::proof::rig::{START_TICK, layout};
use crate::stream::{Stream, StreamFile, Word, draw, permit};
use crate::{Atomic, StateAccess};
use uniflake_format::error::ErrorKind;
use uniflake_format::layout::Layout;

/// So that `meanwhile` happens in sleeps alone.
fn lift_ceiling(caller: &Caller) {
    for word in [Word::Ceiling, Word::Synced] {
        caller.word(word).set(caller.rules.geometry().end_tick());
    }
}

#[test]
fn a_burst_takes_every_id_up_to_the_lead_without_waiting_and_then_keeps_pace() {
    let caller = Caller::with_node(Layout::default(), 2500, 1);
    take_tick(&caller);
    for ahead_ms in 1..=2500 {
        let run = caller.draw(u64::MAX).unwrap();
        assert_eq!((lead_ms(&caller, run.first), run.count), (ahead_ms, 4096));
    }
    assert_eq!((caller.slept_us.get(), caller.machine.table_uses.get()), (0, 6));
    assert_eq!((lead_ms(&caller, take_tick(&caller)), caller.slept_us.get()), (2500, 1000));
}

#[test]
fn only_what_the_permit_covers_can_be_had_at_once() {
    let mut caller = Caller::with_node(layout(10), 50, 1);
    let at_once = |caller: &Caller| draw::at_once(caller, 1, caller.now_us()).map(|run| run.first);
    assert_eq!((at_once(&caller), draw::in_open_tick(&caller)), (None, None));
    let first = caller.next_id().unwrap();
    assert_eq!((at_once(&caller), draw::in_open_tick(&caller)), (Some(first + 1), Some(first + 2)));
    caller.start.floor = START_TICK + 2;
    assert_eq!(lead_ms(&caller, at_once(&caller).unwrap()), 20);
    caller.step_clock_ms(59);
    assert_eq!(lead_ms(&caller, at_once(&caller).unwrap()), -9);
    caller.step_clock_ms(1);
    assert_eq!(at_once(&caller), None);
}

#[test]
fn a_layout_gives_its_last_tick_and_then_runs_out() {
    let caller = Caller::with_node(layout(1), 5, 1);
    caller.clock_us.set(caller.rules.layout.last_unix_ms() * 1000);
    assert_eq!(lead_ms(&caller, take_tick(&caller)), 0);
    assert_refused(caller.next_id(), ErrorKind::Exhausted, "ran out");
}

#[test]
fn a_clock_set_back_gets_one_tick_for_each_of_its_own() {
    for back_ms in [20, 2000, HOUR_MS] {
        let caller = Caller::with_node(layout(10), 50, 1);
        (0..6).for_each(|_| _ = take_tick(&caller));
        caller.step_clock_ms(-back_ms);
        for ticks in 1..100 {
            assert_eq!(lead_ms(&caller, take_tick(&caller)), 50 + back_ms);
            assert_eq!(caller.slept_us.get(), ticks * 10_000);
        }
    }
}

#[test]
fn a_clock_that_stands_still_does_not_stall() {
    let caller = Caller { clock_stands_still: true, ..Caller::with_node(layout(1), 0, 1) };
    assert!((0..100).map(|_| take_tick(&caller)).is_sorted_by(|one, next| one < next));
    assert_eq!(caller.slept_us.get(), 99_000);
}

#[test]
fn a_sleep_that_ends_early_does_not_pass_the_lead() {
    let mut caller = Caller::with_node(layout(1000), 0, 1);
    take_tick(&caller);
    // Each sleep ends with a third of the tick to go, until that is under a millisecond.
    let left_us = std::cell::Cell::new(1_000_000);
    caller.meanwhile = Some(Rc::new(move |caller| {
        left_us.update(|us| if us < 3000 { 0 } else { us / 3 });
        caller.clock_us.set((START_MS + 1000) * 1000 - left_us.get());
    }));
    lift_ceiling(&caller);
    assert_eq!(lead_ms(&caller, take_tick(&caller)), 0);
}

#[test]
fn a_slow_stream_reaches_every_shard() {
    let caller = Caller::with_node(Layout::default(), 0, 1);
    let mut shards = [0; 16];
    for _ in 0..1600 {
        caller.step_clock_ms(4);
        shards[caller.next_id().unwrap() as usize % 16] += 1;
    }
    assert!(shards.iter().all(|count| (60..140).contains(count)), "{shards:?}");
}

#[test]
fn a_caller_who_is_always_overtaken_gives_up() {
    let mut caller = Caller::with_node(layout(1000), 0, 1);
    take_tick(&caller);
    lift_ceiling(&caller);
    caller.meanwhile = Some(Rc::new(|caller| _ = take_tick(&caller.neighbour(0))));
    assert_refused(caller.next_id(), ErrorKind::Exhausted, "other callers took every ID");
    assert_eq!(caller.slept_us.get(), 34_000_000);
}

#[test]
fn two_machines_that_share_a_node_by_mistake_seldom_collide() {
    let one = Caller::with_node(Layout::default(), 1000, 7);
    let other = Caller::with_node(Layout::default(), 1000, 7);
    other.word(Word::Seed).set(1);
    let draw = |caller: &Caller| -> BTreeSet<u64> {
        let next = |_| (caller.step_clock_ms(1), caller.next_id().unwrap()).1;
        (0..20_000).map(next).collect()
    };
    let (ones, others) = (draw(&one), draw(&other));
    assert!((8..35).contains(&ones.intersection(&others).count()));
    assert!(ones.iter().all(|id| id % 4096 < 1024));
}

#[test]
fn a_tick_that_is_reached_by_skipping_starts_at_random_too() {
    let caller = Caller::with_node(Layout::default(), 1000, 7);
    let skip = |ticks| {
        caller.close_below(caller.clock_tick() + ticks);
        caller.next_id().unwrap() % 4096
    };
    assert!((1..=20).map(skip).collect::<BTreeSet<_>>().len() > 15);
}

#[test]
fn a_slow_disk_alone_does_not_fail_a_call() {
    let mut caller = Caller::with_node(layout(1), 0, 1);
    caller.meanwhile = Some(Rc::new(|caller| caller.step_clock_ms(10_000)));
    caller.step_clock_ms(1);
    // A new file is synced twice.
    assert_eq!(lead_ms(&caller, caller.next_id().unwrap()), -20_000);
}

#[test]
fn the_ceiling_is_raised_before_anyone_must_wait_for_it_and_seldom() {
    let caller = Caller::with_node(layout(1), 1000, 1);
    for _ in 0..200 {
        caller.step_clock_ms(100);
        let tick = next_tick(&caller);
        assert!((tick + 1500..=tick + 4001).contains(&caller.word(Word::Synced).get()));
    }
    assert_eq!(caller.file.syncs.get(), 11);
}

#[test]
fn a_file_that_has_been_deleted_gets_no_further_permit() {
    let caller = Caller::with_node(layout(1), 0, 1);
    take_tick(&caller);
    caller.file.is_deleted.set(true);
    assert_eq!(permit::draw(&caller.neighbour(1), 1).unwrap(), None);
}

#[test]
fn skipped_ticks_are_waited_out_unless_the_clock_has_been_set_back() {
    for (ahead_ms, is_waited_out) in [(3101, true), (3102, false)] {
        let mut caller = Caller::with_node(layout(1), 100, 1);
        caller.start.floor = START_TICK + ahead_ms;
        let lead_ms = lead_ms(&caller, caller.next_id().unwrap());
        assert_eq!(lead_ms, if is_waited_out { 100 } else { 3101 });
    }
}

#[test]
fn ticks_that_were_used_while_the_clock_was_ahead_are_skipped_when_it_gets_there() {
    let mut caller = Caller::with_node(layout(10), 0, 1);
    caller.start.used.push(START_TICK + 2..START_TICK + 5);
    let ticks = [(); 4].map(|()| caller.rules.geometry().tick_of(take_tick(&caller)) - START_TICK);
    assert_eq!(ticks, [0, 1, 5, 6]);
}
