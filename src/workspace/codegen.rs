//! A workspace's recipes as code. No entity is read, so no stored value can reach the files.

use super::Workspace;
use crate::codegen::{self, Language, StatsByKind};
use crate::error::Result;

impl Workspace {
    /// Returns each file's name and text.
    pub(crate) fn generate(&self, language: Language) -> Result<Vec<(String, String)>> {
        let snapshot = self.snapshot();

        // A kind may be in several namespaces. The largest says what types its properties have.
        let mut stats = StatsByKind::new();
        for kind in snapshot.kinds() {
            let largest = stats.entry(&kind.name).or_insert(&kind.stats);
            if kind.stats.entities > largest.entities {
                *largest = &kind.stats;
            }
        }
        Ok(codegen::generate(language, snapshot.recipes(), &stats))
    }
}
