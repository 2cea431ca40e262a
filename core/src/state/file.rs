//! A state file: a header of text, then shared words.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::time::UNIX_EPOCH;

use super::dir::unusable;
use super::{Detail, FileIdentity, StateDir};
use crate::error::{Error, Result, bail, error};
use crate::format::text::digits;
use crate::hash::fingerprint;
use crate::os::{self, FILE_BYTES, FileId, HEADER_BYTES, Lock, LockFile, Mapping, WORDS};

const MAGIC: &str = "uniflake state v";
const VERSION: u64 = 1;
/// The byte that the set-up lock covers: past the contents, and before every claim.
const SETUP_BYTE: u64 = FILE_BYTES as u64;
const SETUP_LIMIT_MS: u64 = 5000;

/// A mapped state file. It holds no descriptor.
pub(crate) struct StateFile {
    map: Mapping,
    path: PathBuf,
    id: FileId,
    identity: FileIdentity,
}

/// A copy of a state file's words, taken without changing or locking anything.
pub(crate) struct Snapshot {
    pub words: [u64; WORDS],
    pub identity: FileIdentity,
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

impl Snapshot {
    /// `None` if there is no such file.
    pub fn read(dir: &StateDir, name: &str, subject: &str) -> Result<Option<Self>> {
        dir.check_private()?;
        let path = dir.path().join(name);
        match os::open_state(&path, false) {
            Ok(file) => Self::of(&file, &path, subject).map(Some),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(cause) => Err(unusable("file", &path, cause)),
        }
    }

    fn of(file: &File, path: &Path, subject: &str) -> Result<Self> {
        let failed = |cause| unusable("file", path, cause);
        let metadata = file.metadata().map_err(failed)?;
        if !metadata.is_file() {
            return Err(failed(io::Error::other("it is not a regular file")));
        }
        let mut contents = Vec::with_capacity(FILE_BYTES + 1);
        file.take(FILE_BYTES as u64 + 1).read_to_end(&mut contents).map_err(failed)?;
        check_header(&contents, subject).map_err(|fault| faulty(path, fault))?;
        let (words, _) = contents[HEADER_BYTES..].as_chunks();

        let id = os::id_of_file(file).map_err(failed)?;
        let hash = fingerprint(&format!("{} {} {}", boot_id()?.trim(), id.device, id.inode));
        let born = os::birth_time(&metadata).and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        let birth = born.map(|born| Detail::new(hash, born.as_nanos() as u64));
        Ok(Self {
            words: std::array::from_fn(|at| u64::from_ne_bytes(words[at])),
            identity: FileIdentity { hash, birth },
        })
    }
}

fn boot_id() -> Result<String> {
    os::boot_id().map_err(|cause| {
        let fix = os::shortage(&cause)
            .unwrap_or("Mount /proc without subset=pid; in a systemd unit, set ProcSubset=all");
        error!(State, "cannot read the boot ID, by which a reboot is noticed: {cause}. {fix}")
            .caused_by(cause)
    })
}

impl StateFile {
    /// Opens the file `name`, creating it if it is missing.
    pub fn open(dir: &StateDir, name: &str, subject: &str) -> Result<Self> {
        dir.ensure()?;
        let path = dir.path().join(name);
        let failed = |cause| unusable("file", &path, cause);
        let file = match os::open_state(&path, true) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
                create(dir.path(), &path, subject).and_then(|()| os::open_state(&path, true))
            }
            other => other,
        };
        let file = file.map_err(failed)?;
        let identity = Snapshot::of(&file, &path, subject)?.identity;
        let id = os::id_of_file(&file).map_err(failed)?;
        Ok(Self { map: Mapping::new(&file).map_err(failed)?, path, id, identity })
    }

    #[inline]
    pub fn words(&self) -> &[AtomicU64; WORDS] {
        self.map.words()
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn identity(&self) -> FileIdentity {
        self.identity
    }

    /// A descriptor for locks on this file. `None` if the path no longer leads to it.
    pub fn lock_file(&self) -> Result<Option<LockFile>> {
        match os::open_state(&self.path, true).and_then(LockFile::new) {
            Ok(file) => Ok(Some(file).filter(|file| file.id() == self.id)),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(cause) => Err(self.unusable(cause)),
        }
    }

    /// Whether the path still leads to this file. `None` in a worker that has dropped its
    /// parent's privileges, and can no longer look.
    pub fn is_in_place(&self) -> Option<bool> {
        match os::id_of_path(&self.path) {
            Err(cause) if cause.kind() == io::ErrorKind::PermissionDenied => None,
            found => Some(found.is_ok_and(|id| id == self.id)),
        }
    }

    /// Puts the words on disk.
    pub fn sync(&self) -> Result<()> {
        self.map.flush().map_err(|cause| self.unusable(cause))?;
        // On these systems, only a call on a descriptor empties the drive's cache.
        if cfg!(any(target_vendor = "apple", windows)) && self.is_in_place() == Some(true) {
            let synced = os::open_state(&self.path, true).and_then(|file| file.sync_data());
            synced.map_err(|cause| self.unusable(cause))?;
        }
        Ok(())
    }

    /// Keeps other processes from setting the file up, until the result is dropped. That takes
    /// microseconds, and is only done when the file is new, has moved, or changes its settings.
    /// `None` if the path no longer leads to this file.
    pub fn lock_setup(&self) -> Result<Option<LockFile>> {
        let Some(file) = self.lock_file()? else { return Ok(None) };
        for _ in 0..SETUP_LIMIT_MS {
            if file.try_lock(Lock::Exclusive, SETUP_BYTE).map_err(|cause| self.unusable(cause))? {
                return Ok(Some(file));
            }
            os::sleep_us(1000)?;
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

/// A descriptor through which to look at others' locks on a state file.
pub(crate) fn open_probe(path: &Path) -> Result<LockFile> {
    os::open_state(path, false).and_then(LockFile::new).map_err(|it| unusable("file", path, it))
}

/// For a file whose header is sound, but whose words cannot be right.
pub(crate) fn damaged(path: &Path) -> Error {
    faulty(path, format_args!("is damaged; {REPLACE}"))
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
