//! Telling whether a state file's words were written in this very file, during this boot.

use uniflake_format::hash::mix;

/// Differs after a reboot, and in a copy of the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileIdentity {
    /// A hash of the boot, the device and the inode.
    pub place: u64,
    /// When the file was made, if the system says. Containers that start from one image in turn
    /// can get the same device and inode, and only this tells their copies apart.
    pub birth_ns: Option<u64>,
}

impl FileIdentity {
    /// What a file records: the place in the high half, and the birth or 0 in the low half.
    pub fn word(self) -> u64 {
        self.place >> 32 << 32 | self.birth_ns.map_or(0, |ns| mix(ns) as u32 as u64)
    }

    /// Whether `recorded` is this file's word. The birth counts only if both sides know it.
    pub fn matches(self, recorded: u64) -> bool {
        let (own, births) = (self.word(), [self.word() as u32, recorded as u32]);
        recorded == own || (recorded >> 32 == own >> 32 && births.contains(&0))
    }

    /// [`Self::matches`] for the files of counters and back-fills. They record the place in a word
    /// of its own, and may lack the other.
    pub fn matches_both(self, place: u64, recorded: u64) -> bool {
        place == self.place && (recorded == 0 || self.matches(recorded))
    }
}
