//! On MySQL and MariaDB, `AUTO_INCREMENT` stays, and gives a row without a key the largest plus one.
//!
//! A trigger could give it a snowflake. But with a binary log that needs `SUPER`, and
//! `LAST_INSERT_ID()` would then give an earlier insert's key.

use std::collections::BTreeSet;

use super::{Conversion, Query, check_keys_are_smaller, rows, usual_names};
use crate::error::{Result, bail, error};
use crate::format::layout::Layout;
use crate::store::quoting::{ansi_identifier, mysql_identifier as quote, mysql_literal as text};

const NO_CHECKS: &str = "SET @uniflake_checks = @@foreign_key_checks, foreign_key_checks = 0";
const USUAL_CHECKS: &str = "SET foreign_key_checks = @uniflake_checks";

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Table {
    schema: String,
    name: String,
}

/// A column or a foreign key, by its table and its name.
type Member = (Table, String);

impl Table {
    /// A table of the connection's own database is named alone, so that the SQL fits a copy too.
    fn sql(&self, database: &str) -> String {
        let name = quote(&self.name);
        if self.schema == database { name } else { format!("{}.{name}", quote(&self.schema)) }
    }

    /// A condition on a row of `information_schema`.
    fn is(&self, prefix: &str) -> String {
        format!("{prefix}_schema = {} AND {prefix}_name = {}", text(&self.schema), text(&self.name))
    }

    /// What follows `start` and `name` in the table's definition. It is copied from there because
    /// `MODIFY` drops every attribute that it does not repeat.
    fn definition(&self, query: Query, start: &str, name: &str) -> Result<String> {
        let [_, whole] =
            rows(query, &format!("SHOW CREATE TABLE {}", self.sql("")))?.pop().unwrap_or_default();
        let spellings = [quote(name), ansi_identifier(name), name.into()];
        let rest =
            |spelt: &String| whole.split_once(&format!("\n  {start}{spelt} "))?.1.lines().next();
        let found = spellings.iter().find_map(rest).map(|line| line.trim_end_matches(',').into());
        found.ok_or_else(|| error!(InvalidInput, "SHOW CREATE TABLE does not show {}", quote(name)))
    }

    /// A column's type, and the rest of its definition with the type `bigint`.
    fn widened(&self, query: Query, column: &str) -> Result<(String, String)> {
        let definition = self.definition(query, "", column)?;
        let kind = definition.split(' ').next().unwrap_or_default();
        Ok((kind.into(), format!("MODIFY {} bigint{}", quote(column), &definition[kind.len()..])))
    }
}

pub(super) fn convert(layout: &Layout, name: &str, query: Query) -> Result<Conversion> {
    let database = query("SELECT DATABASE()")?.concat().concat();
    let (schema, name) = name.split_once('.').unwrap_or((&database, name));
    let [schema, name] = [schema, name].map(|it| it.trim_matches('`').to_owned());
    let key = automatic_key(query, &Table { schema, name })?;
    let (table, column) = (key.0.sql(&database), quote(&key.1));
    check_keys_are_smaller(
        layout,
        &query(&format!("SELECT MAX({column}) FROM {table}"))?.concat().concat(),
    )?;
    let (holders, foreign_keys) = holders(query, &key)?;

    let mut conversion = Conversion::new(format!(
        "Converts {table} to IDs of the layout {layout}. Its keys stay as they are.\nAUTO_INCREMENT stays \
         too, and gives a row that comes without a key the largest key plus one.\nThe keys of uniflake's \
         framework integrations leave room for such rows."
    ));
    conversion.note_suspects(&suspects(query, &key.0, &database)?);
    widen(&mut conversion, query, &database, &holders, &foreign_keys)?;
    let manual = key.0.widened(query, &key.1)?.1.replacen(" AUTO_INCREMENT", "", 1);
    conversion.note(format!(
        "The last step is for later, once every writer brings its own key. It rewrites the table, and \
         LOCKS it against writes.\n  {NO_CHECKS};\n  ALTER TABLE {table} {manual};\n  {USUAL_CHECKS};"
    ));
    Ok(conversion)
}

fn automatic_key(query: Query, table: &Table) -> Result<Member> {
    let sql = format!(
        "SELECT table_schema, table_name, table_type FROM information_schema.tables WHERE {}",
        table.is("table")
    );
    let Some([schema, name, kind]) = rows(query, &sql)?.pop() else {
        bail!(
            InvalidInput,
            "there is no such table; for one in another database, write DATABASE.TABLE"
        );
    };
    if kind != "BASE TABLE" {
        bail!(InvalidInput, "it is not a plain table, but a {}", kind.to_lowercase());
    }
    let sql = format!(
        "SELECT column_name FROM information_schema.columns WHERE {} AND column_key = 'PRI'
           AND extra LIKE '%auto_increment%' AND data_type LIKE '%int'",
        table.is("table")
    );
    let Some([column]) = rows(query, &sql)?.pop() else {
        bail!(InvalidInput, "its primary key must have an AUTO_INCREMENT column, and has not");
    };
    let sql = format!(
        "SELECT 1 FROM information_schema.partitions WHERE {} AND partition_method RLIKE '^(RANGE|LIST)'
           AND INSTR(partition_expression, {}) > 0
         GROUP BY table_name HAVING SUM(partition_description RLIKE 'MAXVALUE|DEFAULT') = 0",
        table.is("table"),
        text(&quote(&column))
    );
    if !query(&sql)?.is_empty() {
        bail!(
            InvalidInput,
            "no partition may take a snowflake; add one with VALUES LESS THAN MAXVALUE first"
        );
    }
    Ok((Table { schema, name }, column))
}

/// The key and every column that refers to it, and the foreign keys through which they do.
fn holders(query: Query, key: &Member) -> Result<(BTreeSet<Member>, BTreeSet<Member>)> {
    let (mut holders, mut foreign_keys) = (BTreeSet::from([key.clone()]), BTreeSet::new());
    let mut unvisited = vec![key.clone()];
    while let Some((table, column)) = unvisited.pop() {
        let sql = format!(
            "SELECT table_schema, table_name, column_name, constraint_name
             FROM information_schema.key_column_usage WHERE {} AND referenced_column_name = {}",
            table.is("referenced_table"),
            text(&column)
        );
        for [schema, name, column, foreign_key] in rows(query, &sql)? {
            let holder = (Table { schema, name }, column);
            foreign_keys.insert((holder.0.clone(), foreign_key));
            unvisited.extend(holders.insert(holder.clone()).then_some(holder));
        }
    }
    Ok((holders, foreign_keys))
}

fn widen(
    conversion: &mut Conversion,
    query: Query,
    database: &str,
    holders: &BTreeSet<Member>,
    foreign_keys: &BTreeSet<Member>,
) -> Result<()> {
    let (mut listed, mut changes) = (String::new(), Vec::new());
    for (table, column) in holders {
        let (kind, change) = table.widened(query, column)?;
        if !kind.starts_with("bigint") {
            listed += &format!("\n  {}.{} ({kind})", table.sql(database), quote(column));
            changes.push((table.sql(database), change));
        }
    }
    if changes.is_empty() {
        conversion
            .note("The key and its foreign keys have 64 bits, so there is nothing to run now.");
        return Ok(());
    }
    let tables: BTreeSet<_> =
        holders.iter().map(|(table, _)| table.sql(database) + " WRITE").collect();
    conversion.step(
        format!(
            "These are narrower than 64 bits:{listed}\nThis restates them as they are now, so run it on the schema that it was made from.\n\
             Widening rewrites their tables, whose foreign keys \
             must be dropped meanwhile. So this LOCKS them\nagainst reads and writes until all is done. A \
             transaction that is between two of them just then\nends as a deadlock. Run this on one \
             connection. If a statement fails, mend its cause and carry on\nfrom there, or the foreign \
             keys stay dropped."
        ),
        format!("LOCK TABLES {}", Vec::from_iter(tables).join(", ")),
    );
    conversion.step("", NO_CHECKS);
    for (table, name) in foreign_keys {
        conversion.step(
            "",
            format!("ALTER TABLE {} DROP FOREIGN KEY {}", table.sql(database), quote(name)),
        );
    }
    for of_table in changes.chunk_by(|one, other| one.0 == other.0) {
        let changes: Vec<_> = of_table.iter().map(|it| &*it.1).collect();
        conversion.step("", format!("ALTER TABLE {} {}", of_table[0].0, changes.join(", ")));
    }
    for (table, name) in foreign_keys {
        let definition = table.definition(query, "CONSTRAINT ", name)?;
        conversion.step(
            "",
            format!(
                "ALTER TABLE {} ADD CONSTRAINT {} {definition}",
                table.sql(database),
                quote(name)
            ),
        );
    }
    conversion.step("", USUAL_CHECKS);
    conversion.step("", "UNLOCK TABLES");
    Ok(())
}

fn suspects(query: Query, table: &Table, database: &str) -> Result<Vec<String>> {
    let schema = text(&table.schema);
    let sql = format!(
        "SELECT table_name, column_name FROM information_schema.columns
         WHERE table_schema = {schema} AND LOWER(column_name) IN ({}) AND data_type RLIKE '^(tiny|small|medium)?int$'
           AND (table_name, column_name) NOT IN (SELECT table_name, column_name FROM information_schema.key_column_usage
             WHERE table_schema = {schema} AND referenced_table_name IS NOT NULL)
         ORDER BY 1, 2",
        usual_names(&table.name).map(|name| text(&name)).join(", ")
    );
    let named = |[name, column]: [String; 2]| {
        format!("{}.{}", Table { name, ..table.clone() }.sql(database), quote(&column))
    };
    Ok(rows(query, &sql)?.into_iter().map(named).collect())
}
