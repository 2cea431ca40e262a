//! The asynchronous callers who wait for IDs.
//!
//! All who wait for one generator or counter stand in one queue, which one thread serves. So they
//! share each trip to the store, and its failure too, however many they are.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::counter::{DailyCounter, IdCounter};
use crate::error::{ErrorKind, Result, guard};
use crate::os::{ForkSafe, fork_count};
use crate::snowflake::IdGenerator;
use crate::store::without_patience;

/// Requests are drawn together up to this many IDs, which every kind of counter gives at once.
const MAX_MERGED: usize = 1000;

/// A generator or a counter.
#[derive(Clone)]
pub struct IdSource {
    /// The address of the state that equal sources share, which tells their queues apart. `draw`
    /// keeps that state allocated, so that no other source can be given its address.
    address: usize,
    /// What the calls put in the layout's `@` field.
    value: Option<u64>,
    draw: Arc<dyn Fn(usize) -> Result<Vec<u64>> + Send + Sync>,
}

impl IdSource {
    /// A generator whose layout has a field that each call fills.
    pub fn for_value(generator: IdGenerator, value: u64) -> Self {
        Self::of_generator(generator, Some(value))
    }

    fn of_generator(generator: IdGenerator, value: Option<u64>) -> Self {
        let shared = generator.shared_part();
        let address = shared.as_ref().map_or(0, |shared| Arc::as_ptr(shared).addr());
        let draw = move |count| {
            let _keep_allocated = &shared;
            generator.batch(value, count)
        };
        Self { address, value, draw: Arc::new(draw) }
    }
}

impl From<IdGenerator> for IdSource {
    fn from(generator: IdGenerator) -> Self {
        Self::of_generator(generator, None)
    }
}

/// It gives the store's integers, for `daily_text`.
impl From<DailyCounter> for IdSource {
    fn from(counter: DailyCounter) -> Self {
        counter.0.into()
    }
}

impl From<IdCounter> for IdSource {
    fn from(counter: IdCounter) -> Self {
        Self {
            address: counter.address(),
            value: None,
            draw: Arc::new(move |count| counter.next_ids(count)),
        }
    }
}

struct Queue<W> {
    source: IdSource,
    /// A forked child inherits the queue, but not the thread that serves it.
    fork_count: u64,
    requests: VecDeque<(usize, W)>,
}

impl<W> Queue<W> {
    fn is_for(&self, source: &IdSource) -> bool {
        (self.source.address, self.source.value) == (source.address, source.value)
            && self.fork_count == fork_count()
    }

    /// The oldest request, and those after it that fit into the same draw.
    fn take_round(&mut self) -> Vec<(usize, W)> {
        let mut total = 0;
        let fitting = self.requests.iter().take_while(|(count, _)| {
            total += count;
            total <= MAX_MERGED
        });
        let taken = fitting.count().max(1).min(self.requests.len());
        self.requests.drain(..taken).collect()
    }
}

/// A binding's queues. `W` is what it answers a caller through, such as a promise.
pub struct Waiters<W>(ForkSafe<Vec<Queue<W>>>);

impl<W> Default for Waiters<W> {
    fn default() -> Self {
        Self::new()
    }
}

impl<W> Waiters<W> {
    /// No queues.
    pub const fn new() -> Self {
        Self(ForkSafe::new(Vec::new()))
    }

    /// Queues a request for `count` IDs. True if the queue is new: the caller must then have a
    /// thread call [`Self::serve`] with this source until it gives `None`.
    pub fn join(&self, source: &IdSource, count: usize, waiter: W) -> bool {
        let mut queues = self.0.lock();
        if let Some(queue) = queues.iter_mut().find(|queue| queue.is_for(source)) {
            queue.requests.push_back((count, waiter));
            return false;
        }
        let requests = VecDeque::from([(count, waiter)]);
        queues.push(Queue { source: source.clone(), fork_count: fork_count(), requests });
        true
    }

    /// Draws for the oldest requests, waiting as needed, and gives each waiter with its answer.
    /// `None` once nobody waits, which ends the queue.
    pub fn serve(&self, source: &IdSource) -> Option<Vec<(W, Result<Vec<u64>>)>> {
        let mut round = {
            let mut queues = self.0.lock();
            let at = queues.iter().position(|queue| queue.is_for(source))?;
            if queues[at].requests.is_empty() {
                queues.swap_remove(at);
                return None;
            }
            queues[at].take_round()
        };
        let total = round.iter().map(|(count, _)| count).sum();
        let mut drawn = guard(|| without_patience(|| (source.draw)(total))).map(Vec::into_iter);
        if drawn.as_ref().is_err_and(|error| error.kind() == ErrorKind::Store)
            && let Some(queue) = self.0.lock().iter_mut().find(|queue| queue.is_for(source))
        {
            // Those who came meanwhile would otherwise wait for this timeout and then their own.
            round.extend(queue.requests.drain(..));
        }
        let answer = |(count, waiter)| match &mut drawn {
            Ok(ids) => (waiter, Ok(ids.take(count).collect())),
            Err(error) => (waiter, Err(error.clone())),
        };
        Some(round.into_iter().map(answer).collect())
    }
}
