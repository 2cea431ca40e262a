//! A file after a reboot, in a copy, when it is damaged, and when its clock has been far ahead.

use super::{Caller, HOUR_MS, lead_ms, leasing, next_node, next_tick, take_tick};
use crate::proof::DAY_MS;
use crate::proof::rig::{START_TICK, layout};
use crate::stream::{Stream, StreamFile, Word, draw, history, permit};
use crate::{Atomic, FileIdentity, StateAccess};

fn rebooted(caller: Caller) -> Caller {
    caller.file.boot.update(|boot| boot + 1);
    caller.recovered()
}

#[test]
fn a_reboot_skips_to_the_ceiling_and_waits_until_that_is_within_the_lead() {
    let caller = Caller::with_node(layout(1), 1000, 1);
    take_tick(&caller);
    let ceiling = caller.disk_ceiling();
    let caller = rebooted(caller);
    assert_eq!((next_tick(&caller), caller.clock_tick()), (ceiling, ceiling - 1000));
    assert_eq!(next_tick(&caller.recovered()), ceiling, "it is done only once");
}

#[test]
fn a_reboot_with_the_clock_set_back_is_not_waited_for() {
    let caller = Caller::with_node(layout(1), 0, 1);
    caller.step_clock_ms(HOUR_MS);
    let last = take_tick(&caller);
    caller.step_clock_ms(-60_000);
    let caller = rebooted(caller);
    assert!(take_tick(&caller) > last && caller.slept_us.get() <= 1000);
}

#[test]
fn a_copy_has_neither_the_lease_nor_the_name_of_its_original() {
    let caller = leasing();
    let (node, holder) = (next_node(&caller).unwrap(), caller.holder());
    let copy = rebooted(caller);
    assert!(copy.holder() != holder && next_node(&copy).unwrap() != node);
}

#[test]
fn a_birth_tells_files_apart_only_where_both_sides_know_it() {
    let born = |birth_ns| FileIdentity { place: 5 << 32 | 9, birth_ns };
    let (one, other, unknown) = (born(Some(1)), born(Some(2)), born(None));
    assert!(one.matches(one.word()) && !one.matches(other.word()));
    assert!(one.matches(unknown.word()) && unknown.matches(one.word()));
    assert!(!FileIdentity { place: 6 << 32, ..unknown }.matches(one.word()));
    assert!(one.matches_both(one.place, 0) && one.matches_both(one.place, one.word()));
    assert!(!one.matches_both(one.place, other.word()) && !one.matches_both(1, one.word()));
    assert_eq!(one.word(), 0x5_100b_05e5, "files hold this");
}

#[test]
fn words_that_the_protocol_cannot_have_written_are_noticed() {
    use Word::{Ceiling, GapEnd, GapStart, Last, Lease, Permit, Synced};
    let garbled =
        [Last, Permit, Ceiling, Synced, GapStart, GapEnd, Lease].map(|it| (it, u64::MAX >> 1));
    let at_ceiling = (START_TICK + 3001) << 6;
    for (word, value) in garbled.into_iter().chain([(Last, 0), (Ceiling, 0), (Last, at_ceiling)]) {
        let caller = Caller::with_node(layout(1), 0, 1);
        if value != 0 || matches!(word, Ceiling) {
            caller.next_id().unwrap();
        }
        assert!(history::is_plausible(&caller, &caller.rules));
        caller.word(word).set(value);
        assert!(!history::is_plausible(&caller, &caller.rules), "{word:?}");
    }
}

/// A caller who has drawn, then drawn again `ahead_ms` later, and whose clock is as at first.
fn after_a_jump(ahead_ms: u64) -> Caller {
    let caller = Caller::with_node(layout(1), 100, 1);
    caller.step_clock_ms(HOUR_MS);
    caller.next_id().unwrap();
    caller.neighbour(ahead_ms).next_id().unwrap();
    caller
}

#[test]
fn a_stream_is_over_when_its_clock_returns_from_over_a_day_ahead() {
    let caller = after_a_jump(2 * DAY_MS);
    assert_eq!(draw::at_once(&caller, 1, caller.now_us()), None);
    assert_eq!(permit::draw(&caller, 1).unwrap(), None);
    let (now, far) = (caller.clock_tick(), caller.clock_tick() + 2 * DAY_MS);
    assert_eq!(history::used_ticks(&caller, &caller.rules, now), (now + 3101, far..far + 3101));
    assert_eq!(history::used_ticks(&caller, &caller.rules, far), (far + 1, 0..0));
    assert_eq!(caller.file.disk.get()[Word::GapStart as usize], now + 3101);
}

#[test]
fn order_wins_when_the_clock_is_less_far_behind_or_not_in_the_gap() {
    let is_over = |caller: &Caller, tick| history::is_over(caller, &caller.rules, tick);
    let caller = after_a_jump(2 * DAY_MS);
    let (now, far) = (caller.clock_tick(), caller.clock_tick() + 2 * DAY_MS);
    assert!(is_over(&caller, now - 31_000) && !is_over(&caller, now - 31_001));
    assert!(is_over(&caller, far - DAY_MS - 101) && !is_over(&caller, far - DAY_MS - 100));
    // The stream has run for two days since its gap, and the clock is then among its own IDs.
    (1..=4).for_each(|half_days| _ = caller.neighbour((4 + half_days) * DAY_MS / 2).next_id());
    assert!(is_over(&caller, far - 4102) && !is_over(&caller, far - 4101));

    let short = after_a_jump(DAY_MS);
    assert_eq!(lead_ms(&short, short.next_id().unwrap()), DAY_MS as i64);
}

#[test]
fn a_clock_from_before_the_epoch_is_never_returned_to() {
    let caller = Caller::with_node(layout(1), 0, 1);
    let last = caller.neighbour(2 * DAY_MS).next_id().unwrap();
    assert!(history::is_over(&caller, &caller.rules, 1));
    caller.clock_us.set(0);
    assert!(caller.next_id().unwrap() > last);
}
