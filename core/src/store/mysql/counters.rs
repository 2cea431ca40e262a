//! Counters in MySQL.

use std::time::Duration;

use super::{Mysql, Row, failed, literal, value};
use crate::error::{Result, bail};
use crate::protocol::MAX_ID;
use crate::protocol::counter::{CounterRow, CounterStore, DatabaseCopy};
use crate::store::counter::{listed, too_few_replicas};
use crate::store::ddl::MYSQL_BLOCKS;

impl CounterStore for Mysql {
    fn counters(&mut self, name: Option<&str>) -> Result<Vec<CounterRow>> {
        let only =
            name.map(|name| format!(" WHERE biz_tag = {}", literal(name))).unwrap_or_default();
        let rows = self.rows(&format!("SELECT biz_tag, max_id, step FROM leaf_alloc{only}"))?;
        let read = |row: &Row| {
            Ok(CounterRow { name: value(row, 0)?, max_id: value(row, 1)?, step: value(row, 2)? })
        };
        Ok(listed(name, rows.iter().map(read).collect::<Result<_>>()?))
    }

    fn create_blocks(&mut self, name: &str, start: u64, step: u64) -> Result<bool> {
        let name = literal(name);
        let sql = format!(
            "INSERT INTO leaf_alloc (biz_tag, max_id, step) VALUES ({name}, {start}, {step})"
        );
        self.insert(MYSQL_BLOCKS, &sql)
    }

    fn add(&mut self, name: &str, amount: u64) -> Result<Option<u64>> {
        // LAST_INSERT_ID(x) puts the sum in this statement's own reply.
        let sql = format!(
            "UPDATE leaf_alloc SET max_id = LAST_INSERT_ID(max_id + {amount}) \
             WHERE biz_tag = {} AND max_id BETWEEN 0 AND {}",
            literal(name),
            MAX_ID - amount
        );
        let reply = self.link.query(&sql).map_err(failed)?;
        Ok((reply.affected_rows > 0).then_some(reply.insert_id))
    }

    fn raise(&mut self, name: &str, max_id: u64) -> Result<()> {
        let name = literal(name);
        let sql = format!(
            "UPDATE leaf_alloc SET max_id = {max_id} WHERE biz_tag = {name} AND max_id < {max_id}"
        );
        self.write(&sql).map(drop)
    }

    fn now_ms(&mut self) -> Result<u64> {
        Ok(self.server()?.now_ms)
    }

    fn copy(&mut self, _: Option<&str>) -> Result<DatabaseCopy> {
        let server = self.server()?;
        let (id, run, is_synced) = (server.id | 1, server.run | 1, server.is_synced);
        Ok(DatabaseCopy { id, run, is_synced, ..DatabaseCopy::default() })
    }

    fn record(&mut self, key: &str) -> Result<Option<String>> {
        self.scalar(&format!("SELECT description FROM leaf_alloc WHERE biz_tag = {}", literal(key)))
    }

    fn swap_record(&mut self, key: &str, from: Option<&str>, to: &str) -> Result<bool> {
        let (key, to) = (literal(key), literal(to));
        match from.map(literal) {
            Some(from) => self.write(&format!(
                "UPDATE leaf_alloc SET description = {to} WHERE biz_tag = {key} AND description = {from}"
            )),
            None => self.insert(
                MYSQL_BLOCKS,
                &format!("INSERT INTO leaf_alloc (biz_tag, max_id, step, description) VALUES ({key}, 1, 1, {to})"),
            ),
        }
    }

    fn create_direct(&mut self, name: &str, start: u64) -> Result<bool> {
        self.create_tickets(name, start)
    }

    fn draw(&mut self, name: &str, _want: u64) -> Result<Vec<u64>> {
        Ok(vec![self.draw_ticket(name)?])
    }

    fn recover_direct(&mut self, name: &str, past: u64) -> Result<()> {
        self.recover_tickets(name, past)
    }

    fn direct_recovered_past(&mut self, name: &str) -> Result<u64> {
        self.tickets_recovered_past(name)
    }

    /// Under semi-synchronous replication the commit has waited already. This checks that the server
    /// did not time out and go on without its replicas.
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
