//! Files into a workspace, all or nothing.

use std::path::{Path, PathBuf};
use std::sync::mpsc;

use super::change::{declare, replace_source, save_queries};
use super::{Contents, SavedQuery, Workspace};
use crate::error::{Cause, Error, ErrorKind, Result};
use crate::formats::index_file::IndexFile;
use crate::formats::{
    Dataset, FormatError, ImportOptions, Place, Stored, Summary, recipe_file, workload,
};
use crate::model::{Cancelled, Entity, Key, Progress, WriteLimits, time};
use crate::query::{Defaults, Statement, Workload};
use crate::scan::Codebase;
use crate::store::{Store, StoreError, Writer};

/// Entities handed from the reading thread to the indexing thread at a time, or this many bytes.
const BATCH: usize = 512;
const BATCH_BYTES: u64 = 4 << 20;

#[derive(Clone, Debug, Default)]
pub struct Imported {
    pub files: Vec<Summary>,
    /// Entities whose keys were there already.
    pub replaced: u64,
    pub indexes: usize,
    pub recipes: usize,
    pub queries: usize,
    pub application: Codebase,
}

impl Workspace {
    /// Runs `fill` on the workspace at `path`, making it if need be. A new one that fails is removed.
    pub(crate) fn fill<T>(path: &Path, fill: impl FnOnce(&Self) -> Result<T>) -> Result<(Self, T)> {
        let is_new = !path.exists();
        let workspace = Self::over(Store::create(path)?)?;
        let outcome = fill(&workspace);
        if is_new && outcome.is_err() {
            let _ = workspace.remove_if_empty(path);
        }
        Ok((workspace, outcome?))
    }

    /// Under the write lock, since another process may be putting something in it.
    fn remove_if_empty(&self, path: &Path) -> Result<()> {
        let hurried = Progress::default();
        hurried.cancel();
        // Being cancelled, it commits nothing.
        self.store.write(WriteLimits::TODAY, &hurried, |_| {
            if self.store.snapshot()?.kinds().next().is_none() {
                std::fs::remove_file(path)?;
            }
            Ok(())
        })
    }

    /// What `dslens PATH… --db FILE` opens: the samples, a workspace, or files imported into one.
    pub(crate) fn for_paths(
        db: Option<&Path>,
        paths: &[PathBuf],
        options: &ImportOptions,
        progress: &Progress,
    ) -> Result<(Self, Option<Imported>)> {
        let (db, paths) = match paths {
            [first, rest @ ..] if db.is_none() && Store::is_database(first) => {
                (Some(first.as_path()), rest)
            }
            _ => (db, paths),
        };
        let import = |workspace: &Self| {
            workspace.import(&Contents::to_explore(paths, progress)?, options, progress).map(Some)
        };
        match (db, paths) {
            (None, []) => Ok((Self::samples()?, None)),
            (Some(db), []) => Ok((Self::open(db)?, None)),
            (Some(db), _) => Self::fill(db, |workspace| {
                let contents = Contents::to_explore(paths, progress)?;
                // Running the same command line twice must not double the data.
                let is_there = |kind: &String| {
                    options.key.is_none()
                        && workspace.snapshot().kind(&options.partition, kind).is_some()
                };
                match contents.found.data.iter().map(|dataset| dataset.kind(options)).find(is_there)
                {
                    Some(kind) => Err(Cause::KindExists { file: db.to_owned(), kind }.into()),
                    None => workspace.import(&contents, options, progress).map(Some),
                }
            }),
            (None, _) => Self::over(Store::temporary()?)
                .and_then(|workspace| import(&workspace).map(|imported| (workspace, imported))),
        }
    }

    /// What a server starts with: a file or an empty workspace in memory, with `paths` imported.
    pub(crate) fn to_serve(
        db: Option<&Path>,
        paths: &[PathBuf],
        options: &ImportOptions,
        progress: &Progress,
    ) -> Result<Self> {
        let workspace = match (db, paths) {
            (Some(db), []) => return Self::over(Store::create(db)?),
            (None, [first, ..]) if Store::is_database(first) => {
                return Err(ErrorKind::Usage
                    .because(format!("to serve a workspace, write --db {}", first.display())));
            }
            (Some(_), _) => return Ok(Self::for_paths(db, paths, options, progress)?.0),
            (None, _) => Self::over(Store::in_memory())?,
        };
        if !paths.is_empty() {
            workspace.import(&Contents::to_import(paths, progress)?, options, progress)?;
        }
        Ok(workspace)
    }

    pub(crate) fn import(
        &self,
        Contents { found, application }: &Contents,
        options: &ImportOptions,
        progress: &Progress,
    ) -> Result<Imported> {
        let mut indexes = Vec::new();
        for input in &found.indexes {
            indexes.extend(IndexFile::read(input)?.indexes);
        }
        let (mut recipes, mut recipe_text) = (Vec::new(), None);
        for input in &found.recipes {
            recipes.extend(
                recipe_file::parse(recipe_text.insert(input.read_text()?))
                    .map_err(|error| error.in_file(&input.name))?,
            );
        }
        self.complete(&mut recipes);
        let mut queries = saved_queries(&application.workload);
        for input in &found.queries {
            queries.extend(saved_queries(&workload::read(input, &Defaults::default())?));
        }
        let mut imported = Imported {
            indexes: indexes.len(),
            recipes: recipes.len(),
            queries: queries.len(),
            application: application.clone(),
            ..Imported::default()
        };
        let mut found_stored = Vec::new();
        let outcome = self.store.write(WriteLimits::TODAY, progress, |writer| {
            declare(writer, &indexes, &recipes, time::now())?;
            recipe_text
                .map_or(Ok(()), |text| writer.set_note(super::recipes::RECIPE_FILE, &text))?;
            if application.source_files.is_some() {
                replace_source(writer, &application.workload)?;
            }
            save_queries(writer, queries)?;
            for dataset in &found.data {
                let (partition, kind) = (&options.partition, dataset.kind(options));
                let stored = writer.kind(partition, &kind).map_or_else(Stored::default, |kind| {
                    Stored { last_id: kind.highest_id, stats: kind.stats.clone() }
                });
                let mut summary =
                    copy(dataset, options, &stored, progress, writer, &mut imported.replaced)?;
                if found.uncounted.contains(&summary.file) {
                    let note = "no overall metadata counts this export's entities, so a shard cut between two records would pass";
                    summary.notes.push(note.to_owned());
                }
                found_stored.push(stored);
                imported.files.push(summary);
            }
            found.promises.iter().try_for_each(|promise| promise.check(&imported.files))?;
            match writer.flush() {
                Err(StoreError::DuplicateKey(key)) => {
                    Err(both_places(&key, &found.data, &found_stored, options, progress))
                }
                flushed => Ok(flushed?),
            }
        });
        if outcome.is_err() {
            // A cancelled reader fails as its file would, so the true cause comes first.
            progress.check()?;
        }
        outcome?;
        self.reload()?;
        Ok(imported)
    }
}

/// A site may have several statements, and a name must tell them apart.
fn saved_queries(workload: &Workload) -> Vec<SavedQuery> {
    let mut saved = Vec::new();
    for alike in workload.by_site() {
        for (statement, number) in alike.iter().zip(1..) {
            let query = saved_query(statement, workload);
            saved.push(if alike.len() == 1 {
                query
            } else {
                SavedQuery { name: format!("{} #{number}", query.name), ..query }
            });
        }
    }
    saved
}

/// A comment such as `-- [legacy] Two ranges` names the query and its profile.
fn saved_query(statement: &Statement, workload: &Workload) -> SavedQuery {
    let title =
        statement.title.clone().or(statement.name.clone()).unwrap_or_else(|| statement.label());
    let tagged = title.strip_prefix('[').and_then(|rest| rest.split_once("] "));
    let (profile, name) =
        tagged.map_or((None, &*title), |(profile, name)| (Some(profile.to_owned()), name));
    SavedQuery {
        name: name.to_owned(),
        gql: crate::query::lexer::on_one_line(statement.text()),
        profile,
        page: Some(workload::write(statement, workload))
            .filter(|_| statement.name.is_some() || statement.runs_a_day.is_some()),
        unindexed: statement.source.iter().flat_map(|it| it.unindexed.clone()).collect(),
        is_split: statement.is_split,
        source: statement.source.as_ref().map(|it| it.excerpt.clone()),
    }
}

/// Reads on one thread while this one indexes.
fn copy(
    dataset: &Dataset,
    options: &ImportOptions,
    stored: &Stored,
    progress: &Progress,
    writer: &mut Writer<'_>,
    replaced: &mut u64,
) -> Result<Summary> {
    type Batch = Vec<(Entity, Place)>;
    let (full, to_index) = mpsc::sync_channel::<Batch>(4);
    // Spent batches go back, because memory is freed much faster by the thread that allocated it.
    let (spent, to_reuse) = mpsc::channel::<Batch>();
    std::thread::scope(|scope| {
        let reader = scope.spawn(move || {
            let (mut batch, mut bytes) = (Vec::new(), 0);
            let summary = dataset.read(options, stored, progress, &mut |entity, place| {
                bytes += entity.size();
                batch.push((entity, place));
                if batch.len() == BATCH || bytes > BATCH_BYTES {
                    let mut next = to_reuse.try_recv().unwrap_or_default();
                    next.clear();
                    bytes = 0;
                    full.send(std::mem::replace(&mut batch, next)).map_err(|_| Cancelled)?;
                }
                Ok(())
            });
            summary.and_then(|summary| {
                Ok(full.send(batch).map(|()| summary).map_err(|_| Cancelled)?)
            })
        });
        for batch in to_index {
            for (entity, place) in &batch {
                *replaced += u64::from(writer.put(entity).map_err(|error| match error {
                    StoreError::Limit { .. }
                    | StoreError::Entity { .. }
                    | StoreError::Invalid { .. } => {
                        place.fault(error).in_file(&dataset.input.name).into()
                    }
                    other => Error::from(other),
                })?);
            }
            let _ = spent.send(batch);
        }
        Ok(reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?)
    })
}

/// The store finds a duplicate only once everything is sorted, so the files are read again to say where.
fn both_places(
    key: &Key,
    datasets: &[Dataset],
    found_stored: &[Stored],
    options: &ImportOptions,
    progress: &Progress,
) -> Error {
    let mut first: Option<String> = None;
    let mut find =
        |dataset: &Dataset, stored: &Stored| -> Result<_, FormatError> {
            dataset.read(options, stored, progress, &mut |entity, place| match &first {
                _ if (&entity.key.path, &entity.key.partition.namespace)
                    != (&key.path, &key.partition.namespace) =>
                {
                    Ok(())
                }
                Some(earlier) => Err(place
                    .fault(format!("{key} is also the key at {earlier}; nothing was imported"))),
                None => {
                    first = Some(format!("{}{place}", dataset.input.name));
                    Ok(())
                }
            })
        };
    let located =
        datasets.iter().zip(found_stored).find_map(|(dataset, stored)| find(dataset, stored).err());
    located.map_or_else(|| StoreError::DuplicateKey(key.clone()).into(), Error::from)
}
