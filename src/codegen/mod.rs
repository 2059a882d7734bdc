//! Code for an application in Python or Go: its recipes with test vectors, or a whole design.
//!
//! The techniques and the search are fixed files in `assets/codegen`. Only what calls them is made
//! here. Two things hold of all of it:
//!
//! - A user's text reaches it only as a quoted literal or a one-line comment.
//! - People commit these files, so no stored value reaches them. They are made from recipes,
//!   statements and the types in a kind's statistics, and no entity is passed in.

mod application;
mod argument;
mod assets;
mod branches;
mod checks;
mod conditions;
mod declare;
mod function;
mod identifiers;
mod names;
mod ranges;
mod recipe_writer;
mod recipes_alone;
mod saving;
mod signature;
mod steps;
mod support;
mod syntax;
mod vectors;

#[cfg(test)]
mod tests;

pub use application::{DesignedShape, GeneratedCode, NoFunction, Page, application};

use std::collections::BTreeMap;

use crate::derive::{Recipe, Technique};
use crate::model::KindStats;
use crate::query::Op;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Python,
    /// Python too, with models in place of dictionaries.
    Ndb,
    Go,
}

impl Language {
    pub const ALL: [(&str, Self); 3] =
        [("python", Self::Python), ("ndb", Self::Ndb), ("go", Self::Go)];

    pub fn library(self) -> &'static str {
        match self {
            Self::Python => "google-cloud-datastore",
            Self::Ndb => "google-cloud-ndb",
            Self::Go => "cloud.google.com/go/datastore",
        }
    }
}

/// The statistics of each kind that has entities, by the kind's name.
pub type StatsByKind<'a> = BTreeMap<&'a str, &'a KindStats>;

/// The recipes as code with test vectors. Returns each file's name and text.
pub fn generate(
    language: Language,
    recipes: &[Recipe],
    stats: &StatsByKind<'_>,
) -> Vec<(String, String)> {
    let own_name = language.pick("recipes.py", "recipes.go");
    let mut files = vec![(own_name.to_owned(), recipes_alone::write(language, recipes, stats))];
    for asset in assets::techniques(language).iter().chain(assets::tests(language)) {
        files.push((asset.name.to_owned(), asset.text.to_owned()));
    }
    files.push(("vectors.json".to_owned(), vectors::write(recipes, stats)));
    files
}

/// Whether the generated code needs a word segmenter from a library.
pub fn needs_segmenter(technique: &Technique) -> bool {
    match technique {
        Technique::Words(_) => true,
        Technique::Flag(flag) => flag.when().tests().any(|test| matches!(test.op, Op::Match(_))),
        Technique::Tokens(tokens) => {
            tokens.parts.iter().any(|part| needs_segmenter(&part.technique))
        }
        _ => false,
    }
}

/// Each kind with its recipes, in order of name.
fn by_kind(recipes: &[Recipe]) -> BTreeMap<&str, Vec<&Recipe>> {
    let mut kinds = BTreeMap::<_, Vec<_>>::new();
    for recipe in recipes {
        kinds.entry(recipe.kind.as_str()).or_default().push(recipe);
    }
    kinds
}
