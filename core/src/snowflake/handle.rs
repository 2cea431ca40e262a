//! A generator's life cycle: it has settings, is opened with them, and may be given others.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use arc_swap::ArcSwapOption;

use super::open::OpenStream;
use super::{Config, cache};
use crate::error::Result;
use crate::fake::is_faking;
use crate::os::{ForkSafe, Slot};
use crate::protocol::Atomic;
use crate::settings::Settings;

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
    Open(Arc<OpenStream>),
}

pub(super) struct Handle {
    /// `None` is unopened, with no settings given.
    phase: ArcSwapOption<Phase>,
    /// The open stream again, where the ordinary call reaches it with one load.
    shortcut: Slot<OpenStream>,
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
    pub fn if_open<T>(&self, work: impl FnOnce(&OpenStream) -> Option<T>) -> Option<T> {
        match self.shortcut.get() {
            Some(stream) => work(stream),
            None => work(&*self.stream()?),
        }
    }

    #[cold]
    fn stream(&self) -> Option<Arc<OpenStream>> {
        match self.phase.load().as_deref()? {
            Phase::Open(stream) => Some(Arc::clone(stream)),
            Phase::Unopened(_) => None,
        }
    }

    /// Moves to `next`, if `may_replace` accepts the phase that the handle is in by then.
    pub fn change(&self, next: Phase, may_replace: impl FnOnce(Option<&Phase>) -> bool) {
        let next = Arc::new(next);
        let _changing = self.changing.lock();
        if may_replace(self.phase.load().as_deref()) {
            self.shortcut.clear();
            self.phase.store(Some(Arc::clone(&next)));
            if let Phase::Open(stream) = &*next {
                self.shortcut.set(stream);
            }
            CHANGES.fetch_add(1, std::sync::atomic::Ordering::SeqCst);
        }
    }

    /// Opens these settings now. If they are refused, the former ones stay.
    /// Where `resolve` gives no config, they are left for the first ID.
    pub fn configure(
        &self,
        settings: &Settings,
        resolve: impl FnOnce(&Settings) -> Result<Option<Config>>,
    ) -> Result<()> {
        let config =
            if is_faking() { settings.resolve_layout().map(|_| None) } else { resolve(settings) };
        let next = match config? {
            Some(config) => Phase::Open(cache::open(&config)?),
            None => Phase::Unopened(settings.clone()),
        };
        self.change(next, |_| true);
        Ok(())
    }

    /// What its next ID would be drawn under.
    pub fn config(&self) -> Result<Config> {
        match self.phase().as_deref() {
            Some(Phase::Open(stream)) => Ok(stream.config.clone()),
            Some(Phase::Unopened(settings)) => Config::resolve(settings),
            None => Config::resolve(&Settings::new().for_the_default()),
        }
    }

    /// Runs `work` on the stream, which is opened first if need be. `work` may put the same stream,
    /// opened afresh, in its place.
    pub fn with<T>(&self, work: impl FnOnce(&mut Arc<OpenStream>) -> Result<T>) -> Result<T> {
        let phase = self.phase();
        let mut stream = match phase.as_deref() {
            Some(Phase::Open(stream)) => Arc::clone(stream),
            _ => cache::open(&self.config()?)?,
        };
        let result = work(&mut stream);
        if !matches!(phase.as_deref(), Some(Phase::Open(same)) if Arc::ptr_eq(same, &stream)) {
            // Unless the handle has been given other settings meanwhile.
            let seen = phase.as_deref().map(std::ptr::from_ref);
            self.change(Phase::Open(stream), |now| now.map(std::ptr::from_ref) == seen);
        }
        result
    }
}
