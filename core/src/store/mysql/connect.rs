//! Opens a connection to MySQL, with or without TLS.

use std::time::Duration;

use super::link::{Failure, Link};
use super::{Mysql, code, failed};
use crate::error::Result;
use crate::store::Durability;
use crate::store::dial::{DialError, dial, io_failure, not_primary};
use crate::store::endpoint::{Address, Endpoint, TlsMode};
use crate::store::socket::Socket;
use crate::store::tls::{self, Tls};

/// Too many connections: in all, for each user, and for this user.
const FULL: [u16; 3] = [1040, 1203, 1226];
/// How servers refuse a login that lacks TLS: MariaDB, Vitess, MySQL and Azure.
const MAY_NEED_TLS: [u16; 4] = [1045, 1105, 3159, 9002];

impl Mysql {
    pub fn connect(endpoint: &Endpoint, timeout: Duration) -> Result<Self> {
        dial(&endpoint.servers, timeout, |server, share| {
            let link = open(endpoint, server, share)?;
            let (numbering, is_vouched_for) = (endpoint.numbering, endpoint.is_durable);
            let mut mysql = Self { link, numbering, is_vouched_for, checked: None };
            // A statement that waits for a lock keeps its connection even after the client has gone.
            // Without a limit, a locked table would use up the server's connections.
            let seconds = timeout.as_secs().max(1);
            // A write that was acknowledged must have been committed, whatever the server's default.
            mysql.rows(&format!(
                "SET NAMES utf8mb4, autocommit = 1, lock_wait_timeout = {seconds}, \
                 innodb_lock_wait_timeout = {seconds}"
            ))?;
            if endpoint.servers.len() > 1 && mysql.is_read_only()? {
                return Err(not_primary());
            }
            mysql.link.set_timeout(timeout).map_err(|cause| io_failure(&cause))?;
            Ok(mysql)
        })
    }
}

fn open(endpoint: &Endpoint, server: &Address, timeout: Duration) -> Result<Link, DialError> {
    let open = |tls: Option<&Tls>, needs_tls| {
        Link::open(Socket::open(server, timeout)?, endpoint, server, tls, needs_tls)
    };
    let is_due_to_tls =
        |failure: &Failure| matches!(failure, Failure::Io(cause) if tls::refusal(cause).is_some());
    let link = match endpoint.tls.mode {
        _ if server.is_socket() => open(None, false),
        TlsMode::Off => open(None, false),
        TlsMode::Require => open(Some(&tls::configure(endpoint, None)?), true),
        TlsMode::Prefer => match open(Some(&tls::configure(endpoint, None)?), false) {
            Err(failure) if is_due_to_tls(&failure) => open(None, false),
            result => result,
        },
        TlsMode::Allow => match open(None, false) {
            Err(refusal) if MAY_NEED_TLS.contains(&code(&refusal)) => {
                let again = open(Some(&tls::configure(endpoint, None)?), false);
                again.map_err(|failure| if is_due_to_tls(&failure) { refusal } else { failure })
            }
            result => result,
        },
    };
    link.map_err(|failure| match FULL.contains(&code(&failure)) {
        true => DialError::Full(failed(failure)),
        false => failed(failure).into(),
    })
}
