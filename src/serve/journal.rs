//! What each entity was before this server changed it, so that `POST /reset` can put it back.
//!
//! To keep the first snapshot would be simpler, but a file could then never reuse a page, and a
//! reset could not tell this server's changes from another process's. So each change appends a
//! record to a log, which moves to an unnamed temporary file once it is large. An entity that this
//! server was the last to save has a record already, and gets no other.
//!
//! A reset applies the records from last to first, so a key's earliest record wins:
//!
//! ```text
//! at the start           A = 1, and there is no B
//! this server: A = 2     records "A was 1"
//! this server: A = 3     records nothing, since it saved A last
//! this server: B = 1     records "B was absent"
//! an import:   A = 4, C = 1
//! this server: A = 5     records "A was 4"
//! reset                  A = 4, B is deleted, A = 1. C stays.
//! ```

use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};

use prost::Message;
use serde::{Deserialize, Serialize};
use tempfile::SpooledTempFile;

use super::ids::IdTurns;
use crate::model::{Entity, Field, Key, Properties, Stamp, Value};
use crate::store::{Snapshot, StoreError, Writer};
use crate::wire::pb;

const MOST_BYTES_IN_MEMORY: usize = 8 << 20;
/// A writer remembers the keys that it has changed until it is flushed.
pub const RECORDS_BETWEEN_FLUSHES: u64 = 10_000;
/// Each record is followed by its length, so that the log can be read backwards.
const LENGTH_BYTES: u64 = size_of::<u64>() as u64;

pub struct Journal {
    log: BufWriter<SpooledTempFile>,
    /// How much of the log is from finished changes.
    kept_bytes: u64,
    /// Where the log ends, with the records of the change under way.
    written_bytes: u64,
    /// Whether the log is positioned at `written_bytes`.
    is_at_end: bool,
    /// Every commit from this one on, up to `next_commit`, was this server's.
    own_since: u64,
    next_commit: u64,
    /// Whether the workspace began with no entities, and no one else has written to it.
    owns_everything: bool,
    changed_bytes: u64,
    pub id_turns: IdTurns,
}

impl Journal {
    pub fn starting_at(snapshot: &Snapshot) -> Self {
        let next_commit = snapshot.commit_number() + 1;
        Self {
            log: BufWriter::new(SpooledTempFile::new(MOST_BYTES_IN_MEMORY)),
            kept_bytes: 0,
            written_bytes: 0,
            is_at_end: true,
            own_since: next_commit,
            next_commit,
            owns_everything: snapshot.kinds().next().is_none(),
            changed_bytes: 0,
            id_turns: IdTurns::default(),
        }
    }

    /// Starts on the commit with this number, and forgets the records of a change that failed.
    pub fn begin(&mut self, commit: u64) -> Result<(), StoreError> {
        let another_writer_came_between = commit != self.next_commit;
        if another_writer_came_between {
            self.own_since = commit;
            self.next_commit = commit;
            self.owns_everything = false;
        }
        if !self.is_at_end || self.written_bytes != self.kept_bytes {
            self.log.seek(SeekFrom::Start(self.kept_bytes))?;
            self.written_bytes = self.kept_bytes;
            self.is_at_end = true;
        }
        self.changed_bytes = 0;
        Ok(())
    }

    /// Notes that the change under way has saved `new` in the place of `old`, or has deleted `old`
    /// if `new` is only a key.
    pub fn record(&mut self, new: &Entity, old: Option<(Entity, Stamp)>) -> Result<(), StoreError> {
        self.changed_bytes += new.size();
        let old_properties = match old {
            // This server saved the old version, so the log already has the state before it.
            Some((_, stamp)) if stamp.version >= self.own_since => return Ok(()),
            Some((entity, _)) => Some(save_properties(entity.properties)),
            None => None,
        };
        let record = JournalRecord {
            key: pb::Key::from(new.key.clone()).encode_to_vec(),
            properties: old_properties,
        };
        let bytes = postcard::to_stdvec(&record).map_err(io::Error::other)?;
        let length = bytes.len() as u64;

        // A write that fails leaves the position unknown.
        self.is_at_end = false;
        self.log.write_all(&bytes)?;
        self.log.write_all(&length.to_le_bytes())?;
        self.is_at_end = true;
        self.written_bytes += length + LENGTH_BYTES;
        Ok(())
    }

    /// Marks the records of the change under way as final, so that `begin` does not discard them.
    pub fn keep_records(&mut self) {
        self.kept_bytes = self.written_bytes;
    }

    pub fn committed(&mut self) {
        self.next_commit += 1;
    }

    /// The size of the entities that the last change wrote.
    pub fn changed_bytes(&self) -> u64 {
        self.changed_bytes
    }

    /// Puts back every entity that has a record.
    pub fn restore(&mut self, writer: &mut Writer<'_>) -> Result<(), StoreError> {
        if self.owns_everything {
            // A test suite resets after every test, and this is far quicker than one at a time.
            return writer.clear();
        }

        let mut end = self.kept_bytes;
        let mut restored = 0;
        while end > 0 {
            let (record, start) = self.record_before(end)?;
            end = start;

            let key = Key::from(pb::Key::decode(&record.key[..]).map_err(io::Error::other)?);
            match record.properties {
                Some(saved) => {
                    let entity = Entity { key, properties: restore_properties(saved)? };
                    self.changed_bytes += entity.size();
                    writer.upsert(&entity, &[])?;
                }
                None => writer.delete(&key, &[])?,
            }

            restored += 1;
            if restored % RECORDS_BETWEEN_FLUSHES == 0 {
                writer.flush()?;
            }
        }
        Ok(())
    }

    /// Reads the record that ends at `end`, and gives the place where it starts.
    fn record_before(&mut self, end: u64) -> io::Result<(JournalRecord, u64)> {
        let mut length = [0; LENGTH_BYTES as usize];
        self.read_at(end - LENGTH_BYTES, &mut length)?;
        let length = u64::from_le_bytes(length);

        let start = end - LENGTH_BYTES - length;
        let mut bytes = vec![0; length as usize];
        self.read_at(start, &mut bytes)?;
        let record = postcard::from_bytes(&bytes).map_err(io::Error::other)?;
        Ok((record, start))
    }

    fn read_at(&mut self, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
        self.is_at_end = false;
        // Seeking also writes out whatever is buffered.
        self.log.seek(SeekFrom::Start(offset))?;
        self.log.get_mut().read_exact(bytes)
    }
}

#[derive(Serialize, Deserialize)]
struct JournalRecord {
    /// The key as protobuf.
    key: Vec<u8>,
    /// `None` if there was no such entity.
    properties: Option<Vec<SavedField>>,
}

/// A property or a list's element. Protobuf alone would lose the order of an entity's properties,
/// so a value's children are kept beside it.
#[derive(Serialize, Deserialize)]
struct SavedField {
    /// Empty for an element.
    name: String,
    /// The value as protobuf, emptied of its elements or properties.
    shell: Vec<u8>,
    children: Vec<SavedField>,
}

fn save_properties(properties: Properties) -> Vec<SavedField> {
    properties.0.into_iter().map(|(name, field)| save_field(&name, field)).collect()
}

fn save_field(name: &str, mut field: Field) -> SavedField {
    let children = match &mut field.value {
        Value::List(elements) => elements.drain(..).map(|it| save_field("", it)).collect(),
        Value::Entity(inner) => save_properties(std::mem::take(&mut inner.properties)),
        _ => Vec::new(),
    };
    SavedField { name: name.to_owned(), shell: pb::Value::from(field).encode_to_vec(), children }
}

fn restore_properties(saved: Vec<SavedField>) -> io::Result<Properties> {
    let mut properties = Vec::new();
    for property in saved {
        properties.push((property.name.as_str().into(), restore_field(property)?));
    }
    Ok(Properties(properties))
}

fn restore_field(saved: SavedField) -> io::Result<Field> {
    let shell = pb::Value::decode(&saved.shell[..]).map_err(io::Error::other)?;
    let mut field = Field::try_from(shell).map_err(io::Error::other)?;
    match &mut field.value {
        Value::List(elements) => {
            for element in saved.children {
                elements.push(restore_field(element)?);
            }
        }
        Value::Entity(inner) => inner.properties = restore_properties(saved.children)?,
        _ => {}
    }
    Ok(field)
}
