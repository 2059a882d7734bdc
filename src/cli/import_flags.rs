//! The flags that say how to read CSV and plain JSON.

use clap::Args;

use super::flags::one_of;
use crate::formats::{DateOrder, ImportOptions};
use crate::model::Partition;
use crate::model::Type;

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

#[derive(Args)]
#[command(next_help_heading = "Reading CSV and plain JSON")]
pub struct ImportFlags {
    /// The kind [default: the file's name]
    #[arg(long)]
    pub kind: Option<String>,
    /// The column that holds the key: integers become ids, and text names [default: row numbers]
    #[arg(long, value_name = "COLUMN")]
    key: Option<String>,
    /// The column that holds the parent's id or name; without KIND=, whole KEY(…) values
    #[arg(long, value_name = "[KIND=]COLUMN")]
    parent: Option<String>,
    /// Override a type: string, integer, double, boolean, timestamp, blob, point or key
    #[arg(long = "type", value_name = "COLUMN=TYPE", value_parser = typed_column)]
    types: Vec<(String, Type)>,
    /// Split a column into a list [default separator: a comma]
    #[arg(long, value_name = "COLUMN[=SEPARATOR]")]
    list: Vec<String>,
    /// Exclude a column from indexes
    #[arg(long, value_name = "COLUMN")]
    unindexed: Vec<String>,
    /// The first row is data; the columns are column_1 and on
    #[arg(long)]
    no_header: bool,
    /// Where the rows are in a JSON reply, such as data.items, or . for the whole [default: detected]
    #[arg(long, value_name = "PATH")]
    rows: Option<String>,
    /// One character, or "tab" [default: detected]
    #[arg(long, value_parser = delimiter)]
    delimiter: Option<u8>,
    /// Such as shift_jis or windows-1252 [default: UTF-8, or what a byte order mark says]
    #[arg(long, value_parser = |label: &str| encoding_rs::Encoding::for_label_no_replacement(label.as_bytes()).ok_or("unknown encoding"))]
    encoding: Option<&'static encoding_rs::Encoding>,
    /// How to read 01/02/2024
    #[arg(long, value_parser = one_of(&[("dmy", DateOrder::DayFirst), ("mdy", DateOrder::MonthFirst)]))]
    dates: Option<DateOrder>,
    /// The decimal mark
    #[arg(long, value_parser = one_of(&[("point", '.'), ("comma", ',')]))]
    decimal: Option<char>,
}

fn typed_column(text: &str) -> Result<(String, Type), String> {
    let (column, name) = text.rsplit_once('=').ok_or("expected COLUMN=TYPE")?;
    let found = TYPES.into_iter().find(|of| name.len() >= 3 && of.to_string().starts_with(name));
    Ok((
        column.to_owned(),
        found.ok_or_else(|| {
            format!("the type is one of {}", crate::model::text::joined(TYPES, ", "))
        })?,
    ))
}

fn delimiter(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        [only] => Ok(*only),
        _ => Err("expected one ASCII character, or tab"),
    }
}

impl ImportFlags {
    pub fn options(&self, partition: Partition) -> ImportOptions {
        let parent = |text: &String| {
            text.split_once('=').map_or((None, text.clone()), |(kind, column)| {
                (Some(kind.to_owned()), column.to_owned())
            })
        };
        let list = |text: &String| {
            let (column, separator) = text
                .split_once('=')
                .filter(|(_, separator)| !separator.is_empty())
                .unwrap_or((text, ","));
            (column.to_owned(), separator.to_owned())
        };
        ImportOptions {
            kind: self.kind.clone(),
            partition,
            key: self.key.clone(),
            parent: self.parent.as_ref().map(parent),
            types: self.types.clone(),
            lists: self.list.iter().map(list).collect(),
            unindexed: self.unindexed.clone(),
            delimiter: self.delimiter,
            encoding: self.encoding,
            dates: self.dates,
            decimal: self.decimal,
            has_no_header: self.no_header,
            rows: self.rows.clone(),
        }
    }
}
