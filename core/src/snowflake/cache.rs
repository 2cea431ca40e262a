//! The streams that this process has open, so that a generator for each request is cheap.
//!
//! The cache keeps only mappings. Claims belong to a [`Membership`], which generators with equal
//! settings share, and which ends with the last of them.

use std::sync::{Arc, Weak};

use arc_swap::ArcSwapOption;

use super::join::{JoinFailure, join};
use super::machine::{Claims, MachineAccess};
use super::open::{FileLocks, OpenState, read_file};
use super::reservation::{self, Request};
use super::{Config, StreamAccess, streams};
use crate::error::{Result, error};
use crate::hash::random;
use crate::os::{self, ForkSafe};

/// How many streams stay mapped although no generator uses them.
const MAX_UNUSED: usize = 8;
/// How many memberships hold claims at once, with up to four descriptors each. The others take
/// theirs again when they need them.
const MAX_CLAIMING: usize = 16;
const JOIN_TRIES: u32 = 7;

/// In the order of their last opening.
static OPEN: ForkSafe<Vec<Entry>> = ForkSafe::new(Vec::new());

#[derive(Clone)]
struct Entry {
    state: Arc<OpenState>,
    membership: Weak<Membership>,
}

/// A process's use of a stream.
pub(super) struct Membership {
    pub state: Arc<OpenState>,
    claims: ArcSwapOption<Claims<FileLocks>>,
}

impl Membership {
    /// Takes no lock while the process's last reservation for these settings still runs.
    pub fn open(config: &Config, make_way: &dyn Fn()) -> Result<Arc<Self>> {
        match latest_beside(config).filter(|it| it.config() == config && it.is_reserved()) {
            Some(state) => Ok(Self::of(&state)),
            None => Self::join(config, make_way),
        }
    }

    /// Finds the stream's file, and takes its claims. `make_way` is called before each try.
    pub fn join(config: &Config, make_way: &dyn Fn()) -> Result<Arc<Self>> {
        let dir = config.dir.path().display();
        let mut refusal = error!(State, "the state file in {dir} keeps being replaced");
        for tries in 0..JOIN_TRIES {
            make_way();
            let (name, _) = streams::locate(config, |name| read_file(config, name))?;
            let cached = find(|state| state.config() == config && state.name() == name);
            let state = match cached.filter(|state| state.is_in_place() == Some(true)) {
                Some(state) => state,
                None => OpenState::open(config, name)?,
            };
            let is_first_use = latest_beside(config).is_none_or(|it| !Arc::ptr_eq(&it, &state));
            match join(&*state, is_first_use)? {
                Ok(claims) => {
                    let membership = Self::of(&state);
                    membership.hold(claims);
                    claiming().iter().rev().skip(MAX_CLAIMING).for_each(|it| it.release());
                    return Ok(membership);
                }
                Err(JoinFailure::Contested(error)) => {
                    refusal = error;
                    // Two who refused each other must not return together.
                    os::sleep_us(random()? % (1000 << tries))?;
                }
                Err(JoinFailure::WrongFile) => {}
            }
        }
        Err(refusal)
    }

    /// The membership that the stream's other generators have, or a new one with no claims.
    fn of(state: &Arc<OpenState>) -> Arc<Self> {
        let mut open = OPEN.lock();
        let known = open.iter().rposition(|entry| Arc::ptr_eq(&entry.state, state));
        let membership = known.and_then(|at| open.remove(at).membership.upgrade());
        let membership = membership
            .unwrap_or_else(|| Arc::new(Self { state: Arc::clone(state), claims: None.into() }));
        open.push(Entry { state: Arc::clone(state), membership: Arc::downgrade(&membership) });
        if known.is_none() {
            let is_unused = |entry: &Entry| Arc::strong_count(&entry.state) == 1;
            let unused = open.iter().filter(|entry| is_unused(entry)).count();
            let excess = unused.saturating_sub(MAX_UNUSED);
            open.extract_if(.., |entry| is_unused(entry)).take(excess).for_each(drop);
        }
        membership
    }

    fn hold(&self, claims: Claims<FileLocks>) {
        claims.locks().for_each(|locks| locks.file.keep());
        self.claims.store(Some(Arc::new(claims)));
    }

    /// False if the process must join the stream afresh.
    pub fn reserve(&self, request: Request) -> Result<bool> {
        let Some(held) = self.claims.load_full() else { return Ok(false) };
        let mut claims = Claims::clone(&held);
        let is_reserved = reservation::reserve(&*self.state, &mut claims, request)?;
        claims.locks().for_each(|locks| locks.file.keep());
        // Unless they have been released or replaced meanwhile.
        self.claims.compare_and_swap(&held, Some(Arc::new(claims)));
        Ok(is_reserved)
    }

    /// This is safe at any time. The next reservation takes the claims again.
    pub fn release(&self) {
        self.state.claims_ended();
        self.claims.store(None);
    }
}

impl Drop for Membership {
    fn drop(&mut self) {
        self.state.claims_ended();
    }
}

fn find(is_wanted: impl Fn(&OpenState) -> bool) -> Option<Arc<OpenState>> {
    let open = OPEN.lock();
    open.iter().rfind(|entry| is_wanted(&entry.state)).map(|entry| Arc::clone(&entry.state))
}

/// The stream that this process opened last for the same layout and directory.
fn latest_beside(config: &Config) -> Option<Arc<OpenState>> {
    find(|state| state.config().dir == config.dir && state.config().geometry() == config.geometry())
}

/// The memberships that hold claims, the oldest first.
fn claiming() -> Vec<Arc<Membership>> {
    let mut live: Vec<_> = OPEN.lock().iter().filter_map(|it| it.membership.upgrade()).collect();
    live.retain(|membership| membership.claims.load().is_some());
    live
}

/// Whether [`release_claims`] has anything to do.
pub fn has_claims() -> bool {
    !claiming().is_empty()
}

/// Drops every claim of this process. Generators take theirs again when they need them.
pub fn release_claims() {
    claiming().iter().for_each(|membership| membership.release());
}
