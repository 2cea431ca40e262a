//! Counters that a machine's processes share a block at a time.

pub mod blocks;
mod guard;
mod record;
mod store;

pub use guard::{Guard, History};
pub use record::DatabaseCopy;
pub use store::{CounterRow, CounterStore, counter_ran_out, unknown_counter};
