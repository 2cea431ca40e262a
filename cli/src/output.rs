//! Standard output, as text or as JSON, and standard error.

use std::fmt::Display;
use std::io::{self, BufWriter, StdoutLock, Write};

use serde_json::Value;

use crate::failure::Outcome;

pub struct Output {
    pub is_json: bool,
    pub stream: BufWriter<StdoutLock<'static>>,
}

impl Output {
    pub fn new(is_json: bool) -> Self {
        Self { is_json, stream: BufWriter::with_capacity(1 << 16, io::stdout().lock()) }
    }

    pub fn line(&mut self, text: impl Display) -> Outcome {
        Ok(writeln!(self.stream, "{text}")?)
    }

    /// One result, in the form that was asked for.
    pub fn either(&mut self, json: &Value, text: impl Display) -> Outcome {
        if self.is_json { self.line(json) } else { self.line(text) }
    }

    /// An ID that needs no escaping in JSON.
    pub fn id(&mut self, id: impl Display) -> Outcome {
        if self.is_json { self.line(format_args!(r#"{{"id":"{id}"}}"#)) } else { self.line(id) }
    }

    pub fn flush(&mut self) -> Outcome {
        Ok(self.stream.flush()?)
    }
}

/// Rows as lines, with their columns aligned.
pub fn aligned<const N: usize>(rows: &[[String; N]]) -> String {
    let widths: [usize; N] =
        std::array::from_fn(|at| rows.iter().map(|row| row[at].chars().count()).max().unwrap_or(0));
    let lines = rows.iter().map(|row| {
        let cells = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  "));
        cells.collect::<String>().trim_end().to_owned()
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// A number with commas between its thousands.
pub fn grouped(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}

pub fn log(message: impl Display) {
    log_line(format_args!("uniflake: {message}"));
}

/// One write keeps two threads' lines apart. `eprintln` would also panic when nobody is reading.
pub fn log_line(line: impl Display) {
    let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}
