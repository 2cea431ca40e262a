//! MySQL 8 and MariaDB.

mod connect;
mod counters;
mod durability;
mod leases;
#[cfg(unix)]
mod tunnel;

use std::time::Duration;

use mysql::prelude::Queryable;
use mysql::{Conn, DriverError, Params};

use self::connect::Transport;
use super::counter::Stride;
use super::dial::{io_failure, timed_out, unreachable};
use super::{Endpoint, Store};
use crate::error::{Error, Result, error};

const DUPLICATE_KEY: u16 = 1062;
const NO_SUCH_TABLE: u16 = 1146;
/// The server is stopping, a lock was not granted in time, or the connection was killed.
const NO_ANSWER: [u16; 3] = [1053, 1205, 1927];

pub(super) struct Mysql {
    connection: Conn,
    transport: Transport,
    numbering: Option<Stride>,
    /// The ticket table that has been checked on this connection, and its numbering.
    checked: Option<(String, Stride)>,
}

fn code(cause: &mysql::Error) -> u16 {
    match cause {
        mysql::Error::MySqlError(cause) => cause.code,
        _ => 0,
    }
}

fn failed(cause: mysql::Error) -> Error {
    explain(&cause).caused_by(cause)
}

fn explain(cause: &mysql::Error) -> Error {
    use mysql::Error::{CodecError, IoError, MySqlError};

    match cause {
        MySqlError(cause) if NO_ANSWER.contains(&cause.code) => unreachable(cause),
        MySqlError(cause) => error!(Store, "{cause}"),
        IoError(cause) => io_failure(cause),
        // The crate does not export this error's type, but it has the I/O error as its source.
        CodecError(cause) => {
            match std::error::Error::source(cause).and_then(|it| it.downcast_ref()) {
                Some(cause) => io_failure(cause),
                None => unreachable(cause),
            }
        }
        mysql::Error::DriverError(cause) => match cause {
            DriverError::ConnectTimeout | DriverError::Timeout => timed_out(),
            DriverError::CouldNotConnect(_) => unreachable(cause),
            _ => error!(Store, "{cause}"),
        },
        other => error!(Store, "{other}"),
    }
}

impl Store for Mysql {
    #[cfg(unix)]
    fn pause(&mut self) {
        // If the tunnel has failed, so will the next statement.
        let _ = self.transport.tunnel.pause();
    }

    #[cfg(unix)]
    fn resume(&mut self) {
        self.transport.tunnel.resume();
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
        let (connection, transport) = connect::connect(endpoint, timeout)?;
        Ok(Self { connection, transport, numbering: endpoint.numbering, checked: None })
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
