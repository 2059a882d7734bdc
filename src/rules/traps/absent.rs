//! Checks for entities that a query passes by because an index has no row for them.

use std::cell::LazyCell;

use super::compares;
use crate::model::text::{counted, thousands};
use crate::model::{KindStats, Value};
use crate::query::{Op, Operand, Query, Span, Test};
use crate::rules::{Breach, Profile, Subject, each, finding};

pub(super) fn unindexed_values(subject: &Subject<'_>) -> Vec<Breach> {
    let Some(kind) = subject.stats() else { return Vec::new() };
    each(subject.query.mentions().filter_map(|(name, span)| {
        let unindexed = kind.properties.get(name)?.unindexed;
        if unindexed == 0 || sees_unindexed(subject.query, span) {
            return None;
        }
        let entities = counted(unindexed, "entity");
        Some(finding([span], format!("{name} is unindexed in {entities}, which this cannot see")))
    }))
}

/// Whether the clause at `span` is a test that reads the entity itself, as LIKE does.
fn sees_unindexed(query: &Query, span: Span) -> bool {
    query.filter.tests().any(|test| test.span.start == span.start && !compares(test))
}

/// How many of the kind's entities lack a property. One that none has is another rule's concern.
fn entities_lacking(kind: &KindStats, property: &str) -> u64 {
    kind.properties.get(property).map_or(0, |stats| kind.entities - stats.entities)
}

/// Such as `3 of 20 entities lack note`.
fn share_lacking(kind: &KindStats, property: &str) -> String {
    let lacking = thousands(entities_lacking(kind, property));
    format!("{lacking} of {} lack {property}", counted(kind.entities, "entity"))
}

/// A clause that makes its property a column of the index.
struct ColumnClause<'a> {
    property: &'a str,
    span: Span,
    /// What the message calls it.
    noun: &'static str,
}

/// Finds the sorts, projections and inequalities that leave out entities which lack a property.
pub(super) fn dropped_entities(subject: &Subject<'_>) -> Vec<Breach> {
    let Some(kind) = subject.stats() else { return Vec::new() };
    let query = subject.query;

    let mut clauses = Vec::new();
    for sort in &query.order {
        clauses.push(ColumnClause { property: &sort.property, span: sort.span, noun: "sort" });
    }
    for projected in query.projection() {
        let property = &projected.name;
        clauses.push(ColumnClause { property, span: projected.span, noun: "projection" });
    }
    // Under its plain meaning, a range inside an OR drops nothing from the other branches.
    let ranges_are_columns = LazyCell::new(|| subject.has_datastores_meaning());
    for Test { property, op, span } in query.filter.tests() {
        if op.is_inequality() && entities_lacking(kind, property) > 0 && *ranges_are_columns {
            clauses.push(ColumnClause { property, span: *span, noun: "inequality" });
        }
    }
    clauses.retain(|clause| entities_lacking(kind, clause.property) > 0);
    // Each clause takes a walk of the whole filter below, so their number is bounded.
    clauses.truncate(Profile::MAX_PARTS);

    let mut findings = Vec::new();
    for ColumnClause { property, span, noun } in clauses {
        // It is no surprise where the filter itself asks for a value.
        let requires_it = |test: &Test| test.property == property && test.op != Op::Missing;
        if !query.filter.always_has(&requires_it) {
            let share = share_lacking(kind, property);
            findings.push(finding([span], format!("{share}, and this {noun} leaves them out")));
        }
    }
    each(findings)
}

/// Finds the tests for null on a property that some entities lack altogether.
pub(super) fn null_misses_missing(subject: &Subject<'_>) -> Vec<Breach> {
    let Some(kind) = subject.stats() else { return Vec::new() };
    let filter = &subject.query.filter;

    let mut findings = Vec::new();
    // Each test takes another walk of the filter, so their number is bounded.
    for test in filter.tests().filter(|test| asks_for_null(test)).take(Profile::MAX_PARTS) {
        let also_asks_for_missing =
            filter.tests().any(|other| other.property == test.property && other.op == Op::Missing);
        if entities_lacking(kind, &test.property) == 0 || also_asks_for_missing {
            continue;
        }
        let share = share_lacking(kind, &test.property);
        let message = format!("{share}, which is not the same as null, so this leaves them out");
        findings.push(finding([test.span], message));
    }
    each(findings)
}

fn asks_for_null(test: &Test) -> bool {
    let mut values = test.op.operands().flat_map(Operand::values);
    test.op.is_equality() && values.any(|value| *value == Value::Null)
}
