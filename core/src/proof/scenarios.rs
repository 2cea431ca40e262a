//! One caller in one situation: the rates, limits and refusals that the simulation does not judge.

use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use super::rig::{self, IDENTITY, START_TICK, layout};
use super::store::Connection;
use super::{START_MS, Terms, config};
use crate::counter::blocks;
use crate::error::{ErrorKind, Result};
use crate::format::layout::Layout;
use crate::snowflake::draw::{self, Call, Need, Want};
use crate::snowflake::offer::Neighbours;
use crate::snowflake::reservation::{Request, SHARES};
use crate::snowflake::{NodeChoice, StreamAccess, StreamWord, lease, recovery};
use crate::state::{Atomic, FileIdentity, StateAccess};
use crate::store::MAX_ID;

type Caller = rig::Caller<AtomicU64>;

const DEFAULT_TERMS: Terms = Terms { lease_ms: 600_000, skew_ms: 30_000, timeout_ms: 5000 };
const HOUR_MS: i64 = 3_600_000;

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T>, kind: ErrorKind, words: &str) {
    let error = result.unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(words), "{error:?}");
}

fn take_tick(caller: &Caller) -> u64 {
    caller.draw(Want::Ids(u64::MAX)).unwrap().first
}

fn lead_ms(caller: &Caller, id: u64) -> i64 {
    caller.config.layout.decode(id).unwrap().unix_ms() as i64 - (caller.now_us() / 1000) as i64
}

/// So that `meanwhile` happens in sleeps alone.
fn lift_ceiling(caller: &Caller) {
    for cell in [StreamWord::PendingCeiling, StreamWord::DurableCeiling] {
        caller.word(cell).set(caller.config.geometry().end_tick());
    }
}

fn leasing() -> Caller {
    Caller::leasing(Layout::default(), 1000, DEFAULT_TERMS, 0..=3)
}

fn lease_left_ms(caller: &Caller) -> i64 {
    lead_ms(caller, caller.word(StreamWord::Grant).get())
}

#[test]
fn a_clock_set_back_gets_one_tick_for_each_of_its_own() {
    for back_ms in [20, HOUR_MS] {
        let caller = Caller::with_node(layout(10), 50, 1);
        let lead_before_ms = lead_ms(&caller, take_tick(&caller));
        caller.step_clock_ms(-back_ms);
        // A burst is paced, and a caller who has been away does not wait at all.
        for _ in 0..100 {
            take_tick(&caller);
        }
        let slept_us = caller.slept_us.get();
        caller.step_clock_ms(10);
        assert_eq!(lead_ms(&caller, take_tick(&caller)), lead_before_ms + back_ms + 10);
        assert_eq!(caller.slept_us.get(), slept_us);
    }
}

#[test]
fn a_clock_that_stands_still_does_not_stall() {
    let caller = Caller { clock_stands_still: true, ..Caller::with_node(layout(1), 0, 1) };
    assert!((0..100).map(|_| take_tick(&caller)).is_sorted_by(|one, next| one < next));
    assert_eq!(caller.slept_us.get(), 100_000);
}

#[test]
fn a_sleep_that_ends_early_does_not_pass_the_lead() {
    let mut caller = Caller::with_node(layout(1000), 0, 1);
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
    lift_ceiling(&caller);
    caller.meanwhile = Some(Rc::new(|caller| _ = take_tick(&caller.neighbour(0))));
    assert_refused(caller.next_id(), ErrorKind::Exhausted, "other callers took every ID");
    assert!(caller.slept_us.get() < 40_000_000);
}

#[test]
fn a_disk_slower_than_the_ceiling_is_named() {
    let mut caller = Caller::with_node(layout(1000), 0, 1);
    caller.step_clock_ms(1000);
    caller.meanwhile = Some(Rc::new(|caller| {
        caller.step_clock_ms(10_000);
        assert!(caller.now_us() / 1000 < START_MS + 1_000_000, "the raises have no end");
        let geometry = caller.config.geometry();
        caller
            .word(StreamWord::Last)
            .raise(geometry.last_in(geometry.tick_at(caller.now_us() / 1000)));
    }));
    assert_refused(caller.next_id(), ErrorKind::State, "too slow");
}

#[test]
fn a_slow_disk_alone_does_not_fail_a_call() {
    let mut caller = Caller::with_node(layout(1), 0, 1);
    caller.meanwhile = Some(Rc::new(|caller| caller.step_clock_ms(10_000)));
    caller.step_clock_ms(1);
    assert_eq!(lead_ms(&caller, caller.next_id().unwrap()), -10_000);
}

#[test]
fn the_ceiling_is_raised_before_anyone_must_wait_for_it() {
    let caller = Caller::with_node(layout(1), 0, 1);
    for _ in 0..100 {
        caller.step_clock_ms(100);
        let tick = caller.config.geometry().tick_of(caller.next_id().unwrap());
        assert!(caller.word(StreamWord::DurableCeiling).get() > tick + 1000);
    }
}

#[test]
fn the_first_to_find_the_file_lost_sends_the_others_away() {
    let caller = Caller::with_node(layout(1), 0, 1);
    take_tick(&caller);
    caller.shared.is_in_place.set(false);
    assert_eq!(caller.neighbour(2000).try_draw(Want::Ids(1)).unwrap(), None);
    assert_eq!(caller.neighbour(1).try_draw(Want::Ids(1)).unwrap(), None);
}

#[test]
fn a_file_that_is_taken_over_for_other_settings_is_left() {
    let former = Caller::with_node(layout(1), 5, 1);
    take_tick(&former);
    let config = config(layout(1), NodeChoice::Set(1), 0);
    Caller { config, ..former.neighbour(0) }.recover();
    assert_eq!(former.try_draw(Want::Ids(1)).unwrap(), None);
}

#[test]
fn a_file_that_is_taken_over_for_a_store_drops_its_set_node() {
    let former = Caller::with_node(Layout::default(), 1000, 9);
    former.next_id().unwrap();
    let caller = Caller { config: leasing().config, node: None, ..former.neighbour(0) };
    caller.tables().init(0..=3, DEFAULT_TERMS);
    caller.recover();
    assert!(next_node(&caller).unwrap() <= 3);
}

#[test]
fn a_reservation_covers_only_its_own_node_and_time() {
    let caller = Caller::with_node(layout(1), 0, 1);
    take_tick(&caller);
    caller.step_clock_ms(1);
    let attempt = |caller, want| draw::attempt(caller, want, Call::NEW);
    caller.reservation.node.fetch_xor(caller.config.geometry().place_node(2), SeqCst);
    assert!(matches!(attempt(&caller, Want::Ids(1)), Err(Need::Reserve(Request::Node { .. }))));

    let config = config(layout(1), NodeChoice::Random { is_asked: true }, 0);
    let random = Caller { config, ..caller.neighbour(0) };
    random.recover();
    random.draw(Want::Micro).unwrap();
    random.step_clock_ms(1);
    random.reservation.share.set(SHARES);
    random.word(StreamWord::LastMicro).set(random.now_us() - 1);
    random.clock_us.update(|us| us.next_multiple_of(SHARES));
    assert!(matches!(attempt(&random, Want::Micro), Err(Need::Reserve(Request::Share { .. }))));
}

#[test]
fn a_new_file_skips_the_lead_that_a_lost_one_may_have_had() {
    // Two and a half ticks, so the microseconds lead further than the IDs.
    let set = Caller::new(config(layout(1000), NodeChoice::Set(1), 2500), Some(1));
    set.step_clock_ms(900);
    set.recover();
    assert_eq!(set.word(StreamWord::LastMicro).get() / 1000, START_MS + 3400);

    let config = config(layout(1000), NodeChoice::Random { is_asked: true }, 2000);
    let random = Caller::new(config, Some(1));
    random.recover();
    assert_eq!(random.config.geometry().tick_of(take_tick(&random)), START_TICK + 3);
}

#[test]
fn a_leased_stream_starts_past_its_siblings() {
    let caller = leasing();
    let floor = caller.clock_tick() + 500;
    caller.word(StreamWord::OrderFloor).set(floor);
    assert_eq!(caller.config.geometry().tick_of(caller.next_id().unwrap()), floor);
}

#[test]
fn a_shorter_lead_is_waited_for() {
    let former = Caller::with_node(layout(10), 2000, 1);
    let last = take_tick(&former);
    let caller =
        Caller { config: config(layout(10), NodeChoice::Set(1), 100), ..former.neighbour(0) };
    assert!(!recovery::is_set_up(&caller));
    caller.recover();
    let id = take_tick(&caller);
    assert!(id > last && lead_ms(&caller, id) <= 100);
}

#[test]
fn a_reboot_with_the_clock_set_back_is_not_waited_for() {
    let caller = Caller::with_node(layout(1), 0, 1);
    let last = take_tick(&caller);
    caller.step_clock_ms(-60_000);
    let caller = Caller { identity: FileIdentity { hash: 2, ..IDENTITY }, ..caller };
    caller.recover();
    assert!(take_tick(&caller) > last && caller.slept_us.get() <= 2000);
}

#[test]
fn words_that_the_protocol_cannot_have_written_are_noticed() {
    let cells = [
        StreamWord::Last,
        StreamWord::LastMicro,
        StreamWord::Grant,
        StreamWord::DurableCeiling,
        StreamWord::PendingCeiling,
    ];
    let garbled = cells.map(|cell| (cell, u64::MAX >> 1));
    for (cell, value) in
        garbled.into_iter().chain([(StreamWord::Last, 0), (StreamWord::PendingCeiling, 0)])
    {
        let caller = Caller::with_node(layout(1), 0, 1);
        caller.next_id().unwrap();
        let is_plausible =
            || recovery::is_plausible(&caller.config, IDENTITY, |word| caller.word(word).get());
        assert!(is_plausible());
        caller.word(cell).set(value);
        assert!(!is_plausible(), "word {}", cell as usize);
    }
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

fn next_node(caller: &Caller) -> Result<u64> {
    Ok(caller.config.geometry().node_of(caller.next_id()?))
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

#[test]
fn a_counter_fetches_ahead_and_outlasts_a_short_outage() {
    let caller = Caller::counting(1000);
    let count = |want| blocks::draw(&caller, want, 5000).map(Option::unwrap);
    assert_eq!((count(100).unwrap(), caller.tables().max_id), (1..101, 1001));
    assert_eq!((count(1).unwrap(), caller.tables().max_id), (101..102, 3001));
    caller.shared.store_is_down.set(true);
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
