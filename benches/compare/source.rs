//! Scanning a repository, against only parsing its source on as many threads, and against scanning
//! a tenth as many files.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use tempfile::TempDir;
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

/// One service of a made-up application. Every service uses the same names for its modules and
/// methods, since looking things up by name is what could make a scan grow faster than its input.
const SERVICE_FILES: [(&str, &str); 2] = [
    (
        "models.py",
        "from google.cloud import ndb
SORTS = {'new': '-made', 'cheap': 'price'}
class ItemNUMBER(ndb.Model):
    shelf = ndb.StringProperty()
    price = ndb.IntegerProperty()
    made = ndb.DateTimeProperty()
class SearchNUMBER:
    def __init__(self, model):
        self.model = model
        self.filters = []
    def where(self, name, value):
        self.filters.append(getattr(self.model, name) == value)
    def fetch(self, sort):
        return self.model.query(*self.filters).order(SORTS[sort]).fetch(20)
",
    ),
    (
        "views.py",
        "from serviceNUMBER import models
def page(request):
    search = models.SearchNUMBER(models.ItemNUMBER)
    if request.shelf:
        search.where('shelf', request.shelf)
    return search.fetch(request.sort)
",
    ),
];

fn application_of(services: usize) -> TempDir {
    let folder = TempDir::new().unwrap();
    for number in 0..services {
        let service = folder.path().join(format!("service{number}"));
        std::fs::create_dir(&service).unwrap();
        for (name, text) in SERVICE_FILES {
            std::fs::write(service.join(name), text.replace("NUMBER", &number.to_string()))
                .unwrap();
        }
    }
    folder
}

fn compare_sizes(table: &mut Table) {
    let small = application_of(200);
    let large = application_of(2000);
    let mut small_times = Vec::new();
    let mut large_times = Vec::new();
    for _ in 0..TURNS {
        small_times.push(binary::run(small.path(), &["scan"]).time);
        large_times.push(binary::run(large.path(), &["scan"]).time);
    }
    table.row("Scan 4,000 files", median(large_times), ("400 files", median(small_times)), 12.0);
}

pub fn compare(table: &mut Table, repositories: &[PathBuf]) {
    compare_sizes(table);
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
