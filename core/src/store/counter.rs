//! What all stores agree on about counters.

use std::fmt;
use std::str::FromStr;

use super::endpoint::{Endpoint, Engine};
use crate::error::{Error, ErrorReason, Result, bail, error, quoted};

pub(crate) const MAX_ID: u64 = i64::MAX as u64;
/// MySQL's limit for `auto_increment_increment`.
const MAX_STRIDE: u64 = 65_535;

/// Keeps counters.
pub(crate) trait CounterStore {
    /// The block counter `name` if it exists, or all of them.
    fn counters(&mut self, name: Option<&str>) -> Result<Vec<CounterRow>>;
    /// False if it exists.
    fn create_blocks(&mut self, name: &str, start: u64, step: u64) -> Result<bool>;
    /// Adds to a block counter and returns the sum, unless that would pass [`MAX_ID`].
    fn add(&mut self, name: &str, amount: u64) -> Result<Option<u64>>;

    /// Creates a ticket table or a Redis key. False if it exists.
    fn create_direct(&mut self, _name: &str, _start: u64) -> Result<bool> {
        bail!(Config, "this store has only block counters")
    }
    /// One to `want` IDs from a ticket table or a Redis key.
    fn draw(&mut self, _name: &str, _want: u64) -> Result<Vec<u64>> {
        bail!(Config, "this store has only block counters")
    }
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
            if servers.len() > 1 || servers[0].lane.is_some() {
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
                match (earlier.lane, server.lane) {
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
