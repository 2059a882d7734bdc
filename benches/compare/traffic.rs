//! Small commits, as an application makes them, and what must not slow them down.

use std::path::Path;

use dslens::bench::{MemoryStore, Saveable};
use serde_json::json;

use crate::books::{Book, Shelf, books};
use crate::sqlite::Sqlite;
use crate::table::Figure::{self, Bytes, Time};
use crate::table::{Table, median, race, timed};

const SEQUENCE: &str =
    "version = 1\n[[recipe]]\nkind = 'Book'\nname = 'place'\ntype = 'sequence'\nby = 'published'\n";

pub fn compare(table: &mut Table, folder: &Path, count: u64) {
    commits_in_memory(table, count);
    changes_beside_namespaces(table, folder, count / 10);
    imports_of_many_kinds(table, folder, count);
    changes_beside_a_sequence(table, folder, count);
}

fn changes_beside_namespaces(table: &mut Table, folder: &Path, books: u64) {
    let plain = Shelf::write(folder, books);
    plain.import();
    let spread = Shelf::write(folder, books);
    write_spread(&spread.folder, 2000, |n| (format!("test-{n}"), "Task".to_owned()));
    spread.run("import", &[Shelf::CSV, "spread.jsonl"]);

    let [ours, base] = race([&mut changing(&spread), &mut changing(&plain)]);
    table.row("One-entity change beside 2,000 namespaces", ours, ("beside none", base), 2.0);
}

fn imports_of_many_kinds(table: &mut Table, folder: &Path, entities: u64) {
    let kinds = entities / 10;
    let (time, size) = import_into_kinds(folder, entities, kinds);
    let (base_time, base_size) = import_into_kinds(folder, entities, 1);
    let work = format!("{entities} entities in {kinds} kinds");
    table.row(&format!("Import {work}"), time, ("in one", base_time), 3.0);
    table.row(&format!("File size of {work}"), size, ("in one", base_size), 3.0);
}

/// Returns the time of the import, and the size of the workspace.
fn import_into_kinds(folder: &Path, entities: u64, kinds: u64) -> (Figure, Figure) {
    let shelf = Shelf::write(folder, 0);
    write_spread(&shelf.folder, entities, |n| (String::new(), format!("Kind{}", n % kinds)));
    let time = shelf.run("import", &["spread.jsonl"]).time;
    (Time(time), Bytes(shelf.workspace().metadata().unwrap().len()))
}

fn changes_beside_a_sequence(table: &mut Table, folder: &Path, books: u64) {
    let [large, small] = [books * 10, books].map(|count| {
        let shelf = Shelf::write(folder, count);
        std::fs::write(shelf.folder.join("recipes.toml"), SEQUENCE).unwrap();
        shelf.import();
        shelf.run("recipes", &["--apply", "recipes.toml"]);
        shelf
    });
    let [ours, base] = race([&mut changing(&large), &mut changing(&small)]);
    table.row("One-entity change beside a sequence", ours, ("at a tenth", base), 1.5);
}

/// Adds one book with the command line. Without `--force`, only the first call would add it.
fn changing(shelf: &Shelf) -> impl FnMut() {
    let book = books(1).next().unwrap().csv();
    std::fs::write(shelf.folder.join("one.csv"), format!("{}\n{book}\n", Book::HEADER)).unwrap();
    || {
        shelf.run("import", &["one.csv", "--kind", "Book", "--force"]);
    }
}

/// Small entities, each in the namespace and kind that `place` gives for its number.
fn write_spread(folder: &Path, count: u64, place: impl Fn(u64) -> (String, String)) {
    let mut lines = String::new();
    for n in 1..=count {
        let (namespace, kind) = place(n);
        let entity = json!({
            "key": {"partitionId": {"namespaceId": namespace}, "path": [{"kind": kind, "id": n}]},
            "properties": {
                "n": {"integerValue": n * 7919 % 1000},
                "s": {"stringValue": format!("text {n}")},
            },
        });
        lines += &format!("{entity}\n");
    }
    std::fs::write(folder.join("spread.jsonl"), lines).unwrap();
}

fn saveable(id: u64, book: &Book) -> Saveable {
    let properties = json!({
        "title": {"stringValue": book.title}, "price": {"integerValue": book.price},
        "category": {"stringValue": book.category}, "status": {"stringValue": book.status},
        "language": {"stringValue": book.language}, "rating": {"integerValue": book.rating},
        "published": {"timestampValue": book.published.to_string()},
    });
    Saveable::new(&json!({"key": {"path": [{"kind": "Book", "id": id}]}, "properties": properties}))
        .unwrap()
}

/// Each adds `count` books, one to a commit, and they take turns a thousand at a time.
fn commits_in_memory(table: &mut Table, count: u64) {
    const TURN: u32 = 1000;
    let store = MemoryStore::default();
    let sqlite = Sqlite::create(Path::new(":memory:"), "INTEGER");
    sqlite.index_every_column();
    let all: Vec<_> =
        books(count).zip(1..).map(|(book, id)| (saveable(id, &book), id as i64, book)).collect();

    let mut ours = Vec::new();
    let mut theirs = Vec::new();
    for turn in all.chunks(TURN as usize) {
        let (time, ()) = timed(|| {
            for (entity, ..) in turn {
                store.commit(std::slice::from_ref(entity)).unwrap();
            }
        });
        ours.push(time / TURN);

        let (time, ()) = timed(|| {
            for (_, id, book) in turn {
                sqlite.insert(id, book);
            }
        });
        theirs.push(time / TURN);
    }
    let work = "One-entity commit in memory, with every index";
    table.row(work, median(ours), ("SQLite", median(theirs)), 2.0);
}
