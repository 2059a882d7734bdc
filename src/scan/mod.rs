//! Finds the Datastore queries in an application's source, without running it.
//!
//! The method is abstract interpretation. Each function that may start a query is run on symbolic
//! values, and the queries that it builds are read off afterwards, once for each way that its
//! branches can go. A *site* is a call that starts a query, and the result is each site's shapes.
//!
//! | Stage | Modules | What it makes |
//! |---|---|---|
//! | Find the files | `files` | Source text, and a list of what was skipped |
//! | Parse | `readers`, `syntax`, `changes` | One syntax tree for every language |
//! | Index | `project` | Declarations by name, imports and the call graph |
//! | Choose what to run | `callers` | The entry functions |
//! | Interpret | `interpreter`, `symbolic`, `models` | Symbolic queries, with forks in them |
//! | Decode | `summaries`, `paths`, `decode` | A query for each use, on each path |
//! | Gather | `gather`, `shapes`, `comments`, `unindexed` | The `sites`, with their shapes |
//! | Write | `notation`, `workload` | Statements with optional clauses and choices |
//!
//! `libraries` has the tables of what each client library calls things, and `pasted` reads a few
//! lines of code in place of an application. Two libraries need more than a table, and have
//! `spring` and `gstore`. `unread` finds the libraries that are not read at all.
//!
//! No input makes a scan fail or run on. Every stage has limits, which count steps and never time,
//! so the result is the same on any machine. A site that could not be read in full has a [`Doubt`].

mod callers;
mod changes;
mod comments;
mod decode;
mod doubt;
mod files;
mod fingerprint;
mod gather;
mod gstore;
mod interpreter;
mod libraries;
mod models;
mod notation;
mod pasted;
mod paths;
mod project;
mod property_types;
mod readers;
mod shapes;
mod sites;
mod spring;
mod summaries;
mod symbolic;
mod syntax;
#[cfg(test)]
mod tests;
mod unindexed;
mod unread;
mod workload;

use std::io;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

pub use doubt::Doubt;
pub use files::{Skipped, starts_as_gql};
pub use fingerprint::fingerprint;
pub use gather::read_excerpt;
pub use pasted::read_typed;
pub use sites::Site;
pub use workload::{Codebase, read_paths};

use crate::formats::config::Exclusions;
use crate::formats::{FormatError, Place};
use crate::model::Progress;
use crate::query::BlindSpot;
use files::{FileListing, SkipReason, SourceFile};
use interpreter::AnalysisCache;
use project::{Project, SourceExtent};
use readers::{Grammar, ParsedFile};

/// Symbolic values are as deep as a function is long, and are walked by recursion. Only the pages
/// of the stack that are touched take memory.
const ANALYSIS_STACK_BYTES: usize = 256 << 20;
/// This is enough for [`readers::MAX_NESTING`], even in a build that is not optimised.
const READER_STACK_BYTES: usize = 32 << 20;

/// What was found in an application's source.
#[derive(Debug, Default)]
pub struct SourceScan {
    /// These are in the order of their files and lines.
    pub sites: Vec<Site>,
    pub skipped: Vec<Skipped>,
    /// How many source files were read.
    pub files: usize,
    pub index_files: Vec<PathBuf>,
    pub query_files: Vec<PathBuf>,
    /// The files that make queries with a library or in a language that cannot be read.
    pub unread: Vec<BlindSpot>,
}

type ParseResult<'s> = Result<ParsedFile<'s>, SkipReason>;

/// Whether a path is one that [`scan`] reads, which is a folder or a source file.
pub fn takes(path: &Path) -> bool {
    path.is_dir() || Grammar::of_file(path).is_some() || unread::looks_into(path)
}

/// Scans the paths as one application, so that a model in one serves a query in another.
pub fn scan(
    paths: &[PathBuf],
    exclusions: &Exclusions,
    progress: &Progress,
) -> Result<SourceScan, FormatError> {
    let mut listing = list_files(paths, exclusions)?;
    let file_count = listing.sources.len();
    let unread = unread::blind_spots(&listing);
    let declared_sites = spring::sites(&listing.sources);
    let gstore_models = gstore::share_models(&mut listing.sources);
    listing.drop_irrelevant_sources();
    let mut analysis = analyse(&listing.sources, SourceExtent::Application, progress)?;
    if let Some(models) = gstore_models {
        models.mark_unindexed(&mut analysis.sites);
    }
    if !declared_sites.is_empty() {
        analysis.sites.extend(declared_sites);
        analysis.sites.sort_by_key(|site| (PathBuf::from(&site.excerpt.file), site.excerpt.line));
    }

    let mut skipped = listing.skipped;
    skipped.extend(analysis.skipped);
    skipped.sort_by(|a, b| a.file.cmp(&b.file));

    let mut index_files = listing.index_files;
    if index_files.is_empty() {
        index_files = listing.fallback_index_files;
    }
    Ok(SourceScan {
        sites: analysis.sites,
        skipped,
        files: file_count,
        index_files,
        query_files: listing.query_files,
        unread,
    })
}

fn list_files(paths: &[PathBuf], exclusions: &Exclusions) -> Result<FileListing, FormatError> {
    let mut listing = FileListing::default();
    for path in paths {
        // A path that does not exist is reported as that, and not as being of the wrong sort.
        path.metadata().map_err(|error| FormatError::from(error).in_file(path.display()))?;
        if !takes(path) {
            let cause =
                "expected a folder, or a file of Python, Go, Java, JavaScript or TypeScript";
            return Err(Place::File.fault(cause).in_file(path.display()));
        }
        listing.add(path, exclusions);
    }
    listing.keep_imported_modules_as_production();
    Ok(listing)
}

/// Parses the files and finds their sites. It works on a thread of its own, for the large stack.
fn analyse(
    files: &[SourceFile],
    extent: SourceExtent,
    progress: &Progress,
) -> io::Result<SourceScan> {
    std::thread::scope(|scope| {
        let builder = std::thread::Builder::new().stack_size(ANALYSIS_STACK_BYTES);
        let analysis = builder.spawn_scoped(scope, || {
            let parsed = parse_all(files, progress)?;
            Ok(find_sites(files, &parsed, extent))
        })?;
        analysis.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// Parses the files in parallel. The results are in the order of the files.
fn parse_all<'s>(files: &'s [SourceFile], progress: &Progress) -> io::Result<Vec<ParseResult<'s>>> {
    progress.begin("Reading the source", files.len() as u64);
    let builder = rayon::ThreadPoolBuilder::new().stack_size(READER_STACK_BYTES);
    let pool = builder.build().map_err(io::Error::other)?;
    pool.install(|| files.par_iter().map(|file| parse_one(file, progress)).collect())
}

/// Fails only if the user has cancelled the scan.
fn parse_one<'s>(file: &'s SourceFile, progress: &Progress) -> io::Result<ParseResult<'s>> {
    progress.advance(1).map_err(io::Error::other)?;
    Ok(file.grammar.read(&file.text, file.gstore_models.as_deref()))
}

fn find_sites(
    files: &[SourceFile],
    parsed: &[ParseResult<'_>],
    extent: SourceExtent,
) -> SourceScan {
    let mut project = Project::new(extent);
    let mut skipped = Vec::new();
    for (file, result) in files.iter().zip(parsed) {
        match result {
            Ok(ParsedFile { module, damage }) => {
                project.add(file, module);
                if let Some(damage) = damage {
                    let why = SkipReason::SyntaxError(damage.line);
                    skipped.push(file.skipped_in_part(why, &damage.text));
                }
            }
            Err(why) => skipped.push(file.skipped(why.clone())),
        }
    }

    let mut cache = AnalysisCache::default();
    let summaries = callers::summarise_project(&project, &mut cache);
    let sites = gather::gather_sites(&project, &mut cache, &summaries);
    SourceScan { sites, skipped, ..SourceScan::default() }
}
