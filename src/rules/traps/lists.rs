//! Checks for the surprises of lists, which have an index row for each element.

use std::collections::BTreeMap;

use super::{compares, is_list, required_tests};
use crate::model::text::joined;
use crate::query::{Span, Test};
use crate::rules::{Breach, Subject, each, finding};

/// Finds the lists that make a projection or an aggregation see one entity several times.
pub(super) fn repeated_keys(subject: &Subject<'_>) -> Vec<Breach> {
    let query = subject.query;
    // DISTINCT asks for a row for each value, so those rows are no surprise.
    if !query.distinct_on.is_empty() {
        return Vec::new();
    }
    let mut findings = Vec::new();
    for property in query.projection() {
        findings.extend(repeats_if_list(subject, &property.name, property.span, "appears"));
    }
    // Under its plain meaning, an aggregation counts entities.
    if !query.aggregates.is_empty() && subject.has_datastores_meaning() {
        for test in query.filter.tests().filter(|test| test.op.is_inequality()) {
            findings.extend(repeats_if_list(subject, &test.property, test.span, "is counted"));
        }
        for sort in &query.order {
            findings.extend(repeats_if_list(subject, &sort.property, sort.span, "is counted"));
        }
    }
    each(findings)
}

fn repeats_if_list(subject: &Subject<'_>, name: &str, span: Span, verb: &str) -> Option<Breach> {
    if !is_list(subject, name) {
        return None;
    }
    let message = format!("{name} is a list, so an entity {verb} once for each matching element");
    Some(finding([span], message))
}

/// The comparisons that every result meets, by the stored list that they look into. `prizes.year`
/// and `prizes.share` both look into `prizes`.
fn tests_by_list<'a>(subject: &Subject<'a>) -> BTreeMap<&'a str, Vec<&'a Test>> {
    let mut by_list: BTreeMap<&str, Vec<&Test>> = BTreeMap::new();
    let Some(kind) = subject.stats() else { return by_list };
    for test in required_tests(subject.query) {
        let Some(stats) = kind.properties.get(&test.property) else { continue };
        // A derived list is made to be matched by several equalities.
        if compares(test) && stats.lists > 0 && !stats.derived {
            let list = test.property.split('.').next().unwrap_or_default();
            by_list.entry(list).or_default().push(test);
        }
    }
    by_list
}

/// Finds filters on two or more lists, whose matching elements need not be at the same position.
pub(super) fn lists_match_apart(subject: &Subject<'_>) -> Vec<Breach> {
    let by_list = tests_by_list(subject);
    if by_list.len() < 2 {
        return Vec::new();
    }
    let lists = joined(by_list.keys(), " and ");
    let spans = by_list.values().flatten().map(|test| test.span);
    let message =
        format!("{lists} match apart: the elements that meet them need not be at one position");
    vec![finding(spans, message)]
}

/// Finds several filters on one list that different elements of it can meet.
pub(super) fn different_elements(subject: &Subject<'_>) -> Vec<Breach> {
    let mut findings = Vec::new();
    for (list, tests) in tests_by_list(subject) {
        // Only ranges on one and the same property must be met by a single element.
        let share_an_element =
            tests.iter().all(|test| test.op.is_inequality() && test.property == tests[0].property);
        if tests.len() > 1 && !share_an_element {
            let message = format!("different elements of {list} can meet these filters");
            findings.push(finding(tests.iter().map(|test| test.span), message));
        }
    }
    each(findings)
}
