//! Small commits, as an application makes them, and what must not slow them down.

use std::path::Path;

use dslens::bench::{MemoryStore, Saveable};
use serde_json::json;

use crate::binary;
use crate::books::{Book, Shelf, books};
use crate::sqlite::Sqlite;
use crate::table::Figure::{Bytes, Time};
use crate::table::{Table, median, race, timed};

const SEQUENCE: &str =
    "version = 1\n[[recipe]]\nkind = 'Book'\nname = 'place'\ntype = 'sequence'\nby = 'published'\n";

pub fn compare(table: &mut Table, folder: &Path, count: u64) {
    commits_in_memory(table, count);

    let [plain, spread] = [(); 2].map(|()| Shelf::write(folder, count / 10));
    write_spread(&spread.folder, 2000, |n| (format!("test-{n}"), "Task".to_owned()));
    plain.import();
    spread.run("import", &[Shelf::CSV, "spread.jsonl"]);
    let [ours, base] = race([&mut changing(&spread), &mut changing(&plain)]);
    table.row("One-entity change beside 2,000 namespaces", ours, ("beside none", base), 2.0);

    let [many, one] = [count / 10, 1].map(|kinds| {
        let shelf = Shelf::write(folder, 0);
        write_spread(&shelf.folder, count, |n| (String::new(), format!("Kind{}", n % kinds)));
        (shelf.run("import", &["spread.jsonl"]).time, shelf.workspace().metadata().unwrap().len())
    });
    let work = format!("{count} entities in {} kinds", count / 10);
    table.row(&format!("Import {work}"), Time(many.0), ("in one", Time(one.0)), 3.0);
    table.row(&format!("File size of {work}"), Bytes(many.1), ("in one", Bytes(one.1)), 3.0);

    let [large, small] = [count * 10, count].map(|count| {
        let shelf = Shelf::write(folder, count);
        std::fs::write(shelf.folder.join("recipes.toml"), SEQUENCE).unwrap();
        shelf.import();
        shelf.run("recipes", &["--apply", "recipes.toml"]);
        shelf
    });
    let [ours, base] = race([&mut changing(&large), &mut changing(&small)]);
    table.row("One-entity change beside a sequence", ours, ("at a tenth", base), 1.5);
}

/// Adds one book with the command line.
fn changing(shelf: &Shelf) -> impl FnMut() {
    let book = books(1).next().unwrap().csv();
    std::fs::write(shelf.folder.join("one.csv"), format!("{}\n{book}\n", Book::HEADER)).unwrap();
    || {
        binary::run(&shelf.folder, &["import", "one.csv", "--kind", "Book", "--db", Shelf::DB]);
    }
}

/// Small entities, each in the namespace and kind that `place` gives for its number.
fn write_spread(folder: &Path, count: u64, place: impl Fn(u64) -> (String, String)) {
    let entity = |n: u64| {
        let (namespace, kind) = place(n);
        let key =
            json!({"partitionId": {"namespaceId": namespace}, "path": [{"kind": kind, "id": n}]});
        let properties = json!({"n": {"integerValue": n * 7919 % 1000}, "s": {"stringValue": format!("text {n}")}});
        format!("{}\n", json!({"key": key, "properties": properties}))
    };
    std::fs::write(folder.join("spread.jsonl"), (1..=count).map(entity).collect::<String>())
        .unwrap();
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
    let (store, sqlite) =
        (MemoryStore::default(), Sqlite::create(Path::new(":memory:"), "INTEGER"));
    sqlite.index_every_column();
    let all: Vec<_> =
        books(count).zip(1..).map(|(book, id)| (saveable(id, &book), id as i64, book)).collect();
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for turn in all.chunks(TURN as usize) {
        ours.push(
            timed(|| turn.iter().for_each(|it| store.commit(std::slice::from_ref(&it.0)).unwrap()))
                .0
                / TURN,
        );
        theirs
            .push(timed(|| turn.iter().for_each(|(_, id, book)| sqlite.insert(id, book))).0 / TURN);
    }
    table.row(
        "One-entity commit in memory, with every index",
        median(ours),
        ("SQLite", median(theirs)),
        2.0,
    );
}
