//! Choosing the column that a command reads.

use uniflake::Result;
use uniflake::internal::quoted;

use super::Row;
use crate::failure::invalid;

/// What a command looks for in a table: IDs, or times.
pub trait Sought {
    /// What to call the values in a message.
    fn plural(&self) -> &'static str;

    /// The name of the column that is taken when several would do.
    fn usual_name(&self) -> &'static str;

    /// Whether a heading reads like that of such a column.
    fn is_heading(&self, text: &str) -> bool;

    /// Whether a cell holds such a value, sound or damaged, rather than some other number or text.
    fn is_value(&self, cell: &str) -> bool;

    /// Whether a cell holds a value in the spelling that is chosen before all others.
    fn is_preferred(&self, cell: &str) -> bool;

    /// Whether this cell is reason enough to take the column with the usual name, where no column
    /// has the preferred spelling.
    fn confirms_name(&self, cell: &str) -> bool;
}

pub fn position_of(name: &str, header: &Row) -> Option<usize> {
    let name = name.trim();
    let find = |is_it: &dyn Fn(&str) -> bool| {
        (0..header.width()).find(|&at| is_it(header.text(at).trim()))
    };
    find(&|text| text == name).or_else(|| find(&|text| text.to_lowercase() == name.to_lowercase()))
}

/// The index of a column that is given by its number from 1.
pub fn numbered(wanted: &str) -> Option<usize> {
    wanted.parse::<usize>().ok()?.checked_sub(1)
}

pub fn given(wanted: &str, header: Option<&Row>, width: usize) -> Result<usize> {
    let by_number = || numbered(wanted).filter(|&at| at < width);
    header.and_then(|header| position_of(wanted, header)).or_else(by_number).ok_or_else(|| {
        let columns = listed(header, 0..width);
        invalid(format!("there is no column {}; the columns are {columns}", quoted(wanted)))
    })
}

/// The only column that holds what is sought, or else the one with the usual name.
pub fn likely(
    header: Option<&Row>,
    data: &[Row],
    width: usize,
    sought: &dyn Sought,
) -> Result<usize> {
    let columns_where = |test: &dyn Fn(&str) -> bool| -> Vec<usize> {
        (0..width).filter(|&at| data.iter().any(|row| test(&row.text(at)))).collect()
    };
    let named = header.and_then(|header| position_of(sought.usual_name(), header));
    let mut likely = columns_where(&|cell| sought.is_preferred(cell));
    if likely.is_empty() {
        likely = match named {
            Some(at) if data.iter().any(|row| sought.confirms_name(&row.text(at))) => vec![at],
            _ => columns_where(&|cell| sought.is_value(cell)),
        };
    }
    let plural = sought.plural();
    match (&likely[..], named) {
        (&[only], _) => Ok(only),
        ([], _) if width == 1 => Ok(0),
        (_, Some(named)) if likely.is_empty() || likely.contains(&named) => Ok(named),
        ([], _) => Err(invalid(format!(
            "no column looks like {plural}; choose one of {} with --column",
            listed(header, 0..width)
        ))),
        _ => Err(invalid(format!(
            "several columns look like {plural}; choose one of {} with --column",
            listed(header, likely.into_iter())
        ))),
    }
}

pub fn listed(header: Option<&Row>, columns: impl Iterator<Item = usize>) -> String {
    let names = columns.take(50).map(|at| match header.map(|header| header.text(at)) {
        Some(name) if !name.is_empty() => quoted(&name),
        _ => (at + 1).to_string(),
    });
    names.collect::<Vec<_>>().join(", ")
}
