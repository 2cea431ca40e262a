//! State files: where they live, what they look like, and who is using them.

mod access;
pub(crate) mod claim;
mod dir;
mod file;
pub(crate) mod handover;
mod identity;
pub(crate) mod refill;

pub(crate) use access::{Atomic, StateAccess};
pub(crate) use dir::StateDir;
pub use file::check_header;
pub(crate) use file::{Snapshot, StateFile, damaged, open_probe};
pub(crate) use identity::{Detail, FileIdentity};
