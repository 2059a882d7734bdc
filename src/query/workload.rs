//! An application's queries, with their traffic.

use super::Written;

#[derive(Clone, Debug)]
pub struct Statement {
    pub file: String,
    /// From 1, or 0 if there is no file.
    pub line: u64,
    /// Its text starts at the start of its line, so that columns are the file's.
    pub written: Written,
    /// The comment on the line before.
    pub title: Option<String>,
    /// How often it runs, relative to the others.
    pub weight: f64,
}

impl Statement {
    /// One that has no line in a file.
    pub fn new(origin: &str, written: Written) -> Self {
        Self { file: origin.to_owned(), line: 0, written, title: None, weight: 1.0 }
    }

    pub fn label(&self) -> String {
        if self.line == 0 { self.file.clone() } else { format!("{}:{}", self.file, self.line) }
    }
}
