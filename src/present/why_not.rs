//! Why an entity is, or is not, among a query's rows.

use super::{Line, Tone};
use crate::engine::{Absence, Failure, Gap, Held, Presence};
use crate::model::text::thousands;
use crate::model::{Key, Partition, Value};
use crate::query::Literal;

const SHOWN_VALUES: usize = 20;
const SHOWN_CHARACTERS: usize = 200;

pub fn lines(key: &Key, presence: &Presence) -> Vec<Line> {
    let mut lines = vec![match presence {
        Presence::Row(_) => Tone::Good.line(format!("✓ {key} is in the results")),
        Presence::Absent(_) => Tone::Bad.line(format!("✗ {key} is not in the results")),
    }];
    lines.extend(reasons(key, presence).iter().map(|reason| Tone::Plain.line(reason).indented(2)));
    lines
}

pub fn reasons(key: &Key, presence: &Presence) -> Vec<String> {
    match presence {
        Presence::Row(row) => vec![format!("it is there, as row {}", thousands(*row))],
        Presence::Absent(all) => all.iter().map(|reason| absence(key, reason)).collect(),
    }
}

fn partition_name(partition: &Partition) -> String {
    match &partition.database {
        None if partition.is_default() => "the default namespace".to_owned(),
        None => format!("namespace {partition}"),
        Some(_) => partition.to_string(),
    }
}

fn absence(key: &Key, absence: &Absence) -> String {
    match absence {
        Absence::NoSuchKey => format!(
            "there is no {key}; a key includes its ancestors, and the id 1 is not the name '1'"
        ),
        Absence::OtherNamespace { stored, queried } => {
            format!(
                "it is in {}, and the query runs in {}",
                partition_name(stored),
                partition_name(queried)
            )
        }
        Absence::OtherKind { queried } => {
            format!("its kind is {}, and the query is over {queried}", key.kind())
        }
        Absence::Fails(failed) => failure(failed),
        Absence::CannotSort(name, why) => {
            format!("the query sorts by {name}, and {}", gap(name, why))
        }
        Absence::CannotSelect(name, why) => {
            format!("the query selects {name}, and {}", gap(name, why))
        }
        Absence::OutsideCursors => {
            "it matches, but lies on the other side of the cursor".to_owned()
        }
        Absence::PastCap(cap) => {
            format!("it matches, but lies past the cap of {} rows", thousands(*cap))
        }
        Absence::NotDistinct => {
            "it matches, but DISTINCT keeps an earlier entity with the same values".to_owned()
        }
        Absence::Skipped { row, offset } => {
            format!("it matches as row {}, but OFFSET {offset} skips it", thousands(*row))
        }
        Absence::PastLimit { row, limit } => {
            format!("it matches as row {}, which is past LIMIT {limit}", thousands(*row))
        }
    }
}

/// Why the entity does not pass a filter.
fn failure(failed: &Failure) -> String {
    match failed {
        Failure::Test(test, found) => format!("{test} fails: {}", held(&test.property, found)),
        Failure::Negated { whole, inner } => format!("{whole} fails, because {inner} holds"),
        Failure::InOr(side) => format!("no side of the OR holds: {}", failure(side)),
        Failure::NoSingleElement(clause, lists) => {
            let mut described = Vec::new();
            for (name, values) in lists {
                described.push(format!("{name} is {}", Literal(&Value::list(values.clone()))));
            }
            let lists = described.join(", ");
            format!("{clause} fails: {lists}, and no single element is within the whole range")
        }
    }
}

/// What the entity has in the property that a test failed on.
fn held(name: &str, held: &Held) -> String {
    let (values, type_in_query) = match held {
        Held::Key(key) => return format!("its key is {key}"),
        Held::Gap(why) => return gap(name, why),
        Held::Values(values, type_in_query) => (values, type_in_query),
    };
    let Some((first, _)) = values.first() else { return format!("its {name} is there") };

    let mut shown = Vec::new();
    for (value, is_indexed) in values.iter().take(SHOWN_VALUES) {
        let text: String = Literal(value).to_string().chars().take(SHOWN_CHARACTERS).collect();
        shown.push(if *is_indexed { text } else { format!("{text} (unindexed)") });
    }
    let reason = format!("its {name} is {}", shown.join(", "));

    let Some(other_type) = type_in_query else { return reason };
    let own_type = first.type_of();
    format!(
        "{reason}, of type {own_type}; the query's value is of type {other_type}, and types never \
         compare by value"
    )
}

/// Why a property has no index row for the entity.
fn gap(name: &str, gap: &Gap) -> String {
    match gap {
        Gap::Unindexed => format!("its {name} is unindexed"),
        Gap::NoRow(value) => format!("its {name} is {}, which has no index row", Literal(value)),
        Gap::Missing { near: Some(near) } => format!("it has no {name}, though it has {near}"),
        Gap::Missing { near: None } => format!("it has no {name}"),
    }
}
