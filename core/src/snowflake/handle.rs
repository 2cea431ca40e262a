//! A generator's life cycle: it has settings, is opened with them, and may be given others.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use arc_swap::ArcSwapOption;

use super::cache::Membership;
use super::draw::{self, Call, Want};
use super::machine::MachineAccess;
use super::open::OpenState;
use super::step::Run;
use super::{Config, StreamAccess, StreamWord, close_through, wait};
use crate::error::{Result, bail};
use crate::fake::is_faking;
use crate::os::{ForkSafe, Slot};
use crate::settings::Settings;
use crate::state::Atomic;

/// How often one call follows a state file that is replaced under it.
const MAX_REOPENINGS: u32 = 8;

static CHANGES: AtomicU64 = AtomicU64::new(0);

/// A number that grows whenever any generator is opened or given other settings. A binding can keep
/// what it knows of an open generator's layout until this changes.
#[inline]
pub fn change_count() -> u64 {
    CHANGES.get()
}

#[allow(clippy::large_enum_variant, reason = "a phase only ever lives in an Arc")]
pub(super) enum Phase {
    /// The settings are checked when the first ID is asked for.
    Unopened(Settings),
    Open(Arc<Membership>),
}

pub(super) struct Handle {
    /// `None` is unopened, with no settings given.
    phase: ArcSwapOption<Phase>,
    /// The open stream again, where the ordinary call reaches it with one load.
    shortcut: Slot<OpenState>,
    /// Held while the two above are changed together.
    changing: ForkSafe<()>,
}

impl Handle {
    pub const fn new() -> Self {
        Self {
            phase: ArcSwapOption::const_empty(),
            shortcut: Slot::new(),
            changing: ForkSafe::new(()),
        }
    }

    pub fn phase(&self) -> Option<Arc<Phase>> {
        self.phase.load_full()
    }

    /// Runs `work` on the open stream, if there is one.
    #[inline]
    pub fn if_open<T>(&self, work: impl FnOnce(&OpenState) -> Option<T>) -> Option<T> {
        match self.shortcut.get() {
            Some(state) => work(state),
            None => work(&*self.state()?),
        }
    }

    #[cold]
    fn state(&self) -> Option<Arc<OpenState>> {
        match self.phase.load().as_deref()? {
            Phase::Open(membership) => Some(Arc::clone(&membership.state)),
            Phase::Unopened(_) => None,
        }
    }

    /// Moves to `next`, if `may_replace` accepts the phase that the handle is in by then.
    pub fn change(&self, next: Phase, may_replace: impl FnOnce(Option<&Phase>) -> bool) {
        let (next, former) = (Arc::new(next), self.phase());
        let changing = self.changing.lock();
        if may_replace(self.phase.load().as_deref()) {
            self.shortcut.clear();
            self.phase.store(Some(Arc::clone(&next)));
            if let Phase::Open(membership) = &*next {
                self.shortcut.set(&membership.state);
            }
            CHANGES.fetch_add(1, std::sync::atomic::Ordering::SeqCst);
        }
        // The former claims are released after the lock.
        drop((changing, former));
    }

    /// Opens these settings now. If they are refused, the former ones stay.
    pub fn configure(&self, settings: &Settings) -> Result<()> {
        if is_faking() {
            settings.resolve_layout()?;
            self.change(Phase::Unopened(settings.clone()), |_| true);
            return Ok(());
        }
        let (config, former) = (Config::resolve(settings)?, self.phase());
        // The former settings would stand in the way of others for the same node. But where another
        // generator has them too, that refusal is right.
        let make_way = || match former.as_deref() {
            Some(Phase::Open(former))
                if *former.state.config() != config && Arc::strong_count(former) == 1 =>
            {
                former.release();
            }
            _ => {}
        };
        self.change(Phase::Open(Membership::open(&config, &make_way)?), |_| true);
        Ok(())
    }

    /// Runs `work` on the stream, which is opened first if need be. If the handle is given other
    /// settings meanwhile and `work` then fails, it is run again with those.
    pub fn with<T>(&self, mut work: impl FnMut(&mut Caller) -> Result<T>) -> Result<T> {
        loop {
            let phase = self.phase();
            let settings = match phase.as_deref() {
                Some(Phase::Open(membership)) => {
                    let mut caller = Caller { handle: self, membership: Cow::Borrowed(membership) };
                    match work(&mut caller) {
                        Err(_) if caller.is_superseded() => continue,
                        result => return result,
                    }
                }
                Some(Phase::Unopened(settings)) => settings,
                None => &Settings::new(),
            };
            let opened = Membership::open(&Config::resolve(settings)?, &|| ())?;
            let seen = phase.as_deref().map(std::ptr::from_ref);
            self.change(Phase::Open(opened), |now| now.map(std::ptr::from_ref) == seen);
        }
    }
}

/// One call's use of an open handle.
pub(super) struct Caller<'a> {
    handle: &'a Handle,
    membership: Cow<'a, Arc<Membership>>,
}

impl Caller<'_> {
    pub fn config(&self) -> &Config {
        self.membership.state.config()
    }

    fn is_superseded(&self) -> bool {
        self.handle.if_open(|state| Some(state.config() == self.config())) != Some(true)
    }

    /// Draws, waiting as needed.
    pub fn next_run(&mut self, want: Want) -> Result<Run> {
        if let Ok((run, _)) = draw::attempt(&*self.membership.state, want, Call::NEW) {
            return Ok(run);
        }
        for _ in 0..MAX_REOPENINGS {
            let membership = &self.membership;
            match wait::draw(&*membership.state, want, &mut |it| membership.reserve(it))? {
                Some(run) => return Ok(run),
                None => self.rejoin()?,
            }
        }
        let path = self.membership.state.path().display();
        bail!(State, "{path} keeps being replaced; stop whatever deletes it")
    }

    fn rejoin(&mut self) -> Result<()> {
        if self.is_superseded() {
            bail!(Config, "this generator's settings were replaced during the call");
        }
        let former = Arc::clone(&self.membership);
        // Claims that were taken for another file could be on the very node that is needed.
        self.membership = Cow::Owned(Membership::join(self.config(), &|| former.release())?);
        if Arc::ptr_eq(&self.membership, &former) {
            return Ok(());
        }
        if former.state.is_in_place() == Some(false) {
            // Keeps the order across a deleted file, even with the clock set back.
            let last = former.state.word(StreamWord::Last).get();
            close_through(&*self.membership.state, self.config().geometry().tick_of(last));
        }
        let is_former = |now: Option<&Phase>| matches!(now, Some(Phase::Open(membership)) if Arc::ptr_eq(membership, &former));
        self.handle.change(Phase::Open(Arc::clone(&self.membership)), is_former);
        Ok(())
    }
}
