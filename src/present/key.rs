//! Every spelling of a key.

use super::{Line, Tone};
use crate::formats::rest;
use crate::model::text::joined;
use crate::model::{FullKey, Id, Key, Partition};
use crate::query::{Defaults, parse_key};

/// Or why the key has none of this sort.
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
    let line = |(name, spell): &(&str, Spelling)| match spell(full) {
        Ok(text) => Tone::Plain.line(format!("{name:8}{text}")),
        Err(why) => Tone::Dim.line(format!("{name:8}({why})")),
    };
    SPELLINGS.iter().map(line).collect()
}

fn with_project(full: &FullKey) -> Result<&FullKey, &'static str> {
    if full.key.partition.project().is_empty() { Err("needs --project") } else { Ok(full) }
}

fn path(key: &Key) -> Result<String, &'static str> {
    let text = joined(key.path.iter().map(|it| format!("{}/{}", it.kind, it.id)), "/");
    let key = &Key { partition: Partition::of_namespace(&key.partition.namespace), ..key.clone() };
    let is_faithful = parse_key(&text, &Defaults::default()).is_ok_and(|read| read == *key);
    if is_faithful { Ok(text) } else { Err("cannot hold a namespace, a slash or a name of digits") }
}

fn python(full: &FullKey) -> String {
    let quoted = |text: &str| format!("'{}'", text.replace('\\', "\\\\").replace('\'', "\\'"));
    let elements = full.key.path.iter().map(|it| match &it.id {
        Id::Name(name) => format!("{}, {}", quoted(&it.kind), quoted(name)),
        id => format!("{}, {id}", quoted(&it.kind)),
    });
    let given = full
        .key
        .partition
        .parts()
        .map(|(word, it)| format!("{}={}", word.to_lowercase(), quoted(it)));
    format!("Key({})", joined(elements.chain(given), ", "))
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
