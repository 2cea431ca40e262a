//! Streams that meet in the machine's table of nodes.

use std::rc::Rc;

use super::{Caller, assert_refused, lead_ms, leasing, next_node, take_tick};
use crate::StateAccess;
use crate::proof::rig::layout;
use crate::proof::{DAY_MS, START_MS, rules};
use crate::stream::table::{Row, STAMP_LAG_MS};
use crate::stream::{Source, StreamFile};
use uniflake_format::error::ErrorKind;
use uniflake_format::layout::Layout;

fn on_node_7() -> Caller {
    Caller::with_node(Layout::default(), 1000, 7)
}

fn random(layout: Layout) -> Caller {
    Caller::new(rules(layout, Source::Random, 1000))
}

fn add_row(caller: &Caller, node: u64, row: Row) {
    caller.machine.rows.borrow_mut().push((node, Row { holder: 99, ..row }));
}

fn next_ms(caller: &Caller) -> u64 {
    caller.rules.layout.decode(caller.next_id().unwrap()).unwrap().unix_ms() - START_MS
}

#[test]
fn two_streams_on_one_node_take_turns() {
    let first = on_node_7();
    assert_eq!(next_ms(&first), 0);
    first.step_clock_ms(200);
    let second = first.rival(first.rules.clone());
    assert_eq!((next_ms(&second), second.slept_us.get()), (1001, 0));
    first.step_clock_ms(900);
    assert_eq!(next_ms(&first), 1201);
}

#[test]
fn a_stream_starts_past_the_furthest_row_and_waits_until_that_is_within_its_lead() {
    let caller = on_node_7();
    for end_ms in [500, 25_000, 2000] {
        add_row(&caller, 7, Row { end_ms: START_MS + end_ms, ..Row::default() });
    }
    assert_eq!(next_ms(&caller), 25_000);
    assert!((24_000_000..24_000_500).contains(&caller.slept_us.get()));
}

#[test]
fn what_a_row_from_far_ahead_does_depends_on_where_it_can_have_come_from() {
    let row = |end_ms, lead_ms, is_local| {
        let caller = on_node_7();
        add_row(&caller, 7, Row { end_ms: START_MS + end_ms, lead_ms, is_local, ..Row::default() });
        caller
    };
    assert_eq!(next_ms(&row(31_001, 0, false)), 31_001);
    assert_eq!(next_ms(&row(31_002, 0, false)), 0);
    assert_refused(row(60_001, 60_000, false).next_id(), ErrorKind::NodeConflict, "the row 99");
    assert_eq!(next_ms(&row(60_002, 60_000, false)), 0);
    // In the stream's own directory, it shows that the clock has been set back.
    let set_back = row(DAY_MS + 4, 5, true);
    assert!(next_ms(&set_back) == DAY_MS + 4 && set_back.slept_us.get() < 2000);
    assert_eq!(next_ms(&row(DAY_MS + 5, 5, true)), 0);
}

#[test]
fn a_stream_that_never_gets_a_turn_is_refused() {
    let mut caller = on_node_7();
    let keep_ahead = |caller: &Caller| {
        add_row(caller, 7, Row { end_ms: caller.now_us() / 1000 + 2000, ..Row::default() });
    };
    keep_ahead(&caller);
    caller.meanwhile = Some(Rc::new(keep_ahead));
    assert_refused(caller.next_id(), ErrorKind::NodeConflict, "node 7 is in use");
    assert!((29_000_000..32_000_000).contains(&caller.slept_us.get()));
}

#[test]
fn streams_that_wait_for_one_tick_do_not_all_wake_together() {
    let delays_us = (0..40).map(|ms| {
        let caller = on_node_7();
        add_row(&caller, 7, Row { end_ms: START_MS + 1001 + ms, ..Row::default() });
        caller.next_id().unwrap();
        caller.slept_us.get() % 1000
    });
    assert!((10..30).contains(&delays_us.filter(|&us| us > 0).count()));
}

#[test]
fn a_rival_that_asks_for_every_long_tick_over_slow_files_leaves_a_turn() {
    let mut caller = Caller::with_node(layout(500), 0, 7);
    // The rival reads the table 20 ms into each tick. If it has lost the tick, it asks again.
    let rival = |caller: &Caller| {
        let into_tick_ms = (caller.now_us() / 1000 - START_MS) % 500;
        if into_tick_ms < 20 {
            let end_ms = caller.now_us() / 1000 - into_tick_ms + 500;
            add_row(caller, 7, Row { end_ms, ..Row::default() });
        }
    };
    rival(&caller);
    caller.meanwhile = Some(Rc::new(rival));
    assert!(next_ms(&caller) < 5000);
}

#[test]
fn a_row_that_may_have_been_lost_costs_a_skip_of_the_lead() {
    for (ago_ms, first_ms) in [(5000, 0), (700, 321), (0, 1001 + STAMP_LAG_MS)] {
        let changed = on_node_7();
        changed.machine.changed_ms.set(START_MS - ago_ms);
        assert_eq!(next_ms(&changed), first_ms);
        assert!(changed.slept_us.get() < (STAMP_LAG_MS + 2) * 1000);
        for end_ms in [0, u64::MAX] {
            let spoilt = on_node_7();
            add_row(&spoilt, 7, Row { end_ms, changed_ms: START_MS - ago_ms, ..Row::default() });
            assert_eq!(next_ms(&spoilt), first_ms);
        }
    }
}

#[test]
fn a_change_that_is_dated_in_the_future_holds_nobody_up() {
    let caller = on_node_7();
    caller.machine.changed_ms.set(START_MS + 1);
    assert_eq!(next_ms(&caller), 0);
}

#[test]
fn a_table_that_keeps_changing_is_named() {
    let mut caller = on_node_7();
    caller.machine.changed_ms.set(START_MS);
    caller.meanwhile = Some(Rc::new(|it| it.machine.changed_ms.set(it.now_us() / 1000)));
    assert_refused(caller.next_id(), ErrorKind::State, "the table keeps changing");
}

#[test]
fn only_a_free_choice_among_many_nodes_is_spared_the_skip_and_only_at_first() {
    let crowded_out = random(Layout::default());
    let live = Row { end_ms: START_MS + 1, ..Row::default() };
    add_row(&crowded_out, crowded_out.holder() % 1024, live);
    for (caller, is_spared) in [
        (random(Layout::default()), true),
        (leasing(), true),
        (on_node_7(), false),
        (random(layout(1)), false),
        (crowded_out, false),
    ] {
        caller.machine.changed_ms.set(START_MS);
        assert_eq!(next_ms(&caller) == 0, is_spared);
    }
    for (changed_ms, is_spared) in [(1001, true), (1002, false)] {
        let caller = random(Layout::default());
        caller.next_id().unwrap();
        caller.step_clock_ms(1500);
        caller.machine.changed_ms.set(START_MS + changed_ms);
        assert_eq!(lead_ms(&caller, caller.next_id().unwrap()) == 0, is_spared);
    }
}

#[test]
fn a_random_node_is_kept_until_another_stream_wants_it() {
    let caller = random(layout(1));
    let node = next_node(&caller).unwrap();
    caller.step_clock_ms(5000);
    assert_eq!(next_node(&caller).unwrap(), node);
    caller.step_clock_ms(5000);
    take_tick(&caller.rival(rules(layout(1), Source::Set(node), 1000)));
    let id = caller.next_id().unwrap();
    assert!(caller.rules.geometry().node_of(id) != node && lead_ms(&caller, id) == 0);
}

#[test]
fn random_streams_take_every_node_and_then_take_turns() {
    let first = random(layout(1));
    let mut nodes: Vec<_> =
        (0..16).map(|_| next_node(&first.rival(first.rules.clone())).unwrap()).collect();
    nodes.sort_unstable();
    assert!(nodes.into_iter().eq(0..16));
    assert_eq!(next_ms(&first), 1001);
}
