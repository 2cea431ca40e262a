//! The process's idle connections, which all its counters share.

use std::time::Duration;

use super::{Endpoint, Store};
use crate::os::{ForkSafe, Witness, fork_count};

const MAX_PER_SERVER: usize = 4;
const MAX_IN_ALL: usize = 16;

/// The oldest first.
static IDLE: ForkSafe<Vec<Connection>> = ForkSafe::new(Vec::new());

struct Connection {
    endpoint: Endpoint,
    timeout: Duration,
    store: Option<Box<dyn Store>>,
    fork: u64,
    witness: Option<Witness>,
}

impl Connection {
    /// False after a fork, when the socket is the parent's. Also false if the host has closed our
    /// descriptors, since their numbers may now be its own files. We must neither use nor close those.
    fn is_ours(&self) -> bool {
        self.fork == fork_count() && self.witness.as_ref().is_none_or(Witness::is_open)
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        if !self.is_ours() {
            std::mem::forget(self.store.take());
        }
    }
}

pub(super) fn take(endpoint: &Endpoint, timeout: Duration) -> Option<Box<dyn Store>> {
    loop {
        let mut idle = IDLE.lock();
        let at = idle.iter().rposition(|it| it.endpoint == *endpoint && it.timeout == timeout)?;
        let mut connection = idle.remove(at);
        drop(idle);
        if connection.is_ours() {
            return connection.store.take();
        }
    }
}

pub(super) fn keep(endpoint: &Endpoint, timeout: Duration, store: Box<dyn Store>) {
    let (store, witness) = (Some(store), Witness::new().ok());
    let connection =
        Connection { endpoint: endpoint.clone(), timeout, store, fork: fork_count(), witness };
    let mut idle = IDLE.lock();
    idle.push(connection);
    let alike: Vec<_> = (0..idle.len()).filter(|&at| idle[at].endpoint == *endpoint).collect();
    let surplus = match alike.len() > MAX_PER_SERVER {
        true => Some(alike[0]),
        false => (idle.len() > MAX_IN_ALL).then_some(0),
    };
    let surplus = surplus.map(|at| idle.remove(at));
    // Closing a connection may block, so the lock is released first.
    drop((idle, surplus));
}
