//! Queries that run and mislead.

use std::collections::BTreeMap;

use super::{
    Effect, Finding, GQL_REFERENCE, INDEX_DOCS, RULE, Rule, Severity, Subject, each, finding, when,
};
use crate::model::text::{counted, joined, thousands};
use crate::model::{PropertyStats, Type, Value};
use crate::query::pattern::Pattern;
use crate::query::{Cmp, Interval, Literal, Op, Operand, Query, Span, Spelling, Test, ValueSet};

pub(super) const WARNING: Rule = Rule { severity: Severity::Warning, ..RULE };
const NOTE: Rule = Rule { severity: Severity::Note, ..RULE };

const LARGE_OFFSET: u64 = 500;

pub(super) static RULES: &[Rule] = &[
    Rule {
        id: "unindexed-property",
        reason: "An unindexed value has no index row, so filters, sorts and projections pass it by.",
        remedy: "Save the entities again with the property indexed.",
        source: INDEX_DOCS,
        lesson: "missing-and-null",
        check: |subject| {
            let by_index = |span: Span| {
                subject.query.filter.tests().all(|t| t.span.start != span.start || compares(t))
            };
            let hidden = stored_mentions(subject)
                .filter(|(_, span, stats)| stats.unindexed > 0 && by_index(*span));
            each(hidden.map(|(name, span, stats)| {
                let entities = counted(stats.unindexed, "entity");
                finding([span], format!("{name} is unindexed in {entities}, which this cannot see"))
            }))
        },
        ..WARNING
    },
    Rule {
        id: "sort-drops-entities",
        reason: "An entity without the property has no row in an index that has it as a column. \
                 An inequality implies a sort, so one inside an OR drops entities from every branch.",
        remedy: "Save null where there is no value, or sort in the client.",
        lesson: "missing-and-null",
        check: dropped_entities,
        ..WARNING
    },
    Rule {
        id: "null-is-not-missing",
        reason: "Null is a value, with a row in the index. An entity saved without the property has none.",
        remedy: "Save those entities again with null, or ask with IS MISSING to find them here.",
        lesson: "missing-and-null",
        check: null_misses_missing,
        ..WARNING
    },
    Rule {
        id: "empty-prefix-range",
        reason: "The strings that start with a prefix lie from the prefix up to the next string that does not.",
        remedy: "End the range at the prefix with its last character raised by one.",
        lesson: "prefix-and-suffix",
        check: empty_prefix_ranges,
        ..WARNING
    },
    Rule {
        id: "contradiction",
        reason: "The filters leave no value that an index row could hold. Datastore runs the query \
                 anyway, and returns nothing.",
        remedy: "For either of two values, use IN or OR.",
        check: contradictions,
        ..WARNING
    },
    Rule {
        id: "contains-is-equality",
        reason: "CONTAINS asks whether a list has an element. On a string it is plain equality.",
        remedy: "Use LIKE '%text%' and an n-gram recipe.",
        source: GQL_REFERENCE,
        lesson: "substrings",
        check: contains_as_substring,
        ..WARNING
    },
    Rule {
        id: "prefix-misses-emoji",
        reason: "Strings sort by UTF-8 bytes, and emoji and rare kanji sort after U+FFFD and U+FFFF.",
        remedy: "End the range at the prefix with its last character raised by one.",
        lesson: "prefix-and-suffix",
        check: |subject| {
            each(subject.query.filter.tests().filter_map(|test| {
                let Op::Compare(Cmp::Lt | Cmp::Le, Operand::Value(Value::Text(bound))) = &test.op
                else {
                    return None;
                };
                let prefix = bound.strip_suffix(['\u{fffd}', '\u{ffff}', '\u{f8ff}'])?;
                let std::ops::Bound::Excluded(end) = Interval::text_prefix(prefix).high else {
                    return None;
                };
                let title = format!("end the range at < {}", Literal(&end));
                let found =
                    finding([test.span], "this upper bound misses values that go on with an emoji");
                Some(found.edit(Effect::Corrects, title, subject.query, |q| {
                    replace(q, test, Op::Compare(Cmp::Lt, Operand::Value(end)))
                }))
            }))
        },
        ..WARNING
    },
    Rule {
        id: "repeated-keys",
        reason: "Projections and aggregations read index rows, and a list has one for each element.",
        remedy: "Select __key__ or *, which are de-duplicated.",
        lesson: "lists",
        check: repeated_keys,
        ..WARNING
    },
    Rule {
        id: "large-offset",
        reason: "An offset walks past every row before it, and each skipped entity is billed as a read.",
        remedy: "Resume from a cursor, or page by a sequence id.",
        lesson: "counting-and-paging",
        check: |subject| {
            each(subject.query.paging.offset.filter(|offset| *offset >= LARGE_OFFSET).map(
                |offset| {
                    let instead =
                        if subject.profile.cursors { "a cursor" } else { "a sequence id" };
                    let skipped = counted(offset, "entity");
                    finding(
                        [subject.query.paging.offset_span],
                        format!(
                            "an offset bills the {skipped} that it skips; {instead} skips none"
                        ),
                    )
                },
            ))
        },
        ..WARNING
    },
    Rule {
        id: "different-elements",
        reason: "Each equality is a scan of its own, and the scans meet on the key, not on the element.",
        remedy: "If one element must meet them all, save the combination as one value.",
        lesson: "lists",
        check: different_elements,
        ..WARNING
    },
    Rule {
        id: "lists-match-apart",
        reason: "Each list has an index of its own, which does not say where in the list an element was.",
        remedy: "If the elements belong together, save each pair as one value of one list.",
        lesson: "lists",
        check: lists_apart,
        ..NOTE
    },
    Rule {
        id: "projected-timestamp",
        reason: "A projection returns what the index holds, and an index holds a time as an integer.",
        remedy: "Convert it in the client, or select whole entities.",
        lesson: "price-of-writes",
        check: |subject| {
            let is_time = |name: &str| {
                subject.stats().and_then(|it| it.main_type(name)) == Some(Type::Timestamp)
            };
            let times = subject.query.projection().filter(|it| is_time(&it.name));
            each(times.map(|it| {
                finding(
                    [it.span],
                    format!("a projection gives {} as microseconds since 1970", it.name),
                )
            }))
        },
        ..NOTE
    },
    Rule {
        id: "console-spelling",
        reason: "App Engine's GQL and Cloud's differ in spelling. The console takes only Cloud's.",
        remedy: "`dslens gql` prints any query in Cloud's spelling.",
        source: GQL_REFERENCE,
        check: |subject| {
            let advice = subject.spellings.iter().filter_map(|(span, spelling)| match spelling {
                Spelling::NotCloud(instead) => Some((*span, instead)),
                Spelling::Contains => None,
            });
            each(advice.map(|(span, instead)| {
                let found = finding(
                    [span],
                    format!("the Cloud console would refuse this; it wants {instead}"),
                );
                found.edit(Effect::Respells, "respell for the Cloud console", subject.query, |_| {})
            }))
        },
        ..NOTE
    },
];

fn repeated_keys(subject: &Subject<'_>) -> Vec<Finding> {
    let query = subject.query;
    let mut uses = Vec::new();
    if query.distinct_on.is_empty() {
        uses.extend(query.projection().map(|it| (&it.name, it.span, "appears")));
        // The client counts entities for a query that Datastore rejects.
        if !query.aggregates.is_empty() && subject.has_datastores_meaning() {
            let spreads = |test: &&Test| test.op.is_inequality();
            let tests = query.filter.tests().filter(spreads).map(|it| (&it.property, it.span));
            let sorts = query.order.iter().map(|it| (&it.property, it.span));
            uses.extend(tests.chain(sorts).map(|(name, span)| (name, span, "is counted")));
        }
    }
    uses.retain(|(name, ..)| is_list(subject, name));
    each(uses.into_iter().map(|(name, span, verb)| {
        finding(
            [span],
            format!("{name} is a list, so an entity {verb} once for each matching element"),
        )
    }))
}

pub(super) fn compares(test: &Test) -> bool {
    test.op.is_equality() || test.op.is_inequality()
}

fn is_list(subject: &Subject<'_>, name: &str) -> bool {
    subject.stats().is_some_and(|stats| stats.is_list(name))
}

fn stored_mentions<'a>(
    subject: &Subject<'a>,
) -> impl Iterator<Item = (&'a str, Span, &'a PropertyStats)> {
    let stats = subject.stats();
    subject
        .query
        .mentions()
        .filter_map(move |(name, span)| Some((name, span, stats?.properties.get(name)?)))
}

pub(super) fn replace(query: &mut Query, test: &Test, op: Op) {
    if let Some(found) = query.filter.tests_mut().into_iter().find(|other| *other == test) {
        found.op = op;
    }
}

fn dropped_entities(subject: &Subject<'_>) -> Vec<Finding> {
    let Some(kind) = subject.stats() else { return Vec::new() };
    let query = subject.query;
    let sorts = query.order.iter().map(|sort| (&sort.property, sort.span, "sort"));
    let projected =
        query.projection().map(|property| (&property.name, property.span, "projection"));
    // A rewrite gives OR and NOT their plain meaning.
    let is_accepted = std::cell::LazyCell::new(|| subject.has_datastores_meaning());
    let is_sparse = |name| kind.properties.get(name).is_some_and(|it| it.entities < kind.entities);
    let ranges = query.filter.tests().filter(|test| test.op.is_inequality());
    let implied = ranges.filter(|test| is_sparse(&test.property) && *is_accepted);
    let uses =
        sorts.chain(projected).chain(implied.map(|test| (&test.property, test.span, "inequality")));
    let lacking = uses.filter_map(|(name, span, role)| {
        let lacking = kind.entities - kind.properties.get(name)?.entities;
        if lacking == 0 { None } else { Some((name, span, role, lacking)) }
    });
    let surprising = lacking.take(crate::rules::Profile::MAX_PARTS).filter(|(name, ..)| {
        !query.filter.always_has(&|test| test.property == **name && test.op != Op::Missing)
    });
    each(surprising.map(|(name, span, role, lacking)| {
        let share = format!("{} of {}", thousands(lacking), counted(kind.entities, "entity"));
        finding([span], format!("{share} lack {name}, and this {role} leaves them out"))
    }))
}

fn null_misses_missing(subject: &Subject<'_>) -> Vec<Finding> {
    let Some(kind) = subject.stats() else { return Vec::new() };
    let tests = || subject.query.filter.tests();
    let wants_null = |test: &&Test| {
        test.op.is_equality()
            && test.op.operands().flat_map(Operand::values).any(|it| *it == Value::Null)
    };
    each(tests().filter(wants_null).take(crate::rules::Profile::MAX_PARTS).filter_map(|test| {
        let name = &test.property;
        let lacking = kind.entities - kind.properties.get(name)?.entities;
        if lacking == 0 || tests().any(|other| other.property == *name && other.op == Op::Missing) {
            return None;
        }
        let share = format!("{} of {}", thousands(lacking), counted(kind.entities, "entity"));
        Some(finding(
            [test.span],
            format!("{share} lack {name}, which is not the same as null, so this leaves them out"),
        ))
    }))
}

/// The text, if `upper` ends a range at the very text that it starts at, or at that and a wildcard.
fn empty_prefix<'a>(query: &Query, upper: &'a Test) -> Option<&'a str> {
    let Op::Compare(Cmp::Lt | Cmp::Le, Operand::Value(Value::Text(end))) = &upper.op else {
        return None;
    };
    let prefix = end.strip_suffix(['*', '%']).unwrap_or(end);
    let mut tests = query
        .filter
        .conjuncts()
        .iter()
        .take(crate::rules::Profile::MAX_PARTS)
        .filter_map(|part| part.as_test());
    let starts_there = |test: &Test| matches!(&test.op, Op::Compare(Cmp::Ge | Cmp::Gt, Operand::Value(Value::Text(start))) if start == prefix);
    tests.any(|test| test.property == upper.property && starts_there(test)).then_some(prefix)
}

fn empty_prefix_ranges(subject: &Subject<'_>) -> Vec<Finding> {
    let tests = subject.query.filter.conjuncts().iter().filter_map(|part| part.as_test());
    each(tests.filter_map(|test| {
        let prefix = empty_prefix(subject.query, test)?;
        let std::ops::Bound::Excluded(end) = Interval::text_prefix(prefix).high else {
            return None;
        };
        let has_wildcard =
            test.op.operands().any(|it| it.value().and_then(Value::as_text) != Some(prefix));
        let how =
            if has_wildcard { "takes its wildcard as a letter" } else { "ends where it starts" };
        let message = format!("this range {how}; a prefix needs < {}", Literal(&end));
        let title = format!("end the range at < {}", Literal(&end));
        let end = Op::Compare(Cmp::Lt, Operand::Value(end));
        Some(
            finding([test.span], message)
                .edit(Effect::Corrects, title, subject.query, |q| replace(q, test, end)),
        )
    }))
}

fn contradictions(subject: &Subject<'_>) -> Vec<Finding> {
    // Different elements of a list can meet its equalities, and without data anything may be a list.
    let binds = |test: &&Test| {
        test.op.is_inequality() || (subject.stats().is_some() && !is_list(subject, &test.property))
    };
    let tests = subject.query.filter.conjuncts().iter().filter_map(|part| part.as_test());
    let mut by_property: BTreeMap<&str, Vec<(Span, ValueSet)>> = Default::default();
    let has_own_rule = |test: &Test| empty_prefix(subject.query, test).is_some();
    for test in tests.filter(binds).filter(|test| !has_own_rule(test)) {
        by_property
            .entry(&test.property)
            .or_default()
            .extend(ValueSet::of_op(&test.op).map(|set| (test.span, set)));
    }
    each(by_property.into_iter().filter_map(|(name, tests)| {
        let (spans, sets): (Vec<_>, Vec<_>) = tests.into_iter().unzip();
        if sets.len() < 2 || !ValueSet::intersection(sets).is_empty() {
            return None;
        }
        Some(finding(spans, format!("no value of {name} meets all of these filters")))
    }))
}

fn contains_as_substring(subject: &Subject<'_>) -> Vec<Finding> {
    let written = subject.spellings.iter().filter(|(_, spelling)| *spelling == Spelling::Contains);
    each(written.take(crate::rules::Profile::MAX_PARTS).filter_map(|(span, _)| {
        let test = subject.query.filter.tests().find(|test| test.span.start == span.start)?;
        let text = test.op.operands().next()?.value()?.as_text()?;
        subject.stats()?.properties.get(&test.property).filter(|stats| stats.lists == 0)?;
        let pattern = Operand::Value(Value::Text(format!("%{}%", Pattern::quote(text))));
        let title = format!("search with LIKE {pattern}");
        let message =
            format!("{} is not a list, so CONTAINS means = and finds no substrings", test.property);
        let like = Op::Like { pattern, escape: None, fold: false };
        Some(
            finding([*span], message)
                .edit(Effect::Corrects, title, subject.query, |query| replace(query, test, like)),
        )
    }))
}

/// The comparisons that every result meets, by the stored list that they look into.
fn tests_by_list<'a>(subject: &Subject<'a>) -> BTreeMap<&'a str, Vec<&'a Test>> {
    let tests = subject.query.filter.conjuncts().iter().filter_map(|part| part.as_test());
    let is_stored_list = |name: &str| {
        subject
            .stats()
            .and_then(|it| it.properties.get(name))
            .is_some_and(|it| it.lists > 0 && !it.derived)
    };
    let mut by_list: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for test in tests.filter(|test| compares(test) && is_stored_list(&test.property)) {
        by_list.entry(test.property.split('.').next().unwrap_or_default()).or_default().push(test);
    }
    by_list
}

fn lists_apart(subject: &Subject<'_>) -> Vec<Finding> {
    let by_list = tests_by_list(subject);
    when(by_list.len() > 1, || {
        let lists = joined(by_list.keys(), " and ");
        let spans = by_list.values().flatten().map(|test| test.span);
        finding(
            spans,
            format!("{lists} match apart: the elements that meet them need not be at one position"),
        )
    })
}

fn different_elements(subject: &Subject<'_>) -> Vec<Finding> {
    let by_list = tests_by_list(subject);
    let apart = |tests: &[&Test]| {
        tests.len() > 1
            && tests.iter().any(|test| test.op.is_equality() || test.property != tests[0].property)
    };
    each(by_list.into_iter().filter(|(_, tests)| apart(tests)).map(|(list, tests)| {
        finding(
            tests.iter().map(|test| test.span),
            format!("different elements of {list} can meet these filters"),
        )
    }))
}
