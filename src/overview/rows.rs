//! The rows of the Queries table: each site's worst shape, and what a trial has done to it.

use std::cmp::Reverse;
use std::sync::Arc;

use foldhash::HashMap;

use crate::audit::{Audit, AuditedShape, AuditedSite, IndexUse, Standing};
use crate::engine::Verdict;
use crate::model::{Index, unique};
use crate::query::{BlindSpot, Excerpt, Statement};
use crate::scan;

/// How a query fares. The worst comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Health {
    Fails,
    /// It has a shape that fails, but which the code may never run.
    MayFail,
    /// It has a shape that fails, and the team has accepted that.
    Accepted,
    /// Nothing that was read of it fails, but it was not read in full.
    NotRead,
    Runs,
}

/// How Datastore answers one shape.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Serving {
    Rejected,
    NoIndex,
    /// Datastore accepts it, but something else is wrong, as when its property is unindexed.
    Faulty,
    /// It merges so many scans. For an OR, this is the widest merge among its branches.
    Merge(usize),
    /// It scans these indexes, each on its own.
    Scans(Vec<Index>),
}

/// What a trial does to a query. The worst comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TrialEffect {
    Breaks,
    FallsBackToMerge,
    TakesOtherIndexes,
    IsMended,
}

/// One site of an audit, with the shape that stands for it.
#[derive(Clone)]
pub struct JudgedSite {
    pub audit: Arc<Audit>,
    position: usize,
    /// The position of its worst shape: one that fails, or else the widest merge.
    lead: usize,
    /// The indexes that its served shapes scan.
    pub scanned: Vec<Index>,
    /// The indexes that its failing shapes lack.
    pub missing: Vec<Index>,
}

#[derive(Clone)]
pub struct QueryRow {
    /// This is `None` for a blind spot of which no statement was read.
    pub site: Option<Arc<JudgedSite>>,
    /// The site as it is without the trial, if the trial changes it. Both have the same lead shape.
    pub before: Option<Arc<JudgedSite>>,
    pub blind_spot: Option<BlindSpot>,
}

impl Serving {
    pub fn of(shape: &AuditedShape) -> Self {
        let Some(plan) = shape.judged.plan() else { return Self::Rejected };
        if shape.judged.verdict() == Verdict::NeedsIndex {
            return Self::NoIndex;
        }
        if shape.has_errors() {
            return Self::Faulty;
        }
        match plan.branches.iter().map(|branch| branch.scans.len()).max() {
            Some(scans @ 2..) => Self::Merge(scans),
            _ => Self::Scans(plan.indexes()),
        }
    }

    fn merged_scans(&self) -> usize {
        match self {
            Self::Merge(scans) => *scans,
            _ => 1,
        }
    }
}

fn health_of(shape: &AuditedShape) -> Health {
    if shape.fails() {
        Health::Fails
    } else if shape.may_fail() {
        Health::MayFail
    } else if shape.has_errors() {
        Health::Accepted
    } else if shape.is_half_read {
        Health::NotRead
    } else {
        Health::Runs
    }
}

/// A sort key that puts failures first, and then the widest merges.
fn badness(shape: &AuditedShape) -> (Health, Reverse<usize>) {
    (health_of(shape), Reverse(Serving::of(shape).merged_scans()))
}

/// The indexes that a shape scans. One that lacks an index scans none.
pub(super) fn scanned_by(shape: &AuditedShape) -> Vec<Index> {
    match shape.judged.plan() {
        Some(plan) if plan.is_served() => plan.indexes(),
        _ => Vec::new(),
    }
}

impl JudgedSite {
    fn new(audit: &Arc<Audit>, position: usize) -> Self {
        let site = &audit.sites[position];
        let worst = site.surest_first().into_iter().min_by_key(|shape| badness(shape));
        let is_worst = |shape: &AuditedShape| worst.is_some_and(|it| std::ptr::eq(it, shape));
        let failing = site.shapes.iter().filter(|shape| shape.fails());
        Self {
            audit: audit.clone(),
            position,
            lead: site.shapes.iter().position(is_worst).unwrap_or(0),
            scanned: unique(site.shapes.iter().flat_map(scanned_by)),
            missing: unique(failing.flat_map(|shape| shape.judged.missing_indexes())),
        }
    }

    pub fn audited(&self) -> &AuditedSite {
        &self.audit.sites[self.position]
    }

    pub fn shapes(&self) -> &[AuditedShape] {
        &self.audited().shapes
    }

    pub fn lead(&self) -> &AuditedShape {
        &self.shapes()[self.lead]
    }

    /// The statement of its lead shape.
    pub fn statement(&self) -> &Statement {
        self.audit.statement_of(self.lead())
    }

    /// The kind of its lead shape.
    pub fn kind(&self) -> Option<&str> {
        self.lead().judged.query()?.kind_name()
    }

    pub fn queries_kind(&self, kind: &str) -> bool {
        let mut queries = self.shapes().iter().filter_map(|shape| shape.judged.query());
        queries.any(|query| query.kind_name() == Some(kind))
    }

    pub fn health(&self) -> Health {
        self.shapes().iter().map(health_of).min().unwrap_or(Health::Runs)
    }

    /// How many requests of its shapes the server has seen.
    pub fn runs(&self) -> u64 {
        self.shapes().iter().map(|shape| shape.runs).sum()
    }

    /// What tells it from the other sites, in this audit or in another of the same application.
    fn identity(&self) -> (&str, u64, &str, usize) {
        let AuditedSite { file, line, shapes } = self.audited();
        (file, *line, &shapes[0].judged.request.written.text, shapes.len())
    }
}

impl QueryRow {
    pub(super) fn all_of(audit: &Arc<Audit>) -> Vec<Self> {
        let mut blind_spots: Vec<_> = audit.blind_spots.iter().map(|it| it.spot.clone()).collect();
        let mut rows = Vec::new();
        for position in 0..audit.sites.len() {
            let site = JudgedSite::new(audit, position);
            let AuditedSite { file, line, .. } = site.audited();
            let is_here =
                |spot: &mut BlindSpot| spot.file == *file && u64::from(spot.line) == *line;
            let blind_spot = blind_spots.extract_if(.., is_here).next();
            rows.push(Self { site: Some(Arc::new(site)), before: None, blind_spot });
        }
        for blind_spot in blind_spots {
            rows.push(Self { site: None, before: None, blind_spot: Some(blind_spot) });
        }
        rows
    }

    /// The rows, with each site that `part` has audited again in its place.
    pub(super) fn revised(rows: &[Self], part: &Arc<Audit>) -> Vec<Self> {
        let sites: Vec<_> = (0..part.sites.len()).map(|at| JudgedSite::new(part, at)).collect();
        let by_identity: HashMap<_, _> = sites.iter().map(|site| (site.identity(), site)).collect();

        let mut revised = rows.to_vec();
        for row in &mut revised {
            if let Some(old) = row.site.clone()
                && let Some(new) = by_identity.get(&old.identity())
                && let Some(lead) = worst_changed_shape(&old, new)
            {
                row.site = Some(Arc::new(JudgedSite { lead, ..(*new).clone() }));
                row.before = Some(Arc::new(JudgedSite { lead, ..(*old).clone() }));
            }
        }
        revised
    }

    pub fn health(&self) -> Health {
        let as_read = self.site.as_ref().map_or(Health::Runs, |site| site.health());
        if self.blind_spot.is_some() { as_read.min(Health::NotRead) } else { as_read }
    }

    /// Where it is written, such as `views/books.py:12`, or the name that it was saved under.
    pub fn label(&self) -> String {
        match (&self.site, &self.blind_spot) {
            (Some(site), _) if site.statement().source.is_some() => site.audited().label(),
            (Some(site), _) => site.statement().heading(),
            (None, Some(blind_spot)) => blind_spot.label(),
            (None, None) => String::new(),
        }
    }

    /// The file and the line that it is written at. The line is 0 for a whole file, or for no file.
    pub fn place(&self) -> Option<(&str, u64)> {
        if let Some(site) = &self.site {
            return Some((&site.audited().file, site.audited().line));
        }
        self.blind_spot.as_ref().map(|spot| (spot.file.as_str(), spot.line.into()))
    }

    /// The code at its place. A scan keeps that only for the calls that start queries, so for a
    /// helper's caller or a blind spot it is read from the file.
    pub fn code(&self) -> Option<Excerpt> {
        let (file, line) = self.place()?;
        if let Some(site) = &self.site {
            let excerpt = &site.statement().source.as_ref()?.excerpt;
            if excerpt.file == file && u64::from(excerpt.line) == line {
                return Some(excerpt.clone());
            }
        }
        scan::read_excerpt(file, u32::try_from(line).ok().filter(|line| *line > 0)?)
    }

    pub fn effect(&self) -> Option<TrialEffect> {
        let before = self.before.as_ref()?.lead();
        let now = self.site.as_ref()?.lead();
        let merges_more = Serving::of(now).merged_scans() > Serving::of(before).merged_scans();
        Some(match (before.has_errors(), now.has_errors()) {
            (false, true) => TrialEffect::Breaks,
            (true, false) => TrialEffect::IsMended,
            _ if merges_more => TrialEffect::FallsBackToMerge,
            _ => TrialEffect::TakesOtherIndexes,
        })
    }

    /// The indexes that it scans or needs, with or without the trial. One may come more than once.
    pub fn indexes(&self) -> impl Iterator<Item = &Index> {
        let sites = self.site.iter().chain(&self.before);
        sites.flat_map(|site| site.scanned.iter().chain(&site.missing))
    }

    pub fn may_query(&self, kind: &str) -> bool {
        let kinds_in_doubt = self.blind_spot.iter().flat_map(|spot| spot.kinds.iter().flatten());
        self.site.as_ref().is_some_and(|site| site.queries_kind(kind))
            || kinds_in_doubt.into_iter().any(|other| other == kind)
    }

    /// Whether an index's standing rests on this row. That takes in the queries of a rewrite.
    pub(super) fn is_named_in(&self, usage: &IndexUse) -> bool {
        if let Some(blind_spot) = &self.blind_spot
            && usage.standing == Standing::Unknown
        {
            return usage.blind_spots.contains(&blind_spot.name());
        }
        let mut shapes = self.site.iter().flat_map(|site| site.shapes());
        // Every query that only the server has seen has the same label, which tells nothing.
        shapes.any(|shape| shape.runs == 0 && usage.used_by.contains(&shape.label))
    }
}

/// The position of the worst among the shapes that scan other indexes than they did.
fn worst_changed_shape(old: &JudgedSite, new: &JudgedSite) -> Option<usize> {
    let pairs = old.shapes().iter().zip(new.shapes()).enumerate();
    let changed = pairs.filter(|(_, (old, new))| scanned_by(old) != scanned_by(new));
    let (position, _) = changed.min_by_key(|(_, (old, new))| (badness(new), badness(old)))?;
    Some(position)
}
