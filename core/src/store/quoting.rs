//! Users' names and text, written so that SQL cannot take them for code.

fn hex(text: &str) -> String {
    text.bytes().map(|byte| format!("{byte:02x}")).collect()
}

/// In hexadecimal, no character needs an escape, whose meaning would depend on the SQL mode.
pub(crate) fn mysql_literal(text: &str) -> String {
    format!("_utf8mb4 X'{}'", hex(text))
}

/// In hexadecimal too, since the meaning of a backslash depends on `standard_conforming_strings`.
pub(crate) fn postgres_literal(text: &str) -> String {
    format!("convert_from(decode('{}', 'hex'), 'UTF8')", hex(text))
}

pub(crate) fn mysql_identifier(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

/// As PostgreSQL writes a name, and MySQL does under `ANSI_QUOTES`.
pub(crate) fn ansi_identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}
