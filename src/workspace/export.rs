//! A workspace's entities, written out.

use std::io::Write;
use std::path::Path;

use super::Workspace;
use crate::derive;
use crate::error::{Error, Result};
use crate::formats::managed::{WrittenExport, write_export};
use crate::formats::{EntityFormat, EntityWriter};
use crate::model::{Entity, Partition, Progress, unique};

impl Workspace {
    /// Writes the kinds that `wanted` picks by partition and name, and returns how many entities
    /// that was. They have their derived properties unless `plain` is set.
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

        let mut columns: Vec<_> = kinds.iter().flat_map(|kind| kind.columns()).collect();
        for recipe in recipes {
            if kinds.iter().any(|kind| kind.name == recipe.kind) {
                columns.push(recipe.name.clone());
            }
        }
        let mut writer = EntityWriter::new(out, format, unique(columns))?;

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

    /// Writes the kinds that `wanted` picks as a managed export. `prepare` gets each entity as it is
    /// stored, and must name a project in each of its keys.
    pub(crate) fn export_managed(
        &self,
        wanted: impl Fn(&Partition, &str) -> bool,
        prepare: impl Fn(&mut Entity),
        folder: &Path,
        progress: &Progress,
    ) -> Result<WrittenExport> {
        let snapshot = self.snapshot();
        let kinds: Vec<_> =
            snapshot.kinds().filter(|kind| wanted(&kind.partition, &kind.name)).collect();

        progress.begin("exporting", kinds.iter().map(|kind| kind.stats.entities).sum());
        write_export(folder, |add| {
            for kind in kinds {
                snapshot.each_entity::<Error>(kind, progress, |mut entity| {
                    prepare(&mut entity);
                    Ok(add(&entity)?)
                })?;
            }
            Ok(())
        })
    }
}
