//! How a command fails, and its exit code.

use std::ffi::OsString;
use std::io;

use serde_json::{Value, json};
use uniflake::{Error, ErrorKind, ErrorReason};

use crate::output::log;

pub const EXIT_CODES: &str = "\
Exit codes:
  0  success, or the reader closed the pipe    5  state directory    9  a bug in uniflake
  1  bad rows, or the doctor found a problem   6  node conflict     10  cannot write the output
  2  wrong usage or input                      7  store
  3  wrong settings      4  clock              8  exhausted";

/// The exit code for a bug in uniflake.
pub const BUG: u8 = 9;

pub type Outcome<T = ()> = Result<T, Failure>;

pub enum Failure {
    Refused(Error),
    Output(io::Error),
    /// The command ran to its end, and has already said what it found wrong.
    Findings,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Refused(error)
    }
}

/// Errors from reading are given their file's name where they happen, so this one is a write's.
impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Output(error)
    }
}

pub fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidInput, message)
}

pub fn misconfigured(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Config, message)
}

/// The one shape of an error in JSON, for the command and the service.
pub fn error_json(kind: &str, reason: Option<ErrorReason>, message: &str) -> Value {
    let mut error = json!({ "kind": kind, "message": message });
    if let Some(reason) = reason {
        error["reason"] = reason.as_str().into();
    }
    json!({ "error": error })
}

impl Failure {
    pub fn report(self, as_json: bool) -> u8 {
        let (code, kind, reason, message) = match self {
            Self::Findings => return 1,
            Self::Output(cause) if cause.kind() == io::ErrorKind::BrokenPipe => {
                return 0;
            }
            Self::Output(cause) => {
                (10, "output", None, format!("cannot write the output: {cause}"))
            }
            Self::Refused(error) => {
                (code_of(error.kind()), error.kind().as_str(), error.reason(), error.to_string())
            }
        };
        if as_json {
            crate::output::log_line(error_json(kind, reason, &message));
        } else {
            log(message);
        }
        code
    }
}

fn code_of(kind: ErrorKind) -> u8 {
    match kind {
        ErrorKind::InvalidInput => 2,
        ErrorKind::Config => 3,
        ErrorKind::Clock => 4,
        ErrorKind::State => 5,
        ErrorKind::NodeConflict => 6,
        ErrorKind::Store => 7,
        ErrorKind::Exhausted => 8,
        _ => BUG,
    }
}

/// Prints help, or what is wrong with the command line.
pub fn report_usage(usage: &clap::Error, arguments: &[OsString]) -> u8 {
    if !usage.use_stderr() {
        let _ = usage.print();
        return 0;
    }
    // The message repeats a misplaced argument, which may be a URL with a password.
    let mut message = usage.to_string();
    for argument in arguments {
        if let Some((_, address)) = argument.to_string_lossy().split_once("://")
            && !address.is_empty()
        {
            message = message.replace(address, "...");
        }
    }
    crate::output::log_line(message.trim_end());
    code_of(ErrorKind::InvalidInput)
}
