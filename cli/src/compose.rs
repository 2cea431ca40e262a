//! `uniflake compose`.

use uniflake::compose;
use uniflake::internal::Name;

use crate::failure::{Outcome, invalid};
use crate::output::Output;
use crate::settings::Flags;
use crate::times::{TimeOptions, TimeReader};

#[derive(clap::Args)]
#[command(after_help = "\
Example: uniflake compose 2026-05-01T12:00:00Z --node 7 --sequence 42
The same arguments always give the same ID. For unique ones, use backfill.")]
pub struct Args {
    /// The ID's time
    time: String,
    /// Its sequence
    #[arg(long, default_value_t = 0, value_name = "N")]
    sequence: u64,
    #[command(flatten)]
    times: TimeOptions,
}

pub fn run(args: &Args, flags: &Flags, out: &mut Output) -> Outcome {
    let layout = flags.layout()?;
    let time = TimeReader::new(&args.times)?.read(&args.time)?;
    let node = match flags.without_file(Name::Node) {
        Some(node) => node,
        None if layout.node_count() == 1 => "0".into(),
        None => return Err(invalid("give --node, as a number or as named parts").into()),
    };
    out.id(compose(time, node, args.sequence, Some(&layout))?)
}
