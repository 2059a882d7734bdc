//! One entity up close: its typed tree, what saving it costs, and the index rows that it writes.

use super::{Line, Tone};
use crate::model::text::{bytes, counted, joined, thousands};
use crate::model::{Entity, Field, Footprint, Index, Stamp, StandIn, Value, time};
use crate::plan::tariff::{Consumption, Prices, insert_writes};
use crate::query::Literal;
use crate::rules::Profile;
use crate::workspace::{IndexRows, Inspection, Link, RowChange};

const SHOWN_ROWS: usize = 40;
const SHOWN_DECOMPRESSED_BYTES: usize = 4096;

pub fn lines(inspection: &Inspection, prices: &Prices) -> Vec<Line> {
    let Inspection { entity, stamp, derived, footprint, indexes, stand_in } = inspection;
    let mut lines = vec![Tone::Heading.line(entity.key.to_string())];
    if let Some(StandIn { kind, .. }) = stand_in {
        lines.push(Tone::Warn.line(format!("  {kind} has no data. This is a made-up stand-in.")));
    }
    for (name, field) in &entity.properties.0 {
        if derived.iter().any(|derived_name| **derived_name == **name) {
            lines.push(derived_line(name, &field.value));
        } else {
            add_tree(name, field, 1, &mut lines);
        }
    }
    if let Some(stamp) = stamp {
        lines.push(Tone::Dim.line(history(*stamp)).indented(2));
    }

    lines.push(Line::BLANK);
    lines.push(Tone::Heading.line(format!("Cost to save, at {} prices", prices.tier_name())));
    lines.push(storage(footprint));
    for profile in Profile::ALL {
        lines.push(cost_to_save(entity, footprint, profile, prices));
    }

    lines.push(Line::BLANK);
    lines.push(Tone::Heading.line("Index rows (each built-in row is stored in both directions)"));
    lines.extend(indexes.iter().map(index_rows));
    lines
}

/// A derived list can be very long, so it is only counted.
fn derived_line(name: &str, value: &Value) -> Line {
    let text = match value {
        Value::List(values) => format!("{name}: {} derived", counted(values.len() as u64, "value")),
        value => format!("{name}: {}  derived", Literal(value)),
    };
    Tone::Accent.line(text).indented(2)
}

fn to_the_second(micros: i64) -> String {
    time::format(micros - micros.rem_euclid(1_000_000))
}

/// A time of zero means that it is not known.
fn history(Stamp { version, created, updated }: Stamp) -> String {
    let mut text = format!("version {version}");
    if updated == 0 {
        return text;
    }
    text.push_str(&format!(", saved {}", to_the_second(updated)));
    if created != 0 && created != updated {
        text.push_str(&format!(", created {}", to_the_second(created)));
    }
    text
}

/// What a link is to the entity, and how many entities it leads to if it may be several.
pub fn link(link: &Link) -> (String, String) {
    match link {
        Link::Parent(key) => (format!("parent: {key}"), String::new()),
        Link::Reference(path, key) => (format!("{path}: {key}"), String::new()),
        Link::Children(query, count) => {
            let kind = query.kind_name().unwrap_or_default();
            (format!("children: {kind}"), counted(*count, "entity"))
        }
        Link::Referrers(path, query, count) => {
            let kind = query.kind_name().unwrap_or_default();
            (format!("referred to by {kind}.{path}"), counted(*count, "entity"))
        }
    }
}

pub fn row_change(RowChange { removed, added }: &RowChange) -> String {
    format!("{} removed, {} added", counted(*removed, "index row"), thousands(*added))
}

fn storage(footprint: &Footprint) -> Line {
    Tone::Plain.line(format!(
        "  {} stored, and {} in {}: {} built-in, {} composite",
        bytes(footprint.entity_bytes),
        bytes(footprint.built_in.bytes + footprint.composite.bytes),
        counted(footprint.entries(), "index entry"),
        thousands(footprint.built_in.entries),
        thousands(footprint.composite.entries),
    ))
}

/// What one profile bills for inserting the entity, or why it would refuse to.
fn cost_to_save(
    entity: &Entity,
    footprint: &Footprint,
    profile: &Profile,
    prices: &Prices,
) -> Line {
    let name = profile.name;
    if let Err(fault) = profile.write_limits.check(entity, footprint) {
        return Tone::Bad.line(format!("  {name:<10} ✗ {fault}"));
    }
    let writes = insert_writes(profile, footprint);
    let usd = prices.under(profile).usd(Consumption::of_writes(writes as f64 * 1e6));
    let writes = counted(writes, "billed write");
    Tone::Plain.line(format!("  {name:<10} {writes}, ${usd:.2} per million inserts"))
}

fn index_rows(rows: &IndexRows) -> Line {
    let mut shown = Vec::new();
    for row in Index::rows(&rows.factors).take(SHOWN_ROWS) {
        shown.push(format!("[{}]", joined(row.map(Literal), ", ")));
    }
    let left_out = rows.count().saturating_sub(SHOWN_ROWS as u64);
    if left_out > 0 {
        shown.push(format!("… and {left_out} more"));
    }
    Tone::Plain.line(format!("  {}  {}", rows.index, shown.join(" ")))
}

/// Adds a line for a field, and under it the lines of its elements or its properties.
fn add_tree(name: &str, field: &Field, depth: usize, lines: &mut Vec<Line>) {
    let indent = "  ".repeat(depth);
    let (tone, flag) = if field.indexed { (Tone::Plain, "") } else { (Tone::Warn, ", unindexed") };
    match &field.value {
        Value::List(elements) => {
            lines.push(tone.line(format!("{indent}{name}:  ‹list of {}›", elements.len())));
            for (position, element) in elements.iter().enumerate() {
                add_tree(&format!("[{position}]"), element, depth + 1, lines);
            }
        }
        Value::Entity(inner) => {
            lines.push(tone.line(format!("{indent}{name}:  ‹entity{flag}›")));
            for (name, field) in &inner.properties.0 {
                add_tree(name, field, depth + 1, lines);
            }
        }
        value => {
            let type_name = value.type_of();
            let text = format!("{indent}{name}: {}  ‹{type_name}{flag}›", Literal(value));
            lines.push(tone.line(text));
            lines.extend(decompressed_line(field).map(|line| line.indented(indent.len() + 2)));
        }
    }
}

/// What a compressed blob holds, as text if it is that.
fn decompressed_line(field: &Field) -> Option<Line> {
    // The extra byte tells a blob that is cut short from one that just fits.
    let mut bytes = field.decompressed(SHOWN_DECOMPRESSED_BYTES as u64 + 1)?;
    let more = if bytes.len() > SHOWN_DECOMPRESSED_BYTES { " …" } else { "" };
    bytes.truncate(SHOWN_DECOMPRESSED_BYTES);

    let value = match std::str::from_utf8(&bytes) {
        Ok(text) => Value::text(text),
        // The cut has split the last character.
        Err(fault) if fault.error_len().is_none() && !more.is_empty() => {
            Value::text(String::from_utf8_lossy(&bytes[..fault.valid_up_to()]))
        }
        Err(_) => Value::Blob(bytes),
    };
    Some(Tone::Accent.line(format!("compressed with zlib, from {}{more}", Literal(&value))))
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;
    use crate::model::ZLIB_MEANING;

    fn shown(content: &[u8]) -> String {
        let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), Default::default());
        encoder.write_all(content).unwrap();
        let value = Value::Blob(encoder.finish().unwrap());
        let field = Field { value, indexed: false, meaning: ZLIB_MEANING };
        decompressed_line(&field).unwrap().text
    }

    #[test]
    fn a_compressed_blob_shows_the_start_of_what_it_holds() {
        assert_eq!(shown(b"teal"), "compressed with zlib, from 'teal'");
        assert!(shown(&[0x80, 0x02]).contains("from BLOB("));
        assert!(shown("語".repeat(100_000).as_bytes()).ends_with("語' …"));
    }
}
