//! The work that a rewrite takes on from Datastore: merge, look up, filter, sort and project. It is
//! the same whether the rows come from a workspace or from a live database.
//!
//! ```text
//! Merger ─► look-up ─► earlier pages ─► residual filter ─► evaluator ─► sort ─► Tail
//! ```
//!
//! Each step is left out where the rewrite does not need it. Without a client sort the rows stream,
//! and no more are fetched or looked up than the page still lacks.

use std::borrow::Cow;
use std::ops::ControlFlow::{Break, Continue};

use super::bookmark::{self, Bounds};
use super::merge::Merger;
use super::{FetchedRow, Server, Tail, repeats};
use crate::derive::{self, Recipe};
use crate::model::{Entity, Stamp};
use crate::plan::{Answer, Rewrite, Route};
use crate::query::{Cursor, Evaluator, Matcher, Query, Row, Select};

/// How many of the entities that the residual filter rejects are kept, to be shown.
const KEPT_DISCARDS: usize = 200;
/// The most keys that one look-up asks for.
const MAX_LOOKUP: u64 = 250;

/// What the client did, and where it stopped.
#[derive(Clone, Debug, Default)]
pub struct ClientWork {
    /// Rows that came out of the merge.
    pub merged: u64,
    /// Entities that the client tested and kept.
    pub passed: u64,
    /// Entities that the client tested and threw away.
    pub discarded: u64,
    /// The first few of those.
    pub discards: Vec<Entity>,
    /// Whether there may be rows past the limit.
    pub more: bool,
    /// The place, in the route's order, of the last row that it is done with.
    pub last_position: Vec<u8>,
    /// The cursor after the last row that the offset skipped, if the window asks for cursors.
    pub skipped_cursor: Option<Cursor>,
    /// The cursor after each row in the window, if it asks for them.
    pub cursors: Vec<Cursor>,
    pub stamps: Vec<Stamp>,
}

pub struct ClientSide<'a, 't, S> {
    route: &'a Route,
    rewrite: &'a Rewrite,
    server: &'a mut S,
    tail: &'a mut Tail<'t>,
    residual: Option<Matcher>,
    /// Makes an entity's rows, if the client sorts or projects.
    evaluator: Option<Evaluator>,
    /// Whether an entity that comes now may have been on an earlier page.
    checks_earlier_pages: bool,
    /// The recipes to derive before testing an entity, because the server's entities lack them.
    recipes: Vec<&'a Recipe>,
    bounds: Bounds,
    /// The rows that wait for the client's sort.
    unsorted: Vec<HeldRow>,
    work: ClientWork,
}

struct HeldRow {
    evaluated: Row,
    fetched: FetchedRow,
}

impl<'a, 't, S: Server> ClientSide<'a, 't, S> {
    pub fn new(
        route: &'a Route,
        rewrite: &'a Rewrite,
        server: &'a mut S,
        tail: &'a mut Tail<'t>,
    ) -> Self {
        let mut evaluator = None;
        if rewrite.client_sort || tail.has_outputs() {
            evaluator = Some(Evaluator::new(&route.query));
        }
        // The client's sort gives each entity one place, so its pages cannot overlap.
        let checks_earlier_pages =
            rewrite.may_repeat && !rewrite.client_sort && route.query.paging.start.is_some();
        Self {
            route,
            rewrite,
            server,
            tail,
            residual: rewrite.residual.as_ref().map(Matcher::new),
            evaluator,
            checks_earlier_pages,
            recipes: Vec::new(),
            bounds: Bounds::default(),
            unsorted: Vec::new(),
            work: ClientWork::default(),
        }
    }

    /// Adapts it to a workspace, which has cursors and stores no derived values.
    pub(super) fn locally(mut self, recipes: &'a [Recipe], bounds: Bounds) -> Self {
        let mut tested: Vec<&Query> = vec![&self.route.query];
        if self.checks_earlier_pages {
            tested.extend(self.route.sent.iter().map(|sent| &sent.query));
        }
        for recipe in recipes {
            let mut mentions = tested.iter().flat_map(|query| query.mentions());
            if mentions.any(|(name, _)| name == recipe.name) {
                self.recipes.push(recipe);
            }
        }
        Self { bounds, ..self }
    }

    pub fn run(mut self) -> Result<ClientWork, S::Error> {
        let mut merger = Merger::new(self.route, self.rewrite);
        if let Answer::HighestId(property) = &self.rewrite.answer {
            self.tail.rows = self.highest_id(&mut merger, property)?;
            return Ok(self.work);
        }

        let mut batch = Vec::new();
        while !self.tail.is_done() {
            self.fill(&mut batch, &mut merger)?;
            if batch.is_empty() {
                break;
            }
            for row in batch.drain(..) {
                if !self.tail.is_done() {
                    self.accept(&row)?;
                }
            }
        }
        self.emit_sorted()?;

        self.work.merged = merger.rows;
        self.work.more = self.tail.is_at_limit() && (self.work.more || merger.may_have_more());
        Ok(self.work)
    }

    /// Reads the sequence id of the first row, which is the number of entities.
    fn highest_id(&mut self, merger: &mut Merger, property: &str) -> Result<u64, S::Error> {
        let Some(row) = merger.next(self.server)? else { return Ok(0) };
        let Some(entity) = self.server.entity(&row)? else { return Ok(0) };
        let id = entity.properties.get(property).and_then(|field| field.value.as_int());
        Ok(id.map_or(0, i64::unsigned_abs))
    }

    /// Takes the next rows from the merge: one, or as many as are worth looking up together.
    fn fill(&mut self, batch: &mut Vec<FetchedRow>, merger: &mut Merger) -> Result<(), S::Error> {
        // Rows that the offset skips unseen are not worth a read each.
        let needs_entities = self.examines_entities() || self.tail.to_skip == 0;
        let looks_up = self.rewrite.looks_up && needs_entities;
        let wanted = if looks_up { self.tail.lacking().min(MAX_LOOKUP) } else { 1 };

        while (batch.len() as u64) < wanted
            && let Some(row) = merger.next(self.server)?
        {
            batch.push(row);
        }
        if looks_up && !batch.is_empty() {
            self.server.look_up(batch)?;
        }
        Ok(())
    }

    /// Whether the client must see an entity to know if, or where, it is in the answer.
    fn examines_entities(&self) -> bool {
        self.residual.is_some() || self.evaluator.is_some() || self.checks_earlier_pages
    }

    /// Takes one merged row through the client's tests, and then emits, holds or drops it.
    fn accept(&mut self, row: &FetchedRow) -> Result<(), S::Error> {
        // With a client sort, the place is noted only as the sorted rows are emitted.
        if !self.rewrite.client_sort {
            let place = &mut self.work.last_position;
            bookmark::write_place(self.route, row.sent, &row.position, place);
        }
        if !self.examines_entities() {
            return self.emit(row, None, None);
        }

        let Some(entity) = self.server.entity(row)? else { return Ok(()) };
        let tested = self.as_tested(&entity);
        if self.checks_earlier_pages
            && repeats::came_before(&self.bounds.start, &tested, self.route)
        {
            return Ok(());
        }

        let meets_residual = self.residual.as_ref().is_none_or(|filter| filter.matches(&tested));
        if meets_residual && self.evaluator.is_none() {
            self.work.passed += 1;
            return self.emit(row, None, Some(entity));
        }
        if meets_residual && self.evaluate(row, &tested)? {
            self.work.passed += 1;
            return Ok(());
        }

        self.work.discarded += 1;
        if self.work.discards.len() < KEPT_DISCARDS {
            self.work.discards.push(entity);
        }
        Ok(())
    }

    /// The entity as filters must see it: with its derived properties, and with every value
    /// indexed if the rewrite sees unindexed ones.
    fn as_tested<'e>(&self, entity: &'e Entity) -> Cow<'e, Entity> {
        let mut tested = Cow::Borrowed(entity);
        if !self.recipes.is_empty() {
            derive::attach(tested.to_mut(), self.recipes.iter().copied());
        }
        if self.rewrite.sees_unindexed {
            tested.to_mut().properties.index_everything();
        }
        tested
    }

    /// Emits the entity's rows or holds them for the sort, and says whether it has any.
    fn evaluate(&mut self, fetched: &FetchedRow, entity: &Entity) -> Result<bool, S::Error> {
        // It is taken out for a while, because the closure below needs the rest of `self`.
        let Some(evaluator) = self.evaluator.take() else { return Ok(true) };
        let most_rows = self.rows_worth_keeping();
        let mut rows_found = 0;
        let mut outcome = Ok(());

        evaluator.each_row(entity, &mut |evaluated| {
            rows_found += 1;
            if self.tail.is_done() {
                self.work.more = true;
                return Break(());
            }
            if !self.rewrite.client_sort {
                outcome = self.emit(fetched, Some(&evaluated), None);
            } else if self.bounds.contains(&evaluated.position) {
                self.unsorted.push(HeldRow { evaluated, fetched: fetched.clone() });
            }
            if outcome.is_ok() && rows_found < most_rows { Continue(()) } else { Break(()) }
        });
        self.evaluator = Some(evaluator);
        outcome?;

        // `most_rows` is one more than the page lacks, so a row may lie past the limit.
        if rows_found == most_rows {
            self.work.more = true;
        }
        self.trim_unsorted(most_rows);
        Ok(rows_found > 0)
    }

    /// One row more than the page lacks shows whether there are more. DISTINCT may drop any number.
    fn rows_worth_keeping(&self) -> u64 {
        if self.route.query.distinct_on.is_empty() {
            self.tail.lacking().saturating_add(1)
        } else {
            u64::MAX
        }
    }

    /// Keeps only the first `kept` rows in the sort's order. It waits until there are twice as
    /// many, so that the work for each row stays constant.
    fn trim_unsorted(&mut self, kept: u64) {
        if self.unsorted.len() as u64 / 2 > kept {
            self.unsorted.select_nth_unstable_by(kept as usize, HeldRow::compare);
            self.unsorted.truncate(kept as usize);
        }
    }

    fn emit_sorted(&mut self) -> Result<(), S::Error> {
        let mut rows = std::mem::take(&mut self.unsorted);
        rows.sort_unstable_by(HeldRow::compare);
        for HeldRow { evaluated, fetched } in rows {
            if self.tail.is_done() {
                self.work.more = true;
                break;
            }
            self.emit(&fetched, Some(&evaluated), None)?;
            self.work.last_position = evaluated.position;
        }
        Ok(())
    }

    /// Hands one row to the tail. Passing `entity` saves reading it again.
    fn emit(
        &mut self,
        fetched: &FetchedRow,
        evaluated: Option<&Row>,
        entity: Option<Entity>,
    ) -> Result<(), S::Error> {
        let outputs = evaluated.map_or(&[][..], |row| &row.outputs);
        let times = evaluated.map_or(1, |row| row.times);
        if !self.tail.admit(outputs, times) {
            return Ok(());
        }
        let result = match (&self.route.query.select, entity) {
            (Select::Entities, Some(entity)) => Some(entity),
            (Select::Entities, None) => self.server.entity(fetched)?,
            _ => Some(self.tail.project(self.server.key(fetched)?, outputs)),
        };
        if let Some(result) = result {
            self.tail.deliver(result);
        }
        Ok(())
    }
}

impl HeldRow {
    fn compare(&self, other: &Self) -> std::cmp::Ordering {
        self.evaluated.position.cmp(&other.evaluated.position)
    }
}
