//! MySQL 8 and MariaDB.

mod connect;
mod counters;
mod durability;
mod leases;
mod link;
mod tickets;

use std::collections::BTreeMap;
use std::str::FromStr;

use self::link::{Failure, Link, Reply};
use super::Store;
use super::counter::Stride;
use super::dial::{io_failure, lacks_a_right, unreachable};
use super::quoting::{mysql_identifier as identifier, mysql_literal as literal};
use crate::error::{Error, Result, error, quoted};

const DUPLICATE_KEY: u16 = 1062;
const DENIED: u16 = 1142;
const NO_SUCH_TABLE: u16 = 1146;
/// The server is stopping, a lock was not granted in time, or the connection was killed.
const NO_ANSWER: [u16; 3] = [1053, 1205, 1927];

type Row = Vec<Option<String>>;

pub(super) struct Mysql {
    link: Link,
    numbering: Option<Stride>,
    is_vouched_for: bool,
    /// The ticket table that has been checked on this connection, and its numbering.
    checked: Option<(String, Stride)>,
}

impl Store for Mysql {
    fn select(&mut self, sql: &str) -> Result<Vec<Vec<String>>> {
        let cells = |row: Row| row.into_iter().map(Option::unwrap_or_default).collect();
        Ok(self.link.query(sql).map_err(failed)?.rows.into_iter().map(cells).collect())
    }
}

fn code(failure: &Failure) -> u16 {
    if let Failure::Server(code, _) = failure { *code } else { 0 }
}

fn failed(failure: Failure) -> Error {
    match failure {
        Failure::Server(code, text) => match format!("ERROR {code}: {text}") {
            text if NO_ANSWER.contains(&code) => unreachable(text),
            text if code == DENIED => lacks_a_right(text),
            text => error!(Store, "{text}"),
        },
        Failure::Io(cause) => io_failure(&cause).caused_by(cause),
        Failure::NoTls => error!(Store, "the URL asks for TLS, but the server does not offer it"),
        Failure::Plugin(name) => {
            let name = quoted(&String::from_utf8_lossy(&name));
            error!(Store, "the server's way of logging in, {name}, is not supported")
        }
    }
}

/// A column's value. A null counts as the empty text.
fn value<T: FromStr>(row: &Row, at: usize) -> Result<T> {
    let text = row.get(at).and_then(Option::as_deref).unwrap_or_default();
    text.parse().map_err(|_| error!(Store, "the server gave {} for a number", quoted(text)))
}

impl Mysql {
    /// Runs a statement. If the server answers with the error `expected`, the reply is empty.
    fn run_unless(&mut self, sql: &str, expected: u16) -> Result<Reply> {
        match self.link.query(sql) {
            Err(Failure::Server(code, _)) if code == expected => Ok(Reply::default()),
            result => result.map_err(failed),
        }
    }

    /// A table that is missing has no rows.
    fn rows(&mut self, sql: &str) -> Result<Vec<Row>> {
        Ok(self.run_unless(sql, NO_SUCH_TABLE)?.rows)
    }

    /// The first column of the first row.
    fn scalar<T: FromStr>(&mut self, sql: &str) -> Result<Option<T>> {
        self.rows(sql)?.first().map(|row| value(row, 0)).transpose()
    }

    /// The reply to a `SHOW`, by names in lower case.
    fn shown(&mut self, sql: &str) -> Result<BTreeMap<String, String>> {
        let pair = |row: &Row| Ok((value::<String>(row, 0)?.to_lowercase(), value(row, 1)?));
        self.rows(sql)?.iter().map(pair).collect()
    }

    /// Whether the statement changed a row.
    fn write(&mut self, sql: &str) -> Result<bool> {
        Ok(self.run_unless(sql, DUPLICATE_KEY)?.affected_rows > 0)
    }

    /// Runs `ddl` only if the table is missing, since the user may lack the right to.
    fn insert(&mut self, ddl: &str, sql: &str) -> Result<bool> {
        match self.link.query(sql) {
            Err(failure) if code(&failure) == NO_SUCH_TABLE => {
                self.rows(ddl).and_then(|_| self.write(sql))
            }
            Err(failure) if code(&failure) == DUPLICATE_KEY => Ok(false),
            result => result.map(|_| true).map_err(failed),
        }
    }
}
