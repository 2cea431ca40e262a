//! `uniflake sql`: fills in `postgres.sql`.

use serde_json::json;
use uniflake::internal::{Config, format_time, quoted};
use uniflake::{Field, Result};

use crate::failure::{Outcome, invalid, misconfigured};
use crate::output::Output;
use crate::settings::{Flags, refuse_call_field};

const TEMPLATE: &str = include_str!("postgres.sql");
const CLOCK_MS: &str = "floor(date_part('epoch', clock_timestamp()) * 1000)::bigint";
/// PostgreSQL cuts longer names short.
const MAX_NAME_BYTES: usize = 63;

#[derive(clap::Args)]
#[command(after_help = "Example: uniflake sql --layout instagram --shard 1005 | psql shop")]
pub struct Args {
    /// The schema to create them in [default: public, with their sequences in uniflake]
    #[arg(long)]
    schema: Option<String>,
    /// The functions are called NAME_next_id and NAME_decode
    #[arg(long, default_value = "uniflake")]
    name: String,
}

pub fn run(args: &Args, flags: &Flags, out: &mut Output) -> Outcome {
    let settings = flags.settings()?.store("");
    let layout = settings.resolve_layout()?;
    refuse_call_field(&layout, "sql")?;
    let has_nodes = layout.node_count() > 1;
    let settings = if flags.has_node() { settings } else { settings.node("random") };
    let config = Config::resolve(&settings)?;
    config.check_epoch(crate::clock::now_ms())?;
    if has_nodes && config.set_node().is_none() {
        return Err(misconfigured(
            "give --shard (or --node) a number that no other database or generator has",
        )
        .into());
    }
    let sql = fill(args, &config)?;
    out.either(&json!({ "sql": sql }), sql.trim_end())
}

fn fill(args: &Args, config: &Config) -> Result<String> {
    let layout = &config.rules.layout;
    let (epoch_ms, tick_ms) = (layout.epoch_ms(), layout.tick_ms());
    let (time, below_time) = (&layout.fields()[0], &layout.fields()[1..]);
    let sequence = below_time.iter().find(|field| field.name == "sequence");
    let sequence = sequence.expect("every layout has a sequence");
    let mask = |field: &Field| (1u64 << field.bits) - 1;
    let listed = |between, each: &dyn Fn(&Field) -> String| {
        below_time.iter().map(each).collect::<Vec<_>>().join(between)
    };

    let schema = identifier(args.schema.as_deref().unwrap_or("public"), "")?;
    // Schema tools propose to drop a sequence that they find among the application's tables.
    let home = identifier(args.schema.as_deref().unwrap_or("uniflake"), "")?;
    // Named for what their values mean, so that functions whose IDs could meet share the sequences.
    let state = format!("uniflake_e{epoch_ms}_k{tick_ms}_s{}", sequence.bits);
    let texts = [
        ("LAYOUT", layout.to_string()),
        ("LAST_DATE", format_time(layout.last_unix_ms())),
        ("STATE", format!("{home}.{state}")),
        ("FORMER_STATE", format!("{schema}.{state}")),
        ("HOME", home),
        ("CLOCK_TICK", format!("({CLOCK_MS} - {epoch_ms}) / {tick_ms}")),
        ("NEXT_ID", format!("{schema}.{}", identifier(&args.name, "_next_id")?)),
        ("DECODE", format!("{schema}.{}", identifier(&args.name, "_decode")?)),
        ("FIELD_NAMES", listed(", ", &|field| format!("OUT \"{}\" bigint", field.name))),
        (
            "FIELD_VALUES",
            listed(",\n    ", &|field| format!("($1 >> {}) & {}", field.shift, mask(field))),
        ),
    ];
    let numbers = [
        ("NODE", config.set_node().unwrap_or(0)),
        ("PLACED_NODE", config.placed_node()),
        ("EPOCH_MS", epoch_ms),
        ("TICK_MS", tick_ms),
        ("FIRST_TICK", config.ticks().start),
        ("END_TICK", config.ticks().end),
        ("LEAD_TICKS", config.rules.lead_ticks()),
        ("TIME_SHIFT", time.shift.into()),
        ("TIME_MASK", mask(time)),
        ("SEQUENCE_BITS", sequence.bits.into()),
        ("SEQUENCE_SHIFT", sequence.shift.into()),
        ("SEQUENCE_MASK", mask(sequence)),
        ("SCATTER_MASK", mask(sequence) >> 2),
    ];
    let values = texts.into_iter().chain(numbers.map(|(name, number)| (name, number.to_string())));
    Ok(values.fold(TEMPLATE.into(), |sql, (name, value)| sql.replace(&format!("@{name}@"), &value)))
}

/// Names stand inside string literals and function bodies too, so only plain ones are taken.
fn identifier(name: &str, suffix: &str) -> Result<String> {
    let max_bytes = MAX_NAME_BYTES - suffix.len();
    let is_plain = name.chars().all(|at| at.is_alphanumeric() || at == '_' || at == '-');
    if !is_plain || !(1..=max_bytes).contains(&name.len()) {
        return Err(invalid(format!(
            "a name in SQL has 1 to {max_bytes} bytes of letters, digits, _ and -, not {}",
            quoted(name)
        )));
    }
    Ok(format!("\"{name}{suffix}\""))
}
