//! [`IdGenerator`], and the default one.

use std::fmt;
use std::sync::Arc;

use super::handle::{Handle, Phase};
use super::open::OpenStream;
use super::{Config, Status, cache, uniqid};
use crate::error::Result;
use crate::fake::{is_anyone_faking, is_faking, with_fake};
use crate::format::layout::{Decoded, Layout};
use crate::format::text::{batch_size, to_base32};
use crate::settings::Settings;

static DEFAULT: Handle = Handle::new();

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
    /// `None` is the default generator.
    pub(super) Option<Arc<Handle>>,
);

/// Fills an array of any length with increasing IDs.
pub fn fill_with_ids(generator: &IdGenerator, ids: &mut [u64]) -> Result<()> {
    generator.fill(None, ids)
}

/// A key for MySQL, whose `AUTO_INCREMENT` gives a row that comes without one the largest key plus
/// one. So the numbers after this ID are drawn with it, and left for such rows.
pub fn next_spaced_id(generator: &IdGenerator) -> Result<u64> {
    if is_faking() {
        return generator.next_id();
    }
    generator.handle().with(|stream| {
        let layout = &stream.config.rules.layout;
        layout.check_call_value(None)?;
        let count = (layout.ids_per_tick() / 4).clamp(1, 64);
        loop {
            // A run ends early with its tick, and the next tick has room.
            let run = cache::draw(stream, count)?;
            if run.count == count {
                return Ok(run.first);
            }
        }
    })
}

impl IdGenerator {
    /// Checks the settings and opens the state file. A store is first called for the first ID.
    pub fn new(settings: &Settings) -> Result<Self> {
        let handle = Arc::new(Handle::new());
        handle.configure(settings, |settings| Config::resolve(settings).map(Some))?;
        Ok(Self(Some(handle)))
    }

    /// The default generator, whatever [`configure`](crate::configure) makes it from now on.
    #[inline]
    pub fn global() -> &'static Self {
        static GLOBAL: IdGenerator = IdGenerator(None);
        &GLOBAL
    }

    #[inline]
    pub(super) fn handle(&self) -> &Handle {
        self.0.as_deref().unwrap_or(&DEFAULT)
    }

    /// Runs `work` on the open stream. Fake IDs are left to the calls that may wait.
    #[inline]
    fn if_ready<T>(&self, work: impl FnOnce(&OpenStream) -> Option<T>) -> Option<T> {
        if is_anyone_faking() { None } else { self.handle().if_open(work) }
    }

    /// What generators with equal settings have in common. `None` for the default generator.
    pub(crate) fn shared_part(&self) -> Option<Arc<dyn Send + Sync>> {
        let handle = self.0.as_ref()?;
        Some(match handle.phase().as_deref() {
            Some(Phase::Open(stream)) => stream.clone(),
            _ => handle.clone(),
        })
    }

    /// An ID that is larger than every one issued before from this stream.
    #[inline]
    pub fn next_id(&self) -> Result<u64> {
        self.try_next_id().map_or_else(|| self.wait_for_id(None), Ok)
    }

    /// [`Self::next_id`] if that needs no waiting for the clock, the disk or the store.
    ///
    /// For event loops: on `None`, call `next_id` on a thread that may block.
    #[inline]
    pub fn try_next_id(&self) -> Option<u64> {
        self.if_ready(|stream| match stream.config.geometry().call_bits {
            0 => stream.try_next_id(),
            _ => None,
        })
    }

    /// [`Self::next_id`] for a layout with a field like `@shard:6`, which gets `value`.
    ///
    /// The ID is larger than every one issued before with this value. Where the field lies below
    /// the sequence, it is larger than those with any other value too.
    #[inline]
    pub fn next_id_for(&self, value: u64) -> Result<u64> {
        self.try_next_id_for(value).map_or_else(|| self.wait_for_id(Some(value)), Ok)
    }

    /// [`Self::next_id_for`] if that needs no waiting. See [`Self::try_next_id`].
    #[inline]
    pub fn try_next_id_for(&self, value: u64) -> Option<u64> {
        self.if_ready(|stream| {
            let geometry = stream.config.geometry();
            let id = geometry.takes_call_value(value).then(|| stream.try_next_id())??;
            Some(geometry.with_call_value(id, value))
        })
    }

    #[cold]
    fn wait_for_id(&self, value: Option<u64>) -> Result<u64> {
        let mut id = [0];
        self.fill(value, &mut id).map(|()| id[0])
    }

    /// `count` increasing IDs, at most [`MAX_BATCH`](crate::MAX_BATCH).
    pub fn next_ids(&self, count: usize) -> Result<Vec<u64>> {
        self.batch(None, count)
    }

    /// [`Self::next_ids`] for a layout with a field like `@shard:6`, which gets `value`.
    pub fn next_ids_for(&self, value: u64, count: usize) -> Result<Vec<u64>> {
        self.batch(Some(value), count)
    }

    pub(crate) fn batch(&self, value: Option<u64>, count: usize) -> Result<Vec<u64>> {
        let mut ids = vec![0; batch_size(count as i128)?];
        self.fill(value, &mut ids).map(|()| ids)
    }

    fn fill(&self, value: Option<u64>, ids: &mut [u64]) -> Result<()> {
        if is_faking() {
            return self.fill_with_fakes(value, ids);
        }
        self.handle().with(|stream| {
            stream.config.rules.layout.check_call_value(value)?;
            // A copy, so that the compiler knows that filling `ids` cannot change it.
            let geometry = *stream.config.geometry();
            let finish = |id| geometry.with_call_value(id, value.unwrap_or(0));
            let mut rest = &mut *ids;
            while !rest.is_empty() {
                let run = cache::draw(stream, rest.len() as u64)?;
                let (filled, others) = rest.split_at_mut(run.count as usize);
                (0..).zip(filled).for_each(|(n, id)| *id = finish(run.nth(&geometry, n)));
                rest = others;
            }
            Ok(())
        })
    }

    fn fill_with_fakes(&self, value: Option<u64>, ids: &mut [u64]) -> Result<()> {
        let layout = self.layout()?;
        layout.check_call_value(value)?;
        // Another thread may have ended the fake just now.
        let Some(filled) = with_fake(|fake| fake.fill(&layout, ids)) else {
            return self.fill(value, ids);
        };
        ids.iter_mut()
            .for_each(|id| *id = layout.geometry.with_call_value(*id, value.unwrap_or(0)));
        filled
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
    /// The long form carries a whole ID. The short one counts microseconds, of which each node has
    /// its own share.
    pub fn uniqid(&self, prefix: &str, more_entropy: bool) -> Result<String> {
        if let Some(text) = self.try_uniqid(prefix, more_entropy) {
            return Ok(text);
        }
        if is_faking() {
            let layout = self.layout()?;
            if let Some(text) = with_fake(|fake| uniqid::fake(fake, prefix, &layout, more_entropy))
            {
                return text;
            }
        }
        self.handle().with(|stream| {
            if more_entropy {
                uniqid::check_long(&stream.config.rules.layout)?;
                let id = cache::draw(stream, 1)?.first;
                return uniqid::format(prefix, &stream.config.rules, id);
            }
            let mut uniqids = match stream.uniqids.load_full() {
                Some(uniqids) => uniqids,
                None => cache::open(&stream.config.for_uniqids()?)?,
            };
            let drawn = cache::draw(&mut uniqids, 1);
            stream.uniqids.store(Some(Arc::clone(&uniqids)));
            uniqid::format(prefix, &uniqids.config.rules, drawn?.first)
        })
    }

    /// [`Self::uniqid`] if that needs no waiting. See [`Self::try_next_id`].
    pub fn try_uniqid(&self, prefix: &str, more_entropy: bool) -> Option<String> {
        let from = |stream: &OpenStream| {
            uniqid::format(prefix, &stream.config.rules, stream.try_next_id()?).ok()
        };
        self.if_ready(|stream| match more_entropy {
            true => {
                uniqid::check_long(&stream.config.rules.layout).ok().and_then(|()| from(stream))
            }
            false => from(stream.uniqids.load().as_ref()?),
        })
    }

    /// This generator's layout. Asking the default generator opens no state file.
    pub fn layout(&self) -> Result<Layout> {
        match self.handle().phase().as_deref() {
            Some(Phase::Open(stream)) => Ok(stream.config.rules.layout.clone()),
            Some(Phase::Unopened(settings)) => settings.resolve_layout(),
            None => Settings::new().for_the_default().resolve_layout(),
        }
    }

    /// Takes an ID apart under this generator's layout.
    pub fn decode(&self, id: u64) -> Result<Decoded> {
        self.layout()?.decode(id)
    }

    /// What this generator is doing, and how far its IDs are assured to be unique. It only reads.
    pub fn status(&self) -> Result<Status> {
        if is_faking() {
            return Ok(Status::of_fakes(self.layout()?));
        }
        match self.handle().phase().as_deref() {
            Some(Phase::Open(stream)) => Status::of_open(stream),
            _ => Status::of_config(&self.handle().config()?),
        }
    }
}

impl fmt::Debug for IdGenerator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let config = self.handle().if_open(|stream| Some(stream.config.clone()));
        f.debug_tuple("IdGenerator").field(&config).finish()
    }
}
