//! MySQL 8 and MariaDB.

use std::time::Duration;

use mysql::prelude::Queryable;
use mysql::{Conn, OptsBuilder, Params, SslOpts};

use super::counter::Stride;
use super::ddl::{MARKER_ROW, MYSQL_BLOCKS, MYSQL_LEASES};
use super::{
    CounterRow, Endpoint, LeaseSnapshot, MAX_ID, Marker, Store, counter_ran_out, unknown_counter,
};
use crate::error::{Error, Result, bail, error, quoted};

const TABLE_EXISTS: u16 = 1050;
const DUPLICATE_KEY: u16 = 1062;
const NO_SUCH_TABLE: u16 = 1146;
const DEADLOCK: u16 = 1213;
/// How MariaDB and MySQL say that an auto-increment column is full.
const COLUMN_FULL: [u16; 3] = [167, 1264, 1467];
/// Concurrent `REPLACE`s of one row deadlock now and then, and InnoDB rolls one back.
const DEADLOCK_TRIES: u32 = 50;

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

fn identifier(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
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

    /// The URL's lane, else the server's own. Where both have one, they must agree.
    fn lane(&mut self) -> Result<Stride> {
        let sql = "SELECT @@GLOBAL.auto_increment_increment, @@GLOBAL.auto_increment_offset";
        let (stride, offset): (u64, u64) =
            self.connection.query_first(sql).map_err(failed)?.unwrap_or((1, 1));
        let own = if stride > 1 { Stride { stride, offset } } else { Stride::ALL };
        match self.lane {
            Some(lane) if own != Stride::ALL && lane != own => {
                bail!(
                    Config,
                    "the server's auto-increment settings give {own}, but its URL says {lane}"
                )
            }
            lane => Ok(lane.unwrap_or(own)),
        }
    }

    fn check_table(&mut self, name: &str) -> Result<Stride> {
        let sql = "SELECT table_comment FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = ?";
        let comment: Option<String> = self.connection.exec_first(sql, (name,)).map_err(failed)?;
        let lane = self.lane()?;
        lane.check_record(name, &comment.ok_or_else(|| unknown_counter(name))?)?;
        if self.lane.is_some() {
            // A pooler that loses these is caught by the check on each ID.
            let Stride { stride, offset } = lane;
            let sql = format!(
                "SET SESSION auto_increment_increment = {stride}, auto_increment_offset = {offset}"
            );
            self.connection.query_drop(sql).map_err(failed)?;
        }
        self.checked = Some((name.into(), lane));
        Ok(lane)
    }
}

impl Store for Mysql {
    fn leases(&mut self, layout: Option<&str>) -> Result<LeaseSnapshot> {
        // Unlike UNIX_TIMESTAMP(NOW()), this is right in the hour that a time zone repeats.
        let sql =
            "SELECT TIMESTAMPDIFF(MICROSECOND, '1970-01-01 00:00:00', UTC_TIMESTAMP(6)) DIV 1000";
        let now_ms = self.connection.query_first(sql).map_err(failed)?.unwrap_or(0);
        let sql =
            "SELECT layout, node, until_ms, marker FROM uniflake_leases WHERE layout IN (?, ?)";
        let rows = self.connection.exec(sql, (MARKER_ROW, layout.unwrap_or(MARKER_ROW)));
        LeaseSnapshot::from_rows(now_ms, or_default(rows, NO_SUCH_TABLE)?)
    }

    fn move_mark(
        &mut self,
        layout: &str,
        node: u64,
        from_ms: Option<u64>,
        to_ms: u64,
    ) -> Result<bool> {
        let moved = match from_ms {
            Some(from_ms) => {
                let sql = "UPDATE uniflake_leases SET until_ms = ? WHERE layout = ? AND node = ? AND until_ms = ?";
                self.write(sql, (to_ms, layout, node, from_ms))
            }
            None => self.write(
                "INSERT INTO uniflake_leases (layout, node, until_ms) VALUES (?, ?, ?)",
                (layout, node, to_ms),
            ),
        };
        or_default(moved, DUPLICATE_KEY)
    }

    fn put_marker(&mut self, marker: &Marker, replace: bool) -> Result<bool> {
        let text = marker.to_string();
        let sql =
            "INSERT INTO uniflake_leases (layout, node, until_ms, marker) VALUES (?, 0, 0, ?)";
        let is_new = self.insert(MYSQL_LEASES, sql, (MARKER_ROW, &text))?;
        let sql = "UPDATE uniflake_leases SET marker = ? WHERE layout = ?";
        Ok(is_new || (replace && self.write(sql, (&text, MARKER_ROW)).map_err(failed)?))
    }

    fn counters(&mut self, name: Option<&str>) -> Result<Vec<CounterRow>> {
        let row = |(name, max_id, step)| CounterRow { name, max_id, step };
        let sql = "SELECT biz_tag, max_id, step FROM leaf_alloc";
        let rows = match name {
            Some(name) => {
                self.connection.exec_map(format!("{sql} WHERE biz_tag = ?"), (name,), row)
            }
            None => self.connection.exec_map(sql, (), row),
        };
        or_default(rows, NO_SUCH_TABLE)
    }

    fn create_blocks(&mut self, name: &str, start: u64, step: u64) -> Result<bool> {
        self.insert(
            MYSQL_BLOCKS,
            "INSERT INTO leaf_alloc (biz_tag, max_id, step) VALUES (?, ?, ?)",
            (name, start, step),
        )
    }

    fn add(&mut self, name: &str, amount: u64) -> Result<Option<u64>> {
        // LAST_INSERT_ID(x) puts the sum in this statement's own reply.
        let sql = "UPDATE leaf_alloc SET max_id = LAST_INSERT_ID(max_id + ?) WHERE biz_tag = ? AND max_id BETWEEN 0 AND ?";
        let is_added = self.write(sql, (amount, name, MAX_ID - amount)).map_err(failed)?;
        Ok(is_added.then(|| self.connection.last_insert_id()))
    }

    fn create_direct(&mut self, name: &str, start: u64) -> Result<bool> {
        let lane = self.lane()?;
        let sql = format!(
            "CREATE TABLE {} (id BIGINT UNSIGNED NOT NULL AUTO_INCREMENT PRIMARY KEY, \
             stub CHAR(1) NOT NULL DEFAULT '' UNIQUE) ENGINE = InnoDB AUTO_INCREMENT = {} COMMENT = '{}'",
            identifier(name),
            lane.first_from(start),
            lane.record()
        );
        or_default(self.connection.query_drop(sql).map(|()| true), TABLE_EXISTS)
    }

    fn draw(&mut self, name: &str, _want: u64) -> Result<Vec<u64>> {
        let lane = match &self.checked {
            Some((checked, lane)) if checked == name => *lane,
            _ => self.check_table(name)?,
        };
        let sql = format!("REPLACE INTO {} (stub) VALUES ('a')", identifier(name));
        for _ in 0..DEADLOCK_TRIES {
            match self.connection.query_drop(&sql) {
                Ok(()) => {
                    return Ok(vec![lane.check_id(name, self.connection.last_insert_id().into())?]);
                }
                Err(cause) if code(&cause) == DEADLOCK => {}
                Err(cause) if COLUMN_FULL.contains(&code(&cause)) => {
                    return Err(counter_ran_out(name));
                }
                Err(cause) => return Err(failed(cause)),
            }
        }
        bail!(Store, "the ticket table {} is too busy; use a block counter", quoted(name))
    }

    fn durability_risks(&mut self) -> Result<Vec<String>> {
        let sql = "SELECT @@innodb_flush_log_at_trx_commit";
        let flush: Option<u64> = self.connection.query_first(sql).map_err(failed)?;
        let risk = |value| {
            format!(
                "innodb_flush_log_at_trx_commit is {value}, so a crash can lose writes; set it to 1"
            )
        };
        Ok(flush.filter(|value| matches!(value, 0 | 2)).map(risk).into_iter().collect())
    }
}
