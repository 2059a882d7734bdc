//! The sample data, embedded in the binary and imported like any other files.

use super::{Imported, Workspace};
use crate::error::{Error, Result};
use crate::formats::{Found, ImportOptions, Input};
use crate::model::Progress;
use crate::store::Store;

macro_rules! embedded {
    ($($name:literal),*) => {
        [$(Input::embedded($name, include_bytes!(concat!("../../sample-data/", $name)))),*]
    };
}

impl Workspace {
    /// The sample kinds with their indexes, recipes and example queries, in memory.
    pub fn samples() -> Result<Self, Error> {
        let workspace = Self::over(Store::in_memory())?;
        workspace.import_samples(&Progress::default())?;
        Ok(workspace)
    }

    pub(crate) fn import_samples(&self, progress: &Progress) -> Result<Imported> {
        let mut found = Found::default();
        let inputs = embedded!(
            "Book.jsonl",
            "Item.csv",
            "Office.jsonl",
            "Person.jsonl",
            "Quake.jsonl",
            "index.yaml",
            "recipes.toml",
            "examples.gql",
            "shop.gql"
        );
        for input in inputs {
            found.add(input);
        }
        self.import(&found.into(), &ImportOptions::default(), progress)
    }
}
