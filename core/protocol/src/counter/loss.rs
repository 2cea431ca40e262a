//! Noticing that a server has lost a counter's writes, and refusing until it is recovered.
//!
//! A machine remembers the highest ID that a server has given it. A server that offers a lower one
//! in a later call has lost writes. Nobody knows how many, so the machine cannot skip them. Nor
//! does it help that other machines push the server past the remembered ID: they do so by
//! repeating IDs. Only the record that `uniflake counter recover` leaves in the store ends it.

use crate::Atomic;
use uniflake_format::error::{Error, ErrorReason, Result, error, quoted};

/// What a machine knows of one counter on one server. Both words outlast a reboot.
pub struct History<'a, A> {
    /// One more than the highest ID that the server has given this machine, or 0.
    pub seen: &'a A,
    /// What `seen` was when the server was found behind it, or 0 while there is no such loss.
    pub lost: &'a A,
}

impl<A: Atomic> History<'_, A> {
    /// Whether the machine refuses to draw.
    #[inline]
    pub fn has_loss(&self) -> bool {
        self.lost.get() != 0
    }

    /// Ends the refusal if the counter has been recovered far enough, and fails if not.
    /// `recovered_past` asks the store, and is only called during a refusal.
    ///
    /// A recovery from before the loss cannot pass for a new one. A server that holds its record
    /// is at least that far on, so the record is behind what the machine had seen too.
    pub fn require_recovered(
        &self,
        name: &str,
        recovered_past: impl FnOnce() -> Result<u64>,
    ) -> Result<()> {
        let lost = self.lost.get();
        if lost != 0 {
            if recovered_past()? < lost - 1 {
                return Err(refusal(name, lost));
            }
            self.lost.replace(lost, 0);
        }
        Ok(())
    }

    /// Starts the refusal. `seen` must have been read before the call that found the server behind
    /// it, since the answers to concurrent calls arrive in any order.
    pub fn found_behind(&self, name: &str, seen: u64) -> Error {
        self.lost.raise(seen);
        refusal(name, seen)
    }

    /// Passes on a store's error. A counter that has gone missing is a loss too, so that creating
    /// it again from its first ID does not end the refusal.
    pub fn failed(&self, seen: u64, error: Error) -> Error {
        if seen == 0 || error.reason() != Some(ErrorReason::Missing) {
            return error;
        }
        self.lost.raise(seen);
        let message = format!(
            "{error}, and then run `uniflake counter recover` with --past {} or more, since this \
             machine was given IDs up to that",
            seen - 1
        );
        error.reworded(message)
    }
}

fn refusal(name: &str, seen: u64) -> Error {
    error!(
        Store,
        "the store has lost writes: the counter {} was found behind {}, which this machine had \
         already been given, so IDs may repeat. Run `uniflake counter recover NAME --past N`, with N \
         at least that, and past every ID that any machine has used or holds (or, if the counter was \
         made anew on purpose, stop its users and delete its state file)",
        quoted(name),
        seen - 1
    )
}
