//! Telling whether a state file's words were written in this very file, during this boot.

use crate::hash::mix;

const HIGH_HALF: u64 = !(u32::MAX as u64);

/// A second fact about a hash that a state file already holds, in one word.
///
/// Version 0.1.0 rewrites the first hash and leaves this word alone. So the word repeats half of
/// that hash, and says nothing once the two no longer match.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Detail(pub u64);

impl Detail {
    pub fn new(hash: u64, fact: u64) -> Self {
        Self(hash & HIGH_HALF | mix(fact) & !HIGH_HALF)
    }

    /// Whether `recorded` states another fact about the same hash.
    pub fn contradicts(self, recorded: u64) -> bool {
        recorded != self.0 && recorded & HIGH_HALF == self.0 & HIGH_HALF
    }
}

/// Differs after a reboot, and in a copy of the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct FileIdentity {
    /// A hash of the boot, the device and the inode.
    pub hash: u64,
    /// When the file was made, where the file system says. Containers that start from one image
    /// in turn can get the same device and inode, and only this tells their copies apart.
    pub birth: Option<Detail>,
}

impl FileIdentity {
    pub fn matches(self, recorded_hash: u64, recorded_birth: u64) -> bool {
        recorded_hash == self.hash
            && !self.birth.is_some_and(|birth| birth.contradicts(recorded_birth))
    }

    /// Whether there is nothing left to record.
    pub fn is_recorded(self, recorded_hash: u64, recorded_birth: u64) -> bool {
        recorded_hash == self.hash && self.birth.is_none_or(|birth| birth.0 == recorded_birth)
    }
}
