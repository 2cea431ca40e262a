//! Counters that a machine's processes share a block at a time.

pub mod blocks;
pub mod loss;
mod store;

pub use store::{CounterRow, CounterStore, RECOVERY_PREFIX, counter_ran_out, unknown_counter};
