//! Counters that go to a server for every call: ticket tables and Redis keys.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::Config;
use crate::error::{Error, ErrorKind, Result, bail};
use crate::store::{CounterMode, StoreClient};

/// Each ticket is a write of its own.
const MAX_TICKETS: usize = 1000;

pub(super) struct Direct {
    name: String,
    mode: CounterMode,
    servers: Vec<StoreClient>,
    /// The server that answered last. Staying with it keeps IDs increasing, and spares each
    /// call the wait for one that is down.
    current: AtomicUsize,
}

impl Direct {
    pub fn new(config: &Config) -> Self {
        // Trying every server still ends within the timeout.
        let timeout_ms = config.timeout_ms.div_ceil(config.servers.len() as u64);
        Self {
            name: config.name.clone(),
            mode: config.mode,
            servers: config
                .servers
                .iter()
                .map(|server| StoreClient::new(server.clone(), timeout_ms))
                .collect(),
            current: AtomicUsize::new(0),
        }
    }

    pub fn next_ids(&self, count: usize) -> Result<Vec<u64>> {
        if self.mode == CounterMode::Ticket && count > MAX_TICKETS {
            bail!(InvalidInput, "a batch of tickets holds 0 to {MAX_TICKETS} IDs, not {count}");
        }
        let mut ids = Vec::with_capacity(count);
        while ids.len() < count {
            ids.extend(self.draw((count - ids.len()) as u64)?);
        }
        Ok(ids)
    }

    fn draw(&self, want: u64) -> Result<Vec<u64>> {
        let first = self.current.load(Relaxed);
        let mut failures: Vec<Error> = Vec::new();
        for at in (first..self.servers.len()).chain(0..first) {
            let name = self.name.clone();
            match self.servers[at].call(move |store| store.draw(&name, want)) {
                Ok(ids) => {
                    self.current.store(at, Relaxed);
                    return Ok(ids);
                }
                // A wrong offset or stride is not an outage, and must not go unnoticed.
                Err(error) if matches!(error.kind(), ErrorKind::Config | ErrorKind::Internal) => {
                    return Err(error);
                }
                Err(error) => failures.push(error),
            }
        }
        let all_ran_out = failures.iter().all(|error| error.kind() == ErrorKind::Exhausted);
        let causes: Vec<String> = failures.iter().map(Error::to_string).collect();
        let kind = if all_ran_out { ErrorKind::Exhausted } else { ErrorKind::Store };
        let error = Error::new(kind, causes.join("; and "));
        // A reason holds for the counter only if it holds for every server.
        Err(match failures[0].reason() {
            Some(reason) if failures.iter().all(|it| it.reason() == Some(reason)) => {
                error.because(reason)
            }
            _ => error,
        })
    }
}
