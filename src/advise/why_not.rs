//! Why the plain evaluator leaves an entity out of a query's rows.

use crate::model::text::{joined, nearest};
use crate::model::{Entity, KEY, Value};
use crate::query::{Filter, Literal, Matcher, Op, Operand, Query, Test};

/// Empty if the entity matches, though the offset, the limit or DISTINCT may still leave it out.
pub fn why_not(query: &Query, entity: &Entity) -> Vec<String> {
    if let Some(kind) = query.kind_name().filter(|kind| *kind != entity.key.kind()) {
        return vec![format!("its kind is {}, and the query is over {kind}", entity.key.kind())];
    }
    let mut reasons = failures(&query.filter, entity);
    let order = query.effective_order();
    let sorted = order.iter().map(|column| (column.name.as_str(), "sorts by"));
    for (name, role) in
        sorted.chain(query.output_properties().into_iter().map(|name| (name, "selects")))
    {
        if entity.indexed_values(name).is_empty() {
            reasons.push(format!("the query {role} {name}, and {}", absence(entity, name)));
        }
    }
    reasons
}

fn stored<'a>(entity: &'a Entity, name: &str) -> Vec<(&'a Value, bool)> {
    let mut values = Vec::new();
    entity.properties.visit_path(name, &mut |value, indexed| values.push((value, indexed)));
    values
}

/// Why an index on the property has no row for the entity.
fn absence(entity: &Entity, name: &str) -> String {
    if !stored(entity, name).is_empty() {
        return format!("its {name} is unindexed");
    }
    match (
        entity.properties.get(name),
        nearest(name, entity.properties.0.iter().map(|(own, _)| &**own)),
    ) {
        (Some(field), _) => {
            format!("its {name} is {}, which has no index row", Literal(&field.value))
        }
        (None, Some(near)) => format!("it has no {name}, though it has {near}"),
        (None, None) => format!("it has no {name}"),
    }
}

fn failures(filter: &Filter, entity: &Entity) -> Vec<String> {
    let holds = |filter: &Filter| Matcher::new(filter).matches(entity);
    match filter {
        _ if holds(filter) => Vec::new(),
        Filter::Test(test) => vec![format!("{test} fails: {}", failure(test, entity))],
        Filter::Not(inner, _) => vec![format!("{filter} fails, because {inner} holds")],
        Filter::Or(parts) => parts
            .iter()
            .flat_map(|part| failures(part, entity))
            .map(|reason| format!("no side of the OR holds: {reason}"))
            .collect(),
        Filter::And(_) => {
            let explain = |clause: Filter| {
                let apart: Vec<_> =
                    clause.conjuncts().iter().flat_map(|part| failures(part, entity)).collect();
                if !apart.is_empty() {
                    return apart;
                }
                let lists = clause.ranged_properties().into_iter().map(|name| {
                    format!("{name} is {}", Literal(&Value::list(entity.indexed_values(name))))
                });
                vec![format!(
                    "{clause} fails: {}, and no single element is within the whole range",
                    joined(lists, ", ")
                )]
            };
            filter.clauses().into_iter().filter(|clause| !holds(clause)).flat_map(explain).collect()
        }
    }
}

fn failure(Test { property, op, .. }: &Test, entity: &Entity) -> String {
    if property == KEY {
        return format!("its key is {}", entity.key);
    }
    let values = stored(entity, property);
    let compares = op.is_equality() || op.is_inequality();
    if *op != Op::Missing && values.iter().all(|(_, indexed)| compares && !indexed) {
        return absence(entity, property);
    }
    let shown = |(value, indexed): &(&Value, bool)| {
        let text: String = Literal(value).to_string().chars().take(200).collect();
        if *indexed || !compares { text } else { format!("{text} (unindexed)") }
    };
    let mut reason = format!(
        "its {property} is {}",
        if values.is_empty() {
            "there".to_owned()
        } else {
            joined(values.iter().take(20).map(shown), ", ")
        }
    );
    let mut literals = op.operands().flat_map(Operand::values).map(Value::type_of);
    let foreign = literals.find(|of| {
        *of != crate::model::Type::Null
            && values.iter().all(|(value, _)| value.type_of().rank() != of.rank())
    });
    if let (Some(literal), Some((value, _))) = (foreign, values.first()) {
        reason += &format!(
            ", of type {}; the query's value is of type {literal}, and types never compare by value",
            value.type_of()
        );
    }
    reason
}
