//! Setting a counter up, and recovering it.

use super::Server;
use crate::error::{ErrorReason, Result, bail, error, quoted};
use crate::protocol::MAX_ID;
use crate::settings::Settings;
use crate::store::CounterMode;

/// A counter to be created or recovered.
///
/// ```no_run
/// use uniflake::{CounterMode, CounterSpec, Settings};
/// let tickets = CounterSpec::new("tickets64").mode(CounterMode::Ticket).start(1_000_000_000);
/// tickets.create(&Settings::new().store("mysql://app@db/shop"))?;
/// # Ok::<(), uniflake::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct CounterSpec {
    name: String,
    mode: CounterMode,
    start: u64,
    block: u64,
    if_missing: bool,
}

impl CounterSpec {
    /// A block counter that starts at 1, with blocks of 1000.
    pub fn new(name: &str) -> Self {
        Self {
            name: name.into(),
            mode: CounterMode::Block,
            start: 1,
            block: 1000,
            if_missing: false,
        }
    }

    /// How the counter is kept.
    pub fn mode(self, mode: CounterMode) -> Self {
        Self { mode, ..self }
    }

    /// Its first ID; on each of several servers, the first from there that is the server's own.
    pub fn start(self, start: u64) -> Self {
        Self { start, ..self }
    }

    /// The smallest block. 1 gives strict order across machines, at a call to the store per ID.
    pub fn block(self, block: u64) -> Self {
        Self { block, ..self }
    }

    /// Makes [`Self::create`] do nothing, rather than fail, when the counter exists.
    ///
    /// This is for development and CI. In a production deploy script it would start a counter
    /// that the store had lost from `start` again, and so repeat its IDs on new machines.
    pub fn if_missing(self, if_missing: bool) -> Self {
        Self { if_missing, ..self }
    }

    /// Creates it on each server in the setting `store` that lacks it. If none does, it fails with
    /// [`ErrorReason::Exists`], unless [`Self::if_missing`] is set. An existing counter is never
    /// changed.
    pub fn create(&self, settings: &Settings) -> Result<()> {
        if !self.create_if_missing(settings)? && !self.if_missing {
            let name = quoted(&self.name);
            let error = error!(Store, "the counter {name} already exists, and was left as it is");
            return Err(error.because(ErrorReason::Exists));
        }
        Ok(())
    }

    /// [`Self::create`], except that it returns false if every server has the counter.
    pub fn create_if_missing(&self, settings: &Settings) -> Result<bool> {
        let servers = Server::list(&self.name, self.mode, &settings.resolve()?)?;
        if !(1..=MAX_ID).contains(&self.start) {
            bail!(InvalidInput, "start must be 1 to {MAX_ID}, not {}", self.start);
        }
        // Leaf's table keeps the step in 32 bits.
        if !(1..=i32::MAX as u64).contains(&self.block) {
            bail!(InvalidInput, "block must be 1 to {}, not {}", i32::MAX, self.block);
        }
        let (mut is_new, start, block) = (false, self.start, self.block);
        for server in servers {
            is_new |=
                server.client().once(move |store| server.guard()?.create(store, start, block))?;
        }
        Ok(is_new)
    }

    /// Moves the counter past the ID `past` on each of its servers, after one has lost writes.
    /// It is never lowered. Only the name and the mode are used.
    ///
    /// `past` must be at least every ID that a machine has used or holds in a block. Machines draw
    /// again unless one of them is known to have been given a higher one.
    pub fn recover(&self, past: u64, settings: &Settings) -> Result<()> {
        let servers = Server::list(&self.name, self.mode, &settings.resolve()?)?;
        if !(1..MAX_ID).contains(&past) {
            bail!(InvalidInput, "past must be 1 to {}, not {past}", MAX_ID - 1);
        }
        let recover_on = |mut server: Server| {
            server.client().once(move |store| {
                if server.mode == CounterMode::Block {
                    server.name = store.spelling(&server.name)?;
                }
                server.guard()?.recover(store, past)
            })
        };
        // A server that is down does not keep the others from being recovered.
        let results: Vec<_> = servers.into_iter().map(recover_on).collect();
        results.into_iter().collect()
    }
}

/// Creates a block counter. [`CounterSpec`] has the other modes and the defaults.
pub fn create_counter(store: &str, name: &str, start: u64, block: u64) -> Result<()> {
    CounterSpec::new(name).start(start).block(block).create(&Settings::new().store(store))
}
