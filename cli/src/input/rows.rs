//! Rows of cells, in bounded memory. The first rows can be looked at under several separators.

use std::borrow::Cow;

use csv::ByteRecord;
use uniflake::Result;

use super::Source;
use super::split::{Splitter, is_line_end};
use crate::failure::invalid;

pub(super) const MAX_ROW_BYTES: usize = 1 << 20;
const READ_BYTES: usize = 1 << 16;
const START_BYTES: usize = 4096;

#[derive(Clone, Default)]
pub struct Row {
    /// The line on which it starts, counted from 1.
    pub line: u64,
    /// Without their quotes.
    pub cells: ByteRecord,
}

impl Row {
    /// A cell as it is written back. One that the row lacks is empty.
    pub fn cell(&self, at: usize) -> &[u8] {
        self.cells.get(at).unwrap_or_default()
    }

    /// A cell as it is read: without the spaces around it.
    pub fn text(&self, at: usize) -> Cow<'_, str> {
        String::from_utf8_lossy(self.cell(at).trim_ascii())
    }

    pub fn texts(&self) -> impl Iterator<Item = Cow<'_, str>> {
        (0..self.cells.len()).map(|at| self.text(at))
    }

    /// How many cells it has, less the blank ones at its end.
    pub fn width(&self) -> usize {
        let blank = self.cells.iter().rev().take_while(|cell| cell.trim_ascii().is_empty());
        self.cells.len() - blank.count()
    }

    /// About how much memory its cells take.
    pub fn bytes(&self) -> usize {
        self.cells.as_slice().len() + self.cells.len() * size_of::<usize>()
    }
}

/// How much of the buffer has been read as rows, and how many lines came before that point.
#[derive(Clone, Copy, Default)]
struct Place {
    taken: usize,
    lines: u64,
    is_after_cr: bool,
}

impl Place {
    /// Moves past the next row that is not blank, if the buffer holds all of it.
    fn row(&mut self, buffer: &Buffer, splitter: &mut Splitter, row: &mut Row) -> bool {
        while let rest = &buffer.bytes[self.taken..]
            && let Some(length) = splitter.row(rest, buffer.has_ended, &mut row.cells)
        {
            row.line = self.lines + 1;
            self.taken += length;
            // The parser counts only LF, and a line may end in CR too.
            for &byte in &rest[..length] {
                self.lines += u64::from(byte == b'\r' || (byte == b'\n' && !self.is_after_cr));
                self.is_after_cr = byte == b'\r';
            }
            if row.width() > 0 {
                return true;
            }
        }
        false
    }
}

#[derive(Default)]
struct Buffer {
    bytes: Vec<u8>,
    has_ended: bool,
}

pub struct Rows {
    pub source: Source,
    pub splitter: Splitter,
    buffer: Buffer,
    place: Place,
}

impl Rows {
    pub fn new(source: Source) -> Self {
        let (buffer, place) = Default::default();
        Self { source, splitter: Splitter::new(None), buffer, place }
    }

    /// Reads the next row that is not blank. False at the end.
    pub fn read(&mut self, row: &mut Row) -> Result<bool> {
        loop {
            let is_read = self.place.row(&self.buffer, &mut self.splitter, row);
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
            let is_full = !rows.is_empty() && self.buffer.bytes.len() >= MAX_ROW_BYTES;
            if rows.len() == count || is_full || !self.fill()? {
                return Ok(rows);
            }
        }
    }

    /// As [`Self::peek`], but only those that have already arrived.
    pub fn at_hand(&self, separator: Option<u8>, count: usize) -> Vec<Row> {
        let (mut place, mut splitter) = (self.place, Splitter::new(separator));
        let next = || {
            let mut row = Row::default();
            place.row(&self.buffer, &mut splitter, &mut row).then_some(row)
        };
        std::iter::from_fn(next).take(count).collect()
    }

    /// The start of the next line that is not blank, even if it is too long to be a row.
    pub fn start(&mut self) -> Result<Vec<u8>> {
        loop {
            let rest = self.rest();
            let line = rest.iter().copied().take_while(|&byte| !is_line_end(byte));
            let start: Vec<u8> = line.take(START_BYTES).collect();
            if start.len() < rest.len() || !self.fill()? {
                return Ok(start);
            }
        }
    }

    /// Whether the next read may wait, so that the results so far should be flushed.
    pub fn is_drained(&self) -> bool {
        self.rest().is_empty()
    }

    fn rest(&self) -> &[u8] {
        self.buffer.bytes[self.place.taken..].trim_ascii_start()
    }

    /// False if the end had been reached before.
    fn fill(&mut self) -> Result<bool> {
        let Buffer { bytes, has_ended } = &mut self.buffer;
        if *has_ended {
            return Ok(false);
        }
        bytes.drain(..std::mem::take(&mut self.place.taken));
        let kept = bytes.len();
        if kept > MAX_ROW_BYTES {
            return Err(invalid(format!(
                "line {} of {} is longer than {MAX_ROW_BYTES} bytes; expected one ID or one row a line",
                self.place.lines + 1,
                self.source.name
            )));
        }
        bytes.resize(kept + READ_BYTES, 0);
        let count = self.source.read(&mut bytes[kept..])?;
        bytes.truncate(kept + count);
        *has_ended = count == 0;
        // The last line need not have an end of its own.
        bytes.extend(has_ended.then_some(b'\n'));
        Ok(true)
    }
}
