//! The layout of short uniqids.

use std::collections::BTreeSet;

use super::{Caller, DEFAULT_TERMS, FIXED, assert_refused, next_node};
use crate::proof::{START_MS, rules};
use crate::stream::{Rules, Source, shares};
use uniflake_format::error::ErrorKind;
use uniflake_format::layout::Layout;

fn uniqids(source: Source) -> Rules {
    shares::rules(&rules(Layout::default(), source, 1000)).unwrap()
}

#[test]
fn shares_never_meet_stay_in_their_tick_and_keep_their_order() {
    let rules = uniqids(Source::Random);
    for tick in START_MS / 2..START_MS / 2 + 100 {
        let mut seen = BTreeSet::new();
        for share in 0..1024 {
            let ids = (64 - rules.width(share)..64).map(|at| (tick << 10 | share) << 6 | at);
            let micros: Vec<_> = ids.map(|id| shares::microsecond(&rules, id)).collect();
            assert!(
                micros.is_sorted() && micros.iter().all(|us| us / 2000 == tick && seen.insert(*us))
            );
        }
    }
}

#[test]
fn every_machine_maps_an_id_to_the_same_microsecond() {
    let (rules, tick) = (uniqids(Source::Random), START_MS / 2);
    let within = |share: u64| shares::microsecond(&rules, (tick << 10 | share) << 6 | 63) % 2000;
    assert_eq!([0, 7, 8, 39, 40, 1023].map(within), [1277, 1725, 1740, 205, 206, 1189]);
    assert_eq!(rules.key(), "uniqid");
}

#[test]
fn a_seconds_worth_can_be_had_at_once() {
    for (node, count) in [(0, 32_000), (7, 32_000), (8, 7500), (39, 7500), (40, 500), (1023, 500)] {
        let caller = Caller::new(uniqids(Source::Set(node)));
        let drawn = std::iter::repeat_with(|| caller.next_id().unwrap());
        let at_once = drawn.take_while(|_| caller.slept_us.get() == 0).count();
        assert_eq!(at_once, count + count / 500, "node {node}");
    }
}

#[test]
fn a_node_without_a_share_is_told_to_pass_more_entropy() {
    let set = rules("sonyflake".parse().unwrap(), Source::Set(1024), 1000);
    assert_refused(shares::rules(&set), ErrorKind::Config, "more_entropy");
    let leased = Caller::new(uniqids(Source::Leased(DEFAULT_TERMS)));
    leased.tables().init(1024..=2000, FIXED);
    assert_refused(leased.next_id(), ErrorKind::Config, "more_entropy");
}

#[test]
fn the_widest_shares_go_first_and_a_stream_moves_to_one_that_comes_free() {
    for source in [Source::Random, Source::Leased(DEFAULT_TERMS)] {
        let first = Caller::new(uniqids(source));
        first.tables().init(0..=999, FIXED);
        let callers: Vec<_> = (0..45).map(|_| first.rival(first.rules.clone())).collect();
        let nodes: Vec<_> = callers.iter().map(|caller| next_node(caller).unwrap()).collect();
        assert_eq!(BTreeSet::from_iter(&nodes).len(), 45);
        assert!(
            nodes[..8].iter().all(|&node| node < 8) && nodes[..40].iter().all(|&node| node < 40)
        );
        assert!(!nodes[..8].is_sorted(), "they are picked at random");
        let last = &callers[44];
        last.step_clock_ms(10_000);
        let wide = next_node(last).unwrap();
        last.step_clock_ms(5000);
        assert!(wide < 8 && next_node(last).unwrap() == wide);
    }
}
