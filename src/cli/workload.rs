//! What the subcommands over files of queries share.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};

use super::flags::read_indexes;
use crate::error::Result;
use crate::formats::{Input, Place, workload};
use crate::model::Index;
use crate::model::text::printable;
use crate::query::{Defaults, Statement, Template, Workload};
use crate::rules::Severity;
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
    /// Files of GQL statements ended by ;, or of runQuery bodies in JSON Lines
    pub files: Vec<PathBuf>,
    /// A query to take as well, or instead
    #[arg(long, short, value_name = "GQL")]
    pub query: Vec<String>,
}

pub fn read_workload(files: &[PathBuf], typed: &[String], defaults: &Defaults) -> Result<Workload> {
    let statements =
        typed.iter().map(|gql| Statement::new("--query", Template::parse(gql, defaults))).collect();
    let mut all = Workload { statements, ..Workload::default() };
    for file in files {
        all.extend(workload::read(&Input::at(file)?, defaults)?);
    }
    Ok(all)
}

/// From the file if one is named, else from the workspace, else none.
pub fn declared(file: Option<&Path>, workspace: Option<&Workspace>) -> Result<Vec<Index>> {
    let stored =
        || workspace.map(|workspace| workspace.snapshot().indexes().to_vec()).unwrap_or_default();
    Ok(file.map(read_indexes).transpose()?.map_or_else(stored, |file| file.indexes))
}

/// A workflow command. Its properties and its message each have their own escapes.
pub fn annotation(
    severity: Severity,
    file: &str,
    place: Place,
    rule: &str,
    message: &str,
) -> String {
    let data = |text: &str| {
        crate::model::text::joined(text.replace('%', "%25").lines().map(printable), "%0A")
    };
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
