//! State files: where they live, what they look like, and who is using them.

mod access;
mod claim;
mod dir;
mod file;
pub(crate) mod refill;

pub(crate) use access::{Atomic, StateAccess};
pub(crate) use claim::Claim;
pub(crate) use dir::StateDir;
pub(crate) use file::StateFile;
pub use file::check_header;
