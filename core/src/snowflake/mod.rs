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

mod configure;

pub use backfill::Backfill;
pub use config::Config;
pub use configure::{
    configure, defer, defer_unless_open, prepare_store, reconfigure, set_database, unopened,
};
pub use diagnose::diagnose;
pub use generator::{IdGenerator, fill_with_ids, next_spaced_id};
pub use handle::change_count;
pub use status::{NodeSource, Status};
