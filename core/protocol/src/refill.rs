//! Sending one caller of a machine to the store while the others wait or carry on.
//!
//! The turn only saves work. Two refills at once are safe, so a turn whose holder has been killed
//! or stopped is simply taken from it.

use super::{Atomic, StateAccess};
use uniflake_format::error::{ErrorReason, Result, error};

const POLL_US: u64 = 500;

/// One trip to the store.
#[derive(Clone, Copy)]
pub struct Refill {
    /// The tick that a lease must cover, or how many IDs a block must hold.
    pub need: u64,
    /// How long the caller can wait for it. `None` if the caller carries on regardless.
    pub wait_ms: Option<u64>,
    turn_word: usize,
    turn: u64,
}

impl Refill {
    fn start(state: &impl StateAccess, turn_word: usize, need: u64, stale_ms: u64) -> Option<Self> {
        let holder = state.word_at(turn_word).get();
        let turn = (state.now_us() / 1000).max(1);
        let is_free = holder == 0 || holder.abs_diff(turn) > stale_ms;
        (is_free && state.word_at(turn_word).replace(holder, turn)).then_some(Self {
            need,
            wait_ms: None,
            turn_word,
            turn,
        })
    }

    /// Gives up the turn.
    pub fn finish(&self, state: &impl StateAccess) {
        state.word_at(self.turn_word).replace(self.turn, 0);
    }
}

/// Refills ahead of need, unless someone is already doing so. A failure is left for the caller
/// who runs out to report.
pub fn ahead(state: &impl StateAccess, turn_word: usize, need: u64, timeout_ms: u64) {
    if let Some(refill) = Refill::start(state, turn_word, need, timeout_ms) {
        let _ = state.refill(refill);
    }
}

/// One round of getting what a caller cannot go on without. `waited_us` adds up the rounds.
pub fn wait_for(
    state: &impl StateAccess,
    turn_word: usize,
    need: u64,
    timeout_ms: u64,
    waited_us: &mut u64,
    is_needed: impl Fn() -> bool,
) -> Result<()> {
    state.recent_failure()?;
    let left_ms = timeout_ms.saturating_sub(*waited_us / 1000);
    if left_ms == 0 {
        let error = error!(
            Store,
            "the store did not keep up within store_timeout_ms ({timeout_ms}); check it, or raise that"
        );
        return Err(error.because(ErrorReason::Unreachable));
    }
    let before_us = state.now_us();
    // Half the timeout leaves the other half for going oneself.
    match Refill::start(state, turn_word, need, timeout_ms / 2) {
        Some(refill) if is_needed() => state.refill(Refill { wait_ms: Some(left_ms), ..refill })?,
        Some(refill) => refill.finish(state),
        None => state.sleep_us(POLL_US)?,
    }
    // The bounds keep a step of the clock from ending the wait early, or never.
    *waited_us +=
        state.now_us().saturating_sub(before_us).clamp(POLL_US, timeout_ms * 500 + POLL_US);
    Ok(())
}
