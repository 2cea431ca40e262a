//! Snowflake IDs that do not repeat, across threads, processes, restarts and machines.
//!
//! ```
//! # let dir = tempfile::tempdir().unwrap();
//! # uniflake::configure(&uniflake::Settings::new().node("random").state_dir(dir.path()))?;
//! let id = uniflake::next_id()?;
//! assert!(uniflake::next_id()? > id);
//! println!("{id} came from node {}", uniflake::decode(id, None)?.node());
//! # Ok::<(), uniflake::Error>(())
//! ```
//!
//! The free functions use the default generator, which [`configure`] or the `UNIFLAKE_*`
//! environment variables set up. [`IdGenerator`] has the same calls with its own [`Settings`].
//! The Cargo features `redis`, `mysql` and `postgres`, all on by default, add the stores.

#![deny(unsafe_code)]
#![cfg_attr(
    not(all(feature = "redis", feature = "mysql", feature = "postgres")),
    allow(dead_code, reason = "parts of the store layer serve a single client")
)]

// Each module uses only those above it.
mod error;
mod hash;
mod time;

#[allow(unsafe_code)]
mod os;
mod warning;

mod format;
mod settings;

mod store;

mod state;

mod counter;
mod snowflake;

mod waiters;

#[cfg(test)]
mod proof;

use std::time::SystemTime;

pub use counter::{CounterSpec, IdCounter, create_counter};
pub use error::{Error, ErrorKind, ErrorReason, Result};
pub use format::cipher::IdCipher;
pub use format::forms::{object_id, time_of, uuid4, uuid7};
pub use format::layout::{Decoded, Field, Layout};
pub use format::text::{MAX_BATCH, from_base32, parse_id, to_base32};
pub use settings::Settings;
pub use snowflake::{IdGenerator, NodeSource, Status, configure};
pub use store::{
    CounterInfo, CounterMode, NodeLease, StoreAdmin, StoreReport, init_store, recover_store,
    store_ddl,
};
pub use time::parse_time;

/// What this project's own bindings and command need besides. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::error::{guard, quoted};
    pub use crate::format::forms::unix_us_of;
    pub use crate::format::text::{base32_digits, batch_size, parse_number};
    pub use crate::os::interruptible;
    pub use crate::settings::{
        DEFAULT_FILE, Name, SETTINGS, Setting, Type, VARIABLES, Value, Values, parse_file, resolve,
        set_value, set_variable,
    };
    pub use crate::snowflake::{
        Config, defer, defer_unless_open, diagnose, has_claims, reconfigure, release_claims,
        unopened,
    };
    pub use crate::state::check_header;
    pub use crate::store::{
        omit_warnings_of_errors, parse_nodes, refill_in_background, without_patience,
    };
    pub use crate::time::{format_time, from_unix_ms, unix_ms};
    pub use crate::waiters::{IdSource, Waiters};
    pub use crate::warning::{has_warning, queue_warnings, take_warning};
}

/// An ID from the default generator. See [`IdGenerator::next_id`].
#[inline]
pub fn next_id() -> Result<u64> {
    IdGenerator::global().next_id()
}

/// `count` increasing IDs from the default generator, at most [`MAX_BATCH`].
pub fn next_ids(count: usize) -> Result<Vec<u64>> {
    IdGenerator::global().next_ids(count)
}

/// An ID from the default generator in decimal, which is safe in JSON.
pub fn next_string() -> Result<String> {
    IdGenerator::global().next_string()
}

/// An ID from the default generator as 13 sortable characters.
pub fn next_base32() -> Result<String> {
    IdGenerator::global().next_base32()
}

/// PHP's `uniqid()` format from the default generator. See [`IdGenerator::uniqid`].
pub fn uniqid(prefix: &str, more_entropy: bool) -> Result<String> {
    IdGenerator::global().uniqid(prefix, more_entropy)
}

/// What the default generator is doing, and how far its IDs are assured to be unique.
pub fn status() -> Result<Status> {
    IdGenerator::global().status()
}

fn or_default(layout: Option<&Layout>) -> Result<Layout> {
    layout.map_or_else(|| IdGenerator::global().layout(), |layout| Ok(layout.clone()))
}

/// Takes an ID apart, under `layout` or else that of the default generator.
///
/// ```
/// let parts = uniflake::decode(175928847299117063, Some(&"discord".parse()?))?;
/// assert_eq!((parts.unix_ms(), parts.sequence()), (1462015105796, 7));
/// # Ok::<(), uniflake::Error>(())
/// ```
pub fn decode(id: u64, layout: Option<&Layout>) -> Result<Decoded> {
    or_default(layout)?.decode(id)
}

/// The smallest ID of the tick that holds `time`: the lower bound of a range query.
pub fn min_id_at(time: SystemTime, layout: Option<&Layout>) -> Result<u64> {
    Ok(or_default(layout)?.id_range_at(time::unix_ms(time))?.0)
}

/// The largest ID of the tick that holds `time`: the upper bound of a range query.
pub fn max_id_at(time: SystemTime, layout: Option<&Layout>) -> Result<u64> {
    Ok(or_default(layout)?.id_range_at(time::unix_ms(time))?.1)
}
