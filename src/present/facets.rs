//! Counts by value, as a table and as JSON.

use jiff::Unit;
use serde_json::{Value as Json, json};

use super::{Line, Table, Tone, stand_in};
use crate::engine::{FacetColumn, Facets, Group, Label, Measured};
use crate::formats::{cell_text, plain_json};
use crate::model::text::{clipped, counted, thousands};
use crate::model::{Value, time};
use crate::plan::tariff::{Consumption, PriceList};

/// The longest that a group's name may be in a table.
const MAX_LABEL_WIDTH: usize = 60;

/// A group's name. `unit` is the unit of time that a range of timestamps is measured in.
pub fn label(label: &Label, unit: Option<Unit>) -> String {
    match label {
        Label::Range(Value::Timestamp(low), Value::Timestamp(high)) => period(*low, *high, unit),
        // A range leaves out its upper bound, so its last integer is one less.
        Label::Range(Value::Int(low), Value::Int(high)) => integers(*low, *high - 1),
        Label::Range(low, high) => format!("{} to <{}", cell_text(low), cell_text(high)),
        Label::Value(Value::Text(text)) if text.is_empty() => "\"\"".to_owned(),
        Label::Value(value) => cell_text(value).replace("T00:00:00Z", ""),
        Label::Missing => "(missing)".to_owned(),
        Label::Others => "(all other values)".to_owned(),
    }
}

/// The times from `start` up to but not including `end`, written only as finely as their unit.
fn period(start: i64, end: i64, unit: Option<Unit>) -> String {
    let precision = match unit {
        Some(Unit::Year) => "YYYY",
        Some(Unit::Month) => "YYYY-MM",
        Some(Unit::Day) => "YYYY-MM-DD",
        Some(Unit::Hour | Unit::Minute) => "YYYY-MM-DD hh:mm",
        _ => "YYYY-MM-DD hh:mm:ss",
    };
    let [first, last] = [start, end - 1].map(|micros| {
        let whole = time::format(micros).replace('T', " ");
        whole.chars().take(precision.len()).collect::<String>()
    });

    // Two times of day would not fit in a label, so such a period is named by its start.
    let has_time_of_day = precision.contains(':');
    if first == last || has_time_of_day { first } else { format!("{first}–{last}") }
}

fn integers(first: i64, last: i64) -> String {
    if first == last {
        first.to_string()
    } else if first < 0 {
        // A dash would be hard to tell from the minus signs.
        format!("{first} to {last}")
    } else {
        format!("{first}–{last}")
    }
}

/// Whose work the counts are, and their price.
pub fn cost(facets: &Facets, prices: &PriceList) -> String {
    let Some(reads) = facets.reads else {
        return format!("counting: {} so far…", counted(facets.rows, "row"));
    };
    let usd = prices.usd(Consumption::of_reads(reads as f64 * 1000.0));
    let about = stand_in::about(facets.stand_in.as_ref());
    format!(
        "Counted by the client. On Datastore: {about}{}, {about}${usd:.2} for 1,000 runs at {} prices.",
        counted(reads, "read"),
        prices.tier
    )
}

pub fn title(Facets { of, rows, entities, stand_in, .. }: &Facets) -> String {
    let among = if rows == entities {
        format!("all {}", thousands(*rows))
    } else {
        format!("the {} of {}", counted(*rows, "result"), thousands(*entities))
    };
    let made_up = if stand_in.is_some() { " made-up entities" } else { "" };
    format!("{} in {among}{made_up}", of.property)
}

/// A number with as many digits as are worth reading.
fn number(value: f64) -> String {
    let size = value.abs();
    let is_extreme = size >= 1e15 || (size < 0.01 && size > 0.0);
    if is_extreme {
        return format!("{value:.2e}");
    }
    if size >= 1000.0 || value.fract() == 0.0 {
        let sign = if value < 0.0 { "-" } else { "" };
        return format!("{sign}{}", thousands(size.round() as u64));
    }
    format!("{value:.2}")
}

/// Whether the results are only a part of the kind, so that each count has the kind's beside it.
fn is_filtered(facets: &Facets) -> bool {
    facets.rows != facets.entities
}

/// The columns of [`figures`], each with its heading.
pub fn columns(facets: &Facets) -> Vec<(FacetColumn, &'static str)> {
    let mut columns = vec![(FacetColumn::Count, "count")];
    if is_filtered(facets) {
        columns.push((FacetColumn::InKind, "in kind"));
    }
    if facets.of.measure.is_some() {
        columns.extend([
            (FacetColumn::Sum, "sum"),
            (FacetColumn::Mean, "mean"),
            (FacetColumn::Least, "least"),
            (FacetColumn::Greatest, "greatest"),
        ]);
    }
    columns
}

/// The heading and the rows of a spreadsheet of the groups, with every figure unrounded.
pub fn spreadsheet(facets: &Facets) -> (Vec<&str>, Vec<Vec<Value>>) {
    let columns = columns(facets);
    let mut heading = vec![&*facets.of.property];
    heading.extend(columns.iter().map(|(_, name)| *name));

    let mut rows = Vec::new();
    for group in &facets.groups {
        let mut row = vec![match &group.label {
            Label::Value(value) => value.clone(),
            other => Value::Text(label(other, facets.unit)),
        }];
        row.extend(
            columns.iter().map(|(column, _)| group.value_in(*column).unwrap_or(Value::Null)),
        );
        rows.push(row);
    }
    (heading, rows)
}

pub fn figures(facets: &Facets, group: &Group) -> Vec<String> {
    let mut cells = vec![thousands(group.count)];
    if is_filtered(facets) {
        let in_kind = if facets.is_complete { thousands(group.in_kind) } else { "…".to_owned() };
        cells.push(in_kind);
    }
    if facets.of.measure.is_some() {
        cells.extend(match group.measured {
            Some(Measured { count, sum, least, greatest }) => {
                [sum, sum / count as f64, least, greatest].map(number)
            }
            None => ["–"; 4].map(str::to_owned),
        });
    }
    cells
}

/// The first `most` groups as a table. A value that no row has is left out, but an empty range is not.
pub fn lines(facets: &Facets, most: usize) -> Vec<Line> {
    let mut groups: Vec<&Group> = facets.groups.iter().collect();
    groups.retain(|group| group.count > 0 || matches!(group.label, Label::Range(..)));

    let mut heading = vec![&*facets.of.property];
    heading.extend(columns(facets).into_iter().map(|(_, name)| name));
    let mut table = Table::of_figures(heading);
    for group in groups.iter().take(most) {
        let name = label(&group.label, facets.unit);
        let mut cells = vec![clipped(&name, MAX_LABEL_WIDTH).into_owned()];
        cells.extend(figures(facets, group));
        table.push(cells);
    }

    let mut lines = table.lines();
    if groups.len() > most {
        let more = thousands((groups.len() - most) as u64);
        lines.push(Tone::Dim.line(format!("… and {more} more; --top shows them")));
    }
    lines
}

pub fn json(facets: &Facets) -> Json {
    let groups: Json = facets.groups.iter().map(|group| group_json(group, facets.unit)).collect();
    let mut json = json!({
        "property": facets.of.property,
        "rows": facets.rows,
        "entities": facets.entities,
        "reads": facets.reads,
        "groups": groups,
    });
    stand_in::mark_json(&mut json, facets.stand_in.as_ref());
    json
}

fn group_json(group: &Group, unit: Option<Unit>) -> Json {
    let mut json = json!({
        "label": label(&group.label, unit),
        "count": group.count,
        "in_kind": group.in_kind,
    });
    match &group.label {
        Label::Range(low, high) => {
            json["from"] = plain_json(low);
            json["below"] = plain_json(high);
        }
        Label::Value(value) => json["value"] = plain_json(value),
        Label::Missing | Label::Others => {}
    }
    if let Some(Measured { count, sum, least, greatest }) = group.measured {
        let mean = sum / count as f64;
        json["measure"] = json!({"sum": sum, "mean": mean, "least": least, "greatest": greatest});
    }
    json
}
