//! Exact counts about one kind, kept up to date by every write and handed to rules and planners.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Index, IndexLoad, Type};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct KindStats {
    pub entities: u64,
    /// By Google's formulas, without derived properties.
    pub bytes: u64,
    /// By dotted path.
    pub properties: BTreeMap<String, PropertyStats>,
}

impl KindStats {
    pub fn is_list(&self, property: &str) -> bool {
        self.properties.get(property).is_some_and(|stats| stats.lists > 0)
    }

    pub fn main_type(&self, property: &str) -> Option<Type> {
        self.properties.get(property)?.main_type()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PropertyStats {
    /// Entities with any value.
    pub entities: u64,
    /// Entities with an indexed value.
    pub indexed: u64,
    /// Entities with a value that is excluded from indexes.
    pub unindexed: u64,
    /// Entities that hold a list, or several values.
    pub lists: u64,
    /// Values of each type.
    pub types: BTreeMap<Type, u64>,
    /// The built-in index.
    pub load: IndexLoad,
    pub derived: bool,
}

impl PropertyStats {
    /// The commonest type, null only if there is no other.
    pub fn main_type(&self) -> Option<Type> {
        self.types.iter().max_by_key(|(of, count)| (**of != Type::Null, **count)).map(|(of, _)| *of)
    }

    /// For example `string list` or `double | null`.
    pub fn describe_types(&self) -> String {
        let mut types: Vec<_> = self.types.iter().collect();
        types.sort_by_key(|(of, count)| (**of == Type::Null, std::cmp::Reverse(**count)));
        let names: Vec<_> = types.iter().map(|(of, _)| of.to_string()).collect();
        names.join(" | ") + if self.lists > 0 { " list" } else { "" }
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
