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
    /// `None` for the home database.
    pub database: Option<Arc<Database>>,
    /// Empty for the default one.
    pub namespace: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Database {
    pub project: String,
    /// Empty for the default one.
    pub name: String,
}

impl Partition {
    /// What GQL calls its parts.
    pub const WORDS: [&str; 3] = ["PROJECT", "DATABASE", "NAMESPACE"];

    /// Any of them may be empty. The project may be App Engine's, such as `s~shop`.
    pub fn new(project: &str, database: &str, namespace: &str) -> Self {
        let project = project.split_once('~').map_or(project, |(_, project)| project);
        let name = if database == "(default)" { "" } else { database };
        let is_named = !project.is_empty() || !name.is_empty();
        let database =
            is_named.then(|| Arc::new(Database { project: project.into(), name: name.into() }));
        Self { database, namespace: namespace.to_owned() }
    }

    /// In the home database.
    pub fn of_namespace(namespace: &str) -> Self {
        Self { database: None, namespace: namespace.to_owned() }
    }

    pub fn project(&self) -> &str {
        self.database.as_ref().map_or("", |it| &it.project)
    }

    pub fn database_name(&self) -> &str {
        self.database.as_ref().map_or("", |it| &it.name)
    }

    pub fn is_default(&self) -> bool {
        self.database.is_none() && self.namespace.is_empty()
    }

    pub fn names(&self) -> [&str; 3] {
        [self.project(), self.database_name(), &self.namespace]
    }

    /// Those that it has, each with its word.
    pub fn parts(&self) -> impl Iterator<Item = (&'static str, &str)> {
        Self::WORDS.into_iter().zip(self.names()).filter(|(_, name)| !name.is_empty())
    }
}

/// `north` for a namespace at home, and else as `project shop, namespace north`.
impl std::fmt::Display for Partition {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let parts = self.parts().map(|(word, name)| format!("{} {name}", word.to_lowercase()));
        match self.database {
            None => f.write_str(&self.namespace),
            Some(_) => f.write_str(&super::text::joined(parts, ", ")),
        }
    }
}

/// The databases that a workspace has met.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Databases {
    /// `None` until an entity says which it is.
    pub home: Option<Arc<Database>>,
    others: BTreeSet<Arc<Database>>,
}

impl Databases {
    pub fn at_home_in(home: Option<Arc<Database>>) -> Self {
        Self { home, others: BTreeSet::new() }
    }

    /// Whether entities have named this project's default database, though it is not the home.
    pub fn has_other_in(&self, project: &str) -> bool {
        self.others.iter().any(|other| other.project == project && other.name.is_empty())
    }

    /// The first database that an entity names becomes the home. But entities that named none were
    /// in a default database, so beside those it must be one too.
    pub fn adopt(&mut self, partition: &Partition, has_unnamed: impl FnOnce() -> bool) {
        if let (None, Some(named)) = (&self.home, &partition.database)
            && !self.others.contains(named)
            && (named.name.is_empty() || !has_unnamed())
        {
            self.home = Some(named.clone());
        }
    }

    /// Gives an entity's keys the form that they are stored in.
    pub fn admit(&mut self, entity: &mut Entity) {
        entity.each_key_mut(&mut |key| {
            let Some(mut named) = key.partition.database.take() else { return };
            if let Some(home) = self.home.as_ref().filter(|_| named.project.is_empty()) {
                Arc::make_mut(&mut named).project.clone_from(&home.project);
            }
            if self.home.as_ref() != Some(&named) {
                self.others.insert(named.clone());
                key.partition.database = Some(named);
            }
        });
    }

    /// Gives a query's partition the stored form. People leave parts out, so what is not known to
    /// be another database is the home if it could be.
    pub fn resolve(&self, partition: &mut Partition) {
        let Some(named) = partition.database.take() else { return };
        let is_in = |project: &str| named.project.is_empty() || named.project == project;
        let is_named = |it: &Database| is_in(&it.project) && it.name == named.name;
        partition.database = match (&self.home, self.others.iter().find(|it| is_named(it))) {
            (Some(home), _) if is_named(home) => None,
            (_, Some(other)) => Some(other.clone()),
            (Some(home), None) if !is_in(&home.project) || !named.name.is_empty() => Some(named),
            (_, None) => None,
        };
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
