//! The default name of a derived property, such as `title_grams` or `depth_lt_70`.

use super::{Recipe, Technique};
use crate::model::KindStats;
use crate::model::text::joined;
use crate::query::Filter;

const MAX_NAME_CHARS: usize = 40;

/// How the parts of a flag's condition are put into words. They are replaced in this order.
const SPELLINGS: [(&str, &str); 11] = [
    ("!=", "not"),
    ("<=", "le"),
    (">=", "ge"),
    ("<", "lt"),
    (">", "gt"),
    ("=", "is"),
    ("ARRAY", ""),
    ("DATETIME", ""),
    ("T00:00:00Z", ""),
    ("INTERVAL", ""),
    (".0 ", " "),
];

impl Recipe {
    /// Gives the technique a name that says what it holds, and that no property or other recipe has.
    pub fn named(kind: &str, technique: Technique, others: &[&Self], stats: &KindStats) -> Self {
        let phrase = phrase_for(&technique);
        let words = phrase.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        let stem: String = joined(words, "_").chars().take(MAX_NAME_CHARS).collect();

        let mut name = stem.clone();
        let mut tries = 1;
        while stats.properties.contains_key(&name) || others.iter().any(|other| other.name == name)
        {
            tries += 1;
            name = format!("{stem}_{tries}");
        }
        Self { kind: kind.to_owned(), name, technique }
    }
}

/// The words of the name, with anything but letters and digits between them.
fn phrase_for(technique: &Technique) -> String {
    let what = match technique {
        Technique::Flag(flag) => return phrase_for_condition(flag.when()),
        Technique::Tokens(_) => return "tokens".to_owned(),
        Technique::Sequence(_) => return "seq".to_owned(),
        Technique::Bitmask(_) => "masks".to_owned(),
        Technique::Buckets(_) if technique.is_list() => "ranges".to_owned(),
        Technique::Buckets(_) => "bucket".to_owned(),
        Technique::Calendar(calendar) => calendar.unit.keyword().to_lowercase(),
        Technique::Ngrams(ngrams) if ngrams.n == 2 => folded("grams", ngrams.fold),
        Technique::Ngrams(ngrams) => folded(&format!("{}grams", ngrams.n), ngrams.fold),
        Technique::Cells(_) => "cells".to_owned(),
        Technique::Shard(_) => "sharded".to_owned(),
        Technique::Words(_) => "words".to_owned(),
        Technique::Prefixes(prefixes) => folded("prefixes", prefixes.fold),
        Technique::Suffixes(suffixes) => folded("suffixes", suffixes.0.fold),
        Technique::Reversed(reversed) => folded("reversed", reversed.fold),
        Technique::Extension(extension) => folded("extension", extension.fold),
        Technique::Value(_) => "copy".to_owned(),
    };
    format!("{} {what}", technique.sources().join(" "))
}

fn folded(what: &str, fold: bool) -> String {
    if fold { format!("folded {what}") } else { what.to_owned() }
}

/// `depth < 70.0` becomes `depth lt 70`.
fn phrase_for_condition(when: &Filter) -> String {
    // The space lets a last `.0` be found like any other.
    let mut phrase = format!("{when} ");
    for (symbol, word) in SPELLINGS {
        phrase = phrase.replace(symbol, word);
    }
    phrase.to_lowercase()
}
