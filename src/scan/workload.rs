//! Query files and source, read into one workload.

use std::path::PathBuf;

use foldhash::HashMap;

use super::decode::UNKNOWN_KIND;
use super::{Doubt, Scan, Site, Skipped, scan, takes};
use crate::formats::{FormatError, Input, workload};
use crate::model::{Progress, unique};
use crate::query::{
    BlindSpot, Certainty, Defaults, Reach, Shape, Source, Statement, Template, Workload,
};

#[derive(Clone, Debug, Default)]
pub struct Codebase {
    pub workload: Workload,
    /// Those in its folders.
    pub index_files: Vec<PathBuf>,
    pub skipped: Vec<Skipped>,
    /// `None` if no source was named.
    pub source_files: Option<usize>,
    /// They are not in the workload, since production does not run them.
    pub sites_in_tests: usize,
}

/// Each path is a file of queries, a source file or a folder.
pub fn read_paths(
    paths: &[PathBuf],
    defaults: &Defaults,
    progress: &Progress,
) -> Result<Codebase, FormatError> {
    let (sources, mut query_files): (Vec<_>, Vec<_>) =
        paths.iter().cloned().partition(|path| takes(path));
    let mut application = Codebase::default();
    if !sources.is_empty() {
        let scan = scan(&sources, progress)?;
        query_files.extend(scan.query_files.iter().cloned());
        application = Codebase {
            workload: scan.workload(defaults),
            source_files: Some(scan.files),
            sites_in_tests: scan.sites.iter().filter(|site| site.is_test).count(),
            index_files: scan.index_files,
            skipped: scan.skipped,
        };
    }
    for file in query_files {
        application.workload.extend(workload::read(&Input::at(&file)?, defaults)?);
    }
    Ok(application)
}

impl Scan {
    /// What production runs.
    pub fn workload(&self, defaults: &Defaults) -> Workload {
        let mut workload = Workload::default();
        for site in self.sites.iter().filter(|site| !site.is_test) {
            workload.statements.extend(statements(site, defaults));
            workload.unresolved.extend(unresolved(site));
        }
        for Skipped { file, why, .. } in self.skipped.iter().filter(|it| it.may_have_queries) {
            let reason = why.to_string();
            workload.unresolved.push(BlindSpot {
                file: file.clone(),
                line: 0,
                kinds: None,
                properties: None,
                is_refused: false,
                reason,
            });
        }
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

fn reach_of(shape: &Shape, reaches: &HashMap<Vec<String>, &Reach>) -> Reach {
    if let Ok(query) = &shape.written.query
        && let Some(reach) = reaches.get(&query.shape_parts())
    {
        return (*reach).clone();
    }
    Reach { standing: Certainty::Partial, caller: None }
}

fn unresolved(site: &Site) -> Option<BlindSpot> {
    let kinds =
        unique(site.shapes.iter().map(|it| it.query.kind_name().unwrap_or_default().to_owned()));
    let is_open =
        kinds.iter().any(|kind| kind == UNKNOWN_KIND) || site.doubts.contains(&Doubt::Kind);
    let named = site.shapes.iter().flat_map(|it| it.query.mentions());
    Some(BlindSpot {
        reason: site.unresolved()?,
        file: site.excerpt.file.clone(),
        line: site.excerpt.line,
        is_refused: site.doubts.iter().any(|it| matches!(it, Doubt::BadGql(_) | Doubt::Dialect(_))),
        kinds: (!is_open).then_some(kinds),
        properties: (site.doubts == [Doubt::Kind])
            .then(|| unique(named.map(|(name, _)| name.to_owned()))),
    })
}
