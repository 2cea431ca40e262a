//! What a store knows about counters.

use std::time::Duration;

use super::DatabaseCopy;
use uniflake_format::error::{Error, ErrorReason, Result, bail, error, quoted};
use uniflake_format::hash::fingerprint;

/// Starts the name of a row that records a recovery. Such rows lie among the block counters, so
/// that they need no table or grant of their own. No counter's name can hold the tab.
const RECOVERY_PREFIX: &str = "uniflake recovered\t";

/// Keeps counters.
pub trait CounterStore {
    /// The block counter `name` if it exists, or all of them.
    fn counters(&mut self, name: Option<&str>) -> Result<Vec<CounterRow>>;
    /// False if it exists.
    fn create_blocks(&mut self, name: &str, start: u64, step: u64) -> Result<bool>;
    /// Adds to a block counter and returns the sum, unless that would pass 2^63 - 1.
    fn add(&mut self, name: &str, amount: u64) -> Result<Option<u64>>;

    /// Sets a block counter's `max_id` to at least `max_id`.
    fn raise(&mut self, _name: &str, _max_id: u64) -> Result<()> {
        bail!(Config, "this store has no counters to recover")
    }
    /// The server's clock, in milliseconds since 1970.
    fn now_ms(&mut self) -> Result<u64> {
        bail!(Config, "this store has no counters")
    }
    /// The copy of the database that holds the block counters, or else the direct counter `name`.
    fn copy(&mut self, _name: Option<&str>) -> Result<DatabaseCopy> {
        bail!(Config, "this store has no counters")
    }
    /// The text of a counter's record, which lies among the block counters.
    fn record(&mut self, _key: &str) -> Result<Option<String>> {
        Ok(None)
    }
    /// Writes that text if it is still `from`, or still missing.
    fn swap_record(&mut self, _key: &str, _from: Option<&str>, _to: &str) -> Result<bool> {
        bail!(Config, "this store has no counters")
    }
    /// Waits up to `limit` until `count` replicas have this connection's writes, and fails if not.
    fn wait_for_replicas(&mut self, _count: u64, _limit: Duration) -> Result<()> {
        bail!(Config, "this store cannot wait for replicas; remove the option replicas")
    }

    /// A block counter's name as its row spells it, since an existing table may ignore case.
    fn spelling(&mut self, name: &str) -> Result<String> {
        Ok(self.counters(Some(name))?.pop().ok_or_else(|| unknown_counter(name))?.name)
    }
    /// Fails unless `replicas` replicas get this connection's writes, within a call's `timeout`.
    fn confirm(&mut self, replicas: u64, timeout: Duration) -> Result<()> {
        // A call may be made twice, and should still end with this error rather than a timeout.
        let limit = (timeout / 3).max(Duration::from_millis(1));
        if replicas == 0 { Ok(()) } else { self.wait_for_replicas(replicas, limit) }
    }
    /// Moves a block counter past the ID `past`, and then records that.
    fn recover_blocks(&mut self, name: &str, past: u64) -> Result<()> {
        self.raise(name, past + 1)?;
        self.record_recovery(name, past)
    }
    /// Records that a counter has been recovered past the ID `past`.
    fn record_recovery(&mut self, name: &str, past: u64) -> Result<()> {
        let record = recovery_row(name);
        self.create_blocks(&record, past, 1)?;
        self.raise(&record, past)
    }
    /// The highest ID past which a block counter has been recovered, or 0.
    fn recovered_past(&mut self, name: &str) -> Result<u64> {
        let record = recovery_row(name);
        let row = self.counters(Some(&record))?.into_iter().find(|row| row.name == record);
        Ok(row.map_or(0, |row| row.max_id.max(0) as u64))
    }

    /// Creates a ticket table or a Redis key. False if it exists.
    fn create_direct(&mut self, _name: &str, _start: u64) -> Result<bool> {
        bail!(Config, "this store has only block counters")
    }
    /// One to `want` IDs from a ticket table or a Redis key.
    fn draw(&mut self, _name: &str, _want: u64) -> Result<Vec<u64>> {
        bail!(Config, "this store has only block counters")
    }
    /// Moves a ticket table or a Redis key past the ID `past`, and records that.
    fn recover_direct(&mut self, _name: &str, _past: u64) -> Result<()> {
        bail!(Config, "this store has only block counters")
    }
    /// The highest ID past which a ticket table or a Redis key has been recovered, or 0.
    fn direct_recovered_past(&mut self, _name: &str) -> Result<u64> {
        bail!(Config, "this store has only block counters")
    }
}

fn recovery_row(name: &str) -> String {
    format!("{RECOVERY_PREFIX}{:016x}", fingerprint(name))
}

/// A block counter, as in Leaf's table.
pub struct CounterRow {
    /// Its name.
    pub name: String,
    /// The first ID that no block holds yet.
    pub max_id: i64,
    /// Its smallest block.
    pub step: i64,
}

impl CounterRow {
    /// The row, unless its numbers cannot be a counter's.
    pub fn checked(self) -> Result<Self> {
        let Self { name, max_id, step } = &self;
        if *max_id < 0 || *step < 1 {
            bail!(
                Store,
                "the counter {} has max_id {max_id} and step {step}; both must be positive",
                quoted(name)
            );
        }
        Ok(self)
    }
}

/// The error for a counter that the store does not have.
pub fn unknown_counter(name: &str) -> Error {
    error!(
        Store,
        "there is no counter {} of this mode; if it is new, run create_counter (`uniflake counter \
         create`); if the store has lost it, give that a start past every ID in use",
        quoted(name)
    )
    .because(ErrorReason::Missing)
}

/// The error for a counter that has no IDs left.
pub fn counter_ran_out(name: &str) -> Error {
    error!(Exhausted, "the counter {} has reached 2^63 - 1, the largest ID", quoted(name))
}
