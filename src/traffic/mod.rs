//! What an application has asked of the server, grouped by shape and counted.

mod habits;
mod recent;

pub use habits::Habit;

use std::collections::BTreeSet;

use foldhash::HashMap;

use crate::engine::{Judged, Verdict};
use crate::exec::{Operator, Run};
use crate::model::{Entity, Index, Key, unique};
use crate::query::{Cursor, Query, Statement, Workload, Written};
use crate::rules::Profile;
use recent::Recent;

pub const MAX_SHAPES: usize = 2000;
/// Queries whose next batch is yet to be asked for.
const MAX_UNFINISHED: usize = 1000;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Call {
    /// Its GQL, without values.
    Query(String),
    /// Each with the kinds that it touches.
    Lookup(Vec<String>),
    Commit(Vec<String>),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// The batches of one query count once.
    pub runs: u64,
    pub rows: u64,
    pub skipped: u64,
    pub entries: u64,
    pub reads: u64,
    pub writes: u64,
    pub deletes: u64,
}

#[derive(Clone, Debug)]
pub struct Shape {
    pub call: Call,
    pub counts: Counts,
    /// With its values, and without its cursors.
    pub last: Option<Query>,
    /// The worst that it has had, and why.
    pub verdict: Verdict,
    pub refusal: Option<String>,
    signs: habits::Signs,
}

#[derive(Clone)]
pub struct Traffic {
    pub profile: &'static Profile,
    pub shapes: Vec<Shape>,
    /// Calls of new shapes past [`MAX_SHAPES`].
    pub uncounted: u64,
    /// Those that queries needed and that were not declared.
    pub missing: BTreeSet<Index>,
    pub declared: Vec<Index>,
    used: BTreeSet<Index>,
    /// Rises with every call.
    pub calls: u64,
    places: HashMap<Call, usize>,
    unfinished: HashMap<(Vec<u8>, String), usize>,
    recent: Recent,
}

impl Counts {
    pub fn usd(&self, profile: &Profile) -> f64 {
        let billing = profile.billing;
        let priced = [
            (self.reads, billing.usd_per_100k_reads),
            (self.writes, billing.usd_per_100k_writes),
            (self.deletes, billing.usd_per_100k_deletes),
        ];
        priced.iter().map(|(count, price)| *count as f64 * price / 1e5).sum()
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            runs: self.runs + other.runs,
            rows: self.rows + other.rows,
            skipped: self.skipped + other.skipped,
            entries: self.entries + other.entries,
            reads: self.reads + other.reads,
            writes: self.writes + other.writes,
            deletes: self.deletes + other.deletes,
        }
    }
}

fn kinds<'a>(keys: impl IntoIterator<Item = &'a Key>) -> Vec<String> {
    let kinds: BTreeSet<_> = keys.into_iter().map(Key::kind).collect();
    kinds.into_iter().map(str::to_owned).collect()
}

/// What a query's later batches have in common with its first.
fn sequel(query: &Query, Cursor(cursor): &Cursor) -> (Vec<u8>, String) {
    (cursor.clone(), query.filter.to_string())
}

impl Traffic {
    pub fn new(profile: &'static Profile) -> Self {
        let (shapes, missing, declared, used, places, unfinished, recent) = Default::default();
        Self {
            profile,
            shapes,
            uncounted: 0,
            missing,
            declared,
            used,
            calls: 0,
            places,
            unfinished,
            recent,
        }
    }

    /// `None` if there is no room for another shape.
    fn begin(&mut self, call: Call) -> Option<usize> {
        self.calls += 1;
        if !self.places.contains_key(&call) && self.shapes.len() == MAX_SHAPES {
            self.uncounted += 1;
            return None;
        }
        let at = *self.places.entry(call).or_insert_with_key(|call| {
            let (counts, last, refusal, signs) = Default::default();
            self.shapes.push(Shape {
                call: call.clone(),
                counts,
                last,
                verdict: Verdict::Ok,
                refusal,
                signs,
            });
            self.shapes.len() - 1
        });
        self.shapes[at].counts.runs += 1;
        Some(at)
    }

    fn begin_query(&mut self, query: &Query) -> Option<usize> {
        let at = self.begin(Call::Query(query.without_values().to_string()))?;
        let mut last = query.clone();
        (last.paging.start, last.paging.end) = (None, None);
        self.shapes[at].last = Some(last);
        Some(at)
    }

    /// Says whether it is the first of its shape to be refused. `answer` is what the client was told.
    pub fn refused(&mut self, judged: &Judged, answer: &str) -> bool {
        self.missing.extend(judged.missing_indexes());
        let at = match judged.query() {
            Some(query) => self.begin_query(query),
            None => {
                self.begin(Call::Query(judged.request.written.text.chars().take(500).collect()))
            }
        };
        let Some(shape) = at.map(|at| &mut self.shapes[at]) else { return false };
        shape.verdict = if judged.verdict() == Verdict::NeedsIndex {
            Verdict::NeedsIndex
        } else {
            Verdict::Rejected
        };
        let why =
            judged.diagnostics.iter().find(|it| it.is_error()).map_or(answer, |it| &it.message);
        shape.refusal.replace(why.to_owned()).is_none()
    }

    /// One batch. `next` is where the next will start, if the query is not finished.
    pub fn answered(&mut self, query: &Query, run: &Run, rows: &[Entity], next: Option<&Cursor>) {
        let resumed = query
            .paging
            .start
            .as_ref()
            .and_then(|start| self.unfinished.remove(&sequel(query, start)));
        let Some(at) = resumed.or_else(|| self.begin_query(query)) else { return };
        if resumed.is_none() {
            self.shapes[at].signs.offset(query);
            let values = query
                .filter
                .tests()
                .flat_map(|test| test.op.operands())
                .filter_map(|it| it.value());
            self.follow(at, &values.filter_map(recent::of_value).collect::<Vec<_>>(), true);
        }
        if let Some(next) = next {
            if self.unfinished.len() == MAX_UNFINISHED {
                self.unfinished.clear();
            }
            self.unfinished.insert(sequel(query, next), at);
        }
        let nodes = run.tree.nodes();
        for index in nodes.iter().filter_map(|node| node.reach()).map(|reach| &reach.scan.index) {
            let is_new = !index.is_built_in() && self.used.insert(index.normalized());
            let is_it = |other: &Index| other.normalized() == index.normalized();
            if is_new && !self.declared.iter().chain(&self.missing).any(is_it) {
                self.missing.insert(index.clone());
            }
        }
        let shape = &mut self.shapes[at];
        shape.signs.merges |= nodes.iter().any(|node| matches!(node.operator, Operator::ZigZag));
        let (entries, reads) = (run.tree.entries, run.reads(self.profile));
        let counts =
            Counts { rows: run.rows, skipped: run.skipped, entries, reads, ..Counts::default() };
        shape.counts = shape.counts.plus(counts);
        self.recent.remember(at, rows);
    }

    pub fn looked_up(&mut self, keys: &[Key]) {
        let Some(at) = self.begin(Call::Lookup(kinds(keys))) else { return };
        let counts = &mut self.shapes[at].counts;
        (counts.rows, counts.reads) =
            (counts.rows + keys.len() as u64, counts.reads + keys.len() as u64);
        self.follow(
            at,
            &keys.iter().filter_map(recent::of_key).collect::<Vec<_>>(),
            keys.len() == 1,
        );
    }

    /// `billed` has its writes and deletes.
    pub fn committed(&mut self, keys: &[Key], billed: Counts) {
        let Some(at) = self.begin(Call::Commit(kinds(keys))) else { return };
        self.shapes[at].counts =
            self.shapes[at].counts.plus(Counts { rows: keys.len() as u64, ..billed });
        self.follow(at, &keys.iter().filter_map(recent::of_key).collect::<Vec<_>>(), false);
    }

    /// Notes which recent results a call took its keys or values from.
    fn follow(&mut self, at: usize, marks: &[u64], is_for_one_row: bool) {
        for (source, calls) in self.recent.follow(at, marks, is_for_one_row) {
            self.shapes[source].signs.is_followed = true;
            if calls > self.shapes[at].signs.per_row.map_or(0, |(_, most)| most) {
                self.shapes[at].signs.per_row = Some((source, calls));
            }
        }
    }

    pub fn total(&self) -> Counts {
        self.shapes.iter().fold(Counts::default(), |sum, shape| sum.plus(shape.counts))
    }

    pub fn refusals(&self) -> impl Iterator<Item = &Shape> {
        self.shapes.iter().filter(|shape| shape.verdict != Verdict::Ok)
    }

    pub fn unused_indexes(&self) -> Vec<Index> {
        let is_unused =
            |index: &&Index| !index.is_built_in() && !self.used.contains(&index.normalized());
        unique(self.declared.iter().filter(is_unused).cloned())
    }

    /// The queries without their values, each weighted by its runs.
    pub fn workload(&self) -> Workload {
        let statement = |shape: &Shape| {
            let written = Written::from(shape.last.as_ref()?.without_values());
            Some(Statement {
                weight: shape.counts.runs as f64,
                ..Statement::new("traffic", written)
            })
        };
        Workload {
            statements: self.shapes.iter().filter_map(statement).collect(),
            ..Workload::default()
        }
    }
}
