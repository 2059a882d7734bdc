//! Entity keys. The derived order is Datastore's: by path element from the root, ids before names.

use super::{Name, Partition};

/// Google's fixed charge for each key.
const KEY_OVERHEAD: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub partition: Partition,
    pub path: Vec<PathElement>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PathElement {
    pub kind: Name,
    pub id: Id,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Id {
    /// The id has yet to be allocated. Only an embedded entity is stored with such a key.
    Incomplete,
    Int(i64),
    Name(String),
}

/// A key as App Engine's libraries have it.
#[derive(Clone, Debug, PartialEq)]
pub struct FullKey {
    /// What its application's id has before the project, such as `s~`.
    pub region: String,
    pub key: Key,
}

impl From<Key> for FullKey {
    fn from(key: Key) -> Self {
        Self { region: String::new(), key }
    }
}

impl FullKey {
    pub fn new(app: &str, database: &str, namespace: &str, path: Vec<PathElement>) -> Self {
        let region = match app.find('~') {
            Some(end) => app[..=end].to_owned(),
            None => String::new(),
        };
        let partition = Partition::new(app, database, namespace);
        Self { region, key: Key { partition, path } }
    }

    /// Replaces its `project`, `database` or `namespace`. Gives `None` for any other part.
    pub fn with(self, part: &str, value: &str) -> Option<Self> {
        let app = self.app();
        let database = self.key.partition.database_name();
        let namespace = &self.key.partition.namespace;
        match part {
            "project" => Some(Self::new(value, database, namespace, self.key.path)),
            "database" => Some(Self::new(&app, value, namespace, self.key.path)),
            "namespace" => Some(Self::new(&app, database, value, self.key.path)),
            _ => None,
        }
    }

    /// The application's id, such as `s~shop`.
    pub fn app(&self) -> String {
        format!("{}{}", self.region, self.key.partition.project())
    }
}

impl PathElement {
    /// Reads an element as protobuf has it, where an id of 0 is none.
    pub fn from_wire(kind: &str, id: i64, name: Option<String>) -> Self {
        let id = match name {
            Some(name) => Id::Name(name),
            None if id == 0 => Id::Incomplete,
            None => Id::Int(id),
        };
        Self { kind: kind.into(), id }
    }

    fn size(&self) -> usize {
        // Google charges 8 bytes for a numeric id, and for a string its bytes and one more.
        let id_size = match &self.id {
            Id::Incomplete | Id::Int(_) => 8,
            Id::Name(name) => name.len() + 1,
        };
        self.kind.len() + 1 + id_size
    }
}

/// A name is written without quotes.
impl std::fmt::Display for Id {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Incomplete => f.write_str("0"),
            Self::Int(id) => id.fmt(f),
            Self::Name(name) => name.fmt(f),
        }
    }
}

impl Key {
    pub fn root(kind: impl Into<Name>, id: Id) -> Self {
        Self { partition: Partition::default(), path: vec![PathElement { kind: kind.into(), id }] }
    }

    pub fn kind(&self) -> &str {
        self.path.last().map_or("", |element| &element.kind)
    }

    /// A key counts as its own ancestor, as in an ancestor filter.
    pub fn has_ancestor(&self, ancestor: &Self) -> bool {
        self.partition == ancestor.partition && self.path.starts_with(&ancestor.path)
    }

    /// The keys from its root down to this key itself.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> {
        (1..=self.path.len())
            .map(|len| Self { partition: self.partition.clone(), path: self.path[..len].to_vec() })
    }

    /// Its size in bytes, by Google's storage formulas.
    pub fn size(&self) -> u64 {
        let namespace = &self.partition.namespace;
        let namespace_size = if namespace.is_empty() { 0 } else { namespace.len() + 1 };
        let path_size: usize = self.path.iter().map(PathElement::size).sum();
        (namespace_size + path_size + KEY_OVERHEAD) as u64
    }
}
