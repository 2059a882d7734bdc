//! Finds the files under a path, and tells which of them are worth parsing.
//!
//! A source file that cannot be read is never dropped in silence. It becomes a [`Skipped`], which
//! says why, and whether queries may have been lost with it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashSet;
use ignore::{Walk, WalkBuilder};
use rayon::prelude::*;

use super::gstore::{GstoreModels, QUERY_METHODS};
use super::libraries::Library;
use super::readers::{Grammar, MAX_NESTING, SourceLanguage};
use crate::formats::Input;
use crate::formats::config::Exclusions;
use crate::formats::index_file::is_terraform_with_indexes;
use crate::query::lexer::{self, TokenKind, is_listed};

const MAX_FILE_BYTES: u64 = 2 << 20;
/// A file is minified if its lines average more bytes than this. Lines that people write average
/// less than a tenth of it.
const MINIFIED_LINE_BYTES: usize = 500;
/// A file of this size or less is read however long its lines are.
const SMALL_FILE_BYTES: usize = 4096;
/// These folders hold other people's code, and are often there without being ignored.
const PACKAGE_FOLDERS: [&str; 4] = ["node_modules", "vendor", "site-packages", "bower_components"];
const TEST_FOLDERS: &str = "test tests __tests__ testdata system-test";
/// A file that declares a model has one of these in its text.
const MODEL_MARKERS: [&str; 3] = ["Model)", "Expando)", "@Entity"];

pub struct SourceFile {
    /// Its path as it is shown to the user, which starts with the path that they gave.
    pub name: String,
    pub grammar: &'static Grammar,
    pub text: String,
    pub is_test: bool,
    /// The models of gstore-node, if this is a script of an application that has that library.
    pub gstore_models: Option<Arc<GstoreModels>>,
}

/// A file that was not read, or not read in full.
#[derive(Clone, Debug)]
pub struct Skipped {
    pub file: String,
    pub why: SkipReason,
    /// This is false for a test, and if the unread text has no call that could start a query.
    pub may_have_queries: bool,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum SkipReason {
    #[error("it is over the limit of {} MiB", MAX_FILE_BYTES >> 20)]
    Huge,
    #[error("it is minified")]
    Minified,
    #[error("it is not text")]
    NotText,
    #[error("it is nested past the limit of {MAX_NESTING} levels")]
    TooDeep,
    #[error("it does not parse")]
    Unparsable,
    #[error("line {0} does not parse, so only the rest is read")]
    SyntaxError(u32),
    #[error("{0}")]
    Unreadable(String),
}

/// The files found so far. Index files and query files among tests are left out.
#[derive(Default)]
pub struct FileListing {
    pub sources: Vec<SourceFile>,
    pub skipped: Vec<Skipped>,
    pub index_files: Vec<PathBuf>,
    /// Terraform's and Firebase's index files count only if there is none of Datastore's own.
    pub fallback_index_files: Vec<PathBuf>,
    pub query_files: Vec<PathBuf>,
    /// The files that are not parsed, but that may show an unread library to be in use.
    pub unparsed: Vec<PathBuf>,
    /// The canonical paths, so that a file that is reached in two ways is read once.
    seen: HashSet<PathBuf>,
}

/// What a file's name suggests that it holds.
#[derive(Clone, Copy)]
enum FileRole {
    Source(&'static Grammar),
    DatastoreIndexes,
    FirebaseIndexes,
    Terraform,
    Queries,
}

/// A file that is about to be read.
struct WantedFile {
    path: PathBuf,
    role: FileRole,
    is_test: bool,
}

impl FileRole {
    fn of(path: &Path) -> Option<Self> {
        if let Some(grammar) = Grammar::of_file(path) {
            return Some(Self::Source(grammar));
        }
        let name = path.file_name().and_then(|name| name.to_str());
        match name {
            Some("index.yaml" | "datastore-indexes.xml") => Some(Self::DatastoreIndexes),
            Some("firestore.indexes.json") => Some(Self::FirebaseIndexes),
            _ => match path.extension()?.to_str()? {
                "tf" => Some(Self::Terraform),
                "gql" => Some(Self::Queries),
                _ => None,
            },
        }
    }
}

impl FileListing {
    /// Adds a file, or a folder's files in the order of their names. Ignore files are obeyed.
    pub fn add(&mut self, root: &Path, exclusions: &Exclusions) {
        let mut wanted = Vec::new();
        for entry in walk(root, exclusions) {
            match entry {
                Ok(entry) => {
                    let shown_path = entry.path().strip_prefix("./").unwrap_or(entry.path());
                    let is_test = entry.path().strip_prefix(root).is_ok_and(is_test);
                    wanted.extend(self.consider(shown_path, is_test));
                }
                Err(error) => self.skipped.push(Skipped {
                    file: root.display().to_string(),
                    why: SkipReason::Unreadable(error.to_string()),
                    may_have_queries: true,
                }),
            }
        }

        let texts: Vec<_> = wanted.par_iter().map(|file| read_source_text(&file.path)).collect();
        for (file, text) in wanted.into_iter().zip(texts) {
            self.add_file(file, text);
        }
    }

    /// Returns `None` for a file that need not be read now, or that has been met before.
    fn consider(&mut self, path: &Path, is_test: bool) -> Option<WantedFile> {
        if !is_test && super::unread::looks_into(path) {
            self.unparsed.push(path.to_owned());
        }
        let role = FileRole::of(path)?;
        let is_source = matches!(role, FileRole::Source(_));
        if (is_test && !is_source) || !path.is_file() {
            return None;
        }
        let is_new = self.seen.insert(path.canonicalize().unwrap_or(path.to_owned()));
        if is_new { Some(WantedFile { path: path.to_owned(), role, is_test }) } else { None }
    }

    fn add_file(&mut self, file: WantedFile, text: Result<String, SkipReason>) {
        let WantedFile { path, role, is_test } = file;
        let name = path.display().to_string();
        let text = match text {
            Ok(text) => text,
            Err(why) => {
                self.skipped.push(Skipped { file: name, why, may_have_queries: !is_test });
                return;
            }
        };

        // A name is not proof: Helm has its own index.yaml, and GraphQL its own .gql.
        match role {
            FileRole::Source(grammar) => {
                self.add_source(SourceFile { name, grammar, text, is_test, gstore_models: None })
            }
            FileRole::DatastoreIndexes if text.contains("indexes") => {
                self.index_files.push(path);
            }
            FileRole::FirebaseIndexes => self.fallback_index_files.push(path),
            FileRole::Terraform if is_terraform_with_indexes(&text) => {
                self.fallback_index_files.push(path);
            }
            FileRole::Queries if starts_as_gql(&text) => self.query_files.push(path),
            FileRole::DatastoreIndexes | FileRole::Terraform | FileRole::Queries => {}
        }
    }

    fn add_source(&mut self, file: SourceFile) {
        if file.is_minified() {
            self.skipped.push(file.skipped(SkipReason::Minified));
        } else {
            self.sources.push(file);
        }
    }

    /// A Python module such as `test_results.py` is no test if production imports it.
    pub fn keep_imported_modules_as_production(&mut self) {
        let mut imported = HashSet::default();
        for file in &self.sources {
            if !file.is_test && file.grammar.language == SourceLanguage::Python {
                imported.extend(imported_test_names(file).map(str::to_owned));
            }
        }
        for file in &mut self.sources {
            let path = Path::new(&file.name);
            let module = path.file_stem().unwrap_or_default().to_string_lossy();
            if file.grammar.language == SourceLanguage::Python
                && imported.contains(&*module)
                && !is_in_test_folder(path)
            {
                file.is_test = false;
            }
        }
    }

    /// Drops the sources that cannot matter, since parsing is most of a scan's time. Those are the
    /// tests with no query or model of their own, and all of a language that starts no query.
    pub fn drop_irrelevant_sources(&mut self) {
        let starts_query: Vec<bool> =
            self.sources.par_iter().map(|file| file.may_start_a_query(&file.text)).collect();

        let mut languages_with_queries = HashSet::default();
        let mut relevant = Vec::new();
        for (file, starts_query) in self.sources.drain(..).zip(starts_query) {
            if starts_query {
                languages_with_queries.insert(file.grammar.language);
            }
            if starts_query || !file.is_test || file.may_declare_a_model() {
                relevant.push(file);
            }
        }
        relevant.retain(|file| languages_with_queries.contains(&file.grammar.language));
        self.sources = relevant;
    }
}

impl SourceFile {
    pub fn skipped(&self, why: SkipReason) -> Skipped {
        self.skipped_in_part(why, &self.text)
    }

    pub fn skipped_in_part(&self, why: SkipReason, unread_text: &str) -> Skipped {
        let may_have_queries = !self.is_test && self.may_start_a_query(unread_text);
        Skipped { file: self.name.clone(), why, may_have_queries }
    }

    /// Whether some of this file's text calls a name by which a library starts a query.
    fn may_start_a_query(&self, text: &str) -> bool {
        let mut names = Library::of(self.grammar.language).flat_map(Library::start_names);
        names.any(|name| has_call_of(text, name))
            || (self.gstore_models.is_some()
                && QUERY_METHODS.iter().any(|it| has_call_of(text, it)))
    }

    fn may_declare_a_model(&self) -> bool {
        MODEL_MARKERS.iter().any(|marker| self.text.contains(marker))
    }

    fn is_minified(&self) -> bool {
        let bytes = self.text.len();
        bytes > SMALL_FILE_BYTES && bytes / self.text.lines().count() > MINIFIED_LINE_BYTES
    }
}

/// Everything under `root` that is the application's own, in the order of the names.
pub fn walk(root: &Path, exclusions: &Exclusions) -> Walk {
    let mut walk = WalkBuilder::new(root);
    walk.require_git(false).git_global(false).sort_by_file_name(Ord::cmp);
    let exclusions = exclusions.clone();
    walk.filter_entry(move |entry| {
        let is_package = PACKAGE_FOLDERS.iter().any(|name| entry.file_name() == *name);
        !is_package && !exclusions.contains(entry.path())
    });
    walk.build()
}

/// Whether a scan looks into a file of this name.
pub fn is_read(path: &Path) -> bool {
    FileRole::of(path).is_some()
}

/// Whether the name is a whole word before arguments, as in `name(`, `name<T>(` or `name?.(`.
fn has_call_of(text: &str, name: &str) -> bool {
    text.match_indices(name).any(|(start, _)| {
        let before = &text[..start];
        let after = text[start + name.len()..].trim_start();
        !before.ends_with(lexer::is_name_char) && after.starts_with(['(', '<', '?'])
    })
}

/// `path` is relative to what the user named. So a test that is named itself is not taken for one.
fn is_test(path: &Path) -> bool {
    is_in_test_folder(path) || is_named_as_test(path)
}

fn is_in_test_folder(path: &Path) -> bool {
    let mut previous = std::ffi::OsStr::new("");
    for part in path {
        // Under Java's `src/main`, a folder named `test` is a package like any other.
        if previous == "src" && part == "main" && path.extension().is_some_and(|it| it == "java") {
            return false;
        }
        if is_listed(TEST_FOLDERS, &part.to_string_lossy()) {
            return true;
        }
        previous = part;
    }
    false
}

/// Each language has its own rule. In Go, `test_run.go` is compiled into the program.
fn is_named_as_test(path: &Path) -> bool {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    match Grammar::of_file(path).map(|grammar| grammar.language) {
        Some(SourceLanguage::Go) => stem.ends_with("_test"),
        Some(SourceLanguage::Java) => false,
        Some(SourceLanguage::JavaScript) => {
            ["_test", ".test", ".spec"].iter().any(|ending| stem.ends_with(ending))
        }
        Some(SourceLanguage::Python) | None => is_python_test_name(&stem),
    }
}

fn is_python_test_name(module: &str) -> bool {
    module.starts_with("test_")
        || module == "conftest"
        || module.ends_with("_test")
        || module.ends_with("_tests")
}

/// The modules named like tests that a file of Python imports.
fn imported_test_names(file: &SourceFile) -> impl Iterator<Item = &str> {
    let imports =
        file.text.lines().filter(|line| line.starts_with("import ") || line.starts_with("from "));
    let words = imports.flat_map(|line| line.split(|c| !lexer::is_name_char(c)));
    words.filter(|word| is_python_test_name(word))
}

/// Whether the first word after any comments is one that starts a statement of GQL.
pub fn starts_as_gql(text: &str) -> bool {
    let first_word = lexer::tokens(text).find(|token| token.kind != TokenKind::Comment);
    first_word.is_some_and(|word| is_listed("SELECT AGGREGATE", word.text))
}

pub fn read_source_text(path: &Path) -> Result<String, SkipReason> {
    let input = Input::at(path).map_err(|error| SkipReason::Unreadable(error.cause))?;
    // One byte past the limit is enough to show that the file is over it.
    let bytes = input
        .read_at_most(MAX_FILE_BYTES + 1)
        .map_err(|error| SkipReason::Unreadable(error.to_string()))?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(SkipReason::Huge);
    }
    if bytes.contains(&0) {
        return Err(SkipReason::NotText);
    }
    // Old code has comments in old encodings, and they do not change its queries.
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
