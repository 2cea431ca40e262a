//! An open stream: the real file, table, clock and store under the protocol.

use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use arc_swap::ArcSwapOption;

use super::directory::StreamDirectory;
use super::node_choice::{NodeChoice, RANDOM};
use super::outage::{self, Recorder};
use super::table::NodeTable;
use super::{Config, migration};
use crate::clock::{now_ms, now_us};
use crate::entropy::random;
use crate::error::{Result, bail};
use crate::os::{self, Freshness};
use crate::protocol::refill::Refill;
use crate::protocol::stream::open::{self, Directory};
use crate::protocol::stream::table::{Row, Table};
use crate::protocol::stream::{Rules, Source, Start, Stream, StreamFile, Word, draw};
use crate::protocol::{Atomic, FileIdentity, StateAccess, Words, lease};
use crate::state::StateFile;
use crate::store::{Store, StoreClient};
use crate::time::format_time;
use crate::warning::warn_once;

const OPEN_TRIES: u32 = 16;

/// It holds a mapping, but no descriptor and no lock, so keeping one is harmless.
pub(super) struct OpenStream {
    pub config: Config,
    /// The stream of short uniqids that goes with this one, once it has been used.
    pub uniqids: ArcSwapOption<Self>,
    file: StateFile,
    start: Start,
    table: NodeTable,
    freshness: Freshness,
    has_looked_around: AtomicBool,
    client: Option<StoreClient>,
    this: Weak<Self>,
}

impl OpenStream {
    /// `former` is what the process has used so far for the same settings.
    pub fn open(config: &Config, former: Option<&Self>) -> Result<Arc<Self>> {
        let (rules, key) = (&config.rules, config.rules.key());
        if !rules.has_shares {
            migration::run(&config.dir, rules)?;
        }
        let (dir, name) = (StreamDirectory::new(&config.dir, &key), config.stream_name());
        let attempt = |_| open::open(&dir, rules, &name, former.map(|it| &it.file)).transpose();
        let Some((file, mut start)) = (0..OPEN_TRIES).find_map(attempt).transpose()? else {
            bail!(State, "the state files in {} keep being replaced", config.dir.path().display());
        };
        if file.word(Word::Ceiling).get() == 0 {
            config.check_epoch(now_ms())?;
        }
        start.floor = start.floor.max(config.floor);
        let client = match (&config.node, rules.source) {
            (NodeChoice::Leased(store), Source::Leased(terms)) => {
                Some(StoreClient::new(store.clone(), terms.timeout_ms))
            }
            _ => None,
        };
        let stream = Arc::new_cyclic(|this| Self {
            config: config.clone(),
            uniqids: None.into(),
            file,
            start,
            table: NodeTable::new(&config.dir, &key),
            freshness: Freshness::new(),
            has_looked_around: false.into(),
            client,
            this: this.clone(),
        });
        stream.warn_of_order();
        // Root may give up its privileges before the first uniqid, and could open no file then.
        if os::user() == 0 && !rules.has_shares {
            stream.uniqids.store(config.for_uniqids().and_then(|it| Self::open(&it, None)).ok());
        }
        Ok(stream)
    }

    fn warn_of_order(&self) {
        if let Some(tick) = self.start.out_of_reach {
            warn_once!(
                "IDs from other settings in {} have reached {}, further ahead than a lease can go, \
                 so the leased IDs start from the clock and sort before them; run `uniflake doctor` \
                 with those settings",
                self.config.dir.path().display(),
                format_time(self.config.geometry().time_of(tick))
            );
        }
    }

    /// A process that lacks the settings of its neighbours has probably lost them on the way. This
    /// waits for the first permit, since a framework may bring a store after the stream is opened.
    fn warn_of_neighbours(&self) {
        let has_configured_neighbour = || {
            let key = self.config.rules.key();
            let dir = StreamDirectory::new(&self.config.dir, &key);
            let siblings = dir.list().unwrap_or_default().into_iter().map(|name| name.stream);
            let mut streams = siblings.chain(self.table.streams_of_other_users());
            streams.any(|stream| stream.contains("-lead") && !stream.starts_with(RANDOM))
        };
        if self.config.node == (NodeChoice::Random { is_asked: false })
            && !self.has_looked_around.swap(true, Relaxed)
            && has_configured_neighbour()
        {
            warn_once!(
                "this process has a random node, while others on this machine have a set node or a \
                 store; its IDs could equal another machine's. A cron job gets \
                 neither an application's variables nor its configure() call, so put the setting in \
                 /etc/uniflake.toml (`uniflake setup`), or set UNIFLAKE_NODE=random if this is meant"
            );
        }
    }

    /// The ordinary call: no lock, no allocation and no system call.
    #[inline]
    pub fn try_next_id(&self) -> Option<u64> {
        match self.freshness.expired() {
            None => draw::in_open_tick(self).or_else(|| self.try_by_clock(None)),
            cycles => self.try_by_clock(cycles),
        }
    }

    #[inline(never)]
    fn try_by_clock(&self, cycles: Option<u64>) -> Option<u64> {
        let now_us = now_us();
        let run = draw::at_once(self, 1, now_us)?;
        if let Some(cycles) = cycles {
            self.freshness.renew(cycles, || self.config.geometry().left_of_tick_us(now_us));
        }
        Some(run.first)
    }

    pub fn path(&self) -> &Path {
        self.file.path()
    }

    pub fn last_store_error(&self) -> Option<String> {
        self.client.as_ref()?.last_error()
    }
}

impl Words for OpenStream {
    type Atomic = AtomicU64;

    #[inline]
    fn word_at(&self, index: usize) -> &AtomicU64 {
        self.file.word_at(index)
    }
}

impl StreamFile for OpenStream {
    fn identity(&self) -> FileIdentity {
        self.file.identity()
    }

    fn sync(&self) -> Result<()> {
        self.file.sync()
    }

    fn is_in_place(&self) -> bool {
        self.file.is_in_place()
    }
}

impl StateAccess for OpenStream {
    fn now_us(&self) -> u64 {
        now_us()
    }

    fn sleep_us(&self, us: u64) -> Result<()> {
        os::sleep_us(us)
    }

    fn refill(&self, refill: Refill) -> Result<()> {
        let (Some(client), Some(this)) = (&self.client, self.this.upgrade()) else {
            bail!(Internal, "a lease was wanted without a store");
        };
        let recorder = Arc::new(Recorder::new(Arc::clone(&this)));
        client.send_observed(recorder, refill.wait_ms, move |endpoint, timeout| {
            let obtain = |mut store: Box<dyn Store>| {
                lease::obtain(&*this, &mut *store, refill.need, random()?)
            };
            let store_id = endpoint
                .connect(timeout)
                .and_then(obtain)
                .map_err(|error| endpoint.if_denied(error));
            refill.finish(&*this);
            store_id.map(|id| outage::store_id(&*this).set(id))
        })
    }

    fn recent_failure(&self) -> Result<()> {
        self.client.as_ref().map_or(Ok(()), StoreClient::recent_failure)
    }
}

impl Stream for OpenStream {
    #[inline]
    fn rules(&self) -> &Rules {
        &self.config.rules
    }

    #[inline]
    fn start(&self) -> &Start {
        &self.start
    }

    fn write_row(&self, node: u64, holder: u64, end_ms: u64) -> Result<()> {
        self.warn_of_neighbours();
        self.table.write(node, holder, &self.config.stream_name(), end_ms)
    }

    fn read_table(&self, node: u64) -> Result<Table> {
        self.table.read(node, self.holder())
    }

    fn describe(&self, node: u64, row: Option<&Row>) -> String {
        let pattern = row.map_or(String::new(), |row| format!("/{:016x}.*", row.holder));
        format!("{}{pattern}", self.table.path(node).display())
    }
}
