//! One entity up close: its typed tree, what saving it costs, and the index rows that it writes.

use super::{Line, Tone};
use crate::model::text::{bytes, counted, joined, thousands};
use crate::model::{Entity, Field, Footprint, Index, Stamp, Value, time};
use crate::plan::tariff::{Consumption, Prices, insert_writes};
use crate::query::{Literal, Query};
use crate::rules::Profile;
use crate::workspace::{IndexRows, Inspection, Link, RowChange};

const SHOWN_ROWS: usize = 40;

/// [`lines_at`] the default prices.
pub fn lines(inspection: &Inspection) -> Vec<Line> {
    lines_at(inspection, &Prices::default())
}

pub fn lines_at(inspection: &Inspection, prices: &Prices) -> Vec<Line> {
    let Inspection { entity, stamp, derived, footprint, indexes } = inspection;
    let mut lines = vec![Tone::Heading.line(entity.key.to_string())];
    for (name, field) in &entity.properties.0 {
        match &field.value {
            _ if derived.iter().all(|it| **it != **name) => tree(name, field, 1, &mut lines),
            Value::List(values) => lines.push(
                Tone::Accent
                    .line(format!("  {name}: {} derived", counted(values.len() as u64, "value"))),
            ),
            value => {
                lines.push(Tone::Accent.line(format!("  {name}: {}  derived", Literal(value))))
            }
        }
    }
    lines.extend(stamp.map(|stamp| Tone::Dim.line(format!("  {}", history(stamp)))));
    let cost_heading = format!("Cost to save, at {} prices", prices.tier_name());
    lines.extend([Line::BLANK, Tone::Heading.line(cost_heading)]);
    lines.extend(cost_to_save(entity, footprint, prices));
    lines.extend([
        Line::BLANK,
        Tone::Heading.line("Index rows (each built-in row is stored in both directions)"),
    ]);
    lines.extend(indexes.iter().map(index_rows));
    lines
}

fn history(Stamp { version, created, updated }: Stamp) -> String {
    let at = |micros: i64| time::format(micros - micros.rem_euclid(1_000_000));
    match (created, updated) {
        (_, 0) => format!("version {version}"),
        _ if created == 0 || created == updated => {
            format!("version {version}, saved {}", at(updated))
        }
        _ => format!("version {version}, saved {}, created {}", at(updated), at(created)),
    }
}

/// What it is to the entity, and where it leads.
pub fn link(link: &Link) -> (String, String) {
    let kind = |query: &Query| query.kind_name().unwrap_or_default().to_owned();
    match link {
        Link::Parent(key) => (format!("parent: {key}"), String::new()),
        Link::Reference(path, key) => (format!("{path}: {key}"), String::new()),
        Link::Children(query, count) => {
            (format!("children: {}", kind(query)), counted(*count, "entity"))
        }
        Link::Referrers(path, query, count) => {
            (format!("referred to by {}.{path}", kind(query)), counted(*count, "entity"))
        }
    }
}

pub fn row_change(RowChange { removed, added }: &RowChange) -> String {
    format!("{} removed, {} added", counted(*removed, "index row"), thousands(*added))
}

fn cost_to_save(entity: &Entity, footprint: &Footprint, prices: &Prices) -> Vec<Line> {
    let mut lines = Vec::new();
    lines.push(Tone::Plain.line(format!(
        "  {} stored, and {} in {}: {} built-in, {} composite",
        bytes(footprint.entity_bytes),
        bytes(footprint.built_in.bytes + footprint.composite.bytes),
        counted(footprint.entries(), "index entry"),
        thousands(footprint.built_in.entries),
        thousands(footprint.composite.entries),
    )));
    for profile in Profile::ALL {
        let writes = insert_writes(profile, footprint);
        let dollars = prices.under(profile).usd(Consumption::of_writes(writes as f64 * 1e6));
        lines.push(match profile.write_limits.check(entity, footprint) {
            Ok(()) => Tone::Plain.line(format!(
                "  {:<10} {}, ${dollars:.2} per million inserts",
                profile.name,
                counted(writes, "billed write")
            )),
            Err(fault) => Tone::Bad.line(format!("  {:<10} ✗ {fault}", profile.name)),
        });
    }

    lines
}

fn index_rows(rows: &IndexRows) -> Line {
    let shown = Index::rows(&rows.factors)
        .take(SHOWN_ROWS)
        .map(|row| format!("[{}]", joined(row.map(Literal), ", ")));
    let more = match rows.count().saturating_sub(SHOWN_ROWS as u64) {
        0 => String::new(),
        more => format!(" … and {more} more"),
    };
    Tone::Plain.line(format!("  {}  {}{more}", rows.index, joined(shown, " ")))
}

fn tree(name: &str, field: &Field, depth: usize, lines: &mut Vec<Line>) {
    let (indent, of_type) = ("  ".repeat(depth), field.value.type_of());
    let (tone, flag) = if field.indexed { (Tone::Plain, "") } else { (Tone::Warn, ", unindexed") };
    match &field.value {
        Value::List(elements) => {
            lines.push(tone.line(format!("{indent}{name}:  ‹list of {}›", elements.len())));
            elements
                .iter()
                .enumerate()
                .for_each(|(at, element)| tree(&format!("[{at}]"), element, depth + 1, lines));
        }
        Value::Entity(inner) => {
            lines.push(tone.line(format!("{indent}{name}:  ‹entity{flag}›")));
            inner.properties.0.iter().for_each(|(name, field)| tree(name, field, depth + 1, lines));
        }
        value => {
            lines.push(tone.line(format!("{indent}{name}: {}  ‹{of_type}{flag}›", Literal(value))))
        }
    }
}
