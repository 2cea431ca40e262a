//! The process's open generators, so that making one for each request costs no file or mapping.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use super::config::Config;
use super::join::{JoinFailure, join};
use super::node_choice::NodeChoice;
use super::open::OpenState;
use crate::error::{Result, bail, error};
use crate::hash::random;
use crate::os::{self, ForkSafe, Slot};
use crate::settings::Settings;
use crate::snowflake::{StreamAccess, StreamWord, close_through, recovery};
use crate::state::Atomic;
use crate::state::StateFile;
use crate::store::StoreClient;

/// How many generators that nobody refers to stay open.
const MAX_IDLE: usize = 8;
const JOIN_TRIES: u32 = 6;

/// Its lock also covers attaching and detaching.
static OPEN: ForkSafe<Vec<Arc<Shared>>> = ForkSafe::new(Vec::new());
static DEFAULT: Slot<Shared> = Slot::new();

/// What all generators with the same settings share.
pub(super) struct Shared {
    pub config: Config,
    pub state: Slot<OpenState>,
    users: AtomicUsize,
}

impl Shared {
    /// The state, made afresh if there is none or `stale` is still the current one.
    pub fn attached(&self, stale: Option<&OpenState>) -> Result<&OpenState> {
        let usable =
            || self.state.get().filter(|&now| stale.is_none_or(|stale| !std::ptr::eq(now, stale)));
        if let Some(state) = usable() {
            return Ok(state);
        }
        let mut open = OPEN.lock();
        if self.users.load(SeqCst) == 0 {
            bail!(Config, "this generator's settings were replaced during the call; call again");
        }
        usable().map_or_else(|| self.attach(&mut open), Ok)
    }

    fn attach(&self, open: &mut Vec<Arc<Shared>>) -> Result<&OpenState> {
        let config = &self.config;
        let geometry = config.plan.geometry();
        let key = geometry.key();
        let before =
            self.state.get().map(|old| (old.file.identity(), old.cell(StreamWord::Last).get()));
        self.detach();
        let mut refusal =
            error!(State, "the state file in {} keeps being replaced", config.dir.path().display());
        for tries in 0..JOIN_TRIES {
            let file =
                StateFile::open(&config.dir, &format!("{key}.state"), &format!("layout {key}"))?;
            let known = self.state.find(|old| old.file.identity() == file.identity());
            let state =
                known.unwrap_or_else(|| OpenState::new(file, config.plan.clone(), self.client()));
            match join(config, &state, tries >= JOIN_TRIES / 2)? {
                Ok(claims) => {
                    if let Some((_, last)) =
                        before.filter(|&(identity, _)| identity != state.file.identity())
                    {
                        // Keeps the order across a deleted file, even with the clock set back.
                        close_through(&*state, geometry.tick_of(last));
                    }
                    recovery::resume(&*state);
                    state.hold(Some(claims));
                    self.state.set(&state);
                    return self.state.get().ok_or(refusal);
                }
                Err(JoinFailure::Contested(error)) => {
                    refusal = error;
                    close_idle(open, 0);
                    // Two who refused each other must not return together.
                    os::sleep_us(random()? % (1000 << tries));
                }
                Err(JoinFailure::Replaced) => {}
            }
        }
        Err(refusal)
    }

    fn client(&self) -> Option<StoreClient> {
        match (&self.config.source, &self.config.plan.terms) {
            (NodeChoice::Leased(endpoint), Some(terms)) => {
                Some(StoreClient::new(endpoint.clone(), terms.timeout_ms))
            }
            _ => None,
        }
    }

    fn detach(&self) {
        if let Some(state) = self.state.get() {
            self.state.clear();
            state.hold(None);
        }
    }
}

/// Closes the generators that nobody refers to, but for the `keep` used last.
fn close_idle(open: &mut Vec<Arc<Shared>>, keep: usize) {
    let is_idle = |shared: &Shared| shared.users.load(SeqCst) == 0;
    let mut excess = open.iter().filter(|shared| is_idle(shared)).count().saturating_sub(keep);
    open.retain(|shared| {
        let closes = excess > 0 && is_idle(shared);
        if closes {
            excess -= 1;
            shared.detach();
        }
        !closes
    });
}

/// Keeps a [`Shared`] open.
pub(super) struct User(pub Arc<Shared>);

impl User {
    pub fn open(settings: &Settings) -> Result<Self> {
        let config = Config::resolve(settings)?;
        Self::open_in(&mut OPEN.lock(), config)
    }

    fn open_in(open: &mut Vec<Arc<Shared>>, config: Config) -> Result<Self> {
        let listed =
            open.iter().position(|shared| shared.config == config).map(|at| open.remove(at));
        // A former default is never freed, so it is used again.
        let shared =
            listed.or_else(|| DEFAULT.find(|shared| shared.config == config)).unwrap_or_else(
                || Arc::new(Shared { config, state: Slot::new(), users: AtomicUsize::new(0) }),
            );
        shared.users.fetch_add(1, SeqCst);
        let user = Self(Arc::clone(&shared));
        open.push(shared);
        if user.0.state.get().is_none() {
            close_idle(open, MAX_IDLE);
            user.0.attach(open)?;
        }
        Ok(user)
    }
}

impl Clone for User {
    fn clone(&self) -> Self {
        self.0.users.fetch_add(1, SeqCst);
        Self(Arc::clone(&self.0))
    }
}

impl Drop for User {
    fn drop(&mut self) {
        self.0.users.fetch_sub(1, SeqCst);
    }
}

#[inline]
pub(super) fn default() -> Option<&'static Shared> {
    DEFAULT.get()
}

/// Makes these settings the default. If that fails, the former default stays.
pub(super) fn set_default(settings: &Settings, replace: bool) -> Result<&'static Shared> {
    if let Some(former) = DEFAULT.get().filter(|_| !replace) {
        return Ok(former);
    }
    let config = Config::resolve(settings)?;
    let mut open = OPEN.lock();
    let former = DEFAULT.get();
    if let Some(former) = former.filter(|former| !replace || former.config == config) {
        return Ok(former);
    }
    // The former default must not stand in the way of its successor.
    former.inspect(|former| _ = former.users.fetch_sub(1, SeqCst));
    match User::open_in(&mut open, config) {
        Ok(user) => {
            user.0.users.fetch_add(1, SeqCst);
            DEFAULT.set(&user.0);
        }
        Err(error) => {
            if let Some(former) =
                former.and_then(|former| DEFAULT.find(|kept| std::ptr::eq(kept, former)))
            {
                former.users.fetch_add(1, SeqCst);
                open.retain(|shared| !Arc::ptr_eq(shared, &former));
                open.push(former);
            }
            return Err(error);
        }
    }
    DEFAULT.get().ok_or_else(|| error!(Internal, "the default generator is missing"))
}
