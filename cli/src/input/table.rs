//! A list, a CSV file or JSON lines, read a row at a time for the sake of one column.

use std::collections::VecDeque;
use std::fmt::Display;
use std::io::{self, IsTerminal};
use std::path::PathBuf;

use encoding_rs::Encoding;
use uniflake::{Error, Result};

use super::sample::SAMPLE_ROWS;
use super::{Row, Rows, Shape, Sought, Source};
use crate::failure::{Failure, Outcome, invalid};
use crate::output::{grouped, log};

#[derive(clap::Args)]
#[group(id = "input")]
pub struct Options {
    /// A file of CSV or JSON lines, or - for standard input. Its rows are printed with more columns
    ///
    /// It may be UTF-8, or UTF-16 with a byte-order mark, with any line ends. Quotes, blank rows,
    /// spaces around cells and values written as ="123" or '123 make no difference. A title or
    /// notes above the header are left out. The header, or the key in JSON, must be in the first
    /// 100 rows, and a row holds at most 1 MiB.
    #[arg(verbatim_doc_comment)]
    #[arg(long, value_name = "FILE")]
    pub csv: Option<PathBuf>,
    /// The column to read, by name or by number from 1; in JSON a key, like user.id [default: the
    /// one that fits]
    #[arg(short, long, value_name = "NAME")]
    pub column: Option<String>,
    /// The input's separator: one character, or tab [default: whichever of , ; | and tab fits]
    #[arg(long, value_name = "CHAR", value_parser = parse_separator)]
    pub separator: Option<u8>,
    /// The input's encoding, such as gbk or windows-1252, to be turned into UTF-8
    ///
    /// Without it, bytes that are not UTF-8 pass through CSV unchanged.
    #[arg(verbatim_doc_comment)]
    #[arg(long, value_name = "NAME", value_parser = parse_encoding)]
    encoding: Option<&'static Encoding>,
}

impl Options {
    /// Whether the options say that the input is a table. If not, it may be a plain list.
    pub fn is_table(&self) -> bool {
        self.csv.is_some() || self.column.is_some() || self.separator.is_some()
    }
}

pub fn parse_separator(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" | b"\t" => Ok(b'\t'),
        &[byte] if byte.is_ascii_punctuation() && byte != b'"' => Ok(byte),
        _ => Err("expected tab, or one punctuation mark"),
    }
}

fn parse_encoding(label: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label_no_replacement(label.as_bytes())
        .ok_or("expected a name like utf-16le, windows-1252, gbk or shift_jis")
}

/// A row, with its text in the column that is read.
#[derive(Default)]
pub struct Entry {
    pub row: Row,
    pub cell: String,
    /// Why the row is too malformed to have such a cell.
    fault: Option<Error>,
}

impl Entry {
    pub fn text(&self) -> Result<&str> {
        self.fault.clone().map_or(Ok(&self.cell), Err)
    }
}

pub struct Table {
    pub shape: Shape,
    /// The rows that have been read early, and are the next to be given.
    pub ahead: VecDeque<Entry>,
    /// `None` when the rows are the command's arguments.
    rows: Option<Rows>,
    /// What went wrong in reading ahead. It is given after the rows that came before it.
    failure: Option<Error>,
    tally: Tally,
}

/// How many rows have been given, and how many of those were reported as bad.
#[derive(Default)]
pub struct Tally {
    rows: u64,
    bad: u64,
}

impl Tally {
    /// `lack` says what became of the bad rows.
    pub fn outcome(&self, lack: &str) -> Outcome {
        if self.bad == 0 {
            return Ok(());
        }
        log(format_args!(
            "{} of {} rows were kept but {lack}",
            grouped(self.bad),
            grouped(self.rows)
        ));
        Err(Failure::Findings)
    }
}

impl Table {
    fn new(shape: Shape, ahead: VecDeque<Entry>, rows: Option<Rows>) -> Self {
        Self { shape, ahead, rows, failure: None, tally: Tally::default() }
    }

    pub fn of_arguments(arguments: &[String]) -> Self {
        let entries = (1..).zip(arguments).map(|(line, text)| Entry {
            row: Row { line, cells: vec![text].into() },
            cell: text.clone(),
            fault: None,
        });
        Self::new(Shape::LIST, entries.collect(), None)
    }

    /// Leaves the first rows in `ahead`, as a sample by which to judge the column.
    pub fn open(options: &Options, sought: &dyn Sought) -> Result<Self> {
        if options.csv.is_none() && io::stdin().is_terminal() {
            let plural = sought.plural();
            log(format_args!("reading {plural} from the keyboard, one a line; end with Ctrl-D"));
        }
        let mut rows = Rows::new(Source::open(options.csv.as_deref(), options.encoding)?);
        let shape = Shape::find(&mut rows, options, sought)?;
        let sample_rows = rows.at_hand(rows.splitter.separator, SAMPLE_ROWS).len();
        if options.is_table() && shape.header.is_none() && sample_rows == 0 {
            return Err(invalid(format!("{} is empty", rows.source.name)));
        }
        let mut table = Self::new(shape, VecDeque::new(), Some(rows));
        if table.shape.title_rows > 0 {
            table.note(format_args!("left out {} line(s) above the table", table.shape.title_rows));
        }
        while table.ahead.len() < sample_rows && table.read_ahead() {}
        Ok(table)
    }

    /// Moves the next row into `entry`. False at the end.
    pub fn read(&mut self, entry: &mut Entry) -> Result<bool> {
        if let Some(next) = self.ahead.pop_front() {
            *entry = next;
        } else if let Some(error) = self.failure.take() {
            return Err(error);
        } else if !self.read_new(entry)? {
            return Ok(false);
        }
        self.tally.rows += 1;
        Ok(true)
    }

    /// Adds a row to `ahead`. False if there is none to add.
    pub fn read_ahead(&mut self) -> bool {
        let (mut entry, before) = (Entry::default(), self.ahead.len());
        if self.failure.is_none() {
            match self.read_new(&mut entry) {
                Ok(is_read) => self.ahead.extend(is_read.then_some(entry)),
                Err(error) => self.failure = Some(error),
            }
        }
        self.ahead.len() > before
    }

    fn read_new(&mut self, entry: &mut Entry) -> Result<bool> {
        let Some(rows) = &mut self.rows else { return Ok(false) };
        let is_read = rows.read(&mut entry.row)?;
        if is_read {
            // The cell's memory is used again, which spares each row an allocation.
            entry.cell.clear();
            let cell = self.shape.cell(&entry.row, self.shape.column);
            entry.fault = cell.map(|text| entry.cell.push_str(&text)).err();
        }
        Ok(is_read)
    }

    /// Whether reading past `ahead` may wait, so that the results so far should be flushed.
    pub fn is_drained(&self) -> bool {
        self.rows.as_ref().is_none_or(Rows::is_drained)
    }

    /// Says something on standard error, clear of the progress bar.
    pub fn note(&self, message: impl Display) {
        match &self.rows {
            Some(rows) => rows.source.progress.suspend(|| log(message)),
            None => log(message),
        }
    }

    pub fn report(&mut self, row: &Row, error: &Error) {
        self.tally.bad += 1;
        self.note(self.locate(row, error));
    }

    /// This clears the progress bar.
    pub fn close(self) -> Tally {
        self.tally
    }

    /// An error's text, after the place of the row that caused it.
    pub fn locate(&self, row: &Row, error: &Error) -> String {
        let unit = if self.rows.is_some() { "line" } else { "argument" };
        format!("{unit} {}: {error}", row.line)
    }
}
