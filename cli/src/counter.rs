//! `uniflake counter`.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde_json::json;
use uniflake::{CounterMode, CounterSpec, DailyCounter, IdCounter, StoreAdmin};

use crate::failure::Outcome;
use crate::next::Amount;
use crate::output::{Output, aligned};
use crate::settings::Flags;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Create a counter. An existing one is never changed
    Create {
        #[command(flatten)]
        counter: Counter,
        /// Its first ID [default: 1]
        #[arg(long, value_name = "ID")]
        start: Option<u64>,
        /// The smallest block; 1 gives strict order across machines [default: 1000]
        #[arg(long, value_name = "SIZE")]
        block: Option<u64>,
        /// Do nothing if it exists. For development: this would restart a counter that was lost
        #[arg(long)]
        if_missing: bool,
    },
    /// Print a counter's next numbers
    Next {
        #[command(flatten)]
        counter: Counter,
        #[command(flatten)]
        amount: Amount,
        /// Print order numbers like 261226-00042-3: the date, that day's count and a check digit
        #[arg(long, conflicts_with = "mode")]
        daily: bool,
        /// The zone in which a day starts: a name like Asia/Shanghai, or an offset [default: UTC]
        #[arg(long, value_name = "ZONE", allow_hyphen_values = true, requires = "daily")]
        tz: Option<String>,
    },
    /// Print a daily order number as it was issued, or exit with 2 if it was mistyped
    Check {
        /// The number; hyphens and spaces make no difference
        #[arg(required = true)]
        text: Vec<String>,
    },
    /// Move a counter on after its store has lost writes. It is never lowered
    Recover {
        #[command(flatten)]
        counter: Counter,
        /// At least every ID that a machine has used, or holds in a block
        #[arg(long, value_name = "ID")]
        past: u64,
    },
    /// List the block counters, each with the first number that no machine has taken
    List,
}

#[derive(clap::Args)]
pub struct Counter {
    /// The counter's name; for a ticket table the table's, and for incr the key
    name: String,
    /// How it is kept: in blocks, in a MySQL ticket table, or by Redis INCRBY
    #[arg(long, default_value = "block")]
    #[arg(value_parser = PossibleValuesParser::new(["block", "ticket", "incr"])
        .try_map(|mode| mode.parse::<CounterMode>()))]
    mode: CounterMode,
}

pub fn run(command: Command, flags: &Flags, out: &mut Output) -> Outcome {
    let settings = flags.settings()?;
    match command {
        Command::Create { counter: Counter { name, mode }, start, block, if_missing } => {
            let mut spec = CounterSpec::new(&name).mode(mode);
            if let Some(start) = start {
                spec = spec.start(start);
            }
            if let Some(block) = block {
                spec = spec.block(block);
            }
            let is_new = match if_missing {
                true => spec.create_if_missing(&settings)?,
                false => spec.create(&settings).map(|()| true)?,
            };
            let done = match is_new {
                true => format!("Created the counter {name}."),
                false => format!("The counter {name} exists, and was left as it is."),
            };
            out.either(&json!({ "name": name, "created": is_new }), done)
        }
        Command::Next { counter: Counter { name, .. }, amount, daily: true, tz } => {
            let tz = tz.as_deref().unwrap_or("UTC");
            let counter = DailyCounter::with_settings(&name, tz, &settings)?;
            amount.in_chunks(out, |count, out| {
                (0..count).try_for_each(|_| out.id(counter.next_string()?))
            })
        }
        Command::Check { text } => out.id(DailyCounter::parse(&text.join(" "))?),
        Command::Next { counter: Counter { name, mode }, amount, .. } => {
            let counter = IdCounter::with_settings(&name, mode, &settings)?;
            amount.in_chunks(out, |count, out| {
                counter.next_ids(count)?.into_iter().try_for_each(|id| out.id(id))
            })
        }
        Command::Recover { counter: Counter { name, mode }, past } => {
            CounterSpec::new(&name).mode(mode).recover(past, &settings)?;
            out.either(
                &json!({ "name": name, "past": past.to_string() }),
                format_args!("The counter {name} is past {past}."),
            )
        }
        Command::List => {
            let counters = StoreAdmin::new(&settings)?.counters()?;
            if out.is_json {
                return counters.iter().try_for_each(|it| {
                    out.line(
                        json!({ "name": it.name, "next": it.next.to_string(), "block": it.block }),
                    )
                });
            }
            let mut rows = vec![["name", "next", "block"].map(String::from)];
            rows.extend(counters.iter().map(|it| {
                // Other programs write this table too.
                let name = it.name.replace(char::is_control, "\u{fffd}");
                [name, it.next.to_string(), it.block.to_string()]
            }));
            out.line(aligned(&rows))
        }
    }
}
