//! Counters that go to a server for every call: ticket tables, Redis keys and daily counters.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use super::days::Days;
use super::{Config, Server};
use crate::error::{Error, ErrorKind, ErrorReason, Result, bail, quoted};
use crate::protocol::counter::{CounterStore, Guard, History};
use crate::protocol::{Atomic, MAX_ID};
use crate::state::{self, StateFile};
use crate::store::{CounterMode, StoreClient};
use crate::warning::warn_once;

/// Each ticket takes a write of its own, so a larger batch would keep its caller waiting for long.
const MAX_TICKETS: usize = 1000;

pub(super) struct Direct {
    sources: Vec<Arc<Source>>,
    /// The server that answered last. Staying with it keeps IDs increasing, and spares each
    /// call the wait for one that is down.
    current: AtomicUsize,
}

/// One of the counter's servers, with what this machine remembers of it.
struct Source {
    server: Server,
    days: Option<Days>,
    client: StoreClient,
    /// Its first three words are the [`History`]. Their order is part of the file's format.
    file: Option<StateFile>,
    /// The same words for a process that has no state directory.
    unshared: [AtomicU64; 3],
}

impl Direct {
    pub fn open(config: &Config) -> Result<Self> {
        let open = |server| Source::open(server, config).map(Arc::new);
        let sources = config.servers.iter().map(open).collect::<Result<_>>()?;
        Ok(Self { sources, current: AtomicUsize::new(0) })
    }

    pub fn next_ids(&self, count: usize) -> Result<Vec<u64>> {
        if self.sources[0].server.mode == CounterMode::Ticket && count > MAX_TICKETS {
            bail!(InvalidInput, "a batch of tickets holds 0 to {MAX_TICKETS} IDs, not {count}");
        }
        let mut ids = Vec::with_capacity(count);
        while ids.len() < count {
            ids.extend(self.draw((count - ids.len()) as u64)?);
        }
        Ok(ids)
    }

    fn draw(&self, want: u64) -> Result<Vec<u64>> {
        let first = self.current.load(Relaxed);
        let mut order: Vec<usize> = (first..self.sources.len()).chain(0..first).collect();
        // A loss on any server stops the counter, so such a server is asked first.
        order.sort_by_cached_key(|&at| !self.sources[at].history().has_loss());
        let mut failures: Vec<Error> = Vec::new();
        for at in order {
            let source = Arc::clone(&self.sources[at]);
            let error = match self.sources[at].client.call(move |store| source.draw(store, want)) {
                Ok(ids) => {
                    self.current.store(at, Relaxed);
                    return Ok(ids);
                }
                Err(error) => error,
            };
            let has_loss = self.sources[at].keep_loss();
            // Lost writes and a wrong offset, stride or clock are not outages, and must not go unnoticed.
            // A server that has lost the whole counter repeats nothing, and counts as down.
            if (has_loss && error.reason() != Some(ErrorReason::Missing))
                || matches!(
                    error.kind(),
                    ErrorKind::Config | ErrorKind::Clock | ErrorKind::Internal
                )
            {
                return Err(error);
            }
            failures.push(error);
        }
        let all_ran_out = failures.iter().all(|error| error.kind() == ErrorKind::Exhausted);
        let causes: Vec<String> = failures.iter().map(Error::to_string).collect();
        let kind = if all_ran_out { ErrorKind::Exhausted } else { ErrorKind::Store };
        let error = Error::new(kind, causes.join("; and ")).caused_by(failures[0].clone());
        // A reason holds for the counter only if it holds for every server.
        Err(match failures[0].reason() {
            Some(reason) if failures.iter().all(|it| it.reason() == Some(reason)) => {
                error.because(reason)
            }
            _ => error,
        })
    }
}

impl Source {
    fn open(server: &Server, Config { servers, days, dir }: &Config) -> Result<Self> {
        // The servers share the timeout, so that trying all of them still ends within it.
        let timeout_ms = server.timeout_ms.div_ceil(servers.len() as u64);
        let server = Server { timeout_ms, ..server.clone() };
        let (name, header) =
            server.state_file(if days.is_some() { "daily counter" } else { "direct counter" });
        let file = match dir.ensure().and_then(|()| dir.check_writable(&dir.path().join(&name))) {
            Ok(()) => Some(StateFile::open(dir, &name, &header)?),
            // These modes can do without one, as on a read-only file system.
            Err(cause) => {
                warn_once!(
                    "only this process will know if the server of the counter {} loses writes: {cause}",
                    quoted(&server.name)
                );
                None
            }
        };
        if let Some(file) = &file
            && file.words()[..2].iter().any(|word| word.get() > MAX_ID + 1)
        {
            return Err(state::damaged(file.path()));
        }
        let (days, client) = (days.clone(), server.client());
        Ok(Self { server, days, client, file, unshared: Default::default() })
    }

    fn history(&self) -> History<'_, AtomicU64> {
        let words = self.file.as_ref().map_or(&self.unshared[..], |file| file.words());
        History { seen: &words[0], lost: &words[1], born: &words[2] }
    }

    /// Whether there is a loss. If so it is put on disk, so that a power cut does not end the refusal.
    fn keep_loss(&self) -> bool {
        let has_loss = self.history().has_loss();
        if let Some(file) = self.file.as_ref().filter(|_| has_loss) {
            // The caller is better served by the store's error than by the disk's.
            let _ = file.sync();
        }
        has_loss
    }

    fn draw(&self, store: &mut dyn CounterStore, want: u64) -> Result<Vec<u64>> {
        let (name, history) = (&self.server.name, self.history());
        let zone = self.days.as_ref().map_or(Ok(0), Days::zone_id)?;
        let seen = history.seen.get();
        let take = |store: &mut dyn CounterStore| {
            let ids = match &self.days {
                Some(days) => days.draw(store, name, want, seen)?,
                None => store.draw(name, want)?,
            };
            match ids.first() {
                Some(&first) if first < seen => Err(history.found_behind(name, seen)),
                _ => Ok(ids),
            }
        };
        let ids = Guard { zone, ..self.server.guard()? }.run(store, &history, || {}, take)?;
        if let Some(last) = ids.last() {
            history.seen.raise(last + 1);
        }
        Ok(ids)
    }
}
