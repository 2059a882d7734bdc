//! What one run of an application showed: the part of its audit that the traffic makes certain.
//!
//! A fault that is only in the source is for `check` to fail on. A run fails only for what it sent.

use foldhash::HashMap;

use super::accepted::subject_of_query;
use super::{Audit, AuditedShape, AuditedSite, Standing};
use crate::error::Result;
use crate::formats::accepted::AcceptedKey;
use crate::model::{Index, Progress, unique};
use crate::query::{Query, lexer};
use crate::rules::{MISSING_INDEX, Rule};
use crate::traffic::{Call, CallShape, TRAFFIC_ORIGIN, Traffic, WriteHabit};

pub struct RunReview<'a> {
    pub audit: &'a Audit,
    pub traffic: &'a Traffic,
    /// The shapes that the server refused or that production would, without the accepted ones.
    pub faults: Vec<RunFault<'a>>,
    pub accepted: usize,
    /// How many places in the source make queries, and how many of those had a shape sent.
    pub sites: usize,
    pub exercised_sites: usize,
    /// The declared indexes that neither the traffic nor the source uses, and no blind spot could.
    pub unused_indexes: Vec<Index>,
    pub write_habits: Vec<WriteHabit<'a>>,
    /// The audited shapes that were sent, under their `Query::shape_parts`.
    sent: HashMap<Vec<String>, Vec<(&'a AuditedSite, &'a AuditedShape)>>,
}

pub struct RunFault<'a> {
    pub shape: &'a CallShape,
    /// `None` if it was refused for when it came, such as inside a transaction.
    pub rule: Option<&'static Rule>,
    pub message: &'a str,
    pub missing_indexes: Vec<Index>,
    /// False for a missing index when no index file is known, since the index may be declared.
    pub fails_run: bool,
}

/// Why a run fails though its command may have passed.
pub enum RunFailure {
    Faults(usize),
    TooManyReads {
        reads: u64,
        most: u64,
    },
    /// Some calls were not counted, so the limit on reads cannot be checked.
    ReadsUnknown,
}

impl RunFault<'_> {
    /// Its entry in the file of accepted findings.
    pub fn accepted_key(&self) -> AcceptedKey {
        let subject = match (&self.shape.last, &self.shape.call) {
            (Some(query), _) => subject_of_query(query),
            (None, Call::Query(text)) => lexer::on_one_line(text),
            (None, _) => String::new(),
        };
        let rule = self.rule.map_or("refused", |rule| rule.id).to_owned();
        AcceptedKey { file: TRAFFIC_ORIGIN.to_owned(), rule, subject }
    }
}

impl Audit {
    /// `traffic` must be the one that was added to the application.
    pub fn review_run<'a>(
        &'a self,
        traffic: &'a Traffic,
        progress: &Progress,
    ) -> Result<RunReview<'a>> {
        let mut review = RunReview {
            audit: self,
            traffic,
            faults: Vec::new(),
            accepted: 0,
            sites: 0,
            exercised_sites: 0,
            unused_indexes: Vec::new(),
            write_habits: traffic.writes.habits(|kind, property| self.may_query(kind, property)),
            sent: HashMap::default(),
        };
        let config = &self.application.setup.config;
        review.write_habits.retain(|habit| !config.ignores(habit.kind()));
        for site in &self.sites {
            review.note_site(site);
        }

        for shape in traffic.shapes.iter().filter(|shape| !shape.is_ignored_by(config)) {
            let Some(fault) = review.fault_of(shape) else { continue };
            if self.accepts(&fault) {
                review.accepted += 1;
            } else {
                review.faults.push(fault);
            }
        }
        review.faults.sort_by_key(|fault| !fault.fails_run);

        // The traffic alone shows too little of an application to call an index unused.
        if review.sites > 0 {
            let uses = self.index_uses(&self.demands(progress)?, &[]);
            let unused = uses.into_iter().filter(|it| it.standing == Standing::Unused);
            review.unused_indexes = unique(unused.map(|it| it.index));
        }
        Ok(review)
    }

    /// A request does not say which file sent it, so an entry for any file accepts it.
    fn accepts(&self, fault: &RunFault<'_>) -> bool {
        let own = fault.accepted_key();
        let mut entries = self.application.accepted.counts.keys();
        entries.any(|entry| entry.rule == own.rule && entry.subject == own.subject)
    }

    /// Whether a query, a composite index or a blind spot could need this property to be indexed.
    fn may_query(&self, kind: &str, property: &str) -> bool {
        let mut queries = self.shapes().filter_map(|shape| shape.judged.query());
        let is_named = queries.any(|query| {
            query.kind_name() == Some(kind) && query.mentions().any(|(name, _)| name == property)
        });
        is_named
            || self.indexes().iter().any(|index| index.kind == kind && index.mentions(property))
            || self.application.workload().unresolved.iter().any(|spot| spot.could_query(kind))
    }
}

impl<'a> RunReview<'a> {
    fn note_site(&mut self, site: &'a AuditedSite) {
        let is_in_source = site.shapes.iter().any(|shape| shape.reach.is_some());
        if is_in_source {
            self.sites += 1;
            self.exercised_sites += usize::from(site.shapes.iter().any(|shape| shape.runs > 0));
        }
        for shape in site.shapes.iter().filter(|shape| shape.runs > 0) {
            if let Some(query) = shape.judged.query() {
                self.sent.entry(query.shape_parts()).or_default().push((site, shape));
            }
        }
    }

    fn audited(&self, shape: &CallShape) -> &[(&'a AuditedSite, &'a AuditedShape)] {
        let parts = shape.last.as_ref().map(Query::shape_parts);
        parts.and_then(|parts| self.sent.get(&parts)).map_or(&[], Vec::as_slice)
    }

    fn fault_of(&self, shape: &'a CallShape) -> Option<RunFault<'a>> {
        let judged = self.audited(shape).iter().map(|(_, audited)| &audited.judged);
        let missing_indexes = unique(judged.clone().flat_map(|judged| judged.missing_indexes()));
        if let Some(message) = &shape.refusal {
            let rule = shape.broken_rule;
            return Some(RunFault { shape, rule, message, missing_indexes, fails_run: true });
        }

        let error = judged.flat_map(|judged| &judged.diagnostics).find(|it| it.is_error())?;
        let has_index_file = self.audit.application.indexes.path().is_some();
        Some(RunFault {
            shape,
            rule: Some(error.rule),
            message: &error.message,
            missing_indexes,
            fails_run: has_index_file || error.rule.id != MISSING_INDEX.id,
        })
    }

    /// The places that are known to send this shape.
    pub fn places_of(&self, shape: &CallShape) -> Vec<String> {
        let sites = self.audited(shape).iter().filter(|(site, _)| site.line > 0);
        unique(sites.map(|(site, _)| site.label()))
    }

    /// Where a shape that `scan` does not know may have come from. Those are the sites that lack the
    /// same index, as when an older library splits a query. With none, they are the sites that
    /// were not read in full, and that are known to query the shape's kind.
    pub fn suspected_places_of(&self, fault: &RunFault<'_>) -> Vec<String> {
        let lacks_the_same = |shape: &AuditedShape| {
            let missing = shape.judged.missing_indexes();
            shape.reach.is_some() && missing.iter().any(|it| fault.missing_indexes.contains(it))
        };
        let alike = self.audit.sites.iter().filter(|site| site.shapes.iter().any(lacks_the_same));
        let places = unique(alike.map(AuditedSite::label));
        if !places.is_empty() {
            return places;
        }

        let Some(kind) = fault.shape.last.as_ref().and_then(Query::kind_name) else {
            return Vec::new();
        };
        let spots = self.audit.application.workload().unresolved.iter();
        let suspects = spots.filter(|spot| spot.kinds.is_some() && spot.could_query(kind));
        unique(suspects.map(|spot| spot.label()))
    }

    /// They come in the order of the faults that need them.
    pub fn missing_indexes(&self) -> Vec<Index> {
        unique(self.faults.iter().flat_map(|fault| fault.missing_indexes.clone()))
    }

    /// `most_reads` is the limit that the run was given, if it was given one.
    pub fn failures(&self, most_reads: Option<u64>) -> Vec<RunFailure> {
        let mut failures = Vec::new();
        let faults = self.faults.iter().filter(|fault| fault.fails_run).count();
        if faults > 0 {
            failures.push(RunFailure::Faults(faults));
        }
        let reads = self.traffic.total().reads;
        match most_reads {
            Some(most) if reads > most => failures.push(RunFailure::TooManyReads { reads, most }),
            Some(_) if self.traffic.uncounted > 0 => failures.push(RunFailure::ReadsUnknown),
            _ => {}
        }
        failures
    }
}
