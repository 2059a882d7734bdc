//! `google_firestore_index` resources for a database in Datastore mode.

use crate::model::{Direction, Index, KEY};

/// HCL strings take JSON's `\n`, `\"` and `\u`, and would run `${…}` and `%{…}`.
fn string(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' | '\n' => c.escape_default().to_string(),
        _ if c.is_control() => format!("\\u{:04x}", u32::from(c)),
        _ => c.to_string(),
    };
    format!(
        "\"{}\"",
        text.chars().map(escape).collect::<String>().replace("${", "$${").replace("%{", "%%{")
    )
}

pub fn write(indexes: &[Index]) -> String {
    let mut names = foldhash::HashSet::default();
    let mut resources = Vec::new();
    for index in indexes {
        let label = index.to_string().to_lowercase();
        let words: Vec<_> = label
            .split(|c: char| !c.is_ascii_alphanumeric())
            .filter(|word| !word.is_empty())
            .collect();
        let stem = format!("index_{}", words.join("_"));
        let numbered = (2..).map(|n| format!("{stem}_{n}"));
        let name = [stem.clone()]
            .into_iter()
            .chain(numbered)
            .find(|name| names.insert(name.clone()))
            .unwrap_or_default();
        let scope = if index.ancestor { "COLLECTION_RECURSIVE" } else { "COLLECTION_GROUP" };
        let mut text = format!(
            "resource \"google_firestore_index\" \"{name}\" {{\n  collection  = {}\n  api_scope   = \"DATASTORE_MODE_API\"\n  query_scope = \"{scope}\"\n",
            string(&index.kind)
        );
        for column in &index.columns {
            let order = if column.direction == Direction::Asc { "ASCENDING" } else { "DESCENDING" };
            let path = if column.name == KEY { "__name__" } else { &column.name };
            text += &format!(
                "\n  fields {{\n    field_path = {}\n    order      = \"{order}\"\n  }}\n",
                string(path)
            );
        }
        resources.push(text + "}\n");
    }
    resources.join("\n")
}
