//! `uniflake decode`.

mod card;
mod reading;
mod table;

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use encoding_rs::Encoding;

pub use reading::{Reader, Reading};
use table::Table;

use crate::failure::{Failure, Outcome, invalid};
use crate::form::Form;
use crate::input::{Clues, Row, Rows, Shape, Source};
use crate::output::{Output, grouped, log};
use crate::settings::Flags;
use crate::zone::{Zone, now_ms};

#[derive(clap::Args)]
pub struct Args {
    /// The IDs [default: a list or a table from standard input]
    #[arg(value_name = "ID", conflicts_with_all = ["csv", "column", "separator", "encoding"])]
    ids: Vec<String>,
    /// A CSV file, or - for standard input. Its rows are printed with the decoded columns added
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// The column of IDs, by name or by number from 1 [default: the one that holds IDs]
    #[arg(short, long, value_name = "NAME")]
    column: Option<String>,
    /// The zone for times: a name like Asia/Shanghai, an offset like +08:00, or local
    #[arg(long, default_value = "UTC", value_name = "ZONE", allow_hyphen_values = true)]
    tz: String,
    /// How the IDs are written [default: decimal; for one ID, whichever fits]
    #[arg(long)]
    form: Option<Form>,
    /// Decode IDs whose digits after the fifteenth are all 0, as a spreadsheet leaves them
    #[arg(long)]
    trust_zeros: bool,
    /// The input's separator [default: whichever of , ; | and tab fits]
    #[arg(long, value_name = "CHAR", value_parser = parse_separator)]
    separator: Option<u8>,
    /// The input's encoding, such as gbk or windows-1252, to be turned into UTF-8
    #[arg(long, value_name = "NAME", value_parser = parse_encoding)]
    encoding: Option<&'static Encoding>,
    /// The output's separator
    #[arg(long, default_value = ",", value_name = "CHAR", value_parser = parse_separator)]
    output_separator: u8,
    /// Do not put ' before cells that a spreadsheet would run as formulas
    #[arg(long)]
    verbatim: bool,
}

fn parse_separator(text: &str) -> Result<u8, &'static str> {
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

pub fn run(args: &Args, flags: &Flags, out: &mut Output) -> Outcome {
    let form = match &args.ids[..] {
        [id] => args.form.unwrap_or_else(|| reading::form_of(id)),
        _ => args.form.unwrap_or(Form::Decimal),
    };
    let reader = Reader {
        layout: flags.settings()?.resolve_layout()?,
        form,
        zone: Zone::parse(&args.tz)?,
        trusts_zeros: args.trust_zeros,
    };
    match &args.ids[..] {
        [] => decode_file(args, &reader, out),
        [id] => match reader.read(id) {
            Ok(reading) => card::show(&reading, &reader, !flags.has_layout()?, out),
            Err(_) if Path::new(id).is_file() => {
                Err(invalid(format!("{id:?} is a file; to read it, put --csv before it")).into())
            }
            Err(error) => Err(error.into()),
        },
        ids => {
            let mut job = Job::new(Table::new(args, &reader, &Shape::LIST, out)?, "argument");
            for (line, id) in (1..).zip(ids) {
                job.row(&Row { line, cells: vec![id].into() }, log)?;
            }
            job.finish()
        }
    }
}

fn decode_file(args: &Args, reader: &Reader, out: &mut Output) -> Outcome {
    if args.csv.is_none() && io::stdin().is_terminal() {
        log("reading IDs from the keyboard, one a line; end with Ctrl-D");
    }
    let mut rows = Rows::new(Source::open(args.csv.as_deref(), args.encoding)?);
    let progress = rows.source.progress.clone();
    let clues = Clues {
        column: args.column.as_deref(),
        separator: args.separator,
        is_table: args.csv.is_some() || args.column.is_some() || args.separator.is_some(),
        is_id: &|cell| reader.resembles_id(cell),
    };
    let shape = Shape::find(&mut rows, &clues)?;
    if clues.is_table && shape.header.is_none() && rows.peek(rows.separator, 1)?.is_empty() {
        return Err(invalid(format!("{} is empty", rows.source.name)).into());
    }
    if shape.title_rows > 0 {
        let count = shape.title_rows;
        progress.suspend(|| log(format_args!("left out {count} line(s) above the table")));
    }
    let (mut job, mut row) =
        (Job::new(Table::new(args, reader, &shape, out)?, "line"), Row::default());
    while rows.read(&mut row)? {
        job.row(&row, |message| progress.suspend(|| log(message)))?;
        if rows.is_drained() {
            job.table.flush()?;
        }
    }
    progress.finish_and_clear();
    job.finish()
}

/// Decodes rows into a table, and keeps count of what should be said at the end.
struct Job<'a> {
    table: Table<'a>,
    /// What a row's number counts.
    unit: &'static str,
    future_ms: u64,
    rows: u64,
    bad: u64,
    in_future: u64,
}

impl<'a> Job<'a> {
    fn new(table: Table<'a>, unit: &'static str) -> Self {
        Self { table, unit, future_ms: now_ms() + card::DAY_MS, rows: 0, bad: 0, in_future: 0 }
    }

    fn row(&mut self, row: &Row, report: impl FnOnce(String)) -> Outcome {
        let shape = self.table.shape;
        let reading = match row.width() {
            width if width > shape.width => Err(invalid(format!(
                "it has {width} cells and the table {}, so its columns may have shifted",
                shape.width
            ))),
            _ => self.table.reader.read(&row.text(shape.column)),
        };
        self.rows += 1;
        match &reading {
            Ok(reading) => self.in_future += u64::from(reading.unix_ms() > self.future_ms),
            Err(error) => {
                self.bad += 1;
                report(format!("{} {}: {error}", self.unit, row.line));
            }
        }
        self.table.write(row, reading.as_ref())
    }

    fn finish(mut self) -> Outcome {
        self.table.flush()?;
        let (rows, layout) = (grouped(self.rows), &self.table.reader.layout);
        if let Some(line) = self.table.first_garbled {
            log(format_args!(
                "line {line} is not UTF-8, so JSON garbles its text; give --encoding"
            ));
        }
        if self.in_future > 0 && self.table.reader.form.is_snowflake() {
            log(format_args!(
                "{} of {rows} IDs date from the future under the layout {layout}; check --layout",
                grouped(self.in_future)
            ));
        }
        if self.bad > 0 {
            log(format_args!("{} of {rows} rows were kept but not decoded", grouped(self.bad)));
            return Err(Failure::Findings);
        }
        Ok(())
    }
}
