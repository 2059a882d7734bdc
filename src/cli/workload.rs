//! What the subcommands over files of queries share.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};

use super::flags::read_indexes;
use super::output::tell;
use super::progress::with_bar;
use crate::error::{ErrorKind, Result};
use crate::formats::Place;
use crate::formats::index_file::IndexFile;
use crate::model::Index;
use crate::model::text::{joined, printable};
use crate::present::{Line, Tone, source};
use crate::query::{Defaults, Workload};
use crate::rules::Severity;
use crate::scan::{self, Codebase};
use crate::workspace::Workspace;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    /// Compiler-style diagnostics
    Text,
    /// One object on each line
    Json,
    /// Annotations for GitHub Actions
    Github,
}

#[derive(Args)]
#[group(required = true, multiple = true)]
pub struct Queries {
    /// Source files and folders, files of GQL statements ended by ;, or runQuery bodies in JSON Lines
    pub files: Vec<PathBuf>,
    /// A query to take as well, or instead: GQL, builder code or a REST body
    #[arg(long, short, value_name = "GQL")]
    pub query: Vec<String>,
}

pub fn read_application(
    files: &[PathBuf],
    typed: &[String],
    defaults: &Defaults,
) -> Result<Codebase> {
    let mut all = Workload::default();
    for text in typed {
        all.extend(scan::read_typed("--query", text, defaults)?);
    }
    let application = with_bar(|progress| scan::read_paths(files, defaults, progress))?;
    all.extend(application.workload);
    Ok(Codebase { workload: all, ..application })
}

/// Says what it may lack.
pub fn read_workload(files: &[PathBuf], typed: &[String], defaults: &Defaults) -> Result<Workload> {
    let application = read_application(files, typed, defaults)?;
    tell(source::notes(&application));
    Ok(application.workload)
}

/// The one that is named, or else the only one in the application's folders.
pub fn index_file_of(named: Option<&Path>, application: &Codebase) -> Result<Option<PathBuf>> {
    match (named, &application.index_files[..]) {
        (Some(file), _) => Ok(Some(file.to_owned())),
        (None, []) => Ok(None),
        (None, [only]) => {
            tell([Tone::Dim.line(format!("using the indexes in {}", only.display()))]);
            Ok(Some(only.clone()))
        }
        (None, several) => Err(ErrorKind::Usage.because(format!(
            "there are {} index files here; choose one with --indexes, or name one application's folder:\n  {}",
            several.len(),
            joined(several.iter().map(|file| file.display()), "\n  ")
        ))),
    }
}

/// From the file if one is named, else from the workspace, else none.
pub fn index_file(file: Option<&Path>, workspace: Option<&Workspace>) -> Result<IndexFile> {
    let stored = workspace.map(|workspace| workspace.snapshot().indexes().to_vec());
    file.map_or(
        Ok(IndexFile { indexes: stored.unwrap_or_default(), ..IndexFile::default() }),
        read_indexes,
    )
}

pub fn declared(file: Option<&Path>, workspace: Option<&Workspace>) -> Result<Vec<Index>> {
    Ok(index_file(file, workspace)?.indexes)
}

pub fn fault_line(
    severity: Severity,
    file: &str,
    line: Option<u64>,
    rule: &str,
    message: &str,
) -> Line {
    let place = line.map(|line| format!(":{line}")).unwrap_or_default();
    Tone::of(severity).0.line(format!("{file}{place}: {}[{rule}]: {message}", severity.name()))
}

/// A workflow command. Its properties and its message each have their own escapes.
pub fn annotation(
    severity: Severity,
    file: &str,
    place: Place,
    rule: &str,
    message: &str,
) -> String {
    let data = |text: &str| joined(text.replace('%', "%25").lines().map(printable), "%0A");
    let position = match place {
        Place::At(line, column) => format!(",line={line},col={column}"),
        Place::Line(line) => format!(",line={line}"),
        _ => String::new(),
    };
    let level = if severity == Severity::Note { "notice" } else { severity.name() };
    format!(
        "::{level} file={}{position},title={rule}::{}",
        data(file).replace(':', "%3A").replace(',', "%2C"),
        data(message)
    )
}
