//! A state file: a header of text, then shared words.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;

use super::StateDir;
use super::dir::unusable;
use crate::error::{Error, Result, bail, error};
use crate::format::text::digits;
use crate::hash::fingerprint;
use crate::os::{self, FILE_BYTES, FileId, HEADER_BYTES, Lock, Mapping, WORDS};

const MAGIC: &str = "uniflake state v";
const VERSION: u64 = 1;
/// The byte that the set-up lock covers: past the contents, and before every claim.
const SETUP_BYTE: u64 = FILE_BYTES as u64;
const SETUP_LIMIT_MS: u64 = 5000;

pub(crate) struct StateFile {
    map: Mapping,
    file: File,
    path: PathBuf,
    id: FileId,
    identity: u64,
}

/// What a file for `subject` starts with.
fn header(subject: &str) -> Vec<u8> {
    let mut header = format!("{MAGIC}{VERSION}\n{subject}\n").into_bytes();
    header.resize(HEADER_BYTES, 0);
    header
}

/// Checks that `contents` are a whole state file of this version for `subject`, or says why not.
pub fn check_header(contents: &[u8], subject: &str) -> Result<(), String> {
    if contents.len() == FILE_BYTES && contents.starts_with(&header(subject)) {
        return Ok(());
    }
    let text = String::from_utf8_lossy(contents);
    let version = text.strip_prefix(MAGIC).and_then(|rest| digits(rest.split('\n').next()?));
    Err(match version {
        Some(version) if version > VERSION => {
            format!("has format {version}, from a newer uniflake; upgrade this one")
        }
        _ if contents.is_empty() => format!("is empty; {REPLACE}"),
        _ => format!("is damaged; {REPLACE}"),
    })
}

const REPLACE: &str = "check that the clock is right, then delete the file";

impl StateFile {
    /// Opens the file `name`, creating it if it is missing.
    pub fn open(dir: &StateDir, name: &str, subject: &str) -> Result<Self> {
        dir.ensure()?;
        let path = dir.path().join(name);
        let failed = |cause| unusable("file", &path, cause);
        let file = match os::open_state(&path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
                create(dir.path(), &path, subject).and_then(|()| os::open_state(&path))
            }
            other => other,
        };
        let file = file.map_err(failed)?;
        if !file.metadata().map_err(failed)?.is_file() {
            return Err(failed(io::Error::other("it is not a regular file")));
        }
        let mut contents = Vec::with_capacity(FILE_BYTES + 1);
        (&file).take(FILE_BYTES as u64 + 1).read_to_end(&mut contents).map_err(failed)?;
        check_header(&contents, subject).map_err(|fault| faulty(&path, fault))?;

        let id = os::id_of_file(&file).map_err(failed)?;
        let boot = os::boot_id().map_err(|cause| {
            error!(
                State,
                "cannot read the boot ID, by which a reboot is noticed: {cause}. Is /proc mounted?"
            )
        })?;
        let identity = fingerprint(&format!("{} {} {}", boot.trim(), id.device, id.inode));
        Ok(Self { map: Mapping::new(&file).map_err(failed)?, file, path, id, identity })
    }

    #[inline]
    pub fn words(&self) -> &[AtomicU64; WORDS] {
        self.map.words()
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Differs after a reboot, and in a copy.
    pub fn identity(&self) -> u64 {
        self.identity
    }

    pub fn damaged(&self) -> Error {
        faulty(&self.path, format_args!("is damaged; {REPLACE}"))
    }

    /// Another handle, for locks: those on the mapped one would last as long as the mapping.
    pub fn reopen(&self) -> Result<File> {
        os::open_state(&self.path).map_err(|cause| self.unusable(cause))
    }

    /// Whether the path still leads to this file.
    pub fn is_in_place(&self) -> Result<bool> {
        match os::id_of_path(&self.path) {
            Ok(id) => Ok(id == self.id),
            // A worker that has dropped its parent's privileges can no longer look.
            Err(cause) if cause.kind() == io::ErrorKind::PermissionDenied => {
                os::is_linked(&self.file).map_err(|cause| self.unusable(cause))
            }
            Err(_) => Ok(false),
        }
    }

    /// Puts the words on disk.
    pub fn sync(&self) -> Result<()> {
        self.map.flush().map_err(|cause| self.unusable(cause))?;
        if cfg!(target_vendor = "apple") {
            // There, only this empties the drive's cache.
            self.file.sync_data().map_err(|cause| self.unusable(cause))?;
        }
        Ok(())
    }

    /// Runs `work` while no other process sets the file up. That takes microseconds, and is only
    /// done when the file is new, has moved, or changes its settings.
    pub fn exclusively<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let file = self.reopen()?;
        let lock =
            |lock| os::try_lock(&file, lock, SETUP_BYTE).map_err(|cause| self.unusable(cause));
        for _ in 0..SETUP_LIMIT_MS {
            if lock(Lock::Exclusive)? {
                let result = work();
                // Closing alone would leave the lock with a child forked meanwhile.
                lock(Lock::Release)?;
                return result;
            }
            os::sleep_us(1000);
        }
        bail!(
            State,
            "a process has stopped while setting up {}; resume or end it",
            self.path.display()
        )
    }

    fn unusable(&self, cause: io::Error) -> Error {
        unusable("file", &self.path, cause)
    }
}

fn faulty(path: &Path, fault: impl Display) -> Error {
    error!(State, "the state file {} {fault}", path.display())
}

/// The file gets its name only when whole. Writing every byte now means that a full disk is an
/// error here, not a fault in the mapping later.
fn create(dir: &Path, path: &Path, subject: &str) -> io::Result<()> {
    let mut contents = header(subject);
    contents.resize(FILE_BYTES, 0);
    let mut draft = tempfile::Builder::new().prefix(".new-").tempfile_in(dir)?;
    draft.write_all(&contents)?;
    os::share_like_dir(draft.as_file(), dir)?;
    draft.as_file().sync_all()?;
    if let Err(lost) = draft.persist_noclobber(path)
        && lost.error.kind() != io::ErrorKind::AlreadyExists
    {
        return Err(lost.error);
    }
    if let Some(parent) = dir.parent() {
        // The directory may be new too. One whose parent we cannot open is not.
        let _ = os::sync_dir(parent);
    }
    os::sync_dir(dir)
}
