//! Atomics in a memory-mapped file.

use std::fs::File;
use std::io;
use std::sync::atomic::{AtomicU64, Ordering};

use memmap2::{MmapOptions, MmapRaw};

/// The size of a state file.
pub(crate) const FILE_BYTES: usize = 4096;
/// The words fill the file's last disk sector, which a power cut cannot tear.
pub(crate) const WORDS: usize = 64;
/// What comes before the words.
pub(crate) const HEADER_BYTES: usize = FILE_BYTES - WORDS * 8;

pub(crate) struct Mapping(MmapRaw);

impl Mapping {
    pub fn new(file: &File) -> io::Result<Self> {
        let map = MmapRaw::map_raw(file)?;
        if map.len() != FILE_BYTES {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Ok(Self(map))
    }

    #[inline]
    pub fn words(&self) -> &[AtomicU64; WORDS] {
        // SAFETY: `new` checked the length, a mapping starts on a page, any bits are a valid
        // `AtomicU64`, and every process reaches these words through atomics alone.
        unsafe { &*self.0.as_ptr().add(HEADER_BYTES).cast() }
    }

    pub fn flush(&self) -> io::Result<()> {
        self.0.flush()
    }
}

/// Raises the word that a file of 8 bytes holds to at least `value`, and returns what it was.
pub(crate) fn raise_word(file: &File, value: u64) -> io::Result<u64> {
    let map = MmapOptions::new().len(8).map_raw(file)?;
    // SAFETY: the mapping is 8 bytes long and starts on a page, and all writers use this function.
    let word = unsafe { AtomicU64::from_ptr(map.as_mut_ptr().cast()) };
    Ok(word.fetch_max(value, Ordering::SeqCst))
}
