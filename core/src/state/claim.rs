//! Claims: any number of processes may hold a key, as long as they all give the same token.
//!
//! Each holder takes a read lock on the byte that its key and token name, then looks for locks
//! on the key's other bytes. Of two who disagree, at least one sees the other. A read lock waits
//! for nobody, and ends with its process. The released versions use the same bytes.

use std::io;

use crate::error::{Error, Result, error};
use crate::hash::fingerprint;
use crate::os::{self, Lock, LockFile};

const TOKENS: u64 = 1 << 28;
const KEYS: u64 = 1 << 34;

/// The first byte of the key's range, and the token's byte in it.
fn bytes(key: &str, token: u64) -> (u64, u64) {
    // Past the file's contents, which Windows would otherwise lock too.
    let first = (fingerprint(key) % KEYS + 1) * TOKENS;
    (first, first + token % TOKENS)
}

/// A file for claims among all the processes of this machine or container.
pub(crate) fn machine_wide() -> Result<LockFile> {
    os::open_claims().and_then(LockFile::new).map_err(failed)
}

/// Holds the key until `file` is dropped.
pub(crate) fn hold(file: &LockFile, key: &str, token: u64) -> Result<()> {
    for _ in 0..100 {
        if file.try_lock(Lock::Shared, bytes(key, token).1).map_err(failed)? {
            return Ok(());
        }
        // On Windows, a rival's look is itself a brief lock.
        os::sleep_us(1000)?;
    }
    Err(failed(io::ErrorKind::WouldBlock.into()))
}

/// Whether anyone holds the key with another token.
pub(crate) fn is_contested(file: &LockFile, key: &str, token: u64) -> Result<bool> {
    let (first, own) = bytes(key, token);
    let is_locked = |start, end| file.is_locked(start, end - start).map_err(failed);
    Ok(is_locked(first, own)? || is_locked(own + 1, first + TOKENS)?)
}

/// Whether anyone holds the key with this token. Ask before holding it, because Windows cannot
/// tell another's lock from one's own.
pub(crate) fn is_held(file: &LockFile, key: &str, token: u64) -> Result<bool> {
    file.is_locked(bytes(key, token).1, 1).map_err(failed)
}

fn failed(cause: io::Error) -> Error {
    let fix = os::shortage(&cause).unwrap_or(
        "This process must be allowed to lock its state file, and to read-lock the root directory",
    );
    error!(State, "cannot take the file locks that keep two streams off one node: {cause}. {fix}")
        .caused_by(cause)
}
