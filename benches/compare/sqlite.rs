//! The same books in SQLite, set up as someone who cares about speed would.

use std::io::Write;
use std::path::Path;

use rusqlite::types::Value;
use rusqlite::{Connection, ToSql, params};

use crate::books::Book;

pub const COLUMNS: [&str; 7] =
    ["title", "price", "category", "status", "language", "rating", "published"];

const FIELDS: &str = "title TEXT, price INTEGER, category TEXT, status TEXT, language TEXT, rating INTEGER, published INTEGER";

pub struct Sqlite(Connection);

impl Sqlite {
    /// `key` is the type of its primary key, which is all that a row is stored under.
    pub fn create(file: &Path, key: &str) -> Self {
        let sqlite = Self(Connection::open(file).unwrap());
        let options = if key == "INTEGER" { "" } else { "WITHOUT ROWID" };
        sqlite.execute(&format!(
            "PRAGMA cache_size = -196608; PRAGMA case_sensitive_like = ON;
             CREATE TABLE Book (id {key} PRIMARY KEY, {FIELDS}) {options}"
        ));
        sqlite
    }

    pub fn insert(&self, id: impl ToSql, book: &Book) {
        let Book { title, price, category, status, language, rating, published } = book;
        let mut insert =
            self.0.prepare_cached("INSERT INTO Book VALUES (?, ?, ?, ?, ?, ?, ?, ?)").unwrap();
        insert
            .execute(params![
                id,
                title,
                price,
                category,
                status,
                language,
                rating,
                published.as_microsecond()
            ])
            .unwrap();
    }

    pub fn index_every_column(&self) {
        for column in COLUMNS {
            self.execute(&format!("CREATE INDEX by_{column} ON Book ({column})"));
        }
        self.execute("ANALYZE");
    }

    /// The bytes that `dslens export` writes.
    pub fn export(&self, out: &mut impl Write) {
        let properties = COLUMNS.map(|name| match name {
            "price" | "rating" => format!("'{name}', json_object('integerValue', CAST({name} AS TEXT))"),
            "published" => format!("'{name}', json_object('timestampValue', strftime('%FT%TZ', {name} / 1000000, 'unixepoch'))"),
            _ => format!("'{name}', json_object('stringValue', {name})"),
        });
        let key =
            "json_object('path', json_array(json_object('kind', 'Book', 'id', CAST(id AS TEXT))))";
        let sql = format!(
            "SELECT json_object('key', {key}, 'properties', json_object({})) FROM Book",
            properties.join(", ")
        );
        let mut statement = self.0.prepare(&sql).unwrap();
        let mut rows = statement.query([]).unwrap();
        while let Some(row) = rows.next().unwrap() {
            out.write_all(row.get_ref(0).unwrap().as_bytes().unwrap()).unwrap();
            out.write_all(b"\n").unwrap();
        }
    }

    /// Loads in one transaction, and indexes afterwards.
    pub fn load(csv: &Path, file: &Path) -> Self {
        let sqlite = Self::create(file, "INTEGER");
        sqlite.execute("BEGIN");
        let mut insert =
            sqlite.0.prepare("INSERT INTO Book VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)").unwrap();
        let (mut reader, mut row) =
            (csv::Reader::from_path(csv).unwrap(), csv::StringRecord::new());
        while reader.read_record(&mut row).unwrap() {
            let number = |at: usize| row[at].parse::<i64>().unwrap();
            let published = row[6].parse::<jiff::Timestamp>().unwrap().as_microsecond();
            insert
                .execute(params![
                    &row[0],
                    number(1),
                    &row[2],
                    &row[3],
                    &row[4],
                    number(5),
                    published
                ])
                .unwrap();
        }
        drop(insert);
        sqlite.index_every_column();
        sqlite.execute("COMMIT");
        sqlite
    }

    pub fn execute(&self, sql: &str) {
        self.0.execute_batch(sql).unwrap();
    }

    /// Prepares the statement each time, as dslens parses and plans each time.
    pub fn rows(&self, sql: &str) -> Vec<Vec<Value>> {
        let mut statement = self.0.prepare(sql).unwrap();
        let width = statement.column_count();
        let rows = statement.query_map([], |row| (0..width).map(|at| row.get(at)).collect());
        rows.unwrap().map(Result::unwrap).collect()
    }
}
