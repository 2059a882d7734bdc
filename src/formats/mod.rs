//! Files in and out. Readers stream, and every fault names its file and place.

pub mod accepted;
mod column;
pub mod config;
pub mod config_edit;
mod dataset;
mod delimited;
pub mod index_file;
mod infer;
mod input;
mod json;
pub mod managed;
pub mod output;
pub mod recipe_file;
mod records;
mod replies;
pub mod rest;
mod stamp;
mod state;
pub mod toml;
pub mod workload;
mod write;

pub use dataset::{Dataset, Found, ImportOptions, Stored, StoredKinds, Summary};
pub use infer::{DateOrder, parse_as};
pub use input::{Input, read_text};
pub use state::state_folder;
pub use write::{EntityFormat, EntityWriter, cell_text, escape_json, plain_json, write_csv};

use std::fmt;

/// Where in a file a fault is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Place {
    #[default]
    File,
    Line(u64),
    /// A line and a column, each counted from 1.
    At(u64, u64),
    /// A byte of a binary file.
    Offset(u64),
}

impl Place {
    /// The line and column of a byte offset in `text`.
    pub fn in_text(text: &str, offset: usize) -> Self {
        let before = &text[..text.floor_char_boundary(offset)];
        let column = before.chars().rev().take_while(|c| *c != '\n').count();
        Self::At(before.matches('\n').count() as u64 + 1, column as u64 + 1)
    }

    pub fn fault(self, cause: impl fmt::Display) -> FormatError {
        FormatError { file: String::new(), place: self, cause: cause.to_string() }
    }
}

/// A place is written to follow a file's name.
impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File => Ok(()),
            Self::Line(line) => write!(f, ", line {line}"),
            Self::At(line, column) => write!(f, ", line {line}, column {column}"),
            Self::Offset(offset) => write!(f, ", offset {offset}"),
        }
    }
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{file}{place}: {cause}")]
pub struct FormatError {
    pub file: String,
    pub place: Place,
    pub cause: String,
}

impl FormatError {
    /// Names the file, unless a reader nearer to the fault has named one.
    pub fn in_file(self, file: impl fmt::Display) -> Self {
        if self.file.is_empty() { Self { file: file.to_string(), ..self } } else { self }
    }
}

impl From<std::io::Error> for FormatError {
    fn from(error: std::io::Error) -> Self {
        Place::File.fault(error)
    }
}

impl From<crate::model::Cancelled> for FormatError {
    fn from(cancelled: crate::model::Cancelled) -> Self {
        Place::File.fault(cancelled)
    }
}

type Result<T, E = FormatError> = std::result::Result<T, E>;

/// Takes each entity that a reader makes, with the place that it came from.
pub type Visit<'a> = &'a mut dyn FnMut(crate::model::Entity, Place) -> Result<()>;
