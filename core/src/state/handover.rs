//! Handover notes: who last used a node on this machine, and up to what time.
//!
//! A claim ends with its process, whose IDs may by then be ahead of the clock. The note outlives
//! it, and tells the next holder where to start. Every user can write these files, so they are
//! never mapped, and a reader limits how far a note can move it.

use std::io::{self, Read, Seek, SeekFrom, Write};

use crate::os;

const NOTE_BYTES: usize = 16;
/// Nodes that differ by a multiple of this share a note, which keeps the file small.
const SLOTS: u64 = 1 << 16;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Note {
    pub holder: u64,
    /// The holder issues nothing at or after this time without writing a new note.
    pub until_ms: u64,
}

fn file_name(subject: &str) -> String {
    format!("uniflake-v1-{subject}")
}

fn offset(slot: u64) -> SeekFrom {
    SeekFrom::Start(slot % SLOTS * NOTE_BYTES as u64)
}

/// A note that is missing or cannot be read is all zeros.
pub(crate) fn read(subject: &str, slot: u64) -> Note {
    let read = || -> io::Result<u128> {
        let mut bytes = [0; NOTE_BYTES];
        let mut file = os::open_notes(&file_name(subject), false)?;
        file.seek(offset(slot))?;
        file.read_exact(&mut bytes)?;
        Ok(u128::from_le_bytes(bytes))
    };
    let both = read().unwrap_or(0);
    Note { holder: both as u64, until_ms: (both >> 64) as u64 }
}

pub(crate) fn write(subject: &str, slot: u64, note: Note) -> io::Result<()> {
    let mut file = os::open_notes(&file_name(subject), true)?;
    file.seek(offset(slot))?;
    file.write_all(&(u128::from(note.until_ms) << 64 | u128::from(note.holder)).to_le_bytes())
}
