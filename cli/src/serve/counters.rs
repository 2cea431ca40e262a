//! The service's counters.
//!
//! Opening a counter makes a state file, and using a ticket table writes to it. So a client's
//! text names only a block counter that the store lists, or a counter that the operator named.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, RwLock};
use std::time::Instant;

use uniflake::{CounterMode, ErrorKind, IdCounter, Result, Settings, StoreAdmin};

use super::pool::ThreadPool;
use crate::failure::misconfigured;

/// How many calls each counter has at the store at once.
const THREADS_EACH: usize = 8;
/// A counter with a block of 1 keeps connections to the store, so only this many stay open. Other
/// block counters hold no descriptor between calls.
const MAX_OPEN_STRICT: usize = 32;

pub struct Counters {
    open: RwLock<HashMap<String, Arc<Counter>>>,
    /// `None` with no store, or with several, which cannot hold block counters.
    catalogue: Option<Arc<Catalogue>>,
    lookups: ThreadPool,
    /// Shared by the counters that are opened for one request.
    overflow: ThreadPool,
}

pub struct Counter {
    counter: IdCounter,
    pool: ThreadPool,
    /// Whether it was found with a block of 1.
    is_strict: bool,
}

fn new_pool() -> ThreadPool {
    ThreadPool::new(THREADS_EACH, ErrorKind::Store, "the store")
}

impl Counter {
    pub async fn draw(&self, count: usize) -> Result<Vec<u64>> {
        self.pool.draw(&self.counter, count, IdCounter::try_next_id, IdCounter::next_ids).await
    }
}

impl Counters {
    pub fn new(
        store: Option<String>,
        settings: &Settings,
        named: &[(String, CounterMode)],
    ) -> Result<Self> {
        if store.is_none() && !named.is_empty() {
            return Err(misconfigured("--counter needs --counter-store or --store"));
        }
        let store = store.unwrap_or_default();
        let settings = settings.clone().store(&store);
        let mut open = HashMap::new();
        for (name, mode) in named {
            let counter = IdCounter::with_settings(name, *mode, &settings)?;
            open.insert(
                name.clone(),
                Arc::new(Counter { counter, pool: new_pool(), is_strict: false }),
            );
        }
        let catalogue = match StoreAdmin::new(&settings) {
            Ok(admin) => Some(Arc::new(Catalogue { admin, settings, listing: Mutex::new(None) })),
            Err(_) if store.is_empty() || !named.is_empty() => None,
            Err(error) => return Err(error),
        };
        Ok(Self { open: RwLock::new(open), catalogue, lookups: new_pool(), overflow: new_pool() })
    }

    pub fn is_set_up(&self) -> bool {
        self.catalogue.is_some()
            || !self.open.read().unwrap_or_else(PoisonError::into_inner).is_empty()
    }

    /// `None` if there is no such counter.
    pub async fn find(&self, name: &str) -> Result<Option<Arc<Counter>>> {
        let known = self.open.read().unwrap_or_else(PoisonError::into_inner).get(name).cloned();
        let (None, Some(catalogue)) = (&known, self.catalogue.clone()) else { return Ok(known) };
        let (wanted, asked) = (name.to_owned(), Instant::now());
        let opened = self.lookups.run(move || catalogue.open(&wanted, asked)).await?;
        Ok(opened.map(|(counter, is_strict)| self.keep(name, counter, is_strict)))
    }

    fn keep(&self, name: &str, counter: IdCounter, is_strict: bool) -> Arc<Counter> {
        let mut open = self.open.write().unwrap_or_else(PoisonError::into_inner);
        if is_strict && open.values().filter(|it| it.is_strict).count() >= MAX_OPEN_STRICT {
            return Arc::new(Counter { counter, pool: self.overflow.clone(), is_strict });
        }
        let new = || Arc::new(Counter { counter, pool: new_pool(), is_strict });
        Arc::clone(open.entry(name.into()).or_insert_with(new))
    }
}

/// Each counter's block, by its name.
type Blocks = HashMap<String, i64>;

/// The store's block counters.
struct Catalogue {
    admin: StoreAdmin,
    settings: Settings,
    /// The last listing. For a request that was made before its time, no newer one is needed.
    listing: Mutex<Option<(Result<Blocks>, Instant)>>,
}

impl Catalogue {
    /// The counter, and whether its block is 1.
    ///
    /// Requests that queue behind one listing share the next, so wrong names cost the store little.
    fn open(&self, name: &str, asked: Instant) -> Result<Option<(IdCounter, bool)>> {
        let mut listing = self.listing.lock().unwrap_or_else(PoisonError::into_inner);
        let usable = listing.take().filter(|(names, until)| {
            asked < *until || names.as_ref().is_ok_and(|names| names.contains_key(name))
        });
        let (names, _) = listing.insert(usable.unwrap_or_else(|| {
            let began = Instant::now();
            match self.admin.counters() {
                Ok(counters) => {
                    (Ok(counters.into_iter().map(|it| (it.name, it.block)).collect()), began)
                }
                Err(error) => (Err(error), Instant::now()),
            }
        }));
        let Some(&block) = names.as_ref().map_err(Clone::clone)?.get(name) else { return Ok(None) };
        Ok(Some((IdCounter::with_settings(name, CounterMode::Block, &self.settings)?, block == 1)))
    }
}
