//! Indexed properties that no query names, whose index entries are written for nothing.

use crate::model::KindStats;

#[derive(Clone)]
pub struct Unqueried {
    pub kind: String,
    pub properties: Vec<String>,
    /// The size of their built-in index entries.
    pub bytes: u64,
}

impl Unqueried {
    pub fn among(kind: &str, stats: &KindStats, is_named: impl Fn(&str) -> bool) -> Self {
        let mut unqueried = Self { kind: kind.to_owned(), properties: Vec::new(), bytes: 0 };
        for (name, property) in &stats.properties {
            if property.indexed > 0 && !property.derived && !is_named(name) {
                unqueried.properties.push(name.clone());
                unqueried.bytes += property.load.bytes;
            }
        }
        unqueried
    }
}
