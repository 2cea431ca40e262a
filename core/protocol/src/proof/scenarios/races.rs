//! What other machines, or another server, do to the store in the middle of a trip there.

use super::{Caller, DEFAULT_TERMS, FIXED, assert_refused, lease_left_ms, leasing, next_node};
use crate::counter::{DatabaseCopy, blocks};
use crate::lease::{LeaseSnapshot, Marker};
use crate::proof::START_MS;
use crate::proof::rig::layout;
use crate::proof::store::{Tables, Write};
use crate::stream::{Source, Stream, StreamFile, Word};
use crate::{Atomic, proof};
use uniflake_format::error::ErrorKind;
use uniflake_format::layout::Layout;

/// Has `change` happen just before each of the next `times` writes.
fn before_writes(caller: &Caller, mut times: u32, change: impl Fn(&mut Tables, &Write) + 'static) {
    caller.before_requests(move |tables, write| {
        if let Some(write) = write.filter(|_| times > 0) {
            times -= 1;
            change(tables, write);
        }
    });
}

fn take_first(tables: &mut Tables, write: &Write) {
    if let Write::Mark { node, .. } = write {
        tables.marks.insert(*node, START_MS + 5000);
    }
}

#[test]
fn a_lease_is_not_used_if_the_marker_or_the_server_changed_as_it_was_taken() {
    let changes: [fn(&mut Tables); 2] =
        [|it| it.server += 1, |it| it.marker.as_mut().unwrap().nonce += 1];
    for (change, words) in changes.into_iter().zip(["recovering", "was reset"]) {
        let caller = Caller::leasing(Layout::default(), 1000, DEFAULT_TERMS, 0..=15);
        before_writes(&caller, 4, move |tables, _| change(tables));
        assert_refused(caller.obtain(caller.clock_tick()), ErrorKind::Store, words);
        assert_eq!(caller.word(Word::Lease).get(), 0);
    }
}

#[test]
fn a_machine_tries_64_nodes_of_each_kind_four_times_before_it_gives_up() {
    for (losses, is_served) in [(4 * 128 - 1, true), (4 * 128, false)] {
        let layout = "epoch=2025-01-01,time:41,node:12,sequence:10".parse().unwrap();
        let caller = Caller::leasing(layout, 1000, DEFAULT_TERMS, 0..=4095);
        before_writes(&caller, losses, take_first);
        match is_served {
            true => assert!(next_node(&caller).unwrap() >= 3584),
            false => {
                assert_refused(caller.next_id(), ErrorKind::Store, "took each free node first")
            }
        }
    }
}

#[test]
fn a_node_that_another_stream_of_the_machine_uses_is_leased_last() {
    for used in 0..3 {
        let caller = leasing();
        caller.rival(proof::rules(Layout::default(), Source::Set(used), 1000)).next_id().unwrap();
        assert_ne!(next_node(&caller).unwrap(), used);
    }
}

#[test]
fn a_full_pool_is_named_and_so_are_its_standby_nodes() {
    let caller = Caller::leasing(Layout::default(), 1000, DEFAULT_TERMS, 0..=15);
    caller.tables().marks.extend((0..16).map(|node| (node, START_MS + 60_000)));
    assert_refused(caller.next_id(), ErrorKind::Exhausted, "(0 to 15)");
    caller.tables().server += 1;
    assert_refused(caller.next_id(), ErrorKind::Exhausted, "every standby node (14 to 15)");
    let beyond = Caller::leasing(layout(1), 0, DEFAULT_TERMS, 16..=31);
    assert_refused(beyond.next_id(), ErrorKind::Config, "ends at node 15");
}

#[test]
fn a_pool_of_one_node_has_no_standby_and_stays_closed() {
    let caller = Caller::leasing(Layout::default(), 1000, DEFAULT_TERMS, 0..=0);
    caller.tables().server += 1;
    assert_refused(caller.next_id(), ErrorKind::Store, "recovering");
}

#[test]
fn a_lease_spans_four_long_ticks_and_grows_by_time_and_not_by_ticks() {
    let caller = Caller::leasing(layout(5000), 0, DEFAULT_TERMS, 0..=3);
    caller.next_id().unwrap();
    assert_eq!(lease_left_ms(&caller), 20_000);
    caller.step_clock_ms(100_000);
    caller.next_id().unwrap();
    assert_eq!(lease_left_ms(&caller), 100_000);
}

#[test]
fn a_recovery_writes_a_later_marker_for_this_server() {
    let mut tables = Tables::default();
    tables.init(0..=15, FIXED);
    tables.server += 1;
    tables.recover(None, START_MS - 5, FIXED);
    let Marker { failover, floor_ms, .. } = tables.marker.unwrap();
    let failover = failover.unwrap();
    assert_eq!(
        (failover.server, failover.written_ms, failover.closed_ms),
        (1, START_MS + 1, floor_ms)
    );
}

#[test]
fn the_oldest_marker_keeps_its_standby_nodes_closed_until_its_floor() {
    let caller = leasing();
    caller.tables().marker =
        Some(Marker { nodes: 0..=15, floor_ms: START_MS + 60_000, nonce: 1, failover: None });
    assert_refused(caller.next_id(), ErrorKind::Store, "recovering");
    assert_eq!(caller.tables().marker.as_ref().unwrap().written_ms(), START_MS + 60_001);
}

#[test]
fn a_tables_rows_are_read_and_a_coarse_clock_is_allowed_its_step() {
    let marker = "v1 nodes=0-9 floor=0 nonce=1";
    let rows = vec![("marker".into(), 0, 0, Some(marker.into())), ("layout".into(), 3, 70, None)];
    let snapshot = LeaseSnapshot::from_rows(5000, 9, rows).unwrap();
    assert_eq!((snapshot.now_ms, snapshot.server, &*snapshot.marker_text), (5000, 9, marker));
    assert_eq!(snapshot.marks, [(3, 70)].into());
    let coarse = LeaseSnapshot { clock_step_ms: 1000, ..snapshot };
    assert!(
        coarse.check_skew(6100, 6100, 100).is_ok() && coarse.check_skew(6101, 6101, 100).is_err()
    );
}

#[test]
fn a_counter_that_goes_back_between_the_read_and_the_write_is_refused() {
    let caller = Caller::counting(1000);
    blocks::draw(&caller, 1, 5000).unwrap();
    before_writes(&caller, 1, |tables, _| tables.counter.max_id = 1);
    assert_refused(blocks::draw(&caller, 500, 5000), ErrorKind::Store, "lost writes");
}

#[test]
fn a_block_waits_for_a_replica_if_the_server_stops_doing_so_meanwhile() {
    let caller = Caller::counting(1000);
    let copy = DatabaseCopy { id: 1, run: 1, is_synced: true, ..DatabaseCopy::default() };
    caller.tables().copy = Some(DatabaseCopy { waits_for_replicas: true, ..copy });
    caller.machine.replica_is_down.set(true);
    blocks::draw(&caller, 1, 5000).unwrap();
    before_writes(&caller, 1, move |tables, _| tables.copy = Some(copy));
    assert_refused(
        blocks::draw(&caller.newcomer(), 1, 5000),
        ErrorKind::Store,
        "must go on doing so",
    );
}

#[test]
fn of_two_zones_that_claim_a_daily_counter_at_once_one_is_refused() {
    let mut caller = Caller::counting(10);
    caller.guard.zone = 7;
    // The fourth request is the one that writes the record.
    let mut requests = 0;
    caller.before_requests(move |tables, _| {
        requests += 1;
        let record = tables.counter.record.as_mut().filter(|_| requests == 4);
        record.into_iter().for_each(|it| *it = it.replace("zone=0", "zone=8"));
    });
    assert_refused(blocks::draw(&caller, 1, 5000), ErrorKind::Config, "another time zone");
}

#[test]
fn long_ticks_keep_the_standby_nodes_closed_for_as_long_as_their_leases_last() {
    let caller = Caller::leasing(layout(5000), 0, DEFAULT_TERMS, 0..=15);
    caller.tables().server += 1;
    let id = caller.next_id().unwrap();
    assert!(caller.rules.geometry().unix_ms_of(id) >= START_MS + 21_000);
}

#[test]
fn a_lost_mark_shows_a_restore_even_once_its_lease_has_ended() {
    let caller = leasing();
    caller.next_id().unwrap();
    caller.tables().marks.clear();
    caller.step_clock_ms(60_000);
    assert_eq!(next_node(&caller).unwrap(), 3, "only the standby node is open");
}
