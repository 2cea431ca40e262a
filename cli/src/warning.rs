//! Warnings on standard error, the library's and the command's own.

use std::fmt::Display;

use log::{Level, LevelFilter, Log, Metadata, Record};
use serde_json::json;

use crate::output;

const TARGET: &str = "uniflake";

struct Printer {
    is_json: bool,
}

impl Log for Printer {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        // The database clients log too, in words that nobody has checked for passwords.
        metadata.level() <= Level::Warn && metadata.target() == TARGET
    }

    fn log(&self, record: &Record<'_>) {
        if !self.enabled(record.metadata()) {
            return;
        }
        let message = record.args().to_string();
        if self.is_json {
            output::log_line(json!({ "warning": { "message": message } }));
        } else {
            output::log(format_args!("warning: {message}"));
        }
    }

    fn flush(&self) {}
}

/// From now on, each warning is printed as it arises, from whichever thread.
pub fn print_all(is_json: bool) {
    uniflake::internal::omit_warnings_of_errors();
    if log::set_logger(Box::leak(Box::new(Printer { is_json }))).is_ok() {
        log::set_max_level(LevelFilter::Warn);
    }
}

pub fn warn(message: impl Display) {
    log::warn!(target: TARGET, "{message}");
}
