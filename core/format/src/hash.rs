//! Hashes.
//!
//! State files and stores hold these hashes, so they must never change.

/// The finaliser of SplitMix64: neighbouring inputs give unrelated outputs.
#[inline]
pub fn mix(value: u64) -> u64 {
    let value = (value ^ (value >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ (value >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ (value >> 31)
}

/// A hash that is never 0, which state files use for "not recorded".
pub fn fingerprint(text: &str) -> u64 {
    text.bytes().fold(1, |hash, byte| mix(hash ^ u64::from(byte))).max(1)
}
