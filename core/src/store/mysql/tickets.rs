//! Ticket tables in MySQL, as at Flickr.

use super::link::Reply;
use super::{Mysql, code, failed, identifier, literal, value};
use crate::error::{Result, bail, quoted};
use crate::protocol::counter::{counter_ran_out, unknown_counter};
use crate::store::counter::Stride;

const TABLE_EXISTS: u16 = 1050;
const DEADLOCK: u16 = 1213;
/// How MariaDB and MySQL say that an auto-increment column is full.
const COLUMN_FULL: [u16; 3] = [167, 1264, 1467];
/// Concurrent `REPLACE`s of one row deadlock now and then, and InnoDB rolls one back.
const DEADLOCK_TRIES: u32 = 50;

/// The `stub` of the row whose `id` records a ticket table's recovery.
const RECOVERY_STUB: char = '!';
/// The comment on `id` in a ticket table whose stride and offset were the server's, not the URL's.
const SERVERS_NUMBERING: &str = "uniflake: numbered as the server was set";

/// The rows of one of `information_schema`'s views that describe the table `name`.
fn described(view: &str, name: &str) -> String {
    format!(
        "information_schema.{view} WHERE table_schema = DATABASE() AND table_name = {}",
        literal(name)
    )
}

impl Mysql {
    /// The numbering that the auto-increment settings give. `scope` is `GLOBAL` or `SESSION`.
    fn settings_numbering(&mut self, scope: &str) -> Result<Stride> {
        let sql =
            format!("SELECT @@{scope}.auto_increment_increment, @@{scope}.auto_increment_offset");
        let row = self.rows(&sql)?.pop().unwrap_or_default();
        let (stride, offset) = (value(&row, 0)?, value(&row, 1)?);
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
        let comment =
            self.scalar(&format!("SELECT table_comment FROM {}", described("tables", name)))?;
        let comment: String = comment.ok_or_else(|| unknown_counter(name))?;
        let numbering = match (Stride::from_record(&comment), self.numbering) {
            (None, _) => self.unrecorded_numbering()?,
            (Some(_), Some(numbering)) => numbering,
            (Some(Stride::ALL), None) => Stride::ALL,
            (Some(recorded), None) => {
                let columns = described("columns", name);
                let sql =
                    format!("SELECT 1 FROM {columns} AND column_comment = '{SERVERS_NUMBERING}'");
                // If the stride did not come from the server's settings, the table is one of several
                // and this URL lacks its options. `check_record` then refuses it.
                let is_servers = !self.rows(&sql)?.is_empty()
                    || self.settings_numbering("GLOBAL")? != Stride::ALL;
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
            self.rows(&sql)?;
        }
        self.checked = Some((name.into(), numbering));
        Ok(numbering)
    }

    /// The auto-increment column, quoted. Another program's table may not call it `id`.
    fn id_column(&mut self, name: &str) -> Result<String> {
        let columns = described("columns", name);
        let column = self.scalar(&format!(
            "SELECT column_name FROM {columns} AND extra LIKE '%auto_increment%'"
        ))?;
        column.map(|column: String| identifier(&column)).ok_or_else(|| unknown_counter(name))
    }

    /// Runs a `REPLACE` on a ticket table.
    fn replace(&mut self, name: &str, sql: &str) -> Result<Reply> {
        for _ in 0..DEADLOCK_TRIES {
            match self.link.query(sql) {
                Err(cause) if code(&cause) == DEADLOCK => {}
                Err(cause) if COLUMN_FULL.contains(&code(&cause)) => {
                    return Err(counter_ran_out(name));
                }
                result => return result.map_err(failed),
            }
        }
        bail!(Store, "the ticket table {} is too busy; use a block counter", quoted(name))
    }

    pub(super) fn create_tickets(&mut self, name: &str, start: u64) -> Result<bool> {
        let numbering = self.unrecorded_numbering()?;
        let origin = if self.numbering.is_none() { SERVERS_NUMBERING } else { "" };
        let sql = format!(
            "CREATE TABLE {} (id BIGINT UNSIGNED NOT NULL AUTO_INCREMENT PRIMARY KEY COMMENT '{origin}', \
             stub CHAR(1) NOT NULL DEFAULT '' UNIQUE) ENGINE = InnoDB AUTO_INCREMENT = {} COMMENT = '{}'",
            identifier(name),
            numbering.first_from(start),
            numbering.record()
        );
        match self.link.query(&sql) {
            Err(cause) if code(&cause) == TABLE_EXISTS => Ok(false),
            result => result.map(|_| true).map_err(failed),
        }
    }

    pub(super) fn draw_ticket(&mut self, name: &str) -> Result<u64> {
        let numbering = match &self.checked {
            Some((checked, numbering)) if checked == name => *numbering,
            _ => self.check_table(name)?,
        };
        let sql = format!("REPLACE INTO {} (stub) VALUES ('a')", identifier(name));
        numbering.check_id(name, self.replace(name, &sql)?.insert_id.into())
    }

    pub(super) fn recover_tickets(&mut self, name: &str, past: u64) -> Result<()> {
        // One row is both the record and the move: an explicit ID raises the table's counter and
        // never lowers it. Unlike ALTER TABLE, it needs only the rights that drawing needs.
        let past = past.max(self.tickets_recovered_past(name)?);
        let (id, table) = (self.id_column(name)?, identifier(name));
        let sql = format!("REPLACE INTO {table} ({id}, stub) VALUES ({past}, '{RECOVERY_STUB}')");
        self.replace(name, &sql).map(drop)
    }

    pub(super) fn tickets_recovered_past(&mut self, name: &str) -> Result<u64> {
        self.check_table(name)?;
        let (id, table) = (self.id_column(name)?, identifier(name));
        let sql = format!("SELECT {id} FROM {table} WHERE stub = '{RECOVERY_STUB}'");
        Ok(self.scalar(&sql)?.unwrap_or(0))
    }
}
