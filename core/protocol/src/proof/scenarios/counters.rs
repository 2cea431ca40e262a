//! A counter's blocks: fetching ahead, a store that goes back, and the end of its numbers.

use super::{Caller, assert_refused};
use crate::Atomic;
use crate::MAX_ID;
use crate::counter::{DatabaseCopy, Guard, blocks};
use crate::proof::store::{COUNTER, Connection};
use uniflake_format::error::{ErrorKind, Result};

#[test]
fn a_counter_fetches_ahead_and_outlasts_a_short_outage() {
    let caller = Caller::counting(1000);
    let count = |want| blocks::draw(&caller, want, 5000).map(Option::unwrap);
    assert_eq!((count(100).unwrap(), caller.tables().counter.max_id), (1..101, 1001));
    assert_eq!((count(1).unwrap(), caller.tables().counter.max_id), (101..102, 3001));
    caller.machine.store_is_down.set(true);
    assert_eq!([count(5000).unwrap(), count(5000).unwrap()], [102..1001, 1001..3001]);
    assert_refused(count(1), ErrorKind::Store, "down");
}

#[test]
fn a_counter_carries_on_after_a_caller_killed_between_a_blocks_start_and_end() {
    let caller = Caller::counting(10);
    let count = |want| blocks::draw(&caller, want, 5000).unwrap().unwrap();
    assert_eq!((count(10), caller.tables().counter.max_id), (1..11, 31));
    caller.tables().counter.max_id = 81;
    blocks::word(&caller, blocks::CounterWord::SpareStart).raise(41);
    assert_eq!(count(20), 81..101);
    assert!(caller.tables().counter.max_id > 121, "it still fetches ahead");
}

#[test]
fn a_counter_whose_store_went_back_is_refused() {
    let caller = Caller::counting(1000);
    assert_eq!(blocks::draw(&caller, 1, 5000).unwrap(), Some(1..2));
    caller.tables().counter.max_id = 1;
    assert_refused(blocks::draw(&caller, 500, 5000), ErrorKind::Store, "lost writes");
    assert_eq!((blocks::attempt(&caller, 1, false), caller.tables().counter.max_id), (None, 1));
    // Other machines push it past what this one had seen, by repeating IDs.
    caller.tables().counter.max_id = 9001;
    assert_refused(blocks::draw(&caller, 1, 5000), ErrorKind::Store, "lost writes");
}

#[test]
fn a_counter_gives_what_is_left_before_it_runs_out() {
    let caller = Caller::counting(1000);
    caller.tables().counter.max_id = MAX_ID - 5;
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

/// The first ID of a new machine.
fn newcomers_id(caller: &Caller, guard: Guard<'static>) -> Result<u64> {
    Ok(blocks::draw(&Caller { guard, ..caller.newcomer() }, 1, 5000)?.unwrap().start)
}

#[test]
fn a_loss_that_one_machine_finds_stops_the_others_until_the_recovery() {
    let caller = Caller::counting(1000);
    let recover = |past| COUNTER.recover(&mut Connection::over(&caller), past).unwrap();
    blocks::draw(&caller, 1, 5000).unwrap();
    caller.tables().counter.max_id = 1;
    assert!(blocks::draw(&caller, 500, 5000).is_err());
    recover(999);
    assert_refused(newcomers_id(&caller, COUNTER), ErrorKind::Store, "behind 1000");
    recover(1000);
    assert_eq!(newcomers_id(&caller, COUNTER).unwrap(), 1001);
    assert_eq!(blocks::draw(&caller, 1, 5000).unwrap(), Some(2001..2002));
}

#[test]
fn a_counter_that_is_created_again_is_refused_unless_it_starts_past_the_old_one() {
    for (start, is_refused) in [(1000, true), (1001, false)] {
        let caller = Caller::counting(1000);
        blocks::draw(&caller, 1, 5000).unwrap();
        caller.tables().counter = Default::default();
        Guard { nonce: 2, ..COUNTER }.create(&mut Connection::over(&caller), start, 1000).unwrap();
        // This pushes it past all that the first machine has seen.
        newcomers_id(&caller, COUNTER).unwrap();
        assert_eq!(blocks::draw(&caller, 500, 5000).is_err(), is_refused);
    }
}

#[test]
fn a_counter_carries_on_only_on_a_copy_that_must_have_all_its_writes() {
    let sql = DatabaseCopy { id: 1, run: 1, is_synced: true, ..DatabaseCopy::default() };
    let (relaxed, redis) =
        (DatabaseCopy { is_synced: false, ..sql }, DatabaseCopy { id: 0, ..sql });
    let followed = DatabaseCopy { has_lookalike: true, ..redis };
    let restarted = |copy| DatabaseCopy { run: 2, ..copy };
    let promoted = DatabaseCopy { id: 2, run: 2, ..sql };
    let (waiting, vouched) =
        (Guard { replicas: 1, ..COUNTER }, Guard { is_vouched_for: true, ..COUNTER });
    for (before, guard, after, carries_on) in [
        (&[sql][..], COUNTER, restarted(sql), true),
        (&[sql], COUNTER, promoted, false),
        (&[sql], waiting, promoted, true),
        (&[sql], vouched, promoted, true),
        (&[DatabaseCopy { waits_for_replicas: true, ..sql }], COUNTER, promoted, true),
        (&[relaxed], COUNTER, sql, true),
        (&[relaxed], COUNTER, restarted(sql), false),
        (&[relaxed], waiting, restarted(relaxed), false),
        (&[redis], COUNTER, restarted(redis), true),
        (&[redis], COUNTER, DatabaseCopy { is_synced: false, ..restarted(redis) }, false),
        (&[redis], COUNTER, DatabaseCopy { id: 2, ..redis }, false),
        (&[redis], COUNTER, restarted(followed), false),
        (&[followed, redis], COUNTER, restarted(redis), false),
        (&[followed], waiting, restarted(redis), true),
    ] {
        let caller = Caller::counting(10);
        caller.tables().counter.record = None;
        for &copy in before {
            caller.tables().copy = Some(copy);
            newcomers_id(&caller, guard).unwrap();
        }
        caller.tables().copy = Some(after);
        let id = newcomers_id(&caller, Guard { replicas: 0, ..guard });
        assert_eq!(id.is_ok(), carries_on, "{before:?} {after:?}");
        COUNTER.recover(&mut Connection::over(&caller), 5000).unwrap();
        assert_eq!(newcomers_id(&caller, COUNTER).unwrap(), 5001);
    }
}

#[test]
fn once_one_writer_has_waited_for_replicas_all_must() {
    let (caller, waiting) = (Caller::counting(10), Guard { replicas: 1, ..COUNTER });
    let set_replica_down = |is_down| caller.machine.replica_is_down.set(is_down);
    set_replica_down(true);
    assert_refused(newcomers_id(&caller, waiting), ErrorKind::Store, "replica is down");
    assert_eq!(newcomers_id(&caller, COUNTER).unwrap(), 1);
    set_replica_down(false);
    newcomers_id(&caller, waiting).unwrap();
    set_replica_down(true);
    assert_refused(newcomers_id(&caller, COUNTER), ErrorKind::Store, "must go on doing so");
    // A promoted replica has none of its own yet.
    caller.tables().server += 1;
    newcomers_id(&caller, COUNTER).unwrap();
}

#[test]
fn a_daily_counter_keeps_to_its_first_zone() {
    let caller = Caller::counting(10);
    let in_zone = |zone| newcomers_id(&caller, Guard { zone, ..COUNTER });
    assert!([0, 7, 0, 7].map(in_zone).iter().all(Result::is_ok));
    assert_refused(in_zone(8), ErrorKind::Config, "another time zone");
}

#[test]
fn a_recovery_frees_the_zone() {
    let caller = Caller::counting(10);
    newcomers_id(&caller, Guard { zone: 7, ..COUNTER }).unwrap();
    COUNTER.recover(&mut Connection::over(&caller), 100).unwrap();
    newcomers_id(&caller, Guard { zone: 8, ..COUNTER }).unwrap();
}

#[test]
fn a_counter_belongs_to_the_copy_that_created_it() {
    let caller = Caller::counting(10);
    caller.tables().server += 1;
    let shouted = Guard { name: "ORDERS", ..COUNTER };
    assert_refused(
        newcomers_id(&caller, shouted),
        ErrorKind::Store,
        "\"orders\" was written on another",
    );
}

#[test]
fn a_failed_fetch_is_tried_again_after_each_tenth_of_the_block() {
    let caller = Caller::counting(1000);
    caller.tables().counter.max_id = 5001;
    blocks::draw(&caller, 1, 5000).unwrap();
    assert_eq!(blocks::attempt(&caller, 99, true), Some(5002..5101));
    assert_eq!(blocks::attempt(&caller, 1, true), None, "a fetch is due");
    caller.machine.store_is_down.set(true);
    let before = caller.machine.requests.get();
    (0..450).for_each(|_| _ = blocks::draw(&caller, 1, 5000).unwrap());
    assert_eq!(caller.machine.requests.get() - before, 5);
}

#[test]
fn a_block_that_lasted_a_quarter_of_an_hour_does_not_grow() {
    let caller = Caller::counting(1000);
    blocks::draw(&caller, 1, 5000).unwrap();
    caller.step_clock_ms(15 * 60_000 - 1);
    blocks::draw(&caller, 999, 5000).unwrap();
    caller.step_clock_ms(15 * 60_000);
    blocks::draw(&caller, 1000, 5000).unwrap();
    assert_eq!(caller.tables().counter.max_id, 1 + 1000 + 2000 + 2000);
}

#[test]
fn a_strict_counter_takes_just_what_is_asked_for() {
    for (step, taken) in [(1, Some(1..4)), (2, None)] {
        let caller = Caller::counting(step);
        assert_eq!(
            blocks::fetch_strict(&caller, &mut Connection::over(&caller), COUNTER, 3).unwrap(),
            taken
        );
    }
}

#[test]
fn words_that_no_counter_writes_are_noticed() {
    use blocks::CounterWord::{End, Lost, Next, Seen, SpareEnd};
    let past = MAX_ID + 1;
    for (word, value) in
        [(Next, 1002), (End, 1002), (SpareEnd, past), (Seen, past), (Lost, past), (Next, 0)]
    {
        let caller = Caller::counting(1000);
        blocks::draw(&caller, 1, 5000).unwrap();
        assert!(blocks::is_plausible(&caller));
        blocks::word(&caller, word).set(value);
        assert!(!blocks::is_plausible(&caller), "{value}");
    }
}
