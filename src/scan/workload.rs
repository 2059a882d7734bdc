//! Reads source and query files into one workload. Each site gives its statements, and whatever
//! was not read in full gives a blind spot.

use std::path::PathBuf;

use foldhash::HashMap;

use super::decode::UNKNOWN_KIND;
use super::{Doubt, Site, Skipped, SourceScan, scan, takes};
use crate::formats::config::Exclusions;
use crate::formats::{FormatError, Input, workload};
use crate::model::{Progress, unique};
use crate::query::{
    BlindCause, BlindSpot, Certainty, Defaults, Reach, Shape, Source, Statement, Template, Workload,
};

/// What was read from an application's paths.
#[derive(Clone, Debug, Default)]
pub struct Codebase {
    pub workload: Workload,
    /// The index files that were found in its folders.
    pub index_files: Vec<PathBuf>,
    pub skipped: Vec<Skipped>,
    /// How many source files were read. This is `None` if no path named source.
    pub source_files: Option<usize>,
    /// The sites in tests are not in the workload, since production does not run them.
    pub sites_in_tests: usize,
}

/// Each path is a file of queries, a source file or a folder.
pub fn read_paths(
    paths: &[PathBuf],
    exclusions: &Exclusions,
    defaults: &Defaults,
    progress: &Progress,
) -> Result<Codebase, FormatError> {
    let (sources, mut query_files): (Vec<_>, Vec<_>) =
        paths.iter().cloned().partition(|path| takes(path));

    let mut codebase = Codebase::default();
    if !sources.is_empty() {
        let scan = scan(&sources, exclusions, progress)?;
        query_files.extend(scan.query_files.iter().cloned());
        codebase = Codebase {
            workload: scan.workload(defaults),
            source_files: Some(scan.files),
            sites_in_tests: scan.sites.iter().filter(|site| site.is_test).count(),
            index_files: scan.index_files,
            skipped: scan.skipped,
        };
    }

    for file in query_files {
        codebase.workload.extend(workload::read(&Input::at(&file)?, defaults)?);
    }
    Ok(codebase)
}

impl SourceScan {
    /// The statements that production runs, and the places where it may run others.
    pub fn workload(&self, defaults: &Defaults) -> Workload {
        let mut workload = Workload::default();
        for site in self.sites.iter().filter(|site| !site.is_test) {
            workload.statements.extend(statements(site, defaults));
            workload.unresolved.extend(blind_spot_of_site(site));
            workload.add_models(&site.models);
        }
        for skipped in self.skipped.iter().filter(|skipped| skipped.may_have_queries) {
            workload.unresolved.push(blind_spot_of_file(skipped));
        }
        workload.unresolved.extend(self.unread.iter().cloned());
        workload
    }
}

fn statements(site: &Site, defaults: &Defaults) -> Vec<Statement> {
    // A statement's shapes are the site's, but in another order, so each is looked up by its parts.
    let reaches: HashMap<_, _> =
        site.shapes.iter().map(|shape| (shape.query.shape_parts(), &shape.reach)).collect();

    let mut statements = Vec::new();
    for mut tree in site.production_trees() {
        tree.move_to(&defaults.partition);
        let template = Template::from(tree);
        let source = Source {
            excerpt: site.excerpt.clone(),
            reaches: template.shapes.iter().map(|shape| reach_of(shape, &reaches)).collect(),
            is_resolved: site.doubts.is_empty(),
            unindexed: site.unindexed.clone(),
        };
        statements.push(Statement {
            line: site.excerpt.line.into(),
            is_split: site.is_split,
            source: Some(source),
            ..Statement::new(&site.excerpt.file, template)
        });
    }
    statements
}

/// How the code comes to run a shape. One that is not among the site's own counts as partial.
fn reach_of(shape: &Shape, reaches: &HashMap<Vec<String>, &Reach>) -> Reach {
    if let Ok(query) = &shape.written.query
        && let Some(reach) = reaches.get(&query.shape_parts())
    {
        return (*reach).clone();
    }
    Reach::new(Certainty::Partial)
}

/// Returns `None` for a resolved site. What is known of any other limits the indexes it could use.
fn blind_spot_of_site(site: &Site) -> Option<BlindSpot> {
    let reason = site.unresolved()?;
    let is_refused =
        site.doubts.iter().any(|doubt| matches!(doubt, Doubt::BadGql(_) | Doubt::Dialect(_)));
    Some(BlindSpot {
        file: site.excerpt.file.clone(),
        line: site.excerpt.line,
        kinds: known_kinds(site),
        properties: known_properties(site),
        reason,
        is_refused,
        cause: BlindCause::Unresolved,
        code: site.excerpt.own_line().trim().to_owned(),
    })
}

/// The kinds that a site queries, or `None` if it could be any.
fn known_kinds(site: &Site) -> Option<Vec<String>> {
    let kinds = site.kinds();
    if kinds.contains(&UNKNOWN_KIND) || site.doubts.contains(&Doubt::Kind) {
        return None;
    }
    Some(kinds.into_iter().map(str::to_owned).collect())
}

/// The properties that a site names. They are all known only if nothing but its kind is in doubt.
fn known_properties(site: &Site) -> Option<Vec<String>> {
    if site.doubts != [Doubt::Kind] {
        return None;
    }
    let mentions = site.shapes.iter().flat_map(|shape| shape.query.mentions());
    Some(unique(mentions.map(|(name, _)| name.to_owned())))
}

fn blind_spot_of_file(skipped: &Skipped) -> BlindSpot {
    BlindSpot::of_file(&skipped.file, BlindCause::Unresolved, &skipped.why)
}
