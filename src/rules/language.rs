//! Operators and features that an era does not have.
//!
//! The first rules hold in every era: they are for the operators that dslens adds to GQL, and
//! answers by a rewrite. The others are for what Datastore gained over the years.

use super::{
    Aggregations, Breach, Effect, GQL_REFERENCE, RULE, Rule, SDK_NOTES, Subject, each, finding,
};
use crate::model::text::thousands;
use crate::query::{Cmp, Filter, Function, Op, Query, Select, Span, Test};

pub(super) static RULES: &[Rule] = &[
    Rule {
        id: "no-like",
        reason: "An index sorts strings by their first bytes. Those that contain or end with some \
                 text, or match it in any case, are scattered through it.",
        remedy: "Save n-grams, prefixes or suffixes as a list, and filter on them with =.",
        source: GQL_REFERENCE,
        lesson: "substrings",
        check: |subject| uses_of(subject, |op| matches!(op, Op::Like { .. })),
        ..RULE
    },
    Rule {
        id: "no-match",
        reason: "An index holds whole values, not the words inside them.",
        remedy: "Save the words as a list, and filter on each with =.",
        source: GQL_REFERENCE,
        lesson: "substrings",
        check: |subject| uses_of(subject, |op| matches!(op, Op::Match(_))),
        ..RULE
    },
    Rule {
        id: "no-within",
        reason: "An index sorts points by latitude, so those near a place are scattered among all \
                 the others at their latitudes.",
        remedy: "Save the map cells that each point is in as a list, and filter on them with =.",
        source: GQL_REFERENCE,
        lesson: "nearby",
        check: |subject| uses_of(subject, Op::is_within),
        ..RULE
    },
    Rule {
        id: "no-missing",
        reason: "An entity without a property has no row in its index, so no scan can find it.",
        remedy: "Save a flag, or save null in place of leaving the property out.",
        lesson: "missing-and-null",
        check: |subject| uses_of(subject, |op| *op == Op::Missing),
        ..RULE
    },
    Rule {
        id: "no-not",
        reason: "NOT includes entities that lack the property, and they are in no index of it.",
        remedy: "Save the condition as a flag.",
        source: GQL_REFERENCE,
        lesson: "or-and-in",
        check: uses_of_not,
        ..RULE
    },
    Rule {
        id: "no-between",
        reason: "BETWEEN is one range of an index, but GQL can only spell it as two comparisons.",
        remedy: "Write >= and <=.",
        source: GQL_REFERENCE,
        lesson: "buckets",
        check: uses_of_between,
        ..RULE
    },
    Rule {
        id: "no-calendar",
        reason: "An index holds microseconds. It knows no months, weeks or time zones.",
        remedy: "Save the period as a bucket, or work out the range in the client.",
        source: GQL_REFERENCE,
        lesson: "buckets",
        check: uses_of_calendar,
        ..RULE
    },
    Rule {
        id: "no-clock",
        reason: "Index rows change only when an entity is saved, and GQL has no clock.",
        remedy: "Work out the time in the client, or save a flag and refresh it from cron.",
        source: GQL_REFERENCE,
        lesson: "buckets",
        check: uses_of_clock,
        ..RULE
    },
    Rule {
        id: "no-not-equal",
        holds_in: |profile| !profile.disjunctions,
        reason: "The rows below a value and the rows above it are two ranges, and a query is one.",
        remedy: "Run < and > and merge them, as client libraries did, or save a flag.",
        lesson: "or-and-in",
        check: |subject| uses_before_its_era(subject, Op::is_negation),
        ..RULE
    },
    Rule {
        id: "no-in",
        holds_in: |profile| !profile.disjunctions,
        reason: "Each value is a separate range of the index, and a query is one.",
        remedy: "Run a query for each value and merge them, or save a flag or a bitmask list.",
        lesson: "or-and-in",
        check: |subject| uses_before_its_era(subject, |op| matches!(op, Op::In(_))),
        ..RULE
    },
    Rule {
        id: "no-or",
        holds_in: |profile| !profile.disjunctions,
        reason: "Each side of an OR is a separate index scan, and a query is one.",
        remedy: "Run a query for each side and merge them, or save a flag.",
        lesson: "or-and-in",
        check: uses_of_or,
        ..RULE
    },
    Rule {
        id: "no-aggregation",
        holds_in: |profile| profile.aggregations != Aggregations::All,
        reason: "The server returned rows only. App Engine could count them; the Cloud API could not.",
        remedy: "Count keys in the client, or read the highest sequence id.",
        source: "https://cloud.google.com/datastore/docs/release-notes",
        lesson: "counting-and-paging",
        check: uses_of_aggregates,
        ..RULE
    },
    Rule {
        id: "no-projection",
        holds_in: |profile| !profile.projections,
        reason: "Until 2012 a query returned whole entities or keys, never an index's own values.",
        remedy: "Select * and drop properties in the client.",
        source: SDK_NOTES,
        lesson: "price-of-writes",
        check: use_of_projection,
        ..RULE
    },
    Rule {
        id: "no-cursors",
        holds_in: |profile| !profile.cursors,
        reason: "Until 2010 a query could not resume from a position in its index.",
        remedy: "Filter on the last key or sort value that you saw.",
        source: SDK_NOTES,
        lesson: "counting-and-paging",
        check: uses_of_cursors,
        ..RULE
    },
    Rule {
        id: "offset-cap",
        holds_in: |profile| profile.row_cap.is_some(),
        reason: "An offset walks past every row before it, and the walk was capped at 1,000.",
        remedy: "Number the entities with a sequence id and ask for a range of ids.",
        datastore_says: Some("Too big query offset."),
        source: SDK_NOTES,
        lesson: "counting-and-paging",
        check: offset_over_cap,
        ..RULE
    },
];

impl Subject<'_> {
    /// Whether the query's answer is the one that Datastore gives, quirks included, and not its
    /// plain meaning.
    ///
    /// That holds if the profile accepts it. It also holds for an aggregation that is refused only
    /// for BETWEEN, a calendar period or NOW(). Those are other spellings of comparisons, and how a
    /// range on a list is spelt must not change a count.
    pub fn has_datastores_meaning(&self) -> bool {
        if self.query.aggregates.is_empty() {
            return self.accepts();
        }
        // Which time is compared makes no difference to the verdict, so any will do.
        let mut filter = without_between(&self.query.filter.at(0));
        for test in filter.tests_mut() {
            if let Op::InPeriod(_, moment) = &test.op {
                test.op = Op::Compare(Cmp::Ge, moment.clone());
            }
        }
        let spelt_out = Query { filter, ..self.query.clone() };
        Subject::new(&spelt_out, self.profile).accepts()
    }
}

fn tests_with<'a>(
    subject: &Subject<'a>,
    is_wanted: fn(&Op) -> bool,
) -> impl Iterator<Item = &'a Test> {
    subject.query.filter.tests().filter(move |test| is_wanted(&test.op))
}

/// Finds the tests with an operator that no era has.
fn uses_of(subject: &Subject<'_>, is_wanted: fn(&Op) -> bool) -> Vec<Breach> {
    each(
        tests_with(subject, is_wanted).map(|test| lacks("Datastore", test.op.keyword(), test.span)),
    )
}

/// Finds the tests with an operator that a later era has.
fn uses_before_its_era(subject: &Subject<'_>, is_wanted: fn(&Op) -> bool) -> Vec<Breach> {
    let era = subject.profile.name;
    each(tests_with(subject, is_wanted).map(|test| lacks(era, test.op.keyword(), test.span)))
}

fn lacks(who: &str, feature: impl std::fmt::Display, span: Span) -> Breach {
    finding([span], format!("{who} has no {feature}"))
}

fn uses_of_not(subject: &Subject<'_>) -> Vec<Breach> {
    let negations = subject.query.filter.nodes().filter(|node| matches!(node, Filter::Not(..)));
    each(negations.map(|node| lacks("Datastore", "NOT", node.span())))
}

fn uses_of_or(subject: &Subject<'_>) -> Vec<Breach> {
    let ors = subject.query.filter.nodes().filter(|node| matches!(node, Filter::Or(_)));
    each(ors.map(|node| lacks(subject.profile.name, "OR", node.span())))
}

fn uses_of_calendar(subject: &Subject<'_>) -> Vec<Breach> {
    let tests = tests_with(subject, |op| matches!(op, Op::InPeriod(..)));
    each(tests.map(|test| lacks("Datastore", "calendar tests", test.span)))
}

fn uses_of_clock(subject: &Subject<'_>) -> Vec<Breach> {
    let tests = tests_with(subject, Op::moves_with_clock);
    each(tests.map(|test| lacks("Datastore", "NOW()", test.span)))
}

fn uses_of_between(subject: &Subject<'_>) -> Vec<Breach> {
    let findings = uses_of(subject, |op| matches!(op, Op::Between(..)));
    if findings.is_empty() {
        return findings;
    }
    let query = subject.query;
    let spelt_out = Query { filter: without_between(&query.filter), ..query.clone() };

    // Once Datastore accepts a range inside an OR, it drops the entities that lack the property.
    let drops_entities = query.aggregates.is_empty()
        && !spelt_out.properties_required_by_implication().is_empty()
        && Subject::new(&spelt_out, subject.profile).accepts();
    let effect = if drops_entities { Effect::ChangesQuestion } else { Effect::KeepsAnswer };

    let title = "write BETWEEN as >= and <=";
    // `spelt_out` is the edited query already, so there is nothing more to change.
    findings.into_iter().map(|found| found.edit(effect, title, &spelt_out, |_| {})).collect()
}

fn without_between(filter: &Filter) -> Filter {
    match filter {
        Filter::Test(Test { property, op: Op::Between(low, high), .. }) => Filter::all([
            Filter::test(property, Op::Compare(Cmp::Ge, low.clone())),
            Filter::test(property, Op::Compare(Cmp::Le, high.clone())),
        ]),
        Filter::Test(_) => filter.clone(),
        Filter::And(parts) => Filter::all(parts.iter().map(without_between)),
        Filter::Or(parts) => Filter::any(parts.iter().map(without_between)),
        Filter::Not(inner, _) => without_between(inner).negated(),
    }
}

fn uses_of_aggregates(subject: &Subject<'_>) -> Vec<Breach> {
    let can_count = subject.profile.aggregations == Aggregations::CountOnly;
    let mut findings = Vec::new();
    for aggregate in &subject.query.aggregates {
        let name = match aggregate.function {
            Function::Count | Function::CountUpTo(_) if can_count => continue,
            Function::Count | Function::CountUpTo(_) => "COUNT",
            Function::Sum(_) => "SUM",
            Function::Avg(_) => "AVG",
        };
        findings.push(lacks(subject.profile.name, name, aggregate.span));
    }
    each(findings)
}

fn use_of_projection(subject: &Subject<'_>) -> Vec<Breach> {
    let query = subject.query;
    let named = query.distinct_on.iter().chain(query.projection());
    let Some(span) = named.map(|property| property.span).reduce(Span::to) else {
        return Vec::new();
    };
    let found = lacks(subject.profile.name, "projections and no DISTINCT", span);
    vec![found.edit(Effect::ChangesQuestion, "select whole entities", query, |edited| {
        edited.select = Select::Entities;
        edited.distinct_on.clear();
    })]
}

fn uses_of_cursors(subject: &Subject<'_>) -> Vec<Breach> {
    let paging = &subject.query.paging;
    let mut findings = Vec::new();
    if paging.start.is_some() {
        findings.push(lacks(subject.profile.name, "cursors", paging.offset_span));
    }
    if paging.end.is_some() {
        findings.push(lacks(subject.profile.name, "cursors", paging.limit_span));
    }
    findings
}

fn offset_over_cap(subject: &Subject<'_>) -> Vec<Breach> {
    let paging = &subject.query.paging;
    match (paging.offset, subject.profile.row_cap) {
        (Some(offset), Some(cap)) if offset > cap => {
            let message = format!("the offset is over the cap of {}", thousands(cap));
            vec![finding([paging.offset_span], message)]
        }
        _ => Vec::new(),
    }
}
