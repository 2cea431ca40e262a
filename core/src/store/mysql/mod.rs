//! MySQL 8 and MariaDB.

mod counters;
mod durability;
mod leases;

use std::time::Duration;

use mysql::prelude::Queryable;
use mysql::{Conn, OptsBuilder, Params, SslOpts};

use super::Endpoint;
use super::counter::Stride;
use crate::error::{Error, Result, error};

const DUPLICATE_KEY: u16 = 1062;
const NO_SUCH_TABLE: u16 = 1146;

pub(super) struct Mysql {
    connection: Conn,
    lane: Option<Stride>,
    /// The ticket table that has been checked on this connection, and its lane.
    checked: Option<(String, Stride)>,
}

fn code(cause: &mysql::Error) -> u16 {
    match cause {
        mysql::Error::MySqlError(cause) => cause.code,
        _ => 0,
    }
}

fn failed(cause: mysql::Error) -> Error {
    match cause {
        mysql::Error::MySqlError(cause) => error!(Store, "{cause}"),
        mysql::Error::IoError(cause) => error!(Store, "{cause}"),
        mysql::Error::DriverError(cause) => error!(Store, "{cause}"),
        mysql::Error::CodecError(cause) => error!(Store, "{cause}"),
        other => error!(Store, "{other}"),
    }
}

/// Takes one error of the server's for an answer.
fn or_default<T: Default>(result: mysql::Result<T>, expected: u16) -> Result<T> {
    result.or_else(
        |cause| if code(&cause) == expected { Ok(T::default()) } else { Err(failed(cause)) },
    )
}

impl Mysql {
    pub fn connect(endpoint: &Endpoint, timeout: Duration) -> Result<Self> {
        endpoint.read_ca()?;
        let options = OptsBuilder::new()
            .ip_or_hostname(Some(&endpoint.host))
            .tcp_port(endpoint.port)
            .user(Some(&endpoint.user))
            .pass(endpoint.password.as_ref())
            .db_name(Some(&endpoint.database))
            // The client would otherwise leave a loopback address for the server's socket file.
            .prefer_socket(false)
            .ssl_opts(
                endpoint
                    .tls
                    .then(|| SslOpts::default().with_root_cert_path(endpoint.ca_file.clone())),
            )
            .tcp_connect_timeout(Some(timeout))
            .read_timeout(Some(timeout))
            .write_timeout(Some(timeout))
            // A write that was acknowledged must have been committed, whatever the server's default.
            .init(vec!["SET autocommit = 1", "SET NAMES utf8mb4"]);
        Ok(Self {
            connection: Conn::new(options).map_err(failed)?,
            lane: endpoint.lane,
            checked: None,
        })
    }

    /// Whether the statement changed a row.
    fn write(&mut self, sql: &str, params: impl Into<Params>) -> mysql::Result<bool> {
        self.connection.exec_drop(sql, params)?;
        Ok(self.connection.affected_rows() > 0)
    }

    /// Runs `ddl` only if the table is missing, since the user may lack the right to.
    fn insert(&mut self, ddl: &str, sql: &str, params: impl Into<Params> + Clone) -> Result<bool> {
        let mut result = self.write(sql, params.clone());
        if result.as_ref().is_err_and(|cause| code(cause) == NO_SUCH_TABLE) {
            self.connection.query_drop(ddl).map_err(failed)?;
            result = self.write(sql, params);
        }
        or_default(result, DUPLICATE_KEY)
    }
}
