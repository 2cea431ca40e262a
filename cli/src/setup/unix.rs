//! Groups and permissions on Linux and macOS.

use std::fs::{self, File, Metadata, OpenOptions, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::Path;

use nix::fcntl::OFlag;
use nix::sys::stat::{Mode, umask};
use nix::unistd::{self, Gid};
use uniflake::Result;
use uniflake::internal::quoted;

use crate::failure::invalid;

/// Writable by the group, which each new file inherits, and closed to everybody else.
const SHARED_DIR_MODE: u32 = 0o2770;
const STICKY: u32 = 0o1000;

#[derive(Clone)]
pub struct Group {
    id: u32,
    pub name: String,
}

impl Group {
    /// The group with this name or number.
    pub fn find(name: &str) -> Result<Self> {
        match (unistd::Group::from_name(name), name.parse()) {
            (Ok(Some(group)), _) => Ok(Self { id: group.gid.as_raw(), name: group.name }),
            (_, Ok(id)) => Ok(Self::with_id(id)),
            (Ok(None), _) => Err(invalid(format!(
                "there is no group {}; create it with groupadd, or name the application's own",
                quoted(name)
            ))),
            (Err(cause), _) => {
                Err(invalid(format!("cannot look up the group {}: {cause}", quoted(name))))
            }
        }
    }

    fn with_id(id: u32) -> Self {
        let known = unistd::Group::from_gid(Gid::from_raw(id)).ok().flatten();
        Self { id, name: known.map_or_else(|| id.to_string(), |group| group.name) }
    }

    /// The group that an earlier run shared this directory with.
    pub fn of_shared_dir(dir: &Path) -> Option<Self> {
        let found = fs::metadata(dir).ok().filter(|found| mode_of(found) == SHARED_DIR_MODE)?;
        Some(Self::with_id(found.gid()))
    }

    /// The group of a file that its group can read and other users cannot.
    pub fn of_private_file(file: &Path) -> Option<Self> {
        let found = fs::metadata(file).ok().filter(|found| found.mode() & 0o044 == 0o040)?;
        Some(Self::with_id(found.gid()))
    }
}

fn mode_of(found: &Metadata) -> u32 {
    found.mode() & 0o7777
}

fn matches(found: &Metadata, mode: u32, group: Option<&Group>) -> bool {
    mode_of(found) == mode && group.is_none_or(|group| group.id == found.gid())
}

pub fn has_access(path: &Path, mode: u32, group: Option<&Group>) -> bool {
    fs::metadata(path).is_ok_and(|found| matches(&found, mode, group))
}

/// The group comes first, so that the former one never has the new mode.
pub fn set_access(file: &File, mode: u32, group: Option<&Group>) -> io::Result<()> {
    fchown(file, None, group.map(|group| group.id))?;
    file.set_permissions(Permissions::from_mode(mode))
}

/// Makes a directory and its parents so that every user can pass through, whatever the umask was.
pub fn create_dirs(dir: &Path) -> io::Result<()> {
    umask(Mode::from_bits_truncate(0o022));
    fs::create_dir_all(dir)
}

pub fn sync_dir(dir: &Path) -> io::Result<()> {
    File::open(dir)?.sync_all()
}

/// Makes `dir` if it is missing, and lets `group` write to it and to its state files. Returns
/// whether anything had to change.
pub fn share_dir(dir: &Path, group: &Group) -> io::Result<bool> {
    let found = match fs::metadata(dir) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
            return create_shared_dir(dir, group).map(|()| true);
        }
        found => found?,
    };
    let mut has_changed = !matches(&found, SHARED_DIR_MODE, Some(group));
    if has_changed {
        if found.mode() & STICKY != 0 || is_for_something_else(dir)? {
            return Err(io::Error::other(
                "other programs use it; give --state-dir a new directory",
            ));
        }
        set_access(&File::open(dir)?, SHARED_DIR_MODE, Some(group))?;
    }
    // The directory came first, so a file that is made from now on is shared from its start.
    for entry in fs::read_dir(dir)? {
        let entry = entry?;
        if is_state_file(&entry.path()) && entry.file_type()?.is_file() {
            has_changed |= share_state_file(&entry.path(), group)?;
        }
    }
    Ok(has_changed)
}

/// The directory gets its name only when it has its group and its mode.
fn create_shared_dir(dir: &Path, group: &Group) -> io::Result<()> {
    let parent = dir.parent().unwrap_or(dir);
    create_dirs(parent)?;
    let mut draft = tempfile::Builder::new().prefix(".uniflake-").tempdir_in(parent)?;
    set_access(&File::open(draft.path())?, SHARED_DIR_MODE, Some(group))?;
    fs::rename(draft.path(), dir)?;
    draft.disable_cleanup(true);
    sync_dir(parent)
}

fn is_state_file(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "state")
}

/// Whether a directory holds files, and no state file among them.
fn is_for_something_else(dir: &Path) -> io::Result<bool> {
    let mut paths =
        fs::read_dir(dir)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| !path.ends_with("lost+found"));
    Ok(!paths.is_empty() && !paths.iter().any(|path| is_state_file(path)))
}

/// Other users can write to the directory, so a link there must not lead root to another file.
fn share_state_file(path: &Path, group: &Group) -> io::Result<bool> {
    let flags = OFlag::O_NOFOLLOW | OFlag::O_NONBLOCK;
    let file = OpenOptions::new().read(true).custom_flags(flags.bits()).open(path)?;
    let found = file.metadata()?;
    if !found.is_file() || found.nlink() != 1 || matches(&found, 0o660, Some(group)) {
        return Ok(false);
    }
    set_access(&file, 0o660, Some(group)).map(|()| true)
}
