//! Checks on a query's sorts.

use super::{repeats, spans_of};
use crate::model::{Column, Direction};
use crate::query::{Query, Sort, Span, Test};
use crate::rules::{Breach, Effect, Subject, each, finding};

/// The sorts that need an index column. One on a property that is held equal has a single value,
/// and so needs none.
pub(super) fn column_sorts(query: &Query) -> Vec<Column> {
    let ranged = query.filter.ranged_properties();
    let mut sorts = query.effective_order();
    sorts.retain(|sort| {
        let holds_it_equal = |test: &Test| test.property == sort.name && test.op.is_equality();
        ranged.contains(&sort.name.as_str()) || !query.filter.always_has(&holds_it_equal)
    });
    sorts
}

pub(super) fn range_not_sorted_first(subject: &Subject<'_>) -> Vec<Breach> {
    let query = subject.query;
    let ranged = query.filter.ranged_properties();
    let Some(&range) = ranged.first() else { return Vec::new() };
    let Some(first_sort) = column_sorts(query).into_iter().next() else { return Vec::new() };
    if ranged.contains(&first_sort.name.as_str()) {
        return Vec::new();
    }

    let written_sort = query.order.iter().find(|sort| sort.property == first_sort.name);
    let mut spans: Vec<Span> = written_sort.map(|sort| sort.span).into_iter().collect();
    spans.extend(spans_of(subject, |test| test.op.is_inequality() && test.property == range));

    let message =
        format!("the first sort is {}, but the inequality is on {range}", first_sort.name);
    let title = format!("sort by {range} first");
    let found = finding(spans, message);
    vec![found.edit(Effect::ChangesQuestion, title, query, |edited| sort_first(edited, range))]
}

/// Moves the sort on `property` to the front, or adds an ascending one there.
fn sort_first(query: &mut Query, property: &str) {
    let sort = match query.order.iter().position(|sort| sort.property == property) {
        Some(index) => query.order.remove(index),
        None => Sort::new(property, Direction::Asc),
    };
    query.order.insert(0, sort);
}

pub(super) fn repeated_sorts(subject: &Subject<'_>) -> Vec<Breach> {
    let query = subject.query;
    each(repeats(&query.order, |sort| &sort.property).map(|index| {
        let sort = &query.order[index];
        let found = finding([sort.span], format!("{} is sorted twice", sort.property));
        found.edit(Effect::KeepsAnswer, "remove the second sort", query, |edited| {
            edited.order.remove(index);
        })
    }))
}
