//! What touches the operating system or the processor. All of the core's `unsafe` is here.

#[cfg(not(target_pointer_width = "64"))]
compile_error!("uniflake needs a 64-bit target");

mod cycles;
mod fork;
mod map;
mod slot;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;
mod wait;

pub(crate) use cycles::Freshness;
pub(crate) use fork::{ForkSafe, fork_count};
pub(crate) use map::{FILE_BYTES, HEADER_BYTES, Mapping, WORDS, raise_word};
pub(crate) use slot::Slot;
pub(crate) use system::*;
pub use wait::interruptible;
pub(crate) use wait::{CHECK_EVERY, check_interrupt, sleep_us};

/// Tells one file from every other on this machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct FileId {
    pub device: u64,
    pub inode: u64,
}
