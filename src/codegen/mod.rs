//! Recipes as Python or Go for an application to use, with vectors that hold it to dslens's answers.
//!
//! The techniques are fixed files in `assets/codegen`. Only the declarations and the vectors are
//! made here, and a user's text reaches them as a quoted literal or a one-line comment.

mod declare;
mod lookups;
mod module;
mod syntax;
mod vectors;

pub use vectors::EXAMPLES_OF_A_KIND;

use crate::derive::{Recipe, Technique};
use crate::model::Entity;
use crate::query::Op;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Python,
    Go,
}

macro_rules! assets {
    ($folder:literal: $($name:literal),*) => {
        &[$(($name, include_str!(concat!("../../assets/codegen/", $folder, "/", $name)))),*]
    };
}

/// Each file's name and text. `examples` become test vectors, beside awkward made-up entities.
pub fn generate(
    language: Language,
    recipes: &[Recipe],
    examples: &[Entity],
) -> Vec<(String, String)> {
    let (declarations, fixed): (_, &[(&str, &str)]) = match language {
        Language::Python => (
            "recipes.py",
            assets!("python": "dslens_values.py", "dslens_conditions.py", "dslens_techniques.py", "test_recipes.py"),
        ),
        Language::Go => (
            "recipes.go",
            assets!("go": "values.go", "conditions.go", "techniques.go", "tokens.go", "recipes_test.go"),
        ),
    };
    let mut files = vec![(declarations.to_owned(), module::write(language, recipes))];
    files.extend(fixed.iter().map(|(name, text)| ((*name).to_owned(), (*text).to_owned())));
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
