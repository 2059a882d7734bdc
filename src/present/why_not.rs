//! Why an entity is, or is not, among a query's rows.

use super::{Line, Tone};
use crate::engine::{Absence, Failure, Gap, Held, Presence};
use crate::model::Partition;
use crate::model::text::{joined, thousands};
use crate::model::{Key, Value};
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
        Presence::Absent(all) => all.iter().map(|it| absence(key, it)).collect(),
    }
}

fn absence(key: &Key, absence: &Absence) -> String {
    let named = |partition: &Partition| match &partition.database {
        None if partition.is_default() => "the default namespace".to_owned(),
        None => format!("namespace {partition}"),
        Some(_) => partition.to_string(),
    };
    match absence {
        Absence::NoSuchKey => format!(
            "there is no {key}; a key includes its ancestors, and the id 1 is not the name '1'"
        ),
        Absence::OtherNamespace { stored, queried } => {
            format!("it is in {}, and the query runs in {}", named(stored), named(queried))
        }
        Absence::OtherKind { queried } => {
            format!("its kind is {}, and the query is over {queried}", key.kind())
        }
        Absence::Fails(it) => failure(it),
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

fn failure(it: &Failure) -> String {
    match it {
        Failure::Test(test, found) => format!("{test} fails: {}", held(&test.property, found)),
        Failure::Negated { whole, inner } => format!("{whole} fails, because {inner} holds"),
        Failure::InOr(side) => format!("no side of the OR holds: {}", failure(side)),
        Failure::NoSingleElement(clause, lists) => {
            let list = |(name, values): &(String, Vec<Value>)| {
                format!("{name} is {}", Literal(&Value::list(values.clone())))
            };
            format!(
                "{clause} fails: {}, and no single element is within the whole range",
                joined(lists.iter().map(list), ", ")
            )
        }
    }
}

fn held(name: &str, held: &Held) -> String {
    let (values, foreign) = match held {
        Held::Key(key) => return format!("its key is {key}"),
        Held::Gap(why) => return gap(name, why),
        Held::Values(values, foreign) => (values, foreign),
    };
    let Some((first, _)) = values.first() else { return format!("its {name} is there") };
    let shown = |(value, is_visible): &(Value, bool)| {
        let text: String = Literal(value).to_string().chars().take(SHOWN_CHARACTERS).collect();
        if *is_visible { text } else { format!("{text} (unindexed)") }
    };
    let reason =
        format!("its {name} is {}", joined(values.iter().take(SHOWN_VALUES).map(shown), ", "));
    match foreign {
        Some(other) => format!(
            "{reason}, of type {}; the query's value is of type {other}, and types never compare by value",
            first.type_of()
        ),
        None => reason,
    }
}

fn gap(name: &str, gap: &Gap) -> String {
    match gap {
        Gap::Unindexed => format!("its {name} is unindexed"),
        Gap::NoRow(value) => format!("its {name} is {}, which has no index row", Literal(value)),
        Gap::Missing { near: Some(near) } => format!("it has no {name}, though it has {near}"),
        Gap::Missing { near: None } => format!("it has no {name}"),
    }
}
