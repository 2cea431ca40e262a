//! [`IdCounter`]: small increasing integers from a database.

mod create;
mod daily;
mod days;
mod direct;
mod server;
mod shared;

use std::sync::Arc;

pub use create::{CounterSpec, create_counter};
pub use daily::DailyCounter;
use days::Days;
use direct::Direct;
use server::Server;
use shared::SharedBlocks;

use crate::error::{Result, bail};
use crate::fake::{is_anyone_faking, is_faking, with_fake};
use crate::format::text::batch_size;
use crate::os::ForkSafe;
use crate::settings::{Name, Settings};
use crate::state::StateDir;
use crate::store::CounterMode;
use crate::time::Zone;

/// How many counters that nobody refers to stay open.
const MAX_IDLE: usize = 64;

/// The process's open counters, so that making one for each request costs no file or connection.
static OPEN: ForkSafe<Vec<(Config, Kind)>> = ForkSafe::new(Vec::new());

#[derive(Clone, PartialEq, Eq)]
struct Config {
    servers: Vec<Server>,
    /// For a daily counter.
    days: Option<Days>,
    dir: StateDir,
}

impl Config {
    fn resolve(Given { name, mode, zone, settings }: &Given) -> Result<Self> {
        let values = settings.resolve()?;
        let servers = Server::list(name, *mode, &values)?;
        let days = match zone {
            Some(zone) => {
                Some(Days { zone: zone.clone(), skew_ms: values.number(Name::MaxSkewMs)? })
            }
            None => None,
        };
        Ok(Self { servers, days, dir: StateDir::resolve_for_store(&values)? })
    }
}

#[derive(Clone)]
enum Kind {
    Blocks(Arc<SharedBlocks>),
    Direct(Arc<Direct>),
}

impl Kind {
    fn open(given: &Given) -> Result<Self> {
        let config = Config::resolve(given)?;
        if let Some((_, kind)) = OPEN.lock().iter().find(|(known, _)| *known == config) {
            return Ok(kind.clone());
        }
        // Opening may block, so the lock is not held. If two threads both open the counter, they share
        // its state file as safely as two processes do.
        let kind = match given.mode {
            CounterMode::Block if config.days.is_none() => {
                Self::Blocks(SharedBlocks::open(&config.servers[0], &config.dir)?)
            }
            _ => Self::Direct(Arc::new(Direct::open(&config)?)),
        };
        let mut open = OPEN.lock();
        if open.len() >= MAX_IDLE {
            open.retain(|(_, kind)| !kind.is_idle());
        }
        open.push((config, kind.clone()));
        Ok(kind)
    }

    fn is_idle(&self) -> bool {
        match self {
            Self::Blocks(blocks) => Arc::strong_count(blocks) == 1,
            Self::Direct(direct) => Arc::strong_count(direct) == 1,
        }
    }
}

/// Small increasing integers from a counter that [`create_counter`] has set up. It is cheap to
/// make, clone and share between threads, and keeps working in a forked child.
///
/// ```no_run
/// let orders = uniflake::IdCounter::new("postgres://app@db/shop", "orders")?;
/// let number = orders.next_id()?;
/// # Ok::<(), uniflake::Error>(())
/// ```
#[derive(Clone)]
pub struct IdCounter {
    given: Arc<Given>,
    /// `None` for a counter that was made while IDs were fake.
    kind: Option<Kind>,
}

/// A counter as its caller described it.
struct Given {
    name: String,
    mode: CounterMode,
    /// For a daily counter.
    zone: Option<Zone>,
    settings: Settings,
}

impl IdCounter {
    /// A counter that takes its IDs in blocks. The store is first called for the first ID.
    pub fn new(store: &str, name: &str) -> Result<Self> {
        Self::with_settings(name, CounterMode::Block, &Settings::new().store(store))
    }

    /// A counter of any mode, using the settings `store`, `state_dir` and `store_timeout_ms`.
    /// For several servers, `store` holds their URLs with spaces between.
    pub fn with_settings(name: &str, mode: CounterMode, settings: &Settings) -> Result<Self> {
        Self::of(name, mode, None, settings)
    }

    fn of(name: &str, mode: CounterMode, zone: Option<Zone>, settings: &Settings) -> Result<Self> {
        let given = Arc::new(Given { name: name.into(), mode, zone, settings: settings.clone() });
        let kind = (!is_faking()).then(|| Kind::open(&given)).transpose()?;
        Ok(Self { given, kind })
    }

    /// The next number.
    #[inline]
    pub fn next_id(&self) -> Result<u64> {
        self.try_next_id().map_or_else(|| self.wait_for_id(), Ok)
    }

    /// [`Self::next_id`] if that needs no call to the store.
    ///
    /// For event loops: on `None`, call `next_id` on a thread that may block.
    #[inline]
    pub fn try_next_id(&self) -> Option<u64> {
        match &self.kind {
            Some(Kind::Blocks(blocks)) if !is_anyone_faking() => blocks.try_next_id(),
            _ => None,
        }
    }

    /// The same for all handles on one open counter.
    pub(crate) fn address(&self) -> usize {
        match &self.kind {
            Some(Kind::Blocks(blocks)) => Arc::as_ptr(blocks).addr(),
            Some(Kind::Direct(direct)) => Arc::as_ptr(direct).addr(),
            None => Arc::as_ptr(&self.given).addr(),
        }
    }

    #[cold]
    fn wait_for_id(&self) -> Result<u64> {
        match self.next_ids(1)?[..] {
            [id] => Ok(id),
            _ => bail!(Internal, "the counter gave no ID"),
        }
    }

    /// `count` numbers, at most [`MAX_BATCH`](crate::MAX_BATCH), or 1,000 from a ticket table.
    pub fn next_ids(&self, count: usize) -> Result<Vec<u64>> {
        let count = batch_size(count as i128)?;
        let Given { name, zone, .. } = &*self.given;
        if let Some(ids) = with_fake(|fake| fake.count(name, zone.as_ref(), count)) {
            return ids;
        }
        match self.kind.clone().map_or_else(|| Kind::open(&self.given), Ok)? {
            Kind::Blocks(blocks) => blocks.next_ids(count),
            Kind::Direct(direct) => direct.next_ids(count),
        }
    }
}

impl std::fmt::Debug for IdCounter {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("IdCounter").field("name", &self.given.name).finish_non_exhaustive()
    }
}
