//! Index definitions, in every form that people keep them or that Google lists them.
//!
//! Each reader takes more than its provider's own tool does, and notes as a [`Flaw`] whatever that
//! tool would refuse. An [`IndexFile`] holds the indexes of one database. No writer spells out a
//! control or bidi character, and whatever is written reads back as the same indexes.

mod database;
mod edit;
mod entry;
mod firestore;
mod listing;
mod pasted;
mod removal;
mod terraform;
mod xml;
mod yaml;

use std::path::Path;

use super::{Input, Place, Result};
use crate::model::Index;
use database::IndexHome;

pub use edit::with_added;
pub use entry::{Entry, Mode};
pub use listing::ready_with_ids;
pub use pasted::{NATIVE_MODE, is_bare_error, is_error};
pub use removal::with_removed;
pub use terraform::declares_indexes as is_terraform_with_indexes;

const BYTE_ORDER_MARK: char = '\u{feff}';

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IndexFormat {
    Yaml,
    Xml,
    Terraform,
    /// The Firebase CLI's firestore.indexes.json.
    Json,
}

impl IndexFormat {
    /// The format that a file's name suggests. It counts only while the file has nothing in it.
    pub fn of_file(path: &Path) -> Self {
        let extension = path.extension().unwrap_or_default().to_string_lossy();
        match extension.to_ascii_lowercase().as_str() {
            "xml" => Self::Xml,
            "tf" | "tofu" | "hcl" => Self::Terraform,
            "json" => Self::Json,
            _ => Self::Yaml,
        }
    }

    /// The format that the text has, or `None` if it holds nothing but comments.
    fn of_text(text: &str) -> Option<Self> {
        let mut lines = text.trim_start_matches(BYTE_ORDER_MARK).lines().map(str::trim);
        // Comments start with `#`, `//` or `/*`, and the lines of a block comment often with `*`.
        let first =
            lines.clone().find(|line| !line.is_empty() && !line.starts_with(['#', '/', '*']))?;

        if first.starts_with('<') {
            Some(Self::Xml)
        } else if first.starts_with(['{', '[']) {
            Some(Self::Json)
        } else if lines.any(terraform::opens_a_block) {
            Some(Self::Terraform)
        } else {
            Some(Self::Yaml)
        }
    }

    /// Writes a whole file, or refuses if this format cannot hold one of `indexes`. Of `special`,
    /// it has those that the format [holds](Self::holds).
    pub fn try_write(self, indexes: &[Index], special: &[Entry]) -> Result<String> {
        self.check_holds(indexes)?;
        Ok(self.write_with(indexes, special))
    }

    /// Writes a whole file without checking that the format can hold `indexes`. They are followed by
    /// those of `special` that it [holds](Self::holds).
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

    /// Whether the entry can be written in this format so that the provider's tool deploys it.
    pub fn holds(self, entry: &Entry) -> bool {
        self.obstacle(entry).is_none()
    }

    fn check_holds(self, indexes: &[Index]) -> Result<()> {
        for index in indexes {
            if let Some(obstacle) = self.obstacle(&Entry::from(index)) {
                return Err(Place::File.fault(format!("{index} cannot be written: {obstacle}")));
            }
        }
        Ok(())
    }

    /// Why this format cannot hold the entry, and what to do about it.
    fn obstacle(self, entry: &Entry) -> Option<&'static str> {
        let is_firestore_format = matches!(self, Self::Terraform | Self::Json);
        if entry.other_api.is_some() && !is_firestore_format {
            return Some("this format holds only indexes for the Datastore API");
        }
        if !entry.modes.iter().all(|(_, mode)| self.has_mode(*mode)) {
            return Some("this format has no such index");
        }
        match self {
            Self::Json if entry.index.ancestor => Some(
                "the Firebase CLI has no scope for an ancestor index, and refuses the whole of a \
                 firestore.indexes.json that has one; declare it in index.yaml or in Terraform",
            ),
            Self::Xml if !xml::can_spell(&entry.index) => Some(
                "XML cannot hold a control character in a name, even escaped; \
                 declare it in index.yaml",
            ),
            _ => None,
        }
    }

    fn has_mode(self, mode: Mode) -> bool {
        match mode {
            Mode::Vector { .. } => self != Self::Xml,
            Mode::Geospatial => matches!(self, Self::Yaml | Self::Xml),
            Mode::Contains => matches!(self, Self::Terraform | Self::Json),
            Mode::Search => false,
        }
    }
}

/// One entry of index.yaml's list, as Datastore's own errors write it.
pub fn yaml_item(index: &Index) -> String {
    yaml::item(&index.into())
}

/// Something that dslens reads past, but that stops a deploy or keeps an index from serving.
#[derive(Clone, Debug, PartialEq)]
pub enum Flaw {
    /// An index.yaml has nothing in it.
    Empty,
    /// The list has no `indexes:` above it.
    NoHeading,
    /// The provider takes this word only in another spelling.
    Misspelt { found: String, wanted: &'static str },
    /// YAML 1.1 takes this name for a number, a date or a truth value.
    Unquoted(String),
    /// The deploy is refused for the reason that this sentence gives.
    Refused(String),
    /// This Firestore index is not for the Datastore API, so it serves no query.
    NativeMode(Index),
    /// A listing gives the index this state, so it is left out.
    NotReady(Index, String),
    /// Terraform may make none of this index, so it is left out.
    Conditional(Index),
    /// The file also has indexes for the database of this name, and they are left out.
    AnotherDatabase(String),
}

/// An index as a reader found it, before a database is chosen.
struct IndexDeclaration {
    entry: Entry,
    home: IndexHome,
    /// Why the index may not exist, if it may not.
    absence: Option<Flaw>,
}

impl From<Entry> for IndexDeclaration {
    fn from(entry: Entry) -> Self {
        Self { entry, home: IndexHome::default(), absence: None }
    }
}

/// What a reader found, in all of the file's databases.
#[derive(Default)]
struct IndexDeclarations {
    declared: Vec<IndexDeclaration>,
    flaws: Vec<(u64, Flaw)>,
}

impl IndexDeclarations {
    fn refuse(&mut self, line: u64, reason: impl Into<String>) {
        self.flaws.push((line, Flaw::Refused(reason.into())));
    }

    /// Leaves out each repeated index, for the tools that try to create it a second time.
    fn refuse_repeats(&mut self, tool: &str) {
        let mut seen = foldhash::HashSet::default();
        for declaration in std::mem::take(&mut self.declared) {
            let IndexDeclaration { entry, home, absence } = &declaration;
            let serves = absence.is_none() && entry.serves_queries();
            if serves && !seen.insert((entry.index.normalized(), home.clone())) {
                let index = &entry.index;
                let reason =
                    format!("{index} is declared twice, and {tool} fails to create it again");
                self.refuse(entry.line, reason);
            } else {
                self.declared.push(declaration);
            }
        }
    }
}

/// The indexes that a file declares for one database.
#[derive(Clone, Debug, Default)]
pub struct IndexFile {
    /// The indexes that serve Datastore's queries.
    pub indexes: Vec<Index>,
    /// The line on which each of `indexes` starts.
    pub lines: Vec<u64>,
    /// Vector, geospatial and Native mode indexes. They serve no query here, but are written again.
    pub special: Vec<Entry>,
    /// Each flaw with its line, in the file's order.
    pub flaws: Vec<(u64, Flaw)>,
    /// Whether the indexes are what an error recommends.
    pub is_from_error: bool,
}

impl IndexFile {
    /// Reads the indexes of the default database, or of the only database that the file names.
    pub fn read(input: &Input) -> Result<Self> {
        Self::read_for(input, "")
    }

    /// Reads the indexes of one database. An empty name chooses as [`Self::read`] does, and
    /// `(default)` insists on the default database. A file that names no database, as index.yaml
    /// never does, is for whichever is asked for.
    pub fn read_for(input: &Input, database: &str) -> Result<Self> {
        let if_blank = IndexFormat::of_file(Path::new(&input.name));
        let text = input.read_text()?;
        Self::parse_for(&text, if_blank, database).map_err(|error| error.in_file(&input.name))
    }

    /// Parses any format, or an error message from Datastore that recommends an index.
    pub fn parse(text: &str) -> Result<Self> {
        Self::parse_for(text, IndexFormat::Yaml, "")
    }

    fn parse_for(text: &str, if_blank: IndexFormat, database: &str) -> Result<Self> {
        let text = text.trim_start_matches(BYTE_ORDER_MARK);
        let format = IndexFormat::of_text(text).unwrap_or(if_blank);
        let is_from_error = format != IndexFormat::Terraform && pasted::is_error(text);
        let IndexDeclarations { declared, flaws } = match format {
            _ if is_from_error => pasted::parse(text)?,
            IndexFormat::Xml => xml::parse(text)?,
            IndexFormat::Terraform => terraform::parse(text)?,
            IndexFormat::Json => listing::parse(text)?,
            IndexFormat::Yaml if listing::is_listing(text) => listing::parse(text)?,
            IndexFormat::Yaml => yaml::parse(text)?,
        };

        let chosen = database::choose(&declared, database)?;
        let mut file = Self { flaws, is_from_error, ..Self::default() };
        let mut other_databases = foldhash::HashSet::default();
        for declaration in declared {
            let line = declaration.entry.line;
            file.check(&declaration.entry)?;
            match &declaration.home.database {
                Some(other) if *other != chosen => {
                    // Each other database is noted once, at its first index.
                    if other_databases.insert(other.clone()) {
                        file.flaws.push((line, Flaw::AnotherDatabase(other.to_string())));
                    }
                }
                _ => file.add(declaration),
            }
        }
        file.flaws.sort_by_key(|(line, _)| *line);
        Ok(file)
    }

    /// Applies the rules that hold in every format.
    fn check(&mut self, entry: &Entry) -> Result<()> {
        let Index { kind, columns, .. } = &entry.index;
        if kind.is_empty() || columns.iter().any(|column| column.name.is_empty()) {
            let cause = "this index has an empty kind or property name";
            return Err(Place::Line(entry.line).fault(cause));
        }
        if let Some(reason) = entry.vector_refusal() {
            self.flaws.push((entry.line, Flaw::Refused(reason)));
        }
        Ok(())
    }

    fn add(&mut self, declaration: IndexDeclaration) {
        let IndexDeclaration { entry, absence, .. } = declaration;
        if let Some(absence) = absence {
            self.flaws.push((entry.line, absence));
        } else if entry.serves_queries() {
            self.lines.push(entry.line);
            self.indexes.push(entry.index);
        } else {
            if entry.other_api.is_some() {
                self.flaws.push((entry.line, Flaw::NativeMode(entry.index.clone())));
            }
            self.special.push(entry);
        }
    }
}

/// A change to a file's text: the bytes to take out, which are mostly none, and what goes there.
struct IndexInsertion {
    replaced: std::ops::Range<usize>,
    text: String,
}

impl IndexInsertion {
    fn at(offset: usize, text: String) -> Self {
        Self { replaced: offset..offset, text }
    }
}

/// Gives the line of each of a rising series of offsets, in one pass over the text.
struct LineCounter<'a> {
    text: &'a str,
    offset: usize,
    line: u64,
}

impl<'a> LineCounter<'a> {
    fn new(text: &'a str) -> Self {
        Self { text, offset: 0, line: 1 }
    }

    fn line_at(&mut self, offset: usize) -> u64 {
        let offset = self.text.floor_char_boundary(offset).max(self.offset);
        self.line += self.text[self.offset..offset].matches('\n').count() as u64;
        self.offset = offset;
        self.line
    }
}

/// The white space that a line starts with.
fn indent_of(line: &str) -> &str {
    &line[..line.len() - line.trim_start().len()]
}

#[cfg(test)]
mod tests;
