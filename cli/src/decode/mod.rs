//! `uniflake decode`.

mod card;
mod damage;
mod link;
mod plausible;
mod reader;
mod reading;
mod spelling;
mod table;

use reader::Reader;
pub use reading::Reading;

use crate::failure::Outcome;
use crate::form::Form;
use crate::input::{self, Table, refusal_of};
use crate::output::Output;
use crate::settings::Flags;
use crate::writer::CsvOptions;

#[derive(clap::Args)]
#[command(after_long_help = "\
Without --column, it reads the only column with numbers of 14 digits or more, else the one called
id, else the only one with links or IDs in another form. If that settles nothing, an error lists
the choices. In JSON, id_str is preferred to id.

With no layout set, twitter is assumed, and a single ID is also shown under every preset where its
date is plausible. A link gives its own layout, whatever --layout says.")]
pub struct Args {
    /// IDs, or links to tweets or Discord messages [default: a list or a table from standard input]
    #[arg(value_name = "ID", conflicts_with = "input")]
    ids: Vec<String>,
    #[command(flatten)]
    input: input::Options,
    /// The zone for times and dated IDs: a name like Asia/Shanghai, an offset like +08:00, or local
    #[arg(long, default_value = "UTC", value_name = "ZONE", allow_hyphen_values = true)]
    tz: String,
    /// How the IDs are written; uuid4 holds no time [default: as most of the first 100 are]
    #[arg(long)]
    form: Option<Form>,
    /// Text like ORD to take off the start of each ID. One that ends in _, - or : is found without this
    #[arg(long, value_name = "TEXT")]
    prefix: Option<String>,
    /// Decode IDs whose digits after the fifteenth are all 0, as a spreadsheet leaves them
    ///
    /// Otherwise such an ID is a bad row if most of the 20 long numbers on each side of it end so
    /// too, or if there are none.
    #[arg(verbatim_doc_comment)]
    #[arg(long)]
    trust_zeros: bool,
    #[command(flatten)]
    output: CsvOptions,
}

pub fn run(args: &Args, flags: &Flags, out: &mut Output) -> Outcome {
    let reader = Reader::new(args, flags)?;
    let rows = match &args.ids[..] {
        [] => Table::open(&args.input, &reader)?,
        [id] => return decode_one(id, args, reader, out),
        ids => Table::of_arguments(ids),
    };
    table::decode(args, reader, rows, out)
}

fn decode_one(id: &str, args: &Args, mut reader: Reader, out: &mut Output) -> Outcome {
    reader.learn(&[id]);
    let (reading, layout) = reader.read(id).map_err(|error| refusal_of(id, error))?;
    if !args.trust_zeros && reader.form().is_snowflake() && damage::looks_cut(id) == Some(true) {
        return Err(damage::cut_error(id).into());
    }
    let tries_presets = reader.is_layout_assumed && reader.link_layout(id).is_none();
    card::show(&reading, layout, &reader.zone, tries_presets, out)
}
