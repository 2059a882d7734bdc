//! Queries that mistake the data: a kind, a property, a key or a type that it does not have.

use super::traps::{WARNING, compares, replace};
use super::{Effect, Finding, INDEX_DOCS, Profile, Rule, Subject, each, finding};
use crate::model::text::{joined, nearest};
use crate::model::{Id, KEY, Key, KindStats, Partition, PropertyStats, Type, Value, time};
use crate::query::{Cmp, Literal, Op, Operand, Query, Test};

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
        id: "id-or-name",
        reason: "A key ends in a numeric id or in a name, and the id 7 is not the name '7'.",
        remedy: "Write an id without quotes and a name with them. Clients take a string from a URL for a name.",
        source: "https://cloud.google.com/datastore/docs/concepts/entities",
        lesson: "missing-and-null",
        check: id_or_name,
        ..WARNING
    },
];

/// Such as `namespace 'tenant'`.
fn place(partition: &Partition) -> String {
    let parts = partition
        .parts()
        .map(|(word, name)| format!("{} {}", word.to_lowercase(), Literal(&Value::text(name))));
    Some(joined(parts, ", "))
        .filter(|it| !it.is_empty())
        .unwrap_or("the default namespace".to_owned())
}

/// `name` is left out, as it is more often a property of its own.
fn is_word_for_key(name: &str) -> bool {
    ["id", "key", "_id", "__id__", "__name__", "key_name", "pk"]
        .iter()
        .any(|word| name.eq_ignore_ascii_case(word))
}

/// Offers to ask by the key, if the query holds `name` equal to an id or a name.
fn key_as_property(query: &Query, name: &str, found: Finding) -> Finding {
    let by_key = |test: &Test| {
        let id = match &test.op {
            Op::Compare(Cmp::Eq, Operand::Value(Value::Int(id @ 1..))) => Id::Int(*id),
            Op::Compare(Cmp::Eq, Operand::Value(Value::Text(name))) => Id::Name(name.clone()),
            _ => return None,
        };
        let key = Key { partition: query.partition.clone(), ..Key::root(query.kind_name()?, id) };
        Some((test.clone(), Op::Compare(Cmp::Eq, Operand::Value(Value::Key(key)))))
    };
    let Some((test, op)) =
        query.filter.tests().filter(|test| test.property == name).find_map(by_key)
    else {
        return found;
    };
    let title =
        format!("ask for {}", Test { property: KEY.to_owned(), op: op.clone(), ..test.clone() });
    found.edit(Effect::Corrects, title, query, |query| {
        replace(query, &test, op);
        query.rename(name, KEY);
    })
}

/// The same path with every id as a name, or every name of digits as an id, at one place or at all.
fn lookalikes(key: &Key) -> impl Iterator<Item = Key> {
    let respelt = |places: std::ops::Range<usize>| {
        let mut other = key.clone();
        for element in &mut other.path[places] {
            element.id = match &element.id {
                Id::Int(id) => Id::Name(id.to_string()),
                Id::Name(name) => Id::Int(name.parse().ok().filter(|id| *id != 0)?),
                Id::Incomplete => return None,
            };
        }
        Some(other)
    };
    let len = key.path.len();
    (0..len).map(|at| at..at + 1).chain((len > 1).then_some(0..len)).filter_map(respelt)
}

fn id_or_name(subject: &Subject<'_>) -> Vec<Finding> {
    let Some(data) = subject.data else { return Vec::new() };
    let keys = subject.query.filter.tests().flat_map(|test| {
        let values = test.op.operands().flat_map(Operand::values);
        values.filter_map(
            move |value| if let Value::Key(key) = value { Some((test, key)) } else { None },
        )
    });
    let unknown = keys.take(Profile::MAX_DISJUNCTS).filter(|(_, key)| !(data.has_entity)(key));
    each(unknown.filter_map(|(test, key)| {
        let meant = lookalikes(key).find(|other| (data.has_entity)(other))?;
        let message = format!("no entity has {key}, but one has {meant}: a number is an id, and in quotes it is a name");
        let mut op = test.op.clone();
        op.each_key_mut(&|written| {
            if written == key {
                written.clone_from(&meant);
            }
        });
        let title = format!("write {meant}");
        Some(finding([test.span], message).edit(Effect::Corrects, title, subject.query, |query| replace(query, test, op)))
    }))
}

fn types_but_null(stats: &PropertyStats) -> Vec<Type> {
    stats.types.keys().copied().filter(|of| *of != Type::Null && !stats.derived).collect()
}

fn plurals(types: &[Type]) -> String {
    joined(types.iter().map(|of| format!("{of}s")), " and ")
}

fn mixed_types(test: &Test, stats: &PropertyStats) -> Option<String> {
    let types = types_but_null(stats);
    let asked: Vec<_> = test.op.operands().flat_map(Operand::values).map(Value::type_of).collect();
    if types.len() < 2 || !compares(test) || asked == [Type::Null] {
        return None;
    }
    let (name, mixed) = (&test.property, plurals(&types));
    match test.op.is_equality() {
        _ if types == [Type::Integer, Type::Double] => {
            Some(format!("{name} mixes {mixed}, and every integer sorts first"))
        }
        true if types.iter().all(|of| asked.contains(of)) => None,
        true => Some(format!("{name} mixes {mixed}, and a value equals only its own type")),
        false => {
            Some(format!("{name} mixes {mixed}, and a range takes all of another type or none"))
        }
    }
}

fn unknown_kind(subject: &Subject<'_>) -> Vec<Finding> {
    let (Some(kind), Some(data)) =
        (&subject.query.kind, subject.data.filter(|data| data.stats.is_none()))
    else {
        return Vec::new();
    };
    let message = format!("no entity has the kind {}", kind.name);
    if let [first, others @ ..] = data.elsewhere {
        let more =
            if others.is_empty() { String::new() } else { format!(", and {} more", others.len()) };
        let found =
            finding([kind.span], format!("{message} here, but some do in {}{more}", place(first)));
        return vec![found];
    }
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
            _ if is_word_for_key(name) && !names().any(|own| own.eq_ignore_ascii_case(name)) => {
                key_as_property(
                    subject.query,
                    name,
                    finding([span], format!("{message}; an entity's id or name is in its {KEY}")),
                )
            }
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
    let in_filters = subject.query.filter.tests().filter_map(|test| {
        let stats = kind.properties.get(&test.property)?;
        let stored = stats.main_type().filter(|stored| *stored != Type::Null)?;
        let foreign =
            |value: &Value| *value != Value::Null && !stats.types.contains_key(&value.type_of());
        let Some(literal) =
            test.op.operands().flat_map(Operand::values).find(|value| foreign(value))
        else {
            return mixed_types(test, stats).map(|message| finding([test.span], message));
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
    });
    each(in_filters.chain(mixed_outside_filters(subject.query, kind)))
}

fn mixed_outside_filters(query: &Query, kind: &KindStats) -> impl Iterator<Item = Finding> {
    let types =
        |name: &str| kind.properties.get(name).map(types_but_null).filter(|types| types.len() > 1);
    let is_filtered = |name: &str| query.filter.tests().any(|test| test.property == name);
    let sorts = query.order.iter().filter_map(move |sort| {
        let (name, types) =
            (&sort.property, types(&sort.property).filter(|_| !is_filtered(&sort.property))?);
        Some(finding(
            [sort.span],
            format!("{name} mixes {}, and a sort puts all of one type first", plurals(&types)),
        ))
    });
    let sums = query.aggregates.iter().filter_map(move |aggregate| {
        let name = aggregate.function.property()?;
        let types = types(name).filter(|types| *types != [Type::Integer, Type::Double])?;
        Some(finding(
            [aggregate.span],
            format!("{name} mixes {}, and only numbers are added up", plurals(&types)),
        ))
    });
    sorts.chain(sums)
}
