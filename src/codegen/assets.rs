//! The fixed files of `assets/codegen`. A Python file is listed after those that it imports.

use super::Language;

pub struct Asset {
    pub name: &'static str,
    pub text: &'static str,
}

macro_rules! assets {
    ($folder:literal: $($name:literal),*) => {
        &[$(Asset {
            name: $name,
            text: include_str!(concat!("../../assets/codegen/", $folder, "/", $name)),
        }),*]
    };
}

/// What recipes need. These use no client library.
pub fn techniques(language: Language) -> &'static [Asset] {
    match language {
        Language::Python | Language::Ndb => assets!("python":
            "dslens_values.py", "dslens_arguments.py", "dslens_conditions.py", "dslens_techniques.py",
            "dslens_places.py", "dslens_shards.py"
        ),
        Language::Go => assets!("go":
            "values.go", "arguments.go", "conditions.go", "techniques.go", "text.go", "tokens.go",
            "places.go", "shards.go"
        ),
    }
}

/// What a design's searches need beside the techniques.
pub fn searches(language: Language) -> &'static [Asset] {
    match language {
        Language::Python => assets!("python": "dslens_search.py", "dslens_client.py"),
        Language::Ndb => assets!("python": "dslens_search.py", "dslens_ndb.py"),
        Language::Go => assets!("go": "search.go", "merge.go", "client.go", "count.go"),
    }
}

/// The program that runs the vectors.
pub fn tests(language: Language) -> &'static [Asset] {
    match language {
        Language::Python | Language::Ndb => assets!("python": "test_recipes.py"),
        Language::Go => assets!("go": "recipes_test.go"),
    }
}
