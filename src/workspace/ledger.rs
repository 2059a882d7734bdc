//! The record of which files a workspace has imported.
//!
//! People run the same command line every day. Without this record, each run would add a file's
//! rows a second time, or put them back over what has been saved since.

use std::io::{self, BufRead};

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::error::Result;
use crate::formats::{Dataset, FormatError, ImportOptions, Input};
use crate::model::Progress;
use crate::store::Writer;

const LEDGER: &str = "imports";

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Ledger(Vec<Receipt>);

/// What one import of one file was.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Receipt {
    /// The file's whole path.
    file: String,
    content: Fingerprint,
    /// The kind and the partition that it went into. Importing it elsewhere is another import.
    destination: String,
    /// The flags that it was read with.
    reading: String,
    /// The commit that saved it, which is the version of each entity that came from it.
    commit: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
struct Fingerprint {
    bytes: u64,
    checksum: u32,
}

/// How a file compares with what was imported before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Familiarity {
    New,
    /// The same content was imported, perhaps from another folder.
    Unchanged,
    /// The same content was imported by this commit, but with other flags.
    ReadDifferently(u64),
    /// This commit imported the file, and it had other content then.
    Changed(u64),
}

impl Receipt {
    /// For a file of entities. A pipe has no receipt, since it is never the same input twice.
    pub fn of_data(
        dataset: &Dataset,
        options: &ImportOptions,
        progress: &Progress,
    ) -> Result<Option<Self>> {
        let destination = json!([dataset.kind(options), options.partition.names()]);
        let types: Vec<_> =
            options.types.iter().map(|(column, of)| format!("{column}={of}")).collect();
        let reading = json!([
            [&options.key, &options.rows],
            options.parent,
            types,
            options.lists,
            options.unindexed,
            options.delimiter,
            options.encoding.map(|encoding| encoding.name()),
            options.dates.map(|order| order as u8),
            options.decimal,
            options.has_no_header,
        ]);
        Self::new(&dataset.input, destination.to_string(), reading.to_string(), progress)
    }

    /// For a file of indexes, recipes or queries.
    pub fn of_definitions(input: &Input, progress: &Progress) -> Result<Option<Self>> {
        Self::new(input, String::new(), String::new(), progress)
    }

    fn new(
        input: &Input,
        destination: String,
        reading: String,
        progress: &Progress,
    ) -> Result<Option<Self>> {
        let Some(path) = input.path() else { return Ok(None) };
        let in_file = |error| FormatError::from(error).in_file(&input.name);
        let file = path.canonicalize().map_err(in_file)?.display().to_string();
        let content = Fingerprint::of(input, progress).map_err(in_file)?;
        // The commit is filled in when the ledger is saved.
        Ok(Some(Self { file, content, destination, reading, commit: 0 }))
    }

    fn is_of_same_file(&self, other: &Self) -> bool {
        self.file == other.file && self.destination == other.destination
    }
}

impl Fingerprint {
    fn of(input: &Input, progress: &Progress) -> io::Result<Self> {
        progress.begin(format!("looking at {}", input.name), input.size());
        let mut content = input.bytes(progress)?;
        let mut fingerprint = Self { bytes: 0, checksum: 0 };
        loop {
            let chunk = content.fill_buf()?;
            let length = chunk.len();
            if length == 0 {
                return Ok(fingerprint);
            }
            fingerprint.bytes += length as u64;
            fingerprint.checksum = crc32c::crc32c_append(fingerprint.checksum, chunk);
            content.consume(length);
        }
    }
}

impl Ledger {
    pub fn read(writer: &Writer<'_>) -> Result<Self> {
        Ok(writer.note(LEDGER)?)
    }

    pub fn familiarity(&self, file: &Receipt) -> Familiarity {
        let has_same_content =
            |old: &&Receipt| old.content == file.content && old.destination == file.destination;
        if let Some(old) = self.0.iter().rev().find(has_same_content) {
            if old.reading == file.reading {
                return Familiarity::Unchanged;
            }
            return Familiarity::ReadDifferently(old.commit);
        }
        match self.0.iter().find(|old| old.is_of_same_file(file)) {
            Some(old) => Familiarity::Changed(old.commit),
            None => Familiarity::New,
        }
    }

    /// Whether an entity of this version was last saved by importing a file.
    pub fn is_import(&self, version: u64) -> bool {
        self.0.iter().any(|receipt| receipt.commit == version)
    }

    /// Records that the writer's commit imports these files.
    pub fn save_with(mut self, receipts: Vec<Receipt>, writer: &mut Writer<'_>) -> Result<()> {
        if receipts.is_empty() {
            return Ok(());
        }
        self.0.retain(|old| !receipts.iter().any(|new| new.is_of_same_file(old)));
        let commit = writer.stamp().version;
        self.0.extend(receipts.into_iter().map(|receipt| Receipt { commit, ..receipt }));
        Ok(writer.set_note(LEDGER, &self)?)
    }
}
