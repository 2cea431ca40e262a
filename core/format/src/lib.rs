//! Layouts, text forms and ciphers: pure functions, which read no clock and keep no state.
//!
//! The crate `uniflake` has the public interface. This one may change in any release.

#![forbid(unsafe_code)]

pub mod error;
pub mod hash;
pub mod time;

pub mod cipher;
pub mod daily;
mod dated;
mod ff1;
pub mod layout;
pub mod public;
pub mod stamps;
pub mod text;

pub use cipher::IdCipher;
pub use error::{Error, ErrorKind};
pub use layout::Layout;
pub use public::PublicIds;
