//! JSON lines. Values are kept as their text, so that no number passes through a double.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::value::RawValue;
use uniflake::Result;
use uniflake::internal::quoted;

use super::Row;
use super::column::{listed, position_of};
use crate::failure::invalid;

/// Keys are looked for in objects that are nested this deep.
const MAX_DEPTH: usize = 8;

type Object<'a> = BTreeMap<String, &'a RawValue>;

/// Whether a file whose first line starts so holds JSON lines. Other JSON is refused.
pub fn is_json_lines(start: &[u8], file: &str) -> Result<bool> {
    let Some((first, rest)) = start.split_first() else { return Ok(false) };
    let is_number = |byte: &u8| byte.is_ascii_digit() || b", ]".contains(byte);
    match (first, rest.trim_ascii()) {
        (b'{', [b'"' | b'}', ..]) => Ok(true),
        (b'{', []) => Err(invalid(format!(
            "{file} spreads a JSON object over several lines; put each on one, with jq -c ."
        ))),
        (b'[', rest) if matches!(rest, [b'{' | b'"', ..]) || rest.iter().all(is_number) => {
            Err(invalid(format!(
                "{file} is a JSON array; put each item on a line of its own, as jq -c '.[]' does \
                 (before version 1.7, jq rounds IDs that are not strings)"
            )))
        }
        _ => Ok(false),
    }
}

/// Twitter's export is JSON that a script assigns, as in `window.YTD.tweets.part0 = [`.
pub fn refuse_script(line: &[u8], file: &str) -> Result<()> {
    let line = String::from_utf8_lossy(line);
    let Some((target, value)) = line.split_once('=') else { return Ok(()) };
    let is_name = |name: &str| name.chars().all(|at| at.is_alphanumeric() || "._$".contains(at));
    let is_target = match target.split_whitespace().collect::<Vec<_>>()[..] {
        [name] => is_name(name) && name.contains('.'),
        [.., "var" | "let" | "const", name] => is_name(name),
        _ => false,
    };
    if is_target && matches!(value.trim_start().as_bytes(), [] | [b'[' | b'{', ..]) {
        return Err(invalid(format!(
            "{file} is JavaScript, as in Twitter's export; turn its array into JSON lines with \
             sed '1s/^[^=]*=//' FILE | jq -c '.[]'"
        )));
    }
    Ok(())
}

/// The members of the object on a line.
pub fn object_of(row: &Row) -> Result<Object<'_>> {
    let text = str::from_utf8(row.cells.as_slice())
        .map_err(|_| invalid("it is not UTF-8; give --encoding"))?;
    serde_json::from_str(text).map_err(|cause| match cause.is_data() {
        true => invalid("it is not a JSON object"),
        false => invalid(format!("it is not valid JSON, from column {}", cause.column())),
    })
}

/// The text under a key, in which a dot may lead into a nested object. A null is empty.
pub fn cell(row: &Row, key: &str) -> Result<String> {
    let value = find(&object_of(row)?, key);
    value.map(text_of).ok_or_else(|| invalid(format!("it has no key {}", quoted(key))))
}

/// Twitter's API gives `id` again as the string `id_str`, which no program on the way has rounded.
fn find<'a>(object: &Object<'a>, key: &str) -> Option<&'a RawValue> {
    let exact = key.ends_with("id").then(|| object.get(&format!("{key}_str"))).flatten();
    let direct = exact.filter(|value| value.get() != "null").or(object.get(key)).or(exact);
    direct.copied().or_else(|| {
        key.match_indices('.').find_map(|(at, _)| {
            find(&serde_json::from_str(object.get(&key[..at])?.get()).ok()?, &key[at + 1..])
        })
    })
}

fn text_of(value: &RawValue) -> String {
    match value.get() {
        "null" => String::new(),
        text => serde_json::from_str(text).unwrap_or_else(|_| text.to_owned()),
    }
}

/// `id` stands for `id_str` too.
fn without_str(key: &str) -> &str {
    key.strip_suffix("_str").filter(|rest| rest.ends_with("id")).unwrap_or(key)
}

/// Lines as a table: a header with every key that they have, and a row of cells for each object.
pub fn tabulate(lines: &[Row]) -> (Row, Vec<Row>) {
    let objects = lines.iter().filter_map(|line| object_of(line).ok());
    let objects: Vec<_> = objects.map(|it| flatten(&it, "", 1)).collect();
    let keys: BTreeSet<&String> = objects.iter().flat_map(BTreeMap::keys).collect();
    let rows = objects.iter().map(|object| {
        let cells = keys.iter().map(|&key| object.get(key).map_or("", String::as_str));
        Row { line: 0, cells: cells.collect() }
    });
    (Row { line: 0, cells: keys.iter().collect() }, rows.collect())
}

/// An object's values, each under its path of keys, such as `user.id`.
fn flatten(object: &Object, path: &str, depth: usize) -> BTreeMap<String, String> {
    let mut cells = BTreeMap::new();
    for (key, &value) in object {
        let key = without_str(key);
        match serde_json::from_str::<Object>(value.get()) {
            Ok(inner) if depth < MAX_DEPTH => {
                cells.extend(flatten(&inner, &format!("{path}{key}."), depth + 1));
            }
            _ => {
                cells.insert(format!("{path}{key}"), text_of(find(object, key).unwrap_or(value)));
            }
        }
    }
    cells
}

pub fn given_key(wanted: &str, keys: &Row) -> Result<usize> {
    position_of(without_str(wanted), keys).ok_or_else(|| {
        let keys = listed(Some(keys), 0..keys.width());
        invalid(format!("the first lines have no key {}; their keys are {keys}", quoted(wanted)))
    })
}
