//! `uniflake compose`.

use uniflake::compose;
use uniflake::internal::Name;

use crate::failure::{Outcome, invalid};
use crate::output::Output;
use crate::settings::{Flags, flag_or_variable};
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
    let layout = flags.settings()?.resolve_layout()?;
    let time = TimeReader::new(&args.times)?.read(&args.time)?;
    let node = match flag_or_variable(flags.get(Name::Node), Name::Node.setting().variable) {
        Some(node) => node,
        None if layout.node_count() == 1 => "0".into(),
        None => return Err(invalid("give --node, as a number or as named parts").into()),
    };
    out.id(compose(time, node, args.sequence, Some(&layout))?)
}
