//! A sorted map by name, whose clones share every entry that neither changes afterwards.
//!
//! A kind can have thousands of properties, and a server keeps hundreds of its past states, so a
//! commit must not copy the whole table. A workspace can also have thousands of kinds of which a
//! command uses one, so a map that was collected from a list builds its tree only when it is used.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Deref;
use std::sync::OnceLock;

use rpds::RedBlackTreeMapSync;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

type NameTree<V> = RedBlackTreeMapSync<String, V>;

pub struct SharedMap<V> {
    tree: OnceLock<NameTree<V>>,
    /// The entries that the tree is built from. They are dropped at the first change.
    collected: Option<Vec<(String, V)>>,
}

impl<V: Clone> SharedMap<V> {
    fn tree(&self) -> &NameTree<V> {
        self.tree.get_or_init(|| match &self.collected {
            Some(entries) => entries.iter().cloned().collect(),
            None => NameTree::default(),
        })
    }

    fn change(&mut self, change: impl FnOnce(&mut NameTree<V>)) {
        // The tree must be built before the entries that it is built from are dropped.
        self.tree();
        self.collected = None;
        if let Some(tree) = self.tree.get_mut() {
            change(tree);
        }
    }

    pub fn len(&self) -> usize {
        match &self.collected {
            Some(entries) => entries.len(),
            None => self.tree().size(),
        }
    }

    /// The names, in order. Unlike the tree's own iterator, this one can be cloned.
    pub fn keys(&self) -> std::vec::IntoIter<&String> {
        self.tree().keys().collect::<Vec<_>>().into_iter()
    }

    pub fn insert(&mut self, name: String, value: V) {
        self.change(|tree| tree.insert_mut(name, value));
    }

    pub fn remove(&mut self, name: &str) {
        self.change(|tree| _ = tree.remove_mut(name));
    }

    pub fn entry(&mut self, name: String) -> SharedMapEntry<'_, V> {
        SharedMapEntry { map: self, name }
    }
}

/// A name that a map may or may not have.
pub struct SharedMapEntry<'a, V> {
    map: &'a mut SharedMap<V>,
    name: String,
}

impl<V: Clone> SharedMapEntry<'_, V> {
    pub fn or_insert(self, value: V) {
        if !self.map.contains_key(&self.name) {
            self.map.insert(self.name, value);
        }
    }
}

/// The tree is built first, or else each clone would build one of its own.
impl<V: Clone> Clone for SharedMap<V> {
    fn clone(&self) -> Self {
        Self { tree: OnceLock::from(self.tree().clone()), collected: None }
    }
}

impl<V> Default for SharedMap<V> {
    fn default() -> Self {
        Self { tree: OnceLock::new(), collected: None }
    }
}

/// Gives the usual ways to read a map, such as `get`, `values` and `iter`.
impl<V: Clone> Deref for SharedMap<V> {
    type Target = NameTree<V>;

    fn deref(&self) -> &NameTree<V> {
        self.tree()
    }
}

/// The names must all differ.
impl<V> FromIterator<(String, V)> for SharedMap<V> {
    fn from_iter<I: IntoIterator<Item = (String, V)>>(entries: I) -> Self {
        Self { tree: OnceLock::new(), collected: Some(entries.into_iter().collect()) }
    }
}

impl<'a, V: Clone> IntoIterator for &'a SharedMap<V> {
    type Item = (&'a String, &'a V);
    type IntoIter = <&'a NameTree<V> as IntoIterator>::IntoIter;

    fn into_iter(self) -> Self::IntoIter {
        self.tree().iter()
    }
}

/// The entries may be shared with other maps, so they are copied out.
impl<V: Clone> IntoIterator for SharedMap<V> {
    type Item = (String, V);
    type IntoIter = std::vec::IntoIter<Self::Item>;

    fn into_iter(self) -> Self::IntoIter {
        let copies = self.tree().iter().map(|(name, value)| (name.clone(), value.clone()));
        copies.collect::<Vec<_>>().into_iter()
    }
}

impl<V: Clone + PartialEq> PartialEq for SharedMap<V> {
    fn eq(&self, other: &Self) -> bool {
        self.tree() == other.tree()
    }
}

impl<V: Clone + fmt::Debug> fmt::Debug for SharedMap<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self).finish()
    }
}

impl<V: Clone + Serialize> Serialize for SharedMap<V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self)
    }
}

impl<'de, V: Deserialize<'de>> Deserialize<'de> for SharedMap<V> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let entries = BTreeMap::<String, V>::deserialize(deserializer)?;
        Ok(entries.into_iter().collect())
    }
}
