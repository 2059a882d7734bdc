//! Checks on what a query selects: its projection, its DISTINCT and its aggregates.

use super::order::column_sorts;
use super::repeats;
use crate::model::text::joined;
use crate::model::{Direction, KEY, is_reserved};
use crate::query::{Ident, Query, Select, Sort};
use crate::rules::{Breach, Effect, Subject, each, finding};

const MAX_AGGREGATIONS: usize = 5;

/// Whether any `=` or IN tests the property. The key is in every index row, so an equality on it
/// does not count.
fn has_equality(query: &Query, property: &str) -> bool {
    let mut tests = query.filter.tests();
    property != KEY && tests.any(|test| test.property == property && test.op.is_equality())
}

pub(super) fn bad_projection(subject: &Subject<'_>) -> Vec<Breach> {
    let query = subject.query;
    let Select::Properties(projected) = &query.select else { return Vec::new() };

    let twice = repeats(projected, |property| &property.name)
        .map(|index| cannot_project(query, projected, index, "is projected twice"));
    let held_equal = (0..projected.len())
        .filter(|index| has_equality(query, &projected[*index].name))
        .map(|index| {
            let fault = "has an equality filter, so it cannot be projected";
            cannot_project(query, projected, index, fault)
        });
    each(twice.chain(held_equal))
}

/// The finding for one of the `projected` properties, with the edit that leaves it out.
fn cannot_project(query: &Query, projected: &[Ident], index: usize, fault: &str) -> Breach {
    let Ident { name, span } = &projected[index];
    let found = finding([*span], format!("{name} {fault}"));
    found.edit(Effect::ChangesQuestion, format!("do not project {name}"), query, |edited| {
        let mut others = projected.to_vec();
        others.remove(index);
        edited.select = if others.is_empty() { Select::Keys } else { Select::Properties(others) };
    })
}

pub(super) fn bad_distinct(subject: &Subject<'_>) -> Vec<Breach> {
    let query = subject.query;
    if query.distinct_on.is_empty() {
        return Vec::new();
    }
    let mut findings = Vec::from_iter(distinct_not_sorted_first(subject));
    let is_projection = matches!(query.select, Select::Properties(_));
    for Ident { name, span } in &query.distinct_on {
        let is_projected = name == KEY || query.projection().any(|own| own.name == *name);
        if is_projection && !is_projected {
            findings.push(finding([*span], format!("{name} is distinct but not projected")));
        } else if subject.profile.has_one_range() && has_equality(query, name) {
            // Only the older eras, which allow one range, refuse this.
            let message = format!("{name} has an equality filter, so it cannot be distinct");
            findings.push(finding([*span], message));
        }
    }
    each(findings)
}

fn is_distinct(query: &Query, name: &str) -> bool {
    query.distinct_on.iter().any(|property| property.name == name)
}

/// Finds the distinct properties that some other column comes before in the index.
fn distinct_not_sorted_first(subject: &Subject<'_>) -> Option<Breach> {
    let query = subject.query;
    let sorts = column_sorts(query);
    let mut columns: Vec<&str> = sorts.iter().map(|sort| sort.name.as_str()).collect();
    if columns.is_empty() && subject.profile.has_one_range() {
        // In those eras a range is the first column, even with no sort.
        columns = query.filter.ranged_properties();
    }

    let first_other = columns.iter().position(|name| !is_distinct(query, name))?;
    let leading = &columns[..first_other];
    let late: Vec<&Ident> =
        query.distinct_on.iter().filter(|own| !leading.contains(&own.name.as_str())).collect();
    if late.is_empty() {
        return None;
    }

    let names = joined(late.iter().map(|property| &property.name), ", ");
    let message = format!("{names} must be sorted before {} to be distinct", columns[first_other]);
    let found = finding(late.iter().map(|property| property.span), message);
    let title = "sort by the distinct properties first";
    Some(found.edit(Effect::ChangesQuestion, title, query, |edited| {
        for property in late {
            if query.order.iter().all(|sort| sort.property != property.name) {
                edited.order.push(Sort::new(&property.name, Direction::Asc));
            }
        }
        // The sort is stable, so the distinct properties move to the front in the order they had.
        edited.order.sort_by_key(|sort| !is_distinct(query, &sort.property));
    }))
}

pub(super) fn bad_aggregations(subject: &Subject<'_>) -> Vec<Breach> {
    let aggregates = &subject.query.aggregates;
    let mut findings = Vec::new();

    if let Some(one_too_many) = aggregates.get(MAX_AGGREGATIONS) {
        let count = aggregates.len();
        let message = format!("{count} aggregations are over the limit of {MAX_AGGREGATIONS}");
        let verbatim = format!(
            "The maximum number of aggregations allowed in an aggregation query is 5. Received: {count}"
        );
        findings.push(finding([one_too_many.span], message).in_datastores_words(verbatim));
    }

    for aggregate in aggregates {
        if aggregate.function.property() == Some(KEY) {
            let found = finding([aggregate.span], "the key cannot be aggregated");
            let verbatim = "Aggregations are not supported for the property: __key__";
            findings.push(found.in_datastores_words(verbatim));
        }
    }

    let mut aliases = foldhash::HashSet::default();
    for aggregate in aggregates {
        if let Some(alias) = &aggregate.alias
            && !aliases.insert(alias)
        {
            findings.push(finding([aggregate.span], "this alias is used twice"));
        }
        if aggregate.alias.as_deref().is_some_and(is_reserved) {
            let message = "an alias cannot start and end with two underscores";
            findings.push(finding([aggregate.span], message));
        }
    }
    each(findings)
}
