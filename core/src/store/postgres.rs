//! PostgreSQL. Statements are unnamed and stand alone, as a transaction pooler needs.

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

use super::ddl::{MARKER_ROW, POSTGRES_BLOCKS, POSTGRES_LEASES};
use super::{CounterRow, Endpoint, LeaseSnapshot, MAX_ID, Marker, Store};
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

impl Store for Postgres {
    fn leases(&mut self, layout: Option<&str>) -> Result<LeaseSnapshot> {
        let clock =
            self.rows("SELECT floor(extract(epoch FROM clock_timestamp()) * 1000)::int8", &[])?;
        let now_ms: i64 = clock.first().map_or(Ok(0), |row| row.try_get(0)).map_err(failed)?;
        let sql =
            "SELECT layout, node, until_ms, marker FROM uniflake_leases WHERE layout IN ($1, $2)";
        let rows = self.rows(sql, &[text(&MARKER_ROW), text(&layout.unwrap_or(MARKER_ROW))])?;
        let rows = rows
            .iter()
            .map(|row| Ok((row.try_get(0)?, row.try_get(1)?, row.try_get(2)?, row.try_get(3)?)));
        LeaseSnapshot::from_rows(now_ms as u64, rows.collect::<Result<_, _>>().map_err(failed)?)
    }

    fn move_mark(
        &mut self,
        layout: &str,
        node: u64,
        from_ms: Option<u64>,
        to_ms: u64,
    ) -> Result<bool> {
        let (node, to_ms) = (node as i64, to_ms as i64);
        let rows = match from_ms {
            Some(from_ms) => self.rows(
                "UPDATE uniflake_leases SET until_ms = $3 WHERE layout = $1 AND node = $2 AND until_ms = $4 RETURNING 1",
                &[text(&layout), int(&node), int(&to_ms), int(&(from_ms as i64))],
            ),
            None => self.rows(
                "INSERT INTO uniflake_leases (layout, node, until_ms) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING RETURNING 1",
                &[text(&layout), int(&node), int(&to_ms)],
            ),
        };
        Ok(!rows?.is_empty())
    }

    fn put_marker(&mut self, marker: &Marker, replace: bool) -> Result<bool> {
        let sql = format!(
            "INSERT INTO uniflake_leases (layout, node, until_ms, marker) VALUES ($1, 0, 0, $2) \
             ON CONFLICT (layout, node) DO {} RETURNING 1",
            if replace { "UPDATE SET marker = $2" } else { "NOTHING" }
        );
        self.insert(POSTGRES_LEASES, &sql, &[text(&MARKER_ROW), text(&marker.to_string().as_str())])
    }

    fn counters(&mut self, name: Option<&str>) -> Result<Vec<CounterRow>> {
        let sql = "SELECT biz_tag::text, max_id::int8, step::int8 FROM leaf_alloc";
        let rows = match name {
            Some(name) => self.rows(&format!("{sql} WHERE biz_tag = $1"), &[text(&name)])?,
            None => self.rows(sql, &[])?,
        };
        let read = |row: &Row| {
            Ok(CounterRow { name: row.try_get(0)?, max_id: row.try_get(1)?, step: row.try_get(2)? })
        };
        rows.iter().map(read).collect::<Result<_, _>>().map_err(failed)
    }

    fn create_blocks(&mut self, name: &str, start: u64, step: u64) -> Result<bool> {
        let sql = "INSERT INTO leaf_alloc (biz_tag, max_id, step) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING RETURNING 1";
        self.insert(POSTGRES_BLOCKS, sql, &[text(&name), int(&(start as i64)), int(&(step as i64))])
    }

    fn add(&mut self, name: &str, amount: u64) -> Result<Option<u64>> {
        let sql = "UPDATE leaf_alloc SET max_id = max_id + $2, update_time = CURRENT_TIMESTAMP \
                   WHERE biz_tag = $1 AND max_id BETWEEN 0 AND $3 RETURNING max_id::int8";
        let rows = self
            .rows(sql, &[text(&name), int(&(amount as i64)), int(&((MAX_ID - amount) as i64))])?;
        rows.first()
            .map(|row| row.try_get(0).map(|sum: i64| sum as u64))
            .transpose()
            .map_err(failed)
    }

    fn durability_risks(&mut self) -> Result<Vec<String>> {
        let sql = "SELECT name FROM pg_settings WHERE name IN ('fsync', 'synchronous_commit') AND setting = 'off'";
        let risk = |name: &str| format!("{name} is off, so a crash can lose writes; set it to on");
        self.rows(sql, &[])?
            .iter()
            .map(|row| row.try_get(0).map(risk))
            .collect::<Result<_, _>>()
            .map_err(failed)
    }
}
