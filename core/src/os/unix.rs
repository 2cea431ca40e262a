//! Linux and macOS.

use std::ffi::CString;
use std::fs::{self, DirBuilder, File, Metadata, OpenOptions, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::{FileId, Lock};

fn user() -> u32 {
    // SAFETY: it takes nothing and cannot fail.
    unsafe { libc::geteuid() }
}

/// Survives a reboot, and depends on no environment variable.
pub(crate) fn default_state_dir() -> PathBuf {
    format!("/var/tmp/uniflake-{}", user()).into()
}

/// Creates a directory for this user alone, unless it exists.
pub(crate) fn create_private_dir(path: &Path) -> io::Result<()> {
    match DirBuilder::new().mode(0o700).create(path) {
        Err(cause) if cause.kind() != io::ErrorKind::AlreadyExists => Err(cause),
        _ => Ok(()),
    }
}

/// Checks that no other user can change what is in a directory.
pub(crate) fn check_private_dir(path: &Path) -> io::Result<()> {
    let found = fs::symlink_metadata(path)?;
    let fault = if !found.is_dir() {
        "it is a symbolic link or a file; remove it"
    } else if found.uid() != user() {
        "it belongs to another user; remove it"
    } else if found.mode() & 0o022 != 0 {
        "other users can write to it; give it mode 0700"
    } else {
        return Ok(());
    };
    Err(io::Error::other(fault))
}

/// Checks that this process may write to a file or a directory, without doing so.
pub(crate) fn check_writable(path: &Path) -> io::Result<()> {
    let path = CString::new(path.as_os_str().as_bytes())?;
    // SAFETY: the path ends in NUL.
    match unsafe { libc::faccessat(libc::AT_FDCWD, path.as_ptr(), libc::W_OK, libc::AT_EACCESS) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// What to do, if the cause is that the process has run out of descriptors.
pub(crate) fn shortage(cause: &io::Error) -> Option<&'static str> {
    matches!(cause.raw_os_error(), Some(libc::EMFILE | libc::ENFILE))
        .then_some("This process has run out of descriptors; close some, or raise `ulimit -n`")
}

/// The group that `dir` is shared with, if its members may write there and other users may not.
pub(crate) fn sharing_group(dir: &Path) -> Option<u32> {
    fs::metadata(dir).ok().filter(|dir| dir.mode() & 0o022 == 0o020).map(|dir| dir.gid())
}

/// Opens a new file to those who can write its directory, whatever the umask.
pub(crate) fn share_like_dir(file: &File, dir: &Path) -> io::Result<()> {
    let dir = fs::metadata(dir)?;
    let mut mode = 0o600;
    // Someone outside the directory's group cannot hand a file to it; theirs then stays private.
    if dir.mode() & 0o020 != 0 && fchown(file, None, Some(dir.gid())).is_ok() {
        mode = 0o660;
    }
    file.set_permissions(Permissions::from_mode(mode))?;
    if user() == 0 {
        // Keeps a command run as root from locking the directory's owner out. Root in a
        // container may lack the right, and can still use the file itself.
        let _ = fchown(file, Some(dir.uid()), None);
    }
    Ok(())
}

/// Changes nothing, since we never write through these descriptors. A host's own descriptor for
/// the same file would not have it.
const OUR_FLAG: i32 = libc::O_DSYNC;
/// Others can write to the directory, and may have left a link or a pipe under our name.
const PLAIN_FILE: i32 = libc::O_NOFOLLOW | libc::O_NONBLOCK;

pub(crate) fn open_state(path: &Path, may_write: bool) -> io::Result<File> {
    OpenOptions::new().read(true).write(may_write).custom_flags(PLAIN_FILE | OUR_FLAG).open(path)
}

pub(super) fn has_our_flags(file: &File) -> bool {
    // SAFETY: the command takes no argument, and fails on a number that is not open.
    let flags = unsafe { libc::fcntl(file.as_raw_fd(), libc::F_GETFL) };
    flags != -1 && flags & OUR_FLAG != 0
}

pub(super) fn descriptor(file: &File) -> u64 {
    file.as_raw_fd() as u64
}

/// A file that every user can write. On Linux, a service's private `/tmp` does not hide it.
pub(crate) fn open_notes(name: &str, may_write: bool) -> io::Result<File> {
    let dir = if cfg!(target_vendor = "apple") { "/var/tmp" } else { "/dev/shm" };
    let path = Path::new(dir).join(name);
    let mut options = OpenOptions::new();
    options.read(true).write(may_write).custom_flags(PLAIN_FILE);
    let file = match options.open(&path) {
        Err(cause) if may_write && cause.kind() == io::ErrorKind::NotFound => {
            // It gets its name only once it is open to everyone.
            let draft = tempfile::NamedTempFile::new_in(dir)?;
            draft.as_file().set_permissions(Permissions::from_mode(0o666))?;
            draft.persist_noclobber(&path).or_else(|_| options.open(&path))?
        }
        other => other?,
    };
    // Anything else may be another user's way to a file of ours.
    let found = file.metadata()?;
    let is_public = found.is_file() && found.mode() & 0o002 != 0;
    if is_public { Ok(file) } else { Err(io::ErrorKind::PermissionDenied.into()) }
}

/// Makes a new name in a directory durable.
pub(crate) fn sync_dir(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

pub(crate) fn id_of_file(file: &File) -> io::Result<FileId> {
    file.metadata().map(|found| FileId { device: found.dev(), inode: found.ino() })
}

pub(crate) fn id_of_path(path: &Path) -> io::Result<FileId> {
    fs::metadata(path).map(|found| FileId { device: found.dev(), inode: found.ino() })
}

/// When a file was made, if the file system says.
pub(crate) fn birth_time(metadata: &Metadata) -> Option<SystemTime> {
    metadata.created().ok()
}

/// Something that every user can lock for reading, and that a private `/tmp` does not hide.
/// Nothing is written, and the kernel drops the locks with their process.
#[cfg(not(target_vendor = "apple"))]
pub(crate) fn open_claims() -> io::Result<File> {
    OpenOptions::new().read(true).custom_flags(OUR_FLAG).open("/")
}

#[cfg(target_vendor = "apple")]
pub(crate) fn open_claims() -> io::Result<File> {
    let path = "/System/Library/CoreServices/SystemVersion.plist";
    OpenOptions::new().read(true).custom_flags(OUR_FLAG).open(path)
}

#[cfg(not(target_vendor = "apple"))]
pub(crate) fn boot_id() -> io::Result<String> {
    fs::read_to_string("/proc/sys/kernel/random/boot_id")
}

#[cfg(target_vendor = "apple")]
pub(crate) fn boot_id() -> io::Result<String> {
    let mut text = [0u8; 64];
    let mut len = text.len();
    let name = c"kern.bootsessionuuid".as_ptr();
    // SAFETY: the name ends in NUL, and `len` is the size of the buffer.
    match unsafe {
        libc::sysctlbyname(name, text.as_mut_ptr().cast(), &mut len, std::ptr::null_mut(), 0)
    } {
        0 => Ok(String::from_utf8_lossy(&text[..len]).into_owned()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// Locks that belong to the open file, not the process: a fork inherits them, and closing another
/// handle on the same file leaves them be.
fn range_call(
    file: &File,
    command: i32,
    lock: Lock,
    start: u64,
    len: u64,
) -> io::Result<libc::flock> {
    // SAFETY: all zeros is a valid `flock`.
    let mut range: libc::flock = unsafe { std::mem::zeroed() };
    range.l_type = match lock {
        Lock::Shared => libc::F_RDLCK,
        Lock::Exclusive => libc::F_WRLCK,
        Lock::Release => libc::F_UNLCK,
    } as _;
    (range.l_start, range.l_len) = (start as _, len as _);
    // SAFETY: the descriptor is open, and these commands take a pointer to a `flock`.
    match unsafe { libc::fcntl(file.as_raw_fd(), command, &mut range) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(range),
    }
}

/// Locks one byte without waiting. False if another handle's lock is in the way.
pub(super) fn try_lock(file: &File, lock: Lock, at: u64) -> io::Result<bool> {
    match range_call(file, libc::F_OFD_SETLK, lock, at, 1) {
        Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => Ok(false),
        other => other.map(|_| true),
    }
}

/// Whether another handle has locked any of these bytes.
pub(super) fn is_locked(file: &File, start: u64, len: u64) -> io::Result<bool> {
    let found = range_call(file, libc::F_OFD_GETLK, Lock::Exclusive, start, len)?;
    Ok(found.l_type != libc::F_UNLCK as libc::c_short)
}

/// Ends the locks for every copy of the descriptor, a forked child's included.
pub(super) fn unlock_all(file: &File) {
    let _ = range_call(file, libc::F_OFD_SETLK, Lock::Release, 0, 0);
}

/// Keeps the host's signals off a thread of ours, and a broken socket from killing the host.
pub(crate) fn block_signals() {
    // SAFETY: `sigfillset` fills in the set before it is used.
    unsafe {
        let mut all = std::mem::zeroed();
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_BLOCK, &all, std::ptr::null_mut());
    }
}

/// Removes an interpreter's handlers of the signals that ask for a stop. One that the parent process
/// had ignored stays so.
pub(crate) fn reset_stop_signals() {
    for signal in [libc::SIGINT, libc::SIGTERM] {
        // SAFETY: neither action runs any code.
        unsafe {
            if libc::signal(signal, libc::SIG_DFL) == libc::SIG_IGN {
                libc::signal(signal, libc::SIG_IGN);
            }
        }
    }
}
