//! Finding whether a file is a list, CSV or JSON lines, and which of its columns to read.

use std::borrow::Cow;

use uniflake::Result;

use super::sample::{SAMPLE_ROWS, SEPARATORS, Sample};
use super::split::Splitter;
use super::{Options, Row, Rows, Sought, column, json};
use crate::failure::invalid;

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

        let sample = Sample::best(rows, options.separator, sought)?;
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
