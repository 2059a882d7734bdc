//! Values and names that are too long for Datastore to take in a query. Lengths are in bytes.

use crate::model::text::thousands;
use crate::model::{Id, PathElement, Value};
use crate::query::{Operand, Span, Test};
use crate::rules::traps::compares;
use crate::rules::{Breach, Subject, each, finding};

/// The longest kind, property path, alias or key name.
const MAX_NAME_BYTES: usize = 1500;

/// Finds comparisons with a string or a blob that is longer than an index could hold. LIKE and
/// MATCH are left alone: they are never sent, and they see unindexed text of any length.
pub(super) fn overlong_values(subject: &Subject<'_>) -> Vec<Breach> {
    let limit = subject.profile.write_limits.indexed_value_bytes;
    let comparisons = subject.query.filter.tests().filter(|test| compares(test));
    each(comparisons.filter_map(|test| overlong_value(test, limit)))
}

fn overlong_value(test: &Test, limit: usize) -> Option<Breach> {
    let values = test.op.operands().flat_map(Operand::values);
    let longest = values.filter_map(length_in_bytes).max()?;
    if longest <= limit {
        return None;
    }
    let property = &test.property;
    let message = format!(
        "{property} is compared with a value of {} bytes, over the limit of {}",
        thousands(longest as u64),
        thousands(limit as u64),
    );
    let verbatim = format!("The value of property \"{property}\" is longer than {limit} bytes.");
    Some(finding([test.span], message).in_datastores_words(verbatim))
}

fn length_in_bytes(value: &Value) -> Option<usize> {
    match value {
        Value::Text(text) => Some(text.len()),
        Value::Blob(bytes) => Some(bytes.len()),
        _ => None,
    }
}

/// Finds an overlong kind, property or alias, or such a name inside a key.
pub(super) fn overlong_names(subject: &Subject<'_>) -> Vec<Breach> {
    let query = subject.query;
    let mut findings = Vec::new();
    if let Some(kind) = &query.kind {
        findings.extend(overlong_name(&kind.name, kind.span, "kind", "kind"));
    }
    for (property, span) in query.mentions() {
        findings.extend(overlong_name(property, span, "property's name", "property.name"));
    }
    for aggregate in &query.aggregates {
        if let Some(alias) = &aggregate.alias {
            findings.extend(overlong_name(alias, aggregate.span, "alias", "property.name"));
        }
    }
    for test in query.filter.tests() {
        findings.extend(overlong_name_in_keys(test));
    }
    each(findings)
}

fn overlong_name_in_keys(test: &Test) -> Option<Breach> {
    for value in test.op.operands().flat_map(Operand::values) {
        let Value::Key(key) = value else { continue };
        for PathElement { kind, id } in &key.path {
            if let Some(found) = overlong_name(kind, test.span, "key's kind", "kind") {
                return Some(found);
            }
            if let Id::Name(name) = id
                && let Some(found) =
                    overlong_name(name, test.span, "key's name", "key path element name")
            {
                return Some(found);
            }
        }
    }
    None
}

/// `noun` is our word for what is named, and `api_field` is the word in Datastore's message.
fn overlong_name(name: &str, span: Span, noun: &str, api_field: &str) -> Option<Breach> {
    if name.len() <= MAX_NAME_BYTES {
        return None;
    }
    let message = format!(
        "this {noun} has {} bytes, over the limit of {}",
        thousands(name.len() as u64),
        thousands(MAX_NAME_BYTES as u64),
    );
    let verbatim = format!("The {api_field} is longer than {MAX_NAME_BYTES} bytes.");
    Some(finding([span], message).in_datastores_words(verbatim))
}
