//! Windows.

use std::ffi::{c_char, c_void};
use std::fs::{self, File, Metadata, OpenOptions};
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::AsRawHandle;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use windows_sys::Wdk::System::SystemInformation::{
    NtQuerySystemInformation, SystemTimeOfDayInformation,
};
use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, FILE_FLAG_BACKUP_SEMANTICS, GetFileInformationByHandle,
};

use super::FileId;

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

pub(crate) fn sharing_group(_dir: &Path) -> Option<String> {
    None
}

/// A new file inherits its directory's access list.
pub(crate) fn share_like_dir(_file: &File, _dir: &Path) -> io::Result<()> {
    Ok(())
}

pub(crate) fn open_state(path: &Path, may_write: bool) -> io::Result<File> {
    OpenOptions::new().read(true).write(may_write).open(path)
}

/// Tells this user from the others.
pub(crate) fn user() -> u64 {
    crate::hash::fingerprint(&default_state_dir().to_string_lossy())
}

/// Every user can make files in it and below it, which the others can read.
pub(crate) fn machine_dir() -> Option<PathBuf> {
    known_folders::get_known_folder_path(known_folders::KnownFolder::ProgramData)
}

/// A new directory inherits its parent's access list.
pub(crate) fn share_like_parent(_dir: &Path, _parent: &Path) -> io::Result<()> {
    Ok(())
}

pub(crate) fn publish(_file: &File) -> io::Result<()> {
    Ok(())
}

/// Another user's file cannot be opened for writing.
pub(crate) fn is_own_file(metadata: &Metadata) -> bool {
    metadata.is_file()
}

pub(crate) fn changed_ms(metadata: &Metadata) -> u64 {
    metadata.modified().map_or(0, |time| crate::time::unix_ms(time).max(0) as u64)
}

/// Windows programs do not close handles that they did not open.
pub(crate) struct Witness;

impl Witness {
    pub fn new() -> io::Result<Self> {
        Ok(Self)
    }

    pub fn is_open(&self) -> bool {
        true
    }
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

pub(crate) fn block_signals() {}

/// A console's handlers run on a thread of their own, and by default end the process.
pub(crate) fn reset_stop_signals() {}
