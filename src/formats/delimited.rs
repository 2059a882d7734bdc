//! CSV and its relatives, as spreadsheets save them: any delimiter, and perhaps a title above.

use std::collections::BTreeMap;
use std::io::Read;

use csv::StringRecord;

use super::{FormatError, ImportOptions, Input, Place, Result};
use crate::model::Progress;
use crate::model::text::counted;

const DELIMITERS: [u8; 4] = [b',', b'\t', b';', b'|'];
const SAMPLE_BYTES: u64 = 1 << 20;
const SAMPLE_ROWS: usize = 100;

pub struct Table {
    pub delimiter: u8,
    /// An empty name is a column that must stay empty.
    pub header: Vec<String>,
    pub header_line: u64,
    /// Records before the header.
    pub skipped: usize,
    /// Whether the file puts spaces after its delimiters.
    padded: bool,
    line_ending: &'static str,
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

fn filled(record: &StringRecord) -> usize {
    record.iter().filter(|cell| !cell.trim().is_empty()).count()
}

/// The commonest number of cells in a row, and how many rows have it.
fn usual_width(records: &[StringRecord]) -> (usize, usize) {
    let mut counts = BTreeMap::new();
    records
        .iter()
        .filter(|record| filled(record) > 0)
        .for_each(|record| *counts.entry(record.len()).or_insert(0) += 1);
    counts.into_iter().max_by_key(|(_, rows)| *rows).unwrap_or((0, 0))
}

/// The first row that is nearly as full as any, which a title or a comment is not.
fn header_of(records: &[StringRecord]) -> Option<usize> {
    let (width, _) = usual_width(records);
    let fullest = records.iter().filter(|record| record.len() == width).map(filled).max()?;
    let is_comment = |record: &StringRecord| record.len() != width && record[0].starts_with('#');
    let is_full =
        |record: &StringRecord| filled(record) >= fullest.min(2) && 2 * filled(record) > fullest;
    records.iter().position(|record| !is_comment(record) && is_full(record))
}

impl Table {
    pub fn sniff(input: &Input, options: &ImportOptions) -> Result<Self> {
        let mut sample = Vec::new();
        input
            .text(options.encoding, &Progress::default())?
            .take(SAMPLE_BYTES)
            .read_to_end(&mut sample)?;
        if sample.starts_with(b"PK\x03\x04") {
            return Err(
                Place::File.fault("this is a zip archive or a workbook; save the sheet as CSV")
            );
        }
        if sample.iter().take_while(|byte| **byte != b'\n').any(|byte| *byte == 0) {
            return Err(Place::File.fault(
                "this is not text, or is UTF-16 without a byte order mark (--encoding utf-16le)",
            ));
        }
        let sample = String::from_utf8_lossy(&sample);
        let declared = sample
            .trim_start_matches('"')
            .strip_prefix("sep=")
            .and_then(|rest| rest.bytes().next());
        let records_by = |delimiter| {
            let records = reader(sample.as_bytes(), delimiter)
                .into_records()
                .map_while(std::result::Result::ok);
            records.skip(declared.is_some().into()).take(SAMPLE_ROWS).collect::<Vec<_>>()
        };
        // Decimal commas split rows evenly too, but leave the header whole.
        let fit = |delimiter: &&u8| {
            let records = records_by(**delimiter);
            let (width, rows) = usual_width(&records);
            let is_number = |cell: &str| cell.trim().parse::<f64>().is_ok();
            let named =
                header_of(&records).is_some_and(|at| at == 0 || !records[at].iter().any(is_number));
            (width > 1 && named).then_some((rows, width))
        };
        let sniffed =
            || DELIMITERS.iter().rev().filter(|it| fit(it).is_some()).max_by_key(fit).copied();
        let single_column = if sample.lines().next().is_some_and(|first| first.contains(',')) {
            b','
        } else {
            b'\t'
        };
        let delimiter = options.delimiter.or(declared).or_else(sniffed).unwrap_or(single_column);

        let records = records_by(delimiter);
        let at = header_of(&records).ok_or_else(|| Place::File.fault("the file is empty"))?;
        let header: Vec<String> = records[at].iter().map(|name| name.trim().to_owned()).collect();
        let skipped = at + usize::from(declared.is_some());
        let line_ending =
            ["\r\n", "\n", "\r"].into_iter().find(|ending| sample.contains(ending)).unwrap_or("\n");
        let mut again = reader(sample.as_bytes(), delimiter);
        let found = again.records().nth(skipped).and_then(std::result::Result::ok);
        let header_line = found.map_or(1, |record| line_of(&record, &again, line_ending));
        if let Some(twice) = (0..header.len())
            .find(|at| !header[*at].is_empty() && header[..*at].contains(&header[*at]))
        {
            return Err(Place::At(header_line, twice as u64 + 1)
                .fault(format!("the header names {:?} twice", header[twice])));
        }
        if header.iter().all(|name| name.is_empty() || name.parse::<f64>().is_ok()) {
            return Err(Place::Line(header_line)
                .fault("the first row holds numbers; add a header row that names the columns"));
        }
        let padded =
            header.len() > 1 && records[at].iter().skip(1).all(|name| name.starts_with(' '));
        Ok(Self { delimiter, header, header_line, skipped, padded, line_ending })
    }

    /// Calls `visit` with each row that is not blank, and its line.
    pub fn each_row(
        &self,
        text: impl Read,
        visit: &mut dyn FnMut(&StringRecord, u64) -> Result<()>,
    ) -> Result<()> {
        // A quote that is never closed swallows the rest of the file, and this last line with it.
        const END: &str = "\u{0}end";
        let ending = format!("{0}{END}{0}", self.line_ending);
        let mut reader = reader(text.chain(ending.as_bytes()), self.delimiter);
        let (mut record, mut to_skip) = (StringRecord::new(), self.skipped + 1);
        let named =
            self.header.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        while reader.read_record(&mut record).map_err(describe)? {
            let line = line_of(&record, &reader, self.line_ending);
            if record.as_slice().trim_end_matches(self.line_ending).ends_with(END) {
                return if record.as_slice() == END {
                    Ok(())
                } else {
                    Err(Place::Line(line).fault("a quote here is never closed"))
                };
            }
            if to_skip > 0 {
                to_skip -= 1;
                continue;
            }
            if self.padded {
                record.trim();
            }
            let repeats_header =
                record.iter().eq(self.header.iter().map(String::as_str)) && named > 1;
            if record
                .as_slice()
                .trim_matches(|c: char| c.is_whitespace() || c == '\u{1a}')
                .is_empty()
                || repeats_header
            {
                continue;
            }
            if record.len() < named {
                return Err(Place::Line(line).fault(format!(
                    "this row has {}, but the header has {named}",
                    counted(record.len() as u64, "cell")
                )));
            }
            let nameless = |(at, cell): &(usize, &str)| {
                self.header.get(*at).is_none_or(String::is_empty) && !cell.trim().is_empty()
            };
            if let Some((at, _)) = record.iter().enumerate().find(nameless) {
                let cause = format!(
                    "this cell has no name in the header on line {}; is a delimiter unquoted?",
                    self.header_line
                );
                return Err(Place::At(line, at as u64 + 1).fault(cause));
            }
            visit(&record, line)?;
        }
        Ok(())
    }
}

fn describe(error: csv::Error) -> FormatError {
    match error.kind() {
        csv::ErrorKind::Utf8 { pos: Some(position), err } => Place::At(position.line(), err.field() as u64 + 1)
            .fault("this is not UTF-8; name its encoding, such as --encoding windows-1252 or --encoding shift_jis"),
        _ => Place::File.fault(error),
    }
}
