//! Counters in MySQL.

use mysql::prelude::Queryable;

use super::{Mysql, NO_SUCH_TABLE, code, failed, or_default};
use crate::error::{Result, bail, quoted};
use crate::store::counter::Stride;
use crate::store::ddl::MYSQL_BLOCKS;
use crate::store::{CounterRow, CounterStore, MAX_ID, counter_ran_out, unknown_counter};

const TABLE_EXISTS: u16 = 1050;
const DEADLOCK: u16 = 1213;
/// How MariaDB and MySQL say that an auto-increment column is full.
const COLUMN_FULL: [u16; 3] = [167, 1264, 1467];
/// Concurrent `REPLACE`s of one row deadlock now and then, and InnoDB rolls one back.
const DEADLOCK_TRIES: u32 = 50;

fn identifier(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

impl Mysql {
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
}
