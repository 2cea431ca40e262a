//! What a connection is waiting for, and since when. Its own thread writes this, and the listener's
//! thread reads it. Setting a timer for each request would take longer than drawing its ID.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

static START: LazyLock<Instant> = LazyLock::new(Instant::now);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// Waiting for the first byte of a request.
    Idle,
    /// Idle after a request with a body. The next bytes may be the rest of that body.
    AfterBody,
    /// Waiting for the rest of a request's headers.
    Headers,
    /// Working out a reply. In every other phase it is the client's turn.
    Answering,
    /// Waiting for the client to read.
    Stalled,
}

/// A phase in the low byte, and above it the microsecond at which it began. Older marks sort first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mark(u64);

impl Mark {
    fn now(phase: Phase) -> Self {
        Self((START.elapsed().as_micros() as u64) << 8 | phase as u64)
    }

    pub fn phase(self) -> Phase {
        use Phase::*;
        [Idle, AfterBody, Headers, Answering, Stalled][usize::from(self.0 as u8)]
    }

    pub fn age(self) -> Duration {
        START.elapsed().saturating_sub(Duration::from_micros(self.0 >> 8))
    }
}

pub struct Activity(AtomicU64);

impl Activity {
    pub fn new() -> Self {
        Self(Mark::now(Phase::Idle).0.into())
    }

    pub fn mark(&self) -> Mark {
        Mark(self.0.load(Relaxed))
    }

    pub fn enter(&self, phase: Phase) {
        self.0.store(Mark::now(phase).0, Relaxed);
    }
}
