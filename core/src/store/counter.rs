//! What all stores agree on about counters.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use super::endpoint::{Endpoint, Engine};
use crate::error::{Error, ErrorReason, Result, bail, error, quoted};
use crate::format::text::digits;
use crate::hash::fingerprint;

pub(crate) const MAX_ID: u64 = i64::MAX as u64;
/// MySQL's limit for `auto_increment_increment`.
const MAX_STRIDE: u64 = 65_535;

/// Starts the name of a row that records a recovery. Such rows lie among the block counters, so
/// that they need no table or grant of their own. No counter's name can hold the tab.
const RECOVERY_PREFIX: &str = "uniflake recovered\t";

/// Keeps counters.
pub(crate) trait CounterStore {
    /// The block counter `name` if it exists, or all of them.
    fn counters(&mut self, name: Option<&str>) -> Result<Vec<CounterRow>>;
    /// False if it exists.
    fn create_blocks(&mut self, name: &str, start: u64, step: u64) -> Result<bool>;
    /// Adds to a block counter and returns the sum, unless that would pass [`MAX_ID`].
    fn add(&mut self, name: &str, amount: u64) -> Result<Option<u64>>;

    /// Sets a block counter's `max_id` to at least `max_id`.
    fn raise(&mut self, _name: &str, _max_id: u64) -> Result<()> {
        bail!(Config, "this store has no counters to recover")
    }
    /// The server's clock, in milliseconds since 1970.
    fn now_ms(&mut self) -> Result<u64> {
        bail!(Config, "this store has no counters")
    }
    /// Text that tells this run of this server, and its table of block counters, from every other.
    /// It is the same under each host name.
    fn counter_home(&mut self) -> Result<Option<String>> {
        Ok(None)
    }
    /// Waits up to `limit` until `count` replicas have this connection's writes, and fails if not.
    fn wait_for_replicas(&mut self, _count: u64, _limit: Duration) -> Result<()> {
        bail!(Config, "this store cannot wait for replicas; remove the option replicas")
    }

    /// Fails unless `replicas` replicas get this connection's writes, within a call's `timeout`.
    fn confirm(&mut self, replicas: u64, timeout: Duration) -> Result<()> {
        // A call may be made twice, and should still end with this error rather than a timeout.
        let limit = (timeout / 3).max(Duration::from_millis(1));
        if replicas == 0 { Ok(()) } else { self.wait_for_replicas(replicas, limit) }
    }
    /// Moves a block counter past the ID `past`, and then records that.
    fn recover_blocks(&mut self, name: &str, past: u64) -> Result<()> {
        // The row's own spelling, since an existing table may ignore case.
        let row = self.counters(Some(name))?.pop().ok_or_else(|| unknown_counter(name))?;
        self.raise(&row.name, past + 1)?;
        self.record_recovery(&row.name, past)
    }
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

/// The answer to [`CounterStore::counters`]: a list of all counters leaves the recoveries out.
pub(crate) fn listed(name: Option<&str>, mut rows: Vec<CounterRow>) -> Vec<CounterRow> {
    rows.retain(|row| name.is_some() || !row.name.starts_with(RECOVERY_PREFIX));
    rows
}

pub(crate) fn too_few_replicas(have: u64, count: u64) -> Error {
    error!(
        Store,
        "{have} of the {count} replicas that the URL asks for confirmed the write in time, so a \
         failover could repeat its IDs; bring the replicas back, or lower the option replicas"
    )
}

/// How a counter is kept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum CounterMode {
    /// Each machine takes a block at a time, as in Meituan's Leaf. On any store.
    #[default]
    Block,
    /// One `REPLACE INTO` for each ID, as at Flickr. On MySQL; the name is the table's.
    Ticket,
    /// One `INCRBY` for each call. On Redis; the name is the key.
    Incr,
}

impl FromStr for CounterMode {
    type Err = Error;

    /// `block`, `ticket` or `incr`.
    fn from_str(text: &str) -> Result<Self> {
        match text {
            "block" => Ok(Self::Block),
            "ticket" => Ok(Self::Ticket),
            "incr" => Ok(Self::Incr),
            _ => bail!(Config, "a counter's mode is block, ticket or incr, not {}", quoted(text)),
        }
    }
}

impl CounterMode {
    /// Checks that a counter of this mode can have this name on these servers.
    pub(crate) fn check(self, name: &str, servers: &[Endpoint]) -> Result<()> {
        let (engine, max_chars) = match self {
            Self::Block => (None, 128),
            Self::Ticket => (Some(Engine::Mysql), 64),
            Self::Incr => (Some(Engine::Redis), 128),
        };
        // MySQL ignores a name's trailing spaces, and the other stores do not.
        if !(1..=max_chars).contains(&name.chars().count())
            || name.contains(char::is_control)
            || name.ends_with(' ')
        {
            bail!(
                InvalidInput,
                "a counter's name has 1 to {max_chars} characters, with no control character and no space at the end, not {}",
                quoted(name)
            );
        }
        let Some(engine) = engine else {
            if servers.len() > 1 || servers[0].numbering.is_some() {
                bail!(
                    Config,
                    "a block counter has one server; for several, use the mode ticket or incr"
                );
            }
            return Ok(());
        };
        if servers.iter().any(|server| server.engine != engine) {
            bail!(Config, "this mode of counter needs {} servers", engine.name());
        }
        for (at, server) in servers.iter().enumerate() {
            for earlier in &servers[..at] {
                match (earlier.numbering, server.numbering) {
                    _ if earlier.address() == server.address() => {
                        bail!(Config, "{server} is listed twice")
                    }
                    (Some(one), Some(other))
                        if one.stride == other.stride && one.offset != other.offset => {}
                    _ => bail!(
                        Config,
                        "the IDs of {earlier} and {server} would overlap; give each server the same stride \
                         and its own offset, like ?stride=2&offset=1 and ?stride=2&offset=2"
                    ),
                }
            }
        }
        Ok(())
    }
}

/// The IDs that are one server's own: `offset`, `offset + stride`, and so on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stride {
    pub stride: u64,
    pub offset: u64,
}

impl Stride {
    pub const ALL: Self = Self { stride: 1, offset: 1 };
    const PREFIX: &str = "uniflake v1 ";

    pub fn from_options(offset: Option<u64>, stride: Option<u64>) -> Result<Option<Self>> {
        match (offset, stride) {
            (None, None) => Ok(None),
            (Some(offset), Some(stride @ ..=MAX_STRIDE)) if (1..=stride).contains(&offset) => {
                Ok(Some(Self { stride, offset }))
            }
            _ => bail!(
                Config,
                "a server takes a stride of 1 to {MAX_STRIDE} together with an offset from 1 to the \
                 stride; any other offset would overlap"
            ),
        }
    }

    /// Its first ID that is `start` or more.
    pub fn first_from(self, start: u64) -> u64 {
        start + (self.offset + self.stride - start % self.stride) % self.stride
    }

    /// What a counter's server keeps, so that a client with another idea of it is refused.
    pub fn record(self) -> String {
        format!("{}{self}", Self::PREFIX)
    }

    /// The inverse of [`Self::record`].
    pub fn from_record(record: &str) -> Option<Self> {
        let numbers = record.strip_prefix(Self::PREFIX)?.strip_prefix("stride=")?;
        let (stride, offset) = numbers.split_once("&offset=")?;
        Self::from_options(Some(digits(offset)?), Some(digits(stride)?)).ok()?
    }

    pub fn check_record(self, name: &str, record: &str) -> Result<()> {
        if record.starts_with("uniflake v") && record != self.record() {
            let recorded = quoted(record.strip_prefix(Self::PREFIX).unwrap_or(record));
            bail!(
                Config,
                "the counter {} was created with {recorded}, but is used with {self}",
                quoted(name)
            );
        }
        Ok(())
    }

    /// Checks an ID that a server has given.
    pub fn check_id(self, name: &str, id: i128) -> Result<u64> {
        if id > MAX_ID.into() {
            return Err(counter_ran_out(name));
        }
        if id < 1 {
            bail!(Store, "the counter {} gave {id}, which is not a positive ID", quoted(name));
        }
        if self.first_from(id as u64) != id as u64 {
            bail!(
                Config,
                "the counter {} gave {id}, which does not belong to {self}",
                quoted(name)
            );
        }
        Ok(id as u64)
    }
}

impl fmt::Display for Stride {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "stride={}&offset={}", self.stride, self.offset)
    }
}

/// A block counter, as in Leaf's table.
pub(crate) struct CounterRow {
    pub name: String,
    /// The first ID that no block holds yet.
    pub max_id: i64,
    pub step: i64,
}

impl CounterRow {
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

pub(crate) fn unknown_counter(name: &str) -> Error {
    error!(
        Store,
        "there is no counter {} of this mode; if it is new, run create_counter (`uniflake counter \
         create`); if the store has lost it, give that a start past every ID in use",
        quoted(name)
    )
    .because(ErrorReason::Missing)
}

pub(crate) fn counter_ran_out(name: &str) -> Error {
    error!(Exhausted, "the counter {} has reached 2^63 - 1, the largest ID", quoted(name))
}
