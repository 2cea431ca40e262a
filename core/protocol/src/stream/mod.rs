//! Streams of snowflakes. `docs/design.md` has the argument on one page:
//!
//! A stream is one file that holds the last ID and a permit: a node, and the tick at which its use
//! ends. An ID is one compare-and-swap below the permit. A permit is extended only once that range
//! of time is recorded on disk, in the machine's table of nodes and, if leased, in the store.

mod rules;
mod words;

pub mod draw;
pub mod permit;
pub mod table;

pub mod history;
pub mod open;
pub mod shares;

pub use rules::{Rules, Source};
pub use words::{Start, Stream, StreamFile, Word};
