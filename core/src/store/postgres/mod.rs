//! PostgreSQL. Statements are unnamed, and each has a transaction of its own that carries its
//! settings. A transaction pooler needs both.

mod connect;
mod counters;
mod durability;
mod leases;

use std::error::Error as _;
use std::future::poll_fn;
use std::task::Poll;
use std::time::Duration;

use tokio::runtime::Runtime;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{FromSqlOwned, ToSql, Type};
use tokio_postgres::{Client, Row};

use super::ddl::{create_schema, search_path};
use super::dial::{dial, lacks_a_right, no_answer, unreachable};
use super::{Endpoint, Store, tls};
use crate::error::{Error, Result, error};

type Param = (Box<dyn ToSql + Sync>, Type);
type Reply<T> = Result<T, tokio_postgres::Error>;

/// How the loser is told that two clients created the same table or schema at once.
const CREATED_MEANWHILE: [SqlState; 4] = [
    SqlState::UNIQUE_VIOLATION,
    SqlState::DUPLICATE_TABLE,
    SqlState::DUPLICATE_SCHEMA,
    SqlState::DUPLICATE_OBJECT,
];
/// The words in which PgBouncer says that it cannot reach the server.
const POOLER_OUTAGES: [&str; 4] = ["timeout", "server conn", "cannot connect", "has been failing"];

const NOW_MS: &str = "floor(extract(epoch FROM clock_timestamp()) * 1000)::int8";
/// The rows of `pg_stat_replication` that are not for logical decoding, which nobody promotes.
const STANDBYS: &str = "pg_stat_replication AS standby WHERE NOT EXISTS \
    (SELECT FROM pg_replication_slots WHERE active_pid = standby.pid AND slot_type = 'logical')";
/// Whether a commit waits for a standby.
const IS_SYNCHRONOUS: &str = "current_setting('synchronous_standby_names') <> '' \
    AND current_setting('synchronous_commit') <> 'local'";

pub(super) struct Postgres {
    client: Client,
    executor: Executor,
    timeout: Duration,
    /// Starts the transaction of each statement.
    begin: String,
    /// Creates the URL's schema, if it names one.
    create_schema: Option<String>,
}

impl Store for Postgres {
    fn select(&mut self, sql: &str) -> Result<Vec<Vec<String>>> {
        let cell = |row: &Row, at| row.try_get(at).map(Option::unwrap_or_default).map_err(failed);
        let rows = self.run(sql, &[])?.map_err(failed)?;
        rows.iter().map(|row| (0..row.len()).map(|at| cell(row, at)).collect()).collect()
    }
}

fn failed(cause: tokio_postgres::Error) -> Error {
    explain(&cause).caused_by(cause)
}

fn explain(cause: &tokio_postgres::Error) -> Error {
    let text = match cause.source() {
        Some(source) => format!("{cause}: {source}"),
        None => cause.to_string(),
    };
    let is_io = cause.source().is_some_and(|source| source.is::<std::io::Error>());
    match cause.code().map(SqlState::code) {
        Some("57014" | "55P03") => unreachable(format_args!(
            "no answer within store_timeout_ms, as when a table is locked ({text})"
        )),
        // The server is starting or stopping, or a pooler has lost it.
        Some(code) if code.starts_with("57P") || code.starts_with("080") => unreachable(text),
        // PgBouncer has one code for all its errors.
        Some("08P01") if POOLER_OUTAGES.iter().any(|words| text.contains(words)) => {
            unreachable(text)
        }
        None if is_io || cause.is_closed() => {
            tls::refusal(cause).unwrap_or_else(|| unreachable(text))
        }
        Some("42501") => lacks_a_right(text),
        _ => error!(Store, "{text}"),
    }
}

/// A runtime that has no thread of its own, and runs only during a call.
struct Executor(Option<Runtime>);

impl Executor {
    fn new() -> Result<Self> {
        let mut builder = tokio::runtime::Builder::new_current_thread();
        let runtime = builder.enable_all().thread_keep_alive(Duration::ZERO).build();
        Ok(Self(Some(runtime.map_err(|cause| error!(Store, "cannot start the client: {cause}"))?)))
    }

    /// `None` if the time runs out.
    fn within<T>(&self, timeout: Duration, work: impl Future<Output = T>) -> Option<T> {
        self.0.as_ref()?.block_on(async { tokio::time::timeout(timeout, work).await.ok() })
    }
}

impl Drop for Executor {
    fn drop(&mut self) {
        // Dropping a runtime outright panics on a thread that belongs to another one.
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}

/// Polls a request once, which makes the client queue it, and returns the future of its reply. So
/// several requests are sent in order, without waiting for one another's replies.
async fn queued<F: Future>(request: F) -> impl Future<Output = F::Output> {
    let mut request = Box::pin(request);
    let first = poll_fn(|context| Poll::Ready(request.as_mut().poll(context))).await;
    async move {
        match first {
            Poll::Ready(reply) => reply,
            Poll::Pending => request.await,
        }
    }
}

fn begin(endpoint: &Endpoint, timeout: Duration) -> String {
    // The server gives up just before the client does, or a locked table would collect connections.
    let limit_ms = (timeout.as_millis() * 9 / 10).clamp(1, i32::MAX as u128);
    // At a stricter level, the second of two writes to a row fails instead of waiting its turn.
    // A commit that is not on disk is lost when any backend crashes, and nothing shows that later.
    let mut sql = format!(
        "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL statement_timeout = {limit_ms}; \
         SET LOCAL idle_in_transaction_session_timeout = {limit_ms}; \
         SELECT set_config('synchronous_commit', 'local', true) \
         WHERE current_setting('synchronous_commit') = 'off'"
    );
    if let Some(path) = search_path(endpoint) {
        sql += &format!("; SET LOCAL search_path = {path}");
    }
    sql
}

impl Postgres {
    pub fn connect(endpoint: &Endpoint, timeout: Duration) -> Result<Self> {
        dial(&endpoint.servers, timeout, |server, share| {
            let executor = Executor::new()?;
            let client = executor.within(share, connect::open(endpoint, server));
            Ok(Self {
                client: client.ok_or_else(|| no_answer(timeout))??,
                executor,
                timeout,
                begin: begin(endpoint, timeout),
                create_schema: create_schema(endpoint),
            })
        })
    }

    /// Sends the statement with its BEGIN and COMMIT at once, so no lock waits on the client.
    fn run(&self, sql: &str, params: &[Param]) -> Result<Reply<Vec<Row>>> {
        let params: Vec<_> = params.iter().map(|(value, kind)| (&**value, kind.clone())).collect();
        let transaction = async {
            let begun = queued(self.client.batch_execute(&self.begin)).await;
            let rows = queued(self.client.query_typed(sql, &params)).await;
            let committed = queued(self.client.batch_execute("COMMIT")).await;
            let (begun, rows, committed) = (begun.await, rows.await, committed.await);
            begun.and(rows).and_then(|rows| committed.map(|()| rows))
        };
        // A pooler's slots may all be held by transactions that wait for an ID. They end when their
        // calls time out, so this stays in the pooler's queue for longer than that.
        self.executor.within(self.timeout * 2, transaction).ok_or_else(|| no_answer(self.timeout))
    }

    /// `None` if the table is missing.
    fn query(&self, sql: &str, params: &[Param]) -> Result<Option<Vec<Row>>> {
        match self.run(sql, params)? {
            Err(cause) if cause.code() == Some(&SqlState::UNDEFINED_TABLE) => Ok(None),
            other => other.map(Some).map_err(failed),
        }
    }

    fn rows(&self, sql: &str, params: &[Param]) -> Result<Vec<Row>> {
        Ok(self.query(sql, params)?.unwrap_or_default())
    }

    /// The first column of the first row, or the type's default without a row.
    fn scalar<T: FromSqlOwned + Default>(&self, sql: &str, params: &[Param]) -> Result<T> {
        let rows = self.rows(sql, params)?;
        rows.first().map_or(Ok(T::default()), |row| row.try_get(0).map_err(failed))
    }

    /// Whether the statement, which must end in `RETURNING`, changed a row.
    fn write(&self, sql: &str, params: &[Param]) -> Result<bool> {
        Ok(!self.rows(sql, params)?.is_empty())
    }

    /// Runs `ddl` only if the table is missing, since the user may lack the right to.
    fn insert(&self, ddl: &str, sql: &str, params: &[Param]) -> Result<bool> {
        if let Some(rows) = self.query(sql, params)? {
            return Ok(!rows.is_empty());
        }
        match (self.create(ddl)?, &self.create_schema) {
            (Err(cause), Some(schema)) if cause.code() == Some(&SqlState::INVALID_SCHEMA_NAME) => {
                self.create(schema)?.map_err(failed)?;
                self.create(ddl)?.map_err(failed)?;
            }
            (created, _) => created.map_err(failed)?,
        }
        self.write(sql, params)
    }

    fn create(&self, ddl: &str) -> Result<Reply<()>> {
        Ok(match self.run(ddl, &[])? {
            Err(cause) if cause.code().is_some_and(|code| CREATED_MEANWHILE.contains(code)) => {
                Ok(())
            }
            reply => reply.map(drop),
        })
    }
}

fn text(value: impl ToString) -> Param {
    (Box::new(value.to_string()), Type::TEXT)
}

fn int(value: u64) -> Param {
    (Box::new(value as i64), Type::INT8)
}
