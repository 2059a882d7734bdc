//! Scanning a repository, against only parsing its source on as many threads.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use tree_sitter::{Language, Parser};

use crate::binary;
use crate::table::{Table, median, timed};

const TURNS: usize = 5;

fn language_of(path: &Path) -> Option<Language> {
    Some(match path.extension()?.to_str()? {
        "py" => tree_sitter_python::LANGUAGE.into(),
        "go" => tree_sitter_go::LANGUAGE.into(),
        "java" => tree_sitter_java::LANGUAGE.into(),
        "js" | "jsx" | "mjs" => tree_sitter_javascript::LANGUAGE.into(),
        "ts" => tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
        "tsx" => tree_sitter_typescript::LANGUAGE_TSX.into(),
        _ => return None,
    })
}

/// Without the minified files, which a scan skips.
fn parse_all(folder: &Path) {
    let paths: Vec<_> = ignore::Walk::new(folder).map(|entry| entry.unwrap().into_path()).collect();
    paths.par_iter().filter(|path| path.is_file()).for_each(|path| {
        let Some(language) = language_of(path) else { return };
        let text = String::from_utf8_lossy(&std::fs::read(path).unwrap()).into_owned();
        if text.len() <= 500 * text.lines().count() {
            let mut parser = Parser::new();
            parser.set_language(&language).unwrap();
            parser.parse(text, None).unwrap();
        }
    });
}

pub fn compare(table: &mut Table, repositories: &[PathBuf]) {
    if repositories.is_empty() {
        table.skip("Scan a repository", "name one with --source");
    }
    for folder in repositories {
        let turn = |_| (binary::run(folder, &["scan"]).time, timed(|| parse_all(folder)).0);
        let (scanning, parsing) = (0..TURNS).map(turn).unzip();
        let work = format!("Scan {}", folder.file_name().unwrap_or_default().display());
        table.row(&work, median(scanning), ("parsing it", median(parsing)), 1.5);
    }
}
