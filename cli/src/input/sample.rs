//! Finding a CSV file's separator and its header, from its first rows.

use std::cmp::Reverse;
use std::collections::HashSet;

use uniflake::Result;

use super::{Row, Rows, Shape, Sought, column, is_digits, unwrapped};

pub const SAMPLE_ROWS: usize = 100;
/// Of two that split a file equally well, the first is the less likely to be part of its text.
pub const SEPARATORS: [u8; 4] = *b"\t;|,";
/// A heading may be a year or a date such as 20260501, but no integer as long as this.
const LONG_INTEGER_DIGITS: usize = 9;

/// The first rows, as one separator splits them.
pub struct Sample {
    pub separator: u8,
    rows: Vec<Row>,
    /// The commonest number of cells in a row of data.
    cells: usize,
    /// The rows that show a value of the kind that is sought.
    with_value: Vec<usize>,
    /// The first of those that is as full as most are. The header is above it.
    first_full: Option<usize>,
    /// How many rows show a value, and how many are split alike.
    fit: (usize, usize),
}

impl Sample {
    /// The coming rows, split by the `given` separator or else by the one that fits them best.
    pub fn best(rows: &mut Rows, given: Option<u8>, sought: &dyn Sought) -> Result<Self> {
        let mut splits = Vec::new();
        for separator in given.map_or(SEPARATORS.to_vec(), |it| vec![it]) {
            splits.push((separator, rows.peek(Some(separator), SAMPLE_ROWS)?));
        }
        let mut all_rows = splits.iter().flat_map(|(_, rows)| rows);
        let has_preferred = all_rows.any(|row| row.texts().any(|cell| sought.is_preferred(&cell)));
        let is_value = |cell: &str| match has_preferred {
            true => sought.is_preferred(cell),
            false => sought.is_value(cell),
        };
        let samples = splits.into_iter().map(|(it, rows)| Self::new(it, rows, &is_value));
        // Of several that tie, this takes the first, where `max_by_key` would take the last.
        Ok(samples.min_by_key(|sample| Reverse(sample.fit)).expect("there is a separator"))
    }

    fn new(separator: u8, rows: Vec<Row>, is_value: &dyn Fn(&str) -> bool) -> Self {
        let has_value = |&at: &usize| rows[at].texts().any(|cell| is_value(&cell));
        let with_value: Vec<usize> = (0..rows.len()).filter(has_value).collect();
        let commonest = |measure: fn(&Row) -> usize| {
            let sizes: Vec<usize> = match with_value.is_empty() {
                true => rows.iter().map(measure).collect(),
                false => with_value.iter().map(|&at| measure(&rows[at])).collect(),
            };
            let times = |size: usize| sizes.iter().filter(|&&other| other == size).count();
            sizes.iter().copied().max_by_key(|&size| times(size)).unwrap_or(1)
        };
        let (cells, width) = (commonest(|row| row.cells.len()), commonest(Row::width));
        let alike = rows.iter().filter(|row| cells > 1 && row.cells.len() == cells).count();
        // A wide row may be data with a stray separator. A narrow one may be a note, which a
        // spreadsheet pads with empty cells.
        let is_full = |&at: &usize| rows[at].cells.len() >= cells && rows[at].width() >= width;
        let first_full = with_value.iter().copied().find(is_full);
        let fit = (with_value.len(), alike);
        Self { separator, rows, cells, with_value, first_full, fit }
    }

    pub fn shape(&self, wanted: Option<&str>, sought: &dyn Sought) -> Result<Shape> {
        let header_at = self.find_header(wanted, sought);
        let first_data = || (0..self.rows.len()).find(|&at| self.is_data(at, wanted));
        let title_rows = header_at.or_else(|| self.first_full.and(first_data())).unwrap_or(0);
        let header = header_at.map(|at| &self.rows[at]);
        let table = &self.rows[title_rows..];
        let widest = table.iter().map(Row::width).max().unwrap_or(1);
        let width = widest.min(header.map_or(self.cells, |header| header.cells.len()));
        let data = &table[usize::from(header.is_some())..];
        let column = match wanted {
            Some(wanted) => column::given(wanted, header, width)?,
            None => column::likely(header, data, width, sought)?,
        };
        Ok(Shape { header: header.cloned(), title_rows, width, column, is_json: false })
    }

    /// Whether a row spans the table, and has something that no header would.
    fn is_data(&self, at: usize, wanted: Option<&str>) -> bool {
        let row = &self.rows[at];
        let is_long = |cell: &str| cell.len() >= LONG_INTEGER_DIGITS && is_digits(cell);
        let given_cell = wanted.and_then(column::numbered).map(|column| row.text(column));
        row.cells.len() >= self.cells
            && (self.with_value.contains(&at)
                || row.texts().any(|cell| is_long(unwrapped(&cell)))
                || given_cell.is_some_and(|cell| is_digits(unwrapped(&cell))))
    }

    /// Of the rows above the first full one, that with the most names. A title, a note, a row of
    /// units and a row of group names all have fewer.
    fn find_header(&self, wanted: Option<&str>, sought: &dyn Sought) -> Option<usize> {
        let is_number = |text: &str| text.parse::<f64>().is_ok();
        let mut widest_data = 0;
        let ranked = (0..self.first_full.unwrap_or(self.rows.len())).filter_map(|at| {
            let row = &self.rows[at];
            if self.is_data(at, wanted) {
                widest_data = widest_data.max(row.width());
                return None;
            }
            let names: HashSet<_> =
                row.texts().filter(|it| !it.is_empty() && !is_number(it)).collect();
            let is_wanted = wanted.is_some_and(|name| column::position_of(name, row).is_some());
            let has_heading = names.iter().any(|name| sought.is_heading(name));
            let spans_table = row.cells.len() * 2 > self.cells;
            // Below what looks like data, a header must show that those rows were only notes.
            let is_credible = names.len() > widest_data || is_wanted || has_heading;
            let rank = (is_wanted, spans_table, names.len(), has_heading);
            (!names.is_empty() && is_credible).then_some((rank, at))
        });
        let ((is_wanted, spans_table, ..), at) = ranked.min_by_key(|&(rank, _)| Reverse(rank))?;
        let is_data = self.first_full.is_none() && at > 0 && is_number(&self.rows[0].text(0));
        (is_wanted || (spans_table && !is_data)).then_some(at)
    }
}
