//! CSV and its relatives, as spreadsheets and data frames save them.

mod layout;
mod readers;

use std::cell::Cell;
use std::io::Read;

use csv::StringRecord;

use super::{FormatError, Place, Result};
use crate::model::Type;
use crate::model::text::counted;
use readers::{Bounded, Unpadded};

pub struct Table {
    pub delimiter: u8,
    /// An empty name is a column that must stay empty, or else the row numbers.
    pub header: Vec<String>,
    /// From a row of types under the header.
    pub types: Vec<Option<DeclaredType>>,
    /// The guesses that were made.
    pub notes: Vec<String>,
    header_line: u64,
    /// Records before the first row of data.
    skipped: usize,
    /// Whether the first column only numbers the rows, as a data frame's does.
    is_numbered: bool,
    /// Whether the file puts spaces after its delimiters.
    is_padded: bool,
    line_ending: &'static str,
}

#[derive(Clone, Copy)]
pub struct DeclaredType {
    /// `None` leaves it to the values.
    pub of: Option<Type>,
    pub is_unindexed: bool,
}

fn reader<R: Read>(text: R, delimiter: u8) -> csv::Reader<R> {
    csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text)
}

/// The line that the record just read starts on. The reader's own figure is from before it skipped
/// blank lines and the second half of a CRLF, so this one is worked back from the record's end.
fn line_of<R: Read>(record: &StringRecord, reader: &csv::Reader<R>, line_ending: &str) -> u64 {
    let (start, end) = (record.position().map_or(1, csv::Position::line), reader.position());
    let inside = if end.line() > start + 1 { record.as_slice().matches('\n').count() } else { 0 };
    let line = end.line().saturating_sub(inside as u64 + u64::from(line_ending == "\n"));
    if line_ending == "\r" { end.record() } else { line.max(start) }
}

impl Table {
    /// Calls `visit` with each row that is not blank, and its line.
    pub fn each_row(
        &self,
        text: impl Read,
        visit: &mut dyn FnMut(&StringRecord, u64) -> Result<()>,
    ) -> Result<()> {
        // A quote that is never closed swallows the rest of the file, and this last line with it.
        const END: &str = "\u{0}end";
        let ending = format!("{0}{END}{0}", self.line_ending);
        let in_record = Cell::new(0);
        let text = Unpadded::new(text, self.is_padded.then_some(self.delimiter));
        let mut reader = reader(Bounded(text.chain(ending.as_bytes()), &in_record), self.delimiter);
        let (mut record, mut to_skip) = (StringRecord::new(), self.skipped);
        loop {
            let start = reader.position().line();
            if !reader.read_record(&mut record).map_err(|error| describe(error, start))? {
                return Ok(());
            }
            in_record.set(0);
            let line = line_of(&record, &reader, self.line_ending);
            if record.as_slice() == END {
                return Ok(());
            } else if record.as_slice().trim_end_matches(self.line_ending).ends_with(END) {
                return Err(Place::Line(line).fault("a quote here is never closed"));
            } else if to_skip > 0 {
                to_skip -= 1;
                continue;
            }
            if self.is_padded {
                record.trim();
            }
            if self.is_data(&record) {
                self.check_cells(&record, line)?;
                visit(&record, line)?;
            }
        }
    }

    /// Not blank, and not the header of another file that was joined on.
    fn is_data(&self, record: &StringRecord) -> bool {
        let is_blank = record.as_slice().chars().all(|c| c.is_whitespace() || c == '\u{1a}');
        let repeats_header = self.header.len() > 1 && record.iter().eq(&self.header);
        !is_blank && !repeats_header
    }

    fn check_cells(&self, record: &StringRecord, line: u64) -> Result<()> {
        let named =
            self.header.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        if record.len() < named {
            let cells = counted(record.len() as u64, "cell");
            return Err(Place::Line(line)
                .fault(format!("this row has {cells}, but the header has {named}")));
        }
        let is_row_number =
            |at: usize| at == 0 && self.is_numbered && layout::is_whole_number(&record[0]);
        let is_nameless = |at: &usize| {
            self.header.get(*at).is_none_or(String::is_empty)
                && !record[*at].trim().is_empty()
                && !is_row_number(*at)
        };
        let Some(at) = (0..record.len()).find(is_nameless) else { return Ok(()) };
        let cause = format!(
            "this cell has no name in the header on line {}; is a delimiter unquoted?",
            self.header_line
        );
        Err(Place::At(line, at as u64 + 1).fault(cause))
    }
}

fn describe(error: csv::Error, line: u64) -> FormatError {
    match error.kind() {
        csv::ErrorKind::Utf8 { pos: Some(position), err } => Place::At(position.line(), err.field() as u64 + 1)
            .fault("this is not UTF-8; name its encoding, such as --encoding windows-1252 or --encoding shift_jis"),
        _ => Place::Line(line).fault(error),
    }
}

/// Rows that are read as they stand, and may not be meant so. Each is kept by its line.
#[derive(Default)]
pub struct RowNotes {
    total: Option<u64>,
    joined: Option<u64>,
}

impl RowNotes {
    pub fn observe(&mut self, table: &Table, row: &StringRecord, line: u64) {
        let first = row.get(0).unwrap_or_default().trim().trim_end_matches(':');
        let totals = ["total", "totals", "grand total", "sum", "合計"];
        self.total = totals.iter().any(|total| first.eq_ignore_ascii_case(total)).then_some(line);
        // Two rows that a quote has joined leave one row's delimiters inside a cell.
        let holds_a_row = |cell: &str| {
            cell.contains('\n')
                && cell.matches(char::from(table.delimiter)).count() + 1
                    >= table.header.len().max(2)
        };
        if self.joined.is_none() && row.as_slice().contains('\n') && row.iter().any(holds_a_row) {
            self.joined = Some(line);
        }
    }

    pub fn worded(&self) -> impl Iterator<Item = String> {
        let total = |line| {
            format!(
                "the last row, on line {line}, looks like a total, and is imported as an entity"
            )
        };
        let joined = |line| {
            format!(
                "a quoted cell on line {line} runs over several lines, and has a row's delimiters in it; a stray quote may have joined rows"
            )
        };
        self.total.map(total).into_iter().chain(self.joined.map(joined))
    }
}
