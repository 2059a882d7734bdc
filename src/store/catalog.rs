//! What a workspace holds, as of one commit. A change writes only the parts that it touches, and a
//! copy shares the rest.

use std::collections::BTreeSet;
use std::sync::Arc;

use rpds::RedBlackTreeMapSync as Map;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::entries::{BLOCKS, DEFINITIONS, Draft, Entries, HEAD, KINDS, NOTES};
use super::rows::SetId;
use super::{Kind, Result, StoreError};
use crate::derive::{self, Recipe};
use crate::model::{Databases, Index, Partition};

pub const UNREADABLE: StoreError = StoreError::Damaged("its catalog is unreadable");

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Head {
    /// Commits so far.
    pub commit: u64,
    /// In microseconds. Later for every commit, whatever the clock does.
    pub time: i64,
    pub last_set: SetId,
    pub allocated_ids: u64,
    pub kinds: u64,
}

impl Head {
    pub fn read(entries: &dyn Entries) -> Result<Self> {
        postcard::from_bytes(&entries.value(&[HEAD])?).map_err(|_| UNREADABLE)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Definitions {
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

impl Default for Definitions {
    fn default() -> Self {
        let (indexes, recipes, databases, notes) = Default::default();
        Self { indexes, recipes, derive_version: derive::VERSION, databases, notes }
    }
}

#[derive(Clone, Default)]
pub struct Catalog {
    pub head: Head,
    pub definitions: Arc<Definitions>,
    kinds: Map<Partition, Map<String, Kind>>,
}

fn note_key(name: &str) -> Vec<u8> {
    [&[NOTES], name.as_bytes()].concat()
}

pub fn json(value: &impl Serialize) -> Result<Vec<u8>> {
    Ok(serde_json::to_vec(value).map_err(std::io::Error::from)?)
}

fn packed(value: &impl Serialize) -> Result<Vec<u8>> {
    Ok(postcard::to_stdvec(value).map_err(std::io::Error::other)?)
}

impl Catalog {
    pub fn read(entries: &dyn Entries) -> Result<Self> {
        let definitions = serde_json::from_slice(&entries.value(&[DEFINITIONS])?);
        let mut catalog =
            Self { definitions: definitions.map_err(|_| UNREADABLE)?, ..Self::default() };
        entries.each(&[KINDS], &mut |entry| {
            catalog.insert(postcard::from_bytes(&entry.value).map_err(|_| UNREADABLE)?);
            Ok(())
        })?;
        let head = Head::read(entries)?;
        if head.kinds == catalog.head.kinds {
            Ok(Self { head, ..catalog })
        } else {
            Err(UNREADABLE)
        }
    }

    /// By partition and name. A kind stays when its last entity goes.
    pub fn kinds(&self) -> impl Iterator<Item = &Kind> {
        self.kinds.values().flat_map(Map::values)
    }

    pub fn kinds_in(&self, partition: &Partition) -> impl Iterator<Item = &Kind> + use<'_> {
        self.kinds.get(partition).into_iter().flat_map(Map::values)
    }

    pub fn kind(&self, partition: &Partition, name: &str) -> Option<&Kind> {
        self.kinds.get(partition)?.get(name)
    }

    pub fn insert(&mut self, kind: Kind) {
        let mut siblings = self.kinds.get(&kind.partition).cloned().unwrap_or_default();
        self.head.kinds += u64::from(!siblings.contains_key(&kind.name));
        let partition = kind.partition.clone();
        siblings.insert_mut(kind.name.clone(), kind);
        self.kinds.insert_mut(partition, siblings);
    }

    pub fn save_kind(&mut self, draft: &dyn Draft, kind: Kind) -> Result<()> {
        if draft.is_durable() {
            draft.put(
                &[&[KINDS][..], &kind.entities.0.to_be_bytes()].concat(),
                &[&packed(&kind)?],
            )?;
        }
        self.insert(kind);
        Ok(())
    }

    /// Removes every kind, with its rows.
    pub fn clear(&mut self, draft: &dyn Draft) -> Result<()> {
        (self.kinds, self.head.kinds) = Default::default();
        [BLOCKS, KINDS]
            .iter()
            .try_for_each(|part| draft.each(&[*part], &mut |it| draft.remove(&it.key)))
    }

    /// `earlier` are the definitions that the draft began with.
    pub fn save(&self, draft: &dyn Draft, earlier: Option<&Arc<Definitions>>) -> Result<()> {
        if !draft.is_durable() {
            return Ok(());
        }
        if earlier.is_none_or(|earlier| !Arc::ptr_eq(earlier, &self.definitions)) {
            draft.put(&[DEFINITIONS], &[&json(&self.definitions)?])?;
        }
        draft.put(&[HEAD], &[&packed(&self.head)?])
    }

    pub fn edit(&mut self) -> &mut Definitions {
        Arc::make_mut(&mut self.definitions)
    }

    pub fn note<T: DeserializeOwned + Default>(
        &self,
        entries: &dyn Entries,
        name: &str,
    ) -> Result<T> {
        if !self.definitions.notes.contains(name) {
            return Ok(T::default());
        }
        let note: Option<T> =
            serde_json::from_slice(&entries.value(&note_key(name))?).map_err(|_| UNREADABLE)?;
        Ok(note.unwrap_or_default())
    }

    pub fn save_note(&mut self, draft: &dyn Draft, name: &str, json: &[u8]) -> Result<()> {
        if !self.definitions.notes.contains(name) {
            self.edit().notes.insert(name.to_owned());
        }
        draft.put(&note_key(name), &[json])
    }
}
