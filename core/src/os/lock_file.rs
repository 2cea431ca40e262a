//! A descriptor that is kept open for its locks.
//!
//! A daemon closes every descriptor as it starts, and its next files get the same numbers. So a
//! kept descriptor is checked before it is used or closed, and abandoned if it is no longer ours.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use super::{FileId, ForkSafe, Lock, forks_made, system};

/// For each descriptor number, the `serial` of the `LockFile` that was given it last. Ours all lead
/// to the same few files, so nothing else tells them apart.
static OWNERS: ForkSafe<BTreeMap<u64, u64>> = ForkSafe::new(BTreeMap::new());

pub(crate) struct LockFile {
    file: ManuallyDrop<File>,
    id: FileId,
    serial: u64,
    /// What `forks_made` gave in `keep`, or 0 before that.
    kept_at: AtomicU64,
}

impl LockFile {
    /// `file` must come from `open_state` or `open_claims`.
    pub fn new(file: File) -> io::Result<Self> {
        static SERIALS: AtomicU64 = AtomicU64::new(0);
        let (id, serial) = (system::id_of_file(&file)?, SERIALS.fetch_add(1, SeqCst));
        OWNERS.lock().insert(system::descriptor(&file), serial);
        Ok(Self { file: ManuallyDrop::new(file), id, serial, kept_at: AtomicU64::new(0) })
    }

    pub fn id(&self) -> FileId {
        self.id
    }

    /// False once the host has closed the descriptor, which also ended its locks.
    pub fn is_open(&self) -> bool {
        let owner = OWNERS.lock().get(&system::descriptor(&self.file)).copied();
        owner == Some(self.serial)
            && system::has_our_flags(&self.file)
            && system::id_of_file(&self.file).is_ok_and(|id| id == self.id)
    }

    /// From now on, a forked child shares the locks, and they last until both have closed the
    /// file. Until then they end with this value, whoever has inherited the descriptor.
    pub fn keep(&self) {
        let _ = self.kept_at.compare_exchange(0, forks_made(), SeqCst, SeqCst);
    }

    /// Locks one byte without waiting. False if another handle's lock is in the way.
    pub fn try_lock(&self, lock: Lock, at: u64) -> io::Result<bool> {
        system::try_lock(&self.file, lock, at)
    }

    /// Whether another handle has locked any of these bytes.
    pub fn is_locked(&self, start: u64, len: u64) -> io::Result<bool> {
        if len == 0 { Ok(false) } else { system::is_locked(&self.file, start, len) }
    }
}

impl Drop for LockFile {
    fn drop(&mut self) {
        if !self.is_open() {
            return;
        }
        if [0, forks_made()].contains(&self.kept_at.load(SeqCst)) {
            system::unlock_all(&self.file);
        }
        // SAFETY: the file is not used again.
        unsafe { ManuallyDrop::drop(&mut self.file) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// On Windows, a test for locks is itself a brief lock.
    #[test]
    fn handles_that_test_for_locks_at_once_do_not_see_each_other() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let open = || LockFile::new(system::open_state(file.path(), true).unwrap()).unwrap();
        std::thread::scope(|scope| {
            for handle in [(); 4].map(|()| open()) {
                scope.spawn(move || assert!((0..500).all(|_| !handle.is_locked(10, 10).unwrap())));
            }
        });
        let holder = open();
        assert!(holder.try_lock(Lock::Shared, 15).unwrap());
        assert!(open().is_locked(10, 10).unwrap());
    }
}
