//! Which of a workload's shapes will fail, and which only may.

use std::sync::Arc;

use foldhash::HashSet;

use crate::engine::{Judged, Settings};
use crate::model::Index;
use crate::query::{Certainty, Query, Reach, Source, Statement, Workload, Written};
use crate::rules::{Diagnostic, LateDiagnostic, Severity};
use crate::store::Snapshot;

pub struct Checker {
    pub settings: Settings,
    pub snapshot: Option<Arc<Snapshot>>,
    /// Whether a shape that the code may never run fails too.
    pub is_strict: bool,
}

pub struct Checked {
    pub judged: Judged,
    /// If it was read from source.
    pub reach: Option<Reach>,
    /// Its errors are warnings, since the code may never run it.
    pub is_excused: bool,
}

impl Checked {
    pub fn has_errors(&self) -> bool {
        self.judged.diagnostics.iter().any(Diagnostic::is_error)
    }

    pub fn fails(&self) -> bool {
        self.has_errors() && !self.is_excused
    }

    pub fn severity_of(&self, diagnostic: &Diagnostic) -> Severity {
        diagnostic.rule.severity.max(if self.is_excused {
            Severity::Warning
        } else {
            Severity::Error
        })
    }
}

impl Checker {
    /// `site` is as [`Workload::by_site`] gives it. From source, the surest and simplest come first.
    pub fn check(&self, site: &[Statement]) -> Vec<Checked> {
        let mut all = Vec::new();
        for statement in site {
            for (at, shape) in statement.template.shapes.iter().enumerate() {
                let sent = statement.sent(&shape.written).into_iter();
                all.extend(sent.map(|written| match &statement.source {
                    Some(source) => self.check_found(written, &source.reaches[at], source),
                    None => Checked { judged: self.judge(written), reach: None, is_excused: false },
                }));
            }
        }
        if let Some(source) = site.first().and_then(|it| it.source.as_ref()) {
            all.sort_by_key(|it| {
                (
                    it.reach.as_ref().map(|reach| reach.standing),
                    it.judged.request.written.text.len(),
                )
            });
            if source.is_resolved {
                blame_hopeless_parts(&mut all);
            }
        }
        all
    }

    /// Each shape is shown alone, since no file has the statement's text.
    fn check_found(&self, written: Written, reach: &Reach, source: &Source) -> Checked {
        let mut judged = self.judge(written.query.clone().map_or(written, Written::from));
        let unindexed = judged.query().map(|query| on_unindexed(query, source));
        judged.note(unindexed.unwrap_or_default());
        let is_excused = !self.is_strict && reach.standing != Certainty::Certain;
        Checked { judged, reach: Some(reach.clone()), is_excused }
    }

    fn judge(&self, written: Written) -> Judged {
        self.settings.request(written).judge(self.snapshot.clone())
    }

    /// Declares the indexes that failing shapes lack, and returns them. One may serve later shapes.
    pub fn declare_missing(&mut self, workload: &Workload) -> Vec<Index> {
        let mut added = Vec::new();
        for site in workload.by_site() {
            for checked in self.check(site).into_iter().filter(Checked::fails) {
                let missing = self.judge(checked.judged.request.written).missing_indexes();
                let known = self.settings.indexes.iter().flat_map(|all| all.iter());
                self.settings.indexes = Some(known.chain(&missing).cloned().collect());
                added.extend(missing);
            }
        }
        added
    }
}

fn on_unindexed(query: &Query, source: &Source) -> Vec<Diagnostic> {
    let of_kind = source.unindexed.iter().filter(|it| Some(&*it.kind) == query.kind_name());
    let mention = |property: &str| query.mentions().find(|(name, _)| *name == property);
    of_kind
        .filter_map(|it| Some(LateDiagnostic::Unindexed(it).at(mention(&it.property)?.1)))
        .collect()
}

/// If every shape with some clause has errors, the branch that adds it fails whatever else is taken.
/// The first such shape then stands for them.
fn blame_hopeless_parts(shapes: &mut [Checked]) {
    let parts: Vec<_> = shapes
        .iter()
        .map(|it| it.judged.query().map(Query::shape_parts).unwrap_or_default())
        .collect();
    let is_in_doubt = |it: &Checked| {
        it.has_errors()
            && it.is_excused
            && it.reach.as_ref().is_some_and(|it| it.standing == Certainty::Combination)
    };
    let mut settled: HashSet<_> = shapes
        .iter()
        .zip(&parts)
        .filter(|(it, _)| !is_in_doubt(it))
        .flat_map(|(_, own)| own)
        .collect();
    for (shape, own) in shapes.iter_mut().zip(&parts) {
        if own.iter().any(|part| !settled.contains(part)) {
            shape.is_excused = false;
            settled.extend(own);
        }
    }
}
