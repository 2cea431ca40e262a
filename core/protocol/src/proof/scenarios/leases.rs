//! Taking and renewing leases, through outages of the store.

use super::{
    Caller, DEFAULT_TERMS, FIXED, assert_refused, lead_ms, lease_left_ms, leasing, next_node,
};
use crate::Atomic;
use crate::lease::{ALL_NODES, Limits};
use crate::proof::{START_MS, rules};
use crate::stream::{Source, Stream, StreamFile, Word};
use uniflake_format::error::ErrorKind;
use uniflake_format::layout::Layout;

#[test]
fn a_lease_is_no_longer_than_its_stream_has_drawn_and_keeps_its_node() {
    let caller = leasing();
    caller.next_id().unwrap();
    assert_eq!(lease_left_ms(&caller), 10_000);
    for seconds in 1..1000 {
        caller.step_clock_ms(1000);
        caller.next_id().unwrap();
        let longest_ms = (seconds * 1000).clamp(10_000, 600_000);
        assert!((longest_ms * 55 / 100..=longest_ms).contains(&lease_left_ms(&caller)));
    }
    assert!(caller.machine.requests.get() < 100, "it renews a quarter of the way through");
    assert_eq!(caller.tables().marks.len(), 1);
}

#[test]
fn a_running_machine_rides_out_five_minutes_without_its_store() {
    for seconds_before in (600..800).step_by(20) {
        let caller = leasing();
        let run_for = |seconds: u64| {
            (0..seconds).try_for_each(|_| {
                caller.step_clock_ms(1000);
                caller.next_id().map(drop)
            })
        };
        run_for(seconds_before).unwrap();
        caller.machine.store_is_down.set(true);
        caller.machine.requests.set(0);
        run_for(300).unwrap();
        assert!((1..=9).contains(&caller.machine.requests.get()), "failed renewals back off");
        assert_refused(run_for(301), ErrorKind::Store, "down");
        caller.machine.store_is_down.set(false);
        run_for(1).unwrap();
    }
}

#[test]
fn a_clock_far_from_the_stores_is_refused() {
    for skew_ms in [-30_001, 30_001] {
        let caller = leasing();
        caller.skew_ms.set(skew_ms);
        assert_refused(caller.next_id(), ErrorKind::Clock, "from the store's");
        caller.skew_ms.set(skew_ms - skew_ms.signum());
        caller.next_id().unwrap();
    }
}

#[test]
fn ids_far_past_the_stores_clock_get_no_lease() {
    let caller = leasing();
    let geometry = caller.rules.geometry();
    caller.word(Word::Last).raise(geometry.last_in(geometry.tick_at(START_MS + 630_000)));
    assert_refused(caller.next_id(), ErrorKind::Clock, "too far past the store's clock");
    assert!(caller.tables().marks.is_empty());
}

#[test]
fn a_renewal_leaves_a_node_whose_mark_is_past_the_lease() {
    let caller = leasing();
    let node = next_node(&caller).unwrap();
    caller.tables().marks.insert(node, START_MS + 500_000);
    caller.step_clock_ms(3000);
    caller.obtain(caller.clock_tick()).unwrap();
    assert_eq!(caller.tables().marks[&node], START_MS + 500_000);
    assert_ne!(next_node(&caller).unwrap(), node);
}

#[test]
fn a_renewal_whose_write_is_lost_does_not_extend_the_lease() {
    let caller = leasing();
    caller.next_id().unwrap();
    caller.step_clock_ms(3000);
    caller.machine.store_loses_writes.set(true);
    assert_refused(caller.obtain(caller.clock_tick()), ErrorKind::Store, "lost");
    assert_eq!(lease_left_ms(&caller), 7000);
}

#[test]
fn no_lease_is_longer_than_the_store_grants() {
    let caller = leasing();
    caller.tables().init(0..=3, Limits { lease_ms: 2000, ..FIXED });
    caller.next_id().unwrap();
    assert_eq!(lease_left_ms(&caller), 2000);
}

#[test]
fn a_late_trip_to_the_store_does_not_shorten_the_lease() {
    let caller = leasing();
    let tick = caller.rules.geometry().tick_at(START_MS);
    let mark_after_trip_for = |tick| {
        caller.obtain(tick).unwrap();
        caller.tables().marks.clone()
    };
    assert_eq!(mark_after_trip_for(tick + 25_000), mark_after_trip_for(tick));
}

#[test]
fn a_full_pool_is_refused_until_the_stores_clock_frees_a_node() {
    let caller = leasing();
    caller.tables().marks.extend((0..=3).map(|node| (node, START_MS + 1)));
    assert_refused(caller.next_id(), ErrorKind::Exhausted, "every node");
    caller.step_clock_ms(1);
    caller.next_id().unwrap();
}

/// Has another stream of the machine draw on `node`.
fn use_beside(caller: &Caller, node: u64) {
    caller.rival(rules(Layout::default(), Source::Set(node), 1000)).next_id().unwrap();
}

#[test]
fn a_node_that_another_stream_is_using_is_leased_last() {
    let caller = leasing();
    [0, 1, 3].into_iter().for_each(|node| use_beside(&caller, node));
    assert_eq!(next_node(&caller).unwrap(), 2);

    let crowded = leasing();
    (0..=3).for_each(|node| use_beside(&crowded, node));
    assert_eq!(lead_ms(&crowded, crowded.next_id().unwrap()), 1000);
}

#[test]
fn a_lease_gives_way_to_a_set_node_when_it_is_renewed() {
    let caller = leasing();
    let node = next_node(&caller).unwrap();
    caller.step_clock_ms(3000);
    use_beside(&caller, node);
    assert_ne!(next_node(&caller).unwrap(), node);
}

#[test]
fn a_node_that_has_left_the_pool_is_not_renewed() {
    let caller = leasing();
    caller.next_id().unwrap();
    caller.tables().marker.as_mut().unwrap().nodes = 9..=9;
    caller.step_clock_ms(10_000);
    assert_eq!(caller.rules.geometry().node_of(caller.next_id().unwrap()), 9);
}

#[test]
fn the_turn_of_a_caller_killed_at_the_store_is_taken_from_it() {
    let caller = leasing();
    caller.word(Word::RefillStartedMs).set(START_MS);
    caller.next_id().unwrap();
    assert!((2_500_000..2_600_000).contains(&caller.slept_us.get()));
}

#[test]
fn waiting_for_another_callers_trip_has_a_deadline() {
    let caller = Caller { clock_stands_still: true, ..leasing() };
    caller.word(Word::RefillStartedMs).set(START_MS);
    assert_refused(caller.next_id(), ErrorKind::Store, "store_timeout_ms");
    assert_eq!(caller.slept_us.get(), 5_000_000);
}

#[test]
fn a_layout_that_is_smaller_than_the_pool_leaves_its_top_nodes_out() {
    for (pool, count) in [(0..=999, 31), (0..=31, 32), (ALL_NODES, 32)] {
        let caller = Caller::leasing("js53".parse().unwrap(), 1000, DEFAULT_TERMS, pool);
        let nodes = (0..40).filter_map(|_| next_node(&caller.rival(caller.rules.clone())).ok());
        assert_eq!(nodes.max(), Some(count - 1));
    }
}

#[test]
fn machines_that_live_for_forty_seconds_do_not_fill_the_pool() {
    let caller = leasing();
    for _ in 0..=40 {
        caller.next_id().unwrap();
        caller.step_clock_ms(1000);
    }
    // At 500 machines a minute, a pool of 1,000 allows each two minutes.
    assert!(lease_left_ms(&caller) <= 40_000);
}
