//! On PostgreSQL, the key's default gives a snowflake to each row that comes without one.

use super::super::{HOME, fill, identifier, node, of_generator};
use super::{Conversion, Query, check_keys_are_smaller, newest_id, rows, usual_names};
use crate::error::{Result, bail};
use crate::format::layout::Layout;
use crate::hash::fingerprint;
use crate::settings::Settings;
use crate::store::quoting::postgres_literal as text;

/// Ends the block that holds the user's names, so none of them may contain it.
const QUOTE: &str = "$uniflake$";

/// The automatic key. Names are quoted as SQL needs them.
struct Key {
    table_oid: String,
    table: String,
    number: String,
    column: String,
    sequence: String,
    is_identity: bool,
}

/// The key, or a column that refers to it through foreign keys.
struct Holder {
    table: String,
    column: String,
    kind: String,
}

/// An expression for a relation's name with its schema.
fn name_of(oid: &str) -> String {
    format!("(pg_identify_object('pg_class'::regclass, {oid}, 0)).identity")
}

pub(super) fn convert(
    settings: &Settings,
    layout: &Layout,
    name: &str,
    query: Query,
) -> Result<Conversion> {
    // The name is first looked up exactly as it is spelt, and then as SQL would read it.
    let is_sql =
        name.contains(['.', '"']) || name.chars().all(|at| at.is_alphanumeric() || at == '_');
    let found = format!(
        "SELECT c.oid::text, {}, relname::text, relkind::text, relispartition::text, nspname::text,
           (to_regnamespace('{HOME}') IS NOT NULL OR has_database_privilege(current_database(), 'CREATE'))::text
         FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = relnamespace
         WHERE c.oid = coalesce(to_regclass(quote_ident({})), to_regclass({}))",
        name_of("c.oid"),
        text(name),
        if is_sql { text(name) } else { "NULL".into() }
    );
    let Some([oid, table, bare_name, kind, is_partition, schema, has_home]) =
        rows(query, &found)?.pop()
    else {
        bail!(
            InvalidInput,
            "there is no such table; for one in another schema, write SCHEMA.TABLE"
        );
    };
    if !matches!(&*kind, "r" | "p") {
        bail!(InvalidInput, "it is not a table");
    } else if is_partition == "true" {
        bail!(InvalidInput, "it is a partition; convert the table that it belongs to");
    }
    let key = automatic_key(query, oid, table)?;
    let largest = rows(query, &format!("SELECT max({})::text FROM {}", key.column, key.table))?;
    largest.iter().try_for_each(|[largest]| check_keys_are_smaller(layout, largest))?;
    let narrow = narrow_holders(query, &key, newest_id(layout)?)?;

    let config = node::given_or_spare(settings)?;
    let node = config.set_node().unwrap_or(0);
    // A role that may not create a schema keeps the functions beside the table.
    let home_name = if has_home == "true" { HOME } else { &schema };
    let home = identifier(home_name, "")?;
    let suffix = format!("n{node}_{:08x}", fingerprint(&layout.geometry.key()) >> 32);
    let next_key = format!("{home}.uniflake_next_key_{suffix}");
    let mut blanks = of_generator(&config, &home, "\"public\"")?;
    blanks.push(("NEXT_KEY", next_key.clone()));
    blanks.push(("OPEN_TICK", format!("{home}.uniflake_open_tick_{suffix}")));

    let mut conversion = Conversion::new(format!(
        "Converts {} to IDs of the layout {layout}. Its keys stay as they are.\nA row that comes \
         without a key gets one on node {node}, which no machine may have. Running this again is safe.",
        key.table
    ));
    conversion.note_suspects(&suspects(query, &bare_name)?);
    let functions = fill(include_str!("../next_key.sql"), &blanks);
    conversion.step(
        "The functions behind the key's default.",
        functions.trim_end().trim_end_matches(';'),
    );
    conversion.step(explain_locks(&key, &narrow), alterations(query, &key, &narrow, &next_key)?);
    // Drizzle compares a default as text, so it must be spelt as PostgreSQL will show it.
    let shown = format!(
        "SELECT CASE WHEN {0} = ANY (current_schemas(false)) THEN '' ELSE quote_ident({0}) || '.' END,
           quote_literal({1}::regclass::text)",
        text(home_name),
        text(&key.sequence)
    );
    for [qualifier, sequence] in rows(query, &shown)? {
        conversion.note(format!(
            "For a schema tool, the key's default is:\n  \
             {qualifier}uniflake_next_key_{suffix}({sequence}::regclass)"
        ));
    }
    Ok(conversion)
}

fn automatic_key(query: Query, table_oid: String, table: String) -> Result<Key> {
    let sql = format!(
        "SELECT DISTINCT attnum::text, quote_ident(attname), {}, (attidentity <> '')::text, seqincrement::text, (
           SELECT min(adrelid::regclass::text) FROM pg_depend JOIN pg_attrdef AS other ON other.oid = objid
           WHERE classid = 'pg_attrdef'::regclass AND refobjid = seqrelid AND (adrelid, adnum) <> (attrelid, attnum)
             AND adrelid NOT IN (SELECT inhrelid FROM pg_inherits))
         FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY (indkey)
         LEFT JOIN pg_attrdef AS own ON (adrelid, adnum) = (attrelid, attnum)
         JOIN pg_sequence ON seqrelid = CASE WHEN attidentity <> ''
           THEN pg_get_serial_sequence(attrelid::regclass::text, attname)::regclass
           ELSE (SELECT min(refobjid) FROM pg_depend JOIN pg_sequence ON seqrelid = refobjid
             WHERE classid = 'pg_attrdef'::regclass AND objid = own.oid
               AND pg_get_expr(adbin, adrelid) ~ '^(nextval|.*uniflake_next_key_[a-z0-9_]+)[(].*::regclass[)]$') END
         WHERE indrelid = {table_oid} AND indisprimary",
        name_of("seqrelid")
    );
    let Ok([[number, column, sequence, is_identity, step, sharer]]) =
        <[_; 1]>::try_from(rows(query, &sql)?)
    else {
        bail!(InvalidInput, "its primary key must have one serial or identity column, and has not");
    };
    if step != "1" {
        bail!(
            InvalidInput,
            "its sequence goes up by {step}, so its clients may hand out the numbers in between \
             themselves; have them stop, and set its INCREMENT to 1"
        );
    } else if !sharer.is_empty() {
        bail!(InvalidInput, "{sharer} draws from its sequence, {sequence}, too; give each its own");
    }
    Ok(Key { table_oid, table, number, column, sequence, is_identity: is_identity == "true" })
}

/// The holders that must be widened. Fails if any holder could not take an ID like `sample`.
fn narrow_holders(query: Query, key: &Key, sample: u64) -> Result<Vec<Holder>> {
    let holders = format!(
        "WITH RECURSIVE holders (rel, num) AS (
           SELECT {}::oid, {}::smallint UNION SELECT conrelid, conkey[array_position(confkey, num)]
           FROM holders JOIN pg_constraint ON confrelid = rel AND num = ANY (confkey) AND conparentid = 0)",
        key.table_oid, key.number
    );
    let columns = "holders JOIN pg_attribute ON (attrelid, attnum) = (rel, num)";
    let checks = format!(
        "{holders} SELECT quote_ident(conname), quote_ident(attname), pg_get_expr(conbin, conrelid)
         FROM {columns} JOIN pg_constraint ON conrelid = rel AND contype = 'c' AND conkey = ARRAY[num]"
    );
    for [check, column, test] in rows(query, &checks)? {
        if query(&format!("SELECT ({test})::text FROM (SELECT {sample} AS {column}) AS it"))?
            == [["false"]]
        {
            bail!(InvalidInput, "the constraint {check} would refuse a snowflake; change it first");
        }
    }

    let sql = format!(
        "{holders} SELECT {}, quote_ident(attname), format_type(atttypid, NULL),
           (coalesce(nullif(typbasetype, 0), atttypid) = 'bigint'::regtype)::text,
           (SELECT min(pg_describe_object(classid, objid, objsubid)) FROM pg_depend
             WHERE refclassid = 'pg_class'::regclass AND (refobjid, refobjsubid) = (rel, num) AND deptype = 'n'
               AND classid <> 'pg_constraint'::regclass),
           (SELECT (partstrat = 'h' OR partdefid <> 0)::text FROM pg_partitioned_table JOIN pg_depend
             ON classid = 'pg_class'::regclass AND (objid, objsubid, refobjid) = (rel, num, rel) WHERE partrelid = rel)
         FROM {columns} JOIN pg_type ON pg_type.oid = atttypid ORDER BY rel = {}, 1, 2",
        name_of("rel"),
        key.table_oid
    );
    let mut narrow = Vec::new();
    for [table, column, kind, is_wide, user, has_partition] in rows(query, &sql)? {
        let obstacle = match (is_wide == "true", &*has_partition) {
            (_, "false") => {
                "no partition may take a snowflake; add a default partition first".into()
            }
            (true, _) => continue,
            (_, "true") => {
                "PostgreSQL cannot widen the column that a table is partitioned by".into()
            }
            _ if !matches!(&*kind, "smallint" | "integer") => {
                "its type must be bigint first".into()
            }
            _ if !user.is_empty() => {
                format!(
                    "it cannot be widened while the {user} uses it; drop that, and create it again afterwards"
                )
            }
            _ => {
                narrow.push(Holder { table, column, kind });
                continue;
            }
        };
        bail!(InvalidInput, "{table}.{column} is of type {kind}, and {obstacle}");
    }
    Ok(narrow)
}

fn suspects(query: Query, table: &str) -> Result<Vec<String>> {
    let sql = format!(
        "SELECT {} || '.' || quote_ident(attname) FROM pg_attribute JOIN pg_class AS c ON c.oid = attrelid
         WHERE lower(attname) IN ({}) AND atttypid IN ('smallint'::regtype, 'integer'::regtype)
           AND relkind IN ('r', 'p') AND NOT relispartition
           AND NOT EXISTS (SELECT FROM pg_constraint WHERE conrelid = attrelid AND contype = 'f' AND attnum = ANY (conkey))
         ORDER BY 1",
        name_of("attrelid"),
        usual_names(table).map(|name| text(&name)).join(", ")
    );
    Ok(query(&sql)?.concat())
}

fn explain_locks(key: &Key, narrow: &[Holder]) -> String {
    let listed: String =
        narrow.iter().map(|it| format!("\n  {}.{} ({})", it.table, it.column, it.kind)).collect();
    match narrow {
        [] => format!("This locks {} for a moment, and rewrites nothing.", key.table),
        _ => format!(
            "These are narrower than 64 bits:{listed}\nWidening rewrites their tables, and LOCKS them against \
             reads and writes until all is done.\nA client that has prepared a statement which returns one of \
             them must then prepare it again."
        ),
    }
}

/// The changes to the tables. They are one `DO` block, and so one transaction, whether or not the
/// caller has begun one.
fn alterations(query: Query, key: &Key, narrow: &[Holder], next_key: &str) -> Result<String> {
    let Key { table, column, sequence, table_oid, .. } = key;
    let sql = format!(
        "SELECT quote_literal({}), relowner::regrole::text, (
           SELECT string_agg(DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END, ', ')
           FROM (SELECT relacl UNION ALL SELECT attacl FROM pg_attribute WHERE attrelid = c.oid) AS acls (acl), aclexplode(acl)
           WHERE privilege_type = 'INSERT' AND grantee <> relowner)
         FROM pg_class AS c WHERE oid = {table_oid}",
        text(sequence)
    );
    let [literal, owner, writers] = rows(query, &sql)?.pop().unwrap_or_default();

    let mut tables: Vec<&str> = narrow.iter().map(|it| &*it.table).chain([&**table]).collect();
    tables.dedup();
    let mut steps = Vec::new();
    if key.is_identity {
        steps.extend([
            "-- The identity's sequence goes, so let a client that has just inserted read its key.\n  \
             PERFORM pg_sleep(0.2)"
                .into(),
            format!("next_key := nextval({literal})"),
            format!("ALTER TABLE {table} ALTER {column} DROP IDENTITY"),
            format!("CREATE SEQUENCE {sequence}"),
            format!("ALTER SEQUENCE {sequence} OWNER TO {owner}"),
            format!("ALTER SEQUENCE {sequence} OWNED BY {table}.{column}"),
            format!("PERFORM setval({literal}, greatest(next_key, 1))"),
        ]);
    } else {
        steps.push(format!("ALTER SEQUENCE {sequence} AS bigint NO MAXVALUE CACHE 1 NO CYCLE"));
    }
    steps.extend(
        (!writers.is_empty()).then(|| format!("GRANT USAGE ON SEQUENCE {sequence} TO {writers}")),
    );
    for of_table in narrow.chunk_by(|one, other| one.table == other.table) {
        let changes: Vec<_> =
            of_table.iter().map(|it| format!("ALTER {} TYPE bigint", it.column)).collect();
        steps.push(format!("ALTER TABLE {} {}", of_table[0].table, changes.join(", ")));
    }
    steps.push(format!("ALTER TABLE {table} ALTER {column} SET DEFAULT {next_key}({literal})"));

    let forward = tables.join(", ");
    tables.reverse();
    let blanks =
        vec![("TABLES", forward), ("REVERSED", tables.join(", ")), ("STEPS", steps.join(";\n  "))];
    let block = fill(include_str!("alterations.sql"), &blanks);
    if block.contains(QUOTE) {
        bail!(InvalidInput, "a name contains {QUOTE}");
    }
    Ok(format!("DO {QUOTE}\n{block}{QUOTE}"))
}
