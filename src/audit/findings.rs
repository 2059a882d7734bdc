//! The findings of an audit: each rule that holds at a place, said once.

use foldhash::HashSet;

use super::{Audit, AuditedShape, AuditedSite, IndexFault, IndexFinding};
use crate::rules::{Diagnostic, Rule, Severity};

/// A rule that holds at a place, and that has not been accepted.
pub struct Finding<'a> {
    pub rule: &'static Rule,
    /// An error's severity is a warning if it is only possible.
    pub severity: Severity,
    /// False if it is of a shape that the code may never run.
    pub is_certain: bool,
    /// The file, or a name for where the statement or the index came from.
    pub file: String,
    pub line: Option<u64>,
    pub subject: FindingSubject<'a>,
    /// The other ways in which the shapes at this place break the rule.
    pub others: Vec<&'a Diagnostic>,
}

pub enum FindingSubject<'a> {
    Shape(&'a Diagnostic),
    Index(&'a IndexFault),
}

/// A shape, with those of its diagnostics that no earlier shape of its site had.
pub struct ShapeFinding<'a> {
    pub shape: &'a AuditedShape,
    pub diagnostics: Vec<&'a Diagnostic>,
}

/// All the ways in which the shapes of one site break one rule. The surest stands for the rest.
pub struct FoldedFinding<'a> {
    pub shape: &'a AuditedShape,
    pub diagnostic: &'a Diagnostic,
    pub others: Vec<(&'a AuditedShape, &'a Diagnostic)>,
}

impl FoldedFinding<'_> {
    pub fn severity(&self) -> Severity {
        self.shape.severity_of(self.diagnostic)
    }

    pub fn is_certain(&self) -> bool {
        !(self.shape.is_excused && self.diagnostic.is_error())
    }
}

impl AuditedSite {
    /// A site's shapes share their clauses, and so their faults. This gives each fault once, with
    /// the surest shape that has it. Accepted shapes are left out.
    pub fn findings(&self) -> Vec<ShapeFinding<'_>> {
        let mut shapes = self.surest_first();
        shapes.retain(|shape| !shape.is_accepted);
        shapes.sort_by_key(|shape| shape.may_fail());

        let mut said = HashSet::default();
        let mut findings = Vec::new();
        for shape in shapes {
            let diagnostics = unsaid(shape, &mut said);
            if !diagnostics.is_empty() {
                findings.push(ShapeFinding { shape, diagnostics });
            }
        }
        findings
    }

    /// One finding for each rule that the site breaks, with the worst first.
    pub fn folded(&self) -> Vec<FoldedFinding<'_>> {
        let mut folded: Vec<FoldedFinding<'_>> = Vec::new();
        for ShapeFinding { shape, diagnostics } in self.findings() {
            for diagnostic in diagnostics {
                match folded.iter_mut().find(|it| it.diagnostic.rule.id == diagnostic.rule.id) {
                    Some(first) => first.others.push((shape, diagnostic)),
                    None => folded.push(FoldedFinding { shape, diagnostic, others: Vec::new() }),
                }
            }
        }
        folded.sort_by_key(|finding| (finding.severity(), finding.diagnostic.rule.severity));
        folded
    }

    /// A folded finding, with this site as its place.
    pub fn placed<'a>(&self, folded: &FoldedFinding<'a>) -> Finding<'a> {
        Finding {
            rule: folded.diagnostic.rule,
            severity: folded.severity(),
            is_certain: folded.is_certain(),
            file: self.file.clone(),
            // Line 0 stands for a statement that has no line.
            line: Some(self.line).filter(|line| *line > 0),
            subject: FindingSubject::Shape(folded.diagnostic),
            others: folded.others.iter().map(|(_, diagnostic)| *diagnostic).collect(),
        }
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
        let new = self.index_findings.iter().filter(|finding| !finding.is_accepted);
        new.map(|finding| self.placed(finding)).collect()
    }

    /// A finding on the indexes, with the name of the file that declares them.
    pub fn placed<'a>(&self, finding: &'a IndexFinding) -> Finding<'a> {
        Finding {
            rule: finding.fault.rule(),
            severity: self.severity_of(finding),
            is_certain: true,
            file: self.index_file_name(),
            line: finding.line,
            subject: FindingSubject::Index(&finding.fault),
            others: Vec::new(),
        }
    }

    /// The findings on the statements, in their order.
    pub fn findings_on_statements(&self) -> Vec<Finding<'_>> {
        let mut findings = Vec::new();
        for site in &self.sites {
            findings.extend(site.folded().iter().map(|folded| site.placed(folded)));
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
