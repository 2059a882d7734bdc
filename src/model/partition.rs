//! Where a key is: its database and its namespace.
//!
//! A workspace has one home database. Keys there name none, and neither do most queries and files,
//! so all of those agree. Only a key in another database carries that database's name.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Entity;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Partition {
    /// This is `None` for the home database.
    pub database: Option<Arc<Database>>,
    /// This is empty for the default namespace.
    pub namespace: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Database {
    pub project: String,
    /// This is empty for the project's default database.
    pub name: String,
}

impl Database {
    /// Whether `self`, as someone wrote it, could mean a database in this project.
    fn could_be_in(&self, project: &str) -> bool {
        self.project.is_empty() || self.project == project
    }

    fn could_be(&self, known: &Self) -> bool {
        self.could_be_in(&known.project) && self.name == known.name
    }
}

impl Partition {
    /// What GQL calls its parts.
    pub const WORDS: [&str; 3] = ["PROJECT", "DATABASE", "NAMESPACE"];

    /// Any of them may be empty. The project may be App Engine's, such as `s~shop`.
    pub fn new(project: &str, database: &str, namespace: &str) -> Self {
        let project = project.split_once('~').map_or(project, |(_, project)| project);
        let name = if database == "(default)" { "" } else { database };
        if project.is_empty() && name.is_empty() {
            return Self::of_namespace(namespace);
        }
        let database = Database { project: project.to_owned(), name: name.to_owned() };
        Self { database: Some(Arc::new(database)), namespace: namespace.to_owned() }
    }

    /// A namespace in the home database.
    pub fn of_namespace(namespace: &str) -> Self {
        Self { database: None, namespace: namespace.to_owned() }
    }

    pub fn project(&self) -> &str {
        self.database.as_ref().map_or("", |database| &database.project)
    }

    pub fn database_name(&self) -> &str {
        self.database.as_ref().map_or("", |database| &database.name)
    }

    pub fn is_default(&self) -> bool {
        self.database.is_none() && self.namespace.is_empty()
    }

    /// Its project, database and namespace, in the order of [`Self::WORDS`].
    pub fn names(&self) -> [&str; 3] {
        [self.project(), self.database_name(), &self.namespace]
    }

    /// The parts that are not empty, each after its word.
    pub fn parts(&self) -> impl Iterator<Item = (&'static str, &str)> {
        Self::WORDS.into_iter().zip(self.names()).filter(|(_, name)| !name.is_empty())
    }
}

/// A namespace at home is written as `north`, and any other as `project shop, namespace north`.
impl std::fmt::Display for Partition {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.database.is_none() {
            return f.write_str(&self.namespace);
        }
        let parts = self.parts().map(|(word, name)| format!("{} {name}", word.to_lowercase()));
        f.write_str(&super::text::joined(parts, ", "))
    }
}

/// The databases that a workspace has met.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Databases {
    /// This is `None` until an entity says which it is.
    pub home: Option<Arc<Database>>,
    /// Clones share the set, since a writer makes one for each entity that names a database.
    others: Arc<BTreeSet<Arc<Database>>>,
}

impl Databases {
    pub fn at_home_in(home: Option<Arc<Database>>) -> Self {
        Self { home, others: Arc::default() }
    }

    /// Whether entities have named this project's default database, though it is not the home.
    pub fn has_other_in(&self, project: &str) -> bool {
        self.others.iter().any(|other| other.project == project && other.name.is_empty())
    }

    /// The first database that an entity names becomes the home. But entities that named none were
    /// in a default database, so beside those it must be one too.
    pub fn adopt(&mut self, partition: &Partition, has_unnamed: impl FnOnce() -> bool) {
        if self.home.is_none()
            && let Some(named) = &partition.database
            && !self.others.contains(named)
            && (named.name.is_empty() || !has_unnamed())
        {
            self.home = Some(named.clone());
        }
    }

    /// Gives an entity's keys the form that they are stored in, and notes the databases they name.
    pub fn admit(&mut self, entity: &mut Entity) {
        entity.each_key_mut(&mut |key| self.admit_partition(&mut key.partition));
    }

    fn admit_partition(&mut self, partition: &mut Partition) {
        let Some(named) = &mut partition.database else { return };
        if let Some(home) = &self.home {
            if named.project.is_empty() {
                Arc::make_mut(named).project.clone_from(&home.project);
            }
            if named == home {
                partition.database = None;
                return;
            }
        }
        if !self.others.contains(named) {
            Arc::make_mut(&mut self.others).insert(named.clone());
        }
    }

    /// Gives a query's partition the stored form. People leave parts out, so what is not known to
    /// be another database is the home if it could be.
    pub fn resolve(&self, partition: &mut Partition) {
        if let Some(named) = partition.database.take() {
            partition.database = self.stored_form(named);
        }
    }

    /// The database that a query means by `named`, or `None` if it means the home.
    fn stored_form(&self, named: Arc<Database>) -> Option<Arc<Database>> {
        if self.home.as_ref().is_some_and(|home| named.could_be(home)) {
            return None;
        }
        if let Some(other) = self.others.iter().find(|other| named.could_be(other)) {
            return Some(other.clone());
        }
        // With no home yet, any name could turn out to be the home's.
        let home = self.home.as_ref()?;
        let leaves_out_the_homes_name = named.name.is_empty() && named.could_be_in(&home.project);
        if leaves_out_the_homes_name { None } else { Some(named) }
    }

    /// Names the home in each key that is there, for an entity that is leaving the workspace.
    pub fn name_home(&self, entity: &mut Entity) {
        if let Some(home) = &self.home {
            entity.each_key_mut(&mut |key| {
                key.partition.database.get_or_insert_with(|| home.clone());
            });
        }
    }
}
