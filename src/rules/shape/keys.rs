//! Checks on keys and ancestors, and on the queries that have nothing else to go by.

use crate::model::{Direction, Invalid, KEY, Partition, Value, is_metadata};
use crate::query::{Op, Operand, Test};
use crate::rules::{Breach, Subject, each, finding, when};

/// Finds what a kindless query cannot have: any property, or a descending sort on the key.
pub(super) fn properties_without_kind(subject: &Subject<'_>) -> Vec<Breach> {
    let query = subject.query;
    if query.kind.is_some() {
        return Vec::new();
    }
    let mut uses: Vec<_> = query.mentions().filter(|(name, _)| *name != KEY).collect();
    for sort in &query.order {
        if sort.property == KEY && sort.direction == Direction::Desc {
            uses.push(("__key__ DESC", sort.span));
        }
    }
    each(
        uses.into_iter()
            .map(|(name, span)| finding([span], format!("a query needs a kind to use {name}"))),
    )
}

pub(super) fn properties_of_metadata(subject: &Subject<'_>) -> Vec<Breach> {
    let query = subject.query;
    if !query.kind_name().is_some_and(is_metadata) {
        return Vec::new();
    }
    let mut spans = Vec::new();
    for (name, span) in query.mentions() {
        if name != KEY {
            spans.push(span);
        }
    }
    for sort in &query.order {
        if sort.direction == Direction::Desc {
            spans.push(sort.span);
        }
    }
    let message = "a metadata kind can only be read by its keys, in ascending order";
    when(!spans.is_empty(), || finding(spans, message))
}

pub(super) fn misused_keys(subject: &Subject<'_>) -> Vec<Breach> {
    each(subject.query.filter.tests().filter_map(|test| {
        let message = misuse_in(test, &subject.query.partition)?;
        Some(finding([test.span], message))
    }))
}

fn misuse_in(test: &Test, queried: &Partition) -> Option<String> {
    let mut values = test.op.operands().flat_map(Operand::values);
    if test.property == KEY {
        return values
            .find_map(|value| impossible_key(value).or_else(|| not_a_key_in(value, queried)));
    }
    if matches!(test.op, Op::HasAncestor(_)) {
        return Some("HAS ANCESTOR applies to __key__ only".to_owned());
    }
    values.find_map(impossible_key)
}

/// What is wrong with a key that no entity could have. Overlong names have a rule of their own, and
/// neither emulator holds a key in a filter to the limit on its whole size.
fn impossible_key(value: &Value) -> Option<String> {
    let Value::Key(key) = value else { return None };
    match key.check() {
        Err(fault @ (Invalid::PathLength | Invalid::Incomplete)) => Some(fault.to_string()),
        _ => None,
    }
}

/// Why `__key__` cannot be compared with a value, unless that is a key in the queried partition.
fn not_a_key_in(value: &Value, queried: &Partition) -> Option<String> {
    let Value::Key(key) = value else {
        let given = value.type_of();
        return Some(format!("__key__ must be compared with a key, not with this {given}"));
    };
    if key.partition == *queried {
        return None;
    }
    let place = if key.partition.database == queried.database { "namespace" } else { "database" };
    Some(format!("this key is not in the {place} that is queried"))
}

pub(super) fn differing_ancestors(subject: &Subject<'_>) -> Vec<Breach> {
    let filter = &subject.query.filter;
    let ancestors: Vec<&Test> =
        filter.tests().filter(|test| matches!(test.op, Op::HasAncestor(_))).collect();
    let Some(&first) = ancestors.first() else { return Vec::new() };

    let are_all_alike = ancestors.iter().all(|other| *other == first);
    if are_all_alike && filter.always_has(&|test| test == first) {
        return Vec::new();
    }
    let spans = ancestors.iter().map(|test| test.span);
    vec![finding(spans, "every branch must have the same single ancestor")]
}
