//! Which of a file's indexes belong to the database that is asked for.
//!
//! Terraform and the Firestore Admin API say which database each index is in. The other formats
//! leave that to the command that deploys them, so their indexes belong to any database.

use std::fmt;

use super::IndexDeclaration;
use crate::formats::{Place, Result};
use crate::model::text::joined;
use crate::model::unique;

const DEFAULT: &str = "(default)";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum IndexDatabase {
    Named(String),
    /// A Terraform expression, such as `var.database`, whose value is unknown.
    Unevaluated(String),
}

impl IndexDatabase {
    /// An empty name stands for the default database.
    pub fn named(name: &str) -> Self {
        Self::Named(if name.is_empty() { DEFAULT } else { name }.to_owned())
    }

    pub fn is_default(&self) -> bool {
        matches!(self, Self::Named(name) if name == DEFAULT)
    }
}

impl fmt::Display for IndexDatabase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Named(text) | Self::Unevaluated(text)) = self;
        f.write_str(text)
    }
}

/// Where a file puts an index, as far as it says.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct IndexHome {
    /// The project's id, or the Terraform expression for it.
    pub project: Option<String>,
    /// Whether `project` is known to be an id.
    pub is_project_known: bool,
    pub database: Option<IndexDatabase>,
}

/// The database whose indexes are read or added to. `wanted` is empty if the user named none.
pub fn choose(declared: &[IndexDeclaration], wanted: &str) -> Result<IndexDatabase> {
    // A database that has only Native mode indexes is not one that Datastore's queries go to.
    let homes: Vec<_> = declared
        .iter()
        .filter(|declaration| declaration.entry.other_api.is_none())
        .map(|declaration| &declaration.home)
        .collect();
    let databases = unique(homes.iter().filter_map(|home| home.database.clone()));
    let chosen = choose_among(&databases, wanted)?;

    let projects = unique(
        homes
            .iter()
            .filter(|home| home.is_project_known && home.database.as_ref() == Some(&chosen))
            .filter_map(|home| home.project.as_ref()),
    );
    if projects.len() > 1 {
        return Err(Place::File.fault(format!(
            "this file has indexes for several projects ({}); give each project a file",
            joined(projects, ", ")
        )));
    }
    Ok(chosen)
}

/// Prefers the database that is asked for. Failing that, the file's only database stands in if the
/// user named none, or if its name is an expression that could be the wanted one.
fn choose_among(databases: &[IndexDatabase], wanted: &str) -> Result<IndexDatabase> {
    let asked_for = IndexDatabase::named(wanted);
    let name = asked_for.to_string();
    if let Some(found) = databases.iter().find(|database| database.to_string() == name) {
        return Ok(found.clone());
    }

    let is_any_unknown =
        databases.iter().any(|database| matches!(database, IndexDatabase::Unevaluated(_)));
    let could_be_among_them = wanted.is_empty() || is_any_unknown;
    match databases {
        [only] if could_be_among_them => Ok(only.clone()),
        [_, _, ..] if could_be_among_them => Err(Place::File.fault(format!(
            "this file has indexes for several databases ({}); name one of them with --database",
            joined(databases, ", ")
        ))),
        _ => Ok(asked_for),
    }
}
