//! Calls to a store, each on a thread of its own.
//!
//! That gives every call a firm deadline, name lookup and TLS included, and keeps the clients off
//! the host's threads and runtimes. The thread ends with the call, so a fork has none to lose.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::RecvTimeoutError::{self, Disconnected, Timeout};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use super::{Endpoint, Store, idle};
use crate::clock::now_ms;
use crate::error::{Error, ErrorKind, ErrorReason, Result, error};
use crate::os::{self, CHECK_EVERY, ForkSafe};
use crate::protocol::stream::permit::PATIENCE_MS;
use crate::warning::warn;

/// How long a caller who needs nothing yet stays for a refill. A short-lived process would
/// otherwise exit before the answer, and leave a lease that nobody can use.
const PATIENCE: Duration = Duration::from_millis(250);
/// After a failure, calls fail at once for as long as it took, up to this.
const MAX_PAUSE: Duration = Duration::from_secs(1);

static IN_BACKGROUND: AtomicBool = AtomicBool::new(false);
static WARNS_OF_ERRORS: AtomicBool = AtomicBool::new(true);

thread_local! {
    static IS_PATIENT: Cell<bool> = const { Cell::new(true) };
}

/// From now on, no caller in this process waits for a lease or a block that is not yet needed.
pub fn refill_in_background() {
    IN_BACKGROUND.store(true, Relaxed);
}

/// Runs `work`. Meanwhile this thread does not wait for a lease or a block that is not yet needed.
pub fn without_patience<T>(work: impl FnOnce() -> T) -> T {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            IS_PATIENT.set(self.0);
        }
    }
    let _restore = Restore(IS_PATIENT.replace(false));
    work()
}

/// From now on, a failure that its caller gets as an error is not also a warning. This is for a
/// program that prints both in the same place.
pub fn omit_warnings_of_errors() {
    WARNS_OF_ERRORS.store(false, Relaxed);
}

/// Keeps track of whether a store is failing, so that only a change is a warning.
pub(crate) trait Observer: Send + Sync {
    /// True if this failure begins an outage.
    fn failed(&self, error: &Error) -> bool;
    /// True if this success ends one.
    fn succeeded(&self) -> bool;
}

/// Whether the store is failing, as far as one process knows.
impl Observer for AtomicBool {
    fn failed(&self, _: &Error) -> bool {
        !self.swap(true, Relaxed)
    }

    fn succeeded(&self) -> bool {
        self.swap(false, Relaxed)
    }
}

#[derive(Clone)]
pub(crate) struct StoreClient(Arc<ClientState>);

struct ClientState {
    endpoint: Endpoint,
    timeout: Duration,
    /// The last refill's error, and until when it is repeated.
    failure: ForkSafe<Option<(Error, Instant)>>,
    is_failing: Arc<AtomicBool>,
}

impl StoreClient {
    pub fn new(endpoint: Endpoint, timeout_ms: u64) -> Self {
        let timeout = Duration::from_millis(timeout_ms);
        let (failure, is_failing) = Default::default();
        Self(Arc::new(ClientState { endpoint, timeout, failure, is_failing }))
    }

    /// Runs a refill. These are rare, so `job` connects afresh, and no worker keeps a connection.
    /// Without `wait_ms`, the job may outlast the call.
    pub fn send(
        &self,
        wait_ms: Option<u64>,
        job: impl FnOnce(&Endpoint, Duration) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        self.send_observed(self.0.is_failing.clone(), wait_ms, job)
    }

    /// [`Self::send`], where `observer` decides which failures and recoveries are warnings.
    pub fn send_observed(
        &self,
        observer: Arc<dyn Observer>,
        wait_ms: Option<u64>,
        job: impl FnOnce(&Endpoint, Duration) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let is_patient = IS_PATIENT.get() && !IN_BACKGROUND.load(Relaxed);
        let patience = if is_patient { PATIENCE.min(self.0.timeout) } else { Duration::ZERO };
        let trip = Trip { observer, started: Instant::now(), is_awaited: wait_ms.is_some() };
        let same_trip = trip.clone();
        let result = self.run(wait_ms.map_or(patience, Duration::from_millis), move |client| {
            let result = job(&client.endpoint, client.timeout)
                .map_err(|error| client.if_late(error, same_trip.started));
            let error = result.clone().map_err(|error| error.context(&client.endpoint)).err();
            client.record(error, &same_trip);
            result
        });
        // An interrupted wait says nothing about the store.
        if let (Some(_), Err(error)) = (wait_ms, &result)
            && error.kind() != ErrorKind::Internal
        {
            self.0.record(Some(error.clone()), &trip);
        }
        result
    }

    /// Runs `work` exactly once, on a connection of its own.
    pub fn once<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut dyn Store) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.run(self.0.timeout, |client| work(&mut *client.endpoint.connect(client.timeout)?))
    }

    /// Runs `work` on a kept connection. That may have gone stale, so `work` may run twice.
    pub fn call<T: Send + 'static>(
        &self,
        work: impl Fn(&mut dyn Store) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.run(self.0.timeout, move |client| {
            let attempt = |mut store: Box<dyn Store>| -> Result<T> {
                let value = work(&mut *store)?;
                idle::keep(&client.endpoint, client.timeout, store);
                Ok(value)
            };
            match idle::take(&client.endpoint, client.timeout).map(attempt) {
                Some(Ok(value)) => Ok(value),
                Some(Err(error)) if error.kind() != ErrorKind::Store => Err(error),
                _ => attempt(client.endpoint.connect(client.timeout)?),
            }
        })
    }

    fn run<T: Send + 'static>(
        &self,
        wait: Duration,
        job: impl FnOnce(&ClientState) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (client, started) = (Arc::clone(&self.0), Instant::now());
        let (sender, receiver) = mpsc::sync_channel(1);
        let spawned = thread::Builder::new().name("uniflake-store".into()).spawn(move || {
            os::block_signals();
            // The caller may have stopped waiting.
            let _ = sender.send(job(&client).map_err(|error| client.if_late(error, started)));
        });
        let result = match spawned {
            Ok(thread) => match receive(&receiver, wait)? {
                Ok(result) => {
                    // The host may fork next, and should not find our thread still running.
                    let _ = thread.join();
                    result
                }
                Err(Timeout) => Err(self.0.timed_out()),
                Err(Disconnected) => Err(error!(Internal, "the client panicked")),
            },
            Err(cause) => Err(error!(Store, "cannot start a thread to call it: {cause}")),
        };
        result.map_err(|error| error.context(&self.0.endpoint))
    }

    pub fn recent_failure(&self) -> Result<()> {
        match &*self.0.failure.lock() {
            Some((error, until)) if Instant::now() < *until => Err(error.clone()),
            _ => Ok(()),
        }
    }

    pub fn last_error(&self) -> Option<String> {
        self.0.failure.lock().as_ref().map(|(error, _)| error.to_string())
    }
}

/// Waits for the answer in slices, between which the host may interrupt.
fn receive<T>(receiver: &mpsc::Receiver<T>, wait: Duration) -> Result<Result<T, RecvTimeoutError>> {
    let mut left = wait;
    loop {
        let slice = left.min(CHECK_EVERY);
        left -= slice;
        match receiver.recv_timeout(slice) {
            Err(Timeout) if !left.is_zero() => os::check_interrupt(slice)?,
            answer => return Ok(answer),
        }
    }
}

/// One refill.
#[derive(Clone)]
struct Trip {
    observer: Arc<dyn Observer>,
    started: Instant,
    /// Whether the caller cannot go on without it, and so gets its error.
    is_awaited: bool,
}

impl ClientState {
    fn timed_out(&self) -> Error {
        let error = error!(
            Store,
            "no answer within store_timeout_ms ({}); check that it is up and can be reached",
            self.timeout.as_millis()
        );
        error.because(ErrorReason::Unreachable)
    }

    /// A database client's own timeout may fire just before ours. Its message does not name the
    /// setting, so ours replaces it.
    fn if_late(&self, error: Error, started: Instant) -> Error {
        let may_be_timeout = error.kind() == ErrorKind::Store
            && matches!(error.reason(), None | Some(ErrorReason::Unreachable));
        if may_be_timeout && started.elapsed() >= self.timeout { self.timed_out() } else { error }
    }

    fn record(&self, error: Option<Error>, trip: &Trip) {
        // A store that reopens within moments does not count as failing, since its callers wait for it.
        if error.as_ref().and_then(Error::until_ms).is_some_and(|ms| ms <= now_ms() + PATIENCE_MS) {
            return;
        }
        self.warn_of_change(error.as_ref(), trip);
        // After a quick failure the next caller may try again at once. That costs it little, and the
        // cause may have been mended.
        let took = trip.started.elapsed();
        let pause = if took < PATIENCE.min(self.timeout / 2) {
            Duration::ZERO
        } else {
            took.min(MAX_PAUSE)
        };
        *self.failure.lock() = error.map(|error| (error, Instant::now() + pause));
    }

    fn warn_of_change(&self, error: Option<&Error>, trip: &Trip) {
        let Some(error) = error else {
            if trip.observer.succeeded() {
                warn(format!("the store works again: {}", self.endpoint));
            }
            return;
        };
        if !trip.observer.failed(error) {
            return;
        }
        if !trip.is_awaited {
            warn(format!(
                "calls to the store are failing; IDs go on until the lease or block in hand ends: {error}"
            ));
        } else if WARNS_OF_ERRORS.load(Relaxed) {
            warn(format!("calls to the store are failing, and IDs have stopped: {error}"));
        }
    }
}
