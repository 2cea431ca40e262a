//! Drawing from one state file, through changes of the clock, the disk and the settings.

use std::rc::Rc;
use std::sync::atomic::Ordering::SeqCst;

use super::{
    Caller, DEFAULT_TERMS, HOUR_MS, assert_refused, lead_ms, leasing, next_node, take_tick,
};
use crate::error::ErrorKind;
use crate::format::layout::Layout;
use crate::proof::rig::{IDENTITY, START_TICK, layout};
use crate::proof::{START_MS, config};
use crate::snowflake::draw::{self, Call, Need, Want};
use crate::snowflake::reservation::{Request, SHARES};
use crate::snowflake::{NodeChoice, StreamAccess, StreamWord, recovery};
use crate::state::{Atomic, FileIdentity, StateAccess};

/// So that `meanwhile` happens in sleeps alone.
fn lift_ceiling(caller: &Caller) {
    for cell in [StreamWord::PendingCeiling, StreamWord::DurableCeiling] {
        caller.word(cell).set(caller.config.geometry().end_tick());
    }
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

    // Among this many nodes, only a set one is likely to have been the lost file's.
    let among_many = Caller::with_node(Layout::default(), 1000, 1);
    let first = among_many.config.layout.decode(take_tick(&among_many)).unwrap();
    assert_eq!(first.unix_ms(), START_MS + 1001);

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
