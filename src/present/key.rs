//! Every spelling of a key.

use super::{Line, Tone};
use crate::formats::rest;
use crate::model::text::joined;
use crate::model::{FullKey, Id, Key, Partition};
use crate::query::{Defaults, parse_key};

/// Writes a key in one way, or says why that way cannot hold it.
pub type Spelling = fn(&FullKey) -> Result<String, &'static str>;

pub const SPELLINGS: &[(&str, Spelling)] = &[
    ("gql", |full| Ok(full.key.to_string())),
    ("path", |full| path(&full.key)),
    ("python", |full| Ok(python(full))),
    ("json", |full| Ok(super::json::text(&rest::key_to_json(&full.key)))),
    ("urlsafe", |full| with_project(full).map(FullKey::for_app_engine)),
    ("go", |full| Ok(full.for_go())),
    ("java", |full| with_project(full).map(FullKey::for_java)),
];

pub fn lines(full: &FullKey) -> Vec<Line> {
    let mut lines = Vec::new();
    for (name, spell) in SPELLINGS {
        lines.push(match spell(full) {
            Ok(text) => Tone::Plain.line(format!("{name:8}{text}")),
            Err(why) => Tone::Dim.line(format!("{name:8}({why})")),
        });
    }
    lines
}

fn with_project(full: &FullKey) -> Result<&FullKey, &'static str> {
    if full.key.partition.project().is_empty() { Err("needs --project") } else { Ok(full) }
}

/// A key as `Shop/1/Book/2`, if that would be read back as the same key.
fn path(key: &Key) -> Result<String, &'static str> {
    let elements = key.path.iter().map(|element| format!("{}/{}", element.kind, element.id));
    let text = joined(elements, "/");

    // A path never has a project or a database, so losing those does not count against it.
    let partition = Partition::of_namespace(&key.partition.namespace);
    let expected = Key { partition, ..key.clone() };
    match parse_key(&text, &Defaults::default()) {
        Ok(read) if read == expected => Ok(text),
        _ => Err("cannot hold a namespace, a slash or a name of digits"),
    }
}

/// A key as ndb prints it.
fn python(full: &FullKey) -> String {
    let mut arguments = Vec::new();
    for element in full.key.path.iter() {
        arguments.push(python_string(&element.kind));
        arguments.push(match &element.id {
            Id::Name(name) => python_string(name),
            number => number.to_string(),
        });
    }
    for (word, value) in full.key.partition.parts() {
        arguments.push(format!("{}={}", word.to_lowercase(), python_string(value)));
    }
    format!("Key({})", arguments.join(", "))
}

fn python_string(text: &str) -> String {
    format!("'{}'", text.replace('\\', "\\\\").replace('\'', "\\'"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::PathElement;
    use crate::query::parse_full_key;

    #[test]
    fn every_spelling_reads_back() {
        let mut random = fastrand::Rng::with_seed(3);
        let names = ["Book", "a b", "it's", "é\"", "12", "a/b", "back\\slash", "x,y)", "u"];
        for _ in 0..300 {
            let mut name = || names[random.usize(..names.len())];
            let (kinds, text, namespace) =
                ([name(), name()], name(), ["", "north"][random.usize(..2)]);
            let ids = [Id::Name(text.to_owned()), Id::Int(random.i64(..) | 1)];
            let path =
                kinds.into_iter().zip(ids).map(|(kind, id)| PathElement { kind: kind.into(), id });
            let full = FullKey::new("my-shop", "b", namespace, path.collect());
            for (name, spell) in SPELLINGS.iter().filter(|(name, _)| *name != "json") {
                let Ok(text) = spell(&full) else { continue };
                let read = parse_full_key(&text, &Defaults::default()).expect(&text);
                assert_eq!(
                    (&read.key.path, &*read.key.partition.namespace),
                    (&full.key.path, namespace),
                    "{text}"
                );
                assert_eq!(
                    read == full,
                    ["gql", "python", "urlsafe", "java"].contains(name),
                    "{text}"
                );
            }
        }
    }
}
