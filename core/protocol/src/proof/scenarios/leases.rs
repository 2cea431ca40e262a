//! Taking and renewing leases, through outages, failovers and recoveries of the store.

use super::{Caller, DEFAULT_TERMS, HOUR_MS, assert_refused, lead_ms, leasing, next_node};
use crate::Atomic;
use crate::lease::failover::SERVER_SKEW_MS;
use crate::proof::rig::layout;
use crate::proof::{START_MS, rules};
use crate::stream::{Source, Stream, StreamFile, Terms, Word};
use uniflake_format::error::ErrorKind;
use uniflake_format::layout::Layout;

fn lease_left_ms(caller: &Caller) -> i64 {
    lead_ms(caller, caller.word(Word::Lease).get())
}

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
fn a_store_that_lost_its_data_is_closed_until_its_leases_have_ended() {
    let caller = leasing();
    caller.tables().marker = None;
    assert_refused(caller.next_id(), ErrorKind::Store, "not set up");
    caller.tables().recover(None, START_MS, DEFAULT_TERMS);
    caller.step_clock_ms(620_000);
    assert_refused(caller.next_id(), ErrorKind::Store, "every lease that it may have forgotten");
    caller.step_clock_ms(9000);
    assert!(lead_ms(&caller, caller.next_id().unwrap()) <= 0 && caller.slept_us.get() >= 1_000_000);
}

/// A newcomer to a store of 16 nodes that has just failed over and lost every mark.
fn after_a_failover(terms: Terms) -> Caller {
    let caller = Caller::leasing(Layout::default(), 1000, terms, 0..=15);
    caller.tables().server += 1;
    caller
}

#[test]
fn after_a_failover_a_newcomer_waits_for_a_standby_node_and_later_leaves_it() {
    for skew_ms in [-2000, 0, 1000] {
        let caller = after_a_failover(DEFAULT_TERMS);
        caller.skew_ms.set(skew_ms);
        assert!(next_node(&caller).unwrap() >= 14);
        assert!((4_500_000..4_600_000).contains(&caller.slept_us.get()));
        assert!(lease_left_ms(&caller) <= 3500 + skew_ms);
        let nodes = (0..630).map(|_| {
            caller.step_clock_ms(1000);
            next_node(&caller).unwrap()
        });
        let first_ordinary = nodes.take_while(|&node| node >= 14).count();
        assert!((625..630).contains(&first_ordinary), "{first_ordinary}");
    }
}

#[test]
fn a_newcomer_does_not_wait_past_its_timeout() {
    let caller = after_a_failover(Terms { timeout_ms: 1000, ..DEFAULT_TERMS });
    assert_refused(caller.next_id(), ErrorKind::Store, "failover");
    assert_eq!(caller.slept_us.get(), 0);
}

#[test]
fn a_running_lease_is_written_back_after_a_failover_and_after_a_restore() {
    for new_servers in [0, 1] {
        let caller = leasing();
        let node = next_node(&caller).unwrap();
        caller.tables().marks.clear();
        caller.tables().server += new_servers;
        for _ in 0..60 {
            caller.step_clock_ms(1000);
            assert_eq!(next_node(&caller).unwrap(), node);
        }
        assert_eq!(caller.slept_us.get(), 0);
        let closed_ms = caller.tables().marker.as_ref().unwrap().closed_ms();
        assert_eq!(closed_ms, START_MS + 3000 + 631_000);
    }
}

#[test]
fn a_lease_that_may_have_ended_by_the_lost_servers_clock_is_not_written_back() {
    for (left_ms, is_written_back) in [(SERVER_SKEW_MS + 1, true), (SERVER_SKEW_MS, false)] {
        let caller = leasing();
        let node = next_node(&caller).unwrap();
        caller.step_clock_ms(lease_left_ms(&caller) - left_ms as i64);
        caller.tables().marks.clear();
        caller.tables().server += 1;
        assert_eq!(caller.obtain(caller.clock_tick()).is_ok(), is_written_back);
        assert_eq!(caller.tables().marks.contains_key(&node), is_written_back);
    }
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
fn a_marker_that_goes_back_closes_the_store() {
    let caller = leasing();
    caller.next_id().unwrap();
    caller.tables().marker.as_mut().unwrap().failover.as_mut().unwrap().written_ms -= 1;
    caller.step_clock_ms(3000);
    caller.next_id().unwrap();
    assert!(caller.tables().marker.as_ref().unwrap().closed_ms() > START_MS + 600_000);
}

#[test]
fn a_recovery_opens_the_standby_nodes_early_only_if_they_are_the_same_as_before() {
    for (is_lost, pool, opens_early) in [
        (true, Some(0..=3), true),
        (false, Some(0..=3), true),
        (false, Some(0..=7), false),
        (false, None, false),
    ] {
        let caller = leasing();
        caller.tables().marker.take_if(|_| is_lost);
        caller.tables().recover(pool, START_MS, DEFAULT_TERMS);
        assert_eq!(next_node(&caller).ok(), opens_early.then_some(3));
    }
}

#[test]
fn one_of_the_oldest_markers_leases_at_once_and_then_notices_a_failover() {
    let caller = leasing();
    caller.tables().marker.as_mut().unwrap().failover = None;
    assert!(next_node(&caller).unwrap() < 3 && caller.slept_us.get() == 0);
    caller.step_clock_ms(HOUR_MS);
    caller.tables().server += 1;
    assert_eq!(next_node(&caller).unwrap(), 3);
}

#[test]
fn no_lease_is_longer_than_the_store_grants() {
    let caller = leasing();
    caller.tables().init(0..=3, Terms { lease_ms: 2000, ..DEFAULT_TERMS });
    caller.next_id().unwrap();
    assert_eq!(lease_left_ms(&caller), 2000);
    assert!(caller.machine.warnings.borrow()[0].contains("at most 2000 ms"));
}

#[test]
fn a_recovery_that_ends_within_a_tick_leaves_that_tick_out() {
    let caller = Caller::leasing(layout(1000), 1000, DEFAULT_TERMS, 0..=3);
    caller.tables().marker.as_mut().unwrap().floor_ms = START_MS + 1500;
    caller.step_clock_ms(1500);
    assert_eq!(lead_ms(&caller, caller.next_id().unwrap()), 500);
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
    assert!(caller.machine.warnings.borrow().is_empty());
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
