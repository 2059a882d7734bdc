//! A workspace's entities, written out.

use std::io::Write;

use super::Workspace;
use crate::derive;
use crate::error::{Error, Result};
use crate::formats::{EntityFormat, EntityWriter};
use crate::model::{Partition, Progress, unique};

impl Workspace {
    /// The kinds that `wanted` picks by partition and name, with their derived properties unless
    /// `plain`. Returns how many entities.
    pub(crate) fn export(
        &self,
        wanted: impl Fn(&Partition, &str) -> bool,
        format: EntityFormat,
        plain: bool,
        out: impl Write,
        progress: &Progress,
    ) -> Result<u64> {
        let snapshot = self.snapshot();
        let kinds: Vec<_> =
            snapshot.kinds().filter(|kind| wanted(&kind.partition, &kind.name)).collect();
        let recipes = if plain { &[] } else { snapshot.recipes() };
        let derived = recipes
            .iter()
            .filter(|recipe| kinds.iter().any(|kind| kind.name == recipe.kind))
            .map(|recipe| recipe.name.clone());
        let mut writer = EntityWriter::new(
            out,
            format,
            unique(kinds.iter().flat_map(|kind| kind.columns()).chain(derived)),
        )?;
        progress.begin("exporting", kinds.iter().map(|kind| kind.stats.entities).sum());
        for kind in kinds {
            snapshot.each_entity::<Error>(kind, progress, |mut entity| {
                derive::attach(&mut entity, recipes);
                if format == EntityFormat::Rest {
                    snapshot.databases().name_home(&mut entity);
                }
                Ok(writer.write(&entity)?)
            })?;
        }
        Ok(writer.finish()?)
    }
}
