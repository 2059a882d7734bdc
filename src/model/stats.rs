//! Exact counts about one kind, kept up to date by every write and handed to rules and planners.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::text::joined;
use super::{Index, IndexLoad, SharedMap, Type};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct KindStats {
    pub entities: u64,
    /// The entities' size by Google's formulas, without derived properties.
    pub bytes: u64,
    pub properties: PropertyTable,
}

impl KindStats {
    pub fn is_list(&self, property: &str) -> bool {
        self.properties.get(property).is_some_and(|stats| stats.lists > 0)
    }

    pub fn main_type(&self, property: &str) -> Option<Type> {
        self.properties.get(property)?.main_type()
    }
}

/// The statistics of each dotted path that an entity has.
pub type PropertyTable = SharedMap<PropertyStats>;

/// A workspace stores these by position, so a change to the fields is a change of its format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PropertyStats {
    /// The number of entities with any value.
    pub entities: u64,
    /// The number of entities with an indexed value.
    pub indexed: u64,
    /// The number of entities with a value that is excluded from indexes.
    pub unindexed: u64,
    /// The number of entities that hold a list, or several values.
    pub lists: u64,
    /// The number of values of each type.
    pub types: BTreeMap<Type, u64>,
    /// The size of the built-in index.
    pub load: IndexLoad,
    /// Whether a recipe gives the values.
    pub derived: bool,
}

impl PropertyStats {
    /// The commonest type. That is null only if there is no other.
    pub fn main_type(&self) -> Option<Type> {
        let types = self.types.iter().map(|(value_type, count)| (*value_type, *count));
        let commonest = types.max_by_key(|&(value_type, count)| (value_type != Type::Null, count));
        commonest.map(|(value_type, _)| value_type)
    }

    /// Names the types, commonest first and null last: for example `string list` or `double | null`.
    pub fn describe_types(&self) -> String {
        let mut types: Vec<Type> = self.types.keys().copied().collect();
        types
            .sort_by_key(|value_type| (*value_type == Type::Null, Reverse(self.types[value_type])));
        let mut description = joined(types, " | ");
        if self.lists > 0 {
            description += " list";
        }
        description
    }
}

/// What Datastore's own statistics say of a composite index. Times are microseconds since 1970.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct IndexStats {
    pub index: Index,
    pub entries: u64,
    pub bytes: u64,
    pub measured: i64,
    pub tracked_since: Option<i64>,
    pub last_used: Option<i64>,
}
