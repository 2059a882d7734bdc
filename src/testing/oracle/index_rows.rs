//! A second opinion on what Datastore aggregates over.
//!
//! The rewrites and the oracle both get that from `Query::as_datastore_reads_it`, so a mistake there
//! would go unseen. Here the rows of the imagined index are simply listed: for each branch that an
//! entity meets, every combination of the values that the branch allows in each column.

use std::collections::{BTreeMap, BTreeSet};

use super::Seat;
use crate::model::{Column, Direction, Entity, Value, encoding};
use crate::query::{Filter, Matcher, Query, Test, ValueSet};

/// The encoded value of each column, by its name.
type ListedRow = BTreeMap<String, Vec<u8>>;

/// Checks that `seats`, which the evaluator gave for `meaning`, are the index rows of `written`.
pub(super) fn check(
    written: &Query,
    entities: &[&Entity],
    meaning: &Query,
    seats: &[Seat],
) -> Result<(), String> {
    let outputs = written.output_properties();
    let mut listed: Vec<Vec<Vec<u8>>> = Vec::new();
    for entity in entities {
        for row in rows_of(entity, written) {
            listed.push(outputs.iter().map(|name| row[*name].clone()).collect());
        }
    }

    let evaluated_outputs = meaning.output_properties();
    let mut evaluated: Vec<Vec<Vec<u8>>> = Vec::new();
    for seat in seats {
        let mut row = Vec::new();
        for name in &outputs {
            let index = evaluated_outputs.iter().position(|own| own == name).unwrap();
            row.push(encoding::encode(&seat.candidates[0].outputs[index], Direction::Asc));
        }
        evaluated.push(row);
    }

    listed.sort();
    evaluated.sort();
    if listed == evaluated {
        return Ok(());
    }
    Err(format!("the index has the rows {listed:?}, but the evaluator has {evaluated:?}"))
}

fn columns(query: &Query) -> Vec<Column> {
    let mut columns = query.effective_order();
    for name in query.filter.ranged_properties().into_iter().chain(query.output_properties()) {
        if columns.iter().all(|column| column.name != name) {
            columns.push(Column::asc(name));
        }
    }
    columns
}

fn rows_of(entity: &Entity, query: &Query) -> BTreeSet<ListedRow> {
    let mut all_rows = BTreeSet::new();
    for branch in query.filter.disjuncts() {
        let filter = Filter::all(branch.iter().cloned().map(Filter::Test));
        if !Matcher::new(&filter).matches(entity) {
            continue;
        }
        let mut rows = vec![ListedRow::new()];
        for column in columns(query) {
            let mut longer_rows = Vec::new();
            for value in allowed_values(entity, &column, &branch) {
                for mut row in rows.iter().cloned() {
                    row.insert(column.name.clone(), encoding::encode(&value, Direction::Asc));
                    longer_rows.push(row);
                }
            }
            rows = longer_rows;
        }
        all_rows.extend(rows);
    }
    all_rows
}

/// A column has the values within its ranges. With no range, equalities fix it at the first value
/// that they name, and with neither it has every value.
fn allowed_values(entity: &Entity, column: &Column, branch: &[Test]) -> Vec<Value> {
    let mut ranges = Vec::new();
    let mut equalities = Vec::new();
    for test in branch.iter().filter(|test| test.property == column.name) {
        if test.op.is_inequality() {
            ranges.extend(ValueSet::of_op(&test.op));
        } else {
            equalities.extend(ValueSet::of_op(&test.op));
        }
    }

    let mut values = entity.indexed_values(&column.name);
    if !ranges.is_empty() || equalities.is_empty() {
        values.retain(|value| ranges.iter().all(|range| range.contains(value)));
        return values;
    }
    values.retain(|value| equalities.iter().any(|named| named.contains(value)));
    if column.direction == Direction::Desc {
        values.reverse();
    }
    values.truncate(1);
    values
}
