//! The same books in SQLite, set up as someone who cares about speed would.

use std::path::Path;

use rusqlite::types::Value;
use rusqlite::{Connection, params};

pub const COLUMNS: [&str; 7] =
    ["title", "price", "category", "status", "language", "rating", "published"];

pub struct Sqlite(Connection);

impl Sqlite {
    /// Loads in one transaction, and indexes afterwards.
    pub fn load(csv: &Path, file: &Path) -> Self {
        let sqlite = Self(Connection::open(file).unwrap());
        sqlite.execute(
            "PRAGMA cache_size = -196608; PRAGMA case_sensitive_like = ON; BEGIN;
             CREATE TABLE Book (id INTEGER PRIMARY KEY, title TEXT, price INTEGER, category TEXT,
                                status TEXT, language TEXT, rating INTEGER, published INTEGER)",
        );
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
        for column in COLUMNS {
            sqlite.execute(&format!("CREATE INDEX by_{column} ON Book ({column})"));
        }
        sqlite.execute("ANALYZE; COMMIT");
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
