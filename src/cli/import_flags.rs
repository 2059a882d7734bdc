//! The flags that say how to read CSV and plain JSON.

use clap::Args;
use encoding_rs::Encoding;

use super::flags::one_of;
use crate::formats::{DateOrder, ImportOptions};
use crate::model::text::joined;
use crate::model::{Partition, Type};

const HEADING: &str = "Reading CSV and plain JSON";
const DATE_ORDERS: &[(&str, DateOrder)] =
    &[("dmy", DateOrder::DayFirst), ("mdy", DateOrder::MonthFirst)];
const DECIMAL_MARKS: &[(&str, char)] = &[("point", '.'), ("comma", ',')];
const TYPES: [Type; 8] = [
    Type::String,
    Type::Integer,
    Type::Double,
    Type::Boolean,
    Type::Timestamp,
    Type::Blob,
    Type::Point,
    Type::Key,
];

/// What a command that imports can say of plain files.
#[derive(Args)]
#[command(next_help_heading = HEADING)]
pub struct ImportFlags {
    /// The kind [default: the file's name]
    #[arg(long)]
    pub kind: Option<String>,
    /// Exclude a column from indexes
    #[arg(long, value_name = "COLUMN")]
    unindexed: Vec<String>,
    #[command(flatten)]
    reading: ReadingFlags,
}

/// The import flags that `--from` takes too. `--kind` and `--unindexed` are left out, because a
/// command that takes a query has its own flags of those names.
#[derive(Args)]
#[group(id = "reading", multiple = true)]
pub struct ReadingFlags {
    /// The column that holds the key: integers become ids, and text names [default: row numbers]
    #[arg(help_heading = HEADING, long = "key", value_name = "COLUMN")]
    key_column: Option<String>,
    /// The column that holds the parent's id or name; without KIND=, whole KEY(…) values
    #[arg(help_heading = HEADING, long, value_name = "[KIND=]COLUMN")]
    parent: Option<String>,
    /// Override a type: string, integer, double, boolean, timestamp, blob, point or key
    #[arg(help_heading = HEADING, long = "type", value_name = "COLUMN=TYPE", value_parser = typed_column)]
    types: Vec<(String, Type)>,
    /// Split a column into a list [default separator: a comma]
    #[arg(help_heading = HEADING, long, value_name = "COLUMN[=SEPARATOR]")]
    list: Vec<String>,
    /// The first row is data; the columns are column_1 and on
    #[arg(help_heading = HEADING, long)]
    no_header: bool,
    /// Where the rows are in a JSON reply, such as data.items, or . for the whole [default: detected]
    #[arg(help_heading = HEADING, long, value_name = "PATH")]
    rows: Option<String>,
    /// One character, or "tab" [default: detected]
    #[arg(help_heading = HEADING, long, value_parser = delimiter)]
    delimiter: Option<u8>,
    /// Such as shift_jis or windows-1252 [default: UTF-8, or what a byte order mark says]
    #[arg(help_heading = HEADING, long, value_parser = encoding)]
    encoding: Option<&'static Encoding>,
    /// How to read 01/02/2024
    #[arg(help_heading = HEADING, long, value_parser = one_of(DATE_ORDERS))]
    dates: Option<DateOrder>,
    /// The decimal mark
    #[arg(help_heading = HEADING, long, value_parser = one_of(DECIMAL_MARKS))]
    decimal: Option<char>,
}

fn typed_column(text: &str) -> Result<(String, Type), String> {
    let (column, name) = text.rsplit_once('=').ok_or("expected COLUMN=TYPE")?;
    // The first three letters are enough, so that `int` and `bool` will do.
    let is_named = |candidate: &Type| name.len() >= 3 && candidate.to_string().starts_with(name);
    match TYPES.into_iter().find(is_named) {
        Some(found) => Ok((column.to_owned(), found)),
        None => Err(format!("the type is one of {}", joined(TYPES, ", "))),
    }
}

fn delimiter(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        [only] => Ok(*only),
        _ => Err("expected one ASCII character, or tab"),
    }
}

fn encoding(label: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label_no_replacement(label.as_bytes()).ok_or("unknown encoding")
}

/// Splits `[KIND=]COLUMN`.
fn parent_column(text: &str) -> (Option<String>, String) {
    match text.split_once('=') {
        Some((kind, column)) => (Some(kind.to_owned()), column.to_owned()),
        None => (None, text.to_owned()),
    }
}

/// Splits `COLUMN[=SEPARATOR]`.
fn list_column(text: &str) -> (String, String) {
    match text.split_once('=') {
        Some((column, separator)) if !separator.is_empty() => {
            (column.to_owned(), separator.to_owned())
        }
        _ => (text.to_owned(), ",".to_owned()),
    }
}

impl ImportFlags {
    pub fn options(&self, partition: Partition) -> ImportOptions {
        ImportOptions {
            kind: self.kind.clone(),
            unindexed: self.unindexed.clone(),
            ..self.reading.options(partition)
        }
    }
}

impl ReadingFlags {
    pub fn options(&self, partition: Partition) -> ImportOptions {
        ImportOptions {
            partition,
            key: self.key_column.clone(),
            parent: self.parent.as_deref().map(parent_column),
            types: self.types.clone(),
            lists: self.list.iter().map(|text| list_column(text)).collect(),
            delimiter: self.delimiter,
            encoding: self.encoding,
            dates: self.dates,
            decimal: self.decimal,
            has_no_header: self.no_header,
            rows: self.rows.clone(),
            ..ImportOptions::default()
        }
    }
}
