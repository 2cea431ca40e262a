//! Joining a stream and reserving its time, on a machine where no other process holds a lock.

use super::{Caller, assert_refused, lead_ms, take_tick};
use crate::error::ErrorKind;
use crate::format::layout::Layout;
use crate::proof::rig::{IDENTITY, Uncontested};
use crate::proof::{START_MS, config};
use crate::snowflake::draw::Want;
use crate::snowflake::join::{JoinFailure, join};
use crate::snowflake::machine::{Claims, Key, MachineAccess};
use crate::snowflake::reservation::{Request, SHARES, reserve};
use crate::snowflake::{NodeChoice, StreamAccess, StreamWord, wait};
use crate::state::handover::Note;
use crate::state::{Atomic, FileIdentity};

fn on_node_1() -> Caller {
    Caller::with_node(Layout::default(), 1000, 1)
}

fn joined(caller: &Caller) -> Claims<Uncontested> {
    join(caller, true).unwrap().ok().expect("nobody is in the way")
}

#[test]
fn a_file_with_a_damaged_word_is_not_joined() {
    let caller = on_node_1();
    caller.word(StreamWord::Last).set(u64::MAX);
    assert_refused(join(&caller, true).map(drop), ErrorKind::State, "damaged");
}

#[test]
fn a_file_that_loses_its_path_after_it_was_opened_is_not_joined() {
    let caller = on_node_1();
    caller.shared.is_in_place.set(false);
    assert!(matches!(join(&caller, true), Ok(Err(JoinFailure::WrongFile))));
}

#[test]
fn joining_after_a_reboot_waits_until_the_skipped_ticks_are_within_the_lead() {
    let before = on_node_1();
    take_tick(&before);
    let caller = Caller { identity: FileIdentity { hash: 2, ..IDENTITY }, ..before };
    joined(&caller);
    assert_eq!(lead_ms(&caller, caller.word(StreamWord::Last).get()), 1000);
}

#[test]
fn a_file_that_has_lost_its_path_reserves_nothing() {
    let caller = on_node_1();
    let mut claims = joined(&caller);
    caller.shared.is_in_place.set(false);
    let request = Request::Node { node: 1, tick: caller.clock_tick() };
    assert!(!reserve(&caller, &mut claims, request).unwrap());
    assert_eq!(caller.read_note(Key::Node(1)).until_ms, 0);
}

#[test]
fn a_caller_who_read_the_clock_earlier_does_not_lower_the_note() {
    let slow = on_node_1();
    for caller in [&slow.neighbour(500), &slow] {
        let request = Request::Node { node: 1, tick: caller.clock_tick() };
        assert!(reserve(caller, &mut joined(caller), request).unwrap());
        assert_eq!(caller.read_note(Key::Node(1)).until_ms, START_MS + 1501);
    }
}

#[test]
fn a_share_starts_past_its_last_holders_note() {
    let config = config(Layout::default(), NodeChoice::Random { is_asked: true }, 1000);
    let caller = Caller::new(config, None);
    let mut claims = joined(&caller);
    let note = Note { holder: IDENTITY.hash + 1, until_ms: START_MS + 900 };
    (0..SHARES).for_each(|share| caller.write_note(Key::Share(share), note));
    let run = wait::draw(&caller, Want::Micro, &mut |it| reserve(&caller, &mut claims, it));
    assert_eq!(run.unwrap().unwrap().first / 1000, note.until_ms);
}
