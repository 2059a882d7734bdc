//! Whether an application passes the check, and how much of it was checked.
//!
//! A check that blocks a merge must raise no false alarm, so only what is certain fails it. It must
//! not pass in silence either, so it fails when a whole library's queries are out of its sight.

use std::collections::BTreeSet;

use super::{Audit, AuditedShape, IndexFinding, Strictness};
use crate::application::Application;
use crate::engine::Verdict;
use crate::model::unique;
use crate::query::{BlindCause, BlindSpot, Dialect};
use crate::rules::{Rule, Severity, index_faults};

/// Something that may send queries and was not read in full, with what that means for the check.
pub struct AuditedBlindSpot {
    pub spot: BlindSpot,
    /// Whether it fails the check, unless it is accepted.
    pub is_error: bool,
    pub is_accepted: bool,
}

/// The figures of one audit, or of the audits of several services together.
#[derive(Default)]
pub struct AuditTotals {
    pub shapes: usize,
    pub ok: usize,
    pub needs_index: usize,
    pub rejected: usize,
    /// These have no fault in the part that was read, and so no verdict.
    pub half_read: usize,
    pub will_fail: usize,
    pub may_fail: usize,
    /// How many shapes, blind spots and findings on the indexes are accepted.
    pub accepted: usize,
    /// How many calls in the source start a query, and how many of those were read in full.
    pub sites: usize,
    pub checked_sites: usize,
    /// How many files that may have queries were skipped.
    pub skipped_files: usize,
    pub unread_libraries: Vec<String>,
}

impl AuditedBlindSpot {
    pub fn fails(&self) -> bool {
        self.is_error && !self.is_accepted
    }

    pub fn rule(&self) -> &'static Rule {
        match self.spot.cause {
            BlindCause::Unresolved => &index_faults::UNRESOLVED,
            BlindCause::Library(_) => &index_faults::UNREAD_LIBRARY,
            BlindCause::NoQueries => &index_faults::NO_QUERIES,
        }
    }

    pub fn severity(&self) -> Severity {
        if self.fails() { Severity::Error } else { Severity::Note }
    }
}

pub(super) fn blind_spots(
    application: &Application,
    strictness: Strictness,
) -> Vec<AuditedBlindSpot> {
    let mut spots = application.workload().unresolved.clone();
    spots.extend(indexes_without_queries(application));

    let has_other_origin = !application.other_origins().is_empty();
    let names_a_dialect = application.setup.defaults.dialect != Dialect::Mixed;
    let mut audited = Vec::new();
    for spot in spots {
        let is_always_error = match spot.cause {
            // With a dialect named, GQL that its parser would refuse is a certain failure.
            BlindCause::Unresolved => spot.is_refused && names_a_dialect,
            BlindCause::Library(_) => !has_other_origin,
            BlindCause::NoQueries => true,
        };
        let is_error = is_always_error || strictness == Strictness::Strict;
        audited.push(AuditedBlindSpot { spot, is_error, is_accepted: false });
    }
    audited
}

/// Nobody declares indexes for no query. So if a folder has none, they are made in some way that
/// was not recognised.
fn indexes_without_queries(application: &Application) -> Option<BlindSpot> {
    let config = &application.setup.config;
    let has_indexes = application.indexes.file.indexes.iter().any(|it| !config.ignores(&it.kind));
    let index_file = application.indexes.path()?;
    if !application.is_from_folder || !has_indexes || !application.has_no_queries() {
        return None;
    }
    let reason = "it declares indexes, but no query was found that could use them";
    Some(BlindSpot::of_file(&index_file.display().to_string(), BlindCause::NoQueries, reason))
}

impl Audit {
    pub fn passes(&self) -> bool {
        !self.shapes().any(AuditedShape::fails)
            && !self.index_findings.iter().any(|finding| self.is_failed_by(finding))
            && !self.blind_spots.iter().any(AuditedBlindSpot::fails)
    }

    /// An index file that would stop a deploy always fails the check. An index that may serve no
    /// query fails only a strict one.
    fn is_failed_by(&self, finding: &IndexFinding) -> bool {
        !finding.is_accepted && self.severity_of(finding) == Severity::Error
    }

    pub(super) fn severity_of(&self, finding: &IndexFinding) -> Severity {
        if self.strictness == Strictness::Strict && finding.fault.may_break_a_query() {
            return Severity::Error;
        }
        finding.fault.severity()
    }
}

impl AuditTotals {
    pub fn of(audits: &[Audit]) -> Self {
        let mut totals = Self::default();
        for shape in audits.iter().flat_map(Audit::shapes) {
            totals.count(shape);
        }
        let on_indexes = audits.iter().flat_map(|audit| &audit.index_findings);
        totals.accepted += on_indexes.filter(|finding| finding.is_accepted).count();

        let mut sites = BTreeSet::new();
        for statement in audits.iter().flat_map(|audit| audit.application.statements()) {
            if statement.source.is_some() {
                sites.insert(statement.label());
            }
        }
        let mut blind_sites = BTreeSet::new();
        let mut accepted_libraries = BTreeSet::new();
        for AuditedBlindSpot { spot, is_accepted, .. } in distinct_blind_spots(audits) {
            match &spot.cause {
                BlindCause::Unresolved if spot.line == 0 => totals.skipped_files += 1,
                BlindCause::Unresolved => blind_sites.extend([spot.label()]),
                BlindCause::Library(name) => totals.unread_libraries.push(name.clone()),
                BlindCause::NoQueries => {}
            }
            // A library is accepted as a whole, however many files use it.
            let is_new = spot.library().is_none_or(|name| accepted_libraries.insert(name));
            if *is_accepted && is_new {
                totals.accepted += 1;
            }
        }
        totals.unread_libraries = unique(totals.unread_libraries);
        totals.checked_sites = sites.difference(&blind_sites).count();
        totals.sites = totals.checked_sites + blind_sites.len();
        totals
    }

    fn count(&mut self, shape: &AuditedShape) {
        self.shapes += 1;
        match shape.verdict() {
            Some(Verdict::Ok) => self.ok += 1,
            Some(Verdict::NeedsIndex) => self.needs_index += 1,
            Some(Verdict::Rejected) => self.rejected += 1,
            None => self.half_read += 1,
        }
        self.will_fail += usize::from(shape.fails());
        self.may_fail += usize::from(shape.may_fail());
        self.accepted += usize::from(shape.is_accepted);
    }
}

/// The blind spots of several services. One that they share is given once, at its worst.
pub fn distinct_blind_spots(audits: &[Audit]) -> Vec<&AuditedBlindSpot> {
    let mut spots: Vec<_> = audits.iter().flat_map(|audit| &audit.blind_spots).collect();
    spots.sort_by_key(|audited| audited.severity());
    let mut seen = BTreeSet::new();
    spots.retain(|audited| seen.insert((audited.spot.label(), &audited.spot.reason)));
    spots
}
