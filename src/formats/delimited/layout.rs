//! How a table is laid out, judged from its first rows: its delimiter, and which row is its header.

use std::collections::BTreeMap;
use std::io::Read;

use csv::StringRecord;

use super::readers::{CellStart, PreparedCells};
use super::{DelimitedFile, csv_reader, filled_count, is_filled, line_of};
use crate::formats::infer::{is_number_or_date, key_literal};
use crate::formats::records::Provenance;
use crate::formats::{ImportOptions, Input, Place, Result};
use crate::model::{KEY, Progress};

/// Of two that fit equally, the later wins. Text has more commas in it than any of the others.
const DELIMITERS: [u8; 4] = [b',', b'|', b';', b'\t'];
const SAMPLE_BYTES: u64 = 4 << 20;
const SAMPLE_ROWS: usize = 100;
/// This is as many as an entity may have index entries.
const MAX_COLUMNS: usize = 20_000;
const ZIP_SIGNATURE: &[u8] = b"PK\x03\x04";

impl DelimitedFile {
    /// Works out the delimiter, the header and the rows to skip from the start of the file.
    pub fn sniff(input: &Input, options: &ImportOptions) -> Result<Self> {
        let sample = FirstRows::of(input, options)?;
        let mut notes = Vec::new();
        let is_export = !options.has_no_header && sample.is_export();
        let delimiter = match options.delimiter.or(sample.declared_delimiter) {
            Some(delimiter) => delimiter,
            None if is_export => b',',
            None => sample.best_delimiter(&mut notes),
        };
        if is_export && delimiter == b',' {
            return Self::of_export(&sample);
        }

        let cell_start = sample.cell_start(delimiter);
        let records = sample.records(delimiter, cell_start);
        let Some(mut header_index) = header_of(&records) else {
            return Err(Place::File.fault("the file is empty"));
        };
        if options.has_no_header {
            header_index = 0;
        }
        let skipped = header_index + sample.declaration_lines();
        let header_line = sample.line_of_record(skipped, delimiter);
        check_width(&records[header_index], header_line)?;

        let width = UsualWidth::of(&records).cells;
        let mut file = Self {
            delimiter,
            header: (1..=width).map(|number| format!("column_{number}")).collect(),
            types: Vec::new(),
            provenance: Provenance::Foreign,
            notes,
            header_line,
            skipped,
            is_numbered: false,
            cell_start,
            line_ending: sample.line_ending(),
        };
        if !options.has_no_header {
            file.read_header(&records[header_index], &records[header_index + 1..])?;
            if starts_like_export(&records[header_index..]) {
                file.take_as(Provenance::ResavedExport)?;
            }
        }
        Ok(file)
    }

    /// dslens's own export needs no guesses, and its cells could mislead them.
    fn of_export(sample: &FirstRows) -> Result<Self> {
        // `is_export` has found a header and a row, so there is a first record.
        let header = sample.records(b',', CellStart::Unchanged).swap_remove(0);
        check_width(&header, 1)?;
        let mut file = Self {
            delimiter: b',',
            header: header.iter().map(str::to_owned).collect(),
            types: Vec::new(),
            provenance: Provenance::Export,
            notes: Vec::new(),
            header_line: 1,
            skipped: 1,
            is_numbered: false,
            // In the rows, quotes tell the string "2" from the number 2.
            cell_start: CellStart::MarkQuotes,
            line_ending: "\n",
        };
        file.take_as(Provenance::Export)?;
        Ok(file)
    }
}

fn check_width(header: &StringRecord, line: u64) -> Result<()> {
    if header.len() > MAX_COLUMNS {
        return Err(Place::Line(line).fault("this is over the limit of 20,000 columns"));
    }
    Ok(())
}

/// Whether the first column is `__key__`, and the first row has a whole key in it.
fn starts_like_export(records: &[StringRecord]) -> bool {
    let [header, first_row, ..] = records else {
        return false;
    };
    header.get(0) == Some(KEY) && first_row.get(0).and_then(key_literal).is_some()
}

/// The start of a file.
struct FirstRows {
    text: String,
    /// Excel takes the delimiter from a first line such as `sep=;`.
    declared_delimiter: Option<u8>,
}

impl FirstRows {
    fn of(input: &Input, options: &ImportOptions) -> Result<Self> {
        let mut bytes = Vec::new();
        let text = input.text(options.encoding, &Progress::default())?;
        text.take(SAMPLE_BYTES).read_to_end(&mut bytes)?;

        if bytes.starts_with(ZIP_SIGNATURE) {
            let cause = "this is a zip archive or a workbook; save the sheet as CSV";
            return Err(Place::File.fault(cause));
        }
        let first_line = bytes.split(|byte| *byte == b'\n').next().unwrap_or_default();
        let starts_with_key = first_line.starts_with(KEY.as_bytes());
        if first_line.contains(&0) && !starts_with_key {
            return Err(Place::File.fault(
                "this is not text, or is UTF-16 without a byte order mark (--encoding utf-16le)",
            ));
        }

        let text = String::from_utf8_lossy(&bytes).into_owned();
        let declaration = text.trim_start_matches('"').strip_prefix("sep=");
        let declared_delimiter = declaration.and_then(|rest| rest.bytes().next());
        Ok(Self { text, declared_delimiter })
    }

    /// How many lines at the top are taken by a `sep=` declaration.
    fn declaration_lines(&self) -> usize {
        if self.declared_delimiter.is_some() { 1 } else { 0 }
    }

    /// Whether the file is as dslens exports one. A spreadsheet would have ended its lines in CRLF,
    /// or put quotes around `__key__`.
    fn is_export(&self) -> bool {
        let Some((first_line, _)) = self.text.split_once('\n') else {
            return false;
        };
        let Some(names) = first_line.strip_prefix(KEY) else {
            return false;
        };
        !first_line.ends_with('\r')
            && !names.starts_with(", ")
            && starts_like_export(&self.records(b',', CellStart::Unchanged))
    }

    fn line_ending(&self) -> &'static str {
        let mut endings = ["\r\n", "\n", "\r"].into_iter();
        endings.find(|ending| self.text.contains(ending)).unwrap_or("\n")
    }

    fn records(&self, delimiter: u8, cell_start: CellStart) -> Vec<StringRecord> {
        let text = PreparedCells::new(self.text.as_bytes(), delimiter, cell_start);
        let records = csv_reader(text, delimiter).into_records().map_while(|record| record.ok());
        records.skip(self.declaration_lines()).take(SAMPLE_ROWS).collect()
    }

    fn line_of_record(&self, index: usize, delimiter: u8) -> u64 {
        let mut reader = csv_reader(self.text.as_bytes(), delimiter);
        match reader.records().nth(index) {
            Some(Ok(record)) => line_of(&record, &reader, self.line_ending()),
            _ => 1,
        }
    }

    /// Spaces are dropped if one follows every delimiter of the header, or of all the rows.
    fn cell_start(&self, delimiter: u8) -> CellStart {
        let records = self.records(delimiter, CellStart::Unchanged);
        let Some(header_index) = header_of(&records) else {
            return CellStart::Unchanged;
        };
        let rows = &records[header_index + 1..];
        let are_rows_padded =
            rows.len() > 1 && rows.iter().all(|row| filled_count(row) == 0 || is_padded(row));
        if is_padded(&records[header_index]) || are_rows_padded {
            CellStart::DropSpaces
        } else {
            CellStart::Unchanged
        }
    }

    /// How many rows the delimiter splits alike, or zero if it leaves no header. Decimal commas
    /// split rows evenly too, but leave the header whole.
    fn rows_split_by(&self, delimiter: u8) -> usize {
        let records = self.records(delimiter, self.cell_start(delimiter));
        let Some(header_index) = header_of(&records) else {
            return 0;
        };
        let has_number =
            records[header_index].iter().any(|cell| cell.trim().parse::<f64>().is_ok());
        // A later row with a number in it is data that this delimiter happens to split.
        let is_header = header_index == 0 || !has_number;
        let usual = UsualWidth::of(&records);
        if is_header && usual.cells > 1 { usual.rows } else { 0 }
    }

    fn best_delimiter(&self, notes: &mut Vec<String>) -> u8 {
        let scores = DELIMITERS.map(|delimiter| (delimiter, self.rows_split_by(delimiter)));
        let Some(&(best, most_rows @ 1..)) = scores.iter().max_by_key(|(_, rows)| *rows) else {
            // The file has one column, which a tab is the least likely to split.
            let first_line = self.text.lines().next().unwrap_or_default();
            return if first_line.contains(',') { b',' } else { b'\t' };
        };

        let rival = scores.iter().find(|(other, rows)| *other != best && *rows == most_rows);
        if let Some(&(rival, _)) = rival {
            notes.push(format!(
                "split at {:?}, though {:?} would fit too; --delimiter chooses",
                char::from(best),
                char::from(rival)
            ));
        }
        best
    }
}

/// Whether a space follows each delimiter, as in `a, b, c`. Empty cells do not count.
fn is_padded(record: &StringRecord) -> bool {
    let mut later_cells = record.iter().skip(1).filter(|cell| !cell.is_empty()).peekable();
    later_cells.peek().is_some() && later_cells.all(|cell| cell.starts_with(' '))
}

/// The commonest number of cells in a row that is not blank, and how many rows have it.
struct UsualWidth {
    cells: usize,
    rows: usize,
}

impl UsualWidth {
    fn of(records: &[StringRecord]) -> Self {
        let mut rows_by_width = BTreeMap::new();
        for record in records.iter().filter(|record| filled_count(record) > 0) {
            *rows_by_width.entry(record.len()).or_insert(0) += 1;
        }
        let commonest = rows_by_width.into_iter().max_by_key(|(_, rows)| *rows);
        let (cells, rows) = commonest.unwrap_or_default();
        Self { cells, rows }
    }
}

/// The index of the header among a file's first records.
///
/// It is the first row that is nearly as full as any, which a title or a comment is not. But a
/// title can have several cells:
///
/// ```text
/// Report:,Sales,
/// ,,
/// name,qty,price
/// pen,1,2.5
/// ```
///
/// The first row here is full enough, yet leaves the third column unnamed. The first row that names
/// every column wins if it is plainly a header.
fn header_of(records: &[StringRecord]) -> Option<usize> {
    let width = UsualWidth::of(records).cells;
    let usual_rows = records.iter().filter(|record| record.len() == width);
    let fullest = usual_rows.map(filled_count).max()?;
    let first = records.iter().position(|record| {
        let is_comment = record.len() != width && record[0].starts_with('#');
        !is_comment && is_nearly_full(record, fullest)
    })?;

    let complete =
        (first..records.len()).find(|index| names_every_column(&records[*index..], width));
    match complete {
        Some(later) if later > first && is_plainly_header(records, later, first) => Some(later),
        _ => Some(first),
    }
}

/// Whether the record fills more than half as many cells as the `fullest` row does.
fn is_nearly_full(record: &StringRecord, fullest: usize) -> bool {
    let mut cells = filled_count(record);
    // A data frame's header has no name for its first column.
    if record.len() > 1 && cells == record.len() - 1 && !is_filled(record, 0) {
        cells += 1;
    }
    // One cell alone is a title, unless no row fills more than one.
    cells >= fullest.min(2) && 2 * cells > fullest
}

/// Whether the first of `records` has a name for each column that any of them fills, the first
/// column aside.
fn names_every_column(records: &[StringRecord], width: usize) -> bool {
    (1..width).all(|position| {
        is_filled(&records[0], position) || !records.iter().any(|row| is_filled(row, position))
    })
}

/// Whether the row at `index` is the header, which makes the earlier row at `title_index` a title.
/// It must hold no number or date, and show one more sign of being a header.
fn is_plainly_header(records: &[StringRecord], index: usize, title_index: usize) -> bool {
    if records[index].iter().any(is_number_or_date) {
        return false;
    }
    // `index` is after `title_index`, so there is a row before it.
    let follows_blank_row = filled_count(&records[index - 1]) == 0;
    let follows_label = records[title_index][0].trim_end().ends_with(':');
    let next_row = records.get(index + 1);
    let is_over_values = next_row.is_some_and(|row| row.iter().any(is_number_or_date));
    follows_blank_row || follows_label || is_over_values
}
