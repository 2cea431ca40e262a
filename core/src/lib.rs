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
//! The Cargo features `redis`, `mysql`, `postgres` and `kubernetes`, all on by default, add the stores.

#![deny(unsafe_code)]
#![cfg_attr(
    not(all(feature = "redis", feature = "mysql", feature = "postgres")),
    allow(dead_code, reason = "parts of the store layer serve a single client")
)]

// Each module uses only those above it.
use uniflake_format::{self as format, error, hash, time};
use uniflake_protocol as protocol;

#[allow(unsafe_code)]
mod os;
mod warning;

mod clock;
mod entropy;
mod forms;

mod fake;
mod settings;

mod store;

mod state;

mod counter;
mod snowflake;

mod sql;
mod waiters;

use std::fmt::Display;
use std::time::SystemTime;

pub use counter::{CounterSpec, DailyCounter, IdCounter, create_counter};
pub use error::{Error, ErrorKind, ErrorReason, Result};
pub use format::cipher::IdCipher;
pub use format::layout::{Decoded, Field, Layout};
pub use format::public::PublicIds;
pub use format::stamps::time_of;
pub use format::text::{MAX_BATCH, from_base32, parse_id, to_base32};
pub use forms::{object_id, uuid4, uuid7};
pub use settings::Settings;
pub use snowflake::{Backfill, IdGenerator, NodeSource, Status, configure};
pub use store::{
    CounterInfo, CounterMode, NodeLease, StoreAdmin, StoreReport, init_store, recover_store,
    store_ddl,
};
pub use time::parse_time;

/// What this project's own bindings and command need besides. It may change in any release.
#[doc(hidden)]
pub mod internal {
    /// SQL for users' own databases.
    pub mod sql {
        pub use crate::sql::*;
    }

    pub use crate::error::{guard, quoted};
    pub use crate::fake::{FakeScope, begin_fake, end_fake, is_faking, set_fake_time};
    pub use crate::format::cipher::key_from_hex;
    pub use crate::format::daily::daily_text;
    pub use crate::format::layout::{Part, decode_column};
    pub use crate::format::stamps::unix_us_of;
    pub use crate::format::text::{base32_digits, batch_size, parse_key, parse_number};
    pub use crate::forms::{uuid4_digits, uuid7_digits};
    pub use crate::os::interruptible;
    pub use crate::protocol::lease::parse_nodes;
    pub use crate::settings::{
        CONFIGURED_VARIABLE, DATABASE_VARIABLE, DEFAULT_FILE, Name, SETTINGS, Setting, Type,
        VARIABLES, Value, Values, has_password, parse_file, resolve, set_value, set_variable,
    };
    pub use crate::snowflake::{
        Config, change_count, defer, defer_unless_open, diagnose, fill_with_ids, next_spaced_id,
        prepare_store, reconfigure, set_database, unopened,
    };
    pub use crate::state::{Header, check_origin, origin};
    pub use crate::store::{omit_warnings_of_errors, refill_in_background, without_patience};
    pub use crate::time::{Zone, format_time, from_unix_ms, system_time, unix_ms};
    pub use crate::waiters::{IdSource, Waiters};
    pub use crate::warning::{has_warning, queue_warnings, take_over_process, take_warning};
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

/// An ID from the default generator, with `value` in its layout's `@` field. See
/// [`IdGenerator::next_id_for`].
#[inline]
pub fn next_id_for(value: u64) -> Result<u64> {
    IdGenerator::global().next_id_for(value)
}

/// [`next_ids`] with `value` in the layout's `@` field.
pub fn next_ids_for(value: u64, count: usize) -> Result<Vec<u64>> {
    IdGenerator::global().next_ids_for(value, count)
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

/// The inverse of [`decode`]. It promises no uniqueness: [`Backfill`] does that for past times.
///
/// `node` is a number, or named parts such as `"datacenter=1,worker=2"`. Under a layout with a
/// field like `@shard:6`, that field is one of the parts.
///
/// ```
/// let time = uniflake::parse_time("2016-04-30T11:18:25.796Z")?;
/// assert_eq!(uniflake::compose(time, 32, 7, Some(&"discord".parse()?))?, 175928847299117063);
/// # Ok::<(), uniflake::Error>(())
/// ```
pub fn compose(
    time: SystemTime,
    node: impl Display,
    sequence: u64,
    layout: Option<&Layout>,
) -> Result<u64> {
    or_default(layout)?.compose(time::unix_ms(time), &node.to_string(), sequence)
}

/// An ID as digits that start with its date and time in the zone `tz`, as `YYYYMMDDhhmmss`. The
/// zone is a name like `Asia/Shanghai`, an offset like `+08:00`, or `UTC`.
///
/// ```
/// let discord = "discord".parse()?;
/// let text = uniflake::to_dated(175928847299117063, "Asia/Shanghai", Some(&discord))?;
/// assert_eq!(text, "201604301918257960131079");
/// assert_eq!(uniflake::from_dated(&text, "Asia/Shanghai", Some(&discord))?, 175928847299117063);
/// # Ok::<(), uniflake::Error>(())
/// ```
pub fn to_dated(id: u64, tz: &str, layout: Option<&Layout>) -> Result<String> {
    time::Zone::parse(tz)?.to_dated(&or_default(layout)?, id)
}

/// The inverse of [`to_dated`], given the same zone and layout. Hyphens and spaces are ignored.
pub fn from_dated(text: &str, tz: &str, layout: Option<&Layout>) -> Result<u64> {
    time::Zone::parse(tz)?.from_dated(&or_default(layout)?, text)
}
