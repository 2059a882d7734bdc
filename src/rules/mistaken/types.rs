//! Checks for literals of a type that a property does not hold, and for properties of several types.

use crate::model::text::joined;
use crate::model::{KindStats, PropertyStats, Type, Value, time};
use crate::query::{Aggregate, Literal, Operand, Query, Sort, Test};
use crate::rules::traps::{compares, replace};
use crate::rules::{Breach, Effect, Subject, each, finding};

const NUMBERS: [Type; 2] = [Type::Integer, Type::Double];

pub(super) fn type_mismatches(subject: &Subject<'_>) -> Vec<Breach> {
    let Some(kind) = subject.stats() else { return Vec::new() };
    let query = subject.query;
    let in_tests = query.filter.tests().filter_map(|test| mismatch_in_test(query, kind, test));
    let in_sorts = query.order.iter().filter_map(|sort| mixture_in_sort(query, kind, sort));
    let in_sums = query.aggregates.iter().filter_map(|sum| mixture_in_sum(kind, sum));
    each(in_tests.chain(in_sorts).chain(in_sums))
}

/// Finds a literal of a type that the property never holds, or else a mixture of stored types.
fn mismatch_in_test(query: &Query, kind: &KindStats, test: &Test) -> Option<Breach> {
    let stats = kind.properties.get(&test.property)?;
    let stored = stats.main_type()?;
    // The property holds only nulls, so there is no type to ask for instead.
    if stored == Type::Null {
        return None;
    }
    let mut literals = test.op.compared_values();
    match literals.find(|literal| is_foreign(literal, stats)) {
        Some(literal) => Some(foreign_literal(query, test, literal, stored)),
        None => mixture_in_test(test, stats),
    }
}

/// Whether no stored value is of the literal's type. Null may be asked of anything.
fn is_foreign(literal: &Value, stats: &PropertyStats) -> bool {
    let asked = as_compared(literal.type_of());
    asked != Type::Null && stats.types.keys().all(|stored| as_compared(*stored) != asked)
}

/// A blob equals the string of the same bytes, so it is no mistake to ask for one by the other. A
/// timestamp equals an integer too, but hardly anyone means a time by its microseconds.
fn as_compared(own: Type) -> Type {
    if own == Type::Blob { Type::String } else { own }
}

fn foreign_literal(query: &Query, test: &Test, literal: &Value, stored: Type) -> Breach {
    let message = format!(
        "{} holds {stored}s, but {} is of type {}",
        test.property,
        Literal(literal),
        literal.type_of()
    );
    let found = finding([test.span], message);
    if !compares(test) {
        return found;
    }
    let Some(meant) = converted(literal, stored) else { return found };

    let mut op = test.op.clone();
    for operand in op.operands_mut() {
        operand.for_each_member(&|member| {
            if let Some(value) = member.value().and_then(|value| converted(value, stored)) {
                *member = Operand::Value(value);
            }
        });
    }
    let title = format!("write {}", Literal(&meant));
    found.edit(Effect::Corrects, title, query, |edited| replace(edited, test, op))
}

/// The value that the writer of `value` most likely meant, in the type that is stored.
fn converted(value: &Value, stored: Type) -> Option<Value> {
    match (value, as_compared(stored)) {
        (Value::Int(integer), Type::Double) => Some(Value::Double(*integer as f64)),
        // A small integer that is compared with a time is taken to be a year.
        (Value::Int(year @ 1..=9999), Type::Timestamp) => {
            time::parse(&format!("{year:04}-01-01")).map(Value::Timestamp)
        }
        (Value::Int(integer), Type::String) => Some(Value::Text(integer.to_string())),
        (Value::Double(double), Type::Integer) if double.fract() == 0.0 => {
            Some(Value::Int(*double as i64))
        }
        (Value::Text(text), Type::Timestamp) => time::parse(text).map(Value::Timestamp),
        (Value::Text(text), Type::Integer) => text.parse().ok().map(Value::Int),
        (Value::Text(text), Type::Double) => text.parse().ok().map(Value::Double),
        (Value::Text(text), Type::Boolean) => text.to_lowercase().parse().ok().map(Value::Bool),
        _ => None,
    }
}

/// The types of a property that has several, null aside. A derived one mixes them by design.
fn mixed_types(stats: &PropertyStats) -> Option<Vec<Type>> {
    let mut types: Vec<Type> = stats.types.keys().copied().collect();
    types.retain(|own| *own != Type::Null);
    if types.contains(&Type::String) {
        types.retain(|own| *own != Type::Blob);
    }
    if types.len() < 2 || stats.derived { None } else { Some(types) }
}

/// Such as `price mixes integers and strings, and …`.
fn describe_mixture(property: &str, types: &[Type], consequence: &str) -> String {
    let plurals = joined(types.iter().map(|own| format!("{own}s")), " and ");
    format!("{property} mixes {plurals}, and {consequence}")
}

fn mixture_in_test(test: &Test, stats: &PropertyStats) -> Option<Breach> {
    let types = mixed_types(stats)?;
    let literals = test.op.compared_values();
    let asked: Vec<Type> = literals.map(|literal| as_compared(literal.type_of())).collect();
    // A mixture cannot mislead a search of text, or a test that asks only for null.
    if !compares(test) || asked == [Type::Null] {
        return None;
    }
    let consequence = if types == NUMBERS {
        "every integer sorts first"
    } else if test.op.is_inequality() {
        "a range takes all of another type or none"
    } else if types.iter().all(|own| asked.contains(&as_compared(*own))) {
        // An IN with a value of each type shows that the mixture is known.
        return None;
    } else {
        "a value equals only its own type"
    };
    Some(finding([test.span], describe_mixture(&test.property, &types, consequence)))
}

fn mixture_in_sort(query: &Query, kind: &KindStats, sort: &Sort) -> Option<Breach> {
    let types = mixed_types(kind.properties.get(&sort.property)?)?;
    if query.filter.tests().any(|test| test.property == sort.property) {
        // The filter has the finding already.
        return None;
    }
    let message = describe_mixture(&sort.property, &types, "a sort puts all of one type first");
    Some(finding([sort.span], message))
}

fn mixture_in_sum(kind: &KindStats, aggregate: &Aggregate) -> Option<Breach> {
    let property = aggregate.function.property()?;
    let types = mixed_types(kind.properties.get(property)?)?;
    // Integers and doubles are both added up, so that mixture loses nothing.
    if types == NUMBERS {
        return None;
    }
    Some(finding([aggregate.span], describe_mixture(property, &types, "only numbers are added up")))
}
