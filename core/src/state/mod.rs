//! State files: where they live, and what they look like.

mod dir;
mod file;
mod origin;

pub(crate) use dir::{StateDir, file_names, unusable};
pub use file::Header;
pub(crate) use file::{Snapshot, StateFile, create, damaged};
pub use origin::{check_origin, origin};
