//! A workspace's recipes as code, tested on some of its entities.

use super::Workspace;
use crate::codegen::{self, EXAMPLES_OF_A_KIND, Language};
use crate::error::{Error, Result};
use crate::model::Progress;

impl Workspace {
    /// Each file's name and text.
    pub(crate) fn generate(&self, language: Language) -> Result<Vec<(String, String)>> {
        let snapshot = self.snapshot();
        let (recipes, mut examples) = (snapshot.recipes(), Vec::new());
        for kind in snapshot.kinds().filter(|kind| recipes.iter().any(|it| it.kind == kind.name)) {
            // Spread through the kind, because its first entities tend to be alike.
            let step = (kind.stats.entities / EXAMPLES_OF_A_KIND as u64).max(1);
            let mut place = 0u64;
            snapshot.each_entity::<Error>(kind, &Progress::default(), |entity| {
                if place.is_multiple_of(step) {
                    examples.push(entity);
                }
                place += 1;
                Ok(())
            })?;
        }
        Ok(codegen::generate(language, recipes, &examples))
    }
}
