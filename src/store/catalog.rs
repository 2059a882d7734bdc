//! What a workspace holds, as of one commit. A change writes only the parts that it touches, and a
//! copy shares the rest.
//!
//! A kind is in the catalog only while it has entities, and a partition only while it has kinds.

use std::collections::BTreeSet;
use std::sync::Arc;

use rpds::RedBlackTreeMapSync;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::entries::{BLOCKS, DEFINITIONS, Entries, EntriesMut, HEAD, KINDS, NOTES};
use super::error::UNREADABLE_CATALOG;
use super::rows::SetId;
use super::{Kind, Result, format_2, kind_entries};
use crate::derive::{self, Recipe};
use crate::model::{Databases, Index, Partition};

/// The counters that every commit writes. They are stored by position, so a change to the fields
/// is a change of format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CommitHead {
    /// The number of commits so far.
    pub commit: u64,
    /// The commit's time in microseconds. It is later for every commit, whatever the clock does.
    pub time: i64,
    pub last_set: SetId,
    pub allocated_ids: u64,
    /// The number of kinds, so that a lost one is noticed.
    pub kinds: u64,
}

impl CommitHead {
    pub fn read(entries: &dyn Entries) -> Result<Self> {
        unpack(&entries.value(&[HEAD])?)
    }
}

/// The parts of the catalog that few commits change.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CatalogDefinitions {
    pub indexes: Vec<Index>,
    pub recipes: Vec<Recipe>,
    /// The [`derive::VERSION`] that the derived rows were built under.
    pub derive_version: u32,
    #[serde(default)]
    pub databases: Databases,
    /// The names of the notes, so that a lost one is not taken for an empty one.
    #[serde(default)]
    pub notes: BTreeSet<String>,
}

impl Default for CatalogDefinitions {
    fn default() -> Self {
        Self {
            indexes: Vec::new(),
            recipes: Vec::new(),
            derive_version: derive::VERSION,
            databases: Databases::default(),
            notes: BTreeSet::new(),
        }
    }
}

type KindsByName = RedBlackTreeMapSync<String, Kind>;

#[derive(Clone, Default)]
pub struct Catalog {
    pub head: CommitHead,
    pub definitions: Arc<CatalogDefinitions>,
    kinds: RedBlackTreeMapSync<Partition, KindsByName>,
    /// Whether the kinds were read from an older format, and have yet to be upgraded.
    pub has_old_kinds: bool,
    /// How many properties' statistics it does not share with the catalog of the commit before.
    pub unshared_properties: u64,
}

pub fn to_json(value: &impl Serialize) -> Result<Vec<u8>> {
    Ok(serde_json::to_vec(value).map_err(std::io::Error::from)?)
}

fn from_json<T: DeserializeOwned>(json: &[u8]) -> Result<T> {
    serde_json::from_slice(json).map_err(|_| UNREADABLE_CATALOG)
}

/// Serializes a value compactly, by the position of its fields.
pub fn pack(value: &impl Serialize) -> Result<Vec<u8>> {
    Ok(postcard::to_stdvec(value).map_err(std::io::Error::other)?)
}

pub fn unpack<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    postcard::from_bytes(bytes).map_err(|_| UNREADABLE_CATALOG)
}

fn note_key(name: &str) -> Vec<u8> {
    [&[NOTES], name.as_bytes()].concat()
}

impl Catalog {
    pub fn read(entries: &dyn Entries) -> Result<Self> {
        let definitions = from_json(&entries.value(&[DEFINITIONS])?)?;
        let old_kinds = format_2::read_kinds(entries)?;
        let mut catalog = Self { definitions, ..Self::default() };
        if !old_kinds.is_empty() {
            format_2::mark_as_old(&mut catalog);
        }
        for kind in kind_entries::read_all(entries)?.into_iter().chain(old_kinds) {
            catalog.unshared_properties += kind.slots.len() as u64;
            catalog.insert(kind);
        }

        let head = CommitHead::read(entries)?;
        // `insert` has counted the kinds that were found, and the head says how many were saved.
        if head.kinds != catalog.head.kinds {
            return Err(UNREADABLE_CATALOG);
        }
        catalog.head = head;
        Ok(catalog)
    }

    /// Writes the head, and the definitions unless they are still those in `saved`. Kinds are
    /// written as they change.
    pub fn save(&self, draft: &dyn EntriesMut, saved: &Arc<CatalogDefinitions>) -> Result<()> {
        if !draft.is_durable() {
            return Ok(());
        }
        if !Arc::ptr_eq(saved, &self.definitions) {
            draft.put(&[DEFINITIONS], &[&to_json(&self.definitions)?])?;
        }
        draft.put(&[HEAD], &[&pack(&self.head)?])
    }

    /// Writes all of it to a draft that has no catalog yet.
    pub fn save_whole(&self, draft: &dyn EntriesMut) -> Result<()> {
        for kind in self.kinds() {
            kind_entries::write_whole(draft, kind)?;
        }
        // A new `Arc` is never the catalog's own, so the definitions are always written.
        self.save(draft, &Arc::default())
    }

    /// The kinds in the order of their partitions and names.
    pub fn kinds(&self) -> impl Iterator<Item = &Kind> {
        self.kinds.values().flat_map(KindsByName::values)
    }

    pub fn kinds_in(&self, partition: &Partition) -> impl Iterator<Item = &Kind> + use<'_> {
        self.kinds.get(partition).into_iter().flat_map(KindsByName::values)
    }

    pub fn kind(&self, partition: &Partition, name: &str) -> Option<&Kind> {
        self.kinds.get(partition)?.get(name)
    }

    /// Adds or replaces a kind in memory alone.
    pub fn insert(&mut self, kind: Kind) {
        let partition = kind.partition.clone();
        let mut siblings = self.kinds.get(&partition).cloned().unwrap_or_default();
        if !siblings.contains_key(&kind.name) {
            self.head.kinds += 1;
        }
        siblings.insert_mut(kind.name.clone(), kind);
        self.kinds.insert_mut(partition, siblings);
    }

    /// Saves a kind of whose properties only those in `changed` differ from the saved ones.
    pub fn update_kind(
        &mut self,
        draft: &dyn EntriesMut,
        kind: Kind,
        changed: &[String],
    ) -> Result<()> {
        if draft.is_durable() {
            match self.kind(&kind.partition, &kind.name) {
                Some(saved) => kind_entries::write_changes(draft, saved, &kind, changed)?,
                None => kind_entries::write_whole(draft, &kind)?,
            }
        }
        self.unshared_properties += changed.len() as u64;
        self.insert(kind);
        Ok(())
    }

    /// Saves a kind that may differ from the saved one in any way.
    pub fn replace_kind(&mut self, draft: &dyn EntriesMut, kind: Kind) -> Result<()> {
        if draft.is_durable() {
            kind_entries::remove(draft, &kind)?;
            kind_entries::write_whole(draft, &kind)?;
        }
        self.insert(kind);
        Ok(())
    }

    /// Removes a kind that has no entities left, and any empty blocks that its sets still have.
    pub fn remove_kind(&mut self, draft: &dyn EntriesMut, kind: &Kind) -> Result<()> {
        kind.entities.delete(draft)?;
        for set in kind.index_sets() {
            set.delete(draft)?;
        }
        kind_entries::remove(draft, kind)?;

        let Some(siblings) = self.kinds.get_mut(&kind.partition) else { return Ok(()) };
        if siblings.remove_mut(&kind.name) {
            self.head.kinds -= 1;
        }
        if siblings.is_empty() {
            self.kinds.remove_mut(&kind.partition);
        }
        Ok(())
    }

    /// Removes every kind, with its rows.
    pub fn clear(&mut self, draft: &dyn EntriesMut) -> Result<()> {
        self.kinds = RedBlackTreeMapSync::default();
        self.head.kinds = 0;
        draft.remove_all(&[BLOCKS])?;
        draft.remove_all(&[KINDS])
    }

    /// Gives the definitions for changing, which makes the commit write them.
    pub fn definitions_mut(&mut self) -> &mut CatalogDefinitions {
        Arc::make_mut(&mut self.definitions)
    }

    /// Reads a note. One that was never saved has its type's default value.
    pub fn note<T: DeserializeOwned + Default>(
        &self,
        entries: &dyn Entries,
        name: &str,
    ) -> Result<T> {
        if !self.definitions.notes.contains(name) {
            return Ok(T::default());
        }
        let note: Option<T> = from_json(&entries.value(&note_key(name))?)?;
        Ok(note.unwrap_or_default())
    }

    pub fn save_note(&mut self, draft: &dyn EntriesMut, name: &str, json: &[u8]) -> Result<()> {
        if !self.definitions.notes.contains(name) {
            self.definitions_mut().notes.insert(name.to_owned());
        }
        draft.put(&note_key(name), &[json])
    }
}
