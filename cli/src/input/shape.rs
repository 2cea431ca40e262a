//! Finding, from a file's first rows, its format, its separator, its header and the column to read.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::HashSet;

use uniflake::Result;

use super::split::Splitter;
use super::{Options, Row, Rows, Sought, column, is_digits, json, unwrapped};
use crate::failure::invalid;

pub const SAMPLE_ROWS: usize = 100;
/// Of two that split a file equally well, the first is the less likely to be part of its text.
const SEPARATORS: [u8; 4] = *b"\t;|,";
/// A heading may be a year or a date such as 20260501, but no integer as long as this.
const LONG_INTEGER_DIGITS: usize = 9;

pub struct Shape {
    /// In JSON lines, the keys of the first objects.
    pub header: Option<Row>,
    /// How many rows above the table are a title or notes.
    pub title_rows: usize,
    pub width: usize,
    pub column: usize,
    /// Then each row has one cell, which is the text of an object.
    pub is_json: bool,
}

impl Shape {
    pub const LIST: Self =
        Self { header: None, title_rows: 0, width: 1, column: 0, is_json: false };

    /// Leaves `rows` at the first row of data.
    pub fn find(rows: &mut Rows, options: &Options, sought: &dyn Sought) -> Result<Self> {
        let start = rows.start()?;
        if start.contains(&0) {
            return Err(invalid(format!(
                "{} is not text; save a workbook as CSV, unpack an archive, or give --encoding",
                rows.source.name
            )));
        }
        json::refuse_script(&start, &rows.source.name)?;
        if json::is_json_lines(&start, &rows.source.name)? {
            return Self::of_json(rows, options, sought);
        }
        let Some(first) = rows.peek(None, 1)?.pop() else { return Ok(Self::LIST) };
        // A list that comes slowly through a pipe is not kept waiting for a sample.
        let is_one_cell =
            |row: &Row| !row.cells.as_slice().iter().any(|at| SEPARATORS.contains(at));
        let is_list = sought.is_preferred(&first.text(0))
            || (sought.is_value(&first.text(0))
                && rows.at_hand(None, SAMPLE_ROWS).iter().all(is_one_cell));
        if is_list && !options.is_table() {
            return Ok(Self::LIST);
        }

        // JSON lines may stand under a comment or a title too.
        let lines = rows.peek(None, SAMPLE_ROWS)?;
        let is_comment = |text: &str| text.starts_with(['/', '*']);
        if let Some(line) = lines.iter().find(|line| !is_comment(&line.text(0))) {
            json::refuse_script(line.cell(0), &rows.source.name)?;
        }
        let objects: Vec<bool> = lines.iter().map(|line| json::object_of(line).is_ok()).collect();
        if let Some(title_rows) = objects.iter().position(|&is_object| is_object)
            && objects.iter().filter(|&&is_object| is_object).count() * 2 >= objects.len()
        {
            rows.skip(title_rows)?;
            return Ok(Self { title_rows, ..Self::of_json(rows, options, sought)? });
        }

        let mut splits = Vec::new();
        for separator in options.separator.map_or(SEPARATORS.to_vec(), |it| vec![it]) {
            splits.push((separator, rows.peek(Some(separator), SAMPLE_ROWS)?));
        }
        let mut all_rows = splits.iter().flat_map(|(_, rows)| rows);
        let has_preferred = all_rows.any(|row| row.texts().any(|cell| sought.is_preferred(&cell)));
        let is_value = |cell: &str| match has_preferred {
            true => sought.is_preferred(cell),
            false => sought.is_value(cell),
        };
        let samples = splits.into_iter().map(|(it, rows)| Sample::new(it, rows, &is_value));
        let sample = samples.min_by_key(|sample| Reverse(sample.fit));
        let sample = sample.expect("there is a separator");
        let shape = sample.shape(options.column.as_deref(), sought)?;
        let has_heading = shape.header.as_ref().is_some_and(|it| sought.is_heading(&it.text(0)));
        if !options.is_table() && shape.width == 1 && !has_heading {
            return Ok(Self::LIST);
        }
        rows.splitter = Splitter::new(Some(sample.separator));
        rows.skip(shape.title_rows + usize::from(shape.header.is_some()))?;
        Ok(shape)
    }

    fn of_json(rows: &mut Rows, options: &Options, sought: &dyn Sought) -> Result<Self> {
        let shape_of = |lines: &[Row]| {
            let (keys, data) = json::tabulate(lines);
            let width = keys.cells.len();
            if width == 0 {
                json::object_of(&lines[0])
                    .map_err(|error| invalid(format!("line {}: {error}", lines[0].line)))?;
                return Err(invalid("the JSON objects on the first lines are empty"));
            }
            let column = match &options.column {
                Some(wanted) => json::given_key(wanted, &keys)?,
                None => column::likely(Some(&keys), &data, width, sought)?,
            };
            let has_value = data.iter().any(|row| sought.is_value(&row.text(column)));
            Ok((
                Self { header: Some(keys), title_rows: 0, width, column, is_json: true },
                has_value,
            ))
        };
        // Lines that come slowly through a pipe are not kept waiting, if those at hand settle it.
        rows.peek(None, 1)?;
        if options.csv.is_none()
            && let Ok((shape, true)) = shape_of(&rows.at_hand(None, SAMPLE_ROWS))
        {
            return Ok(shape);
        }
        Ok(shape_of(&rows.peek(None, SAMPLE_ROWS)?)?.0)
    }

    /// Another column than the one that was sought, by name or by number from 1.
    pub fn column_named(&self, wanted: &str) -> Result<usize> {
        match &self.header {
            Some(keys) if self.is_json => json::given_key(wanted, keys),
            header => column::given(wanted, header.as_ref(), self.width),
        }
    }

    /// Whether a column has this name, in any case.
    pub fn has_column(&self, name: &str) -> bool {
        self.header.as_ref().is_some_and(|header| column::position_of(name, header).is_some())
    }

    /// A row's text in a column, unless the row is so malformed that it cannot be told.
    pub fn cell<'a>(&self, row: &'a Row, at: usize) -> Result<Cow<'a, str>> {
        match &self.header {
            Some(keys) if self.is_json => json::cell(row, &keys.text(at)).map(Cow::Owned),
            _ if row.width() > self.width => Err(invalid(format!(
                "it has {} cells and the table {}, so its columns may have shifted",
                row.width(),
                self.width
            ))),
            _ => Ok(row.text(at)),
        }
    }
}

/// The first rows, as one separator splits them.
struct Sample {
    separator: u8,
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

    fn shape(&self, wanted: Option<&str>, sought: &dyn Sought) -> Result<Shape> {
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
