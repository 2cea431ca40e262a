//! Waiting for replicas, as `?replicas=N` in a store's URL asks.

use std::time::Duration;

use crate::error::Result;
use crate::protocol::counter::{CounterRow, CounterStore};

/// A connection on which a block counts as taken only once the replicas have it.
pub(super) struct Replicated<'a> {
    pub store: &'a mut dyn CounterStore,
    pub replicas: u64,
    pub timeout: Duration,
}

impl CounterStore for Replicated<'_> {
    fn counters(&mut self, name: Option<&str>) -> Result<Vec<CounterRow>> {
        self.store.counters(name)
    }

    fn create_blocks(&mut self, name: &str, start: u64, step: u64) -> Result<bool> {
        self.store.create_blocks(name, start, step)
    }

    fn add(&mut self, name: &str, amount: u64) -> Result<Option<u64>> {
        let sum = self.store.add(name, amount)?;
        if amount > 0 {
            self.store.confirm(self.replicas, self.timeout)?;
        }
        Ok(sum)
    }
}
