//! Hashes and random numbers.
//!
//! State files and stores hold these hashes, so they must never change.

use crate::error::{Result, error};

/// The finaliser of SplitMix64: neighbouring inputs give unrelated outputs.
#[inline]
pub(crate) fn mix(value: u64) -> u64 {
    let value = (value ^ (value >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ (value >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ (value >> 31)
}

/// A hash that is never 0, which state files use for "not recorded".
pub(crate) fn fingerprint(text: &str) -> u64 {
    text.bytes().fold(1, |hash, byte| mix(hash ^ u64::from(byte))).max(1)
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
