//! The native addon under the `uniflake` package. It converts values and errors.
//!
//! The package in `node/` hands over IDs and other integers as decimal text, for the core to read.

pub mod backfill;
mod closable;
pub mod command;
mod convert;
pub mod daily;
pub mod fake;
pub mod fast;
pub mod generator;
pub mod ids;
pub mod job;
pub mod public_ids;
pub mod store;
pub mod warning;
