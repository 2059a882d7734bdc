//! CSV and its relatives, as spreadsheets and data frames save them.
//!
//! [`DelimitedFile::sniff`] judges a file's layout from its first rows. The file can then be read
//! any number of times, giving only its rows of data.

mod header;
mod layout;
mod readers;
mod suspects;

use std::cell::Cell;
use std::io::{BufRead, Read};

use csv::StringRecord;

use super::records::Provenance;
use super::{FormatError, Place, Result};
use crate::model::Type;
use crate::model::text::counted;
use readers::{BoundedRecords, CellStart, PreparedCells};

pub use suspects::is_labelled_total;

/// This is added to a file as its last line. A quote that is never closed swallows the rest of the
/// file and this line with it, which is how that is noticed.
const END_MARK: &str = "\u{0}the end of the file\u{0}";
/// Old programs end a text file with this.
const CONTROL_Z: char = '\u{1a}';

pub struct DelimitedFile {
    pub delimiter: u8,
    /// An empty name is a column that must stay empty, or else the row numbers.
    pub header: Vec<String>,
    /// What a row of types under the header says of each column.
    pub types: Vec<Option<HeaderType>>,
    pub provenance: Provenance,
    /// The guesses that were made.
    pub notes: Vec<String>,
    header_line: u64,
    /// How many records come before the first row of data.
    skipped: usize,
    /// Whether the first column only numbers the rows, as a data frame's does.
    is_numbered: bool,
    cell_start: CellStart,
    line_ending: &'static str,
}

#[derive(Clone, Copy)]
pub struct HeaderType {
    /// `None` leaves the type to the values.
    pub of: Option<Type>,
    pub is_unindexed: bool,
}

impl DelimitedFile {
    /// Calls `visit` with each row of data and its line.
    pub fn each_row(
        &self,
        text: impl BufRead,
        visit: &mut dyn FnMut(&StringRecord, u64) -> Result<()>,
    ) -> Result<()> {
        let last_line = format!("{0}{END_MARK}{0}", self.line_ending);
        let bytes_in_record = Cell::new(0);
        let text = PreparedCells::new(text, self.delimiter, self.cell_start);
        let text = text.chain(last_line.as_bytes());
        let bounded = BoundedRecords { text, bytes_in_record: &bytes_in_record };
        let mut reader = csv_reader(bounded, self.delimiter);

        let mut record = StringRecord::new();
        let mut to_skip = self.skipped;
        loop {
            let start_line = reader.position().line();
            let has_record =
                reader.read_record(&mut record).map_err(|error| csv_fault(error, start_line))?;
            if !has_record || record.as_slice() == END_MARK {
                return Ok(());
            }
            bytes_in_record.set(0);

            let line = line_of(&record, &reader, self.line_ending);
            if record.as_slice().trim_end_matches(self.line_ending).ends_with(END_MARK) {
                return Err(Place::Line(line).fault("a quote here is never closed"));
            }
            if to_skip > 0 {
                to_skip -= 1;
                continue;
            }

            if self.cell_start == CellStart::DropSpaces {
                record.trim();
            }
            if self.is_data(&record) {
                self.check_cells(&record, line)?;
                visit(&record, line)?;
            }
        }
    }

    /// A row is not data if it is blank, or is the header of another file that was joined on.
    fn is_data(&self, record: &StringRecord) -> bool {
        let is_blank = record.as_slice().chars().all(|c| c.is_whitespace() || c == CONTROL_Z);
        let repeats_header = self.header.len() > 1 && record.iter().eq(&self.header);
        !is_blank && !repeats_header
    }

    /// Refuses a row that lacks a cell for a name, or has a value where the header has no name.
    fn check_cells(&self, record: &StringRecord, line: u64) -> Result<()> {
        let last_name = self.header.iter().rposition(|name| !name.is_empty());
        let width = last_name.map_or(0, |last| last + 1);
        if record.len() < width {
            let cells = counted(record.len() as u64, "cell");
            let cause = format!("this row has {cells}, but the header has {width}");
            return Err(Place::Line(line).fault(cause));
        }

        for position in 0..record.len() {
            if self.header.get(position).is_some_and(|name| !name.is_empty()) {
                continue;
            }
            let cell = record[position].trim();
            let is_row_number = position == 0 && self.is_numbered && cell.parse::<u64>().is_ok();
            if !cell.is_empty() && !is_row_number {
                let cause = format!(
                    "this cell has no name in the header on line {}; is a delimiter unquoted?",
                    self.header_line
                );
                return Err(Place::At(line, position as u64 + 1).fault(cause));
            }
        }
        Ok(())
    }
}

fn csv_reader<R: Read>(text: R, delimiter: u8) -> csv::Reader<R> {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true);
    builder.from_reader(text)
}

/// The line that the record just read starts on. The reader's own figure is from before it skipped
/// blank lines and the second half of a CRLF, so this one is worked back from the record's end.
fn line_of<R: Read>(record: &StringRecord, reader: &csv::Reader<R>, line_ending: &str) -> u64 {
    let end = reader.position();
    if line_ending == "\r" {
        // The reader counts only line feeds.
        return end.record();
    }

    let earliest = record.position().map_or(1, csv::Position::line);
    // The reader has passed the record's own LF, but stops before the LF of a CRLF.
    let mut line_feeds_read = if line_ending == "\n" { 1 } else { 0 };
    // The cells are searched for line breaks only if the reader passed more than one.
    if end.line() > earliest + 1 {
        line_feeds_read += record.as_slice().matches('\n').count() as u64;
    }
    end.line().saturating_sub(line_feeds_read).max(earliest)
}

fn csv_fault(error: csv::Error, line: u64) -> FormatError {
    if let csv::ErrorKind::Utf8 { pos: Some(position), err } = error.kind() {
        let cause = "this is not UTF-8; name its encoding, \
            such as --encoding windows-1252 or --encoding shift_jis";
        return Place::At(position.line(), err.field() as u64 + 1).fault(cause);
    }
    Place::Line(line).fault(error)
}

fn is_filled(record: &StringRecord, position: usize) -> bool {
    record.get(position).is_some_and(|cell| !cell.trim().is_empty())
}

fn filled_count(record: &StringRecord) -> usize {
    record.iter().filter(|cell| !cell.trim().is_empty()).count()
}
