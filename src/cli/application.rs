//! What the subcommands that audit an application share.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};

use super::output::tell;
use super::progress::with_bar;
use crate::application::{Application, ApplicationParts, IndexOrigin, Setup, read_index_file};
use crate::error::Result;
use crate::formats::index_file::IndexFile;
use crate::present::{self, Tone};

/// More warnings than this about one index file would bury the command's own output.
const SHOWN_FLAWS: usize = 5;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum FindingFormat {
    /// Compiler-style diagnostics
    Text,
    /// One object on each line
    Json,
    /// Annotations for GitHub Actions
    Github,
}

#[derive(Args)]
#[group(required = true, multiple = true)]
pub struct StatementFlags {
    /// Source files and folders, files of GQL statements ended by ;, or runQuery bodies in JSON Lines
    pub files: Vec<PathBuf>,
    /// A query to take as well, or instead: GQL, builder code or a REST body
    #[arg(long, short, value_name = "GQL")]
    pub query: Vec<String>,
}

impl StatementFlags {
    pub fn parts(&self) -> ApplicationParts<'_> {
        ApplicationParts { paths: &self.files, typed: &self.query, ..ApplicationParts::default() }
    }
}

/// Reads an application, and says which index file it took if no flag named one.
pub fn read_application(parts: ApplicationParts<'_>, setup: Setup) -> Result<Application> {
    let application = with_bar(|progress| Application::read(parts, setup, progress))?;
    if let IndexOrigin::Found(path) = &application.indexes.origin {
        tell([present::audit::using_indexes(path)]);
    }
    Ok(application)
}

/// Reads an index file for a command that does not audit it.
pub fn read_indexes(path: &Path, setup: &Setup) -> Result<IndexFile> {
    let file = read_index_file(path, &setup.defaults.partition)?;
    warn_of_flaws(path, &file);
    Ok(file)
}

/// Warns of what dslens read past, and a deploy would not.
pub fn warn_of_flaws(path: &Path, file: &IndexFile) {
    for (line, flaw) in file.flaws.iter().take(SHOWN_FLAWS) {
        let message = present::index_faults::flaw(flaw);
        tell([Tone::Warn.line(format!("{}:{line}: {message}", path.display()))]);
    }
}
