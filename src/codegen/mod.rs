//! Code for an application in Python or Go: its recipes with test vectors, or a whole design.
//!
//! The techniques and the search are fixed files in `assets/codegen`. Only what calls them is made
//! here, and a user's text reaches it as a quoted literal or a one-line comment.

mod application;
mod assets;
mod branches;
mod declare;
mod lookups;
mod module;
mod signature;
mod steps;
mod support;
mod syntax;
mod vectors;

pub use application::{GeneratedCode, NoFunction, Page, application};
pub use vectors::EXAMPLES_OF_A_KIND;

use crate::derive::{Recipe, Technique};
use crate::model::Entity;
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

/// Each file's name and text. `examples` become test vectors, beside awkward made-up entities.
pub fn generate(
    language: Language,
    recipes: &[Recipe],
    examples: &[Entity],
) -> Vec<(String, String)> {
    let declarations = language.pick("recipes.py", "recipes.go");
    let mut files = vec![(declarations.to_owned(), module::write(language, recipes))];
    let fixed = [assets::techniques(language), assets::tests(language)].concat();
    files.extend(fixed.into_iter().map(|(name, text)| (name.to_owned(), text.to_owned())));
    files.push(("vectors.json".to_owned(), vectors::write(recipes, examples)));
    files
}

/// Whether the generated code needs a word segmenter from a library.
pub fn needs_segmenter(technique: &Technique) -> bool {
    match technique {
        Technique::Words(_) => true,
        Technique::Flag(flag) => flag.when().tests().any(|test| matches!(test.op, Op::Match(_))),
        Technique::Tokens(tokens) => tokens.parts.iter().any(|it| needs_segmenter(&it.technique)),
        _ => false,
    }
}

/// Each kind with its recipes, in order of name.
fn by_kind(recipes: &[Recipe]) -> std::collections::BTreeMap<&str, Vec<&Recipe>> {
    let mut kinds = std::collections::BTreeMap::<_, Vec<_>>::new();
    recipes.iter().for_each(|recipe| kinds.entry(recipe.kind.as_str()).or_default().push(recipe));
    kinds
}
