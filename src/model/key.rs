//! Entity keys. The derived order is Datastore's: by path element from the root, ids before names.

use super::{Name, Partition};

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
    /// Yet to be allocated. Only an embedded entity is stored with such a key.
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
        let region = app.find('~').map_or("", |end| &app[..=end]).to_owned();
        Self { region, key: Key { partition: Partition::new(app, database, namespace), path } }
    }

    /// With one of `project`, `database` and `namespace` replaced. `None` for another name.
    pub fn with(self, part: &str, value: &str) -> Option<Self> {
        let (app, partition) = (self.app(), &self.key.partition);
        let mut parts = [app.as_str(), partition.database_name(), &partition.namespace];
        parts[["project", "database", "namespace"].iter().position(|it| *it == part)?] = value;
        Some(Self::new(parts[0], parts[1], parts[2], self.key.path))
    }

    pub fn app(&self) -> String {
        format!("{}{}", self.region, self.key.partition.project())
    }
}

impl PathElement {
    /// As protobuf has it, where an id of 0 is none.
    pub fn from_wire(kind: &str, id: i64, name: Option<String>) -> Self {
        let number = if id == 0 { Id::Incomplete } else { Id::Int(id) };
        Self { kind: kind.into(), id: name.map_or(number, Id::Name) }
    }
}

/// Without quotes.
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

    /// True of the key itself too, as in an ancestor filter.
    pub fn has_ancestor(&self, ancestor: &Self) -> bool {
        self.partition == ancestor.partition && self.path.starts_with(&ancestor.path)
    }

    /// From the root down to this key itself.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> {
        (1..=self.path.len())
            .map(|len| Self { partition: self.partition.clone(), path: self.path[..len].to_vec() })
    }

    /// Bytes by Google's storage formulas.
    pub fn size(&self) -> u64 {
        let namespace = &self.partition.namespace;
        let namespace = if namespace.is_empty() { 0 } else { namespace.len() + 1 };
        let element = |PathElement { kind, id }: &PathElement| match id {
            Id::Incomplete | Id::Int(_) => kind.len() + 1 + 8,
            Id::Name(name) => kind.len() + 1 + name.len() + 1,
        };
        (namespace + self.path.iter().map(element).sum::<usize>() + 16) as u64
    }
}
