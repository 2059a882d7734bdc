//! Importing files into a workspace, in one transaction.
//!
//! An import never loses what was saved after an earlier one. What it does with a file of entities
//! depends on why it was asked, and on what the [`Ledger`] knows of the file:
//!
//! | The file is | [`ImportMode::Open`] | [`ImportMode::Import`] |
//! |---|---|---|
//! | Unchanged | Passed over | Passed over |
//! | Changed | Passed over, with a warning | Imported, unless an entity of it was edited since |
//! | New | Imported, but it replaces no entity | Imported |

use std::path::PathBuf;

use super::change::declare;
use super::copy::{DataFile, locate_duplicate};
use super::ledger::{Familiarity, Ledger, Receipt};
use super::recipes::RECIPE_FILE;
use super::statements::save_workload;
use super::{Contents, Workspace};
use crate::derive::Recipe;
use crate::error::{Cause, Result};
use crate::formats::index_file::IndexFile;
use crate::formats::{
    Dataset, ImportOptions, Input, Stored, StoredKinds, Summary, recipe_file, workload,
};
use crate::model::{Entity, Progress, Stamp, WriteLimits, time};
use crate::query::Defaults;
use crate::scan::Codebase;
use crate::store::{StoreError, Writer};

/// Why files are being imported, which decides what they may replace.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ImportMode {
    /// The files were named to be looked at or served.
    Open,
    /// The user asked for an import.
    #[default]
    Import,
    /// The user asked for an import, whatever was imported or edited before.
    Force,
}

/// What an import did.
#[derive(Clone, Debug, Default)]
pub struct Imported {
    pub files: Vec<Summary>,
    /// The files of entities that were not read, by name.
    pub passed_over: Vec<(String, PassedOver)>,
    /// How many entities took the place of one with the same key.
    pub replaced: u64,
    /// How many entities were left out, because the workspace has others with the same keys.
    pub kept_out: u64,
    pub indexes: usize,
    pub recipes: usize,
    pub queries: usize,
    pub codebase: Codebase,
    /// The files and folders that the codebase was read from.
    pub source_roots: Vec<PathBuf>,
    /// The paths as the user gave them.
    pub named: Vec<PathBuf>,
    /// Every file that was named or found, so that no output is written over one.
    pub inputs: Vec<PathBuf>,
    /// The index file, if there was exactly one.
    pub index_file: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PassedOver {
    Unchanged,
    Changed,
    /// Its rows have no keys, and this kind has entities already. They may be the same rows.
    KindExists(String),
}

/// One import, while its transaction is open.
struct Importer<'a, 'w> {
    workspace: &'a Workspace,
    writer: &'a mut Writer<'w>,
    mode: ImportMode,
    options: &'a ImportOptions,
    progress: &'a Progress,
    /// False if the workspace was empty, and then no entity need be looked up before it is saved.
    had_entities: bool,
    ledger: Ledger,
    receipts: Vec<Receipt>,
    imported: Imported,
}

impl Workspace {
    pub(crate) fn import(
        &self,
        contents: &Contents,
        options: &ImportOptions,
        progress: &Progress,
    ) -> Result<Imported> {
        let outcome = self.write(WriteLimits::TODAY, progress, |writer| {
            let importer = Importer {
                workspace: self,
                had_entities: self.store.snapshot()?.kinds().next().is_some(),
                ledger: Ledger::read(writer)?,
                writer,
                mode: contents.mode,
                options,
                progress,
                receipts: Vec::new(),
                imported: Imported::default(),
            };
            importer.run(contents)
        });
        if outcome.is_err() {
            // A cancelled reader fails as if its file were at fault, so the true cause comes first.
            progress.check()?;
        }
        outcome
    }
}

impl<'a> Importer<'a, '_> {
    fn run(mut self, contents: &'a Contents) -> Result<Imported> {
        self.import_definitions(contents)?;
        self.import_statements(contents)?;
        self.import_data(contents)?;
        self.ledger.save_with(self.receipts, self.writer)?;
        Ok(Imported {
            codebase: contents.codebase.clone(),
            source_roots: contents.source_roots.clone(),
            named: contents.named.clone(),
            inputs: contents.files(),
            index_file: contents.index_file(),
            ..self.imported
        })
    }

    /// Whether to read a file of definitions. On opening, an unchanged one is not read again,
    /// because that would bring back what the user has dropped or edited since.
    fn should_read(&mut self, input: &Input) -> Result<bool> {
        let Some(receipt) = Receipt::of_definitions(input, self.progress)? else { return Ok(true) };
        let is_unchanged = self.ledger.familiarity(&receipt) == Familiarity::Unchanged;
        if is_unchanged && self.mode == ImportMode::Open {
            return Ok(false);
        }
        self.receipts.push(receipt);
        Ok(true)
    }

    fn import_definitions(&mut self, contents: &Contents) -> Result<()> {
        let mut indexes = Vec::new();
        for input in &contents.found.indexes {
            if self.should_read(input)? {
                let database = self.options.partition.database_name();
                indexes.extend(IndexFile::read_for(input, database)?.indexes);
            }
        }
        let mut recipes: Vec<Recipe> = Vec::new();
        for input in &contents.found.recipes {
            if self.should_read(input)? {
                let text = input.read_text()?;
                let parsed = recipe_file::parse(&text);
                recipes.extend(parsed.map_err(|error| error.in_file(&input.name))?);
                self.writer.set_note(RECIPE_FILE, &text)?;
            }
        }
        self.workspace.complete(&mut recipes);
        self.imported.indexes = indexes.len();
        self.imported.recipes = recipes.len();
        declare(self.writer, &indexes, &recipes, time::now())
    }

    fn import_statements(&mut self, contents: &Contents) -> Result<()> {
        let mut all = contents.codebase.workload.clone();
        for input in &contents.found.queries {
            if self.should_read(input)? {
                all.extend(workload::read(input, &Defaults::default())?);
            }
        }
        self.imported.queries = all.statements.len();
        save_workload(self.writer, &all, &contents.source_roots)
    }

    fn import_data(&mut self, contents: &'a Contents) -> Result<()> {
        let found = &contents.found;
        // Every file is weighed first, so that one file's rows do not count against the next.
        let mut wanted = Vec::new();
        for dataset in &found.data {
            if let Some(familiarity) = self.weigh(dataset)? {
                wanted.push((dataset, familiarity));
            }
        }

        let mut files = Vec::new();
        for (dataset, familiarity) in wanted {
            let file = DataFile { dataset, options: self.options, stored: self.stored(dataset)? };
            let progress = self.progress;
            let mut summary = file.copy(progress, |entity| self.save(entity, familiarity))?;
            if let Familiarity::Changed(_) = familiarity {
                summary.notes.insert(0, "it has changed since it was last imported".to_owned());
            }
            if found.uncounted.contains(&summary.file) {
                let note = "no overall metadata counts this export's entities, so a shard cut between two records would pass";
                summary.notes.push(note.to_owned());
            }
            self.imported.files.push(summary);
            files.push(file);
        }

        // An export's count is of all its shards, so it says nothing when some were passed over.
        if self.imported.passed_over.is_empty() {
            for promise in &found.promises {
                promise.check(&self.imported.files)?;
            }
        }
        match self.writer.flush() {
            Err(StoreError::DuplicateKey(key)) => {
                Err(locate_duplicate(&key, &files, self.progress))
            }
            flushed => Ok(flushed?),
        }
    }

    /// What is known of a file that is to be read. `None` if it is passed over.
    fn weigh(&mut self, dataset: &Dataset) -> Result<Option<Familiarity>> {
        let receipt = Receipt::of_data(dataset, self.options, self.progress)?;
        let familiarity = match &receipt {
            Some(receipt) => self.ledger.familiarity(receipt),
            None => Familiarity::New,
        };
        if let Some(reason) = self.reason_to_pass_over(dataset, familiarity)? {
            self.imported.passed_over.push((dataset.input.name.clone(), reason));
            return Ok(None);
        }
        self.receipts.extend(receipt);
        Ok(Some(familiarity))
    }

    /// Applies the table at the top of this module. `None` means that the file is to be read.
    fn reason_to_pass_over(
        &self,
        dataset: &Dataset,
        known: Familiarity,
    ) -> Result<Option<PassedOver>> {
        Ok(match (self.mode, known) {
            (ImportMode::Force, _) => None,
            (_, Familiarity::Unchanged) => Some(PassedOver::Unchanged),
            (ImportMode::Import, _) => None,
            (ImportMode::Open, Familiarity::ReadDifferently(_)) => Some(PassedOver::Unchanged),
            (ImportMode::Open, Familiarity::Changed(_)) => Some(PassedOver::Changed),
            (ImportMode::Open, Familiarity::New) if self.options.key.is_some() => None,
            (ImportMode::Open, Familiarity::New) => {
                self.stored(dataset)?.into_keys().next().map(PassedOver::KindExists)
            }
        })
    }

    /// The highest id and the statistics that each of the file's kinds has so far.
    fn stored(&self, dataset: &Dataset) -> Result<StoredKinds> {
        let mut stored = StoredKinds::new();
        for name in dataset.kinds(self.options, self.progress)? {
            if let Some(kind) = self.writer.kind(&self.options.partition, &name) {
                stored.insert(name, Stored { last_id: kind.highest_id, stats: kind.stats.clone() });
            }
        }
        Ok(stored)
    }

    /// Saves one entity, unless that would overwrite what the import's mode must keep.
    fn save(&mut self, entity: &Entity, familiarity: Familiarity) -> Result<()> {
        match (self.mode, familiarity) {
            (ImportMode::Open, _) if self.other_version_of(entity)?.is_some() => {
                self.imported.kept_out += 1;
                return Ok(());
            }
            (
                ImportMode::Import,
                Familiarity::Changed(commit) | Familiarity::ReadDifferently(commit),
            ) => {
                // A version that is later than this file's import, and is from no other import, is
                // someone's edit.
                if let Some(Stamp { version, .. }) = self.other_version_of(entity)?
                    && version > commit
                    && !self.ledger.is_import(version)
                {
                    return Err(Cause::EditedSinceImport(entity.key.clone()).into());
                }
            }
            _ => {}
        }
        if self.writer.put(entity)? {
            self.imported.replaced += 1;
        }
        Ok(())
    }

    /// The stamp of the stored entity that this one would replace, if the two differ.
    fn other_version_of(&mut self, entity: &Entity) -> Result<Option<Stamp>> {
        if !self.had_entities {
            return Ok(None);
        }
        let mut key = entity.key.clone();
        self.writer.databases().resolve(&mut key.partition);
        match self.writer.read(&key)? {
            Some((stored, stamp)) if !stored.properties.is_identical(&entity.properties) => {
                Ok(Some(stamp))
            }
            _ => Ok(None),
        }
    }
}
