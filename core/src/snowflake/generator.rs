//! [`IdGenerator`], and the default one.

use std::fmt;

use super::registry::{self, Shared, User};
use super::{Status, uniqid};
use crate::error::{Result, bail};
use crate::format::layout::{Decoded, Layout};
use crate::format::text::{batch_size, to_base32};
use crate::settings::Settings;
use crate::snowflake::draw::{self, Call, Want};
use crate::snowflake::step::Run;

/// How often one call follows a state file that is replaced under it.
const MAX_REOPENINGS: u32 = 4;

/// A source of snowflake IDs. It is cheap to make, clone and share between threads, and keeps
/// working in a forked child.
///
/// ```
/// # let dir = tempfile::tempdir().unwrap();
/// use uniflake::{IdGenerator, Settings};
/// let ids = IdGenerator::new(&Settings::new().node(7).state_dir(dir.path()))?;
/// assert_eq!(ids.decode(ids.next_id()?)?.node(), 7);
/// # Ok::<(), uniflake::Error>(())
/// ```
#[derive(Clone)]
pub struct IdGenerator(
    /// `None` follows the default.
    Option<User>,
);

/// Replaces the default generator's settings. If they are refused, the former ones stay.
pub fn configure(settings: &Settings) -> Result<()> {
    registry::set_default(settings, true).map(drop)
}

/// [`configure`], unless there already is a default generator.
pub fn configure_if_unset(settings: &Settings) -> Result<()> {
    registry::set_default(settings, false).map(drop)
}

/// The default generator's layout, or the one that `settings` would give it.
pub fn default_layout(settings: &Settings) -> Result<Layout> {
    registry::default()
        .map_or_else(|| settings.resolve_layout(), |shared| Ok(shared.config.plan.layout.clone()))
}

impl IdGenerator {
    /// Checks the settings and opens the state file. A store is first called for the first ID.
    pub fn new(settings: &Settings) -> Result<Self> {
        User::open(settings).map(|user| Self(Some(user)))
    }

    /// The default generator, whatever [`configure`] makes it from now on.
    #[inline]
    pub fn global() -> &'static Self {
        static GLOBAL: IdGenerator = IdGenerator(None);
        &GLOBAL
    }

    #[inline]
    fn shared(&self) -> Option<&Shared> {
        self.0.as_ref().map_or_else(|| registry::default(), |user| Some(&user.0))
    }

    /// Runs `work`, and again if it failed because [`configure`] was called meanwhile.
    fn with<T>(&self, mut work: impl FnMut(&Shared) -> Result<T>) -> Result<T> {
        let mut shared = match self.shared() {
            Some(shared) => shared,
            None => registry::set_default(&Settings::new(), false)?,
        };
        loop {
            match (work(shared), self.shared()) {
                (Err(_), Some(now)) if !std::ptr::eq(now, shared) => shared = now,
                (result, _) => return result,
            }
        }
    }

    /// An ID that is larger than every one issued before from this state directory.
    #[inline]
    pub fn next_id(&self) -> Result<u64> {
        self.try_next_id().map_or_else(|| self.wait_for_id(), Ok)
    }

    /// [`Self::next_id`] if that needs no waiting for the clock, the disk or the store.
    ///
    /// For event loops: on `None`, call `next_id` on a thread that may block.
    #[inline]
    pub fn try_next_id(&self) -> Option<u64> {
        self.shared()?.state.get()?.try_next_id()
    }

    #[cold]
    fn wait_for_id(&self) -> Result<u64> {
        self.with(|shared| Ok(next_run(shared, Want::Ids(1))?.first))
    }

    /// `count` increasing IDs, at most [`MAX_BATCH`](crate::MAX_BATCH).
    pub fn next_ids(&self, count: usize) -> Result<Vec<u64>> {
        let count = batch_size(count as i128)?;
        self.with(|shared| {
            // A copy, so that the compiler knows that filling `ids` cannot change it.
            let geometry = *shared.config.plan.geometry();
            let mut ids = Vec::with_capacity(count);
            while ids.len() < count {
                let run = next_run(shared, Want::Ids((count - ids.len()) as u64))?;
                ids.extend((0..run.count as usize).map(|n| run.nth(&geometry, n as u64)));
            }
            Ok(ids)
        })
    }

    /// An ID in decimal, which is safe in JSON.
    pub fn next_string(&self) -> Result<String> {
        Ok(self.next_id()?.to_string())
    }

    /// An ID as 13 sortable characters.
    pub fn next_base32(&self) -> Result<String> {
        self.next_id().map(to_base32)
    }

    /// `prefix`, then what PHP's `uniqid()` gives: 13 characters, or 23 with `more_entropy`.
    ///
    /// The long form carries a whole ID. The short one counts microseconds: any microsecond with
    /// a random node, and only the node's own share of them when it is set or leased.
    pub fn uniqid(&self, prefix: &str, more_entropy: bool) -> Result<String> {
        self.with(|shared| {
            let plan = &shared.config.plan;
            let run = next_run(shared, uniqid::want(plan, more_entropy)?)?;
            uniqid::format(prefix, plan, more_entropy, run.first)
        })
    }

    /// [`Self::uniqid`] if that needs no waiting. See [`Self::try_next_id`].
    pub fn try_uniqid(&self, prefix: &str, more_entropy: bool) -> Option<String> {
        let shared = self.shared()?;
        let plan = &shared.config.plan;
        let want = uniqid::want(plan, more_entropy).ok()?;
        let (run, _) = draw::attempt(shared.state.get()?, want, Call::NEW).ok()?;
        uniqid::format(prefix, plan, more_entropy, run.first).ok()
    }

    /// This generator's layout. Asking the default generator opens no file.
    pub fn layout(&self) -> Result<Layout> {
        match self.shared() {
            Some(shared) => Ok(shared.config.plan.layout.clone()),
            None => default_layout(&Settings::new()),
        }
    }

    /// Takes an ID apart under this generator's layout.
    pub fn decode(&self, id: u64) -> Result<Decoded> {
        self.layout()?.decode(id)
    }

    /// What this generator is doing, and how far its IDs are assured to be unique.
    pub fn status(&self) -> Result<Status> {
        self.with(|shared| {
            let mut state = shared.attached(None)?;
            if !state.file.is_in_place()? {
                state = shared.attached(Some(state))?;
            }
            Ok(Status::read(&shared.config, state))
        })
    }
}

fn next_run(shared: &Shared, want: Want) -> Result<Run> {
    let mut state = shared.attached(None)?;
    if let Ok((run, _)) = draw::attempt(state, want, Call::NEW) {
        return Ok(run);
    }
    for _ in 0..MAX_REOPENINGS {
        match draw::draw(state, want)? {
            Some(run) => return Ok(run),
            None => state = shared.attached(Some(state))?,
        }
    }
    bail!(State, "{} keeps being replaced; stop whatever deletes it", state.file.path().display())
}

impl fmt::Debug for IdGenerator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("IdGenerator").field(&self.shared().map(|shared| &shared.config)).finish()
    }
}
