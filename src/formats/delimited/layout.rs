//! How a table is laid out, judged from its first rows: its delimiter, its header and what is above.

use std::collections::BTreeMap;
use std::io::Read;

use csv::StringRecord;

use super::{DeclaredType, Table, Unpadded, line_of, reader};
use crate::formats::infer::is_number_or_date;
use crate::formats::{ImportOptions, Input, Place, Result};
use crate::model::text::{clipped, counted};
use crate::model::{Progress, Type};

/// The comma is first, and loses a tie: text has more commas in it than any of the others.
const DELIMITERS: [u8; 4] = [b',', b'|', b';', b'\t'];
const SAMPLE_BYTES: u64 = 4 << 20;
const SAMPLE_ROWS: usize = 100;
/// As many as an entity may have index entries.
const MAX_COLUMNS: usize = 20_000;
/// For a first column that has no name, and is more than row numbers.
const ROW_LABELS: &str = "index";

const TYPE_WORDS: [(&str, Option<Type>); 7] = [
    ("string text str character char varchar nvarchar chr", Some(Type::String)),
    ("int integer int32 int64 long smallint bigint", Some(Type::Integer)),
    ("float double float32 float64 real dbl", Some(Type::Double)),
    ("bool boolean logical", Some(Type::Boolean)),
    ("datetime datetime64 timestamp date", Some(Type::Timestamp)),
    ("blob", Some(Type::Blob)),
    ("key geo array embed null number numeric decimal object factor", None),
];

pub fn is_whole_number(cell: &str) -> bool {
    cell.trim().parse::<u64>().is_ok()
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

fn is_filled(record: &StringRecord, at: usize) -> bool {
    record.get(at).is_some_and(|cell| !cell.trim().is_empty())
}

/// The first row that is nearly as full as any, which a title or a comment is not. If that one leaves
/// columns unnamed, and a later one is plainly a header, the first was a title of several cells.
fn header_of(records: &[StringRecord]) -> Option<usize> {
    let (width, _) = usual_width(records);
    let fullest = records.iter().filter(|record| record.len() == width).map(filled).max()?;
    let is_comment = |record: &StringRecord| record.len() != width && record[0].starts_with('#');
    let is_full = |record: &StringRecord| {
        let cells = filled(record) + usize::from(lacks_only_first_name(record));
        cells >= fullest.min(2) && 2 * cells > fullest
    };
    let first = records.iter().position(|record| !is_comment(record) && is_full(record))?;
    let names_all = |at: &usize| {
        let is_unnamed = |column| {
            !is_filled(&records[*at], column)
                && records[*at..].iter().any(|it| is_filled(it, column))
        };
        !(1..width).any(is_unnamed)
    };
    let is_plainly_header = |at: &usize| {
        let is_set_off =
            filled(&records[at - 1]) == 0 || records[first][0].trim_end().ends_with(':');
        let is_over_values =
            records.get(at + 1).is_some_and(|next| next.iter().any(is_number_or_date));
        !records[*at].iter().any(is_number_or_date) && (is_set_off || is_over_values)
    };
    Some(
        (first..records.len())
            .find(names_all)
            .filter(|at| *at > first)
            .filter(is_plainly_header)
            .unwrap_or(first),
    )
}

fn lacks_only_first_name(header: &StringRecord) -> bool {
    !is_filled(header, 0) && header.len() > 1 && filled(header) == header.len() - 1
}

/// Such as `int`, or `string:noindex`, as dsio writes them.
fn declared_type(cell: &str) -> Option<DeclaredType> {
    let cell = cell.trim().to_ascii_lowercase();
    let word = cell.trim_end_matches(":noindex");
    // Without the size in `varchar(20)`, or the unit in `datetime64[ns]`.
    let bare = word.split(['(', '[']).next()?;
    let (_, of) = TYPE_WORDS.iter().find(|(words, _)| words.split(' ').any(|it| it == bare))?;
    Some(DeclaredType { of: *of, is_unindexed: word != cell })
}

struct Sample {
    text: String,
    /// From a first line such as `sep=;`.
    declared: Option<u8>,
}

impl Sample {
    fn of(input: &Input, options: &ImportOptions) -> Result<Self> {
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
        let text = String::from_utf8_lossy(&sample).into_owned();
        let declared =
            text.trim_start_matches('"').strip_prefix("sep=").and_then(|it| it.bytes().next());
        Ok(Self { text, declared })
    }

    fn records(&self, delimiter: u8, is_padded: bool) -> Vec<StringRecord> {
        let text = Unpadded::new(self.text.as_bytes(), is_padded.then_some(delimiter));
        let records = reader(text, delimiter).into_records().map_while(std::result::Result::ok);
        records.skip(self.declared.is_some().into()).take(SAMPLE_ROWS).collect()
    }

    /// Whether a space follows every delimiter of the rows, if not of the header.
    fn is_padded(&self, delimiter: u8) -> bool {
        let records = self.records(delimiter, false);
        let is_spaced = |record: &StringRecord| {
            record.iter().skip(1).all(|cell| cell.is_empty() || cell.starts_with(' '))
                && record.iter().skip(1).any(|cell| cell.starts_with(' '))
        };
        let Some((header, rows)) = header_of(&records).and_then(|at| records[at..].split_first())
        else {
            return false;
        };
        is_spaced(header)
            || (rows.len() > 1 && rows.iter().all(|row| filled(row) == 0 || is_spaced(row)))
    }

    /// How many rows it splits alike, if it leaves a header. Decimal commas split rows evenly too,
    /// but leave the header whole.
    fn fit(&self, delimiter: u8) -> Option<usize> {
        let records = self.records(delimiter, self.is_padded(delimiter));
        let (width, rows) = usual_width(&records);
        let is_number = |cell: &str| cell.trim().parse::<f64>().is_ok();
        let is_named =
            header_of(&records).is_some_and(|at| at == 0 || !records[at].iter().any(is_number));
        (width > 1 && is_named).then_some(rows)
    }

    fn delimiter(&self, notes: &mut Vec<String>) -> u8 {
        let fits = DELIMITERS.map(|delimiter| (self.fit(delimiter), delimiter));
        let Some(&(most @ Some(_), best)) = fits.iter().max_by_key(|(rows, _)| *rows) else {
            let has_comma = self.text.lines().next().is_some_and(|first| first.contains(','));
            return if has_comma { b',' } else { b'\t' };
        };
        if let Some((_, rival)) = fits.iter().find(|(rows, other)| *rows == most && *other != best)
        {
            let [best, rival] = [best, *rival].map(char::from);
            notes.push(format!(
                "split at {best:?}, though {rival:?} would fit too; --delimiter chooses"
            ));
        }
        best
    }
}

impl Table {
    pub fn sniff(input: &Input, options: &ImportOptions) -> Result<Self> {
        let (sample, mut notes) = (Sample::of(input, options)?, Vec::new());
        let delimiter =
            options.delimiter.or(sample.declared).unwrap_or_else(|| sample.delimiter(&mut notes));
        let is_padded = sample.is_padded(delimiter);
        let records = sample.records(delimiter, is_padded);
        let at = header_of(&records).ok_or_else(|| Place::File.fault("the file is empty"))?;
        let at = if options.has_no_header { 0 } else { at };
        let skipped = at + usize::from(sample.declared.is_some());
        let line_ending =
            ["\r\n", "\n", "\r"].into_iter().find(|it| sample.text.contains(it)).unwrap_or("\n");
        let mut again = reader(sample.text.as_bytes(), delimiter);
        let found = again.records().nth(skipped).and_then(std::result::Result::ok);
        let header_line = found.map_or(1, |record| line_of(&record, &again, line_ending));
        if records[at].len() > MAX_COLUMNS {
            return Err(Place::Line(header_line).fault("this is over the limit of 20,000 columns"));
        }
        let header =
            (1..=usual_width(&records).0).map(|number| format!("column_{number}")).collect();
        let mut table = Self {
            delimiter,
            header,
            types: Vec::new(),
            notes,
            header_line,
            skipped,
            is_numbered: false,
            is_padded,
            line_ending,
        };
        if !options.has_no_header {
            table.read_header(&records[at], &records[at + 1..])?;
        }
        Ok(table)
    }

    fn read_header(&mut self, header: &StringRecord, mut rows: &[StringRecord]) -> Result<()> {
        if self.skipped > 0 {
            let rows = counted(self.skipped as u64, "row");
            self.notes
                .push(format!("skipped {rows} above the header on line {}", self.header_line));
        }
        self.header = header.iter().map(|name| name.trim().to_owned()).collect();
        self.skipped += 1;
        self.check_names(rows)?;
        if let Some((first, rest)) = rows.split_first().filter(|(first, _)| filled(first) > 1)
            && first.iter().all(|cell| cell.trim().is_empty() || declared_type(cell).is_some())
            && !rest
                .first()
                .is_some_and(|next| next.iter().all(|cell| declared_type(cell).is_some()))
        {
            (self.types, rows) = (first.iter().map(declared_type).collect(), rest);
            self.skipped += 1;
            self.notes.push("took the row under the header for the columns' types".to_owned());
        }
        self.name_first_column(rows);
        Ok(())
    }

    fn check_names(&mut self, rows: &[StringRecord]) -> Result<()> {
        const FLAG: &str = "if the first row is data, pass --no-header";
        let mut seen = foldhash::HashSet::default();
        if let Some(twice) =
            self.header.iter().position(|name| !name.is_empty() && !seen.insert(name))
        {
            let cause = format!("the header names {:?} twice; {FLAG}", self.header[twice]);
            return Err(Place::At(self.header_line, twice as u64 + 1).fault(cause));
        }
        if self.header.iter().all(|name| name.is_empty() || name.parse::<f64>().is_ok()) {
            return Err(Place::Line(self.header_line)
                .fault(format!("the header holds only numbers; {FLAG}")));
        }
        let is_a_value = |(at, name): &(usize, &String)| {
            let recurs =
                |row: &StringRecord| row.get(*at) == Some(name) && !row.iter().eq(&self.header);
            is_number_or_date(name) || (!name.is_empty() && rows.iter().any(recurs))
        };
        if let Some((_, name)) = self.header.iter().enumerate().find(is_a_value) {
            self.notes.push(format!(
                "the header has {:?}, which looks like a value; {FLAG}",
                clipped(name, 40)
            ));
        }
        Ok(())
    }

    /// pandas and R write each row's label first, under an empty name or under none.
    fn name_first_column(&mut self, rows: &[StringRecord]) {
        let rows: Vec<_> = rows.iter().filter(|row| filled(row) > 0).collect();
        let counts_up = |(row, number): (&&StringRecord, u64)| {
            row.len() == self.header.len() + 1 && row[0] == number.to_string()
        };
        if !rows.is_empty()
            && rows.iter().all(|row| is_filled(row, self.header.len()))
            && rows.iter().zip(1..).all(counts_up)
        {
            self.header.insert(0, String::new());
        }
        if !self.header[0].is_empty()
            || rows.is_empty()
            || !rows.iter().all(|row| is_filled(row, 0))
        {
            return;
        }
        self.is_numbered = [0, 1].into_iter().any(|first| {
            rows.iter()
                .zip(first..)
                .all(|(row, number): (_, u64)| row[0].trim() == number.to_string())
        });
        if self.is_numbered {
            self.notes.push(
                "left out the first column, which has no name and numbers the rows".to_owned(),
            );
        } else if !self.header.iter().any(|name| name == ROW_LABELS) {
            self.header[0] = ROW_LABELS.to_owned();
            self.notes.push(format!("the first column has no name, so it is called {ROW_LABELS}"));
        }
    }
}
