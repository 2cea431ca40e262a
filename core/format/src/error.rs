//! The one error type.

use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

/// The result of every fallible call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, in terms that a program can act on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An argument is malformed or out of range.
    InvalidInput,
    /// A setting is malformed, or at odds with another.
    Config,
    /// The clock is too far off to work with.
    Clock,
    /// The state directory or file cannot be used.
    State,
    /// Another stream of this machine leaves this one no turn on its node.
    NodeConflict,
    /// The store cannot be reached, is not set up, or refused the request.
    Store,
    /// A layout, counter or pool of nodes has run out.
    Exhausted,
    /// A bug in uniflake.
    Internal,
}

impl ErrorKind {
    /// The name that every language gives this kind, such as `node_conflict`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::InvalidInput => "invalid_input",
            Self::Config => "config",
            Self::Clock => "clock",
            Self::State => "state",
            Self::NodeConflict => "node_conflict",
            Self::Store => "store",
            Self::Exhausted => "exhausted",
            Self::Internal => "internal",
        }
    }
}

impl fmt::Display for ErrorKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// The cases of a [`ErrorKind::Store`] error that a program may want to tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorReason {
    /// The store is already set up, or the counter already exists.
    Exists,
    /// The store is not set up, or the counter does not exist.
    Missing,
    /// The store could not be reached, or did not answer in time.
    Unreachable,
    /// The store may have forgotten leases, and is closed to this machine until they have ended.
    Recovering,
}

impl ErrorReason {
    /// The name that every language gives this reason, such as `exists`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Exists => "exists",
            Self::Missing => "missing",
            Self::Unreachable => "unreachable",
            Self::Recovering => "recovering",
        }
    }
}

/// A kind, and a message that names the cause and the fix. It never holds a password or key.
///
/// Where the system or a database client failed, [`source`](std::error::Error::source) gives its error.
#[derive(Clone, Debug)]
pub struct Error(Box<Parts>);

#[derive(Clone, Debug)]
struct Parts {
    kind: ErrorKind,
    message: String,
    reason: Option<ErrorReason>,
    source: Option<Arc<Source>>,
    until_ms: Option<u64>,
}

/// It is never changed, so a panic cannot leave it half changed.
type Source = AssertUnwindSafe<Box<dyn std::error::Error + Send + Sync>>;

impl Error {
    /// An error of this kind.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Parts {
            kind,
            message: message.into(),
            reason: None,
            source: None,
            until_ms: None,
        }))
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Which case of its kind this is, where that is known.
    pub fn reason(&self) -> Option<ErrorReason> {
        self.0.reason
    }

    #[doc(hidden)]
    pub fn because(mut self, reason: ErrorReason) -> Self {
        self.0.reason = Some(reason);
        self
    }

    /// Says when, by this machine's clock, the cause will have passed.
    #[doc(hidden)]
    pub fn until(mut self, unix_ms: u64) -> Self {
        self.0.until_ms = Some(unix_ms);
        self
    }

    #[doc(hidden)]
    pub fn until_ms(&self) -> Option<u64> {
        self.0.until_ms
    }

    #[doc(hidden)]
    pub fn caused_by(mut self, source: impl std::error::Error + Send + Sync + 'static) -> Self {
        self.0.source = Some(Arc::new(AssertUnwindSafe(Box::new(source))));
        self
    }

    /// Takes a secret out of the message. A source that shows it is dropped.
    #[doc(hidden)]
    pub fn without(mut self, secret: &str) -> Self {
        self.0.message = self.0.message.replace(secret, "***");
        self.0.source.take_if(|source| format!("{0} {0:?}", source.0).contains(secret));
        self
    }

    /// The same cause, as another kind.
    #[doc(hidden)]
    pub fn as_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }

    /// The same kind and reason in other words.
    #[doc(hidden)]
    pub fn reworded(mut self, message: String) -> Self {
        self.0.message = message;
        self
    }

    /// The same cause, seen from further up.
    #[doc(hidden)]
    pub fn context(self, context: impl fmt::Display) -> Self {
        let message = format!("{context}: {self}");
        self.reworded(message)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(&*self.0.source.as_ref()?.0)
    }
}

/// An [`Error`] of a kind, with a formatted message.
#[macro_export]
macro_rules! new_error {
    ($kind:ident, $($message:tt)+) => {
        $crate::Error::new($crate::ErrorKind::$kind, format!($($message)+))
    };
}

/// Returns such an error.
#[macro_export]
macro_rules! bail {
    ($($error:tt)+) => {
        return Err($crate::new_error!($($error)+))
    };
}

pub use {bail, new_error as error};

/// A user's text, escaped and cut short, so that it is safe in a message or a log line.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(64) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// Runs `work`, turning a panic into an error, so that a bug here cannot end the host process.
#[inline]
pub fn guard<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    std::panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let cause = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic");
        bail!(Internal, "a bug in uniflake; please report it: {cause}")
    })
}
