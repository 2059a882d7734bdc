//! Checks on how many filters a query has, and on which of them go together.

use super::spans_of;
use crate::query::{Filter, Op, Operand, Span, Test};
use crate::rules::{Breach, Profile, Subject, each, finding, when};

const MAX_NOT_IN_VALUES: usize = 10;

pub(super) fn too_many_ranges(subject: &Subject<'_>) -> Vec<Breach> {
    let ranged = subject.query.filter.ranged_properties();
    let most = subject.profile.inequality_properties;
    if ranged.len() <= most {
        return Vec::new();
    }
    let message = match ranged[..] {
        [first, second] => {
            format!("{first} and {second} both have inequalities; only one property may")
        }
        _ => format!("{} properties have inequalities; at most {most} may", ranged.len()),
    };
    let mut found = finding(spans_of(subject, |test| test.op.is_inequality()), message);
    if let [first, second, ..] = ranged[..]
        && subject.profile.has_one_range()
    {
        found = found.in_datastores_words(format!(
            "Only one inequality filter per query is supported. Encountered both {first} and {second}"
        ));
    }
    vec![found]
}

/// Finds a query with more than one `!=` or NOT IN. An aggregation is exempt, since the Firestore
/// emulator runs it, though the API reference makes no such exception.
pub(super) fn several_negations(subject: &Subject<'_>) -> Vec<Breach> {
    let spans = spans_of(subject, |test| test.op.is_negation());
    let is_broken = spans.len() > 1 && subject.query.aggregates.is_empty();
    when(is_broken, || finding(spans, "a query may have only one != or NOT IN"))
}

/// Finds a NOT IN beside an IN or an OR. An aggregation is exempt, since the Firestore emulator
/// runs it, though the API reference makes no such exception.
pub(super) fn not_in_with_branches(subject: &Subject<'_>) -> Vec<Breach> {
    let spans = spans_of(subject, |test| matches!(test.op, Op::NotIn(_)));
    let is_broken = !spans.is_empty()
        && subject.query.aggregates.is_empty()
        && subject.query.filter.nodes().any(is_or_or_in);
    when(is_broken, || finding(spans, "NOT IN cannot be combined with IN or OR"))
}

fn is_or_or_in(filter: &Filter) -> bool {
    matches!(filter, Filter::Or(_) | Filter::Test(Test { op: Op::In(_), .. }))
}

pub(super) fn lists_of_wrong_size(subject: &Subject<'_>) -> Vec<Breach> {
    each(subject.query.filter.tests().filter_map(list_of_wrong_size))
}

fn list_of_wrong_size(test: &Test) -> Option<Breach> {
    let (list, most) = match &test.op {
        Op::In(list) => (list, Profile::MAX_DISJUNCTS),
        Op::NotIn(list) => (list, MAX_NOT_IN_VALUES),
        _ => return None,
    };
    let size = list.members().len();
    if (1..=most).contains(&size) {
        return None;
    }
    let message = format!("{} takes 1 to {most} values, not {size}", test.op.keyword());
    Some(finding([test.span], message))
}

pub(super) fn lists_as_values(subject: &Subject<'_>) -> Vec<Breach> {
    let spans = spans_of(subject, |test| match &test.op {
        Op::In(list) | Op::NotIn(list) => list.members().iter().any(is_list),
        other => other.operands().any(is_list),
    });
    each(spans.into_iter().map(|span| finding([span], "a value cannot be compared with a list")))
}

fn is_list(operand: &Operand) -> bool {
    matches!(operand, Operand::List(_))
}

pub(super) fn too_many_disjunctions(subject: &Subject<'_>) -> Vec<Breach> {
    let filter = &subject.query.filter;
    let (branches, _) = filter.normal_size();
    if branches <= Profile::MAX_DISJUNCTS as u128 {
        return Vec::new();
    }
    let message = format!("the filter multiplies out to {branches} branches, over the limit of 30");
    vec![finding([filter.span()], message)]
}

pub(super) fn too_many_parts(subject: &Subject<'_>) -> Vec<Breach> {
    let query = subject.query;
    let (branches, filters) = query.filter.normal_size();
    let most_branches = if subject.profile.disjunctions { Profile::MAX_DISJUNCTS } else { 1 };
    if branches > most_branches as u128 {
        // The branches are at fault, and another rule says so.
        return Vec::new();
    }

    let mut parts = filters.saturating_add(query.order.len() as u128);
    // The normal form's size leaves the ancestor out. It counts once, however many branches have
    // it.
    if query.filter.tests().any(|test| matches!(test.op, Op::HasAncestor(_))) {
        parts = parts.saturating_add(1);
    }
    if parts <= Profile::MAX_PARTS as u128 {
        return Vec::new();
    }

    let sort_spans = query.order.iter().map(|sort| sort.span);
    let test_spans = query.filter.tests().map(|test| test.span);
    let whole_span = sort_spans.chain(test_spans).reduce(Span::to);
    let message = format!("{parts} filters, sorts and ancestors are over the limit of 100");
    vec![finding(whole_span, message)]
}
