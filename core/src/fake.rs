//! Fake IDs for users' tests. While they are on, no generator or counter touches a state file, a
//! store or a node, and the same calls give the same IDs in every run.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::error::{Result, bail};
use crate::format::daily::start_of;
use crate::format::layout::{Geometry, Layout};
use crate::os::ForkSafe;
use crate::time::{Zone, format_time, timestamp};

/// 2026-01-01, the time of fake IDs that follow no clock.
const DEFAULT_MS: u64 = 1_767_225_600_000;

/// Whose calls get fake IDs.
#[derive(Clone, Copy)]
pub enum FakeScope {
    /// Those of the calling thread, for languages in which each thread is a program of its own.
    Thread,
    /// Those of every thread.
    Process,
}

/// How many fakes are on, in all scopes. The ordinary call reads only this.
static COUNT: AtomicUsize = AtomicUsize::new(0);
static OF_PROCESS: ForkSafe<Option<Fake>> = ForkSafe::new(None);

thread_local! {
    static OF_THREAD: RefCell<Option<Fake>> = const { RefCell::new(None) };
}

/// Counts the fake IDs that have been given. A test's clock may go back, so each tick has its own
/// count.
pub(crate) struct Fake {
    /// An inner fake goes on from the outer one's counts, so that it repeats nothing.
    depth: usize,
    now_ms: Option<i64>,
    given: HashMap<Series, u64>,
}

#[derive(PartialEq, Eq, Hash)]
enum Series {
    Tick(Geometry, u64),
    Microseconds(u64),
    /// A counter's name, and the number before its first.
    Counter(String, u64),
}

impl Drop for Fake {
    fn drop(&mut self) {
        COUNT.fetch_sub(1, Relaxed);
    }
}

fn in_scope(scope: FakeScope, work: impl FnOnce(&mut Option<Fake>)) {
    match scope {
        FakeScope::Thread => drop(OF_THREAD.try_with(|fake| work(&mut fake.borrow_mut()))),
        FakeScope::Process => work(&mut OF_PROCESS.lock()),
    }
}

/// Turns fake IDs on, until [`end_fake`] has been called as often as this.
pub fn begin_fake(scope: FakeScope) {
    in_scope(scope, |fake| {
        let new = || {
            COUNT.fetch_add(1, Relaxed);
            Fake { depth: 0, now_ms: None, given: HashMap::new() }
        };
        fake.get_or_insert_with(new).depth += 1;
    });
}

/// Undoes one [`begin_fake`].
pub fn end_fake(scope: FakeScope) {
    in_scope(scope, |fake| match fake {
        Some(Fake { depth: depth @ 2.., .. }) => *depth -= 1,
        _ => *fake = None,
    });
}

/// Gives the next fake IDs this time, in milliseconds since 1970, or with `None` a fixed one.
pub fn set_fake_time(unix_ms: Option<i64>) {
    with_fake(|fake| fake.now_ms = unix_ms);
}

/// Whether this thread's calls get fake IDs.
#[inline]
pub fn is_faking() -> bool {
    with_fake(|_| ()).is_some()
}

/// Whether any thread's calls do.
#[inline]
pub(crate) fn is_anyone_faking() -> bool {
    COUNT.load(Relaxed) != 0
}

/// Runs `work` if this thread's calls get fake IDs.
#[inline]
pub(crate) fn with_fake<T>(mut work: impl FnMut(&mut Fake) -> T) -> Option<T> {
    if !is_anyone_faking() {
        return None;
    }
    let own = OF_THREAD.try_with(|fake| fake.borrow_mut().as_mut().map(&mut work));
    own.ok().flatten().or_else(|| OF_PROCESS.lock().as_mut().map(work))
}

impl Fake {
    /// How many of a series were given before this one.
    fn take(&mut self, series: Series) -> u64 {
        let count = self.given.entry(series).or_default();
        std::mem::replace(count, *count + 1)
    }

    fn now_ms(&self) -> u64 {
        self.now_ms.map_or(DEFAULT_MS, |ms| ms.max(0) as u64)
    }

    fn first_tick(&self, layout: &Layout) -> Result<u64> {
        let range = layout.epoch_ms()..=layout.last_unix_ms();
        if self.now_ms.is_some() && !range.contains(&self.now_ms()) {
            bail!(
                Clock,
                "the test's clock reads {}, but the layout {layout} runs from {} to {}; freeze a \
                 time in between",
                format_time(self.now_ms()),
                format_time(*range.start()),
                format_time(*range.end())
            );
        }
        Ok(layout.geometry.tick_at(self.now_ms().max(layout.first_timed_ms()).min(*range.end())))
    }

    /// IDs on node 0, as a stream would draw them. Each tick's sequence counts from 1.
    pub fn fill(&mut self, layout: &Layout, ids: &mut [u64]) -> Result<()> {
        let (geometry, mut tick) = (layout.geometry, self.first_tick(layout)?);
        for id in ids {
            *id = loop {
                if tick >= geometry.end_tick() {
                    return Err(layout.ran_out());
                }
                let sequence = self.take(Series::Tick(geometry, tick)) + 1;
                if sequence <= geometry.max_sequence() {
                    break geometry.first_in(tick) | sequence << geometry.sequence_shift;
                }
                tick += 1;
            };
        }
        Ok(())
    }

    /// For the 13-character uniqid.
    pub fn next_microsecond(&mut self) -> u64 {
        let mut unix_ms = self.now_ms();
        loop {
            match self.take(Series::Microseconds(unix_ms)) {
                taken @ ..1000 => return unix_ms * 1000 + taken,
                _ => unix_ms += 1,
            }
        }
    }

    /// A counter's numbers, from 1. With a zone, it is a daily counter.
    pub fn count(&mut self, name: &str, zone: Option<&Zone>, count: usize) -> Result<Vec<u64>> {
        let time = timestamp(self.now_ms())?;
        let start = zone.map_or(0, |zone| start_of(zone.rules().to_datetime(time).date()));
        Ok((0..count).map(|_| start + self.take(Series::Counter(name.into(), start)) + 1).collect())
    }
}
