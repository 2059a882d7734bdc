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

use foldhash::{HashMap, HashSet};

use crate::application::Application;
use crate::engine::{Judged, Settings, Verdict};
use crate::query::{Certainty, Query, Reach, Span, Statement, Unindexed, Written};
use crate::rules::{Diagnostic, LateDiagnostic, Severity};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Strictness {
    /// A shape that the code may never run has only warnings.
    #[default]
    Lenient,
    /// Every shape is taken to run.
    Strict,
}

/// The shapes that one place in the source makes, or those of one statement from anywhere else.
///
/// That place is the call which starts the query. Behind a helper, it is the caller that makes the
/// shapes, so one helper has a site for each of its callers.
pub struct AuditedSite {
    /// The file, or a name for where the statement came from.
    pub file: String,
    /// The line, from 1. It is 0 if there is no file.
    pub line: u64,
    pub shapes: Vec<AuditedShape>,
}

/// One query that Datastore may be sent, with its verdict.
pub struct AuditedShape {
    /// The position of its statement among the application's.
    pub statement: usize,
    /// The caller that makes it, or else where it is written, with its number among several shapes.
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
    /// Whether it has clauses that could not be read, so that Datastore is sent some other query.
    pub is_half_read: bool,
    /// Whether the team has accepted its faults. It then neither fails nor may fail the check.
    pub is_accepted: bool,
}

impl AuditedShape {
    pub fn has_errors(&self) -> bool {
        self.judged.diagnostics.iter().any(Diagnostic::is_error)
    }

    pub fn fails(&self) -> bool {
        self.has_errors() && !self.is_excused && !self.is_accepted
    }

    pub fn may_fail(&self) -> bool {
        self.has_errors() && self.is_excused && !self.is_accepted
    }

    /// A shape that was half read is never ok. If no fault shows in what was read, it has no verdict.
    /// One that its library will not send is rejected, whatever Datastore would say to it.
    pub fn verdict(&self) -> Option<Verdict> {
        if self.reach.as_ref().is_some_and(|reach| reach.refusal.is_some()) {
            return Some(Verdict::Rejected);
        }
        match self.judged.verdict() {
            Verdict::Ok if self.is_half_read => None,
            verdict => Some(verdict),
        }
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
    /// Its place, such as `books.py:12`.
    pub fn label(&self) -> String {
        if self.line == 0 { self.file.clone() } else { format!("{}:{}", self.file, self.line) }
    }

    /// Shapes from source come surest and simplest first. Others come in the order written.
    pub fn surest_first(&self) -> Vec<&AuditedShape> {
        let mut shapes: Vec<_> = self.shapes.iter().collect();
        shapes.sort_by_key(|shape| shape.sureness());
        shapes
    }
}

/// If every shape with some clause has errors, then the branch that adds that clause fails whatever
/// else is taken. The first such shape is no longer excused, and stands for the rest.
fn blame_hopeless_clauses(mut shapes: Vec<&mut AuditedShape>) {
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
    let mut sites: Vec<AuditedSite> = Vec::new();
    // This has the position among `sites` of each place in the source.
    let mut source_positions = HashMap::default();
    let mut position = 0;
    for statements in application.workload().by_site() {
        let mut shapes = Vec::new();
        for statement in statements {
            shapes.extend(judge.shapes_of(statement, position));
            position += 1;
        }
        // A site that was not read in full may have shapes that pass, and that were not found.
        let source = statements.first().and_then(|statement| statement.source.as_ref());
        if source.is_some_and(|source| source.is_resolved) {
            blame_hopeless_clauses(shapes.iter_mut().map(|(_, shape)| shape).collect());
        }
        // One line of source is one site, however many helpers it calls. Two statements on one line
        // of a file of queries stay apart.
        let mut own_positions = HashMap::default();
        let positions = if source.is_some() { &mut source_positions } else { &mut own_positions };
        for ((file, line), shape) in shapes {
            let position = *positions.entry((file, line)).or_insert(sites.len());
            if position == sites.len() {
                sites.push(AuditedSite { file: file.to_owned(), line, shapes: Vec::new() });
            }
            sites[position].shapes.push(shape);
        }
    }
    sites
}

/// A shape, with the file and the line that make it.
type PlacedShape<'s> = ((&'s str, u64), AuditedShape);

struct ShapeJudge<'a> {
    application: &'a Application,
    settings: &'a Settings,
    unindexed: Vec<Unindexed>,
    strictness: Strictness,
}

impl ShapeJudge<'_> {
    fn shapes_of<'s>(&self, statement: &'s Statement, position: usize) -> Vec<PlacedShape<'s>> {
        let source = statement.source.as_ref();
        let is_unresolved = source.is_some_and(|source| !source.is_resolved);
        let mut shapes = Vec::new();
        for (number, (mut label, shape)) in statement.shapes().enumerate() {
            if !self.application.has_shape(statement, number) {
                continue;
            }
            let (file, line) = statement.place_of(number);
            if file != statement.file || line != statement.line {
                label = format!("{file}:{line}");
            }
            let reach = source.and_then(|source| source.reaches.get(number));
            let certainty = reach.map_or(Certainty::Certain, |reach| reach.standing);
            for sent in statement.sent(&shape.written) {
                if self.is_ignored(&sent) {
                    continue;
                }
                let runs = runs_of(statement, &sent);
                let may_never_run = runs == 0 && certainty != Certainty::Certain;
                let audited = AuditedShape {
                    statement: position,
                    label: label.clone(),
                    weight: statement.traffic() / Statement::USUAL_RUNS_A_DAY * shape.share,
                    judged: self.judge(sent, statement, reach),
                    reach: reach.cloned(),
                    runs,
                    is_excused: may_never_run && self.strictness == Strictness::Lenient,
                    is_half_read: runs == 0 && is_unresolved && certainty == Certainty::Partial,
                    is_accepted: false,
                };
                shapes.push(((file, line), audited));
            }
        }
        shapes
    }

    fn is_ignored(&self, sent: &Written) -> bool {
        let kind = sent.query.as_ref().ok().and_then(Query::kind_name);
        kind.is_some_and(|kind| self.application.setup.config.ignores(kind))
    }

    fn judge(&self, mut sent: Written, statement: &Statement, reach: Option<&Reach>) -> Judged {
        // No file has the GQL of a statement from source, so each shape is printed to be shown alone.
        if statement.source.is_some()
            && let Ok(query) = &sent.query
        {
            sent = Written::from(query.clone());
        }
        let mut judged = self.settings.request(sent).judge(self.application.data.clone());
        judged.note(unindexed_diagnostics(&judged, &self.unindexed));
        if let Some(refusal) = reach.and_then(|reach| reach.refusal.as_ref()) {
            let whole = Span { start: 0, end: judged.request.written.text.len() };
            judged.note([LateDiagnostic::Refused(refusal).at(whole)]);
        }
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
