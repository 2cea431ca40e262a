//! What a block counter runs on: a mapped file, the system's clock and a database.

use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Weak};
use std::time::Duration;

use super::Config;
use super::aliases::{self, Aliases};
use super::replicas::Replicated;
use crate::clock::now_us;
use crate::error::{Result, bail};
use crate::hash::fingerprint;
use crate::os;
use crate::protocol::counter::CounterStore;
use crate::protocol::counter::blocks;
use crate::protocol::refill::Refill;
use crate::protocol::{StateAccess, Words};
use crate::state::{self, Header, StateFile};
use crate::store::StoreClient;

pub(super) struct SharedBlocks {
    file: StateFile,
    subject_hash: u64,
    config: Config,
    client: StoreClient,
    this: Weak<Self>,
}

impl SharedBlocks {
    pub fn open(config: &Config) -> Result<Arc<Self>> {
        let endpoint = config.servers[0].clone();
        // The name is users' text, so the path holds only its hash. On PostgreSQL each user may
        // have a schema, and so a counter, of its own.
        let subject = format!("counter {} {}\n{}", endpoint.address(), endpoint.user, config.name);
        let subject_hash = fingerprint(&subject);
        let file = StateFile::open(
            &config.dir,
            &aliases::file_name(subject_hash),
            &Header::new(1, &subject),
        )?;
        let shared = Arc::new_cyclic(|this| Self {
            file,
            subject_hash,
            config: config.clone(),
            client: StoreClient::new(endpoint, config.timeout_ms),
            this: this.clone(),
        });
        blocks::recover(&*shared, shared.file.identity());
        if !blocks::is_plausible(&*shared) {
            return Err(state::damaged(shared.file.path()));
        }
        Ok(shared)
    }

    #[inline]
    pub fn try_next_id(&self) -> Option<u64> {
        if blocks::history(self).has_loss() {
            return None;
        }
        blocks::attempt(self, 1, true).map(|taken| taken.start)
    }

    pub fn next_ids(self: &Arc<Self>, count: usize) -> Result<Vec<u64>> {
        let mut ids = Vec::with_capacity(count);
        while ids.len() < count {
            let want = (count - ids.len()) as u64;
            let mut taken = blocks::draw(&**self, want, self.config.timeout_ms)?;
            if taken.is_none() {
                let this = Arc::clone(self);
                taken = self.client.call(move |store| {
                    this.at_store(store, |store, name| {
                        blocks::fetch_strict(&*this, store, name, want)
                    })
                })?;
            }
            ids.extend(taken.into_iter().flatten());
        }
        Ok(ids)
    }

    fn fetch(&self, store: &mut dyn CounterStore, need: u64) -> Result<()> {
        // Uniqueness does not depend on the other host names, so a failure here stops nothing.
        let mut aliases = store.counter_home().ok().flatten().and_then(|server| {
            Aliases::join(&self.config, &self.file, self.subject_hash, &server).ok()
        });
        aliases.iter_mut().for_each(Aliases::before_fetch);
        self.at_store(store, |store, name| blocks::fetch(self, store, name, need))?;
        aliases.iter().for_each(Aliases::after_fetch);
        Ok(())
    }

    /// Runs `work` so that it waits for replicas, and so that a loss which it finds reaches the disk.
    fn at_store<T>(
        &self,
        store: &mut dyn CounterStore,
        work: impl FnOnce(&mut dyn CounterStore, &str) -> Result<T>,
    ) -> Result<T> {
        let Config { servers, name, timeout_ms, .. } = &self.config;
        let (replicas, timeout) = (servers[0].replicas, Duration::from_millis(*timeout_ms));
        let result = work(&mut Replicated { store, replicas, timeout }, name);
        if blocks::history(self).has_loss() {
            // The caller is better served by the store's error than by the disk's.
            let _ = self.file.sync();
        }
        result
    }
}

impl Words for SharedBlocks {
    type Atomic = AtomicU64;

    #[inline]
    fn word_at(&self, index: usize) -> &AtomicU64 {
        &self.file.words()[index]
    }
}

impl StateAccess for SharedBlocks {
    fn now_us(&self) -> u64 {
        now_us()
    }

    fn sleep_us(&self, us: u64) -> Result<()> {
        os::sleep_us(us)
    }

    fn refill(&self, refill: Refill) -> Result<()> {
        let Some(this) = self.this.upgrade() else {
            bail!(Internal, "the counter was dropped while in use")
        };
        self.client.send(refill.wait_ms, move |endpoint, timeout| {
            let result = endpoint
                .connect(timeout)
                .and_then(|mut store| this.fetch(&mut *store, refill.need));
            refill.finish(&*this);
            result
        })
    }

    fn recent_failure(&self) -> Result<()> {
        self.client.recent_failure()
    }
}
