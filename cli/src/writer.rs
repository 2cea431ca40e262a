//! Rows written back with what a command adds to them, as CSV or as JSON lines.

use std::collections::HashSet;
use std::io::{self, Write};

use csv::{ByteRecord, WriterBuilder};
use serde_json::Value;

use crate::failure::Outcome;
use crate::input::{Row, Shape, object_of, parse_separator};
use crate::output::{Output, log};

#[derive(clap::Args)]
pub struct CsvOptions {
    /// The output's separator: one character, or tab
    #[arg(long, default_value = ",", value_name = "CHAR", value_parser = parse_separator)]
    output_separator: u8,
    /// Do not put ' before cells that a spreadsheet would run as formulas
    #[arg(long)]
    verbatim: bool,
}

pub enum Writer<'a> {
    Csv(Box<Csv<'a>>),
    Json(Json<'a>),
}

impl<'a> Writer<'a> {
    /// JSON lines stay JSON lines. Anything else becomes CSV, unless JSON was asked for.
    pub fn new(options: &CsvOptions, shape: &Shape, out: &'a mut Output) -> Self {
        if out.is_json || shape.is_json {
            let names = (!shape.is_json).then(|| distinct_names(shape));
            return Self::Json(Json { out, names, first_garbled: None });
        }
        let stream: &mut dyn Write = &mut out.stream;
        let mut builder = WriterBuilder::new();
        Self::Csv(Box::new(Csv {
            writer: builder.delimiter(options.output_separator).flexible(true).from_writer(stream),
            record: ByteRecord::new(),
            width: shape.width,
            is_verbatim: options.verbatim,
            escaped: 0,
        }))
    }

    pub fn flush(&mut self) -> Outcome {
        match self {
            Self::Csv(csv) => Ok(csv.writer.flush()?),
            Self::Json(json) => json.out.flush(),
        }
    }

    pub fn finish(&mut self) -> Outcome {
        self.flush()?;
        if let Self::Json(Json { first_garbled: Some(line), .. }) = self {
            log(format_args!(
                "line {line} is not UTF-8, so JSON garbles its text; give --encoding"
            ));
        }
        Ok(())
    }
}

pub struct Json<'a> {
    out: &'a mut Output,
    /// The key for each column. `None` when the rows are JSON already.
    names: Option<Vec<String>>,
    /// The first line whose bytes JSON could not hold.
    first_garbled: Option<u64>,
}

impl Json<'_> {
    /// Writes `result`, which is an object, with the row that it came from under `row`.
    pub fn write(&mut self, mut result: Value, row: &Row) -> Outcome {
        match &self.names {
            None if object_of(row).is_ok() => {
                return self.write_with_member(result.to_string().as_bytes(), "row", &row.text(0));
            }
            None => result["row"] = row.text(0).into(),
            Some(names) if row.width().max(names.len()) > 1 => {
                let name = |at: usize| names.get(at).cloned().unwrap_or_else(|| numbered(at));
                let cell = |at: usize| (name(at), String::from_utf8_lossy(row.cell(at)));
                let cells = (0..row.width().max(names.len())).map(cell);
                result["row"] = Value::from_iter(cells);
            }
            Some(_) => {}
        }
        if result.get("row").is_some() && str::from_utf8(row.cells.as_slice()).is_err() {
            self.first_garbled.get_or_insert(row.line);
        }
        serde_json::to_writer(&mut self.out.stream, &result).map_err(io::Error::from)?;
        self.out.line("")
    }

    /// Writes the text of an object with one more member, whose value is already JSON. Parsing
    /// the object and writing it anew would round its numbers and reorder its keys.
    pub fn write_with_member(&mut self, object: &[u8], name: &str, value: &str) -> Outcome {
        let open = object.strip_suffix(b"}").unwrap_or(object).trim_ascii_end();
        let comma = if open == b"{" { "" } else { "," };
        self.out.stream.write_all(open)?;
        self.out.line(format_args!("{comma}{}:{value}}}", Value::from(name)))
    }

    pub fn write_unchanged(&mut self, row: &Row) -> Outcome {
        self.out.stream.write_all(row.cells.as_slice())?;
        self.out.line("")
    }
}

fn numbered(at: usize) -> String {
    format!("column_{}", at + 1)
}

/// A JSON object cannot hold two cells under one name.
fn distinct_names(shape: &Shape) -> Vec<String> {
    let mut seen = HashSet::new();
    let names = (0..shape.width).map(|at| match shape.header.as_ref().map(|it| it.text(at)) {
        Some(name) if !name.is_empty() && seen.insert(name.to_string()) => name.into(),
        _ => numbered(at),
    });
    names.collect()
}

/// A row is written in three steps: `start_row`, the added cells, and `end_row`.
pub struct Csv<'a> {
    writer: csv::Writer<&'a mut dyn Write>,
    record: ByteRecord,
    /// How many columns the input has.
    width: usize,
    is_verbatim: bool,
    /// How many cells have had a `'` put before them.
    pub escaped: u64,
}

impl Csv<'_> {
    /// In a file with no header, the column that was read is called `name`.
    pub fn write_header(&mut self, shape: &Shape, name: &str, added: &[Vec<u8>]) -> Outcome {
        for at in 0..shape.width {
            match &shape.header {
                Some(header) => self.push_text(&header.cells[at]),
                None if at == shape.column => self.push_text(name.as_bytes()),
                None => self.push_text(numbered(at).as_bytes()),
            }
        }
        added.iter().for_each(|name| self.push_text(name));
        self.write_record()
    }

    /// The cell in the column `harmless` gets no `'`, since its formula only keeps an ID as text.
    pub fn start_row(&mut self, row: &Row, harmless: Option<usize>) {
        for at in 0..self.width {
            match row.cell(at) {
                cell if harmless == Some(at) => self.record.push_field(cell),
                cell => self.push_text(cell),
            }
        }
    }

    pub fn push_text(&mut self, cell: &[u8]) {
        if !self.is_verbatim && is_formula(cell) {
            self.escaped += 1;
            self.record.push_field(&[b"'", cell].concat());
        } else {
            self.record.push_field(cell);
        }
    }

    /// `None` leaves the cell empty.
    pub fn push_number(&mut self, number: Option<u64>) {
        let mut digits = itoa::Buffer::new();
        self.record.push_field(number.map_or("", |number| digits.format(number)).as_bytes());
    }

    /// Cells that the row has beyond the table's come last.
    pub fn end_row(&mut self, row: &Row) -> Outcome {
        (self.width..row.width()).for_each(|at| self.push_text(&row.cells[at]));
        self.write_record()
    }

    fn write_record(&mut self) -> Outcome {
        let written = self.writer.write_byte_record(&self.record);
        self.record.clear();
        // The crate's own conversion would hide a closed pipe.
        written.map_err(|error| match error.into_kind() {
            csv::ErrorKind::Io(cause) => cause.into(),
            other => io::Error::other(format!("{other:?}")).into(),
        })
    }
}

/// Whether a spreadsheet would run this cell. A signed number is safe.
fn is_formula(cell: &[u8]) -> bool {
    match cell.trim_ascii_start() {
        [b'=' | b'@', _, ..] => true,
        [b'+' | b'-', rest @ ..] => !String::from_utf8_lossy(rest)
            .chars()
            .all(|at| at.is_whitespace() || "0123456789.,'%eE+-€£¥".contains(at)),
        _ => false,
    }
}
