//! The pace of a process: how many calls it makes, and how long it pauses between them.

use super::schedule::Thread;
use uniflake_format::error::Result;

pub(super) struct Life<'a> {
    thread: &'a Thread<'a>,
    calls_left: u64,
}

impl<'a> Life<'a> {
    pub fn new(thread: &'a Thread<'a>) -> Self {
        let world = thread.world;
        let calls_left = if world.is_calm.get() { 1 } else { world.dice.pick(&[2, 10, 40]) };
        Self { thread, calls_left }
    }

    /// Takes a call from the process's budget and the seed's, after a pause that tends to end
    /// with other callers'. False if the process is to exit.
    pub fn take_call(&mut self) -> bool {
        let (thread, world) = (self.thread, self.thread.world);
        if self.calls_left == 0 || !(world.is_calm.get() || world.calls_left.get() > 0) {
            return false;
        }
        self.calls_left -= 1;
        world.calls_left.update(|left| left.saturating_sub(1));
        let period_us = match world.dice.roll(0..=31) {
            _ if world.is_calm.get() => return true,
            0..20 => return true,
            20..29 => world.tick_us(),
            29..31 => world.terms.own.lease_ms * 500,
            _ => 2_000_000,
        };
        thread.pause(period_us - world.now_us.get() % period_us + world.dice.roll(0..=3));
        true
    }
}

/// Otherwise one outage would use up the seed's calls.
pub(super) fn back_off<T>(thread: &Thread, outcome: &Result<T>) {
    if outcome.is_err() {
        thread.pause(thread.world.some_while_us());
    }
}
