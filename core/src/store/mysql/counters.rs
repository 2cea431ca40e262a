//! Counters in MySQL.

use std::collections::HashMap;
use std::time::Duration;

use mysql::prelude::Queryable;

use super::{Mysql, NO_SUCH_TABLE, code, failed, or_default};
use crate::error::{Result, bail, quoted};
use crate::protocol::MAX_ID;
use crate::protocol::counter::{CounterRow, CounterStore, counter_ran_out, unknown_counter};
use crate::store::counter::{Stride, listed, too_few_replicas};
use crate::store::ddl::MYSQL_BLOCKS;

const TABLE_EXISTS: u16 = 1050;
const DEADLOCK: u16 = 1213;
/// How MariaDB and MySQL say that an auto-increment column is full.
const COLUMN_FULL: [u16; 3] = [167, 1264, 1467];
/// Concurrent `REPLACE`s of one row deadlock now and then, and InnoDB rolls one back.
const DEADLOCK_TRIES: u32 = 50;

/// The `stub` of the row whose `id` records a ticket table's recovery.
const RECOVERY_STUB: char = '!';
/// The comment on `id` in a ticket table whose stride and offset were the server's, not the URL's.
/// Version 0.1.0 refuses any addition to the table's own comment.
const SERVERS_NUMBERING: &str = "uniflake: numbered as the server was set";

/// A server's replication settings and status. Names are in lower case, with `source` for `master`.
pub(super) struct Replication(HashMap<String, String>);

impl Replication {
    pub fn number(&self, name: &str) -> Option<u64> {
        self.0.get(name)?.parse().ok()
    }

    fn is_on(&self, name: &str) -> bool {
        self.0.get(name).is_some_and(|value| value == "ON")
    }

    /// How many replicas take part in semi-synchronous replication. None do after it has timed out,
    /// until they have caught up.
    pub fn semi_synchronous(&self) -> u64 {
        let is_working = self.is_on("rpl_semi_sync_source_status");
        self.number("rpl_semi_sync_source_clients").filter(|_| is_working).unwrap_or(0)
    }
}

fn identifier(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

impl Mysql {
    pub(super) fn replication(&mut self) -> Result<Replication> {
        let mut values = HashMap::new();
        for kind in ["VARIABLES", "STATUS"] {
            let sql = format!(
                "SHOW GLOBAL {kind} WHERE Variable_name LIKE 'rpl_semi_sync%' OR Variable_name = 'Slaves_connected'"
            );
            let rows: Vec<(String, String)> = self.connection.query(sql).map_err(failed)?;
            values.extend(rows.into_iter().map(|(name, value)| {
                (name.to_lowercase().replace("master", "source").replace("slave", "replica"), value)
            }));
        }
        Ok(Replication(values))
    }

    /// The numbering that the auto-increment settings give. `scope` is `GLOBAL` or `SESSION`.
    fn settings_numbering(&mut self, scope: &str) -> Result<Stride> {
        let sql =
            format!("SELECT @@{scope}.auto_increment_increment, @@{scope}.auto_increment_offset");
        let (stride, offset): (u64, u64) =
            self.connection.query_first(sql).map_err(failed)?.unwrap_or((1, 1));
        Ok(if stride > 1 { Stride { stride, offset } } else { Stride::ALL })
    }

    /// For a table with no record: the URL's numbering, else the server's own. Where both have one, they
    /// must agree.
    fn unrecorded_numbering(&mut self) -> Result<Stride> {
        let own = self.settings_numbering("GLOBAL")?;
        match self.numbering {
            Some(numbering) if own != Stride::ALL && numbering != own => {
                bail!(
                    Config,
                    "the server's auto-increment settings give {own}, but its URL says {numbering}"
                )
            }
            numbering => Ok(numbering.unwrap_or(own)),
        }
    }

    /// The numbering of a ticket table. Its record counts, whatever the server's settings have become.
    fn table_numbering(&mut self, name: &str) -> Result<Stride> {
        let sql = "SELECT table_comment FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = ?";
        let comment: Option<String> = self.connection.exec_first(sql, (name,)).map_err(failed)?;
        let comment = comment.ok_or_else(|| unknown_counter(name))?;
        let numbering = match (Stride::from_record(&comment), self.numbering) {
            (None, _) => self.unrecorded_numbering()?,
            (Some(_), Some(numbering)) => numbering,
            (Some(Stride::ALL), None) => Stride::ALL,
            (Some(recorded), None) => {
                let sql = "SELECT 1 FROM information_schema.columns WHERE table_schema = DATABASE() \
                           AND table_name = ? AND column_comment = ?";
                let marked: Option<u64> =
                    self.connection.exec_first(sql, (name, SERVERS_NUMBERING)).map_err(failed)?;
                // Otherwise the table is one of several, and this URL lacks its options.
                let is_servers =
                    marked.is_some() || self.settings_numbering("GLOBAL")? != Stride::ALL;
                if is_servers { recorded } else { Stride::ALL }
            }
        };
        numbering.check_record(name, &comment).map(|()| numbering)
    }

    fn check_table(&mut self, name: &str) -> Result<Stride> {
        let numbering = self.table_numbering(name)?;
        self.checked = None;
        // Some versions of MySQL want a privilege for this, so it is only done where needed.
        if self.settings_numbering("SESSION")? != numbering {
            // A pooler that loses these is caught by the check on each ID.
            let Stride { stride, offset } = numbering;
            let sql = format!(
                "SET SESSION auto_increment_increment = {stride}, auto_increment_offset = {offset}"
            );
            self.connection.query_drop(sql).map_err(failed)?;
        }
        self.checked = Some((name.into(), numbering));
        Ok(numbering)
    }

    /// The auto-increment column, quoted. Another program's table may not call it `id`.
    fn id_column(&mut self, name: &str) -> Result<String> {
        let sql = "SELECT column_name FROM information_schema.columns WHERE table_schema = DATABASE() \
                   AND table_name = ? AND extra LIKE '%auto_increment%'";
        let column: Option<String> = self.connection.exec_first(sql, (name,)).map_err(failed)?;
        Ok(identifier(&column.ok_or_else(|| unknown_counter(name))?))
    }

    /// Runs a `REPLACE` on a ticket table.
    fn replace(&mut self, name: &str, sql: &str) -> Result<()> {
        for _ in 0..DEADLOCK_TRIES {
            match self.connection.query_drop(sql) {
                Ok(()) => return Ok(()),
                Err(cause) if code(&cause) == DEADLOCK => {}
                Err(cause) if COLUMN_FULL.contains(&code(&cause)) => {
                    return Err(counter_ran_out(name));
                }
                Err(cause) => return Err(failed(cause)),
            }
        }
        bail!(Store, "the ticket table {} is too busy; use a block counter", quoted(name))
    }
}

impl CounterStore for Mysql {
    fn counters(&mut self, name: Option<&str>) -> Result<Vec<CounterRow>> {
        let row = |(name, max_id, step)| CounterRow { name, max_id, step };
        let sql = "SELECT biz_tag, max_id, step FROM leaf_alloc";
        let rows = match name {
            Some(name) => {
                self.connection.exec_map(format!("{sql} WHERE biz_tag = ?"), (name,), row)
            }
            None => self.connection.exec_map(sql, (), row),
        };
        Ok(listed(name, or_default(rows, NO_SUCH_TABLE)?))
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
        let numbering = self.unrecorded_numbering()?;
        let origin = if self.numbering.is_none() { SERVERS_NUMBERING } else { "" };
        let sql = format!(
            "CREATE TABLE {} (id BIGINT UNSIGNED NOT NULL AUTO_INCREMENT PRIMARY KEY COMMENT '{origin}', \
             stub CHAR(1) NOT NULL DEFAULT '' UNIQUE) ENGINE = InnoDB AUTO_INCREMENT = {} COMMENT = '{}'",
            identifier(name),
            numbering.first_from(start),
            numbering.record()
        );
        or_default(self.connection.query_drop(sql).map(|()| true), TABLE_EXISTS)
    }

    fn draw(&mut self, name: &str, _want: u64) -> Result<Vec<u64>> {
        let numbering = match &self.checked {
            Some((checked, numbering)) if checked == name => *numbering,
            _ => self.check_table(name)?,
        };
        let sql = format!("REPLACE INTO {} (stub) VALUES ('a')", identifier(name));
        self.replace(name, &sql)?;
        Ok(vec![numbering.check_id(name, self.connection.last_insert_id().into())?])
    }

    fn raise(&mut self, name: &str, max_id: u64) -> Result<()> {
        let sql = "UPDATE leaf_alloc SET max_id = ? WHERE biz_tag = ? AND max_id < ?";
        self.write(sql, (max_id, name, max_id)).map(drop).map_err(failed)
    }

    fn recover_direct(&mut self, name: &str, past: u64) -> Result<()> {
        // One row is both the record and the move: an explicit ID raises the table's counter and
        // never lowers it. Unlike ALTER TABLE, it needs only the rights that drawing needs.
        let past = past.max(self.direct_recovered_past(name)?);
        let (id, table) = (self.id_column(name)?, identifier(name));
        self.replace(
            name,
            &format!("REPLACE INTO {table} ({id}, stub) VALUES ({past}, '{RECOVERY_STUB}')"),
        )
    }

    fn direct_recovered_past(&mut self, name: &str) -> Result<u64> {
        self.check_table(name)?;
        let (id, table) = (self.id_column(name)?, identifier(name));
        let sql =
            format!("SELECT COALESCE(MAX({id}), 0) FROM {table} WHERE stub = '{RECOVERY_STUB}'");
        Ok(self.connection.query_first(sql).map_err(failed)?.unwrap_or(0))
    }

    fn now_ms(&mut self) -> Result<u64> {
        Ok(self.clock()?.0)
    }

    fn counter_home(&mut self) -> Result<Option<String>> {
        // The high bits of UUID_SHORT() are the server's ID and the second at which it started.
        let sql = "SELECT CONCAT_WS(' ', HEX(@@hostname), @@port, HEX(@@datadir), UUID_SHORT() >> 24, HEX(DATABASE()))";
        self.connection.query_first(sql).map_err(failed)
    }

    /// The commit has done the waiting. This finds out whether the server gave up on it.
    fn wait_for_replicas(&mut self, count: u64, _limit: Duration) -> Result<()> {
        let replication = self.replication()?;
        if !replication.is_on("rpl_semi_sync_source_enabled") {
            bail!(
                Config,
                "the option replicas needs semi-synchronous replication, without which MySQL cannot \
                 tell what its replicas have; turn that on, or remove the option"
            );
        }
        // MariaDB has no such setting, and waits for one.
        let awaited =
            replication.number("rpl_semi_sync_source_wait_for_replica_count").unwrap_or(1);
        if awaited < count {
            bail!(
                Config,
                "the URL has replicas={count}, but this server's commits wait for {awaited}; lower the \
                 option, or on MySQL raise rpl_semi_sync_source_wait_for_replica_count"
            );
        }
        let have = replication.semi_synchronous();
        if have >= count { Ok(()) } else { Err(too_few_replicas(have, count)) }
    }
}
