//! A store that may have forgotten leases: after a failover, a flush, a recovery, or when it is new.

use std::rc::Rc;

use super::{
    Caller, DEFAULT_TERMS, FIXED, HOUR_MS, assert_refused, lead_ms, lease_left_ms, leasing,
    next_node,
};
use crate::lease::failover::SERVER_SKEW_MS;
use crate::lease::{Limits, Terms};
use crate::proof::START_MS;
use crate::proof::rig::layout;
use crate::stream::Stream;
use uniflake_format::error::{ErrorKind, ErrorReason};
use uniflake_format::layout::Layout;

#[test]
fn a_store_that_lost_its_data_is_closed_until_its_leases_have_ended() {
    let caller = leasing();
    caller.tables().marker = None;
    assert_refused(caller.next_id(), ErrorKind::Store, "not set up");
    caller.tables().recover(None, START_MS, FIXED);
    caller.step_clock_ms(600_000);
    assert_eq!(caller.next_id().unwrap_err().reason(), Some(ErrorReason::Recovering));
    assert_eq!(caller.slept_us.get(), 0);
    caller.step_clock_ms(9000);
    assert!(
        lead_ms(&caller, caller.next_id().unwrap()) <= 0 && caller.slept_us.get() >= 22_000_000
    );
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
        caller.tables().recover(pool, START_MS, FIXED);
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
fn a_recovery_that_ends_within_a_tick_leaves_that_tick_out() {
    let caller = Caller::leasing(layout(1000), 1000, DEFAULT_TERMS, 0..=3);
    caller.tables().marker.as_mut().unwrap().floor_ms = START_MS + 1500;
    caller.step_clock_ms(1500);
    assert_eq!(lead_ms(&caller, caller.next_id().unwrap()), 500);
}

#[test]
fn waiting_for_the_store_to_open_does_not_count_towards_the_timeout() {
    let caller = after_a_failover(Terms { timeout_ms: 100, ..DEFAULT_TERMS });
    assert!(next_node(&caller).unwrap() >= 14);
}

#[test]
fn a_store_that_keeps_changing_its_server_is_refused_with_that_cause() {
    let meanwhile = Some(Rc::new(|caller: &Caller| caller.tables().server += 1) as _);
    let caller = Caller { meanwhile, ..after_a_failover(DEFAULT_TERMS) };
    assert_refused(caller.next_id(), ErrorKind::Store, "several servers");
    assert!((25_000_000..=30_000_000).contains(&caller.slept_us.get()));
}

#[test]
fn a_clock_that_is_too_far_ahead_for_a_standby_node_is_named() {
    let caller = after_a_failover(DEFAULT_TERMS);
    caller.skew_ms.set(-3500);
    assert_refused(caller.next_id(), ErrorKind::Clock, "NTP");
}

/// A machine that is told the pool 0-15.
fn with_a_pool() -> Caller {
    let terms = Terms { pool: Some((0, 15)), ..DEFAULT_TERMS };
    Caller::leasing(Layout::default(), 1000, terms, 0..=15)
}

#[test]
fn a_machine_that_knows_the_pool_sets_an_empty_store_up_as_after_a_failover() {
    let caller = with_a_pool();
    caller.tables().marker = None;
    assert!(next_node(&caller).unwrap() >= 14);
    assert!((4_500_000..4_600_000).contains(&caller.slept_us.get()));
    let marker = caller.tables().marker.clone().unwrap();
    assert_eq!((marker.closed_ms(), marker.nodes), (START_MS + 631_000, 0..=15));
}

#[test]
fn a_holder_heals_an_emptied_store_without_waiting() {
    let caller = with_a_pool();
    let node = next_node(&caller).unwrap();
    caller.tables().marks.clear();
    caller.tables().marker = None;
    caller.step_clock_ms(3000);
    assert_eq!((next_node(&caller).unwrap(), caller.slept_us.get()), (node, 0));
    assert!(caller.tables().marks.contains_key(&node));
}

#[test]
fn a_store_with_another_pool_is_refused() {
    let caller = with_a_pool();
    caller.tables().init(0..=16, FIXED);
    assert_refused(caller.next_id(), ErrorKind::Config, "0-16");
}

#[test]
fn no_closing_is_shorter_than_the_fixed_limits_or_the_markers() {
    for (lease_ms, closed_ms) in [(1000, 631_000), (3_600_000, 3_631_000)] {
        for is_recovered in [false, true] {
            let caller = leasing();
            caller.tables().init(0..=3, Limits { lease_ms, ..FIXED });
            caller.tables().server += 1;
            match is_recovered {
                true => caller.tables().recover(None, START_MS, FIXED),
                false => drop(caller.next_id().unwrap()),
            }
            assert_eq!(caller.tables().marker.as_ref().unwrap().closed_ms(), START_MS + closed_ms);
        }
    }
}
