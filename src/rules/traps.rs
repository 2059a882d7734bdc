//! Queries that run and mislead.

use super::{
    Effect, Finding, GQL_REFERENCE, INDEX_DOCS, RULE, Rule, Severity, Subject, each, finding,
};
use crate::model::text::{counted, nearest, thousands};
use crate::model::{KEY, PropertyStats, Type, Value, time};
use crate::query::pattern::Pattern;
use crate::query::{Cmp, Interval, Literal, Op, Operand, Query, Span, Spelling, Test, ValueSet};

const WARNING: Rule = Rule { severity: Severity::Warning, ..RULE };
const NOTE: Rule = Rule { severity: Severity::Note, ..RULE };

const LARGE_OFFSET: u64 = 500;

pub(super) static RULES: &[Rule] = &[
    Rule {
        id: "unknown-kind",
        reason: "Datastore has no schema. A misspelt kind is an empty index, not an error.",
        remedy: "Check the spelling, the case and the namespace.",
        lesson: "missing-and-null",
        check: unknown_kind,
        ..WARNING
    },
    Rule {
        id: "unknown-property",
        reason: "Datastore has no schema. A misspelt property is an empty index, not an error.",
        remedy: "Check the spelling and the case.",
        lesson: "missing-and-null",
        check: unknown_property,
        ..WARNING
    },
    Rule {
        id: "type-mismatch",
        reason: "An index sorts by type before value: every integer precedes every double, and \
                 4 never equals 4.0. A range across types takes all of a type or none of it.",
        remedy: "Write the literal in the type that is stored.",
        source: INDEX_DOCS,
        lesson: "missing-and-null",
        check: type_mismatch,
        ..WARNING
    },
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
        if !query.aggregates.is_empty() && subject.accepts() {
            let spreads = |test: &&Test| test.op.is_inequality() || matches!(test.op, Op::In(_));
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

fn compares(test: &Test) -> bool {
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

fn replace(query: &mut Query, test: &Test, op: Op) {
    if let Some(found) = query.filter.tests_mut().into_iter().find(|other| *other == test) {
        found.op = op;
    }
}

fn unknown_kind(subject: &Subject<'_>) -> Vec<Finding> {
    let (Some(kind), Some(data)) =
        (&subject.query.kind, subject.data.filter(|data| data.stats.is_none()))
    else {
        return Vec::new();
    };
    let message = format!("no entity has the kind {}", kind.name);
    vec![match nearest(&kind.name, data.kinds.iter().copied()) {
        Some(near) => finding([kind.span], format!("{message}; did you mean {near}?")).edit(
            Effect::Corrects,
            format!("query {near}"),
            subject.query,
            |query| query.kind = Some(near.into()),
        ),
        None => finding([kind.span], message),
    }]
}

fn unknown_property(subject: &Subject<'_>) -> Vec<Finding> {
    let Some(stats) = subject.stats() else { return Vec::new() };
    let unknown = subject
        .query
        .mentions()
        .filter(|(name, _)| *name != KEY && !stats.properties.contains_key(*name));
    each(unknown.map(|(name, span)| {
        let message =
            format!("no {} has a value for {name}", subject.query.kind_name().unwrap_or_default());
        let names = || stats.properties.keys().map(String::as_str);
        let inner = || {
            names().find(|path| path.strip_prefix(name).is_some_and(|rest| rest.starts_with('.')))
        };
        match nearest(name, names()).or_else(inner) {
            Some(near) => finding([span], format!("{message}; did you mean {near}?")).edit(
                Effect::Corrects,
                format!("use {near}"),
                subject.query,
                |query| query.rename(name, near),
            ),
            None => finding([span], message),
        }
    }))
}

/// The value that the writer of `value` most likely meant, in the type that is stored.
fn converted(value: &Value, stored: Type) -> Option<Value> {
    match (value, stored) {
        (Value::Int(n), Type::Double) => Some(Value::Double(*n as f64)),
        (Value::Int(year @ 1..=9999), Type::Timestamp) => {
            time::parse(&format!("{year:04}-01-01")).map(Value::Timestamp)
        }
        (Value::Int(n), Type::String) => Some(Value::Text(n.to_string())),
        (Value::Double(x), Type::Integer) if x.fract() == 0.0 => Some(Value::Int(*x as i64)),
        (Value::Text(text), Type::Timestamp) => time::parse(text).map(Value::Timestamp),
        (Value::Text(text), Type::Integer) => text.parse().ok().map(Value::Int),
        (Value::Text(text), Type::Double) => text.parse().ok().map(Value::Double),
        (Value::Text(text), Type::Boolean) => text.to_lowercase().parse().ok().map(Value::Bool),
        _ => None,
    }
}

fn type_mismatch(subject: &Subject<'_>) -> Vec<Finding> {
    let Some(kind) = subject.stats() else { return Vec::new() };
    each(subject.query.filter.tests().filter_map(|test| {
        let stats = kind.properties.get(&test.property)?;
        let stored = stats.main_type().filter(|stored| *stored != Type::Null)?;
        let foreign =
            |value: &Value| *value != Value::Null && !stats.types.contains_key(&value.type_of());
        let Some(literal) =
            test.op.operands().flat_map(Operand::values).find(|value| foreign(value))
        else {
            let numbers =
                [Type::Integer, Type::Double].iter().all(|of| stats.types.contains_key(of));
            if !numbers || !compares(test) {
                return None;
            }
            let name = &test.property;
            let message =
                format!("{name} mixes integers and doubles, and every integer sorts first");
            return Some(finding([test.span], message));
        };
        let message = format!(
            "{} holds {stored}s, but {} is of type {}",
            test.property,
            Literal(literal),
            literal.type_of()
        );
        let found = finding([test.span], message);
        let Some(meant) = converted(literal, stored).filter(|_| compares(test)) else {
            return Some(found);
        };
        let mut op = test.op.clone();
        op.operands_mut().for_each(|operand| {
            operand.for_each_member(&|member| {
                if let Some(meant) = member.value().and_then(|value| converted(value, stored)) {
                    *member = Operand::Value(meant);
                }
            });
        });
        Some(found.edit(
            Effect::Corrects,
            format!("write {}", Literal(&meant)),
            subject.query,
            |query| replace(query, test, op),
        ))
    }))
}

fn dropped_entities(subject: &Subject<'_>) -> Vec<Finding> {
    let Some(kind) = subject.stats() else { return Vec::new() };
    // A rewrite gives OR and NOT their plain meaning.
    let (query, is_accepted) = (subject.query, subject.accepts());
    let sorts = query.order.iter().map(|sort| (&sort.property, sort.span, "sort"));
    let projected =
        query.projection().map(|property| (&property.name, property.span, "projection"));
    let implied = query.filter.tests().filter(|test| is_accepted && test.op.is_inequality());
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

fn contradictions(subject: &Subject<'_>) -> Vec<Finding> {
    // Different elements of a list can meet its equalities, and without data anything may be a list.
    let binds = |test: &&Test| {
        test.op.is_inequality() || (subject.stats().is_some() && !is_list(subject, &test.property))
    };
    let tests = subject.query.filter.conjuncts().iter().filter_map(|part| part.as_test());
    let mut by_property: std::collections::BTreeMap<&str, Vec<(Span, ValueSet)>> =
        Default::default();
    for test in tests.filter(binds) {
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

fn different_elements(subject: &Subject<'_>) -> Vec<Finding> {
    let tests = subject.query.filter.conjuncts().iter().filter_map(|part| part.as_test());
    let derived = |name: &str| {
        subject.stats().is_some_and(|s| s.properties.get(name).is_some_and(|p| p.derived))
    };
    let mut by_list: std::collections::BTreeMap<&str, Vec<&Test>> = Default::default();
    for test in
        tests.filter(|t| compares(t) && is_list(subject, &t.property) && !derived(&t.property))
    {
        by_list.entry(test.property.split('.').next().unwrap_or_default()).or_default().push(test);
    }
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
