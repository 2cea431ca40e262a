//! Opens a connection to MySQL, with or without TLS.

use std::time::Duration;

use mysql::prelude::Queryable;
use mysql::{ClientIdentity, Conn, DriverError, OptsBuilder, SslOpts};

#[cfg(unix)]
use super::tunnel::{Entrance, Tunnel};
use super::{code, failed};
use crate::error::{Result, error};
use crate::store::dial::{DialError, dial, not_primary};
use crate::store::endpoint::{Address, Endpoint, TlsCheck, TlsMode};
use crate::store::tls::{self, Tls};

/// Too many connections: in all, for each user, and for this user.
const FULL: [u16; 3] = [1040, 1203, 1226];
/// How servers refuse a login that lacks TLS: MariaDB, Vitess, MySQL and Azure.
const MAY_NEED_TLS: [u16; 4] = [1045, 1105, 3159, 9002];

/// What must live as long as a connection, and be dropped after it.
#[derive(Default)]
pub(super) struct Transport {
    #[cfg(unix)]
    pub tunnel: Tunnel,
}

type Opened = (Conn, Transport);

enum Failure {
    Client(mysql::Error),
    /// The server has no TLS, or none that can be used.
    Tls(crate::Error),
    Other(crate::Error),
}

impl From<Failure> for DialError {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Client(cause) if FULL.contains(&code(&cause)) => Self::Full(failed(cause)),
            Failure::Client(cause) => failed(cause).into(),
            Failure::Tls(error) | Failure::Other(error) => error.into(),
        }
    }
}

fn no_tls() -> Failure {
    Failure::Tls(error!(Store, "the URL asks for TLS, but the server does not offer it"))
}

pub(super) fn connect(endpoint: &Endpoint, timeout: Duration) -> Result<Opened> {
    dial(&endpoint.servers, timeout, |server, share| {
        if endpoint.servers.len() > 1 {
            // A connection keeps the timeout that it was opened with, so this one only asks.
            let mut probe = open(endpoint, server, share)?;
            if probe.0.query_first("SELECT @@read_only + 0").map_err(failed)? != Some(0) {
                return Err(not_primary());
            }
        }
        Ok(open(endpoint, server, timeout)?)
    })
}

fn open(endpoint: &Endpoint, server: &Address, timeout: Duration) -> Result<Opened, Failure> {
    let plain = || match Conn::new(options(endpoint, server, timeout)) {
        Ok(connection) => Ok((connection, Transport::default())),
        Err(cause) => Err(Failure::Client(cause)),
    };
    let secure = || open_with_tls(endpoint, server, timeout);
    match endpoint.tls.mode {
        _ if server.is_socket() => plain(),
        TlsMode::Off => plain(),
        TlsMode::Require => secure(),
        TlsMode::Prefer => match secure() {
            Err(Failure::Tls(_)) => plain(),
            result => result,
        },
        TlsMode::Allow => match plain() {
            Err(Failure::Client(cause)) if MAY_NEED_TLS.contains(&code(&cause)) => match secure() {
                Err(Failure::Tls(_)) => Err(Failure::Client(cause)),
                result => result,
            },
            result => result,
        },
    }
}

fn options(endpoint: &Endpoint, server: &Address, timeout: Duration) -> OptsBuilder {
    // A statement that waits for a lock keeps its connection, even after the client has gone.
    let seconds = timeout.as_secs().max(1);
    // A write that was acknowledged must have been committed, whatever the server's default.
    let session = format!(
        "SET autocommit = 1, lock_wait_timeout = {seconds}, innodb_lock_wait_timeout = {seconds}"
    );
    let options = match server.is_socket() {
        true => OptsBuilder::new().socket(Some(&server.host)),
        false => OptsBuilder::new().ip_or_hostname(Some(&server.host)).tcp_port(server.port),
    };
    options
        .user(Some(&endpoint.user))
        .pass(endpoint.password.as_ref())
        .db_name(Some(&endpoint.database))
        // The client would otherwise leave a loopback address for the server's socket file.
        .prefer_socket(false)
        .tcp_connect_timeout(Some(timeout))
        .read_timeout(Some(timeout))
        .write_timeout(Some(timeout))
        .init(vec![session, "SET NAMES utf8mb4".into()])
}

fn open_with_tls(
    endpoint: &Endpoint,
    server: &Address,
    timeout: Duration,
) -> Result<Opened, Failure> {
    let tls = Tls::new(endpoint, None).map_err(Failure::Other)?;
    let options = options(endpoint, server, timeout);
    #[cfg(unix)]
    if let Some(entrance) = (!tls.lacks_authorities).then(Entrance::new).flatten() {
        let options = options.socket(Some(entrance.path.to_string_lossy()));
        let is_required = endpoint.tls.mode == TlsMode::Require;
        let broken = |cause: std::io::Error| match tls::refusal(&cause) {
            Some(error) => Failure::Tls(error),
            None if cause.kind() == std::io::ErrorKind::Unsupported => no_tls(),
            None => Failure::Other(crate::store::dial::io_failure(&cause)),
        };
        let mut tunnel =
            Tunnel::open(entrance, server.clone(), tls, is_required, timeout).map_err(broken)?;
        return match Conn::new(options) {
            Ok(connection) => Ok((connection, Transport { tunnel })),
            Err(cause) if code(&cause) != 0 => Err(Failure::Client(cause)),
            Err(cause) => Err(tunnel.pause().map_or_else(broken, |()| Failure::Client(cause))),
        };
    }
    drop(tls);
    open_with_built_in_tls(endpoint, options)
}

/// The crate's own TLS, for where there can be no tunnel or the system has no authorities.
fn open_with_built_in_tls(endpoint: &Endpoint, options: OptsBuilder) -> Result<Opened, Failure> {
    // The crate would install a provider itself, or panic if the program was built with two.
    let _ = (*tls::provider()).clone().install_default();
    let identity = endpoint.tls.identity.clone();
    let ssl = SslOpts::default()
        .with_root_cert_path(endpoint.tls.ca_file.clone())
        .with_client_identity(identity.map(|(chain, key)| ClientIdentity::new(chain, key)))
        .with_danger_skip_domain_validation(endpoint.tls.check <= TlsCheck::Authority)
        .with_danger_accept_invalid_certs(endpoint.tls.check == TlsCheck::Nothing);
    match Conn::new(options.ssl_opts(ssl)) {
        Ok(connection) => Ok((connection, Transport::default())),
        Err(mysql::Error::DriverError(DriverError::TlsNotSupported)) => Err(no_tls()),
        Err(cause) => Err(Failure::Client(cause)),
    }
}
