//! The fixed files, each with its name. A file comes after those that it uses.

use super::Language;

type Files = &'static [(&'static str, &'static str)];

macro_rules! files {
    ($folder:literal: $($name:literal),*) => {
        &[$(($name, include_str!(concat!("../../assets/codegen/", $folder, "/", $name)))),*]
    };
}

pub fn techniques(language: Language) -> Files {
    match language {
        Language::Go => files!("go": "values.go", "conditions.go", "techniques.go", "tokens.go"),
        _ => files!("python": "dslens_values.py", "dslens_conditions.py", "dslens_techniques.py"),
    }
}

pub fn searches(language: Language) -> Files {
    match language {
        Language::Python => files!("python": "dslens_search.py", "dslens_client.py"),
        Language::Ndb => files!("python": "dslens_search.py", "dslens_ndb.py"),
        Language::Go => files!("go": "search.go", "client.go"),
    }
}

pub fn tests(language: Language) -> Files {
    match language {
        Language::Go => files!("go": "recipes_test.go"),
        _ => files!("python": "test_recipes.py"),
    }
}
