//! The work that a rewrite takes on from Datastore: merge, look up, filter, sort and project. It is
//! the same whether the rows come from a workspace or from a live database.

use std::ops::ControlFlow::{Break, Continue};

use super::bookmark::{self, Bounds};
use super::merge::Merger;
use super::{Row, Server, Tail, repeats};
use crate::derive::{self, Recipe};
use crate::model::{Entity, Stamp};
use crate::plan::{Answer, Rewrite, Route};
use crate::query::{self, Cursor, Evaluator, Matcher, Select};

/// False positives kept for showing.
const KEPT_DISCARDS: usize = 200;
/// Keys in one lookup.
const MAX_LOOKUP: u64 = 250;

#[derive(Clone, Debug, Default)]
pub struct ClientWork {
    pub merged: u64,
    pub passed: u64,
    pub discarded: u64,
    pub discards: Vec<Entity>,
    pub more: bool,
    /// Of the last row that it is done with, in the route's order.
    pub last_position: Vec<u8>,
    /// After the last row that the offset skipped, and after each row in the window.
    pub skipped_cursor: Option<Cursor>,
    pub cursors: Vec<Cursor>,
    pub stamps: Vec<Stamp>,
}

pub struct ClientSide<'a, 't, S> {
    route: &'a Route,
    rewrite: &'a Rewrite,
    server: &'a mut S,
    tail: &'a mut Tail<'t>,
    residual: Option<Matcher>,
    /// If the client sorts or projects.
    evaluator: Option<Evaluator>,
    /// Whether an entity that comes now may have been on an earlier page.
    checks_earlier_pages: bool,
    /// Those to derive before testing an entity, because the server's entities lack them.
    recipes: Vec<&'a Recipe>,
    /// For the client's sort, which sees the rows outside them too.
    bounds: Bounds,
    unsorted: Vec<(query::Row, Row)>,
    work: ClientWork,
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

    /// For a workspace, which has cursors, and stores no derived values.
    pub(super) fn locally(mut self, recipes: &'a [Recipe], bounds: Bounds) -> Self {
        let tested =
            self.route.sent.iter().filter(|_| self.checks_earlier_pages).map(|sent| &sent.query);
        let named: Vec<_> =
            tested.chain([&self.route.query]).flat_map(|it| it.mentions()).collect();
        self.recipes =
            recipes.iter().filter(|it| named.iter().any(|(name, _)| *name == it.name)).collect();
        Self { bounds, ..self }
    }

    pub fn run(mut self) -> Result<ClientWork, S::Error> {
        let mut merger = Merger::new(self.route, self.rewrite);
        if let Answer::HighestId(id) = &self.rewrite.answer {
            if let Some(row) = merger.next(self.server)? {
                let highest =
                    self.server.entity(&row)?.and_then(|it| it.properties.get(id)?.value.as_int());
                self.tail.rows = highest.map_or(0, i64::unsigned_abs);
            }
            return Ok(self.work);
        }
        let mut rows = Vec::new();
        while !self.tail.is_done() {
            // Never more than the page lacks, and none that the offset skips unseen.
            let looks_up = self.rewrite.looks_up && (self.examines() || self.tail.to_skip == 0);
            let wanted = if looks_up { self.tail.lacking().min(MAX_LOOKUP) } else { 1 };
            while (rows.len() as u64) < wanted
                && let Some(row) = merger.next(self.server)?
            {
                rows.push(row);
            }
            if rows.is_empty() {
                break;
            }
            if looks_up {
                self.server.look_up(&mut rows)?;
            }
            for row in rows.drain(..) {
                if !self.tail.is_done() {
                    self.accept(row)?;
                }
            }
        }
        self.emit_sorted()?;
        self.work.more = self.tail.is_at_limit() && (self.work.more || merger.may_have_more());
        Ok(ClientWork { merged: merger.rows, ..self.work })
    }

    fn examines(&self) -> bool {
        self.residual.is_some() || self.evaluator.is_some() || self.checks_earlier_pages
    }

    fn accept(&mut self, row: Row) -> Result<(), S::Error> {
        if !self.rewrite.client_sort {
            bookmark::write_place(
                self.route,
                row.sent,
                &row.position,
                &mut self.work.last_position,
            );
        }
        if !self.examines() {
            return self.emit(&row, None, None);
        }
        let Some(entity) = self.server.entity(&row)? else { return Ok(()) };
        let mut with_derived = None;
        if !self.recipes.is_empty() {
            derive::attach(with_derived.insert(entity.clone()), self.recipes.iter().copied());
        }
        if self.rewrite.sees_unindexed {
            with_derived.get_or_insert_with(|| entity.clone()).properties.index_everything();
        }
        let saved = with_derived.as_ref().unwrap_or(&entity);
        if self.checks_earlier_pages && repeats::came_before(&self.bounds.start, saved, self.route)
        {
            return Ok(());
        }
        let passes = self.residual.as_ref().is_none_or(|residual| residual.matches(saved));
        if passes && self.evaluator.is_none() {
            self.work.passed += 1;
            return self.emit(&row, None, Some(entity));
        }
        if passes && self.evaluate(&row, saved)? {
            self.work.passed += 1;
        } else {
            self.work.discarded += 1;
            if self.work.discards.len() < KEPT_DISCARDS {
                self.work.discards.push(entity);
            }
        }
        Ok(())
    }

    /// Emits the entity's rows or holds them for the sort, and says whether it has any.
    fn evaluate(&mut self, row: &Row, entity: &Entity) -> Result<bool, S::Error> {
        let Some(evaluator) = self.evaluator.take() else { return Ok(true) };
        // One more than is needed shows whether there are more.
        let mut kept = self.tail.lacking().saturating_add(1);
        if !self.route.query.distinct_on.is_empty() {
            kept = u64::MAX;
        }
        let (mut found, mut outcome) = (0, Ok(()));
        evaluator.each_row(entity, &mut |made| {
            found += 1;
            if self.tail.is_done() {
                self.work.more = true;
                return Break(());
            }
            if !self.rewrite.client_sort {
                outcome = self.emit(row, Some(&made), None);
            } else if self.bounds.contains(&made.position) {
                self.unsorted.push((made, row.clone()));
            }
            if outcome.is_ok() && found < kept { Continue(()) } else { Break(()) }
        });
        self.work.more |= found == kept;
        self.evaluator = Some(evaluator);
        if self.unsorted.len() as u64 / 2 > kept {
            self.unsorted
                .select_nth_unstable_by(kept as usize, |a, b| a.0.position.cmp(&b.0.position));
            self.unsorted.truncate(kept as usize);
        }
        outcome.map(|()| found > 0)
    }

    fn emit_sorted(&mut self) -> Result<(), S::Error> {
        self.unsorted.sort_unstable_by(|a, b| a.0.position.cmp(&b.0.position));
        for (made, row) in std::mem::take(&mut self.unsorted) {
            if self.tail.is_done() {
                self.work.more = true;
                break;
            }
            self.emit(&row, Some(&made), None)?;
            self.work.last_position = made.position;
        }
        Ok(())
    }

    /// `made` is the evaluator's row, and `entity` saves reading it again.
    fn emit(
        &mut self,
        row: &Row,
        made: Option<&query::Row>,
        entity: Option<Entity>,
    ) -> Result<(), S::Error> {
        let (outputs, times) = made.map_or((&[][..], 1), |made| (&made.outputs, made.times));
        if !self.tail.admit(outputs, times) {
            return Ok(());
        }
        let result = match (&self.route.query.select, entity) {
            (Select::Entities, Some(entity)) => Some(entity),
            (Select::Entities, None) => self.server.entity(row)?,
            _ => Some(self.tail.project(self.server.key(row)?, outputs)),
        };
        if let Some(result) = result {
            self.tail.deliver(result);
        }
        Ok(())
    }
}
