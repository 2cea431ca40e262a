//! Linux and macOS.

use std::ffi::{CStr, CString};
use std::fs::{self, DirBuilder, File, Metadata, OpenOptions, Permissions};
use std::io;
use std::mem::ManuallyDrop;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::os::unix::net::UnixDatagram;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::FileId;

/// Tells this user from the others.
pub(crate) fn user() -> u32 {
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
pub(crate) fn sharing_group(dir: &Path) -> Option<String> {
    let group = fs::metadata(dir).ok().filter(|dir| dir.mode() & 0o022 == 0o020)?.gid();
    Some(group_name(group).unwrap_or_else(|| group.to_string()))
}

fn group_name(group: u32) -> Option<String> {
    let (mut entry, mut found) = (std::mem::MaybeUninit::uninit(), std::ptr::null_mut());
    let mut texts = vec![0; 1 << 16];
    // SAFETY: the buffer has the given size. An entry that is found points into it.
    unsafe {
        libc::getgrgid_r(group, entry.as_mut_ptr(), texts.as_mut_ptr(), texts.len(), &mut found);
        Some(CStr::from_ptr(found.as_ref()?.gr_name).to_string_lossy().into_owned())
    }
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

/// Others may be able to write to the directory, and may have left a link or a pipe under our name.
pub(crate) fn open_state(path: &Path, may_write: bool) -> io::Result<File> {
    let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
    OpenOptions::new().read(true).write(may_write).custom_flags(flags).open(path)
}

/// A directory in which every user can make files. On Linux, a private `/tmp` does not hide it.
pub(crate) fn machine_dir() -> Option<PathBuf> {
    Some(if cfg!(target_vendor = "apple") { "/var/tmp" } else { "/dev/shm" }.into())
}

/// Opens a new directory to those who can use its parent, whatever the umask.
pub(crate) fn share_like_parent(dir: &Path, parent: &Path) -> io::Result<()> {
    let (dir, parent) = (open_state(dir, false)?, fs::metadata(parent)?);
    // Only root can give it away, and only a member of the group can hand it to that.
    let _ = fchown(&dir, (user() == 0).then_some(parent.uid()), Some(parent.gid()));
    dir.set_permissions(parent.permissions())
}

/// Lets every user read a file, and only its owner write it.
pub(crate) fn publish(file: &File) -> io::Result<()> {
    file.set_permissions(Permissions::from_mode(0o644))
}

/// Whether a file is this user's, and has no second name through which it could be another file.
pub(crate) fn is_own_file(metadata: &Metadata) -> bool {
    metadata.is_file() && metadata.uid() == user() && metadata.nlink() <= 1
}

/// When a file or a directory last changed. Unlike the time of modification, nobody can set it.
pub(crate) fn changed_ms(metadata: &Metadata) -> u64 {
    (metadata.ctime() * 1000 + metadata.ctime_nsec() / 1_000_000).max(0) as u64
}

/// A descriptor that tells whether the host has closed all descriptors, as a daemon does when it
/// starts. Their numbers may then belong to files of the host's.
pub(crate) struct Witness(ManuallyDrop<File>, FileId);

impl Witness {
    pub fn new() -> io::Result<Self> {
        // Each socket has an inode of its own.
        let file = File::from(OwnedFd::from(UnixDatagram::unbound()?));
        id_of_file(&file).map(|id| Self(ManuallyDrop::new(file), id))
    }

    pub fn is_open(&self) -> bool {
        id_of_file(&self.0).is_ok_and(|id| id == self.1)
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        if self.is_open() {
            // SAFETY: the file is not used again.
            unsafe { ManuallyDrop::drop(&mut self.0) };
        }
    }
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
