//! The findings of an audit: each rule that holds at a place, said once.

use foldhash::HashSet;

use super::{Audit, AuditedShape, AuditedSite, IndexFault, IndexFinding};
use crate::rules::{Diagnostic, Rule, Severity};

/// A rule that holds at a place.
pub struct Finding<'a> {
    pub rule: &'static Rule,
    /// An error's severity is a warning if it is only possible.
    pub severity: Severity,
    /// The file, or a name for where the statement or the index came from.
    pub file: String,
    pub line: Option<u64>,
    pub subject: FindingSubject<'a>,
}

pub enum FindingSubject<'a> {
    Shape(&'a Diagnostic),
    Index(&'a IndexFault),
}

/// A shape, with those of its diagnostics that no earlier shape of its site had.
pub struct ShapeFinding<'a> {
    pub shape: &'a AuditedShape,
    pub diagnostics: Vec<&'a Diagnostic>,
    /// How many other shapes may fail too. They are not listed, and this one stands for them.
    pub others_like_it: usize,
}

impl AuditedSite {
    /// A site's shapes share their clauses, and so their faults. This gives each fault once, with
    /// the surest shape that has it, and gives only the first of the shapes that merely may fail.
    pub fn findings(&self) -> Vec<ShapeFinding<'_>> {
        let (possible, certain): (Vec<_>, Vec<_>) =
            self.surest_first().into_iter().partition(|shape| shape.may_fail());
        let mut said = HashSet::default();

        let mut findings = Vec::new();
        for shape in certain {
            let diagnostics = unsaid(shape, &mut said);
            if !diagnostics.is_empty() {
                findings.push(ShapeFinding { shape, diagnostics, others_like_it: 0 });
            }
        }

        let mut first_possible: Option<ShapeFinding<'_>> = None;
        for shape in possible {
            let diagnostics = unsaid(shape, &mut said);
            if !diagnostics.iter().any(|diagnostic| diagnostic.is_error()) {
                continue;
            }
            match &mut first_possible {
                Some(first) => first.others_like_it += 1,
                None => {
                    first_possible = Some(ShapeFinding { shape, diagnostics, others_like_it: 0 })
                }
            }
        }
        findings.extend(first_possible);
        findings
    }
}

/// The shape's diagnostics that are not in `said`, to which they are added.
fn unsaid<'a>(
    shape: &'a AuditedShape,
    said: &mut HashSet<(&'a str, Option<usize>)>,
) -> Vec<&'a Diagnostic> {
    let mut new = Vec::new();
    for diagnostic in &shape.judged.diagnostics {
        // The shapes of a statement in a file share its text, so there the place tells two faults
        // apart. Each shape from source has a text of its own.
        let place = match shape.reach {
            Some(_) => None,
            None => diagnostic.spans.first().map(|span| span.start),
        };
        if said.insert((&diagnostic.message, place)) {
            new.push(diagnostic);
        }
    }
    new
}

impl Audit {
    /// Every finding, on the indexes and on the statements, with the worst first.
    pub fn findings(&self) -> Vec<Finding<'_>> {
        let mut findings = self.findings_on_indexes();
        findings.extend(self.findings_on_statements());
        findings.sort_by_key(|finding| finding.severity);
        findings
    }

    pub fn findings_on_indexes(&self) -> Vec<Finding<'_>> {
        self.index_findings.iter().map(|finding| self.placed(finding)).collect()
    }

    /// A finding on the indexes, with the name of the file that declares them.
    pub fn placed<'a>(&self, finding: &'a IndexFinding) -> Finding<'a> {
        Finding {
            rule: finding.fault.rule(),
            severity: finding.fault.severity(),
            file: self.index_file_name(),
            line: finding.line,
            subject: FindingSubject::Index(&finding.fault),
        }
    }

    /// The findings on the statements, in their order.
    pub fn findings_on_statements(&self) -> Vec<Finding<'_>> {
        let mut findings = Vec::new();
        for ShapeFinding { shape, diagnostics, .. } in
            self.sites.iter().flat_map(|it| it.findings())
        {
            let statement = self.statement_of(shape);
            for diagnostic in diagnostics {
                findings.push(Finding {
                    rule: diagnostic.rule,
                    severity: shape.severity_of(diagnostic),
                    file: statement.file.clone(),
                    // Line 0 stands for a statement that has no line.
                    line: Some(statement.line).filter(|line| *line > 0),
                    subject: FindingSubject::Shape(diagnostic),
                });
            }
        }
        findings
    }

    /// What to call the place where the indexes are declared.
    pub fn index_file_name(&self) -> String {
        match self.application.indexes.path() {
            Some(path) => path.display().to_string(),
            None => "the workspace".to_owned(),
        }
    }
}
