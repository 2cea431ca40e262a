//! The databases that lease nodes and keep counters.

// The clients share helpers, of which a build with fewer clients needs only some.
#![cfg_attr(not(all(feature = "redis", feature = "mysql", feature = "postgres")), allow(dead_code))]

mod admin;
mod client;
mod counter;
mod ddl;
#[cfg(any(feature = "redis", feature = "mysql", feature = "postgres"))]
mod dial;
mod durability;
mod endpoint;
mod framework;
mod idle;
#[cfg(feature = "kubernetes")]
mod kubernetes;
#[cfg(feature = "postgres")]
mod libpq;
#[cfg(feature = "mysql")]
mod mysql;
#[cfg(feature = "postgres")]
mod postgres;
pub(crate) mod quoting;
#[cfg(feature = "redis")]
mod redis;
#[cfg(any(feature = "redis", feature = "mysql"))]
mod socket;
#[cfg(any(feature = "redis", feature = "mysql", feature = "postgres"))]
mod tls;
mod url;
mod url_options;

use std::time::Duration;

pub(crate) use admin::set_up_if_missing;
pub use admin::{CounterInfo, NodeLease, StoreAdmin, StoreReport, init_store, recover_store};
pub(crate) use client::{Observer, StoreClient};
pub use client::{omit_warnings_of_errors, refill_in_background, without_patience};
pub use counter::CounterMode;
pub use ddl::store_ddl;
pub(crate) use durability::Durability;
pub(crate) use endpoint::Endpoint;

use crate::error::{Result, bail};
use crate::protocol::counter::CounterStore;
use crate::protocol::lease::LeaseStore;

/// One connection. Every write is one atomic statement, so a client that stops half way holds
/// no lock, and a transaction pooler changes nothing. An error says nothing about whether the
/// write was applied.
pub(crate) trait Store: LeaseStore + CounterStore + Durability + Send {
    /// The rows of a query whose columns are all text. A null is the empty text.
    fn select(&mut self, _sql: &str) -> Result<Vec<Vec<String>>> {
        bail!(Internal, "this store has no SQL")
    }
}

impl Endpoint {
    /// Blocks, so it is only called on a [`StoreClient`]'s thread.
    pub fn connect(&self, timeout: Duration) -> Result<Box<dyn Store>> {
        self.open(timeout).map_err(|error| {
            // A server that does not know the login command echoes it.
            let sentinel = self.sentinel.as_ref().and_then(|sentinel| sentinel.password.as_ref());
            let passwords = self.password.iter().chain(sentinel).filter(|it| it.len() >= 4);
            self.with_ways_out(passwords.fold(error, |error, password| error.without(password)))
        })
    }

    #[cfg_attr(
        not(any(feature = "redis", feature = "mysql", feature = "postgres")),
        allow(unused_variables)
    )]
    fn open(&self, timeout: Duration) -> Result<Box<dyn Store>> {
        match self.engine {
            #[cfg(feature = "redis")]
            endpoint::Engine::Redis => Ok(Box::new(redis::Redis::connect(self, timeout)?)),
            #[cfg(feature = "mysql")]
            endpoint::Engine::Mysql => Ok(Box::new(mysql::Mysql::connect(self, timeout)?)),
            #[cfg(feature = "postgres")]
            endpoint::Engine::Postgres => Ok(Box::new(postgres::Postgres::connect(self, timeout)?)),
            #[cfg(feature = "kubernetes")]
            endpoint::Engine::Kubernetes => {
                Ok(Box::new(kubernetes::Kubernetes::connect(self, timeout)?))
            }
            #[allow(unreachable_patterns)]
            other => bail!(Config, "this build lacks the Cargo feature {}", other.name()),
        }
    }
}
