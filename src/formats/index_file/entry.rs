//! An index as a file has it, which may be one that serves no Datastore query.

use serde_json::Value as Json;

use crate::model::{Column, Direction, Index, KEY};

/// What Firestore calls the key.
pub const FIRESTORE_KEY: &str = "__name__";
const MAX_VECTOR_DIMENSION: u64 = 2048;

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub index: Index,
    pub line: u64,
    /// The columns that are not sorted, each with its position in the index.
    pub modes: Vec<(usize, Mode)>,
    /// This is set if the index is not for the Datastore API.
    pub other_api: Option<OtherApi>,
}

/// How a column is indexed, if it is not sorted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    Vector {
        dimension: u64,
    },
    Geospatial,
    /// Native mode's index of a list's elements.
    Contains,
    /// Native mode's text search. Its settings are not read, so it cannot be written again.
    Search,
}

/// What it takes to write a Native mode or MongoDB index again. The names of such an index's
/// columns are its field paths as they were written.
#[derive(Clone, Debug, PartialEq)]
pub struct OtherApi {
    pub api_scope: String,
    pub query_scope: String,
    /// `density`, `multikey` and `unique`, which Terraform and JSON spell alike.
    pub settings: Vec<(&'static str, Json)>,
}

impl From<&Index> for Entry {
    fn from(index: &Index) -> Self {
        // The index comes from no file, so its line is only a placeholder.
        Self::of(index.clone(), 1)
    }
}

impl Entry {
    pub(super) fn of(index: Index, line: u64) -> Self {
        Self { index, line, modes: Vec::new(), other_api: None }
    }

    pub(super) fn serves_queries(&self) -> bool {
        self.modes.is_empty() && self.other_api.is_none()
    }

    /// Adds a column. Firestore's name for the key becomes Datastore's.
    pub(super) fn push(&mut self, name: &str, direction: Direction, mode: Option<Mode>) {
        if let Some(mode) = mode {
            self.modes.push((self.index.columns.len(), mode));
        }
        let name = if name == FIRESTORE_KEY { KEY } else { name };
        self.index.columns.push(Column::new(name, direction));
    }

    pub(super) fn columns(&self) -> impl Iterator<Item = (&Column, Option<Mode>)> {
        let numbered = self.index.columns.iter().enumerate();
        numbered.map(|(position, column)| (column, self.mode_at(position)))
    }

    fn mode_at(&self, position: usize) -> Option<Mode> {
        let (_, mode) = self.modes.iter().find(|(own, _)| *own == position)?;
        Some(*mode)
    }

    pub(super) fn is_geospatial(&self) -> bool {
        self.modes.iter().any(|(_, mode)| *mode == Mode::Geospatial)
    }

    /// Why production would refuse this index's vector column, if it would.
    pub(super) fn vector_refusal(&self) -> Option<String> {
        for (_, mode) in &self.modes {
            if let Mode::Vector { dimension } = mode
                && !(1..=MAX_VECTOR_DIMENSION).contains(dimension)
            {
                return Some(format!(
                    "a vector index has from 1 to {MAX_VECTOR_DIMENSION} dimensions, not {dimension}"
                ));
            }
        }
        None
    }
}
