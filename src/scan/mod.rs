//! Finds the Datastore queries in an application's source, without running it.
//!
//! ```text
//! files → readers → form → follow → term → world, decode → shapes → sites → notation
//! ```
//!
//! Each language is read into one form. `follow` runs that on unknown values, with the tables in
//! `libraries`, and gives each query as a term with its branches still in it. `decode` reads a
//! query off that term for each way that the branches can go.

mod clauses;
mod comments;
mod decode;
mod doubt;
mod files;
mod findings;
mod follow;
mod form;
mod libraries;
mod models;
mod notation;
mod pasted;
mod project;
mod readers;
mod shapes;
mod sites;
mod term;
#[cfg(test)]
mod tests;
mod workload;
mod world;

use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

pub use doubt::Doubt;
pub use files::{Skipped, starts_as_gql};
pub use pasted::read_typed;
pub use sites::Site;
pub use workload::{Codebase, read_paths};

use crate::formats::{FormatError, Place};
use crate::model::Progress;
use files::{Listing, SourceFile, Unread};
use models::Model;
use project::{ClassId, FunctionId, Project};
use readers::{Grammar, Parsed};

/// Terms are as deep as a function is long, and are walked by recursion. Only the pages that are
/// touched take memory.
const ANALYSIS_STACK_BYTES: usize = 256 << 20;
/// Enough for [`readers::MAX_NESTING`], without optimisation too.
const READER_STACK_BYTES: usize = 32 << 20;

#[derive(Debug, Default)]
pub struct Scan {
    pub sites: Vec<Site>,
    pub skipped: Vec<Skipped>,
    /// How many were read.
    pub files: usize,
    pub index_files: Vec<PathBuf>,
    pub query_files: Vec<PathBuf>,
}

/// What is kept from one function's analysis to the next.
#[derive(Default)]
struct Memory {
    lineages: HashMap<ClassId, Rc<Lineage>>,
    models: HashMap<ClassId, Option<Rc<Model>>>,
    /// The functions that may start a query, and those whose callers are being run.
    seeds: HashSet<FunctionId>,
    wanted: HashSet<FunctionId>,
}

#[derive(Clone)]
struct Lineage {
    /// The class and those that it derives from, nearest first.
    classes: Vec<ClassId>,
    /// The bases that are not in the source.
    outside: Vec<String>,
}

/// Whether [`scan`] is what reads this path.
pub fn takes(path: &Path) -> bool {
    path.is_dir() || Grammar::of_file(path).is_some()
}

/// The paths are one application, so a model in one serves a query in another.
pub fn scan(paths: &[PathBuf], progress: &Progress) -> Result<Scan, FormatError> {
    let mut listing = Listing::default();
    for path in paths {
        path.metadata().map_err(|error| FormatError::from(error).in_file(path.display()))?;
        if !takes(path) {
            let cause =
                "expected a folder, or a file of Python, Go, Java, JavaScript or TypeScript";
            return Err(Place::File.fault(cause).in_file(path.display()));
        }
        listing.add(path);
    }
    let files = listing.sources.len();
    listing.drop_needless();
    let Listing { sources, mut skipped, index_files, other_index_files, query_files, .. } = listing;
    let index_files = if index_files.is_empty() { other_index_files } else { index_files };
    let scan = analyse(&sources, false, progress)?;
    skipped.extend(scan.skipped);
    skipped.sort_by(|a, b| a.file.cmp(&b.file));
    Ok(Scan { skipped, files, index_files, query_files, ..scan })
}

fn analyse(files: &[SourceFile], is_fragment: bool, progress: &Progress) -> io::Result<Scan> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(ANALYSIS_STACK_BYTES);
        let analysis = thread.spawn_scoped(scope, || {
            let parsed = parse_all(files, progress)?;
            Ok(find_sites(files, &parsed, is_fragment))
        })?;
        analysis.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn parse_all<'s>(
    files: &'s [SourceFile],
    progress: &Progress,
) -> io::Result<Vec<Result<Parsed<'s>, Unread>>> {
    progress.begin("Reading the source", files.len() as u64);
    let pool = rayon::ThreadPoolBuilder::new().stack_size(READER_STACK_BYTES).build();
    let parse = |file: &'s SourceFile| {
        progress.advance(1).map_err(io::Error::other)?;
        Ok(file.grammar.read(&file.text))
    };
    pool.map_err(io::Error::other)?.install(|| files.par_iter().map(parse).collect())
}

fn find_sites(
    files: &[SourceFile],
    parsed: &[Result<Parsed<'_>, Unread>],
    is_fragment: bool,
) -> Scan {
    let (mut modules, mut skipped) = (Vec::new(), Vec::new());
    for (file, parsed) in files.iter().zip(parsed) {
        match parsed {
            Ok(parsed) => {
                if let Some((line, damaged)) = &parsed.syntax_error {
                    skipped.push(file.skipped_in_part(Unread::SyntaxError(*line), damaged));
                }
                modules.push((file, &parsed.module));
            }
            Err(why) => skipped.push(file.skipped(why.clone())),
        }
    }
    let (mut project, mut memory) = (Project::new(modules), Memory::default());
    project.is_fragment = is_fragment;
    let results = findings::find(&project, &mut memory);
    let sites = sites::gather(&project, &mut memory, &results);
    Scan { sites, skipped, ..Scan::default() }
}
