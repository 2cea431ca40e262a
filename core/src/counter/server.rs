//! A counter on one of its servers.

use std::time::Duration;

use crate::entropy::random;
use crate::error::Result;
use crate::hash::fingerprint;
use crate::protocol::counter::Guard;
use crate::settings::{Name, Values};
use crate::state::Header;
use crate::store::{CounterMode, Endpoint, StoreClient};

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Server {
    /// The counter's name.
    pub name: String,
    pub mode: CounterMode,
    pub endpoint: Endpoint,
    pub timeout_ms: u64,
}

impl Server {
    /// Those in the setting `store`. Fails unless they can keep such a counter.
    pub fn list(name: &str, mode: CounterMode, values: &Values) -> Result<Vec<Self>> {
        let endpoints = Endpoint::parse_list(values)?;
        mode.check(name, &endpoints)?;
        let timeout_ms = values.number(Name::StoreTimeoutMs)?;
        let server = |endpoint| Self { name: name.into(), mode, endpoint, timeout_ms };
        Ok(endpoints.into_iter().map(server).collect())
    }

    pub fn client(&self) -> StoreClient {
        StoreClient::new(self.endpoint.clone(), self.timeout_ms)
    }

    /// The checks for lost writes, for one call.
    pub fn guard(&self) -> Result<Guard<'_>> {
        Ok(Guard {
            name: &self.name,
            is_direct: self.mode != CounterMode::Block,
            is_vouched_for: self.endpoint.is_durable,
            replicas: self.endpoint.replicas,
            zone: 0,
            timeout: Duration::from_millis(self.timeout_ms),
            nonce: random()?,
        })
    }

    /// The name and the header of the counter's state file. Existing files depend on both.
    pub fn state_file(&self, kind: &str) -> (String, Header) {
        // On PostgreSQL each user may have a schema, and so a counter, of its own.
        let Self { name, endpoint, .. } = self;
        let subject = format!("{kind} {} {}\n{name}", endpoint.address(), endpoint.user);
        // The counter's name may hold any character, so the path has only its hash.
        (format!("counter-{:016x}.state", fingerprint(&subject)), Header::new(1, &subject))
    }
}
