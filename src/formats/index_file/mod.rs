//! Index definitions, in every form that people keep them or that Google lists them.

mod edit;
mod listing;
mod pasted;
mod terraform;
mod xml;
mod yaml;

use std::path::Path;

use super::{Input, Place, Result};
use crate::model::{Column, Direction, Index, KEY};

pub use edit::append;
pub use listing::ready_with_ids;
pub use pasted::{NATIVE_MODE, is_bare_error, is_error};
pub use terraform::declares_indexes as is_terraform_with_indexes;

/// What Firestore calls the key.
const FIRESTORE_KEY: &str = "__name__";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IndexFormat {
    Yaml,
    Xml,
    Terraform,
    /// firestore.indexes.json.
    Json,
}

impl IndexFormat {
    /// For a file with nothing in it yet.
    pub fn of_file(path: &Path) -> Self {
        match &*path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase() {
            "xml" => Self::Xml,
            "tf" | "tofu" | "hcl" => Self::Terraform,
            "json" => Self::Json,
            _ => Self::Yaml,
        }
    }

    fn of_text(text: &str) -> Option<Self> {
        let is_content = |line: &&str| !(line.is_empty() || line.starts_with(['#', '/']));
        let lines = || text.trim_start_matches('\u{feff}').lines().map(str::trim);
        Some(match lines().find(is_content)?.chars().next()? {
            '<' => Self::Xml,
            '{' | '[' => Self::Json,
            _ if lines().any(terraform::opens_a_block) => Self::Terraform,
            _ => Self::Yaml,
        })
    }

    /// A whole file.
    pub fn write(self, indexes: &[Index]) -> String {
        self.write_with(indexes, &[])
    }

    /// A whole file, with those of `special` that it [can hold](Self::holds).
    pub fn write_with(self, indexes: &[Index], special: &[Entry]) -> String {
        let mut entries: Vec<_> = indexes.iter().map(Entry::from).collect();
        entries.extend(special.iter().filter(|entry| self.holds(entry)).cloned());
        match self {
            Self::Yaml => yaml::write(&entries),
            Self::Xml => xml::write(&entries),
            Self::Terraform => terraform::write(&entries),
            Self::Json => listing::write(&entries),
        }
    }

    pub fn holds(self, entry: &Entry) -> bool {
        entry.modes.iter().all(|(_, mode)| match mode {
            Mode::Vector { .. } => self != Self::Xml,
            Mode::Geospatial => matches!(self, Self::Yaml | Self::Xml),
        })
    }
}

/// One entry of index.yaml's list, as Datastore's own errors write it.
pub fn yaml_item(index: &Index) -> String {
    yaml::item(&index.into())
}

/// An index as a file has it.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub index: Index,
    pub line: u64,
    /// The columns that are not sorted, by their place. With any, it serves no query of ours.
    pub modes: Vec<(usize, Mode)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    Vector { dimension: u64 },
    Geospatial,
}

impl From<&Index> for Entry {
    fn from(index: &Index) -> Self {
        Self { index: index.clone(), line: 1, modes: Vec::new() }
    }
}

impl Entry {
    fn new(kind: &str, ancestor: bool, line: u64) -> Self {
        Self { index: Index { ancestor, ..Index::new(kind, []) }, line, modes: Vec::new() }
    }

    fn push(&mut self, name: &str, direction: Direction, mode: Option<Mode>) {
        self.modes.extend(mode.map(|mode| (self.index.columns.len(), mode)));
        let name = if name == FIRESTORE_KEY { KEY } else { name };
        self.index.columns.push(Column::new(name, direction));
    }

    fn columns(&self) -> impl Iterator<Item = (&Column, Option<Mode>)> {
        let mode = |at| self.modes.iter().find(|(own, _)| *own == at).map(|(_, mode)| *mode);
        self.index.columns.iter().enumerate().map(move |(at, column)| (column, mode(at)))
    }
}

/// Something that dslens reads past, and a deploy does not.
#[derive(Clone, Debug, PartialEq)]
pub enum Flaw {
    Empty,
    /// The list has no `indexes:` above it.
    NoHeading,
    Misspelt {
        found: String,
        wanted: &'static str,
    },
    /// A name that YAML 1.1 takes for a number, a truth value or null.
    Unquoted(String),
    /// A Firestore index that is not for the Datastore API.
    NativeMode(Index),
    /// A listing gives it this state, so it is left out.
    NotReady(Index, String),
    /// Terraform may make none of it, so it is left out.
    Conditional(Index),
    /// Than that of the file's first index.
    AnotherDatabase,
}

/// What a reader found.
#[derive(Default)]
struct Parsed {
    entries: Vec<Entry>,
    flaws: Vec<(u64, Flaw)>,
}

impl From<Vec<Entry>> for Parsed {
    fn from(entries: Vec<Entry>) -> Self {
        Self { entries, flaws: Vec::new() }
    }
}

#[derive(Clone, Debug, Default)]
pub struct IndexFile {
    pub indexes: Vec<Index>,
    /// Where each starts.
    pub lines: Vec<u64>,
    /// Vector and geospatial indexes.
    pub special: Vec<Entry>,
    /// Each with its line.
    pub flaws: Vec<(u64, Flaw)>,
    /// Whether they are what an error recommends.
    pub is_from_error: bool,
}

impl IndexFile {
    pub fn read(input: &Input) -> Result<Self> {
        let by_name = IndexFormat::of_file(Path::new(&input.name));
        Self::parse_or(&input.read_text()?, by_name).map_err(|error| error.in_file(&input.name))
    }

    /// Any format, or an error message from Datastore that recommends an index.
    pub fn parse(text: &str) -> Result<Self> {
        Self::parse_or(text, IndexFormat::Yaml)
    }

    fn parse_or(text: &str, if_blank: IndexFormat) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}');
        let format = IndexFormat::of_text(text).unwrap_or(if_blank);
        let is_from_error = format != IndexFormat::Terraform && pasted::is_error(text);
        let Parsed { entries, flaws } = match format {
            _ if is_from_error => pasted::parse(text)?.into(),
            IndexFormat::Xml if text.trim().is_empty() => {
                Parsed { entries: Vec::new(), flaws: vec![(1, Flaw::Empty)] }
            }
            IndexFormat::Xml => xml::parse(text)?.into(),
            IndexFormat::Terraform => terraform::parse(text)?,
            IndexFormat::Json => listing::parse(text)?,
            IndexFormat::Yaml if listing::is_listing(text) => listing::parse(text)?,
            IndexFormat::Yaml => yaml::parse(text)?,
        };
        let mut file = Self { flaws, is_from_error, ..Self::default() };
        for entry in entries {
            let Index { kind, columns, .. } = &entry.index;
            if kind.is_empty() || columns.iter().any(|column| column.name.is_empty()) {
                let cause = "this index has an empty kind or property name";
                return Err(Place::Line(entry.line).fault(cause));
            }
            if entry.modes.is_empty() {
                file.lines.push(entry.line);
                file.indexes.push(entry.index);
            } else {
                file.special.push(entry);
            }
        }
        Ok(file)
    }
}

#[cfg(test)]
mod tests;
