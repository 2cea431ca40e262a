//! `uniflake backfill`.

use std::time::SystemTime;

use clap::builder::NonEmptyStringValueParser;
use serde_json::{Value, json};
use uniflake::internal::{Name, parse_number, quoted};
use uniflake::{Backfill, Error, Result};

use crate::failure::{Outcome, invalid, misconfigured};
use crate::input::{self, Entry, Row, Sought, Table, object_of, refusal_of, unwrapped};
use crate::output::{Output, grouped, log};
use crate::settings::{Flags, check_call_field};
use crate::times::{TimeOptions, TimeReader};
use crate::writer::{CsvOptions, Writer};

/// A batch is held in memory, so that its times may come in any order. It ends at either bound.
const BATCH_ROWS: usize = 100_000;
const BATCH_BYTES: usize = 64 << 20;

const SUMMARY: &str = "\
Example: uniflake backfill --csv orders.csv --node 1023 > with-ids.csv
--node must be one that has never drawn live IDs. Sort a file of over 100,000 rows or 64 MiB by
its times.";
const DETAILS: &str = "\
Without --column, it reads the column created_at, else the only column of times. The node must be
given as a flag. For a file that goes back into a database, give --verbatim, and load only the key
and the new column, since CSV output writes \"\" as an empty cell.";

#[derive(clap::Args)]
#[command(after_help = SUMMARY, after_long_help = format!("{DETAILS}\n\n{SUMMARY}"))]
pub struct Args {
    /// Times, for each of which one ID is printed [default: a table from standard input]
    #[arg(value_name = "TIME", conflicts_with_all = ["input", "name", "for_column"])]
    arguments: Vec<String>,
    #[command(flatten)]
    input: input::Options,
    /// The name of the new column, which the file must not have already
    #[arg(long, default_value = "snowflake_id", value_parser = NonEmptyStringValueParser::new())]
    name: String,
    #[command(flatten)]
    times: TimeOptions,
    /// The column that holds the value of the layout's @ field
    #[arg(long, value_name = "NAME")]
    for_column: Option<String>,
    /// One value of the layout's @ field, for every ID
    #[arg(long = "for", value_name = "VALUE", conflicts_with = "for_column")]
    value: Option<u64>,
    #[command(flatten)]
    output: CsvOptions,
}

pub fn run(args: &Args, flags: &Flags, out: &mut Output) -> Outcome {
    let (settings, reader) = (flags.settings()?, TimeReader::new(&args.times)?);
    let layout = settings.resolve_layout()?;
    let has_value = args.value.is_some() || args.for_column.is_some();
    check_call_field(&layout, has_value, "--for-column or --for")?;
    if flags.get(Name::Node).is_none() && layout.node_count() > 1 {
        return Err(misconfigured(
            "give --node a node that has never drawn live IDs; UNIFLAKE_NODE and the settings file \
             name the live one, so they do not count here",
        )
        .into());
    }
    let backfill = Backfill::new(&settings)?;
    if args.arguments.is_empty() {
        return fill_table(args, &reader, &backfill, out);
    }
    let requests = args.arguments.iter().map(|text| match reader.read(text) {
        Ok(time) => Ok((time, args.value)),
        Err(error) => Err(refusal_of(text, error)),
    });
    let requests: Vec<Request> = requests.collect::<Result<_>>()?;
    draw(&backfill, requests.iter())?.into_iter().try_for_each(|id| out.id(id))
}

/// A row's time, and its value for the layout's @ field if there is one.
type Request = (SystemTime, Option<u64>);

fn draw<'a>(backfill: &Backfill, requests: impl Iterator<Item = &'a Request>) -> Result<Vec<u64>> {
    let (times, values): (Vec<_>, Vec<_>) = requests.copied().unzip();
    match values.into_iter().collect::<Option<Vec<u64>>>() {
        _ if times.is_empty() => Ok(Vec::new()),
        Some(values) => backfill.ids_at_for(&times, &values),
        None => backfill.ids_at(&times),
    }
}

fn fill_table(args: &Args, reader: &TimeReader, backfill: &Backfill, out: &mut Output) -> Outcome {
    let table = Table::open(&args.input, reader)?;
    check_sample(args, reader, &table)?;
    let for_column = args.for_column.as_ref().map(|it| table.shape.column_named(it)).transpose()?;
    let mut writer = Writer::new(&args.output, &table.shape, out);
    if let Writer::Csv(csv) = &mut writer {
        csv.write_header(&table.shape, reader.usual_name(), &[args.name.clone().into_bytes()])?;
    }
    let mut job = Job { args, reader, backfill, table, writer, for_column };
    while job.fill_batch()? {}
    job.finish()
}

/// Refuses at once what would be wrong with every row, and says which column was guessed.
fn check_sample(args: &Args, reader: &TimeReader, table: &Table) -> Result<()> {
    let (shape, sample) = (&table.shape, &table.ahead);
    if shape.has_column(&args.name) {
        return Err(name_is_taken(&args.name));
    }
    if sample.iter().all(|entry| reader.read(&entry.cell).is_err())
        && let Some(entry) = sample.iter().find(|entry| reader.is_value(&entry.cell))
    {
        reader.read(&entry.cell).map_err(|error| invalid(table.locate(&entry.row, &error)))?;
    }
    let name = shape.header.as_ref().map(|header| header.text(shape.column));
    if let Some(name) = name.filter(|name| !name.eq_ignore_ascii_case(reader.usual_name()))
        && args.input.column.is_none()
    {
        table.note(format_args!("taking the times from the column {}", quoted(&name)));
    }
    Ok(())
}

fn name_is_taken(name: &str) -> Error {
    invalid(format!("there is already a column {}; give the new one another --name", quoted(name)))
}

struct Job<'a> {
    args: &'a Args,
    reader: &'a TimeReader,
    backfill: &'a Backfill,
    table: Table,
    writer: Writer<'a>,
    for_column: Option<usize>,
}

impl Job<'_> {
    /// False when no rows are left.
    fn fill_batch(&mut self) -> Outcome<bool> {
        let (mut batch, mut bytes, mut entry) = (Vec::new(), 0, Entry::default());
        while batch.len() < BATCH_ROWS && bytes < BATCH_BYTES && self.table.read(&mut entry)? {
            let request = self.request(&entry);
            if let Err(error) = &request {
                self.table.report(&entry.row, error);
            }
            bytes += entry.row.bytes();
            // A clone would keep the buffer's capacity, which is that of the longest row so far.
            batch.push((std::mem::take(&mut entry.row), request));
        }
        let Some((first, _)) = batch.first() else { return Ok(false) };
        let ids = draw(self.backfill, batch.iter().flat_map(|(_, request)| request));
        let mut ids = ids
            .inspect_err(|_| {
                self.table.note(format_args!("the output stops before line {}", first.line));
            })?
            .into_iter();
        for (row, request) in &batch {
            self.write(row, request.as_ref().map(|_| ids.next().expect("each time has an ID")))?;
        }
        self.writer.flush()?;
        Ok(true)
    }

    fn request(&self, entry: &Entry) -> Result<Request> {
        let (shape, text) = (&self.table.shape, entry.text()?);
        if shape.is_json && !self.has_room(&entry.row) {
            return Err(name_is_taken(&self.args.name));
        }
        let time = self.reader.read(text)?;
        self.backfill.check_time(time)?;
        let (Some(at), Some(field)) = (self.for_column, self.backfill.layout().call_field()) else {
            return Ok((time, self.args.value));
        };
        let value = parse_number(field.plain_name(), unwrapped(&shape.cell(&entry.row, at)?))?;
        // The library would refuse the whole batch, and could not name the line.
        self.backfill.layout().check_call_value(Some(value))?;
        Ok((time, Some(value)))
    }

    /// Whether a line of JSON is an object to which the ID can be added.
    fn has_room(&self, row: &Row) -> bool {
        object_of(row).is_ok_and(|object| !object.contains_key(&self.args.name))
    }

    fn write(&mut self, row: &Row, id: Result<u64, &Error>) -> Outcome {
        let shape = &self.table.shape;
        let is_malformed = shape.is_json && id.is_err() && !self.has_room(row);
        let text = || Value::from(id.ok().map(|id| id.to_string()));
        match &mut self.writer {
            Writer::Csv(csv) => {
                csv.start_row(row, None);
                csv.push_number(id.ok());
                csv.end_row(row)
            }
            Writer::Json(json) if is_malformed => json.write_unchanged(row),
            Writer::Json(json) if shape.is_json => {
                json.write_with_member(row.cells.as_slice(), &self.args.name, &text().to_string())
            }
            Writer::Json(json) => {
                let mut result = json!({ "id": text(), "time": row.text(shape.column) });
                if let Err(error) = id {
                    result["line"] = row.line.into();
                    result["problem"] = error.to_string().into();
                }
                json.write(result, row)
            }
        }
    }

    fn finish(mut self) -> Outcome {
        let tally = self.table.close();
        self.writer.finish()?;
        if let Writer::Csv(csv) = &self.writer
            && csv.escaped > 0
        {
            log(format_args!(
                "put ' before {} cell(s) that a spreadsheet would run as formulas; for a file that \
                 goes back into a database, give --verbatim",
                grouped(csv.escaped)
            ));
        }
        tally.outcome("have no ID")
    }
}
