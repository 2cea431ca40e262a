//! Converting a table with an automatic key in place. Its old keys are smaller than any snowflake,
//! so they stay, and so do the foreign keys to them.

mod mysql;
mod postgres;

use std::fmt;

use crate::clock::now_ms;
use crate::error::{Result, bail, error, quoted};
use crate::format::layout::Layout;
use crate::protocol::lease::Limits;
use crate::settings::{Name, Settings};
use crate::store::{Endpoint, StoreClient};

/// Runs a query in the table's database, and gives its rows as text. A null is the empty text.
pub type Query<'a> = &'a mut dyn FnMut(&str) -> Result<Vec<Vec<String>>>;

/// The statements that convert a table, each after the comment that explains it.
#[derive(Debug)]
pub struct Conversion(Vec<(String, Option<String>)>);

impl Conversion {
    /// What is to be run, in order, on one connection.
    pub fn statements(&self) -> Vec<String> {
        self.0.iter().filter_map(|(_, sql)| sql.clone()).collect()
    }

    fn note(&mut self, comment: impl Into<String>) {
        self.0.push((comment.into(), None));
    }

    fn step(&mut self, comment: impl Into<String>, sql: impl Into<String>) {
        self.0.push((comment.into(), Some(sql.into())));
    }

    /// `summary` says what the conversion does. What follows it is the mistake that nothing would report.
    fn new(summary: String) -> Self {
        let first = "FIRST deploy code that reads these keys and their foreign keys as 64 bits, and \
                     sends them in JSON as strings.\nOld code meets the new keys too, and JavaScript \
                     rounds them as numbers.";
        Self(vec![(summary, None), (first.into(), None)])
    }

    /// `columns` have no foreign key, so only their names suggest that they hold the table's keys.
    fn note_suspects(&mut self, columns: &[String]) {
        if !columns.is_empty() {
            self.note(format!(
                "These are too narrow for a snowflake. They have no foreign key, so widen them \
                 yourself if they hold this table's keys:\n  {}",
                columns.join("\n  ")
            ));
        }
    }
}

impl fmt::Display for Conversion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (at, (comment, sql)) in self.0.iter().enumerate() {
            if at > 0 && !comment.is_empty() {
                writeln!(f)?;
            }
            // A carriage return ends a comment too, and a name may hold one.
            comment.split_terminator(['\n', '\r']).try_for_each(|line| writeln!(f, "-- {line}"))?;
            sql.iter().try_for_each(|sql| writeln!(f, "{sql};"))?;
        }
        Ok(())
    }
}

/// Reads the table's schema through `query`. `engine` is `postgres` or `mysql`.
pub fn convert(settings: &Settings, engine: &str, table: &str, query: Query) -> Result<Conversion> {
    let layout = settings.resolve_layout()?;
    let geometry = &layout.geometry;
    if geometry.sequence_shift != 0 || geometry.call_bits != 0 || layout.node_count() == 1 {
        bail!(
            Config,
            "a database counts on from a key, so the layout must have a node, no @ field, and the \
             sequence as its lowest field; {layout} does not"
        );
    }
    let conversion = match engine {
        "postgres" => postgres::convert(settings, &layout, table, query),
        "mysql" => mysql::convert(&layout, table, query),
        _ => bail!(Config, "only PostgreSQL, MySQL and MariaDB have tables to convert"),
    };
    conversion.map_err(|error| error.context(format_args!("cannot convert {}", quoted(table))))
}

/// [`convert`] for a table in a framework's database, or else in the one that the setting `store` names.
pub fn convert_in_store(settings: &Settings, table: &str) -> Result<Conversion> {
    let values = settings.resolve()?;
    let endpoint = match (settings.database(), values.text(Name::Store)) {
        (Some(database), _) => Endpoint::of_framework(&database)?,
        (None, Some(url)) => Endpoint::parse(&url)?,
        (None, None) => bail!(
            Config,
            "give the database's URL as --store or UNIFLAKE_STORE; in Laravel or Symfony, run the \
             console's uniflake:convert"
        ),
    };
    let engine = endpoint.engine;
    let client = StoreClient::new(endpoint, values.terms()?.timeout_ms);
    convert(settings, engine.name(), table, &mut |sql| {
        let sql = sql.to_owned();
        client.call(move |store| store.select(&sql))
    })
}

/// The rows of a query with `N` columns.
fn rows<const N: usize>(query: Query, sql: &str) -> Result<Vec<[String; N]>> {
    let sized =
        |row: Vec<String>| row.try_into().map_err(|_| error!(Internal, "a row's size is wrong"));
    query(sql)?.into_iter().map(sized).collect()
}

/// The largest ID that a machine may have drawn by now.
fn newest_id(layout: &Layout) -> Result<u64> {
    Ok(layout.id_range_at((now_ms() + Limits::FIXED.skew_ms) as i64)?.1)
}

/// `largest` is the table's largest key, or empty.
fn check_keys_are_smaller(layout: &Layout, largest: &str) -> Result<()> {
    if largest.parse::<u64>().is_ok_and(|key| newest_id(layout).is_ok_and(|newest| key > newest)) {
        bail!(
            InvalidInput,
            "it has the key {largest}, which today's IDs of the layout {layout} have yet to reach; if \
             its keys are snowflakes already, give their layout"
        );
    }
    Ok(())
}

/// The usual names of a column that refers to this table.
fn usual_names(table: &str) -> [String; 3] {
    let singular = table.strip_suffix("ies").map(|stem| format!("{stem}y"));
    [table, table.strip_suffix('s').unwrap_or(table), singular.as_deref().unwrap_or(table)]
        .map(|name| format!("{name}_id").to_lowercase())
}
