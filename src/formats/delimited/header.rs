//! A table's header, and the rows of types or units that may stand under it.

use csv::StringRecord;

use super::{DelimitedFile, HeaderType, filled_count, is_filled};
use crate::formats::infer::{is_date, is_number, is_number_or_date, is_placeholder};
use crate::formats::records::Provenance;
use crate::formats::write::exact_cell;
use crate::formats::{Place, Result};
use crate::model::Type;
use crate::model::text::{clipped, counted};

/// The name for a first column that has none, and holds more than row numbers.
const ROW_LABELS: &str = "index";
const IF_DATA: &str = "if the first row is data, pass --no-header";

/// What dsio, pandas, R and SQL call types. `None` leaves the type to the values.
const TYPE_WORDS: [(&str, Option<Type>); 7] = [
    ("string text str character char varchar nvarchar chr", Some(Type::String)),
    ("int integer int32 int64 long smallint bigint", Some(Type::Integer)),
    ("float double float32 float64 real dbl", Some(Type::Double)),
    ("bool boolean logical", Some(Type::Boolean)),
    ("datetime datetime64 timestamp date", Some(Type::Timestamp)),
    ("blob", Some(Type::Blob)),
    ("key geo array embed null number numeric decimal object factor", None),
];
/// Units that are known without brackets around them, in lower case.
const UNIT_WORDS: &str = "unit units % ° °c °f k deg degrees mm cm m km in ft mi mg g kg t lb oz \
    ml l ms s sec seconds min minutes h hours days years hz v a w kw kwh pa hpa kpa bar ppm m2 m3 \
    pcs count utc usd eur gbp jpy $ € £ ¥ 円 個";

impl DelimitedFile {
    /// Takes the names from `header`, and whatever else the first of `rows` say of the columns.
    pub(super) fn read_header(
        &mut self,
        header: &StringRecord,
        rows: &[StringRecord],
    ) -> Result<()> {
        if self.skipped > 0 {
            let above = counted(self.skipped as u64, "row");
            self.notes
                .push(format!("skipped {above} above the header on line {}", self.header_line));
        }
        self.header = header.iter().map(|name| name.trim().to_owned()).collect();
        self.skipped += 1;
        self.check_names_differ()?;
        self.check_names_are_not_data(rows)?;

        let mut rows = rows;
        if starts_with_types(rows) {
            self.types = rows[0].iter().map(declared_type).collect();
            self.notes.push("took the row under the header for the columns' types".to_owned());
            self.skipped += 1;
            rows = &rows[1..];
        }
        if starts_with_units(rows) {
            self.notes.push("skipped the row of units under the header".to_owned());
            self.skipped += 1;
            rows = &rows[1..];
        }
        self.name_first_column(rows);
        Ok(())
    }

    /// Marks the file as dslens's own, takes the guarding apostrophes off its header's names, and
    /// refuses a name that comes twice.
    pub(super) fn take_as(&mut self, provenance: Provenance) -> Result<()> {
        self.provenance = provenance;
        for name in &mut self.header {
            if let Some(guarded) = exact_cell::without_guard(name) {
                *name = guarded.to_owned();
            }
        }
        self.check_names_differ()
    }

    fn check_names_differ(&self) -> Result<()> {
        let mut seen = foldhash::HashSet::default();
        for (position, name) in self.header.iter().enumerate() {
            if !name.is_empty() && !seen.insert(name) {
                let cause = format!("the header names {name:?} twice; {IF_DATA}");
                return Err(Place::At(self.header_line, position as u64 + 1).fault(cause));
            }
        }
        Ok(())
    }

    /// Refuses a header that is surely a row of data, and notes one that may be.
    fn check_names_are_not_data(&mut self, rows: &[StringRecord]) -> Result<()> {
        if self.header.iter().all(|name| name.is_empty() || name.parse::<f64>().is_ok()) {
            let cause = format!("the header holds only numbers; {IF_DATA}");
            return Err(Place::Line(self.header_line).fault(cause));
        }

        let mut suspect = None;
        for (position, name) in self.header.iter().enumerate() {
            let shown = clipped(name, 40);
            if self.is_like_its_column(position, rows) {
                let cause = format!(
                    "the header has {shown:?}, which is like the values under it; \
                     {IF_DATA}, or else rename this column"
                );
                return Err(Place::At(self.header_line, position as u64 + 1).fault(cause));
            }
            if suspect.is_none() && (is_number_or_date(name) || self.recurs(position, rows)) {
                suspect =
                    Some(format!("the header has {shown:?}, which looks like a value; {IF_DATA}"));
            }
        }
        self.notes.extend(suspect);
        Ok(())
    }

    /// Whether a name is a date over dates, or a number over numbers that is not a usual label.
    fn is_like_its_column(&self, position: usize, rows: &[StringRecord]) -> bool {
        let name = &self.header[position];
        if is_number(name) {
            !self.is_numeric_label(position) && column_is(is_number, position, rows)
        } else {
            is_date(name) && column_is(is_date, position, rows)
        }
    }

    /// A wide table labels its columns with years, from zero, or with a rising series of numbers.
    fn is_numeric_label(&self, position: usize) -> bool {
        if matches!(self.header[position].parse(), Ok(0 | 1800..=2200)) {
            return true;
        }
        // Two names on each side cover every run of three that this name is part of.
        let around = &self.header[position.saturating_sub(2)..self.header.len().min(position + 3)];
        let numbers: Vec<_> = around.iter().map(|name| name.parse::<f64>().ok()).collect();
        let counts_up =
            numbers.windows(2).any(|pair| matches!(pair, [Some(a), Some(b)] if *b == a + 1.0));
        let rises = numbers
            .windows(3)
            .any(|three| matches!(three, [Some(a), Some(b), Some(c)] if a < b && b < c));
        counts_up || rises
    }

    /// Whether a name comes again as a value in its own column.
    fn recurs(&self, position: usize, rows: &[StringRecord]) -> bool {
        let name = &self.header[position];
        let mut matching = rows.iter().filter(|row| row.get(position) == Some(name));
        // A repeat of the whole header, as where two files were joined, is not a value.
        !name.is_empty() && matching.any(|row| !row.iter().eq(&self.header))
    }

    /// pandas and R write each row's label first, under an empty name or with no cell for it.
    fn name_first_column(&mut self, rows: &[StringRecord]) {
        let rows: Vec<_> = rows.iter().filter(|row| filled_count(row) > 0).collect();
        if rows.is_empty() {
            return;
        }
        let width = self.header.len();
        let have_one_more_cell =
            rows.iter().all(|row| row.len() == width + 1 && is_filled(row, width));
        // R numbers its rows from 1, and may leave their column out of the header.
        if have_one_more_cell && are_numbered_from(1, &rows) {
            self.header.insert(0, String::new());
        }
        if !self.header[0].is_empty() || !rows.iter().all(|row| is_filled(row, 0)) {
            return;
        }

        self.is_numbered = are_numbered_from(0, &rows) || are_numbered_from(1, &rows);
        if self.is_numbered {
            let note = "left out the first column, which has no name and numbers the rows";
            self.notes.push(note.to_owned());
        } else if !self.header.iter().any(|name| name == ROW_LABELS) {
            self.header[0] = ROW_LABELS.to_owned();
            self.notes.push(format!("the first column has no name, so it is called {ROW_LABELS}"));
        }
    }
}

fn are_numbered_from(first: u64, rows: &[&StringRecord]) -> bool {
    rows.iter().zip(first..).all(|(row, number)| row[0].trim() == number.to_string())
}

/// Whether a column has values, and all of them pass the test.
fn column_is(test: fn(&str) -> bool, position: usize, rows: &[StringRecord]) -> bool {
    let cells = rows.iter().filter_map(|row| row.get(position)).map(str::trim);
    let mut values = cells.filter(|cell| !cell.is_empty() && !is_placeholder(cell)).peekable();
    values.peek().is_some() && values.all(test)
}

/// Whether the first row names types. If the second does too, the table is about types.
fn starts_with_types(rows: &[StringRecord]) -> bool {
    let Some(first) = rows.first() else {
        return false;
    };
    let names_types =
        first.iter().all(|cell| cell.trim().is_empty() || declared_type(cell).is_some());
    let second_names_types =
        rows.get(1).is_some_and(|second| second.iter().all(|cell| declared_type(cell).is_some()));
    filled_count(first) > 1 && names_types && !second_names_types
}

/// Reads a type such as `int`, `varchar(20)` or `datetime64[ns]`, or dsio's `string:noindex`.
fn declared_type(cell: &str) -> Option<HeaderType> {
    let cell = cell.trim().to_ascii_lowercase();
    let with_size = cell.trim_end_matches(":noindex");
    let word = with_size.split(['(', '[']).next()?;
    let (_, of) = TYPE_WORDS.iter().find(|(words, _)| words.split(' ').any(|own| own == word))?;
    Some(HeaderType { of: *of, is_unindexed: with_size != cell })
}

/// Whether the first row holds only units and blanks, with a unit over a column of numbers.
fn starts_with_units(rows: &[StringRecord]) -> bool {
    let Some((first, rest)) = rows.split_first() else {
        return false;
    };
    let mut is_over_numbers = false;
    for (position, cell) in first.iter().map(str::trim).enumerate() {
        if cell.is_empty() || cell == "-" {
            continue;
        }
        if !is_unit(cell) {
            return false;
        }
        is_over_numbers |= column_is(is_number, position, rest);
    }
    is_over_numbers
}

/// Whether a cell is such as `kg`, `m/s` or `[furlongs]`.
fn is_unit(cell: &str) -> bool {
    if is_number(cell) || is_placeholder(cell) {
        return false;
    }
    let is_bracketed = cell.starts_with(['(', '[']) && cell.ends_with([')', ']']);
    let lower_case = cell.to_lowercase();
    let mut parts = lower_case.split('/');
    is_bracketed || parts.all(|part| UNIT_WORDS.split_whitespace().any(|unit| unit == part))
}
