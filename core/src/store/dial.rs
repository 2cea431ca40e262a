//! Finds a server that will take a connection, among those that a URL lists.

use std::fmt::Display;
use std::io;
use std::thread;
use std::time::{Duration, Instant};

use super::endpoint::Address;
use crate::error::{Error, ErrorKind, ErrorReason, Result, error};

const TIMED_OUT: &str = "no answer within store_timeout_ms";
const FIRST_PAUSE: Duration = Duration::from_millis(20);
const MAX_PAUSE: Duration = Duration::from_millis(320);
const MAX_SHARES: usize = 3;

pub(super) enum DialError {
    /// The server has too many connections, and may have room in a moment.
    Full(Error),
    Failed(Error),
}

impl From<Error> for DialError {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

pub(super) fn unreachable(cause: impl Display) -> Error {
    error!(Store, "{cause}").because(ErrorReason::Unreachable)
}

pub(super) fn lacks_a_right(cause: impl Display) -> Error {
    error!(Store, "{cause}; {}", super::ddl::LACKS_A_RIGHT)
}

/// For a caller that does not know the timeout. While connecting, [`dial`] adds it.
pub(super) fn timed_out() -> Error {
    unreachable(TIMED_OUT)
}

pub(super) fn no_answer(timeout: Duration) -> Error {
    unreachable(format_args!("{TIMED_OUT} ({})", timeout.as_millis()))
}

pub(super) fn not_primary() -> DialError {
    unreachable("it is not the writable primary").into()
}

/// The time for the first of `untried` addresses, so that a silent one leaves some for the next.
/// A long list does not shrink it further, or a slow server would never have time to answer.
pub(super) fn share(time: Duration, untried: usize) -> Duration {
    time / untried.min(MAX_SHARES) as u32
}

/// Returns the first connection that `open` makes. It is given each server in turn, with its
/// [`share`] of the time.
pub(super) fn dial<T>(
    servers: &[Address],
    timeout: Duration,
    open: impl Fn(&Address, Duration) -> Result<T, DialError>,
) -> Result<T> {
    let started = Instant::now();
    let mut pause = FIRST_PAUSE;
    loop {
        let (mut failures, mut is_any_full) = (Vec::new(), false);
        for (at, server) in servers.iter().enumerate() {
            let left = timeout.saturating_sub(started.elapsed());
            match open(server, share(left, servers.len() - at).max(Duration::from_millis(1))) {
                Ok(connection) => return Ok(connection),
                Err(DialError::Failed(error)) if error.kind() != ErrorKind::Store => {
                    return Err(error);
                }
                Err(DialError::Failed(error)) if error.to_string() == TIMED_OUT => {
                    failures.push((server, no_answer(timeout)));
                }
                Err(DialError::Failed(error)) => failures.push((server, error)),
                Err(DialError::Full(error)) => {
                    is_any_full = true;
                    failures.push((server, error.because(ErrorReason::Unreachable)));
                }
            }
        }
        // Back off for a random time, so that machines which started together do not retry together.
        let wait = pause * (32 + getrandom::u32().unwrap_or(0) % 33) / 64;
        // This stops a little early, so that the caller learns the cause and not only of a timeout.
        if !is_any_full || started.elapsed() + wait > timeout * 9 / 10 {
            return Err(summary(failures));
        }
        thread::sleep(wait);
        pause = (pause * 2).min(MAX_PAUSE);
    }
}

fn summary(mut failures: Vec<(&Address, Error)>) -> Error {
    if failures.len() == 1 {
        return failures.remove(0).1;
    }
    let each: Vec<_> =
        failures.iter().map(|(server, error)| format!("{server}: {error}")).collect();
    let error = error!(Store, "no server could be used ({})", each.join("; "));
    // A refusal, such as of the password, is not mended by waiting.
    match failures.iter().all(|(_, error)| error.reason() == Some(ErrorReason::Unreachable)) {
        true => error.because(ErrorReason::Unreachable),
        false => error,
    }
}

/// A failure of the network or of TLS, in words that say what to do.
pub(super) fn io_failure(cause: &io::Error) -> Error {
    match cause.kind() {
        io::ErrorKind::TimedOut | io::ErrorKind::WouldBlock => timed_out(),
        _ => super::tls::refusal(cause).unwrap_or_else(|| unreachable(cause)),
    }
}
