//! Names, kinds and namespaces that come and go must leave nothing behind.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use redb::{ReadableDatabase, ReadableTableMetadata};

use super::{all_entities, assert_sound, delete, entity, save, write};
use crate::model::{Embedded, Entity, Field, Partition, Properties, Value};
use crate::store::rows::SetId;
use crate::store::{Kind, Store, StoreError};

/// Properties such as `{user7: 1, user8: 1}`.
fn votes(users: Range<u32>) -> Properties {
    Properties(users.map(|user| (format!("user{user}").into(), Value::Int(1).into())).collect())
}

fn map(users: Range<u32>) -> Field {
    Value::Entity(Box::new(Embedded { key: None, properties: votes(users) })).into()
}

fn indexed_poll(id: i64, users: Range<u32>) -> Entity {
    entity(id, vec![("votes", map(users))])
}

fn unindexed_poll(id: i64, users: Range<u32>) -> Entity {
    entity(id, vec![("votes", Field { indexed: false, ..map(users) })])
}

fn flat_poll(id: i64, users: Range<u32>) -> Entity {
    Entity { properties: votes(users), ..entity(id, Vec::new()) }
}

fn only_kind(store: &Store) -> Kind {
    store.snapshot().unwrap().kind(&Partition::default(), "K").unwrap().clone()
}

/// The number of entries in a workspace file.
fn entries_in(path: &Path) -> u64 {
    let mut builder = redb::Database::builder();
    builder.set_concurrency_mode(redb::ConcurrencyMode::MultiWriter);
    let database = builder.open_read_only(path).unwrap();
    let table = redb::TableDefinition::<&[u8], &[u8]>::new("entries");
    database.begin_read().unwrap().open_table(table).unwrap().len().unwrap()
}

#[test]
fn a_file_keeps_only_the_names_that_entities_have_now() {
    for poll in [indexed_poll, unindexed_poll, flat_poll] {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("w.redb");
        let store = Store::create(&path).unwrap();
        let mut entry_counts = Vec::new();
        for turn in 0..10 {
            save(&store, &poll(i64::from(turn % 2) + 1, turn * 150..turn * 150 + 150)).unwrap();
            entry_counts.push(entries_in(&path));
        }
        assert!(entry_counts[9] <= entry_counts[1] + 2, "{entry_counts:?}");

        let reopened = Store::open(&path).unwrap();
        let expected = [poll(1, 1200..1350), poll(2, 1350..1500)];
        assert_eq!(all_entities(&reopened.snapshot().unwrap()), expected);
        assert_eq!(only_kind(&reopened).stats.properties.len(), 300);
        assert_sound(&reopened);

        // The kind goes back to being one entry, with a block of entities and one index at most.
        delete(&store, &expected[0].key);
        save(&store, &poll(2, 0..1)).unwrap();
        assert!(entries_in(&path) <= 5);
        assert_eq!(only_kind(&Store::open(&path).unwrap()).columns().count(), 1);
    }
}

#[test]
fn the_limit_on_properties_counts_only_those_that_are_there() {
    let store = Store::in_memory();
    for id in 0..5 {
        save(&store, &indexed_poll(i64::from(id) + 1, id * 10_000..id * 10_000 + 10_000)).unwrap();
    }
    let one_too_many = indexed_poll(6, 50_000..50_001);
    assert!(matches!(save(&store, &one_too_many), Err(StoreError::Entity { .. })));
    save(&store, &indexed_poll(1, 60_000..60_100)).unwrap();
    save(&store, &one_too_many).unwrap();
}

#[test]
fn snapshots_share_the_statistics_that_a_commit_leaves_alone() {
    let store = Store::in_memory();
    save(&store, &indexed_poll(1, 0..2000)).unwrap();
    let before = only_kind(&store);
    save(&store, &indexed_poll(2, 5000..5001)).unwrap();
    let after = only_kind(&store);
    for (path, stats) in &before.stats.properties {
        assert!(std::ptr::eq(stats, after.stats.properties.get(path).unwrap()), "{path}");
    }
    assert!(store.snapshot().unwrap().unshared_bytes() < 2000);
}

#[test]
fn a_kind_and_its_namespace_go_with_their_last_entity() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("w.redb");
    let store = Store::create(&path).unwrap();
    let entries_when_empty = entries_in(&path);
    for turn in 0..3 {
        let mut poll = indexed_poll(1, 0..turn * 200);
        poll.key.partition = Partition::of_namespace(&format!("test-{turn}"));
        save(&store, &poll).unwrap();
        delete(&store, &poll.key);
        assert_eq!(entries_in(&path), entries_when_empty);
    }
    assert_eq!(write(&store, |writer| Ok(writer.catalog.kinds().count())).unwrap(), 0);
}

#[test]
fn columns_keep_their_order_and_last_as_long_as_an_entity_has_them() {
    let store = Store::in_memory();
    let empty_list = Field::from(Value::list([]));
    let second = entity(2, vec![("z", Value::Null.into()), ("tags", empty_list)]);
    save(&store, &second).unwrap();
    save(&store, &entity(1, vec![("a", map(0..1)), ("z", Value::Null.into())])).unwrap();
    write(&store, |writer| writer.rebuild()).unwrap();
    assert_eq!(only_kind(&store).columns().collect::<Vec<_>>(), ["z", "tags", "a"]);

    delete(&store, &second.key);
    assert_eq!(only_kind(&store).columns().collect::<Vec<_>>(), ["z", "a"]);
}

/// The same names are indexed in some entities and not in others, and crowd the kind now and then.
#[test]
fn values_without_statistics_never_spoil_those_of_an_index() {
    let mut rng = fastrand::Rng::with_seed(3);
    let store = Store::in_memory();
    let mut polls = BTreeMap::new();
    let mut crowded_turns = 0;
    for _ in 0..60 {
        let id = rng.i64(1..5);
        let first = rng.u32(..1200);
        let poll = match rng.u8(..3) {
            0 => indexed_poll(id, first..first + 100),
            _ => unindexed_poll(id, first..first + rng.u32(..900)),
        };
        save(&store, &poll).unwrap();
        polls.insert(id, poll);

        let kind = only_kind(&store);
        let counted: u64 = kind.stats.properties.values().map(|stats| stats.entities).sum();
        let mut values = 0;
        for poll in polls.values() {
            poll.properties.visit_leaves(&mut |_| values += 1);
        }
        assert_eq!(counted + kind.omitted_values, values);
        if kind.omitted_values > 0 {
            crowded_turns += 1;
        }
        assert_sound(&store);
    }
    assert!((5..55).contains(&crowded_turns), "{crowded_turns}");
}

#[test]
fn set_ids_do_not_run_out_after_four_billion_names() {
    let store = Store::temporary().unwrap();
    let skip_ahead = write(&store, |writer| {
        writer.catalog.head.last_set = SetId(u64::from(u32::MAX) - 3);
        Ok(())
    });
    skip_ahead.unwrap();
    let polls = [indexed_poll(1, 0..6), indexed_poll(2, 3..9)];
    for poll in &polls {
        save(&store, poll).unwrap();
    }
    assert_eq!(all_entities(&store.snapshot().unwrap()), polls);
    assert_sound(&store);
}
