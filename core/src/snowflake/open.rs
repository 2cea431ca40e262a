//! The real host of a generator: a mapped file, the system's clock and a database.

use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Weak};

use crate::error::{Result, bail};
use crate::hash::random;
use crate::os::{self, ForkSafe, Freshness};
use crate::snowflake::draw::{self, Call, Want};
use crate::snowflake::{Plan, StreamAccess, lease};
use crate::state::refill::Refill;
use crate::state::{Atomic, StateAccess};
use crate::state::{Claim, StateFile};
use crate::store::StoreClient;
use crate::time::now_us;

/// In place of a claimed node, whose bits are never all set.
const NO_NODE: u64 = u64::MAX;
/// In place of a node whose claim has been given up. It matches no grant.
const RELEASED: u64 = u64::MAX - 1;

pub(super) struct OpenState {
    pub file: StateFile,
    plan: Plan,
    freshness: Freshness,
    node: AtomicU64,
    /// Released when the generator is put aside, though the mapping stays.
    claims: ForkSafe<Option<Arc<Vec<Claim>>>>,
    client: Option<StoreClient>,
    this: Weak<Self>,
}

impl OpenState {
    pub fn new(file: StateFile, plan: Plan, client: Option<StoreClient>) -> Arc<Self> {
        Arc::new_cyclic(|this| Self {
            file,
            plan,
            freshness: Freshness::new(),
            node: AtomicU64::new(NO_NODE),
            claims: ForkSafe::default(),
            client,
            this: this.clone(),
        })
    }

    pub fn set_node(&self, placed_node: u64) {
        self.node.set(placed_node);
    }

    pub fn hold(&self, claims: Option<Vec<Claim>>) {
        if claims.is_none() && self.claimed_node().is_some() {
            // Another file may now take the node, so a thread still in a call must open no tick.
            self.node.set(RELEASED);
        }
        *self.claims.lock() = claims.map(Arc::new);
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
        let (run, now_us) = draw::attempt(self, Want::Ids(1), Call::NEW).ok()?;
        if let Some(cycles) = cycles {
            self.freshness.renew(cycles, || draw::left_of_tick_us(&self.plan, now_us));
        }
        Some(run.first)
    }

    pub fn last_store_error(&self) -> Option<String> {
        self.client.as_ref()?.last_error()
    }
}

impl StateAccess for OpenState {
    type Atomic = AtomicU64;

    #[inline]
    fn word(&self, index: usize) -> &AtomicU64 {
        &self.file.words()[index]
    }

    #[inline]
    fn now_us(&self) -> u64 {
        now_us()
    }

    fn sleep_us(&self, us: u64) {
        os::sleep_us(us);
    }

    fn refill(&self, refill: Refill) -> Result<()> {
        // The trip keeps the claims, so that no other settings take the file over meanwhile.
        let parts = (&self.client, self.this.upgrade(), self.claims.lock().clone());
        let (Some(client), Some(this), Some(claims)) = parts else {
            refill.finish(self);
            bail!(Config, "this generator's settings were replaced during the call; call again");
        };
        client.send(refill.wait_ms, move |endpoint, timeout| {
            let result = endpoint
                .connect(timeout)
                .and_then(|mut store| lease::obtain(&*this, &mut *store, refill.need, random()?));
            refill.finish(&*this);
            drop(claims);
            result
        })
    }

    fn recent_failure(&self) -> Result<()> {
        self.client.as_ref().map_or(Ok(()), StoreClient::recent_failure)
    }
}

impl StreamAccess for OpenState {
    #[inline]
    fn plan(&self) -> &Plan {
        &self.plan
    }

    #[inline]
    fn claimed_node(&self) -> Option<u64> {
        Some(self.node.get()).filter(|&node| node != NO_NODE)
    }

    fn sync(&self) -> Result<bool> {
        self.file.sync()?;
        self.file.is_in_place()
    }
}
