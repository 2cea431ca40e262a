//! Many IDs: rows are written back with what their IDs say.

use serde_json::json;
use uniflake::{Layout, Result};

use super::damage::{NEIGHBOURS, Neighbours, Rounding, cut_error, looks_cut};
use super::{Args, Reader, Reading};
use crate::failure::Outcome;
use crate::form::Form;
use crate::input::{Entry, Table};
use crate::output::{Output, log};
use crate::writer::Writer;

/// In a column that is mostly empty, neighbours are looked for no further than this.
const MAX_ROWS_AHEAD: usize = 10 * NEIGHBOURS;

pub fn decode(args: &Args, mut reader: Reader, table: Table, out: &mut Output) -> Outcome {
    let sample: Vec<&str> = table.ahead.iter().map(|entry| &*entry.cell).collect();
    reader.learn(&sample);
    let mut job = Job {
        added: Added::new(&reader, &sample),
        writer: Writer::new(&args.output, &table.shape, out),
        checks_zeros: !args.trust_zeros && matches!(reader.form(), Form::Decimal | Form::Dated),
        reader: &reader,
        table,
        above: Neighbours::default(),
        rounding: Rounding::default(),
        owes_note: reader.is_layout_assumed,
    };
    job.write_header()?;
    let mut entry = Entry::default();
    while job.table.read(&mut entry)? {
        job.decode(&entry)?;
        if job.table.ahead.is_empty() && job.table.is_drained() {
            job.writer.flush()?;
        }
    }
    job.finish()
}

/// The columns that CSV gains between the time and the problem.
struct Added {
    /// Links may differ in their layout, so each row then names its own.
    has_layout: bool,
    fields: Vec<String>,
}

impl Added {
    fn new(reader: &Reader, sample: &[&str]) -> Self {
        let has_layout = sample.iter().any(|cell| reader.link_layout(cell).is_some());
        let layouts: Vec<&Layout> = match has_layout {
            true => sample.iter().filter_map(|cell| Some(reader.read(cell).ok()?.1)).collect(),
            false if reader.form().is_snowflake() => vec![&reader.layout],
            false => Vec::new(),
        };
        let mut fields = Vec::new();
        for field in layouts.iter().flat_map(|layout| &layout.fields()[1..]) {
            if !fields.iter().any(|name| name == field.plain_name()) {
                fields.push(field.plain_name().to_owned());
            }
        }
        Self { has_layout, fields }
    }
}

/// Decodes rows, and keeps track of what should be said about them.
struct Job<'a> {
    reader: &'a Reader,
    table: Table,
    writer: Writer<'a>,
    added: Added,
    checks_zeros: bool,
    above: Neighbours,
    rounding: Rounding,
    /// Whether the user is yet to be told which layout was assumed.
    owes_note: bool,
}

impl Job<'_> {
    /// The added columns are named after that of the IDs, so that they meet none of the file's.
    fn write_header(&mut self) -> Outcome {
        let (Writer::Csv(csv), shape) = (&mut self.writer, &self.table.shape) else {
            return Ok(());
        };
        let prefix = shape
            .header
            .as_ref()
            .map(|header| [header.cell(shape.column).trim_ascii(), b"_"].concat());
        let prefix = prefix.unwrap_or_default();
        let names =
            ["time", "unix_ms"].into_iter().chain(self.added.has_layout.then_some("layout"));
        let names = names.chain(self.added.fields.iter().map(String::as_str)).chain(["problem"]);
        let names: Vec<_> = names.map(|name| [&prefix, name.as_bytes()].concat()).collect();
        csv.write_header(shape, "id", &names)
    }

    fn decode(&mut self, entry: &Entry) -> Outcome {
        let mut result = entry.text().and_then(|text| self.reader.read(text));
        if self.checks_zeros
            && let Some(looks_cut) = looks_cut(&entry.cell)
        {
            if looks_cut && result.is_ok() && self.is_column_cut()? {
                result = Err(cut_error(&entry.cell));
            }
            self.above.push(looks_cut);
        }
        match &result {
            // A link names its own layout.
            Ok((Reading::Snowflake(decoded), layout))
                if std::ptr::eq(*layout, &self.reader.layout) =>
            {
                if std::mem::take(&mut self.owes_note) {
                    self.table.note(format_args!(
                        "assuming the layout {layout}; if the IDs have another, such as discord, \
                         their times are wrong until you give --layout"
                    ));
                }
                if self.reader.form() == Form::Decimal {
                    self.rounding.observe(decoded.id());
                }
            }
            Ok(_) => {}
            Err(error) => self.table.report(&entry.row, error),
        }
        self.write(entry, &result)
    }

    /// Whether the cells around this one look cut too. Only this makes a row wait for later ones.
    fn is_column_cut(&mut self) -> Outcome<bool> {
        if self.above.are_all_sound() {
            return Ok(false);
        }
        let mut below = Vec::with_capacity(NEIGHBOURS);
        for at in 0..MAX_ROWS_AHEAD {
            if at == self.table.ahead.len() {
                if self.table.is_drained() {
                    self.writer.flush()?;
                }
                if !self.table.read_ahead() {
                    break;
                }
            }
            below.extend(looks_cut(&self.table.ahead[at].cell));
            if below.len() == NEIGHBOURS {
                break;
            }
        }
        Ok(self.above.confirm_cut(&below))
    }

    fn write(&mut self, entry: &Entry, result: &Result<(Reading, &Layout)>) -> Outcome {
        let (row, shape, zone) = (&entry.row, &self.table.shape, &self.reader.zone);
        match (&mut self.writer, result) {
            (Writer::Json(json), Ok((reading, layout))) => {
                json.write(reading.to_json(layout, zone), row)
            }
            (Writer::Json(json), Err(error)) => {
                let id = if shape.is_json { (&entry.cell).into() } else { row.text(shape.column) };
                json.write(json!({ "id": id, "line": row.line, "problem": error.to_string() }), row)
            }
            (Writer::Csv(csv), Ok((reading, layout))) => {
                // Digits and letters in `="..."` can do nothing but keep the ID as text.
                let is_plain = |at: char| at.is_alphanumeric() || "_-:. ".contains(at);
                let inner = entry.cell.strip_prefix("=\"").and_then(|it| it.strip_suffix('"'));
                let is_harmless = inner.is_some_and(|inner| inner.chars().all(is_plain));
                csv.start_row(row, is_harmless.then_some(shape.column));
                csv.push_text(zone.format(reading.unix_ms()).as_bytes());
                csv.push_number(Some(reading.unix_ms()));
                if self.added.has_layout {
                    csv.push_text(layout.to_string().as_bytes());
                }
                for name in &self.added.fields {
                    csv.push_number(reading.fields().find(|it| it.0 == name).map(|it| it.1));
                }
                csv.push_text(b"");
                csv.end_row(row)
            }
            (Writer::Csv(csv), Err(error)) => {
                csv.start_row(row, None);
                let empty = 2 + usize::from(self.added.has_layout) + self.added.fields.len();
                (0..empty).for_each(|_| csv.push_text(b""));
                csv.push_text(error.to_string().as_bytes());
                csv.end_row(row)
            }
        }
    }

    fn finish(mut self) -> Outcome {
        let tally = self.table.close();
        self.writer.finish()?;
        if self.rounding.is_likely() {
            log(Rounding::NOTE);
        }
        tally.outcome("not decoded")
    }
}
