//! Judging each shape of an application, and deciding which faults are certain.
//!
//! Code with branches has shapes that it may never run. Here, only the last of four lacks an index:
//!
//! ```python
//! if tag:   query = query.filter(Book.tags == tag)
//! if cheap: query = query.order(Book.price)
//! ```
//!
//! It needs both branches to be taken together, which may never happen. So it is *excused*: its
//! errors are warnings. A shape is not excused if one branch is enough to reach it, if the server
//! has seen it, or if every shape with one of its clauses fails.

use foldhash::HashSet;

use crate::application::Application;
use crate::engine::{Judged, Settings};
use crate::query::{Certainty, Query, Reach, Statement, Unindexed, Written};
use crate::rules::{Diagnostic, LateDiagnostic, Severity};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Strictness {
    /// A shape that the code may never run has only warnings.
    #[default]
    Lenient,
    /// Every shape is taken to run.
    Strict,
}

/// The shapes of one call in the source, or of one statement from anywhere else.
pub struct AuditedSite {
    pub shapes: Vec<AuditedShape>,
}

/// One query that Datastore may be sent, with its verdict.
pub struct AuditedShape {
    /// The position of its statement among the application's.
    pub statement: usize,
    /// Where it is written, with its number if the statement has several shapes.
    pub label: String,
    /// How often it runs, relative to a statement whose traffic is not stated.
    pub weight: f64,
    pub judged: Judged,
    /// How the code comes to run it, if it was read from source.
    pub reach: Option<Reach>,
    /// How many requests of this shape the server has seen.
    pub runs: u64,
    /// Whether its errors are only warnings, because the code may never run it.
    pub is_excused: bool,
}

impl AuditedShape {
    pub fn has_errors(&self) -> bool {
        self.judged.diagnostics.iter().any(Diagnostic::is_error)
    }

    pub fn fails(&self) -> bool {
        self.has_errors() && !self.is_excused
    }

    pub fn may_fail(&self) -> bool {
        self.has_errors() && self.is_excused
    }

    pub fn severity_of(&self, diagnostic: &Diagnostic) -> Severity {
        if diagnostic.is_error() && self.is_excused {
            Severity::Warning
        } else {
            diagnostic.rule.severity
        }
    }

    /// A sort key that puts the shapes surest to run first, and then the shortest. It is `None` for
    /// a shape that was not read from source.
    fn sureness(&self) -> Option<(Certainty, usize)> {
        let reach = self.reach.as_ref()?;
        Some((reach.standing, self.judged.request.written.text.len()))
    }
}

impl AuditedSite {
    /// Shapes from source come surest and simplest first. Others come in the order written.
    pub fn surest_first(&self) -> Vec<&AuditedShape> {
        let mut shapes: Vec<_> = self.shapes.iter().collect();
        shapes.sort_by_key(|shape| shape.sureness());
        shapes
    }

    /// If every shape with some clause has errors, then the branch that adds that clause fails
    /// whatever else is taken. The first such shape is no longer excused, and stands for the rest.
    fn blame_hopeless_clauses(&mut self) {
        let mut shapes: Vec<_> = self.shapes.iter_mut().collect();
        shapes.sort_by_key(|shape| shape.sureness());
        let (in_doubt, others): (Vec<_>, Vec<_>) = shapes.into_iter().partition(|shape| {
            let certainty = shape.reach.as_ref().map(|reach| reach.standing);
            shape.may_fail() && certainty == Some(Certainty::Combination)
        });

        // A clause is accounted for once a shape with it passes, or is already reported.
        let mut accounted_for: HashSet<_> = others.iter().flat_map(|it| clauses_of(it)).collect();
        for shape in in_doubt {
            let clauses = clauses_of(shape);
            if clauses.iter().any(|clause| !accounted_for.contains(clause)) {
                shape.is_excused = false;
                accounted_for.extend(clauses);
            }
        }
    }
}

fn clauses_of(shape: &AuditedShape) -> Vec<String> {
    shape.judged.query().map(Query::shape_parts).unwrap_or_default()
}

pub(super) fn judge_all(
    application: &Application,
    settings: &Settings,
    strictness: Strictness,
) -> Vec<AuditedSite> {
    let judge =
        ShapeJudge { application, settings, unindexed: application.unindexed(), strictness };
    let mut sites = Vec::new();
    let mut position = 0;
    for statements in application.workload().by_site() {
        let mut site = AuditedSite { shapes: Vec::new() };
        for statement in statements {
            site.shapes.extend(judge.shapes_of(statement, position));
            position += 1;
        }
        // A site that was not read in full may have shapes that pass, and that were not found.
        let source = statements.first().and_then(|statement| statement.source.as_ref());
        if source.is_some_and(|source| source.is_resolved) {
            site.blame_hopeless_clauses();
        }
        if !site.shapes.is_empty() {
            sites.push(site);
        }
    }
    sites
}

struct ShapeJudge<'a> {
    application: &'a Application,
    settings: &'a Settings,
    unindexed: Vec<Unindexed>,
    strictness: Strictness,
}

impl ShapeJudge<'_> {
    fn shapes_of(&self, statement: &Statement, position: usize) -> Vec<AuditedShape> {
        let mut shapes = Vec::new();
        for (number, (label, shape)) in statement.shapes().enumerate() {
            let reach = statement.source.as_ref().and_then(|source| source.reaches.get(number));
            for sent in statement.sent(&shape.written) {
                if self.is_ignored(&sent) {
                    continue;
                }
                let runs = runs_of(statement, &sent);
                let may_never_run =
                    runs == 0 && reach.is_some_and(|reach| reach.standing != Certainty::Certain);
                shapes.push(AuditedShape {
                    statement: position,
                    label: label.clone(),
                    weight: statement.traffic() / Statement::USUAL_RUNS_A_DAY * shape.share,
                    judged: self.judge(sent, statement),
                    reach: reach.cloned(),
                    runs,
                    is_excused: may_never_run && self.strictness == Strictness::Lenient,
                });
            }
        }
        shapes
    }

    fn is_ignored(&self, sent: &Written) -> bool {
        let kind = sent.query.as_ref().ok().and_then(Query::kind_name);
        kind.is_some_and(|kind| self.application.setup.config.ignores(kind))
    }

    fn judge(&self, mut sent: Written, statement: &Statement) -> Judged {
        // No file has the GQL of a statement from source, so each shape is printed to be shown alone.
        if statement.source.is_some()
            && let Ok(query) = &sent.query
        {
            sent = Written::from(query.clone());
        }
        let mut judged = self.settings.request(sent).judge(self.application.data.clone());
        judged.note(unindexed_diagnostics(&judged, &self.unindexed));
        judged
    }
}

/// How many requests with the shape of `sent` the server has seen.
fn runs_of(statement: &Statement, sent: &Written) -> u64 {
    let Ok(query) = &sent.query else { return 0 };
    if statement.observed.is_empty() {
        return 0;
    }
    let parts = query.shape_parts();
    statement.observed.iter().filter(|seen| seen.parts == parts).map(|seen| seen.runs).sum()
}

/// An error for each property that the query names and that its model leaves unindexed.
pub fn unindexed_diagnostics(judged: &Judged, unindexed: &[Unindexed]) -> Vec<Diagnostic> {
    let Some(query) = judged.query() else { return Vec::new() };
    let mut diagnostics = Vec::new();
    for declared in unindexed {
        if query.kind_name() != Some(&declared.kind) {
            continue;
        }
        if let Some((_, span)) = query.mentions().find(|(name, _)| *name == declared.property) {
            diagnostics.push(LateDiagnostic::Unindexed(declared).at(span));
        }
    }
    diagnostics
}
