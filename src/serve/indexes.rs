//! Which composite indexes the server has: those of a file, or whatever queries need.

use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use super::service::{Options, Service, lock};
use super::status::{Code, Result};
use crate::engine::{Judged, Request, Settings, Verdict};
use crate::formats::Input;
use crate::formats::index_file::IndexFile;
use crate::model::{Index, Progress, WriteLimits, time};
use crate::query::Written;
use crate::store::Snapshot;
use crate::workspace::{Change, Saving, Workspace};

/// The note that lists the workspace's indexes which a server has built, and may drop again.
const BUILT: &str = "served indexes";

/// The index file as it was last read.
#[derive(Default)]
pub struct Declared {
    indexes: Option<Arc<[Index]>>,
    seen: Option<(SystemTime, u64)>,
}

impl Declared {
    pub fn start(workspace: &Workspace, options: &Options) -> crate::error::Result<Self> {
        let mut declared = Self::default();
        declared.follow(workspace, options)?;
        Ok(declared)
    }

    pub fn by_the_user(&self, snapshot: &Snapshot) -> crate::error::Result<Vec<Index>> {
        let built: Vec<Index> = snapshot.note(BUILT)?;
        let stored = snapshot.indexes().iter().filter(|it| !built.contains(it));
        Ok(self.indexes.as_deref().map_or_else(|| stored.cloned().collect(), <[_]>::to_vec))
    }

    /// Builds what an edit has added, and drops what it has removed. Says whether there was an edit.
    fn follow(&mut self, workspace: &Workspace, options: &Options) -> crate::error::Result<bool> {
        let Some(path) = &options.indexes else { return Ok(false) };
        let seen = stamp(path);
        if seen.is_some() && seen == self.seen {
            return Ok(false);
        }
        let new = IndexFile::read(&Input::at(path)?)?.indexes;
        let built: Vec<Index> = workspace.snapshot().note(BUILT)?;
        let (kept, dropped): (Vec<_>, Vec<_>) = built.into_iter().partition(|it| new.contains(it));
        if !dropped.is_empty() {
            workspace
                .undeclare(&Progress::default(), |all, _| all.retain(|it| !dropped.contains(it)))?;
            note_built(workspace, &kept)?;
        }
        build(workspace, options, new.clone())?;
        *self = Self { indexes: Some(new.into()), seen };
        Ok(true)
    }
}

fn stamp(path: &Path) -> Option<(SystemTime, u64)> {
    path.metadata().and_then(|it| Ok((it.modified()?, it.len()))).ok()
}

fn build(
    workspace: &Workspace,
    options: &Options,
    indexes: Vec<Index>,
) -> crate::error::Result<()> {
    let saving = Saving { limits: options.profile.write_limits, now: time::now() };
    let before = workspace.snapshot();
    workspace.apply(Change::Build(indexes), saving, &Progress::default())?;
    let (after, mut built) = (workspace.snapshot(), before.note::<Vec<Index>>(BUILT)?);
    built.extend(after.indexes().iter().filter(|it| !before.indexes().contains(it)).cloned());
    note_built(workspace, &built)
}

fn note_built(workspace: &Workspace, built: &[Index]) -> crate::error::Result<()> {
    workspace.transact(WriteLimits::TODAY, &Progress::default(), |writer| {
        Ok(writer.set_note(BUILT, &built)?)
    })
}

impl Service {
    /// With no rewriting, and with the index file as it is now.
    pub(super) fn request(&self, written: Written) -> Result<Request> {
        let mut declared = lock(&self.declared);
        if declared
            .follow(&self.workspace, &self.options)
            .map_err(|it| Code::FailedPrecondition.because(it))?
        {
            self.traffic().declared = declared.indexes.iter().flat_map(|it| it.to_vec()).collect();
        }
        let settings = Settings {
            rewrite: false,
            guesses_databases: false,
            indexes: declared.indexes.clone(),
            ..Settings::under(self.options.profile)
        };
        Ok(Request { written, settings })
    }

    /// Without an index file, first builds what the query lacks.
    pub(super) fn judge(&self, request: Request, snapshot: &Arc<Snapshot>) -> Result<Judged> {
        let judged = request.judge(Some(snapshot.clone()));
        if judged.verdict() != Verdict::NeedsIndex || self.options.indexes.is_some() {
            return Ok(judged);
        }
        let missing = judged.missing_indexes();
        self.traffic().missing.extend(missing.iter().cloned());
        build(&self.workspace, &self.options, missing).map_err(|cause| {
            let message = format!("the index that this query needs cannot be built: {cause}");
            self.refuse(&judged, Code::FailedPrecondition.because(message))
        })?;
        // This read's snapshot is from before, and builds the same index for itself.
        let mut request = judged.request;
        request.settings.auto_index = true;
        Ok(request.judge(Some(snapshot.clone())))
    }
}
