//! Snowflake IDs: the real files, clock and store under the protocol, and the public calls.
//! Each module uses only those above it.

mod config;
mod node_choice;

mod directory;
mod migration;
mod outage;
mod table;

mod open;

mod cache;
mod handle;
mod status;
mod uniqid;

mod backfill;
mod diagnose;
mod generator;

pub use backfill::Backfill;
pub use config::Config;
pub use diagnose::diagnose;
pub use generator::{
    IdGenerator, configure, defer, defer_unless_open, fill_with_ids, reconfigure, unopened,
};
pub use handle::change_count;
pub use status::{NodeSource, Status};
