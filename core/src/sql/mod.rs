//! SQL for users to run in their own databases: functions that draw and read IDs, and the
//! conversion of a table.

mod convert;
mod node;

pub use convert::{Conversion, Query, convert, convert_in_store};

use crate::clock::now_ms;
use crate::error::{Result, bail, quoted};
use crate::format::layout::{Field, Layout};
use crate::settings::Settings;
use crate::snowflake::Config;
use crate::time::format_time;

const CLOCK_MS: &str = "floor(date_part('epoch', clock_timestamp()) * 1000)::bigint";
/// `random()` would not do, since it follows the caller's `setseed()`.
const RANDOM: &str = "hashtextextended(gen_random_uuid()::text, 0)";
/// Where sequences are kept. Schema tools propose to drop one that lies among the application's tables.
const HOME: &str = "uniflake";
/// PostgreSQL cuts longer names short.
const MAX_NAME_BYTES: usize = 63;

/// What stands for each `@NAME@` in a template.
type Blanks = Vec<(&'static str, String)>;

/// The databases that `uniflake sql --read-only` writes for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// PostgreSQL.
    Postgres,
    /// DuckDB.
    DuckDb,
}

/// PostgreSQL's functions `NAME_next_id` and `NAME_decode`. The node must be an argument.
pub fn generating_functions(
    settings: &Settings,
    schema: Option<&str>,
    name: &str,
) -> Result<String> {
    let config = node::given(settings)?;
    let below_time = &config.rules.layout.fields()[1..];
    let listed = |between, each: &dyn Fn(&Field) -> String| {
        below_time.iter().map(each).collect::<Vec<_>>().join(between)
    };
    let home = identifier(schema.unwrap_or(HOME), "")?;
    let schema = identifier(schema.unwrap_or("public"), "")?;
    let mut blanks = of_generator(&config, &home, &schema)?;
    blanks.extend([
        ("NEXT_ID", format!("{schema}.{}", identifier(name, "_next_id")?)),
        ("DECODE", format!("{schema}.{}", identifier(name, "_decode")?)),
        ("FIELD_NAMES", listed(", ", &|field| format!("OUT \"{}\" bigint", field.name))),
        ("FIELD_VALUES", listed(",\n    ", &|it| format!("($1 >> {}) & {}", it.shift, it.max()))),
    ]);
    Ok(fill(include_str!("next_id.sql"), &blanks))
}

/// The functions `NAME_time`, `NAME_min_id_at` and `NAME_max_id_at`.
pub fn reading_functions(
    layout: &Layout,
    dialect: Dialect,
    schema: Option<&str>,
    name: &str,
) -> Result<String> {
    let (template, schema) = match dialect {
        Dialect::Postgres => (include_str!("times_postgres.sql"), schema.or(Some("public"))),
        Dialect::DuckDb => (include_str!("times_duckdb.sql"), schema),
    };
    let schema = schema.map(|it| identifier(it, "")).transpose()?;
    let prefix = schema.map(|it| it + ".").unwrap_or_default();
    let mut blanks = of_layout(layout);
    for (blank, suffix) in
        [("TIME", "_time"), ("MIN_ID_AT", "_min_id_at"), ("MAX_ID_AT", "_max_id_at")]
    {
        blanks.push((blank, prefix.clone() + &identifier(name, suffix)?));
    }
    blanks.push(("NAME", name.into()));
    Ok(fill(template, &blanks))
}

fn of_layout(layout: &Layout) -> Blanks {
    let geometry = &layout.geometry;
    let numbers = [
        ("EPOCH_MS", geometry.epoch_ms),
        ("END_MS", layout.last_unix_ms() + 1),
        ("TICK_MS", geometry.tick_ms),
        ("BITS", layout.bits().into()),
        ("FIRST_TIMED_ID", layout.first_timed_id()),
        ("TIME_SHIFT", geometry.time_shift.into()),
        ("TIME_MASK", layout.fields()[0].max()),
        ("NODE_COUNT", geometry.node_count()),
        ("NODE_MASK", geometry.placed_node(u64::MAX)),
        ("SEQUENCE_BITS", geometry.sequence_bits.into()),
        ("SEQUENCE_SHIFT", geometry.sequence_shift.into()),
        ("SEQUENCE_MASK", geometry.max_sequence()),
        ("SCATTER_MASK", geometry.max_sequence() >> 2),
    ];
    let texts = [("LAYOUT", layout.to_string()), ("LAST_DATE", format_time(layout.last_unix_ms()))];
    texts.into_iter().chain(numbers.map(|(name, number)| (name, number.to_string()))).collect()
}

/// The sequences are kept in the schema `home`, and move there from `former_home`.
fn of_generator(config: &Config, home: &str, former_home: &str) -> Result<Blanks> {
    config.check_epoch(now_ms())?;
    let (layout, geometry) = (&config.rules.layout, config.geometry());
    let (epoch_ms, tick_ms) = (geometry.epoch_ms, geometry.tick_ms);
    // The sequences are named for what their values mean. So any two functions that could give the
    // same ID draw from the same sequences.
    let state = format!("uniflake_e{epoch_ms}_k{tick_ms}_s{}", geometry.sequence_bits);
    let node = config.set_node().unwrap_or(0);
    let numbers = [
        ("NODE", node),
        ("PLACED_NODE", geometry.place_node(node)),
        ("LAST_LEASED_NODE", node::last_of_a_large_pool(layout)),
        ("FIRST_TICK", config.floor),
        ("END_TICK", geometry.end_tick()),
        ("LEAD_TICKS", config.rules.lead_ticks()),
    ];
    let mut blanks = of_layout(layout);
    blanks.extend(numbers.map(|(name, number)| (name, number.to_string())));
    blanks.extend([
        ("HOME", home.into()),
        ("STATE", format!("{home}.{state}")),
        ("FORMER_STATE", format!("{former_home}.{state}")),
        ("CLOCK_TICK", format!("({CLOCK_MS} - {epoch_ms}) / {tick_ms}")),
        ("RANDOM", RANDOM.into()),
    ]);
    blanks.push(("STATE_SQL", fill(include_str!("state.sql"), &blanks)));
    Ok(blanks)
}

/// Fills the blanks in one pass, so that a part of a user's name is never taken for a blank.
fn fill(template: &str, blanks: &Blanks) -> String {
    let value = |name| &*blanks.iter().find(|it| it.0 == name).expect("every blank has a value").1;
    let parts = template.split('@').enumerate();
    parts.map(|(at, part)| if at % 2 == 0 { part } else { value(part) }).collect()
}

/// Names stand inside string literals and function bodies too, so only plain ones are taken.
fn identifier(name: &str, suffix: &str) -> Result<String> {
    let max_bytes = MAX_NAME_BYTES - suffix.len();
    let is_plain = name.chars().all(|at| at.is_alphanumeric() || at == '_' || at == '-');
    if !is_plain || !(1..=max_bytes).contains(&name.len()) {
        bail!(
            InvalidInput,
            "a name in SQL has 1 to {max_bytes} bytes of letters, digits, _ and -, not {}",
            quoted(name)
        );
    }
    Ok(format!("\"{name}{suffix}\""))
}
