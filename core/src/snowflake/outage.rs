//! A store's name and last failure, kept in the stream's file so that all its processes can report them.
//!
//! The process that makes the record gives the one warning of an outage, and the process that
//! clears it gives the one warning of the recovery. No ID depends on these words.
//!
//! | Word     | Holds                                                                    |
//! |----------|--------------------------------------------------------------------------|
//! | 23       | The number that names the store                                          |
//! | 24       | 0, or the [`mark`] of the stream at the time when the store failed       |
//! | 25       | The fingerprint of the message, which shows whether it was written whole |
//! | 26 to 63 | The message in UTF-8, little-endian and padded with zeros                |

use std::ops::Range;
use std::sync::Arc;

use crate::error::Error;
use crate::hash::{fingerprint, mix};
use crate::protocol::Atomic;
use crate::protocol::stream::{StreamFile, Word};
use crate::store::Observer;

const STORE_ID: usize = 23;
const MARK: usize = 24;
const CHECKSUM: usize = 25;
const MESSAGE: Range<usize> = 26..64;
const MESSAGE_BYTES: usize = (MESSAGE.end - MESSAGE.start) * 8;
/// Ends a message that was too long.
const CUT: &str = "...";

/// A hash of the file in the high half, and of its lease in the low half. Never 0.
///
/// A record counts only while its mark is the current one, so a reboot or a new lease voids it.
fn mark(file: &impl StreamFile) -> u64 {
    (mix(file.holder()) | 1) << 32 | mix(file.word(Word::Lease).get()) >> 32
}

/// The number that names the store from which the stream has its lease.
pub(super) fn store_id<F: StreamFile>(file: &F) -> &F::Atomic {
    file.word_at(STORE_ID)
}

/// Why the stream's last call to its store failed, if it did. `own` is this process's last
/// failure, which takes the place of a record that holds only its beginning.
pub(super) fn read(file: &impl StreamFile, own: Option<String>) -> Option<String> {
    let word = |index| file.word_at(index).get();
    if word(MARK) != mark(file) {
        return None;
    }
    let bytes: Vec<u8> = MESSAGE.flat_map(|index| word(index).to_le_bytes()).collect();
    let text = String::from_utf8_lossy(&bytes);
    let text = text.trim_end_matches('\0');
    if fingerprint(text) != word(CHECKSUM) {
        // Another process is writing it at this moment, or was killed while it did.
        return own.or_else(|| Some("the last call to the store failed".into()));
    }
    let is_whole = |own: &String| text.strip_suffix(CUT).is_some_and(|it| own.starts_with(it));
    own.filter(is_whole).or_else(|| Some(text.into()))
}

fn shortened(message: String) -> String {
    if message.len() <= MESSAGE_BYTES {
        return message;
    }
    let end = (0..=MESSAGE_BYTES - CUT.len()).rfind(|&at| message.is_char_boundary(at));
    format!("{}{CUT}", &message[..end.unwrap_or(0)])
}

/// Records how one trip to the store ends.
pub(super) struct Recorder<S> {
    stream: Arc<S>,
    /// The stream's mark when the trip began.
    began: u64,
}

impl<S: StreamFile> Recorder<S> {
    pub fn new(stream: Arc<S>) -> Self {
        Self { began: mark(&*stream), stream }
    }
}

impl<S: StreamFile + Send + Sync> Observer for Recorder<S> {
    fn failed(&self, error: &Error) -> bool {
        let word = |index| self.stream.word_at(index);
        // A slow trip may fail after a later one has brought a lease.
        if mark(&*self.stream) != self.began {
            return false;
        }
        let message = shortened(error.to_string());
        let mut bytes = [0; MESSAGE_BYTES];
        bytes[..message.len()].copy_from_slice(message.as_bytes());
        for (index, chunk) in MESSAGE.zip(bytes.as_chunks().0) {
            word(index).set(u64::from_le_bytes(*chunk));
        }
        word(CHECKSUM).set(fingerprint(&message));
        let recorded = word(MARK).get();
        recorded != self.began && word(MARK).replace(recorded, self.began)
    }

    fn succeeded(&self) -> bool {
        let word = self.stream.word_at(MARK);
        let recorded = word.get();
        recorded >> 32 == self.began >> 32 && word.replace(recorded, 0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_message_is_cut_between_characters() {
        let cut = shortened("é".repeat(MESSAGE_BYTES));
        assert!(cut.len() <= MESSAGE_BYTES && cut.ends_with("é..."));
        assert_eq!(shortened("x".repeat(MESSAGE_BYTES)).len(), MESSAGE_BYTES);
    }
}
