//! What a block counter runs on: a mapped file, the system's clock and a database.

use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Weak};

use super::Server;
use crate::clock::now_us;
use crate::error::{Result, bail};
use crate::os;
use crate::protocol::counter::{Guard, blocks};
use crate::protocol::refill::Refill;
use crate::protocol::{StateAccess, Words};
use crate::state::{self, StateDir, StateFile};
use crate::store::StoreClient;

pub(super) struct SharedBlocks {
    file: StateFile,
    server: Server,
    client: StoreClient,
    this: Weak<Self>,
}

impl SharedBlocks {
    pub fn open(server: &Server, dir: &StateDir) -> Result<Arc<Self>> {
        let (name, header) = server.state_file("counter");
        let file = StateFile::open(dir, &name, &header)?;
        let (server, client) = (server.clone(), server.client());
        let shared = Arc::new_cyclic(|this| Self { file, server, client, this: this.clone() });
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
            let mut taken = blocks::draw(&**self, want, self.server.timeout_ms)?;
            if taken.is_none() {
                let this = Arc::clone(self);
                taken = self.client.call(move |store| {
                    this.at_store(|guard| blocks::fetch_strict(&*this, store, guard, want))
                })?;
            }
            ids.extend(taken.into_iter().flatten());
        }
        Ok(ids)
    }

    /// Runs `work`. If it finds a loss, that is put on disk, so that a power cut does not end the refusal.
    fn at_store<T>(&self, work: impl FnOnce(Guard) -> Result<T>) -> Result<T> {
        let result = work(self.server.guard()?);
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
            let result = endpoint.connect(timeout).and_then(|mut store| {
                this.at_store(|guard| blocks::fetch(&*this, &mut *store, guard, refill.need))
            });
            refill.finish(&*this);
            result
        })
    }

    fn recent_failure(&self) -> Result<()> {
        self.client.recent_failure()
    }
}
