//! Taking and renewing leases, through outages, failovers and recoveries of the store.

use super::{Caller, DEFAULT_TERMS, HOUR_MS, assert_refused, lead_ms, leasing, next_node};
use crate::error::ErrorKind;
use crate::format::layout::Layout;
use crate::proof::rig::layout;
use crate::proof::store::Connection;
use crate::proof::{START_MS, Terms};
use crate::snowflake::offer::Neighbours;
use crate::snowflake::{StreamAccess, StreamWord, lease};
use crate::state::Atomic;
use crate::store::failover::SERVER_SKEW_MS;

fn lease_left_ms(caller: &Caller) -> i64 {
    lead_ms(caller, caller.word(StreamWord::Grant).get())
}

#[test]
fn a_lease_starts_short_grows_and_keeps_its_node() {
    let caller = leasing();
    caller.next_id().unwrap();
    assert_eq!(lease_left_ms(&caller), 10_000);
    for _ in 0..600 {
        caller.step_clock_ms(1000);
        caller.next_id().unwrap();
    }
    assert!((450_000..=600_000).contains(&lease_left_ms(&caller)));
    assert_eq!(caller.tables().marks.len(), 1);
}

#[test]
fn a_running_machine_rides_out_five_minutes_without_its_store() {
    for seconds_before in (200..400).step_by(20) {
        let caller = leasing();
        let run_for = |seconds: u64| {
            (0..seconds).try_for_each(|_| {
                caller.step_clock_ms(1000);
                caller.next_id().map(drop)
            })
        };
        run_for(seconds_before).unwrap();
        caller.shared.store_is_down.set(true);
        caller.shared.requests.set(0);
        run_for(300).unwrap();
        assert!((1..=9).contains(&caller.shared.requests.get()), "failed renewals back off");
        assert_refused(run_for(301), ErrorKind::Store, "down");
        caller.shared.store_is_down.set(false);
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
    let geometry = caller.config.geometry();
    caller.word(StreamWord::Last).raise(geometry.last_in(geometry.tick_at(START_MS + 630_000)));
    assert_refused(caller.next_id(), ErrorKind::Clock, "too far past the store's clock");
    assert!(caller.tables().marks.is_empty());
}

#[test]
fn a_store_that_lost_its_data_is_closed_until_its_leases_have_ended() {
    let caller = leasing();
    let lost = caller.tables().marker.take().unwrap();
    assert_refused(caller.next_id(), ErrorKind::Store, "not set up");
    caller.tables().recover(&lost, START_MS, DEFAULT_TERMS, false);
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
    caller.shared.store_loses_writes.set(true);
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
fn a_long_lease_on_a_standby_node_keeps_them_all_closed() {
    let caller = after_a_failover(DEFAULT_TERMS);
    caller.tables().marks.insert(15, START_MS + 10_000);
    assert_refused(caller.next_id(), ErrorKind::Store, "failover");
    caller.step_clock_ms(600_000);
    assert_refused(caller.next_id(), ErrorKind::Store, "failover");
}

#[test]
fn a_released_store_opens_its_standby_nodes_early_only_after_an_hour() {
    for (kept_ms, opens_early) in [(HOUR_MS - 1, false), (HOUR_MS + 31_000, true)] {
        let caller = leasing();
        caller.tables().marker.as_mut().unwrap().failover = None;
        caller.next_id().unwrap();
        assert_eq!(caller.slept_us.get(), 0);
        caller.step_clock_ms(kept_ms);
        caller.tables().server += 1;
        assert_eq!(caller.next_id().is_ok(), opens_early);
    }
}

#[test]
fn no_lease_is_longer_than_the_store_grants() {
    let caller = leasing();
    caller.tables().init(0..=3, Terms { lease_ms: 2000, ..DEFAULT_TERMS });
    caller.next_id().unwrap();
    assert_eq!(lease_left_ms(&caller), 2000);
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
    let tick = caller.config.geometry().tick_at(START_MS);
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

#[test]
fn a_node_that_another_stream_has_claimed_is_not_leased() {
    let caller = leasing();
    let neighbours = Neighbours { siblings: vec![2], is_claimed: &|node| Ok(node != 2), seed: 0 };
    lease::obtain(&caller, &mut Connection::over(&caller), caller.clock_tick(), &neighbours)
        .unwrap();
    assert!(caller.tables().marks.keys().eq(&[2]));
}

#[test]
fn a_node_that_has_left_the_pool_is_not_renewed() {
    let caller = leasing();
    caller.next_id().unwrap();
    caller.tables().marker.as_mut().unwrap().nodes = 9..=9;
    caller.step_clock_ms(10_000);
    assert_eq!(caller.config.geometry().node_of(caller.next_id().unwrap()), 9);
}

#[test]
fn the_turn_of_a_caller_killed_at_the_store_is_taken_from_it() {
    let caller = leasing();
    caller.word(StreamWord::RefillStartedMs).set(START_MS);
    caller.next_id().unwrap();
    assert!((2_500_000..2_600_000).contains(&caller.slept_us.get()));
}

#[test]
fn waiting_for_another_callers_trip_has_a_deadline() {
    let caller = Caller { clock_stands_still: true, ..leasing() };
    caller.word(StreamWord::RefillStartedMs).set(START_MS);
    assert_refused(caller.next_id(), ErrorKind::Store, "store_timeout_ms");
    assert_eq!(caller.slept_us.get(), 5_000_000);
}
