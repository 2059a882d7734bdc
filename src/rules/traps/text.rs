//! Checks for searches of text that do not do what they seem to.

use std::ops::Bound;

use super::{replace, required_tests};
use crate::model::Value;
use crate::query::pattern::Pattern;
use crate::query::{Cmp, Interval, Literal, Op, Operand, Query, Span, Spelling, Test};
use crate::rules::{Breach, Effect, Profile, Subject, each, finding};

/// Characters that old advice puts after a prefix, in the belief that nothing sorts later.
const SUPPOSEDLY_LAST: [char; 3] = ['\u{fffd}', '\u{ffff}', '\u{f8ff}'];

/// The text of a `<` or a `<=`.
fn upper_bound(test: &Test) -> Option<&str> {
    let Op::Compare(Cmp::Lt | Cmp::Le, operand) = &test.op else { return None };
    operand.value()?.as_text()
}

/// The text of a `>` or a `>=`.
fn lower_bound(test: &Test) -> Option<&str> {
    let Op::Compare(Cmp::Gt | Cmp::Ge, operand) = &test.op else { return None };
    operand.value()?.as_text()
}

/// The value that a range for `prefix` should be below.
fn proper_end(prefix: &str) -> Option<Value> {
    match Interval::text_prefix(prefix).high {
        Bound::Excluded(end) => Some(end),
        _ => None,
    }
}

/// Adds the edit that makes the test `upper` into `< end`.
fn ending_at(found: Breach, query: &Query, upper: &Test, end: Value) -> Breach {
    let title = format!("end the range at < {}", Literal(&end));
    let below_end = Op::Compare(Cmp::Lt, Operand::Value(end));
    found.edit(Effect::Corrects, title, query, |edited| replace(edited, upper, below_end))
}

/// The prefix that was meant, if `upper` ends a range at the very text that it starts at, or at
/// that text and a wildcard: `name >= 'ab' AND name < 'ab*'`.
pub(super) fn prefix_ended_too_soon<'a>(query: &Query, upper: &'a Test) -> Option<&'a str> {
    let end = upper_bound(upper)?;
    let prefix = end.strip_suffix(['*', '%']).unwrap_or(end);
    let starts_there = required_tests(query)
        .take(Profile::MAX_PARTS)
        .any(|test| test.property == upper.property && lower_bound(test) == Some(prefix));
    if starts_there { Some(prefix) } else { None }
}

pub(super) fn empty_prefix_ranges(subject: &Subject<'_>) -> Vec<Breach> {
    let query = subject.query;
    each(required_tests(query).filter_map(|test| {
        let prefix = prefix_ended_too_soon(query, test)?;
        let end = proper_end(prefix)?;
        let fault = if upper_bound(test) == Some(prefix) {
            "ends where it starts"
        } else {
            "takes its wildcard as a letter"
        };
        let message = format!("this range {fault}; a prefix needs < {}", Literal(&end));
        Some(ending_at(finding([test.span], message), query, test, end))
    }))
}

/// Finds upper bounds that end in a character which is wrongly believed to sort after all others.
pub(super) fn bounds_below_emoji(subject: &Subject<'_>) -> Vec<Breach> {
    each(subject.query.filter.tests().filter_map(|test| {
        let prefix = upper_bound(test)?.strip_suffix(SUPPOSEDLY_LAST)?;
        let found = finding([test.span], "this upper bound misses values that go on with an emoji");
        Some(ending_at(found, subject.query, test, proper_end(prefix)?))
    }))
}

pub(super) fn contains_as_substring(subject: &Subject<'_>) -> Vec<Breach> {
    let uses = subject.spellings.iter().filter(|(_, spelling)| *spelling == Spelling::Contains);
    each(uses.take(Profile::MAX_PARTS).filter_map(|(span, _)| contains_on_text(subject, *span)))
}

/// The finding for the CONTAINS at `span`, if it looks for text in a property that is never a list.
fn contains_on_text(subject: &Subject<'_>, span: Span) -> Option<Breach> {
    let test = subject.query.filter.tests().find(|test| test.span.start == span.start)?;
    let text = test.op.operands().next()?.value()?.as_text()?;
    if subject.stats()?.properties.get(&test.property)?.lists > 0 {
        return None;
    }

    let pattern = Operand::Value(Value::Text(format!("%{}%", Pattern::quote(text))));
    let title = format!("search with LIKE {pattern}");
    let like = Op::Like { pattern, escape: None, fold: false };
    let message =
        format!("{} is not a list, so CONTAINS means = and finds no substrings", test.property);
    let found = finding([span], message);
    Some(found.edit(Effect::Corrects, title, subject.query, |edited| replace(edited, test, like)))
}
