//! How a kind is kept in a file.
//!
//! A usual kind is one entry, which is quick to read and to write. A kind with many properties,
//! such as one with a map whose keys are user ids, has an entry for each of them after its own. A
//! commit then writes only the properties that it changes.
//!
//! The records here are stored by position, so a change to their fields is a change of format.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::catalog::{pack, unpack};
use super::entries::{Entries, EntriesMut, KINDS};
use super::error::UNREADABLE_CATALOG;
use super::kind::{Composite, PropertySlot};
use super::record::NameTable;
use super::rows::SetId;
use super::sequences::Numbering;
use super::{Kind, Result};
use crate::model::{KindStats, Name, Partition, PropertyStats};

/// A kind with more properties than this has an entry for each.
const MOST_INLINE_PROPERTIES: usize = 200;

#[derive(Serialize, Deserialize)]
struct KindRecord<'a> {
    partition: Cow<'a, Partition>,
    name: Cow<'a, str>,
    entity_count: u64,
    entity_bytes: u64,
    highest_id: i64,
    entities: SetId,
    names: Cow<'a, [Name]>,
    last_column_rank: u64,
    omitted_values: u64,
    composites: Cow<'a, [Composite]>,
    sequences: Cow<'a, BTreeMap<String, Numbering>>,
    entries_ceiling: u64,
    /// The number of properties, here or in entries of their own, so that a lost one is noticed.
    property_count: usize,
    /// This is stored empty if the properties have entries of their own.
    properties: Vec<PropertyRecord<'a>>,
}

#[derive(Serialize, Deserialize)]
struct PropertyRecord<'a> {
    name: Cow<'a, str>,
    slot: PropertySlot,
    stats: Option<Cow<'a, PropertyStats>>,
}

fn has_property_entries(kind: &Kind) -> bool {
    kind.slots.len() > MOST_INLINE_PROPERTIES
}

fn kind_key(kind: &Kind) -> Vec<u8> {
    kind.entities.key(KINDS, &[])
}

/// A property's key starts with its kind's, and is longer even if the name is empty.
fn property_key(kind: &Kind, name: &str) -> Vec<u8> {
    kind.entities.key(KINDS, &[b".", name.as_bytes()].concat())
}

/// Writes a kind that has no entries yet.
pub fn write_whole(draft: &dyn EntriesMut, kind: &Kind) -> Result<()> {
    write_kind_record(draft, kind)?;
    if has_property_entries(kind) {
        for name in kind.slots.keys() {
            write_property(draft, kind, name)?;
        }
    }
    Ok(())
}

/// Writes `kind` over `saved`. Of its properties, only those in `changed` may differ.
pub fn write_changes(
    draft: &dyn EntriesMut,
    saved: &Kind,
    kind: &Kind,
    changed: &[String],
) -> Result<()> {
    // A kind that was one entry has no entries for its unchanged properties to keep.
    if !has_property_entries(saved) {
        return write_whole(draft, kind);
    }
    if !has_property_entries(kind) {
        // The kind has shrunk back into one entry, so its properties' own entries must go.
        remove(draft, saved)?;
        return write_whole(draft, kind);
    }

    write_kind_record(draft, kind)?;
    for name in changed {
        write_property(draft, kind, name)?;
    }
    Ok(())
}

pub fn remove(draft: &dyn EntriesMut, kind: &Kind) -> Result<()> {
    draft.remove_all(&kind_key(kind))
}

fn write_kind_record(draft: &dyn EntriesMut, kind: &Kind) -> Result<()> {
    let mut properties = Vec::new();
    if !has_property_entries(kind) {
        properties.extend(kind.slots.keys().filter_map(|name| property_record(kind, name)));
    }
    let record = KindRecord {
        partition: Cow::Borrowed(&kind.partition),
        name: Cow::Borrowed(&kind.name),
        entity_count: kind.stats.entities,
        entity_bytes: kind.stats.bytes,
        highest_id: kind.highest_id,
        entities: kind.entities,
        names: Cow::Borrowed(kind.names.as_slice()),
        last_column_rank: kind.last_column_rank,
        omitted_values: kind.omitted_values,
        composites: Cow::Borrowed(&kind.composites),
        sequences: Cow::Borrowed(&kind.sequences),
        entries_ceiling: kind.entries_ceiling,
        property_count: kind.slots.len(),
        properties,
    };
    draft.put(&kind_key(kind), &[&pack(&record)?])
}

/// Writes a property's own entry, or removes it if the kind no longer has the property.
fn write_property(draft: &dyn EntriesMut, kind: &Kind, name: &str) -> Result<()> {
    let key = property_key(kind, name);
    match property_record(kind, name) {
        Some(record) => draft.put(&key, &[&pack(&record)?]),
        None => draft.remove(&key),
    }
}

fn property_record<'a>(kind: &'a Kind, name: &'a str) -> Option<PropertyRecord<'a>> {
    Some(PropertyRecord {
        name: Cow::Borrowed(name),
        slot: *kind.slots.get(name)?,
        stats: kind.stats.properties.get(name).map(Cow::Borrowed),
    })
}

pub fn read_all(entries: &dyn Entries) -> Result<Vec<Kind>> {
    let mut kinds = Vec::new();
    // This is the kind whose properties' entries may still follow.
    let mut current: Option<KindRecord<'_>> = None;
    let mut current_key: Arc<[u8]> = Arc::default();
    entries.each(&[KINDS], &mut |entry| {
        if let Some(record) = &mut current
            && entry.key.starts_with(&current_key)
        {
            record.properties.push(unpack(&entry.value)?);
            return Ok(());
        }
        if let Some(complete) = current.replace(unpack(&entry.value)?) {
            kinds.push(kind_from(complete)?);
        }
        current_key = entry.key.clone();
        Ok(())
    })?;
    if let Some(last) = current {
        kinds.push(kind_from(last)?);
    }
    Ok(kinds)
}

/// Makes a kind of a record that has been given all its properties.
fn kind_from(record: KindRecord<'_>) -> Result<Kind> {
    if record.properties.len() != record.property_count {
        return Err(UNREADABLE_CATALOG);
    }
    let mut slots = Vec::with_capacity(record.property_count);
    let mut statistics = Vec::with_capacity(record.property_count);
    for property in record.properties {
        let name = property.name.into_owned();
        if let Some(stats) = property.stats {
            statistics.push((name.clone(), stats.into_owned()));
        }
        slots.push((name, property.slot));
    }

    Ok(Kind {
        partition: record.partition.into_owned(),
        name: record.name.into_owned(),
        stats: KindStats {
            entities: record.entity_count,
            bytes: record.entity_bytes,
            properties: statistics.into_iter().collect(),
        },
        highest_id: record.highest_id,
        entities: record.entities,
        names: Arc::new(NameTable::new(record.names.into_owned())),
        slots: slots.into_iter().collect(),
        last_column_rank: record.last_column_rank,
        omitted_values: record.omitted_values,
        composites: record.composites.into_owned(),
        sequences: record.sequences.into_owned(),
        entries_ceiling: record.entries_ceiling,
    })
}
