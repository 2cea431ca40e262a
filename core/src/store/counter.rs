//! What all stores agree on about counters.

use std::fmt;
use std::str::FromStr;

use super::endpoint::{Endpoint, Engine};
use crate::error::{Error, Result, bail, error, quoted};
use crate::format::text::digits;
use crate::protocol::MAX_ID;
use crate::protocol::counter::{CounterRow, counter_ran_out};

/// MySQL's limit for `auto_increment_increment`.
const MAX_STRIDE: u64 = 65_535;

/// The answer to [`CounterStore::counters`]: a list of all counters leaves out their records
/// and recoveries, whose names have a tab.
pub(crate) fn listed(name: Option<&str>, mut rows: Vec<CounterRow>) -> Vec<CounterRow> {
    rows.retain(|row| name.is_some() || !row.name.contains('\t'));
    rows
}

pub(crate) fn too_few_replicas(have: u64, count: u64) -> Error {
    error!(
        Store,
        "{have} of the {count} replicas that the URL asks for confirmed the write in time, so a \
         failover could repeat its IDs; bring the replicas back, or lower the option replicas"
    )
}

/// For a server that will not say which copy of the database it is.
pub(crate) fn unknown_copy(error: Error) -> Error {
    if error.reason().is_some() {
        return error;
    }
    error.context(
        "a failover could go unnoticed, so give a primary that says which server it is, or add \
         ?durable=true if the database can never lose a write",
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
