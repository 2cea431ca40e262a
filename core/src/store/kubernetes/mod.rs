//! The Kubernetes API as a store. It leases nodes, and keeps no counters.

mod account;
mod api;
mod leases;
mod object;

use std::time::Duration;

use self::account::{Account, check_name};
use self::api::Api;
use self::object::Objects;
use super::{Durability, Endpoint, Store};
use crate::error::{Error, Result, error};
use crate::protocol::counter::{CounterRow, CounterStore};

pub(super) struct Kubernetes {
    api: Api,
    /// The store's name, with which the names of its objects begin.
    name: String,
    /// The latest listing. A write starts from it, which saves a request unless it conflicts.
    listed: Option<Objects>,
    /// Whether a mark has been moved since that listing.
    has_moved: bool,
}

impl Kubernetes {
    /// Reads the service account. The first request makes the connection.
    pub fn connect(endpoint: &Endpoint, timeout: Duration) -> Result<Self> {
        check_name("the store's name", &endpoint.database)?;
        let api = Api::new(Account::find(&endpoint.kubernetes)?, timeout)?;
        Ok(Self { api, name: endpoint.database.clone(), listed: None, has_moved: false })
    }
}

impl Store for Kubernetes {}

fn no_counters() -> Error {
    error!(Config, "Kubernetes only leases nodes; keep counters in Redis, MySQL or PostgreSQL")
}

impl CounterStore for Kubernetes {
    fn counters(&mut self, name: Option<&str>) -> Result<Vec<CounterRow>> {
        name.map_or(Ok(Vec::new()), |_| Err(no_counters()))
    }

    fn create_blocks(&mut self, _name: &str, _start: u64, _step: u64) -> Result<bool> {
        Err(no_counters())
    }

    fn add(&mut self, _name: &str, _amount: u64) -> Result<Option<u64>> {
        Err(no_counters())
    }
}

impl Durability for Kubernetes {
    /// etcd acknowledges a write only once most of its members have it on disk.
    fn durability_risks(&mut self) -> Result<Vec<String>> {
        Ok(Vec::new())
    }
}
