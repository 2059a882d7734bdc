//! Telling the findings and blind spots that a team has accepted from the new ones.
//!
//! Each is known by its file, its rule and its subject, and never by its line. Several places in
//! one file may have the same three. If two were accepted and there are now three, the last is new.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::{Audit, AuditedBlindSpot, AuditedShape, AuditedSite, IndexFault, IndexFinding};
use crate::formats::accepted::{AcceptedCounts, AcceptedKey};
use crate::formats::index_file::Flaw;
use crate::query::{BlindCause, Filter, Paging, Query, lexer};
use crate::rules::{Rule, Severity};

/// An unread library is accepted for the whole application, and its entry has this for a file.
const WHOLE_APPLICATION: &str = ".";
const WHOLE_FILE: &str = "the whole file";

/// An entry that an accepted file could have, and the line where that now occurs.
type Occurrence = (AcceptedKey, u64);

impl Audit {
    /// Marks what the application's accepted file has.
    pub(super) fn mark_accepted(&mut self) {
        if self.application.accepted.counts.is_empty() {
            return;
        }
        let mut accepted = BTreeSet::new();
        for (key, lines) in lines_by_key(std::slice::from_ref(self)) {
            let count = self.application.accepted.counts.get(&key).copied().unwrap_or(0);
            accepted.extend(lines.into_iter().take(count as usize).map(|line| (key.clone(), line)));
        }

        for site in 0..self.sites.len() {
            for shape in 0..self.sites[site].shapes.len() {
                let found = self.occurrences_at(&self.sites[site], &self.sites[site].shapes[shape]);
                let is_accepted = !found.is_empty() && found.iter().all(|it| accepted.contains(it));
                self.sites[site].shapes[shape].is_accepted = is_accepted;
            }
        }
        for position in 0..self.index_findings.len() {
            let found = self.occurrence_on_index(&self.index_findings[position]);
            self.index_findings[position].is_accepted = accepted.contains(&found);
        }
        for position in 0..self.blind_spots.len() {
            let found = self.occurrence_of_blind_spot(&self.blind_spots[position]);
            self.blind_spots[position].is_accepted = accepted.contains(&found);
        }
    }

    fn occurrences(&self) -> Vec<Occurrence> {
        let mut all = Vec::new();
        for site in &self.sites {
            all.extend(site.shapes.iter().flat_map(|shape| self.occurrences_at(site, shape)));
        }
        all.extend(self.index_findings.iter().map(|finding| self.occurrence_on_index(finding)));
        all.extend(self.blind_spots.iter().map(|spot| self.occurrence_of_blind_spot(spot)));
        all
    }

    /// A shape's errors, or its warnings if it has no error. Warnings come and go with the data, and
    /// one must not make an accepted error new again.
    fn occurrences_at(&self, site: &AuditedSite, shape: &AuditedShape) -> Vec<Occurrence> {
        let severity = if shape.has_errors() { Severity::Error } else { Severity::Warning };
        let mut found = Vec::new();
        for diagnostic in &shape.judged.diagnostics {
            if diagnostic.rule.severity == severity {
                found.push((self.key(&site.file, diagnostic.rule, subject_of(shape)), site.line));
            }
        }
        found
    }

    fn occurrence_on_index(&self, finding: &IndexFinding) -> Occurrence {
        let subject = match (&finding.fault, finding.position) {
            (IndexFault::InFile(flaw), _) => subject_of_flaw(flaw),
            (_, Some(position)) => self.indexes()[position].to_string(),
            (_, None) => WHOLE_FILE.to_owned(),
        };
        let key = self.key(&self.index_file_name(), finding.fault.rule(), subject);
        (key, finding.line.unwrap_or(0))
    }

    fn occurrence_of_blind_spot(&self, audited: &AuditedBlindSpot) -> Occurrence {
        let spot = &audited.spot;
        if let BlindCause::Library(name) = &spot.cause {
            let rule = audited.rule().id.to_owned();
            return (
                AcceptedKey { file: WHOLE_APPLICATION.into(), rule, subject: name.clone() },
                0,
            );
        }
        let subject = if spot.line == 0 { WHOLE_FILE } else { &spot.code };
        (self.key(&spot.file, audited.rule(), subject.to_owned()), spot.line.into())
    }

    fn key(&self, file: &str, rule: &Rule, subject: String) -> AcceptedKey {
        let file = self.application.accepted.name_of(Path::new(file));
        AcceptedKey { file, rule: rule.id.to_owned(), subject }
    }
}

/// A shape's GQL, which stays the same if its values, its limit or the order of its filters change.
fn subject_of(shape: &AuditedShape) -> String {
    match shape.judged.query() {
        Some(query) => subject_of_query(query),
        None => lexer::on_one_line(&shape.judged.request.written.text),
    }
}

pub(super) fn subject_of_query(query: &Query) -> String {
    let mut bare = query.without_values();
    let mut clauses = bare.filter.conjuncts().to_vec();
    clauses.sort_by_cached_key(Filter::to_string);
    bare.filter = Filter::all(clauses);
    bare.paging = Paging::default();
    // Bindings are numbered in the order of the filters, so they are named again in the new order.
    bare.without_values().to_string()
}

fn subject_of_flaw(flaw: &Flaw) -> String {
    match flaw {
        Flaw::NativeMode(index) | Flaw::Conditional(index) | Flaw::NotReady(index, _) => {
            index.to_string()
        }
        Flaw::Misspelt { found, .. } => found.to_string(),
        Flaw::Unquoted(text) | Flaw::Refused(text) | Flaw::AnotherDatabase(text) => text.clone(),
        Flaw::Empty | Flaw::NoHeading => WHOLE_FILE.to_owned(),
    }
}

fn lines_by_key(audits: &[Audit]) -> BTreeMap<AcceptedKey, BTreeSet<u64>> {
    let mut lines: BTreeMap<AcceptedKey, BTreeSet<u64>> = BTreeMap::new();
    for (key, line) in audits.iter().flat_map(Audit::occurrences) {
        lines.entry(key).or_default().insert(line);
    }
    lines
}

/// Whether these audits looked where the entry would occur.
fn is_covered(key: &AcceptedKey, audits: &[Audit]) -> bool {
    audits.iter().any(|audit| {
        let accepted = &audit.application.accepted;
        let index_file = audit.application.indexes.path().map(|path| accepted.name_of(path));
        accepted.covers(key) || index_file.as_ref() == Some(&key.file)
    })
}

/// What the accepted file would hold if all that occurs now were accepted. It keeps the entries of
/// files that were not looked at.
pub fn all_accepted(audits: &[Audit]) -> AcceptedCounts {
    let Some(first) = audits.first() else { return AcceptedCounts::new() };
    let mut counts = first.application.accepted.counts.clone();
    counts.retain(|key, _| !is_covered(key, audits));
    for (key, lines) in lines_by_key(audits) {
        counts.insert(key, lines.len() as u32);
    }
    counts
}

/// The accepted entries that no longer occur, or occur at fewer places than were accepted.
pub fn no_longer_occurring(audits: &[Audit]) -> Vec<AcceptedKey> {
    let Some(first) = audits.first() else { return Vec::new() };
    let accepted = &first.application.accepted.counts;
    if accepted.is_empty() {
        return Vec::new();
    }
    let now = all_accepted(audits);
    let gone = accepted.iter().filter(|(key, count)| now.get(key).is_none_or(|left| left < count));
    gone.map(|(key, _)| key.clone()).collect()
}
