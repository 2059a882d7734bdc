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
use super::kind::{Composite, PropertySlot, SlotTable};
use super::record::NameTable;
use super::rows::SetId;
use super::sequences::Numbering;
use super::{Kind, Result};
use crate::model::{KindStats, Name, Partition, PropertyStats, PropertyTable};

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
    inline_properties: Vec<PropertyRecord<'a>>,
}

#[derive(Serialize, Deserialize)]
struct PropertyRecord<'a> {
    name: Cow<'a, str>,
    slot: PropertySlot,
    stats: Option<Cow<'a, PropertyStats>>,
}

fn has_property_entries(kind: &Kind) -> bool {
    kind.slots.size() > MOST_INLINE_PROPERTIES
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
    if !has_property_entries(saved) {
        return write_whole(draft, kind);
    }
    if !has_property_entries(kind) {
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
    let mut inline_properties = Vec::new();
    if !has_property_entries(kind) {
        inline_properties.extend(kind.slots.keys().filter_map(|name| property_record(kind, name)));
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
        property_count: kind.slots.size(),
        inline_properties,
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
    let mut kinds: Vec<Kind> = Vec::new();
    let mut last_kind_key: Arc<[u8]> = Arc::default();
    let mut expected_properties = 0;
    entries.each(&[KINDS], &mut |entry| {
        if let Some(kind) = kinds.last_mut()
            && entry.key.starts_with(&last_kind_key)
        {
            add_property(kind, unpack(&entry.value)?);
            return Ok(());
        }
        let record: KindRecord<'_> = unpack(&entry.value)?;
        expected_properties = record.property_count.saturating_add(expected_properties);
        kinds.push(kind_from(record));
        last_kind_key = entry.key.clone();
        Ok(())
    })?;

    let found_properties: usize = kinds.iter().map(|kind| kind.slots.size()).sum();
    if found_properties != expected_properties {
        return Err(UNREADABLE_CATALOG);
    }
    Ok(kinds)
}

fn kind_from(record: KindRecord<'_>) -> Kind {
    let mut kind = Kind {
        partition: record.partition.into_owned(),
        name: record.name.into_owned(),
        stats: KindStats {
            entities: record.entity_count,
            bytes: record.entity_bytes,
            properties: PropertyTable::default(),
        },
        highest_id: record.highest_id,
        entities: record.entities,
        names: Arc::new(NameTable::new(record.names.into_owned())),
        slots: SlotTable::default(),
        last_column_rank: record.last_column_rank,
        omitted_values: record.omitted_values,
        composites: record.composites.into_owned(),
        sequences: record.sequences.into_owned(),
        entries_ceiling: record.entries_ceiling,
    };
    for property in record.inline_properties {
        add_property(&mut kind, property);
    }
    kind
}

fn add_property(kind: &mut Kind, record: PropertyRecord<'_>) {
    let name = record.name.into_owned();
    if let Some(stats) = record.stats {
        kind.stats.properties.insert(name.clone(), stats.into_owned());
    }
    kind.slots.insert_mut(name, record.slot);
}
