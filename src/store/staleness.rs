//! Flags that depend on the clock: finding the entities whose flag is out of date, and moving it on.
//!
//! A flag such as `due < NOW()` was last derived at some time. At a later time, only an entity whose
//! `due` lies between the two can have changed. So that range of the index on `due` is read, and
//! not the whole kind.

use foldhash::HashSet;

use super::indexer::IndexScope;
use super::sorter::RowOp;
use super::{Kind, Result, RowCursor, Snapshot, Writer};
use crate::derive::Recipe;
use crate::model::encoding::Decoder;
use crate::model::{Direction, Entity, Progress};
use crate::query::{Interval, Op, ValueSet};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Staleness {
    /// The number of entities in the range that the clock has crossed.
    pub visited: u64,
    /// The number of those whose flag has changed.
    pub stale: u64,
}

/// The values that one of the two tests accepts and the other does not.
fn crossed_intervals(before: &Op, after: &Op) -> Vec<Interval> {
    let was_accepted = ValueSet::of_op(before).unwrap_or_else(|| ValueSet::union([]));
    let is_accepted = ValueSet::of_op(after).unwrap_or_else(|| ValueSet::union([]));
    let left = was_accepted.without(&is_accepted);
    let entered = is_accepted.without(&was_accepted);
    [left.intervals(), entered.intervals()].concat()
}

impl Snapshot {
    /// Calls `found` with each entity whose flag would be different at `now`.
    pub fn stale_entities(
        &self,
        kind: &Kind,
        recipe: &Recipe,
        now: i64,
        progress: &Progress,
        found: &mut dyn FnMut(&Entity) -> Result<()>,
    ) -> Result<Staleness> {
        let fresh = recipe.as_of(Some(now));
        let (Some(old_flag), Some(new_flag)) = (recipe.flag(), fresh.flag()) else {
            return Ok(Staleness::default());
        };

        let mut reader = self.reader(&kind.partition);
        let mut visited = HashSet::default();
        let mut stale = 0;
        for (before, after) in old_flag.saved().tests().zip(new_flag.saved().tests()) {
            if before == after {
                continue;
            }
            for interval in crossed_intervals(&before.op, &after.op) {
                self.each_path_in(kind, &before.property, &interval, |path| {
                    // A list, or a second test, can lead to the same entity again.
                    if visited.insert(path.to_vec()) {
                        let entity = reader.read(path)?;
                        if old_flag.holds(&entity) != new_flag.holds(&entity) {
                            stale += 1;
                            found(&entity)?;
                        }
                    }
                    Ok(progress.check()?)
                })?;
            }
        }
        Ok(Staleness { visited: visited.len() as u64, stale })
    }

    /// Visits the encoded path of each index row whose value is in the interval.
    fn each_path_in(
        &self,
        kind: &Kind,
        property: &str,
        interval: &Interval,
        mut visit: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let range = interval.rows(Direction::Asc);
        let mut cursor = self.property_cursor(kind, property);
        cursor.seek(&range.start)?;
        while let Some(row) = cursor.row()
            && *row < *range.end
        {
            let mut decoder = Decoder::new(row);
            // This skips the value, which leaves the entity's path.
            decoder.raw_column(Direction::Asc);
            visit(decoder.rest())?;
            cursor.advance()?;
        }
        Ok(())
    }
}

impl Writer<'_> {
    /// Moves every flag that uses the clock on to `now`, and changes only the rows of the entities
    /// whose flag differs. Returns each such recipe as it was, with what was found.
    pub fn refresh(&mut self, now: i64) -> Result<Vec<(Recipe, Staleness)>> {
        self.flush()?;
        let mut refreshed = Vec::new();
        for (place, old) in self.recipes().to_vec().into_iter().enumerate() {
            if old.moves_with_clock() {
                let staleness = self.refresh_flag(place, &old, now)?;
                refreshed.push((old, staleness));
            }
        }
        Ok(refreshed)
    }

    fn refresh_flag(&mut self, recipe_place: usize, old: &Recipe, now: i64) -> Result<Staleness> {
        let old_scope = self.scope_of_flag(old);
        let new = old.as_of(Some(now));
        self.catalog.definitions_mut().recipes[recipe_place] = new.clone();
        let new_scope = self.scope_of_flag(&new);

        let progress = self.progress;
        let current = Snapshot::new(self.source.clone(), self.catalog.clone());
        let mut total = Staleness::default();
        for kind in current.kinds().filter(|kind| kind.name == old.kind) {
            let place = self.open_kind(&kind.partition, &kind.name);
            let (open, mut sink) = self.kind_and_sink(place);
            let found = current.stale_entities(kind, old, now, progress, &mut |entity| {
                open.indexer.apply(entity, RowOp::Remove, &old_scope, &mut sink)?;
                open.indexer.apply(entity, RowOp::Add, &new_scope, &mut sink)?;
                Ok(())
            })?;
            total.visited += found.visited;
            total.stale += found.stale;
        }
        self.flush()?;
        Ok(total)
    }

    /// The rows that hold a flag's value: its own, and those of the composite indexes that use it.
    fn scope_of_flag(&self, flag: &Recipe) -> IndexScope {
        let mut composites = self.composites_of(&flag.kind);
        composites.retain(|index| index.mentions(&flag.name));
        IndexScope::only(std::slice::from_ref(flag), composites, &self.recipes_of(&flag.kind))
    }
}
