//! Splitting text into rows and cells, in bounded memory.
//!
//! The `csv` crate's reader is not used. Its line numbers drift with CR, CRLF and blank lines, it
//! does not see a quote that follows a space, and one unclosed quote swallows the rest of a file.

use std::borrow::Cow;

use csv::ByteRecord;
use uniflake::Result;

use super::Source;
use crate::failure::invalid;

const MAX_ROW_BYTES: usize = 1 << 20;
/// A quote that is not closed within this is taken as part of the text.
const MAX_QUOTED_BYTES: usize = MAX_ROW_BYTES / 2;
const READ_BYTES: usize = 1 << 16;
const START_BYTES: usize = 4096;

#[derive(Clone, Default)]
pub struct Row {
    /// The line on which it starts, counted from 1.
    pub line: u64,
    /// Without their quotes, or the spaces around them.
    pub cells: ByteRecord,
}

impl Row {
    /// A cell that the row lacks is empty.
    pub fn text(&self, at: usize) -> Cow<'_, str> {
        String::from_utf8_lossy(self.cells.get(at).unwrap_or_default())
    }

    pub fn texts(&self) -> impl Iterator<Item = Cow<'_, str>> {
        self.cells.iter().map(String::from_utf8_lossy)
    }

    /// How many cells it has, less the empty ones at its end.
    pub fn width(&self) -> usize {
        self.cells.len() - self.cells.iter().rev().take_while(|cell| cell.is_empty()).count()
    }
}

pub struct Rows {
    pub source: Source,
    /// With none, each line is one cell.
    pub separator: Option<u8>,
    buffer: Vec<u8>,
    /// How much of the buffer has been read as rows, and how many lines came before that point.
    taken: usize,
    lines: u64,
    has_ended: bool,
}

impl Rows {
    pub fn new(source: Source) -> Self {
        Self { source, separator: None, buffer: Vec::new(), taken: 0, lines: 0, has_ended: false }
    }

    /// Reads the next row that is not blank. False at the end.
    pub fn read(&mut self, row: &mut Row) -> Result<bool> {
        loop {
            let mut scanner = self.scanner(self.separator);
            let is_read = scanner.row(row);
            (self.taken, self.lines) = (scanner.at, scanner.lines);
            if is_read || !self.fill()? {
                return Ok(is_read);
            }
        }
    }

    pub fn skip(&mut self, count: usize) -> Result<()> {
        (0..count).try_for_each(|_| self.read(&mut Row::default()).map(drop))
    }

    /// Up to `count` coming rows as `separator` would split them, which are left to be read.
    pub fn peek(&mut self, separator: Option<u8>, count: usize) -> Result<Vec<Row>> {
        loop {
            let rows = self.at_hand(separator, count);
            let is_full = !rows.is_empty() && self.buffer.len() >= MAX_ROW_BYTES;
            if rows.len() == count || is_full || !self.fill()? {
                return Ok(rows);
            }
        }
    }

    /// As [`Self::peek`], but only those that have already arrived.
    pub fn at_hand(&self, separator: Option<u8>, count: usize) -> Vec<Row> {
        let (mut scanner, mut row) = (self.scanner(separator), Row::default());
        std::iter::from_fn(|| scanner.row(&mut row).then(|| row.clone())).take(count).collect()
    }

    /// The start of the next line that is not blank, even if it is too long to be a row.
    pub fn start(&mut self) -> Result<Vec<u8>> {
        loop {
            let rest = self.buffer[self.taken..].trim_ascii_start();
            let line = rest.iter().copied().take_while(|&byte| !is_line_end(byte));
            let start: Vec<u8> = line.take(START_BYTES).collect();
            if start.len() < rest.len() || !self.fill()? {
                return Ok(start);
            }
        }
    }

    /// Whether the next read may wait, so that the results so far should be flushed.
    pub fn is_drained(&self) -> bool {
        self.buffer[self.taken..].trim_ascii_start().is_empty()
    }

    fn scanner(&self, separator: Option<u8>) -> Scanner<'_> {
        let (at, lines) = (self.taken, self.lines);
        Scanner { bytes: &self.buffer, is_final: self.has_ended, separator, at, lines }
    }

    /// False if the end had been reached before.
    fn fill(&mut self) -> Result<bool> {
        if self.has_ended {
            return Ok(false);
        }
        self.buffer.drain(..std::mem::take(&mut self.taken));
        let kept = self.buffer.len();
        if kept > MAX_ROW_BYTES {
            return Err(invalid(format!(
                "line {} of {} is longer than {MAX_ROW_BYTES} bytes; expected one ID or one row a line",
                self.lines + 1,
                self.source.name
            )));
        }
        self.buffer.resize(kept + READ_BYTES, 0);
        let count = self.source.read(&mut self.buffer[kept..])?;
        self.buffer.truncate(kept + count);
        self.has_ended = count == 0;
        Ok(true)
    }
}

/// Its methods give `None` when the bytes end too soon to tell.
struct Scanner<'a> {
    bytes: &'a [u8],
    is_final: bool,
    separator: Option<u8>,
    at: usize,
    lines: u64,
}

fn is_line_end(byte: u8) -> bool {
    byte == b'\n' || byte == b'\r'
}

impl Scanner<'_> {
    /// Moves past the next row that is not blank, if the bytes hold all of it.
    fn row(&mut self, row: &mut Row) -> bool {
        while self.at < self.bytes.len() {
            let before = (self.at, self.lines);
            row.line = self.lines + 1;
            if self.cells(&mut row.cells).is_none() {
                (self.at, self.lines) = before;
                break;
            }
            if !row.cells.as_slice().is_empty() {
                return true;
            }
        }
        false
    }

    fn cells(&mut self, cells: &mut ByteRecord) -> Option<()> {
        cells.clear();
        loop {
            self.at = self.past_spaces(self.at)?;
            if self.byte(self.at)? != b'"' || !self.quoted_cell(cells)? {
                self.plain_cell(cells)?;
            }
            let end = self.byte(self.at)?;
            let is_crlf = end == b'\r' && self.byte(self.at + 1)? == b'\n';
            self.at = self.bytes.len().min(self.at + 1 + usize::from(is_crlf));
            if is_line_end(end) {
                self.lines += 1;
                return Some(());
            }
        }
    }

    fn plain_cell(&mut self, cells: &mut ByteRecord) -> Option<()> {
        let rest = &self.bytes[self.at..];
        let length = rest.iter().position(|&byte| self.ends_cell(byte));
        let length = length.or(self.is_final.then_some(rest.len()))?;
        cells.push_field(rest[..length].trim_ascii());
        self.at += length;
        Some(())
    }

    /// False if no quote closes the cell where it should: then the first was only text.
    fn quoted_cell(&mut self, cells: &mut ByteRecord) -> Option<bool> {
        let (mut text, mut at, mut lines) = (Vec::with_capacity(64), self.at + 1, 0);
        while self.byte(at)? != b'"' || self.byte(at + 1)? == b'"' {
            let byte = self.byte(at)?;
            let is_cut_off = is_line_end(byte) && self.separator.is_none();
            if at >= self.bytes.len() || text.len() > MAX_QUOTED_BYTES || is_cut_off {
                return Some(false);
            }
            lines += u64::from(byte == b'\r' || (byte == b'\n' && text.last() != Some(&b'\r')));
            text.push(byte);
            at += if byte == b'"' { 2 } else { 1 };
        }
        let end = self.past_spaces(at + 1)?;
        if !self.ends_cell(self.byte(end)?) {
            return Some(false);
        }
        cells.push_field(&text);
        (self.at, self.lines) = (end, self.lines + lines);
        Some(true)
    }

    fn past_spaces(&self, mut at: usize) -> Option<usize> {
        while self.byte(at)? == b' ' {
            at += 1;
        }
        Some(at)
    }

    /// The last line need not have an end of its own.
    fn byte(&self, at: usize) -> Option<u8> {
        self.bytes.get(at).copied().or(self.is_final.then_some(b'\n'))
    }

    fn ends_cell(&self, byte: u8) -> bool {
        is_line_end(byte) || Some(byte) == self.separator
    }
}
