//! A row's cells, by the `csv` crate's parser.
//!
//! It is asked for one cell at a time, for the sake of two things that people write and CSV does not
//! allow: spaces before a quote, and a quote that is only text, which would swallow the rows after it.

use csv::ByteRecord;
use csv_core::{ReadFieldResult, Reader, ReaderBuilder};

use super::rows::MAX_ROW_BYTES;

/// A quote that is not closed within this is taken as part of the text.
const MAX_QUOTED_BYTES: usize = MAX_ROW_BYTES / 2;

pub fn is_line_end(byte: u8) -> bool {
    byte == b'\n' || byte == b'\r'
}

/// Its methods give how many bytes they have read, or `None` when those end too soon to tell.
pub struct Splitter {
    /// With none, each line is one cell, without the spaces around it.
    pub separator: Option<u8>,
    parser: Reader,
    /// Where the parser writes a cell.
    text: Vec<u8>,
}

impl Splitter {
    pub fn new(separator: Option<u8>) -> Self {
        let parser = ReaderBuilder::new().delimiter(separator.unwrap_or(b'\n')).build();
        Self { separator, parser, text: vec![0; 2 * MAX_ROW_BYTES] }
    }

    /// `is_final`: no bytes will follow these.
    pub fn row(&mut self, bytes: &[u8], is_final: bool, cells: &mut ByteRecord) -> Option<usize> {
        cells.clear();
        self.parser.reset();
        // The parser would pass over a blank line, and the next row would get its number.
        let mut read = usize::from(is_line_end(*bytes.first()?));
        while !bytes[..read].last().copied().is_some_and(is_line_end) {
            read += self.cell(&bytes[read..], is_final, cells)?;
        }
        Some(read)
    }

    fn cell(&mut self, bytes: &[u8], is_final: bool, cells: &mut ByteRecord) -> Option<usize> {
        let spaces = bytes.iter().position(|&byte| byte != b' ')?;
        if bytes[spaces] == b'"' {
            let rest = &bytes[spaces..];
            let line_end = || rest.iter().position(|&byte| is_line_end(byte));
            let line_end = self.separator.is_none().then(line_end).flatten();
            let most = line_end.map_or(MAX_QUOTED_BYTES, |at| at + 1);
            if let Some((read, written)) = self.parse(&rest[..most.min(rest.len())]) {
                if let Some(text) = between_quotes(&rest[..read - 1], &self.text[..written]) {
                    cells.push_field(text);
                    return Some(spaces + read);
                }
            } else if rest.len() < most && !is_final {
                return None;
            }
            // Start the cell again after a space, where the parser takes a quote for text.
            self.parser.reset();
            self.parse(b" ");
        }
        let (read, written) = self.parse(bytes)?;
        let text = &self.text[..written];
        cells.push_field(if self.separator.is_some() { text } else { text.trim_ascii() });
        Some(read)
    }

    /// Also gives the length of the cell's text.
    fn parse(&mut self, bytes: &[u8]) -> Option<(usize, usize)> {
        let (result, read, written) = self.parser.read_field(bytes, &mut self.text);
        matches!(result, ReadFieldResult::Field { .. }).then_some((read, written))
    }
}

/// The parser's `text` for `cell`, if quoting it gives that cell again, but for spaces at its end.
fn between_quotes<'a>(cell: &[u8], text: &'a [u8]) -> Option<&'a [u8]> {
    let spaces = cell.iter().rev().position(|&byte| byte != b' ')?;
    let doubled = text.iter().filter(|&&byte| byte == b'"').count();
    let is_quoted = cell[..cell.len() - spaces].ends_with(b"\"");
    (is_quoted && cell.len() == text.len() + doubled + 2).then(|| &text[..text.len() - spaces])
}
