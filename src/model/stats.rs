//! Exact counts about one kind, kept up to date by every write and handed to rules and planners.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;
use std::ops::Deref;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::text::joined;
use super::{Index, IndexLoad, Type};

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

type StatsByPath = rpds::RedBlackTreeMapSync<String, PropertyStats>;

/// The statistics of each dotted path that an entity has, in the order of the paths.
///
/// A clone shares every entry that neither copy changes afterwards. A kind can have thousands of
/// paths, and a server keeps hundreds of its past states.
#[derive(Clone, Default, PartialEq)]
pub struct PropertyTable(StatsByPath);

impl PropertyTable {
    pub fn len(&self) -> usize {
        self.0.size()
    }

    /// The paths, in order. Unlike the shared map's own iterator, this one can be cloned.
    pub fn keys(&self) -> std::vec::IntoIter<&String> {
        self.0.keys().collect::<Vec<_>>().into_iter()
    }

    pub fn insert(&mut self, path: String, stats: PropertyStats) {
        self.0.insert_mut(path, stats);
    }

    pub fn remove(&mut self, path: &str) {
        self.0.remove_mut(path);
    }

    pub fn entry(&mut self, path: String) -> PropertyEntry<'_> {
        PropertyEntry { table: self, path }
    }
}

/// A path that a table may or may not have.
pub struct PropertyEntry<'a> {
    table: &'a mut PropertyTable,
    path: String,
}

impl PropertyEntry<'_> {
    pub fn or_insert(self, stats: PropertyStats) {
        if !self.table.contains_key(&self.path) {
            self.table.insert(self.path, stats);
        }
    }
}

/// Gives the usual ways to read a map, such as `get`, `values` and `iter`.
impl Deref for PropertyTable {
    type Target = StatsByPath;

    fn deref(&self) -> &StatsByPath {
        &self.0
    }
}

impl<'a> IntoIterator for &'a PropertyTable {
    type Item = (&'a String, &'a PropertyStats);
    type IntoIter = <&'a StatsByPath as IntoIterator>::IntoIter;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}

/// The entries may be shared with other tables, so they are copied out.
impl IntoIterator for PropertyTable {
    type Item = (String, PropertyStats);
    type IntoIter = std::vec::IntoIter<Self::Item>;

    fn into_iter(self) -> Self::IntoIter {
        let copies = self.0.iter().map(|(path, stats)| (path.clone(), stats.clone()));
        copies.collect::<Vec<_>>().into_iter()
    }
}

impl FromIterator<(String, PropertyStats)> for PropertyTable {
    fn from_iter<I: IntoIterator<Item = (String, PropertyStats)>>(entries: I) -> Self {
        Self(entries.into_iter().collect())
    }
}

impl fmt::Debug for PropertyTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self).finish()
    }
}

impl Serialize for PropertyTable {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self)
    }
}

impl<'de> Deserialize<'de> for PropertyTable {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let entries = BTreeMap::<String, PropertyStats>::deserialize(deserializer)?;
        Ok(entries.into_iter().collect())
    }
}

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
