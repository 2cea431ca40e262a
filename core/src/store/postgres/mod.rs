//! PostgreSQL. Statements are unnamed and stand alone, as a transaction pooler needs.

mod counters;
mod durability;
mod leases;

use std::error::Error as _;
use std::time::Duration;

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use tokio::runtime::Runtime;
use tokio_postgres::config::SslMode;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Config, Row};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::Endpoint;
use crate::error::{Error, Result, error};

type Param<'a> = (&'a (dyn ToSql + Sync), Type);

pub(super) struct Postgres {
    client: Client,
    /// Has no thread of its own, and runs only during a call.
    runtime: Option<Runtime>,
    timeout: Duration,
}

fn failed(cause: tokio_postgres::Error) -> Error {
    match cause.source() {
        Some(source) => error!(Store, "{cause}: {source}"),
        None => error!(Store, "{cause}"),
    }
}

fn within<T>(runtime: &Runtime, timeout: Duration, work: impl Future<Output = T>) -> Result<T> {
    let result = runtime.block_on(async { tokio::time::timeout(timeout, work).await });
    result.map_err(|_| error!(Store, "no answer within store_timeout_ms ({})", timeout.as_millis()))
}

fn tls(endpoint: &Endpoint) -> Result<MakeRustlsConnect> {
    let mut roots = RootCertStore::empty();
    match endpoint.read_ca()? {
        Some(pem) => {
            roots.add_parsable_certificates(CertificateDer::pem_slice_iter(&pem).flatten())
        }
        None => roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs),
    };
    #[allow(deprecated, reason = "it takes the process's provider, as the other clients do")]
    let builder = ClientConfig::builder();
    Ok(MakeRustlsConnect::new(builder.with_root_certificates(roots).with_no_client_auth()))
}

impl Postgres {
    pub fn connect(endpoint: &Endpoint, timeout: Duration) -> Result<Self> {
        let mut config = Config::new();
        config
            .host(&endpoint.host)
            .port(endpoint.port)
            .user(&endpoint.user)
            .dbname(&endpoint.database);
        config.application_name("uniflake");
        if let Some(password) = &endpoint.password {
            config.password(password);
        }
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .thread_keep_alive(Duration::ZERO)
            .build()
            .map_err(|cause| error!(Store, "cannot start the client: {cause}"))?;
        let tls = endpoint.tls.then(|| tls(endpoint)).transpose()?;
        let connecting = async {
            match tls {
                Some(tls) => config.ssl_mode(SslMode::Require).connect(tls).await.map(driven),
                None => config
                    .ssl_mode(SslMode::Disable)
                    .connect(tokio_postgres::NoTls)
                    .await
                    .map(driven),
            }
        };
        let client = within(&runtime, timeout, connecting)?.map_err(failed)?;
        Ok(Self { client, runtime: Some(runtime), timeout })
    }

    /// `None` if the table is missing.
    fn query(&self, sql: &str, params: &[Param<'_>]) -> Result<Option<Vec<Row>>> {
        let runtime =
            self.runtime.as_ref().ok_or_else(|| error!(Internal, "the connection is closed"))?;
        match within(runtime, self.timeout, self.client.query_typed(sql, params))? {
            Err(cause) if cause.code() == Some(&SqlState::UNDEFINED_TABLE) => Ok(None),
            other => other.map(Some).map_err(failed),
        }
    }

    fn rows(&self, sql: &str, params: &[Param<'_>]) -> Result<Vec<Row>> {
        Ok(self.query(sql, params)?.unwrap_or_default())
    }

    /// Runs `ddl` only if the table is missing, since the user may lack the right to.
    fn insert(&self, ddl: &str, sql: &str, params: &[Param<'_>]) -> Result<bool> {
        if let Some(rows) = self.query(sql, params)? {
            return Ok(!rows.is_empty());
        }
        self.rows(ddl, &[])?;
        Ok(!self.rows(sql, params)?.is_empty())
    }
}

/// Leaves the connection to the runtime.
fn driven((client, connection): (Client, impl Future<Output: Send> + Send + 'static)) -> Client {
    tokio::spawn(connection);
    client
}

impl Drop for Postgres {
    fn drop(&mut self) {
        // Dropping a runtime outright panics on a thread that belongs to another one.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

fn text<'a>(value: &'a &str) -> Param<'a> {
    (value, Type::TEXT)
}

fn int(value: &i64) -> Param<'_> {
    (value, Type::INT8)
}
