//! Snowflake IDs: the shared words, the step from one ID to the next, leases, and the generator.

pub(crate) mod step;
mod words;

pub(crate) mod draw;
pub(crate) mod lease;
pub(crate) mod recovery;

mod blueprint;
mod config;
mod generator;
mod join;
mod node_choice;
mod open;
mod registry;
mod status;
mod uniqid;

pub use blueprint::Blueprint;
pub use generator::{IdGenerator, configure, configure_if_unset, default_layout};
pub use status::{NodeSource, Status};
pub(crate) use words::{Plan, StreamAccess, StreamWord, close_through};
