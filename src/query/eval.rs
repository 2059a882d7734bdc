//! The plain evaluator: a query's rows for one entity, with no index in sight. It does the client's
//! sorts and projections, and is the oracle that every plan is tested against.
//!
//! Each way to choose a value for every sorted and selected property is one index row. Two lists
//! make very many, so the search runs over classes of values that the filter cannot tell apart, and
//! lists a class's members only where each of them is a row of the answer.
//!
//! ```text
//! a = [1, 2, 3, 4], under WHERE a > 1. The classes are {1} and {2, 3, 4}.
//!
//! SELECT a                     each value:     rows at 2, 3 and 4
//! SELECT * … ORDER BY a        the first:      one row, at 2
//! COUNT(*) OVER (SELECT a …)   their number:   one row that stands for three
//! ```

use std::ops::ControlFlow::{self, Continue};

use foldhash::HashSet;

use super::Query;
use super::matcher::{Matcher, SlotValues, Sought};
use crate::model::{Column, Direction, Entity, Value, encoding};

/// One result before DISTINCT, OFFSET and LIMIT.
#[derive(Clone, Debug)]
pub struct Row {
    /// Rows sort by this: the sort values, the key, then the outputs.
    pub position: Vec<u8>,
    /// One for each of [`Query::output_properties`], as an index would give it back.
    pub outputs: Vec<Value>,
    /// How many rows it stands for: more than one only if an aggregation cannot tell them apart.
    pub times: u64,
}

/// What the answer takes from a sorted or selected property.
#[derive(Clone, Copy, PartialEq)]
enum ColumnUse {
    EachValue,
    /// Only where the entity first appears.
    FirstValue,
    /// Only how many values there are.
    Count,
}

impl ColumnUse {
    fn of(query: &Query, property: &str, is_sorted: bool, is_output: bool) -> Self {
        if !is_output {
            return Self::FirstValue;
        }
        if !query.distinct_on.is_empty() {
            let is_distinct = query.distinct_on.iter().any(|distinct| distinct.name == property);
            return if is_distinct { Self::EachValue } else { Self::FirstValue };
        }
        let is_summed = query
            .aggregates
            .iter()
            .any(|aggregate| aggregate.function.property() == Some(property));
        let is_only_counted = !query.aggregates.is_empty() && !is_sorted && !is_summed;
        if is_only_counted { Self::Count } else { Self::EachValue }
    }
}

pub struct Evaluator {
    /// Its first slots are the columns: the sorts, and then the other outputs.
    matcher: Matcher,
    sorts: Vec<Column>,
    /// One for each column.
    uses: Vec<ColumnUse>,
    /// For each output property, the number of its column.
    output_slots: Vec<usize>,
    sought: Sought,
}

impl Evaluator {
    pub fn new(query: &Query) -> Self {
        let sorts = query.effective_order();
        let mut columns = sorts.clone();
        let mut output_slots = Vec::new();
        for name in query.output_properties() {
            match columns.iter().position(|column| column.name == name) {
                Some(slot) => output_slots.push(slot),
                None => {
                    output_slots.push(columns.len());
                    columns.push(Column::asc(name));
                }
            }
        }

        let mut uses = Vec::new();
        for (slot, column) in columns.iter().enumerate() {
            let is_sorted = slot < sorts.len();
            let is_output = output_slots.contains(&slot);
            uses.push(ColumnUse::of(query, &column.name, is_sorted, is_output));
        }

        let sought = if columns.is_empty() {
            Sought::Entity
        } else if query.aggregates.is_empty() {
            Sought::Row
        } else {
            Sought::AggregatedRow
        };
        let matcher = Matcher::with_columns(&query.filter, &columns);
        Self { matcher, sorts, uses, output_slots, sought }
    }

    /// Visits the entity's rows in order: one for each combination of output values, at the first
    /// place that it takes in the sort. It has none if it does not match, or lacks a column.
    pub fn each_row(&self, entity: &Entity, visit: &mut dyn FnMut(Row) -> ControlFlow<()>) {
        let slots = self.matcher.slot_values(entity);
        let representatives: Vec<Vec<Value>> =
            slots.iter().map(SlotValues::representatives).collect();
        let lacks_a_column = representatives[..self.uses.len()].iter().any(Vec::is_empty);
        if lacks_a_column
            || !self.matcher.can_complete(entity, &representatives, &mut Vec::new(), self.sought)
        {
            return;
        }

        // Different classes of a column that is not in the answer can lead to the same row.
        let mut columns = self.uses.iter().zip(&representatives);
        let may_repeat =
            columns.any(|(used, classes)| *used == ColumnUse::FirstValue && classes.len() > 1);
        let mut search = RowSearch {
            evaluator: self,
            entity,
            slots: &slots,
            representatives: &representatives,
            chosen: Vec::new(),
            seen: if may_repeat { Some(HashSet::default()) } else { None },
            visit,
        };
        // Whether `visit` stopped it early is for the caller to know.
        let _ = search.choose_next_column(1);
    }
}

/// The depth-first search through one entity's values, a column at a time.
struct RowSearch<'a> {
    evaluator: &'a Evaluator,
    entity: &'a Entity,
    slots: &'a [SlotValues],
    /// For each slot, the first member of each class.
    representatives: &'a [Vec<Value>],
    /// The values chosen so far. They can always be completed to a row, so no branch is a dead end.
    chosen: Vec<Option<&'a Value>>,
    /// The rows given so far. They are kept only if one can be reached twice.
    seen: Option<HashSet<Vec<u8>>>,
    visit: &'a mut dyn FnMut(Row) -> ControlFlow<()>,
}

impl<'a> RowSearch<'a> {
    /// Tries each value of the next column, and emits a row once every column has one. `times` is
    /// how many rows the values chosen so far stand for.
    fn choose_next_column(&mut self, times: u64) -> ControlFlow<()> {
        let slot = self.chosen.len();
        let Some(&column_use) = self.evaluator.uses.get(slot) else { return self.emit(times) };
        let SlotValues { values, class_of } = &self.slots[slot];
        let class_sizes = self.fruitful_class_sizes(slot);

        for (index, value) in values.iter().enumerate() {
            let class = class_of[index];
            // A class is known by the index of its first member. Unless each value makes a row,
            // that member stands for the whole class.
            let is_wanted = column_use == ColumnUse::EachValue || index == class;
            if !is_wanted || class_sizes[class] == 0 {
                continue;
            }
            let rows = if column_use == ColumnUse::Count { class_sizes[class] } else { 1 };
            self.chosen.push(Some(value));
            self.choose_next_column(times.saturating_mul(rows))?;
            self.chosen.pop();
        }
        Continue(())
    }

    /// The size of each class of the next slot, at the index of its first member. It is zero for a
    /// class that leads to no row.
    fn fruitful_class_sizes(&mut self, slot: usize) -> Vec<u64> {
        let SlotValues { values, class_of } = &self.slots[slot];
        // Some class leads to a row, so an only class does.
        let is_only_class = self.representatives[slot].len() == 1;
        let mut sizes = vec![0; values.len()];
        for (index, &class) in class_of.iter().enumerate() {
            // Only the first member of a class is tried. The others fare as it did.
            let is_fruitful = if index == class {
                is_only_class || self.leads_to_row(&values[index])
            } else {
                sizes[class] > 0
            };
            if is_fruitful {
                sizes[class] += 1;
            }
        }
        sizes
    }

    fn leads_to_row(&mut self, value: &'a Value) -> bool {
        let Evaluator { matcher, sought, .. } = self.evaluator;
        self.chosen.push(Some(value));
        let leads =
            matcher.can_complete(self.entity, self.representatives, &mut self.chosen, *sought);
        self.chosen.pop();
        leads
    }

    /// Hands the chosen values to the visitor as one row, unless it has had that row already.
    fn emit(&mut self, times: u64) -> ControlFlow<()> {
        if self.is_repeat() {
            return Continue(());
        }
        let Evaluator { sorts, output_slots, .. } = self.evaluator;
        let chosen_outputs = output_slots.iter().filter_map(|slot| self.chosen[*slot]);
        let outputs: Vec<Value> = chosen_outputs.map(as_indexed).collect();

        let mut position = Vec::new();
        for (value, sort) in self.chosen.iter().flatten().zip(sorts) {
            // As in an index, the path that follows stands for a final ascending key.
            if !sort.is_ascending_key() {
                encoding::put_column(&mut position, value, sort.direction);
            }
        }
        encoding::put_path(&mut position, &self.entity.key);
        for value in &outputs {
            encoding::put_column(&mut position, value, Direction::Asc);
        }
        (self.visit)(Row { position, outputs, times })
    }

    /// Whether an earlier choice gave the same row. It remembers this one.
    fn is_repeat(&mut self) -> bool {
        let Some(seen) = &mut self.seen else { return false };
        let mut identity = Vec::new();
        for (value, column_use) in self.chosen.iter().flatten().zip(&self.evaluator.uses) {
            if *column_use != ColumnUse::FirstValue {
                encoding::put_value(&mut identity, value);
            }
        }
        !seen.insert(identity)
    }
}

/// An index holds a timestamp as an integer.
fn as_indexed(value: &Value) -> Value {
    match value {
        Value::Timestamp(micros) => Value::Int(*micros),
        other => other.clone(),
    }
}
