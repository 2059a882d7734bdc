//! Saving a store as a file, and a file that goes away under its store.

use std::fs;
#[cfg(unix)]
use std::path::Path;

use super::{all_entities, assert_sound, entity, save, write};
use crate::model::{Column, Entity, Index, Partition, Progress, Value};
use crate::store::{Store, StoreError};

fn book(id: i64) -> Entity {
    let title = Value::text(format!("title {id} {}", "x".repeat(200)));
    entity(id, vec![("title", title.into()), ("shelf", Value::Int(id % 7).into())])
}

fn shelf_and_title() -> Index {
    Index::new("K", [Column::asc("shelf"), Column::asc("title")])
}

/// Gives a store many blocks of entities, from two commits, with an index and two notes.
fn fill(store: &Store) {
    let filled = write(store, |writer| {
        writer.define(vec![shelf_and_title()], Vec::new())?;
        writer.set_note("first", &"one")?;
        writer.set_note("second", &"two")?;
        for id in 1..1000 {
            writer.put(&book(id))?;
        }
        Ok(())
    });
    filled.unwrap();
    save(store, &book(1000)).unwrap();
}

#[test]
fn any_store_is_saved_whole() {
    let folder = tempfile::tempdir().unwrap();
    let in_a_file = Store::create(&folder.path().join("w.redb")).unwrap();
    for store in [Store::in_memory(), Store::temporary().unwrap(), in_a_file] {
        fill(&store);
        let target = tempfile::NamedTempFile::new_in(&folder).unwrap();
        store.save_as(target.path(), &Progress::default()).unwrap();

        let saved = Store::open_checked(target.path()).unwrap();
        let original = store.snapshot().unwrap();
        let copy = saved.snapshot().unwrap();
        assert_eq!(copy.commit_number(), original.commit_number());
        assert_eq!(copy.commit_time(), original.commit_time());
        assert_eq!(all_entities(&copy), all_entities(&original));
        for key in [book(1).key, book(1000).key] {
            assert_eq!(copy.stamped(&key).unwrap(), original.stamped(&key).unwrap());
        }
        let kind = copy.kind(&Partition::default(), "K").unwrap();
        assert_eq!(copy.indexes(), [shelf_and_title()]);
        assert_eq!(kind.index_load(&shelf_and_title()).unwrap().entries, 1000);
        assert_eq!(copy.note::<String>("first").unwrap(), "one");
        assert_eq!(copy.note::<String>("second").unwrap(), "two");

        save(&saved, &book(1001)).unwrap();
        assert_sound(&saved);
    }
}

#[test]
fn saving_refuses_a_file_that_has_content() {
    let target = tempfile::NamedTempFile::new().unwrap();
    fs::write(&target, "someone's work").unwrap();
    let refusal = Store::in_memory().save_as(target.path(), &Progress::default());
    assert!(matches!(refusal, Err(StoreError::Open { .. })));
    assert_eq!(fs::read_to_string(&target).unwrap(), "someone's work");
}

#[cfg(unix)]
#[test]
fn no_commit_is_acknowledged_once_the_file_has_gone() {
    let displacements: [fn(&Path); 3] = [
        |path| fs::remove_file(path).unwrap(),
        |path| fs::rename(path, path.with_extension("old")).unwrap(),
        |path| {
            fs::remove_file(path).unwrap();
            Store::create(path).unwrap();
        },
    ];
    for displace in displacements {
        for is_kept_open in [false, true] {
            let folder = tempfile::tempdir().unwrap();
            let path = folder.path().join("w.redb");
            let store = Store::create(&path).unwrap();
            if is_kept_open {
                store.keep_open().unwrap();
            }
            save(&store, &book(1)).unwrap();

            displace(&path);
            let left_there = fs::read(&path).ok();
            assert!(matches!(save(&store, &book(2)), Err(StoreError::Displaced { .. })));
            assert!(fs::read(&path).ok() == left_there);
            assert_eq!(all_entities(&store.snapshot().unwrap()), [book(1)]);
        }
    }
}

#[cfg(unix)]
#[test]
fn a_file_that_moves_during_a_change_fails_it_and_works_again_once_it_is_back() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("w.redb");
    let elsewhere = folder.path().join("elsewhere.redb");
    let store = Store::create(&path).unwrap();
    let outcome = write(&store, |writer| {
        fs::rename(&path, &elsewhere).unwrap();
        writer.put(&book(1))
    });
    assert!(matches!(outcome, Err(StoreError::Displaced { .. })));

    fs::rename(&elsewhere, &path).unwrap();
    save(&store, &book(2)).unwrap();
}

#[cfg(unix)]
#[test]
fn a_backup_that_is_copied_over_an_open_file_takes_no_commit() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("w.redb");
    let store = Store::create(&path).unwrap();
    save(&store, &book(1)).unwrap();
    let backup = fs::read(&path).unwrap();
    store.keep_open().unwrap();
    for id in 2..20 {
        save(&store, &book(id)).unwrap();
    }

    fs::write(&path, backup).unwrap();
    let outcome = save(&store, &book(20));
    assert!(matches!(outcome, Err(StoreError::Displaced { .. })), "{outcome:?}");
    drop(store);
    let restored = Store::open_checked(&path).unwrap();
    assert_eq!(all_entities(&restored.snapshot().unwrap()), [book(1)]);
}
