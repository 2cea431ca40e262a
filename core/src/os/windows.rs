//! Windows.

use std::ffi::{c_char, c_void};
use std::fs::{self, File, Metadata, OpenOptions};
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::AsRawHandle;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use windows_sys::Wdk::System::SystemInformation::{
    NtQuerySystemInformation, SystemTimeOfDayInformation,
};
use windows_sys::Win32::Foundation::ERROR_LOCK_VIOLATION;
use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, FILE_FLAG_BACKUP_SEMANTICS, GetFileInformationByHandle,
    LOCKFILE_EXCLUSIVE_LOCK, LOCKFILE_FAIL_IMMEDIATELY, LockFileEx, UnlockFileEx,
};
use windows_sys::Win32::System::IO::OVERLAPPED;

use super::{FileId, Lock};

/// Whoever has locked this byte may test the file's other locks. It lies past every claim.
const TURN_BYTE: u64 = i64::MAX as u64 - 1;
const TURN_LIMIT: Duration = Duration::from_secs(5);

/// In the user's profile, which the system keeps private.
pub(crate) fn default_state_dir() -> PathBuf {
    let profile = known_folders::get_known_folder_path(known_folders::KnownFolder::LocalAppData);
    profile.unwrap_or_else(|| r"C:\Windows\Temp".into()).join("uniflake")
}

pub(crate) fn create_private_dir(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)
}

pub(crate) fn check_private_dir(path: &Path) -> io::Result<()> {
    fs::metadata(path).map(drop)
}

/// Windows can only tell by trying, which a check that only reads must not do.
pub(crate) fn check_writable(path: &Path) -> io::Result<()> {
    fs::metadata(path).map(drop)
}

pub(crate) fn shortage(_cause: &io::Error) -> Option<&'static str> {
    None
}

pub(crate) fn sharing_group(_dir: &Path) -> Option<u32> {
    None
}

/// A new file inherits its directory's access list.
pub(crate) fn share_like_dir(_file: &File, _dir: &Path) -> io::Result<()> {
    Ok(())
}

pub(crate) fn open_state(path: &Path, may_write: bool) -> io::Result<File> {
    OpenOptions::new().read(true).write(may_write).open(path)
}

/// Windows programs do not close handles that they did not open.
pub(super) fn has_our_flags(_file: &File) -> bool {
    true
}

pub(super) fn descriptor(file: &File) -> u64 {
    file.as_raw_handle() as u64
}

/// There is no fork, so closing the handle ends its locks.
pub(super) fn unlock_all(_file: &File) {}

fn shared_path(name: &str) -> io::Result<PathBuf> {
    let shared = known_folders::get_known_folder_path(known_folders::KnownFolder::ProgramData);
    Ok(shared.ok_or(io::ErrorKind::NotFound)?.join(name))
}

/// Every user can read it, but only the one who made it can write to it.
pub(crate) fn open_notes(name: &str, may_write: bool) -> io::Result<File> {
    let path = shared_path(name)?;
    OpenOptions::new().read(true).write(may_write).create(may_write).truncate(false).open(path)
}

/// NTFS journals a new name, and flushing the file flushes the journal.
pub(crate) fn sync_dir(_path: &Path) -> io::Result<()> {
    Ok(())
}

fn information(file: &File) -> io::Result<BY_HANDLE_FILE_INFORMATION> {
    let mut found = BY_HANDLE_FILE_INFORMATION::default();
    // SAFETY: the handle is open, and `found` is the structure that the call fills in.
    match unsafe { GetFileInformationByHandle(file.as_raw_handle(), &mut found) } {
        0 => Err(io::Error::last_os_error()),
        _ => Ok(found),
    }
}

pub(crate) fn id_of_file(file: &File) -> io::Result<FileId> {
    let found = information(file)?;
    let inode = u64::from(found.nFileIndexHigh) << 32 | u64::from(found.nFileIndexLow);
    Ok(FileId { device: found.dwVolumeSerialNumber.into(), inode })
}

pub(crate) fn id_of_path(path: &Path) -> io::Result<FileId> {
    // The flag lets a directory be opened.
    id_of_file(
        &OpenOptions::new().access_mode(0).custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(path)?,
    )
}

/// When a file was made. Wine gives the time of the last write instead, which would make every
/// state file look like a copy.
pub(crate) fn birth_time(metadata: &Metadata) -> Option<SystemTime> {
    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn GetModuleHandleA(name: *const c_char) -> *mut c_void;
        fn GetProcAddress(module: *mut c_void, name: *const c_char) -> *mut c_void;
    }
    // SAFETY: both names end in NUL, and every process has ntdll loaded.
    let wine = unsafe {
        GetProcAddress(GetModuleHandleA(c"ntdll.dll".as_ptr()), c"wine_get_version".as_ptr())
    };
    metadata.created().ok().filter(|_| wine.is_null())
}

/// An empty file that every user can read, and so lock.
pub(crate) fn open_claims() -> io::Result<File> {
    let path = shared_path("uniflake.claims")?;
    File::open(&path)
        .or_else(|_| OpenOptions::new().read(true).append(true).create(true).open(&path))
}

/// The boot time, less the corrections that have been made to the clock since.
pub(crate) fn boot_id() -> io::Result<String> {
    // Boot time, current time, zone bias, zone, boot time bias, sleep time bias.
    let mut times = [0u64; 6];
    let (buffer, size) = (times.as_mut_ptr().cast(), size_of_val(&times) as u32);
    // SAFETY: `size` is the size of the buffer, and the returned length is optional.
    match unsafe {
        NtQuerySystemInformation(SystemTimeOfDayInformation, buffer, size, std::ptr::null_mut())
    } {
        0 => Ok(times[0].wrapping_sub(times[4]).to_string()),
        status => Err(io::Error::other(format!("status {status:#x}"))),
    }
}

fn lock_range(file: &File, lock: Lock, start: u64, len: u64) -> io::Result<bool> {
    let mut at = OVERLAPPED::default();
    at.Anonymous.Anonymous.Offset = start as u32;
    at.Anonymous.Anonymous.OffsetHigh = (start >> 32) as u32;
    let (handle, low, high) = (file.as_raw_handle(), len as u32, (len >> 32) as u32);
    let exclusive = LOCKFILE_FAIL_IMMEDIATELY | LOCKFILE_EXCLUSIVE_LOCK;
    // SAFETY: the handle is open and synchronous, so `at` is not used after the call.
    let done = unsafe {
        match lock {
            Lock::Shared => LockFileEx(handle, LOCKFILE_FAIL_IMMEDIATELY, 0, low, high, &mut at),
            Lock::Exclusive => LockFileEx(handle, exclusive, 0, low, high, &mut at),
            Lock::Release => UnlockFileEx(handle, 0, low, high, &mut at),
        }
    };
    match (done, io::Error::last_os_error()) {
        (0, cause) if cause.raw_os_error() == Some(ERROR_LOCK_VIOLATION as i32) => Ok(false),
        (0, cause) => Err(cause),
        _ => Ok(true),
    }
}

/// Locks one byte without waiting. False if another handle's lock is in the way.
pub(super) fn try_lock(file: &File, lock: Lock, at: u64) -> io::Result<bool> {
    lock_range(file, lock, at, 1)
}

/// Whether any of these bytes is locked. Windows can only tell by trying to lock them. Callers take
/// turns, or each would mistake the other's try for a holder.
pub(super) fn is_locked(file: &File, start: u64, len: u64) -> io::Result<bool> {
    let deadline = Instant::now() + TURN_LIMIT;
    while !try_lock(file, Lock::Exclusive, TURN_BYTE)? {
        if Instant::now() > deadline {
            return Err(io::Error::other("a process has stopped while checking the locks"));
        }
        std::thread::sleep(Duration::from_micros(100));
    }
    let is_free = lock_range(file, Lock::Exclusive, start, len)
        .and_then(|is_ours| Ok(is_ours && lock_range(file, Lock::Release, start, len)?));
    try_lock(file, Lock::Release, TURN_BYTE)?;
    Ok(!is_free?)
}

pub(crate) fn block_signals() {}

/// A console's handlers run on a thread of their own, and by default end the process.
pub(crate) fn reset_stop_signals() {}
