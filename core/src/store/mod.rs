//! The databases that lease nodes and keep counters.

mod admin;
mod client;
mod counter;
mod ddl;
mod endpoint;
mod idle;
mod leases;
#[cfg(feature = "mysql")]
mod mysql;
#[cfg(feature = "postgres")]
mod postgres;
#[cfg(feature = "redis")]
mod redis;

use std::time::Duration;

pub use admin::{CounterInfo, NodeLease, StoreAdmin, StoreReport, init_store, recover_store};
pub(crate) use client::StoreClient;
pub use client::refill_in_background;
pub use counter::CounterMode;
pub(crate) use counter::{CounterRow, MAX_ID, counter_ran_out, unknown_counter};
pub use ddl::store_ddl;
pub(crate) use endpoint::Endpoint;
pub use leases::parse_nodes;
pub(crate) use leases::{LeaseSnapshot, Marker};

use crate::error::{Error, Result, bail};

/// One connection. Every write is one atomic statement, so a client that stops half way holds
/// no lock, and a transaction pooler changes nothing. An error says nothing about whether the
/// write was applied.
pub(crate) trait Store: Send {
    /// The store's clock and marker, and the marks of `layout`.
    fn leases(&mut self, layout: Option<&str>) -> Result<LeaseSnapshot>;
    /// Moves a node's mark to `to_ms` if it is still `from_ms`, or still missing.
    fn move_mark(
        &mut self,
        layout: &str,
        node: u64,
        from_ms: Option<u64>,
        to_ms: u64,
    ) -> Result<bool>;
    /// Writes the marker, creating what holds it. False if there is one and `replace` is not set.
    fn put_marker(&mut self, marker: &Marker, replace: bool) -> Result<bool>;

    /// The block counter `name` if it exists, or all of them.
    fn counters(&mut self, name: Option<&str>) -> Result<Vec<CounterRow>>;
    /// False if it exists.
    fn create_blocks(&mut self, name: &str, start: u64, step: u64) -> Result<bool>;
    /// Adds to a block counter and returns the sum, unless that would pass [`MAX_ID`].
    fn add(&mut self, name: &str, amount: u64) -> Result<Option<u64>>;

    /// Creates a ticket table or a Redis key. False if it exists.
    fn create_direct(&mut self, _name: &str, _start: u64) -> Result<bool> {
        bail!(Config, "this store has only block counters")
    }
    /// One to `want` IDs from a ticket table or a Redis key.
    fn draw(&mut self, _name: &str, _want: u64) -> Result<Vec<u64>> {
        bail!(Config, "this store has only block counters")
    }

    /// The server's settings under which a crash can lose acknowledged writes, in words.
    fn durability_risks(&mut self) -> Result<Vec<String>>;
}

impl Endpoint {
    /// Blocks, so it is only called on a [`StoreClient`]'s thread.
    pub fn connect(&self, timeout: Duration) -> Result<Box<dyn Store>> {
        self.open(timeout).map_err(|error| match &self.password {
            // A server that does not know the login command echoes it.
            Some(password) if password.len() >= 4 => {
                Error::new(error.kind(), error.to_string().replace(password, "***"))
            }
            _ => error,
        })
    }

    #[cfg_attr(
        not(any(feature = "redis", feature = "mysql", feature = "postgres")),
        allow(unused_variables)
    )]
    fn open(&self, timeout: Duration) -> Result<Box<dyn Store>> {
        #[cfg(any(feature = "redis", feature = "mysql", feature = "postgres"))]
        if self.tls {
            #[allow(
                deprecated,
                reason = "ring lacks post-quantum key exchange, but builds with cc alone"
            )]
            let provider = rustls::crypto::ring::default_provider();
            // The clients use the process's provider. This fails if the host has chosen its own.
            let _ = provider.install_default();
        }
        match self.engine {
            #[cfg(feature = "redis")]
            endpoint::Engine::Redis => Ok(Box::new(redis::Redis::connect(self, timeout)?)),
            #[cfg(feature = "mysql")]
            endpoint::Engine::Mysql => Ok(Box::new(mysql::Mysql::connect(self, timeout)?)),
            #[cfg(feature = "postgres")]
            endpoint::Engine::Postgres => Ok(Box::new(postgres::Postgres::connect(self, timeout)?)),
            #[allow(unreachable_patterns)]
            other => bail!(Config, "this build lacks the Cargo feature {}", other.name()),
        }
    }
}
