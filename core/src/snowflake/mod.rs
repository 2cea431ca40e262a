//! Snowflake IDs. Each module uses only those above it.

// The rules. They reach the system only through traits, so the simulation runs this same code.
mod config;
mod node_choice;
pub(crate) mod step;
mod words;

pub(crate) mod machine;
pub(crate) mod offer;
pub(crate) mod recovery;
pub(crate) mod reservation;
pub(crate) mod streams;

pub(crate) mod draw;
pub(crate) mod join;
pub(crate) mod lease;
pub(crate) mod wait;

// The real files, locks and store under those rules, and the public calls.
mod outage;

mod open;

mod cache;
mod handle;
mod status;
mod uniqid;

mod backfill;
mod diagnose;
mod generator;

pub use backfill::Backfill;
pub use cache::{has_claims, release_claims};
pub use config::Config;
pub use diagnose::diagnose;
pub use generator::{
    IdGenerator, configure, defer, defer_unless_open, fill_with_ids, reconfigure, unopened,
};
pub use handle::change_count;
#[cfg(test)]
pub(crate) use node_choice::NodeChoice;
pub use status::{NodeSource, Status};
#[cfg(test)]
pub(crate) use words::Reservation;
pub(crate) use words::{StreamAccess, StreamWord, close_through};
