//! One caller in one situation: the rates, limits and refusals that the simulation does not judge.

mod counter_rows;
mod counters;
mod drawing;
mod failover;
mod history;
mod leases;
mod opening;
mod races;
mod shares;
mod table;

use std::sync::atomic::AtomicU64;

use super::rig;
use crate::lease::{Limits, Terms};
use crate::stream::StreamFile;
use crate::{Atomic, StateAccess};
use uniflake_format::error::{ErrorKind, Result};
use uniflake_format::layout::Layout;

type Caller = rig::Caller<AtomicU64>;

const FIXED: Limits = Limits::FIXED;
const DEFAULT_TERMS: Terms = Terms { own: FIXED, fixed: FIXED, timeout_ms: 5000, pool: None };
const HOUR_MS: i64 = 3_600_000;

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T>, kind: ErrorKind, words: &str) {
    let error = result.unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(words), "{error:?}");
}

fn take_tick(caller: &Caller) -> u64 {
    caller.draw(u64::MAX).unwrap().first
}

fn lead_ms(caller: &Caller, id: u64) -> i64 {
    caller.rules.layout.decode(id).unwrap().unix_ms() as i64 - (caller.now_us() / 1000) as i64
}

fn lease_left_ms(caller: &Caller) -> i64 {
    lead_ms(caller, caller.word(crate::stream::Word::Lease).get())
}

fn leasing() -> Caller {
    Caller::leasing(Layout::default(), 1000, DEFAULT_TERMS, 0..=3)
}

fn next_node(caller: &Caller) -> Result<u64> {
    Ok(caller.rules.geometry().node_of(caller.next_id()?))
}

fn next_tick(caller: &Caller) -> u64 {
    caller.rules.geometry().tick_of(caller.next_id().unwrap())
}
