//! Users' files, as people, spreadsheets and programs save them.

mod column;
mod json;
mod rows;
mod sample;
mod shape;
mod source;
mod split;
mod table;

use std::path::Path;

pub use column::Sought;
pub use json::object_of;
pub use rows::{Row, Rows};
pub use shape::Shape;
pub use source::Source;
pub use table::{Entry, Options, Table, parse_separator};
use uniflake::Error;

use crate::failure::invalid;

/// The error for an argument that cannot be read. If it names a file, --csv was forgotten.
pub fn refusal_of(argument: &str, error: Error) -> Error {
    match Path::new(argument).is_file() {
        true => invalid(format!("{argument:?} is a file; to read it, put --csv before it")),
        false => error,
    }
}

/// A cell without the `="..."` or the leading `'` by which exports keep a spreadsheet from
/// changing it.
pub fn unwrapped(cell: &str) -> &str {
    let text = cell.trim();
    let formula = text.strip_prefix("=\"").and_then(|rest| rest.strip_suffix('"'));
    formula.unwrap_or_else(|| text.trim_matches('\''))
}

pub fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
