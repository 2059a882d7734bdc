//! Entity keys. The derived order is Datastore's: by path element from the root, ids before names.

use super::Name;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    /// Empty for the default namespace.
    pub namespace: String,
    pub path: Vec<PathElement>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PathElement {
    pub kind: Name,
    pub id: Id,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Id {
    /// Zero stands for "not allocated", which only an embedded entity's key may be.
    Int(i64),
    Name(String),
}

/// A key with the database that it is in. Both names are empty if they are not known.
#[derive(Clone, Debug, PartialEq)]
pub struct FullKey {
    /// App Engine's may have a region before it, as in `s~shop`.
    pub app: String,
    pub database: String,
    pub key: Key,
}

impl From<Key> for FullKey {
    fn from(key: Key) -> Self {
        Self { app: String::new(), database: String::new(), key }
    }
}

impl FullKey {
    pub fn project(&self) -> &str {
        self.app.split_once('~').map_or(&self.app, |(_, project)| project)
    }
}

impl Key {
    pub fn root(kind: impl Into<Name>, id: Id) -> Self {
        Self { namespace: String::new(), path: vec![PathElement { kind: kind.into(), id }] }
    }

    pub fn kind(&self) -> &str {
        self.path.last().map_or("", |element| &element.kind)
    }

    /// True of the key itself too, as in an ancestor filter.
    pub fn has_ancestor(&self, ancestor: &Self) -> bool {
        self.namespace == ancestor.namespace && self.path.starts_with(&ancestor.path)
    }

    /// From the root down to this key itself.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> {
        (1..=self.path.len())
            .map(|len| Self { namespace: self.namespace.clone(), path: self.path[..len].to_vec() })
    }

    /// Bytes by Google's storage formulas.
    pub fn size(&self) -> u64 {
        let namespace = if self.namespace.is_empty() { 0 } else { self.namespace.len() + 1 };
        let element = |PathElement { kind, id }: &PathElement| match id {
            Id::Int(_) => kind.len() + 1 + 8,
            Id::Name(name) => kind.len() + 1 + name.len() + 1,
        };
        (namespace + self.path.iter().map(element).sum::<usize>() + 16) as u64
    }

    /// Why Datastore would not take this as an entity's key.
    pub fn fault(&self) -> Option<&'static str> {
        if self.path.is_empty() || self.path.len() > 100 {
            return Some("a key has 1 to 100 path elements");
        }
        if self.size() > 6 * 1024 {
            return Some("a key takes at most 6 KiB");
        }
        self.path.iter().find_map(|PathElement { kind, id }| match id {
            _ if kind.is_empty() || kind.len() > 1500 => Some("a kind takes 1 to 1,500 bytes"),
            Id::Int(0) => Some("a key needs a name or an id other than 0"),
            Id::Name(name) if name.is_empty() || name.len() > 1500 => {
                Some("a key name takes 1 to 1,500 bytes")
            }
            _ => None,
        })
    }
}
