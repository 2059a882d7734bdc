//! The findings and blind spots that an application's team has accepted, and where that is recorded.

use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::formats::accepted::{self, ACCEPTED_FILE, AcceptedCounts, AcceptedKey};
use crate::formats::config::Config;
use crate::formats::output::Outputs;
use crate::formats::read_text;
use crate::model::text::joined;

#[derive(Clone, Default)]
pub struct AcceptedFindings {
    /// The file that records them, or that would.
    pub path: PathBuf,
    pub counts: AcceptedCounts,
    /// The canonical folder of that file. Entries name their own files from here, so that they mean
    /// the same wherever a command is run.
    folder: PathBuf,
    /// The files and folders that the application was read from, named as entries name theirs.
    read_paths: Vec<String>,
}

impl AcceptedFindings {
    /// Reads the file that was found with the settings, if there is one. `paths` are those that
    /// the application is read from.
    pub(super) fn read(config: &Config, paths: &[PathBuf]) -> Result<Self> {
        let mut counts = AcceptedCounts::new();
        if let Some(path) = &config.accepted {
            let parsed = accepted::parse(&read_text(path)?);
            counts = parsed.map_err(|error| error.in_file(path.display()))?;
        }

        let current = Path::new(".").canonicalize().unwrap_or_default();
        let beside = config.accepted.as_ref().or(config.path.as_ref());
        let folder = match beside.and_then(|file| file.parent()) {
            Some(folder) => current.join(folder),
            None => common_folder(paths).unwrap_or_else(|| current.clone()),
        };
        let path = folder.strip_prefix(&current).unwrap_or(&folder).join(ACCEPTED_FILE);

        let mut findings = Self { path, counts, folder, read_paths: Vec::new() };
        findings.read_paths = paths.iter().map(|path| findings.name_of(path)).collect();
        Ok(findings)
    }

    /// What an entry calls a file. A name that is no file's, such as `--query`, stays as it is.
    pub fn name_of(&self, file: &Path) -> String {
        let whole = file.canonicalize().unwrap_or_default();
        match whole.strip_prefix(&self.folder) {
            Ok(inner) => joined(inner.iter().map(|part| part.display()), "/"),
            Err(_) => file.display().to_string(),
        }
    }

    /// Whether the entry's file was looked at. If not, nothing is known of whether it still occurs.
    pub fn covers(&self, key: &AcceptedKey) -> bool {
        // Only a run of the server sees the traffic, and any one run may see just a part of it.
        key.file != crate::traffic::TRAFFIC_ORIGIN
            && self.read_paths.iter().any(|path| Path::new(&key.file).starts_with(path))
    }

    /// Adds to `outputs` an edit that makes the file hold exactly `counts`.
    pub fn record(&mut self, counts: AcceptedCounts, outputs: &mut Outputs) -> Result<()> {
        // An application with nothing to accept needs no file.
        if !counts.is_empty() || self.path.exists() {
            outputs.edit(&self.path, |old| accepted::rewritten(old, &counts))?;
        }
        self.counts = counts;
        Ok(())
    }
}

/// The innermost folder that holds all of the paths. A folder holds itself.
fn common_folder(paths: &[PathBuf]) -> Option<PathBuf> {
    let whole: Vec<_> = paths.iter().filter_map(|path| path.canonicalize().ok()).collect();
    let mut folders = whole.first()?.ancestors().filter(|path| path.is_dir());
    folders.find(|folder| whole.iter().all(|path| path.starts_with(folder))).map(Path::to_owned)
}
