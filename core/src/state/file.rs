//! A state file: a header of text, then shared words.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::time::UNIX_EPOCH;

use super::{StateDir, unusable};
use crate::error::{Error, Result, error};
use crate::format::text::digits;
use crate::hash::fingerprint;
use crate::os::{self, FILE_BYTES, FileId, HEADER_BYTES, Mapping, WORDS};
use crate::protocol::stream::StreamFile;
use crate::protocol::{FileIdentity, Words};

const MAGIC: &str = "uniflake state v";
const REPLACE: &str = "check that the clock is right, then delete the file";

/// What a state file starts with: the version of its format, and what it is for.
pub struct Header {
    version: u64,
    bytes: Vec<u8>,
}

/// A mapped state file. It holds no descriptor.
pub(crate) struct StateFile {
    map: Mapping,
    path: PathBuf,
    id: FileId,
    identity: FileIdentity,
}

/// A copy of a state file's words, taken without changing anything.
pub(crate) struct Snapshot {
    words: [AtomicU64; WORDS],
    identity: FileIdentity,
}

impl Header {
    /// The header of this version for `subject`.
    pub fn new(version: u64, subject: &str) -> Self {
        let mut bytes = format!("{MAGIC}{version}\n{subject}\n").into_bytes();
        bytes.resize(HEADER_BYTES, 0);
        Self { version, bytes }
    }

    /// Checks that `contents` are a whole state file with this header, or says why not.
    pub fn check(&self, contents: &[u8]) -> Result<(), String> {
        if contents.len() == FILE_BYTES && contents.starts_with(&self.bytes) {
            return Ok(());
        }
        Err(match Self::version_of(contents) {
            Some(version) if version > self.version => {
                format!("has format {version}, from a newer uniflake; upgrade this one")
            }
            _ if contents.is_empty() => format!("is empty; {REPLACE}"),
            _ => format!("is damaged; {REPLACE}"),
        })
    }

    /// The version that a file claims to have.
    pub(crate) fn version_of(contents: &[u8]) -> Option<u64> {
        digits(String::from_utf8_lossy(contents).strip_prefix(MAGIC)?.split('\n').next()?)
    }
}

/// `None` if there is no such file.
fn open_existing(path: &Path, may_write: bool) -> Result<Option<File>> {
    match os::open_state(path, may_write) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        opened => opened.map(Some).map_err(|cause| unusable("file", path, cause)),
    }
}

impl Snapshot {
    /// `None` if there is no such file.
    pub fn read(dir: &StateDir, name: &str, header: &Header) -> Result<Option<Self>> {
        dir.check_private()?;
        let path = dir.path().join(name);
        open_existing(&path, false)?.map(|file| Self::of(&file, &path, header)).transpose()
    }

    fn of(file: &File, path: &Path, header: &Header) -> Result<Self> {
        let failed = |cause| unusable("file", path, cause);
        let metadata = file.metadata().map_err(failed)?;
        if !metadata.is_file() {
            return Err(failed(io::Error::other("it is not a regular file")));
        }
        let mut contents = Vec::with_capacity(FILE_BYTES + 1);
        file.take(FILE_BYTES as u64 + 1).read_to_end(&mut contents).map_err(failed)?;
        header.check(&contents).map_err(|fault| faulty(path, fault))?;
        let (words, _) = contents[HEADER_BYTES..].as_chunks();

        let id = os::id_of_file(file).map_err(failed)?;
        let place = fingerprint(&format!("{} {} {}", boot_id()?.trim(), id.device, id.inode));
        let born = os::birth_time(&metadata).and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        Ok(Self {
            words: std::array::from_fn(|at| u64::from_ne_bytes(words[at]).into()),
            identity: FileIdentity { place, birth_ns: born.map(|born| born.as_nanos() as u64) },
        })
    }
}

impl Words for Snapshot {
    type Atomic = AtomicU64;

    fn word_at(&self, index: usize) -> &AtomicU64 {
        &self.words[index]
    }
}

impl StreamFile for Snapshot {
    fn identity(&self) -> FileIdentity {
        self.identity
    }

    fn sync(&self) -> Result<()> {
        Err(error!(Internal, "a copy of a state file was to be written"))
    }

    fn is_in_place(&self) -> bool {
        false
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
    pub fn open(dir: &StateDir, name: &str, header: &Header) -> Result<Self> {
        dir.ensure()?;
        if let Some(file) = Self::open_existing(dir, name, header)? {
            return Ok(file);
        }
        create(dir, name, header, false)?;
        let vanished = || unusable("file", &dir.path().join(name), io::ErrorKind::NotFound.into());
        Self::open_existing(dir, name, header)?.ok_or_else(vanished)
    }

    /// `None` if there is no such file.
    pub fn open_existing(dir: &StateDir, name: &str, header: &Header) -> Result<Option<Self>> {
        let path = dir.path().join(name);
        let Some(file) = open_existing(&path, true)? else { return Ok(None) };
        let failed = |cause| unusable("file", &path, cause);
        let identity = Snapshot::of(&file, &path, header)?.identity;
        let id = os::id_of_file(&file).map_err(failed)?;
        Ok(Some(Self { map: Mapping::new(&file).map_err(failed)?, path, id, identity }))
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

    /// False once the path no longer leads to this file. A worker that has dropped its parent's
    /// privileges can no longer look, and carries on.
    pub fn is_in_place(&self) -> bool {
        match os::id_of_path(&self.path) {
            Ok(id) => id == self.id,
            Err(cause) => cause.kind() == io::ErrorKind::PermissionDenied,
        }
    }

    /// Puts the words on disk.
    pub fn sync(&self) -> Result<()> {
        let failed = |cause| unusable("file", &self.path, cause);
        self.map.flush().map_err(failed)?;
        // On these systems, only a call on a descriptor empties the drive's cache.
        if cfg!(any(target_vendor = "apple", windows))
            && let Ok(file) = os::open_state(&self.path, true)
        {
            file.sync_data().map_err(failed)?;
        }
        Ok(())
    }
}

impl Words for StateFile {
    type Atomic = AtomicU64;

    #[inline]
    fn word_at(&self, index: usize) -> &AtomicU64 {
        &self.words()[index]
    }
}

impl StreamFile for StateFile {
    fn identity(&self) -> FileIdentity {
        self.identity
    }

    fn sync(&self) -> Result<()> {
        self.sync()
    }

    fn is_in_place(&self) -> bool {
        self.is_in_place()
    }
}

/// For a file whose header is sound, but whose words cannot be right.
pub(crate) fn damaged(path: &Path) -> Error {
    faulty(path, format_args!("is damaged; {REPLACE}"))
}

fn faulty(path: &Path, fault: impl Display) -> Error {
    error!(State, "the state file {} {fault}", path.display())
}

/// Makes a file whose words are all 0. One that has the name already stays, unless `replaces`.
///
/// The file gets its name only when whole. Writing every byte now means that a full disk is an
/// error here, not a fault in the mapping later.
pub(crate) fn create(dir: &StateDir, name: &str, header: &Header, replaces: bool) -> Result<()> {
    let (dir, path) = (dir.path(), dir.path().join(name));
    let create = || {
        let mut draft = tempfile::Builder::new().prefix(".new-").tempfile_in(dir)?;
        draft.write_all(&[&header.bytes[..], &[0; WORDS * 8]].concat())?;
        os::share_like_dir(draft.as_file(), dir)?;
        draft.as_file().sync_all()?;
        let named = if replaces { draft.persist(&path) } else { draft.persist_noclobber(&path) };
        if let Err(lost) = named
            && lost.error.kind() != io::ErrorKind::AlreadyExists
        {
            return Err(lost.error);
        }
        if let Some(parent) = dir.parent() {
            // The directory may be new too. If we cannot open its parent, we did not just make it.
            let _ = os::sync_dir(parent);
        }
        os::sync_dir(dir)
    };
    create().map_err(|cause| unusable("file", &path, cause))
}
