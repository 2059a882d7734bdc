//! The rows that set dslens against SQLite. Each query's answers are compared before it is timed.

use std::hint::black_box;
use std::path::Path;

use dslens::{Request, Workspace};
use rusqlite::types::Value;
use serde_json::Value as Json;

use crate::books::{self, Shelf};
use crate::sqlite::{COLUMNS, Sqlite};
use crate::table::Figure::{Bytes, Time};
use crate::table::{Table, race, timed};

pub const FOUR_EQUALITIES: &str = "SELECT COUNT(*) FROM Book WHERE category = 'category02' AND status = 'published' AND language = 'en' AND rating = 5";
pub const TWO_EQUALITIES: &str =
    "SELECT COUNT(*) FROM Book WHERE status = 'published' AND language = 'en'";
pub const RANGE_PAGE: &str = "SELECT * FROM Book WHERE price >= 5000 ORDER BY price LIMIT 50";
const COMPOSITE_PAGE: &str =
    "SELECT * FROM Book WHERE category = 'category02' ORDER BY published DESC LIMIT 50";

/// A REST value as SQLite holds it.
fn cell(value: &Json) -> Value {
    let text = |name: &str| value[name].as_str();
    let micros = |time: &str| time.parse::<jiff::Timestamp>().unwrap().as_microsecond();
    match text("integerValue").map(|n| n.parse().unwrap()).or(text("timestampValue").map(micros)) {
        Some(number) => Value::Integer(number),
        None => Value::Text(text("stringValue").unwrap().to_owned()),
    }
}

/// A REST entity as a row of SQLite's table.
pub fn row(entity: &Json) -> Vec<Value> {
    let id = entity["key"]["path"][0]["id"].as_str().unwrap().parse().unwrap();
    let cells = COLUMNS.map(|name| cell(&entity["properties"][name]));
    [Value::Integer(id)].into_iter().chain(cells).collect()
}

pub fn answer(workspace: &Workspace, gql: &str) -> Vec<Vec<Value>> {
    let report = workspace.run(&Request::new(gql)).unwrap().to_json();
    let rows: Vec<_> = match report["aggregates"].as_object().unwrap().values().next() {
        Some(count) => vec![vec![cell(count)]],
        None => report["results"].as_array().unwrap().iter().map(row).collect(),
    };
    assert!(!rows.is_empty(), "{gql} finds nothing: {}", report["diagnostics"]);
    rows
}

pub fn asking(workspace: &Workspace, gql: &str) -> impl FnMut() {
    move || drop(black_box(workspace.run(&Request::new(gql)).unwrap()))
}

struct Contest<'a> {
    table: &'a mut Table,
    shelf: &'a Shelf,
    sqlite: Sqlite,
}

impl Contest<'_> {
    fn query(&mut self, work: &str, gql: &str, (name, sql): (&str, &str), most: f64) {
        let workspace = Workspace::open(self.shelf.workspace()).unwrap();
        assert!(answer(&workspace, gql) == self.sqlite.rows(sql), "the rows differ: {gql}");
        let [ours, theirs] =
            race([&mut asking(&workspace, gql), &mut || drop(black_box(self.sqlite.rows(sql)))]);
        self.table.row(work, ours, (name, theirs), most);
    }

    fn page(&mut self, work: &str, gql: &str, small: &Shelf) {
        self.query(work, gql, ("SQLite", gql), 1.0);
        let [large, little] =
            [self.shelf, small].map(|it| Workspace::open(it.workspace()).unwrap());
        let [ours, base] = race([&mut asking(&large, gql), &mut asking(&little, gql)]);
        self.table.row(work, ours, (&format!("at {} books", small.count), base), 2.0);
    }
}

pub fn compare(table: &mut Table, folder: &Path, shelf: &Shelf) {
    let file = folder.join("books.sqlite");
    let (load, sqlite) = timed(|| Sqlite::load(&shelf.folder.join(Shelf::CSV), &file));
    let size = |path: &Path| Bytes(path.metadata().unwrap().len());
    table.row(
        "Import CSV with all built-in indexes",
        Time(shelf.import().time),
        ("SQLite", Time(load)),
        0.6,
    );
    table.row("File size after import", size(&shelf.workspace()), ("SQLite", size(&file)), 1.2);

    let (written, ()) = timed(|| sqlite.export(&mut std::io::sink()));
    let (mut theirs, ours) = (Vec::new(), Shelf::write(folder, 100));
    Sqlite::load(&ours.folder.join(Shelf::CSV), Path::new(":memory:")).export(&mut theirs);
    ours.import();
    assert!(ours.output("export") == theirs, "the exports differ");
    table.row(
        "Export as REST JSON",
        Time(shelf.run("export", &[]).time),
        ("SQLite", Time(written)),
        1.0,
    );

    let mut contest = Contest { table, shelf, sqlite };
    contest.query("Count four equalities", FOUR_EQUALITIES, ("SQLite", FOUR_EQUALITIES), 0.5);
    contest.query("Count two common equalities", TWO_EQUALITIES, ("SQLite", TWO_EQUALITIES), 0.5);

    let small = Shelf::write(folder, 10_000);
    small.import();
    small.build_composite();
    shelf.build_composite();
    contest
        .sqlite
        .execute("CREATE INDEX newest ON Book (category, published DESC); ANALYZE newest");
    contest.page("First 50 rows of a range", RANGE_PAGE, &small);
    contest.page("First 50 rows of a composite index", COMPOSITE_PAGE, &small);

    let (fts, ()) = timed(|| {
        contest.sqlite.execute(
            "CREATE VIRTUAL TABLE Titles USING fts5(title, content = Book, content_rowid = id,
                                                    tokenize = 'trigram case_sensitive 1');
             INSERT INTO Titles (Titles) VALUES ('rebuild')",
        );
    });
    contest.table.row(
        "Build bigrams of the title",
        Time(shelf.derive_grams(2).time),
        ("FTS5", Time(fts)),
        0.3,
    );

    // The middle of a word, so that no prefix or word index could find it.
    let word = books::vocabulary().into_iter().find(|word| word.len() == 7).unwrap();
    let part = &word[1..6];
    let like = format!("SELECT * FROM Book WHERE title LIKE '%{part}%'");
    let matching = format!(
        "SELECT Book.* FROM Titles JOIN Book ON id = Titles.rowid WHERE Titles MATCH '\"{part}\"'"
    );
    let found = contest.sqlite.rows(&matching).len();
    let work = |grams: &str| format!("All {found} matches of `%{part}%` by {grams}");
    contest.query(&work("bigrams"), &like, ("LIKE scan", &like), 0.3);
    shelf.derive_grams(3);
    contest.query(&work("trigrams"), &like, ("FTS5", &matching), 1.0);
}
