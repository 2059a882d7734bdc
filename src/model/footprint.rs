//! What saving an entity costs: bytes, index entries and write operations, against the limits.
//! Entries are multiplied out, never listed, so an exploding index is cheap to measure.

use std::collections::BTreeSet;
use std::ops::AddAssign;

use super::text::thousands;
use super::{Entity, Index, Value};

/// Google's fixed charge for each index entry.
const ENTRY_OVERHEAD: u64 = 32;

/// A number of index entries, and their size in bytes by Google's storage formulas.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct IndexLoad {
    pub entries: u64,
    pub bytes: u64,
}

impl AddAssign for IndexLoad {
    fn add_assign(&mut self, other: Self) {
        self.entries = self.entries.saturating_add(other.entries);
        self.bytes = self.bytes.saturating_add(other.bytes);
    }
}

impl IndexLoad {
    /// The load of one value in a property's built-in index. It counts as one entry, though it is
    /// stored once in each direction.
    pub fn built_in(entity: &Entity, property: &str, value_size: u64) -> Self {
        // Each name is charged as a string is: its bytes, and one more.
        let names_size = (entity.key.kind().len() + 1 + property.len() + 1) as u64;
        let one_direction = entity.key.size() + names_size + value_size + ENTRY_OVERHEAD;
        Self { entries: 1, bytes: 2 * one_direction }
    }

    /// The load of the rows that are made of `factors`, as given by [`Index::factors`].
    ///
    /// For example, columns with 2 and 3 values make 6 rows. Each value of the first column is in 3
    /// of them, and each of the second in 2.
    pub fn composite(entity: &Entity, factors: &[Vec<Value>]) -> Self {
        Self::of_columns(entity, factors.iter().map(|values| ColumnLoad::of(values)))
    }

    /// The same, for columns that have been measured already.
    pub fn of_columns(entity: &Entity, columns: impl Iterator<Item = ColumnLoad> + Clone) -> Self {
        let entries = columns.clone().map(|column| column.values).fold(1, u64::saturating_mul);
        if entries == 0 {
            return Self::default();
        }

        let mut bytes = entries.saturating_mul(entity.key.size() + ENTRY_OVERHEAD);
        for column in columns {
            let rows_with_each_value = entries / column.values;
            bytes = bytes.saturating_add(rows_with_each_value.saturating_mul(column.bytes));
        }
        Self { entries, bytes }
    }
}

/// How many values an entity has for one column of an index, and their size together.
#[derive(Clone, Copy)]
pub struct ColumnLoad {
    values: u64,
    bytes: u64,
}

impl ColumnLoad {
    pub fn of(values: &[Value]) -> Self {
        Self { values: values.len() as u64, bytes: values.iter().map(Value::size).sum() }
    }
}

/// What one entity takes, itself and in indexes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Footprint {
    pub entity_bytes: u64,
    pub built_in: IndexLoad,
    pub composite: IndexLoad,
}

impl Footprint {
    pub fn of<'a>(entity: &Entity, indexes: impl IntoIterator<Item = &'a Index>) -> Self {
        let mut footprint = Self { entity_bytes: entity.size(), ..Self::default() };
        for path in Self::indexed_paths(entity) {
            for value in entity.indexed_values_as_stored(&path) {
                footprint.built_in += IndexLoad::built_in(entity, &path, value.size());
            }
        }
        for index in indexes {
            if index.kind == entity.key.kind() && !index.is_built_in() {
                footprint.composite += IndexLoad::composite(entity, &index.factors(entity));
            }
        }
        footprint
    }

    /// The properties whose built-in indexes hold `entity`.
    pub fn indexed_paths(entity: &Entity) -> BTreeSet<String> {
        let mut paths = BTreeSet::new();
        entity.properties.visit_leaves(&mut |leaf| {
            if leaf.indexed && !paths.contains(leaf.path) {
                paths.insert(leaf.path.to_owned());
            }
        });
        paths
    }

    /// The count that the limit on entries applies to.
    pub fn entries(&self) -> u64 {
        self.built_in.entries.saturating_add(self.composite.entries)
    }

    /// The rows that an insert writes, each of which was a billed operation from 2011 to 2016:
    /// the entity, its row in the index by kind, each built-in entry both ways, and the composites.
    pub fn insert_operations(&self) -> u64 {
        (2 + 2 * self.built_in.entries).saturating_add(self.composite.entries)
    }
}

/// The most that one entity may have under an era's rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WriteLimits {
    pub indexed_value_bytes: usize,
    pub entity_bytes: u64,
    pub entries: u64,
    pub composite_bytes: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LimitError {
    #[error("the indexed value of {property} has {} bytes, over the limit of {}",
        thousands(*.bytes as u64), thousands(*.limit as u64))]
    Value { property: String, bytes: usize, limit: usize },
    #[error("it would have {} {what}, over the limit of {}", thousands(*.count), thousands(*.limit))]
    Total { what: &'static str, count: u64, limit: u64 },
}

impl WriteLimits {
    pub const TODAY: Self = Self {
        indexed_value_bytes: 1500,
        entity_bytes: 1_048_572,
        entries: 20_000,
        composite_bytes: 2 << 20,
    };

    /// Checks the length of an indexed string or blob.
    pub fn check_length(&self, property: &str, bytes: usize) -> Result<(), LimitError> {
        let limit = self.indexed_value_bytes;
        if bytes > limit {
            return Err(LimitError::Value { property: property.to_owned(), bytes, limit });
        }
        Ok(())
    }

    pub fn check_value(&self, property: &str, value: &Value) -> Result<(), LimitError> {
        match value {
            Value::Text(text) => self.check_length(property, text.len()),
            Value::Blob(bytes) => self.check_length(property, bytes.len()),
            _ => Ok(()),
        }
    }

    pub fn check_totals(&self, footprint: &Footprint) -> Result<(), LimitError> {
        let totals = [
            ("index entries", footprint.entries(), self.entries),
            ("bytes of composite index entries", footprint.composite.bytes, self.composite_bytes),
            ("bytes", footprint.entity_bytes, self.entity_bytes),
        ];
        for (what, count, limit) in totals {
            if count > limit {
                return Err(LimitError::Total { what, count, limit });
            }
        }
        Ok(())
    }

    /// Fails with the first limit that saving `entity` would pass.
    pub fn check(&self, entity: &Entity, footprint: &Footprint) -> Result<(), LimitError> {
        let mut outcome = self.check_totals(footprint);
        entity.properties.visit_leaves(&mut |leaf| {
            if leaf.indexed && outcome.is_ok() {
                outcome = self.check_value(leaf.path, leaf.value);
            }
        });
        outcome
    }
}
