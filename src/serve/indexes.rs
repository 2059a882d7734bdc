//! Which composite indexes count as declared, and building those that queries need.
//!
//! The declared indexes are the index file's, or without a file the user's own in the workspace. A
//! query is planned from those alone. Without a file, whatever the plan lacks is then built on
//! demand, and stays in the workspace as a cache that no other plan looks at:
//!
//! ```text
//! WHERE a = 1 ORDER BY p DESC     builds (a, p desc)
//! WHERE a = 1 AND p > 0           could use that index, but builds (a, p) as it would if it were
//!                                 the first query. So its order and its cursors never change.
//! ```
//!
//! Nor can such an index make a write fail: see [`Service::write_making_room`].

use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use super::http::{stepping_aside, stepping_aside_if};
use super::journal::Journal;
use super::service::{Service, ServiceState};
use super::status::{Code, Result};
use crate::engine::{Judged, Request, Settings};
use crate::error::Error;
use crate::formats::Input;
use crate::formats::index_file::IndexFile;
use crate::model::{Index, WriteLimits};
use crate::query::{Query, Written};
use crate::store::{Snapshot, StoreError, Writer};
use crate::workspace::{SERVER_BUILT, declared_indexes};

/// The declared indexes as they were last read, with what shows whether they are still current.
#[derive(Clone, Default)]
pub struct DeclaredIndexes {
    indexes: Arc<[Index]>,
    /// With an index file: the state of the file that they came from.
    file_stamp: Option<IndexFileStamp>,
    /// Without one: whether they were picked from the workspace since anyone else wrote to it.
    is_current: bool,
}

impl DeclaredIndexes {
    /// Notes that another writer may have changed the workspace's indexes.
    pub fn doubt(&mut self) {
        self.is_current = false;
    }

    /// Whether they need not be read again. `file` is the index file, if there is one.
    fn are_current(&self, file: Option<&Path>) -> bool {
        match file {
            Some(path) => self.file_stamp.is_some() && self.file_stamp == IndexFileStamp::of(path),
            None => self.is_current,
        }
    }
}

#[derive(Clone, PartialEq)]
struct IndexFileStamp {
    modified: SystemTime,
    bytes: u64,
}

impl IndexFileStamp {
    fn of(path: &Path) -> Option<Self> {
        let metadata = path.metadata().ok()?;
        Some(Self { modified: metadata.modified().ok()?, bytes: metadata.len() })
    }
}

impl Service {
    /// The declared indexes, after any edit to the index file has taken effect.
    pub(super) fn current_indexes(&self) -> Result<Arc<[Index]>, Error> {
        let published = self.published_indexes();
        if published.are_current(self.options.indexes.as_deref()) {
            return Ok(published.indexes);
        }

        let mut state = self.lock_state();
        if let Some(path) = &self.options.indexes {
            self.follow_index_file(path, &mut state)?;
        }
        let declared = self.declared_indexes(&mut state)?;
        self.publish(&state);
        Ok(declared)
    }

    /// The index file as it was last read, or else the user's own indexes as they are now.
    pub(super) fn declared_indexes(&self, state: &mut ServiceState) -> Result<Arc<[Index]>, Error> {
        if self.options.indexes.is_none() && !state.declared.is_current {
            let own = declared_indexes(&state.history.latest)?;
            self.traffic().declared.clone_from(&own);
            state.declared.indexes = own.into();
            state.declared.is_current = true;
        }
        Ok(state.declared.indexes.clone())
    }

    /// If the file has changed, builds what the edit added and drops what it removed.
    fn follow_index_file(&self, path: &Path, state: &mut ServiceState) -> Result<(), Error> {
        let stamp = IndexFileStamp::of(path);
        if stamp.is_some() && stamp == state.declared.file_stamp {
            return Ok(());
        }

        let indexes = IndexFile::read(&Input::at(path)?)?.indexes;
        self.write::<_, Error>(state, self.options.profile.write_limits, |writer, _| {
            drop_built_except(writer, &indexes)?;
            Ok(build(writer, &indexes)?)
        })?;

        self.traffic().declared.clone_from(&indexes);
        state.declared.indexes = indexes.into();
        state.declared.file_stamp = stamp;
        Ok(())
    }

    /// Judges a query as it is written, against the declared indexes. Without an index file, it
    /// also builds what the query lacks.
    pub(super) fn judge(&self, written: Written, snapshot: &Arc<Snapshot>) -> Result<Judged> {
        let declared =
            self.current_indexes().map_err(|cause| Code::FailedPrecondition.because(cause))?;
        let builds_on_demand = self.options.indexes.is_none();
        let settings = Settings {
            rewrite: false,
            guesses_databases: false,
            // The report judges each shape again, once, and has the warnings then.
            wants_warnings: false,
            auto_index: builds_on_demand,
            indexes: Some(declared.clone()),
            ..Settings::under(self.options.profile)
        };
        // The sample that has `__scatter__` is made while the query is judged, from the whole kind.
        let is_long = written.query.as_ref().is_ok_and(Query::names_scatter);
        let request = Request { written, settings };
        let judged = stepping_aside_if(is_long, || request.judge(Some(snapshot.clone())));

        let missing = judged.plan().map(|plan| plan.missing()).unwrap_or_default();
        if missing.is_empty() || !builds_on_demand {
            return Ok(judged);
        }

        let indexed = match self.build_on_demand(&missing, &declared, snapshot) {
            Ok(indexed) => indexed,
            Err(cause) => {
                let message =
                    format!("the index that this query needs cannot be built: {}", cause.message);
                return Err(self.refuse(&judged, Code::FailedPrecondition.because(message)));
            }
        };
        let is_over_a_list = has_a_list_column(&judged, &missing);
        // The first judgement stands if neither the snapshot nor the settings need to change.
        if Arc::ptr_eq(&indexed, snapshot) && !is_over_a_list {
            return Ok(judged);
        }

        let mut request = judged.request;
        if is_over_a_list {
            // The router reads the whole kind to see whether an undeclared index over a list could
            // be built. These have been built, so it is told that they are declared.
            request.settings.indexes = Some([&declared, &missing[..]].concat().into());
            request.settings.auto_index = false;
        }
        Ok(request.judge(Some(indexed)))
    }

    /// Builds those of `missing` that the workspace lacks.
    ///
    /// Returns the snapshot to read. That is the one just committed, if it has the same entities as
    /// `snapshot`. Otherwise it is `snapshot`, which builds an index for itself when it must.
    fn build_on_demand(
        &self,
        missing: &[Index],
        declared: &[Index],
        snapshot: &Arc<Snapshot>,
    ) -> Result<Arc<Snapshot>> {
        let latest = self.workspace.snapshot();
        if missing.iter().all(|index| is_among(index, latest.indexes())) {
            return Ok(snapshot.clone());
        }

        let mut state = self.state()?;
        let limits = self.options.profile.write_limits;
        let needed = [declared, missing].concat();
        stepping_aside(|| {
            self.write_making_room(&mut state, limits, &needed, |writer, _| {
                Ok(build(writer, missing)?)
            })
        })?;

        let built = &state.history.latest;
        // If this build is the only commit since `snapshot`, no entity has changed.
        let has_same_entities = built.commit_number() == snapshot.commit_number() + 1;
        Ok(if has_same_entities { built.clone() } else { snapshot.clone() })
    }

    /// Like [`Self::write`], but no index that was built on demand can make it fail.
    ///
    /// Every index counts towards an entity's limit of index entries. So a change that is refused
    /// is tried again without those indexes, apart from the `needed` ones. If it fails again, they
    /// come back with the rest of the transaction.
    pub(super) fn write_making_room<T>(
        &self,
        state: &mut ServiceState,
        limits: WriteLimits,
        needed: &[Index],
        mut change: impl FnMut(&mut Writer<'_>, &mut Journal) -> Result<T>,
    ) -> Result<T> {
        let refusal = match self.write(state, limits, &mut change) {
            Err(status) if status.code == Code::InvalidArgument => status,
            outcome => return outcome,
        };

        let built: Vec<Index> = state.history.latest.note(SERVER_BUILT)?;
        if built.iter().all(|index| is_among(index, needed)) {
            return Err(refusal);
        }
        self.write(state, limits, |writer, journal| {
            drop_built_except(writer, needed)?;
            change(writer, journal)
        })
    }
}

fn has_a_list_column(judged: &Judged, indexes: &[Index]) -> bool {
    let Some(view) = judged.view() else { return false };
    let mut columns = indexes.iter().flat_map(|index| &index.columns);
    columns.any(|column| view.kind.stats.is_list(&column.name))
}

/// Whether one of `others` has the same rows as `index`.
fn is_among(index: &Index, others: &[Index]) -> bool {
    others.iter().any(|other| {
        other.kind == index.kind
            && other.ancestor == index.ancestor
            && other.significant_columns() == index.significant_columns()
    })
}

/// Adds the indexes that the workspace lacks, and notes that they are a server's.
fn build(writer: &mut Writer<'_>, wanted: &[Index]) -> Result<(), StoreError> {
    let mut stored = writer.indexes().to_vec();
    let mut built: Vec<Index> = writer.note(SERVER_BUILT)?;
    // The user may have dropped some since.
    built.retain(|index| stored.contains(index));

    for index in wanted {
        if !is_among(index, &stored) {
            stored.push(index.clone());
            built.push(index.clone());
        }
    }
    writer.define(stored, writer.recipes().to_vec())?;
    writer.set_note(SERVER_BUILT, &built)
}

/// Drops the indexes that a server has built, but for those in `kept`. The user's own all stay.
fn drop_built_except(writer: &mut Writer<'_>, kept: &[Index]) -> Result<(), StoreError> {
    let mut built: Vec<Index> = writer.note(SERVER_BUILT)?;
    let dropped: Vec<Index> = built.extract_if(.., |index| !is_among(index, kept)).collect();

    let mut stored = writer.indexes().to_vec();
    stored.retain(|index| !dropped.contains(index));
    writer.define(stored, writer.recipes().to_vec())?;
    writer.set_note(SERVER_BUILT, &built)
}
