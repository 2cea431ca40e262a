//! Random numbers. Those for UUIDs come from the system in batches, because a system call costs
//! more than the rest of a UUID.

use std::cell::RefCell;

use crate::error::{Result, error};
use crate::os::fork_count;

const MAX_BATCH: usize = 128;

/// A batch serves only the process and the millisecond that drew it. So neither a forked child nor
/// a machine that is restored from a snapshot uses what its original does.
struct Batch {
    drawn_in: (u64, u64),
    values: [[u8; 16]; MAX_BATCH],
    size: usize,
    left: usize,
}

thread_local! {
    static BATCH: RefCell<Batch> =
        const { RefCell::new(Batch { drawn_in: (0, 0), values: [[0; 16]; MAX_BATCH], size: 0, left: 0 }) };
}

pub(crate) fn random_u128(now_ms: u64) -> Result<u128> {
    BATCH.with_borrow_mut(|batch| {
        let now = (fork_count(), now_ms);
        if batch.left == 0 || batch.drawn_in != now {
            // The size follows the demand, so that an occasional caller draws no more than it uses.
            let used = if batch.left == 0 { batch.size * 2 } else { batch.size / 2 };
            (batch.size, batch.left) = (used.clamp(1, MAX_BATCH), 0);
            fill_with_random(batch.values[..batch.size].as_flattened_mut())?;
            (batch.drawn_in, batch.left) = (now, batch.size);
        }
        batch.left -= 1;
        Ok(u128::from_le_bytes(std::mem::take(&mut batch.values[batch.left])))
    })
}

/// Bytes straight from the system, which a fork cannot duplicate.
pub(crate) fn fill_with_random(bytes: &mut [u8]) -> Result<()> {
    getrandom::fill(bytes).map_err(|cause| {
        error!(Internal, "the system gave no random bytes: {cause}").caused_by(cause)
    })
}

pub(crate) fn random() -> Result<u64> {
    let mut bytes = [0; 8];
    fill_with_random(&mut bytes).map(|()| u64::from_le_bytes(bytes))
}
