//! The real host of a block counter: a mapped file, the system's clock and a database.

use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Weak};

use super::Config;
use crate::counter::blocks;
use crate::error::{Result, bail};
use crate::hash::fingerprint;
use crate::os;
use crate::state::refill::Refill;
use crate::state::{self, StateAccess, StateFile};
use crate::store::StoreClient;
use crate::time::now_us;

pub(super) struct SharedBlocks {
    file: StateFile,
    name: String,
    timeout_ms: u64,
    client: StoreClient,
    this: Weak<Self>,
}

impl SharedBlocks {
    pub fn open(config: &Config) -> Result<Arc<Self>> {
        let endpoint = config.servers[0].clone();
        // The name is users' text, so the path holds only its hash. On PostgreSQL each user may
        // have a schema, and so a counter, of its own.
        let subject = format!("counter {} {}\n{}", endpoint.address(), endpoint.user, config.name);
        let file = StateFile::open(
            &config.dir,
            &format!("counter-{:016x}.state", fingerprint(&subject)),
            &subject,
        )?;
        let shared = Arc::new_cyclic(|this| Self {
            file,
            name: config.name.clone(),
            timeout_ms: config.timeout_ms,
            client: StoreClient::new(endpoint, config.timeout_ms),
            this: this.clone(),
        });
        let identity = shared.file.identity();
        if !blocks::is_set_up(&*shared, identity) {
            let Some(_setup_lock) = shared.file.lock_setup()? else {
                bail!(State, "{} was replaced while it was opened", shared.file.path().display());
            };
            blocks::recover(&*shared, identity);
        }
        if !blocks::is_plausible(&*shared) {
            return Err(state::damaged(shared.file.path()));
        }
        Ok(shared)
    }

    #[inline]
    pub fn try_next_id(&self) -> Option<u64> {
        blocks::attempt(self, 1, true).map(|taken| taken.start)
    }

    pub fn next_ids(self: &Arc<Self>, count: usize) -> Result<Vec<u64>> {
        let mut ids = Vec::with_capacity(count);
        while ids.len() < count {
            let want = (count - ids.len()) as u64;
            let mut taken = blocks::draw(&**self, want, self.timeout_ms)?;
            if taken.is_none() {
                let this = Arc::clone(self);
                taken = self
                    .client
                    .call(move |store| blocks::fetch_strict(&*this, store, &this.name, want))?;
            }
            ids.extend(taken.into_iter().flatten());
        }
        Ok(ids)
    }
}

impl StateAccess for SharedBlocks {
    type Atomic = AtomicU64;

    #[inline]
    fn word_at(&self, index: usize) -> &AtomicU64 {
        &self.file.words()[index]
    }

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
                .and_then(|mut store| blocks::fetch(&*this, &mut *store, &this.name, refill.need));
            refill.finish(&*this);
            result
        })
    }

    fn recent_failure(&self) -> Result<()> {
        self.client.recent_failure()
    }
}
