//! Counts by value, as a table and as JSON.

use jiff::Unit;
use serde_json::{Value as Json, json};

use super::{Line, Table, Tone};
use crate::engine::{Facets, Group, Label, Measured};
use crate::formats::{cell_text, plain_json};
use crate::model::text::{clipped, counted, thousands};
use crate::model::{Value, time};
use crate::plan::tariff::{Consumption, PriceList, Prices};
use crate::rules::Profile;

pub fn label(label: &Label, unit: Option<Unit>) -> String {
    match label {
        Label::Range(Value::Timestamp(low), Value::Timestamp(high)) => {
            let len = match unit {
                Some(Unit::Year) => 4,
                Some(Unit::Month) => 7,
                Some(Unit::Day) => 10,
                Some(Unit::Hour | Unit::Minute) => 16,
                _ => 19,
            };
            let [first, last] = [*low, high - 1]
                .map(|at| time::format(at).replace('T', " ").chars().take(len).collect::<String>());
            if first == last || len > 10 { first } else { format!("{first}–{last}") }
        }
        Label::Range(Value::Int(low), Value::Int(high)) if high.abs_diff(*low) == 1 => {
            low.to_string()
        }
        Label::Range(Value::Int(low @ 0..), Value::Int(high)) => format!("{low}–{}", high - 1),
        Label::Range(Value::Int(low), Value::Int(high)) => format!("{low} to {}", high - 1),
        Label::Range(low, high) => format!("{} to <{}", cell_text(low), cell_text(high)),
        Label::Value(Value::Text(text)) if text.is_empty() => "\"\"".to_owned(),
        Label::Value(value) => cell_text(value).replace("T00:00:00Z", ""),
        Label::Missing => "(missing)".to_owned(),
        Label::Others => "(all other values)".to_owned(),
    }
}

/// [`cost_at`] the default prices.
pub fn cost(facets: &Facets, profile: &Profile) -> String {
    cost_at(facets, &Prices::default().under(profile))
}

/// Whose work the counts are, and their price.
pub fn cost_at(facets: &Facets, prices: &PriceList) -> String {
    let Some(reads) = facets.reads else {
        return format!("counting: {} so far…", counted(facets.rows, "row"));
    };
    let usd = prices.usd(Consumption::of_reads(reads as f64 * 1000.0));
    format!(
        "Counted by the client. On Datastore: {}, ${usd:.2} for 1,000 runs at {} prices.",
        counted(reads, "read"),
        prices.tier
    )
}

pub fn title(Facets { of, rows, entities, .. }: &Facets) -> String {
    let among = if rows == entities {
        format!("all {}", thousands(*rows))
    } else {
        format!("the {} of {}", counted(*rows, "result"), thousands(*entities))
    };
    format!("{} in {among}", of.property)
}

fn number(x: f64) -> String {
    match x.abs() {
        size if size >= 1e15 || (size < 0.01 && size > 0.0) => format!("{x:.2e}"),
        size if size >= 1000.0 || x.fract() == 0.0 => {
            format!("{}{}", if x < 0.0 { "-" } else { "" }, thousands(size.round() as u64))
        }
        _ => format!("{x:.2}"),
    }
}

/// The headings of [`figures`].
pub fn headings(facets: &Facets) -> Vec<&'static str> {
    let mut headings = vec!["count"];
    headings.extend((facets.rows != facets.entities).then_some("in kind"));
    headings.extend(facets.of.measure.iter().flat_map(|_| ["sum", "mean", "least", "greatest"]));
    headings
}

pub fn figures(facets: &Facets, group: &Group) -> Vec<String> {
    let mut cells = vec![thousands(group.count)];
    if facets.rows != facets.entities {
        cells.push(if facets.is_complete { thousands(group.in_kind) } else { "…".to_owned() });
    }
    match (&facets.of.measure, group.measured) {
        (None, _) => {}
        (_, None) => cells.extend(["–"; 4].map(str::to_owned)),
        (_, Some(Measured { count, sum, least, greatest })) => {
            cells.extend([sum, sum / count as f64, least, greatest].map(number))
        }
    }
    cells
}

/// The first `most` groups as a table. A value that no row has is left out, but an empty range is not.
pub fn lines(facets: &Facets, most: usize) -> Vec<Line> {
    let is_shown = |group: &&Group| group.count > 0 || matches!(group.label, Label::Range(..));
    let groups: Vec<_> = facets.groups.iter().filter(is_shown).collect();
    let mut table = Table::of_figures([&*facets.of.property].into_iter().chain(headings(facets)));
    for group in groups.iter().take(most) {
        let name = clipped(&label(&group.label, facets.unit), 60).into_owned();
        table.push([name].into_iter().chain(figures(facets, group)));
    }

    let mut lines = table.lines();
    if groups.len() > most {
        let more = thousands((groups.len() - most) as u64);
        lines.push(Tone::Dim.line(format!("… and {more} more; --top shows them")));
    }
    lines
}

pub fn json(facets: &Facets) -> Json {
    let group = |group: &Group| {
        let mut json = json!({"label": label(&group.label, facets.unit), "count": group.count, "in_kind": group.in_kind});
        match &group.label {
            Label::Range(low, high) => {
                (json["from"], json["below"]) = (plain_json(low), plain_json(high))
            }
            Label::Value(value) => json["value"] = plain_json(value),
            Label::Missing | Label::Others => {}
        }
        if let Some(Measured { count, sum, least, greatest }) = group.measured {
            json["measure"] = json!({"sum": sum, "mean": sum / count as f64, "least": least, "greatest": greatest});
        }
        json
    };
    let groups: Json = facets.groups.iter().map(group).collect();
    json!({"property": facets.of.property, "rows": facets.rows, "entities": facets.entities, "reads": facets.reads, "groups": groups})
}
