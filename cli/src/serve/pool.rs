//! Calls that may block, kept off the threads that answer requests.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Semaphore;
use uniflake::{Error, ErrorKind, Result};

const QUEUE_LIMIT: Duration = Duration::from_secs(5);

/// A share of the blocking threads. Calls that are stuck in one pool hold up no other.
#[derive(Clone)]
pub struct ThreadPool {
    threads: Arc<Semaphore>,
    /// The error for a call that gets no thread within `QUEUE_LIMIT`.
    timed_out: Error,
}

impl ThreadPool {
    pub fn new(threads: usize, kind: ErrorKind, what: &str) -> Self {
        let message = format!("{what} did not keep up with the requests for {QUEUE_LIMIT:?}");
        Self { threads: Arc::new(Semaphore::new(threads)), timed_out: Error::new(kind, message) }
    }

    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let turn = tokio::time::timeout(QUEUE_LIMIT, Arc::clone(&self.threads).acquire_owned());
        let Ok(Ok(permit)) = turn.await else { return Err(self.timed_out.clone()) };
        // The thread holds the permit, since it goes on when its client hangs up.
        let thread = tokio::task::spawn_blocking(move || {
            let _permit = permit;
            work()
        });
        thread.await.unwrap_or_else(|cause| Err(Error::new(ErrorKind::Internal, cause.to_string())))
    }

    /// Draws `count` IDs, on this thread while `at_once` gives them, and the rest on the pool.
    pub async fn draw<S: Clone + Send + 'static>(
        &self,
        source: &S,
        count: usize,
        at_once: fn(&S) -> Option<u64>,
        waiting: fn(&S, usize) -> Result<Vec<u64>>,
    ) -> Result<Vec<u64>> {
        let mut ids = Vec::with_capacity(count);
        ids.extend((0..count).map_while(|_| at_once(source)));
        if ids.len() < count {
            let (source, rest) = (source.clone(), count - ids.len());
            // Otherwise each request in the queue would hold the memory of a whole batch.
            ids.shrink_to_fit();
            // Boxed, so that the future of an ordinary request stays small.
            ids.extend(Box::pin(self.run(move || waiting(&source, rest))).await?);
        }
        Ok(ids)
    }
}
