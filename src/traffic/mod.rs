//! What an application has asked of the server, grouped by shape and counted.
//!
//! This only records what happened. Whether a shape's index is declared, and where in the source
//! it comes from, is for the audit to say, which takes the traffic as one more origin.

mod contention;
mod habits;
mod recent;
mod writes;

pub use contention::{Collision, Contention, KindContention, Setback, TransactionShape};
pub use habits::Habit;
pub use writes::{EntityWrite, WriteCircumstances, WriteEffect, WriteHabit};

use std::collections::BTreeSet;

use foldhash::HashMap;

use crate::engine::{Judged, Verdict};
use crate::exec::{Operator, Run};
use crate::formats::config::Config;
use crate::model::{Entity, Index, Key, unique};
use crate::plan::tariff::Consumption;
use crate::query::{Cursor, Observed, Query, Statement, Workload, Written};
use crate::rules::{Profile, Rule};
use habits::HabitSigns;
use recent::{CallWidth, RecentResults};
use writes::WritePatterns;

/// What stands for the file of a statement that only the traffic has.
pub const TRAFFIC_ORIGIN: &str = "traffic";
pub const MAX_SHAPES: usize = 2000;
/// How many queries may be waiting for their next batch to be asked for.
const MAX_UNFINISHED: usize = 1000;
const MAX_REFUSED_PAGES: usize = 10;
/// How much is kept of a query that does not parse.
const MAX_UNREADABLE_CHARACTERS: usize = 500;

/// What a request asks for, without its values.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Call {
    /// A query, as GQL.
    Query(String),
    /// A lookup of entities of these kinds.
    Lookup(Vec<String>),
    /// A commit that touches these kinds.
    Commit(Vec<String>),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// The batches of one query count as one run.
    pub runs: u64,
    pub rows: u64,
    pub skipped: u64,
    pub entries: u64,
    pub reads: u64,
    pub writes: u64,
    pub deletes: u64,
}

/// All the requests that make the same call.
#[derive(Clone, Debug)]
pub struct CallShape {
    pub call: Call,
    pub counts: Counts,
    /// The last query of this shape, with its values and without its cursors.
    pub last: Option<Query>,
    /// `Ok` unless one of them was refused.
    pub verdict: Verdict,
    /// The reason for the latest refusal, if there was one.
    pub refusal: Option<String>,
    /// The rule that it broke then. A query can also be refused for when it came, and break none.
    pub broken_rule: Option<&'static Rule>,
    signs: HabitSigns,
}

#[derive(Clone)]
pub struct Traffic {
    pub profile: &'static Profile,
    pub shapes: Vec<CallShape>,
    /// How many calls had a new shape after [`MAX_SHAPES`] had been recorded.
    pub uncounted: u64,
    /// The indexes that the server takes to be declared.
    pub declared: Vec<Index>,
    /// How many calls there have been, by which a watcher can tell that something has changed.
    pub calls: u64,
    pub contention: Contention,
    pub writes: WritePatterns,
    /// The origins of the first few web pages that were refused.
    pub refused_pages: BTreeSet<String>,
    /// The position of each call among the shapes.
    positions: HashMap<Call, usize>,
    /// Each query whose next batch has not been asked for yet.
    unfinished: HashMap<NextBatch, RunSoFar>,
    recent: RecentResults,
}

/// What a query's next request will have in common with its last reply.
#[derive(Clone, PartialEq, Eq, Hash)]
struct NextBatch {
    cursor: Vec<u8>,
    filter: String,
}

#[derive(Clone, Copy)]
struct RunSoFar {
    /// Its shape's position.
    position: usize,
    rows: u64,
}

impl NextBatch {
    fn of(query: &Query, cursor: &Cursor) -> Self {
        Self { cursor: cursor.0.clone(), filter: query.filter.to_string() }
    }
}

impl Counts {
    pub fn consumption(&self) -> Consumption {
        Consumption {
            reads: self.reads as f64,
            writes: self.writes as f64,
            deletes: self.deletes as f64,
            ..Consumption::default()
        }
    }

    fn add(&mut self, other: Self) {
        self.runs += other.runs;
        self.rows += other.rows;
        self.skipped += other.skipped;
        self.entries += other.entries;
        self.reads += other.reads;
        self.writes += other.writes;
        self.deletes += other.deletes;
    }
}

impl CallShape {
    fn new(call: Call) -> Self {
        Self {
            call,
            counts: Counts::default(),
            last: None,
            verdict: Verdict::Ok,
            refusal: None,
            broken_rule: None,
            signs: HabitSigns::default(),
        }
    }

    /// `positions` has the new position of each shape of the traffic that `other` is from.
    fn merge(&mut self, other: &Self, positions: &[Option<usize>]) {
        self.counts.add(other.counts);
        self.last.clone_from(&other.last);
        if other.refusal.is_some() {
            self.verdict = other.verdict;
            self.refusal.clone_from(&other.refusal);
            self.broken_rule = other.broken_rule;
        }
        self.signs.merge(&other.signs, positions);
    }

    /// Whether it is a query of a kind that the settings leave out.
    pub fn is_ignored_by(&self, config: &Config) -> bool {
        self.last.as_ref().and_then(Query::kind_name).is_some_and(|kind| config.ignores(kind))
    }

    /// `None` for a lookup, a commit, or a query that does not parse.
    fn statement(&self) -> Option<Statement> {
        let query = self.last.as_ref()?.without_values();
        let runs = self.counts.runs;
        Some(Statement {
            weight: runs as f64,
            observed: vec![Observed { parts: query.shape_parts(), runs }],
            ..Statement::new(TRAFFIC_ORIGIN, Written::from(query))
        })
    }
}

impl Traffic {
    pub fn new(profile: &'static Profile) -> Self {
        Self {
            profile,
            shapes: Vec::new(),
            uncounted: 0,
            declared: Vec::new(),
            calls: 0,
            contention: Contention::default(),
            writes: WritePatterns::default(),
            refused_pages: BTreeSet::new(),
            positions: HashMap::default(),
            unfinished: HashMap::default(),
            recent: RecentResults::default(),
        }
    }

    /// Records a refused query, and says whether it is the first of its shape to be refused.
    /// `answer` is what the client was told.
    pub fn refused(&mut self, judged: &Judged, answer: &str) -> bool {
        let position = match judged.query() {
            Some(query) => self.count_query(query),
            None => {
                let text = judged.request.written.text.chars().take(MAX_UNREADABLE_CHARACTERS);
                self.count_call(Call::Query(text.collect()))
            }
        };
        let Some(position) = position else { return false };

        let shape = &mut self.shapes[position];
        // A query that the rules accept can still be refused, as for a cursor that does not fit.
        shape.verdict = match judged.verdict() {
            Verdict::NeedsIndex => Verdict::NeedsIndex,
            Verdict::Ok | Verdict::Rejected => Verdict::Rejected,
        };
        let error = judged.diagnostics.iter().find(|diagnostic| diagnostic.is_error());
        let why = error.map_or(answer, |error| &error.message);
        shape.broken_rule = error.map(|error| error.rule);
        shape.refusal.replace(why.to_owned()).is_none()
    }

    /// Records one batch. `next` is where the next one will start, if the query is not finished.
    pub fn answered(&mut self, query: &Query, run: &Run, rows: &[Entity], next: Option<&Cursor>) {
        let Some(so_far) = self.resume(query).or_else(|| self.start(query)) else { return };
        let so_far = RunSoFar { rows: so_far.rows + run.rows, ..so_far };
        let position = so_far.position;
        if let Some(next) = next {
            // Clients abandon queries, so the table is emptied when it is full.
            if self.unfinished.len() == MAX_UNFINISHED {
                self.unfinished.clear();
            }
            self.unfinished.insert(NextBatch::of(query, next), so_far);
        }

        let shape = &mut self.shapes[position];
        shape.signs.note_rows(rows, so_far.rows);
        if run.tree.nodes().iter().any(|node| matches!(node.operator, Operator::ZigZag)) {
            shape.signs.merges = true;
        }
        shape.counts.add(Counts {
            rows: run.rows,
            skipped: run.skipped,
            entries: run.tree.entries,
            reads: run.reads(self.profile),
            ..Counts::default()
        });
        self.recent.remember(position, query.kind_name(), rows);
    }

    pub fn looked_up(&mut self, keys: &[Key]) {
        let Some(position) = self.count_call(Call::Lookup(kinds_of(keys))) else { return };
        let count = keys.len() as u64;
        self.shapes[position].counts.add(Counts { rows: count, reads: count, ..Counts::default() });
        let width = if count == 1 { CallWidth::OneRow } else { CallWidth::ManyRows };
        self.trace_origin(position, &recent::marks_of_keys(keys), width);
    }

    /// `billed` has the commit's writes and deletes.
    pub fn committed(&mut self, keys: &[Key], billed: Counts) {
        let Some(position) = self.count_call(Call::Commit(kinds_of(keys))) else { return };
        self.shapes[position].counts.add(Counts { rows: keys.len() as u64, ..billed });
        // Saving each row of a result is how entities are changed. So even a commit of one key
        // counts as `ManyRows`, which is never reported as a call for each row.
        self.trace_origin(position, &recent::marks_of_keys(keys), CallWidth::ManyRows);
    }

    /// Records what a commit changed. Call it after [`Self::committed`].
    pub fn changed(&mut self, writes: &[EntityWrite<'_>], circumstances: WriteCircumstances) {
        self.writes.note_commit(writes, circumstances);
        // A test that does not reset begins by saving its fixtures, or ends by deleting them.
        for write in writes.iter().filter(|write| write.effect != WriteEffect::Updated) {
            self.recent.forget_kind(write.entity.key.kind());
        }
    }

    /// Records a refused web page, and says whether it is new.
    pub fn refused_page(&mut self, origin: &str) -> bool {
        let origin = origin.chars().take(MAX_UNREADABLE_CHARACTERS).collect();
        self.refused_pages.len() < MAX_REFUSED_PAGES && self.refused_pages.insert(origin)
    }

    /// What comes after a reset is another test, and continues nothing that came before.
    pub fn note_reset(&mut self) {
        self.recent = RecentResults::default();
        self.unfinished.clear();
        self.writes.note_reset();
    }

    /// Adds the traffic of another server, which has stopped.
    pub fn merge(&mut self, other: &Self) {
        let positions: Vec<_> = other.shapes.iter().map(|it| self.position_of(&it.call)).collect();
        for (theirs, position) in other.shapes.iter().zip(&positions) {
            match position {
                Some(position) => self.shapes[*position].merge(theirs, &positions),
                None => self.uncounted += theirs.counts.runs,
            }
        }
        self.contention.merge(&other.contention);
        self.writes.merge(&other.writes);
        self.calls += other.calls;
        self.uncounted += other.uncounted;
        self.declared = unique(self.declared.iter().chain(&other.declared).cloned());
        self.refused_pages.extend(other.refused_pages.iter().cloned());
    }

    pub fn total(&self) -> Counts {
        let mut total = Counts::default();
        for shape in &self.shapes {
            total.add(shape.counts);
        }
        total
    }

    /// The queries without their values, each weighted by its runs.
    pub fn workload(&self) -> Workload {
        let statements = self.shapes.iter().filter_map(CallShape::statement).collect();
        Workload { statements, ..Workload::default() }
    }

    /// Counts a run, and returns its shape's position. `None` if there is no room for another shape.
    fn count_call(&mut self, call: Call) -> Option<usize> {
        self.calls += 1;
        let Some(position) = self.position_of(&call) else {
            self.uncounted += 1;
            return None;
        };
        self.shapes[position].counts.runs += 1;
        Some(position)
    }

    /// Finds a call's shape, or adds it if there is room.
    fn position_of(&mut self, call: &Call) -> Option<usize> {
        if let Some(position) = self.positions.get(call) {
            return Some(*position);
        }
        if self.shapes.len() == MAX_SHAPES {
            return None;
        }
        self.positions.insert(call.clone(), self.shapes.len());
        self.shapes.push(CallShape::new(call.clone()));
        Some(self.shapes.len() - 1)
    }

    fn count_query(&mut self, query: &Query) -> Option<usize> {
        let position = self.count_call(Call::Query(query.without_values().to_string()))?;
        let mut last = query.clone();
        last.paging.start = None;
        last.paging.end = None;
        self.shapes[position].last = Some(last);
        Some(position)
    }

    /// The query that this request continues, if it asks for a later batch.
    fn resume(&mut self, query: &Query) -> Option<RunSoFar> {
        let cursor = query.paging.start.as_ref()?;
        self.unfinished.remove(&NextBatch::of(query, cursor))
    }

    /// Counts the first batch of a query.
    fn start(&mut self, query: &Query) -> Option<RunSoFar> {
        let position = self.count_query(query)?;
        self.shapes[position].signs.note_offset(query);
        self.trace_origin(position, &recent::marks_of_query(query), CallWidth::OneRow);
        Some(RunSoFar { position, rows: 0 })
    }

    /// Notes which recent results a call took its keys or values from.
    fn trace_origin(&mut self, position: usize, marks: &[u64], width: CallWidth) {
        for followed in self.recent.follow(position, marks, width) {
            self.shapes[followed.shape].signs.is_followed = true;
            self.shapes[position].signs.note_loop(followed);
        }
    }
}

pub fn kinds_of<'k>(keys: impl IntoIterator<Item = &'k Key>) -> Vec<String> {
    let kinds: BTreeSet<_> = keys.into_iter().map(Key::kind).collect();
    kinds.into_iter().map(str::to_owned).collect()
}
