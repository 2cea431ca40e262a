//! `uniflake sql` and `uniflake convert`, which print SQL.

use clap::ValueEnum;
use serde_json::json;
use uniflake::internal::sql;

use crate::failure::Outcome;
use crate::output::Output;
use crate::settings::{Flags, refuse_call_field};

#[derive(Clone, Copy, ValueEnum)]
enum Dialect {
    Postgres,
    Duckdb,
}

const EXAMPLES: &str = "\
Examples:
  uniflake sql --read-only | psql shop
  uniflake sql --node 1001 | psql shop";
const DETAILS: &str = "\
Without --read-only, the functions generate IDs in PostgreSQL 13 or later. Give each database or
schema a --node (or --shard) that no other generator has. One in the pool is refused, where the
settings or the database show the pool; a framework's is 0-999. UNIFLAKE_NODE and the settings file
name the machine's node, so they are not used. --max-lead-ms and --after apply as in the library.
A layout with an @ field is refused.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, after_long_help = format!("{DETAILS}\n\n{EXAMPLES}"))]
pub struct Args {
    /// Print only NAME_time, NAME_min_id_at and NAME_max_id_at, which need no node
    #[arg(long)]
    read_only: bool,
    /// The database that --read-only is for [default: postgres]
    #[arg(long, requires = "read_only")]
    dialect: Option<Dialect>,
    /// The schema to create them in [default: public, with their sequences in uniflake]
    ///
    /// Schema tools leave the two sequences alone in a schema of their own. Callers need no right
    /// to them.
    #[arg(verbatim_doc_comment)]
    #[arg(long)]
    schema: Option<String>,
    /// How the functions' names begin, as in NAME_next_id and NAME_decode
    #[arg(long, default_value = "uniflake")]
    name: String,
}

#[derive(clap::Args)]
#[command(
    after_help = "Example: uniflake convert orders --store postgres://app@db/shop > convert.sql"
)]
pub struct ConvertArgs {
    /// A table with a serial, identity or AUTO_INCREMENT key, in the database at --store
    table: String,
}

pub fn run(args: &Args, flags: &Flags, out: &mut Output) -> Outcome {
    let (settings, schema) = (flags.settings()?, args.schema.as_deref());
    let layout = settings.resolve_layout()?;
    let text = if args.read_only {
        let dialect = match args.dialect {
            Some(Dialect::Duckdb) => sql::Dialect::DuckDb,
            Some(Dialect::Postgres) | None => sql::Dialect::Postgres,
        };
        sql::reading_functions(&layout, dialect, schema, &args.name)?
    } else {
        refuse_call_field(&layout, "sql")?;
        sql::generating_functions(&settings, schema, &args.name)?
    };
    print(&text, out)
}

pub fn convert(args: &ConvertArgs, flags: &Flags, out: &mut Output) -> Outcome {
    print(&sql::convert_in_store(&flags.settings()?, &args.table)?.to_string(), out)
}

fn print(sql: &str, out: &mut Output) -> Outcome {
    out.either(&json!({ "sql": sql }), sql.trim_end())
}
