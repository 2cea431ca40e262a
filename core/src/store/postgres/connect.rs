//! Opens a connection to one PostgreSQL server, with or without TLS.

use tokio_postgres::config::{ChannelBinding, SslMode};
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Config, NoTls, SimpleQueryMessage};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::failed;
use crate::store::dial::{DialError, not_primary};
use crate::store::endpoint::{Address, Endpoint, TlsMode};
use crate::store::tls;

fn refused(cause: tokio_postgres::Error) -> DialError {
    // PgBouncer has no code of its own for this.
    let is_full = cause.as_db_error().is_some_and(|refusal| {
        refusal.code() == &SqlState::TOO_MANY_CONNECTIONS
            || refusal.message().starts_with("no more connections allowed")
    });
    if is_full { DialError::Full(failed(cause)) } else { failed(cause).into() }
}

/// Hands the connection to the runtime, which moves its bytes during each call.
fn driven((client, connection): (Client, impl Future<Output: Send> + Send + 'static)) -> Client {
    tokio::spawn(connection);
    client
}

fn config(endpoint: &Endpoint, server: &Address) -> Config {
    let mut config = Config::new();
    config.host(&server.host).port(server.port).user(&endpoint.user).dbname(&endpoint.database);
    config.application_name("uniflake");
    if let Some(password) = &endpoint.password {
        config.password(password);
    }
    if !endpoint.postgres.server_options.is_empty() {
        config.options(&endpoint.postgres.server_options);
    }
    if endpoint.postgres.needs_channel_binding {
        config.channel_binding(ChannelBinding::Require);
    }
    config
}

pub(super) async fn open(endpoint: &Endpoint, server: &Address) -> Result<Client, DialError> {
    let plain = async || {
        config(endpoint, server).ssl_mode(SslMode::Disable).connect(NoTls).await.map(driven)
    };
    let client = if endpoint.tls.mode == TlsMode::Off || server.is_socket() {
        plain().await
    } else {
        let is_required = endpoint.tls.mode == TlsMode::Require;
        let mode = if is_required { SslMode::Require } else { SslMode::Prefer };
        let tls = MakeRustlsConnect::new((*tls::configure(endpoint, None)?).clone());
        match config(endpoint, server).ssl_mode(mode).connect(tls).await.map(driven) {
            // A server may offer TLS, and yet admit this user only without it.
            Err(cause) if !is_required && may_be_due_to_tls(&cause) => {
                plain().await.map_err(|second| if cause.code().is_some() { cause } else { second })
            }
            result => result,
        }
    };
    let client = client.map_err(refused)?;
    if endpoint.servers.len() > 1 && !is_writable(&client).await.map_err(failed)? {
        return Err(not_primary());
    }
    Ok(client)
}

fn may_be_due_to_tls(cause: &tokio_postgres::Error) -> bool {
    cause.code() == Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION)
        || tls::refusal(cause).is_some()
        || cause.to_string().contains("TLS handshake")
}

async fn is_writable(client: &Client) -> Result<bool, tokio_postgres::Error> {
    let reply = client.simple_query("SHOW transaction_read_only").await?;
    Ok(reply
        .iter()
        .any(|it| matches!(it, SimpleQueryMessage::Row(row) if row.get(0) == Some("off"))))
}
