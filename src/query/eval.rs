//! The plain evaluator: a query's rows for one entity, with no index in sight. It does the client's
//! sorts and projections, and is the oracle that every plan is tested against.
//!
//! Each way to choose a value for every sorted and selected property is one index row. Two lists
//! make very many, so the search runs over classes of values that the filter cannot tell apart, and
//! lists a class's members only where each of them is a row of the answer.

use std::ops::ControlFlow::{self, Continue};

use foldhash::HashSet;

use super::matcher::{Fit, Matcher};
use super::{Aggregate, Query};
use crate::model::{Column, Direction, Entity, Value, encoding};

/// One result before DISTINCT, OFFSET and LIMIT.
#[derive(Clone, Debug)]
pub struct Row {
    /// Rows sort by this: the sort values, the key, then the outputs.
    pub position: Vec<u8>,
    /// One for each of [`Query::output_properties`]. Timestamps are integers, as in an index.
    pub outputs: Vec<Value>,
    /// How many rows it stands for: more than one only if an aggregation cannot tell them apart.
    pub times: u64,
}

/// What the answer takes from a sorted or selected property.
#[derive(Clone, Copy, PartialEq)]
enum Wanted {
    EachValue,
    /// Only where the entity first appears.
    FirstValue,
    /// Only how many values there are.
    Count,
}

pub struct Evaluator {
    /// Its first slots are the columns: the sorts, then the other outputs.
    matcher: Matcher,
    order: Vec<Column>,
    columns: Vec<Wanted>,
    output_slots: Vec<usize>,
    fit: Fit,
}

/// The search through one entity.
struct Search<'a> {
    evaluator: &'a Evaluator,
    entity: &'a Entity,
    /// For each slot: its values in order, and the class of each, named by its first member's place.
    values: &'a [(Vec<Value>, Vec<usize>)],
    /// For each slot: the first member of each class.
    firsts: &'a [Vec<Value>],
    chosen: Vec<Option<&'a Value>>,
    /// Kept only if a row can be reached twice.
    seen: Option<HashSet<Vec<u8>>>,
    visit: &'a mut dyn FnMut(Row) -> ControlFlow<()>,
}

impl Evaluator {
    pub fn new(query: &Query) -> Self {
        let order = query.effective_order();
        let mut slots = order.clone();
        let mut output_slots = Vec::new();
        for name in query.output_properties() {
            let known = slots.iter().position(|slot| slot.name == name);
            output_slots.push(known.unwrap_or(slots.len()));
            if known.is_none() {
                slots.push(Column::asc(name));
            }
        }
        let wanted = |(slot, Column { name, .. }): (usize, &Column)| {
            let is_distinct = query.distinct_on.iter().any(|property| property.name == *name);
            let sums = |aggregate: &Aggregate| aggregate.function.property() == Some(name);
            if !output_slots.contains(&slot) || (!query.distinct_on.is_empty() && !is_distinct) {
                Wanted::FirstValue
            } else if query.aggregates.is_empty()
                || is_distinct
                || slot < order.len()
                || query.aggregates.iter().any(sums)
            {
                Wanted::EachValue
            } else {
                Wanted::Count
            }
        };
        let fit = match (&slots[..], &query.aggregates[..]) {
            ([], _) => Fit::Entity,
            (_, []) => Fit::Row,
            _ => Fit::AggregatedRow,
        };
        Self {
            columns: slots.iter().enumerate().map(wanted).collect(),
            matcher: Matcher::with_columns(&query.filter, &slots),
            order,
            output_slots,
            fit,
        }
    }

    /// Visits the entity's rows in order: one for each combination of output values, at the first
    /// place that it takes in the sort. It has none if it does not match, or lacks a column.
    pub fn each_row(&self, entity: &Entity, visit: &mut dyn FnMut(Row) -> ControlFlow<()>) {
        let values = self.matcher.classified_values(entity);
        let firsts: Vec<_> = values.iter().map(Matcher::first_of_each_class).collect();
        if firsts[..self.columns.len()].iter().any(Vec::is_empty)
            || !self.matcher.completes(entity, &firsts, &mut Vec::new(), self.fit)
        {
            return;
        }
        let mut columns = self.columns.iter().zip(&firsts);
        let repeats =
            columns.any(|(wanted, firsts)| *wanted == Wanted::FirstValue && firsts.len() > 1);
        let mut search = Search {
            evaluator: self,
            entity,
            values: &values,
            firsts: &firsts,
            chosen: Vec::new(),
            seen: if repeats { Some(HashSet::default()) } else { None },
            visit,
        };
        let _ = search.extend(1);
    }
}

impl Search<'_> {
    /// Invariant: the values chosen so far can be completed to a row.
    fn extend(&mut self, times: u64) -> ControlFlow<()> {
        let Evaluator { matcher, columns, fit, .. } = self.evaluator;
        let slot = self.chosen.len();
        let Some(wanted) = columns.get(slot) else { return self.emit(times) };
        let (values, classes) = &self.values[slot];
        // For each class, at its first member's place: its size, or zero if it leads to no row.
        let mut sizes = vec![0u64; values.len()];
        for (at, class) in classes.iter().copied().enumerate() {
            if at == class {
                self.chosen.push(Some(&values[at]));
                let is_open = self.firsts[slot].len() == 1
                    || matcher.completes(self.entity, self.firsts, &mut self.chosen, *fit);
                self.chosen.pop();
                sizes[class] = u64::from(is_open);
            } else if sizes[class] > 0 {
                sizes[class] += 1;
            }
        }
        for (at, value) in values.iter().enumerate() {
            let rows = match wanted {
                Wanted::EachValue => sizes[classes[at]].min(1),
                Wanted::FirstValue => sizes[at].min(1),
                Wanted::Count => sizes[at],
            };
            if rows > 0 {
                self.chosen.push(Some(value));
                self.extend(times.saturating_mul(rows))?;
                self.chosen.pop();
            }
        }
        Continue(())
    }

    fn emit(&mut self, times: u64) -> ControlFlow<()> {
        let Evaluator { order, columns, output_slots, .. } = self.evaluator;
        if let Some(seen) = &mut self.seen {
            let mut identity = Vec::new();
            for (value, wanted) in self.chosen.iter().flatten().zip(columns) {
                if *wanted != Wanted::FirstValue {
                    encoding::put_value(&mut identity, value);
                }
            }
            if !seen.insert(identity) {
                return Continue(());
            }
        }
        let as_indexed = |value: &Value| value.as_int().map_or_else(|| value.clone(), Value::Int);
        let outputs: Vec<_> =
            output_slots.iter().filter_map(|slot| self.chosen[*slot]).map(as_indexed).collect();
        let mut position = Vec::new();
        for (value, column) in self.chosen.iter().flatten().zip(order) {
            // As in an index, the path that follows stands for a final ascending key.
            if !column.is_ascending_key() {
                encoding::put_column(&mut position, value, column.direction);
            }
        }
        encoding::put_path(&mut position, &self.entity.key);
        outputs.iter().for_each(|value| encoding::put_column(&mut position, value, Direction::Asc));
        (self.visit)(Row { position, outputs, times })
    }
}
