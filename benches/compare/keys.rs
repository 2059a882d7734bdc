//! Merge joins over the keys that applications really have: names, and children of other entities.

use std::fs::File;
use std::hint::black_box;
use std::io::{BufWriter, Write};
use std::path::Path;

use dslens::Workspace;
use fastrand::Rng;

use crate::binary;
use crate::books::{Book, Shelf, books};
use crate::queries::{FOUR_EQUALITIES, TWO_EQUALITIES, answer, asking};
use crate::sqlite::Sqlite;
use crate::table::{Table, race};

/// A book's parent, if it has one, and its own id or name, from its number.
type Naming = fn(&mut Rng, u64) -> (Option<u64>, String);

const NAMINGS: [(&str, Naming); 3] = [
    ("names in order", |_, number| (None, format!("book-{number:07}"))),
    ("random names", |rng, _| (None, (0..20).map(|_| rng.alphanumeric()).collect())),
    ("ancestors", |rng, number| (Some(rng.u64(1..50_000)), number.to_string())),
];

pub fn compare(table: &mut Table, parent: &Path, count: u64) {
    for (keys, naming) in NAMINGS {
        let folder = tempfile::tempdir_in(parent).unwrap();
        let sqlite = fill(folder.path(), count, naming);
        let workspace = Workspace::open(folder.path().join(Shelf::DB)).unwrap();
        for (work, gql) in [("four", FOUR_EQUALITIES), ("two common", TWO_EQUALITIES)] {
            assert!(answer(&workspace, gql) == sqlite.rows(gql), "the counts differ: {gql}");
            let [ours, theirs] =
                race([&mut asking(&workspace, gql), &mut || drop(black_box(sqlite.rows(gql)))]);
            table.row(
                &format!("Count {work} equalities, with {keys}"),
                ours,
                ("SQLite", theirs),
                0.25,
            );
        }
    }
}

fn fill(folder: &Path, count: u64, naming: Naming) -> Sqlite {
    let sqlite = Sqlite::create(&folder.join("books.sqlite"), "TEXT");
    let mut csv = BufWriter::new(File::create(folder.join(Shelf::CSV)).unwrap());
    writeln!(csv, "__key__,{}", Book::HEADER).unwrap();
    sqlite.execute("BEGIN");
    let mut rng = Rng::with_seed(1);
    for (book, number) in books(count).zip(1..) {
        let (key, text) = match naming(&mut rng, number) {
            (Some(author), id) => {
                (format!("\"KEY(Author, {author}, Book, {id})\""), format!("{author}/{id}"))
            }
            (None, name) => (name.clone(), name),
        };
        writeln!(csv, "{key},{}", book.csv()).unwrap();
        sqlite.insert(text, &book);
    }
    sqlite.index_every_column();
    sqlite.execute("COMMIT");
    csv.flush().unwrap();
    binary::run(folder, &["import", Shelf::CSV, "--db", Shelf::DB]);
    sqlite
}
