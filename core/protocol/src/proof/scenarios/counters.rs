//! A counter's blocks: fetching ahead, a store that goes back, and the end of its numbers.

use super::{Caller, assert_refused};
use crate::Atomic;
use crate::MAX_ID;
use crate::counter::blocks;
use uniflake_format::error::ErrorKind;

#[test]
fn a_counter_fetches_ahead_and_outlasts_a_short_outage() {
    let caller = Caller::counting(1000);
    let count = |want| blocks::draw(&caller, want, 5000).map(Option::unwrap);
    assert_eq!((count(100).unwrap(), caller.tables().max_id), (1..101, 1001));
    assert_eq!((count(1).unwrap(), caller.tables().max_id), (101..102, 3001));
    caller.machine.store_is_down.set(true);
    assert_eq!([count(5000).unwrap(), count(5000).unwrap()], [102..1001, 1001..3001]);
    assert_refused(count(1), ErrorKind::Store, "down");
}

#[test]
fn a_counter_carries_on_after_a_caller_killed_between_a_blocks_start_and_end() {
    let caller = Caller::counting(10);
    let count = |want| blocks::draw(&caller, want, 5000).unwrap().unwrap();
    assert_eq!((count(10), caller.tables().max_id), (1..11, 31));
    caller.tables().max_id = 81;
    blocks::word(&caller, blocks::CounterWord::SpareStart).raise(41);
    assert_eq!(count(20), 81..101);
    assert!(caller.tables().max_id > 121, "it still fetches ahead");
}

#[test]
fn a_counter_whose_store_went_back_is_refused() {
    let caller = Caller::counting(1000);
    assert_eq!(blocks::draw(&caller, 1, 5000).unwrap(), Some(1..2));
    caller.tables().max_id = 1;
    assert_refused(blocks::draw(&caller, 500, 5000), ErrorKind::Store, "lost writes");
    assert_eq!((blocks::attempt(&caller, 1, false), caller.tables().max_id), (None, 1));
    // Other machines push it past what this one had seen, by repeating IDs.
    caller.tables().max_id = 9001;
    assert_refused(blocks::draw(&caller, 1, 5000), ErrorKind::Store, "lost writes");
}

#[test]
fn a_counter_gives_what_is_left_before_it_runs_out() {
    let caller = Caller::counting(1000);
    caller.tables().max_id = MAX_ID - 5;
    assert_eq!(blocks::draw(&caller, 9, 5000).unwrap(), Some(MAX_ID - 5..MAX_ID));
    assert_refused(blocks::draw(&caller, 1, 5000), ErrorKind::Exhausted, "2^63 - 1");
}

#[test]
fn a_counter_that_turns_strict_drops_its_blocks() {
    let caller = Caller::counting(1000);
    blocks::draw(&caller, 1, 5000).unwrap();
    caller.tables().step = 1;
    blocks::draw(&caller, 200, 5000).unwrap();
    assert_eq!(blocks::attempt(&caller, 1, false), None);
    assert_eq!(blocks::draw(&caller, 1, 5000).unwrap(), None);
}
