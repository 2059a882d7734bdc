//! Finding the files under a path, and telling which of them are worth reading.

use std::ops::Range;
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use ignore::WalkBuilder;
use rayon::prelude::*;

use super::libraries::Library;
use super::readers::{Grammar, MAX_NESTING};
use crate::formats::Input;
use crate::formats::index_file::is_terraform_with_indexes;
use crate::query::lexer::{self, is_listed};

const MAX_FILE_BYTES: u64 = 2 << 20;
/// Lines that people write average under a tenth of this.
const MINIFIED_LINE_BYTES: usize = 500;
/// Other people's code, which is often there without being ignored.
const PACKAGE_FOLDERS: [&str; 4] = ["node_modules", "vendor", "site-packages", "bower_components"];
const TEST_FOLDERS: &str = "test tests __tests__ testdata system-test";
const TEST_ENDINGS: [&str; 4] = ["_test", "_tests", ".test", ".spec"];

pub struct SourceFile {
    /// As it is shown: the path given, and the way down from it.
    pub name: String,
    pub grammar: &'static Grammar,
    pub text: String,
    pub is_test: bool,
}

#[derive(Clone, Debug)]
pub struct Skipped {
    pub file: String,
    pub why: Unread,
    /// False if it is a test, or has no word that starts a query.
    pub may_have_queries: bool,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Unread {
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

#[derive(Default)]
pub struct Listing {
    pub sources: Vec<SourceFile>,
    pub skipped: Vec<Skipped>,
    /// Neither has those among tests.
    pub index_files: Vec<PathBuf>,
    /// Terraform and Firebase's, which count only where Datastore's own are absent.
    pub other_index_files: Vec<PathBuf>,
    pub query_files: Vec<PathBuf>,
    seen: HashSet<PathBuf>,
}

impl Listing {
    /// In the order of their names, without what the folder's ignore files leave out.
    pub fn add(&mut self, root: &Path) {
        let mut walk = WalkBuilder::new(root);
        walk.require_git(false).git_global(false).sort_by_file_name(Ord::cmp);
        walk.filter_entry(|entry| !PACKAGE_FOLDERS.iter().any(|name| entry.file_name() == *name));
        for entry in walk.build() {
            match entry {
                Ok(entry) => {
                    let path = entry.path().strip_prefix("./").unwrap_or(entry.path());
                    self.add_file(path, entry.path().strip_prefix(root).is_ok_and(is_test));
                }
                Err(error) => self.skip(root, Unread::Unreadable(error.to_string()), true),
            }
        }
    }

    /// Parsing is most of a scan. Nothing needs a test that has no query or model of its own, nor
    /// any file of a language in which no query is started.
    pub fn drop_needless(&mut self) {
        let has_start: Vec<_> =
            self.sources.par_iter().map(|it| it.may_start_a_query(&it.text)).collect();
        let with_start = self.sources.iter().zip(&has_start).filter(|(_, has)| **has);
        let languages: HashSet<_> = with_start.map(|(file, _)| file.grammar.language).collect();
        let mut has_start = has_start.into_iter();
        self.sources.retain(|file| {
            let has_model =
                || ["Model)", "Expando)", "@Entity"].iter().any(|it| file.text.contains(it));
            let is_of_use = has_start.next() == Some(true) || !file.is_test || has_model();
            is_of_use && languages.contains(&file.grammar.language)
        });
    }

    fn add_file(&mut self, path: &Path, is_test: bool) {
        let (grammar, name) = (Grammar::of_file(path), path.file_name().unwrap_or_default());
        let is_index_file = name == "index.yaml" || name == "datastore-indexes.xml";
        let is_query_file = path.extension().is_some_and(|it| it == "gql");
        let is_terraform = path.extension().is_some_and(|it| it == "tf");
        let is_firebases = name == "firestore.indexes.json";
        let is_known = is_index_file || is_query_file || is_terraform || is_firebases;
        let is_wanted = grammar.is_some() || (!is_test && is_known);
        if !is_wanted
            || !path.is_file()
            || !self.seen.insert(path.canonicalize().unwrap_or(path.to_owned()))
        {
            return;
        }
        match (text_of(path), grammar) {
            (Err(why), _) => self.skip(path, why, !is_test),
            (Ok(text), Some(grammar)) => {
                let file = SourceFile { name: path.display().to_string(), grammar, text, is_test };
                if file.is_minified() {
                    self.skipped.push(file.skipped(Unread::Minified));
                } else {
                    self.sources.push(file);
                }
            }
            // Helm has its own index.yaml, and GraphQL its own .gql.
            (Ok(text), None) if is_index_file && text.contains("indexes") => {
                self.index_files.push(path.to_owned())
            }
            (Ok(text), None)
                if is_firebases || (is_terraform && is_terraform_with_indexes(&text)) =>
            {
                self.other_index_files.push(path.to_owned())
            }
            (Ok(text), None) if is_query_file && starts_as_gql(&text) => {
                self.query_files.push(path.to_owned())
            }
            (Ok(_), None) => {}
        }
    }

    fn skip(&mut self, path: &Path, why: Unread, may_have_queries: bool) {
        self.skipped.push(Skipped { file: path.display().to_string(), why, may_have_queries });
    }
}

impl SourceFile {
    pub fn skipped(&self, why: Unread) -> Skipped {
        self.skipped_in_part(why, &self.text)
    }

    pub fn skipped_in_part(&self, why: Unread, unread: &str) -> Skipped {
        let may_have_queries = !self.is_test && self.may_start_a_query(unread);
        Skipped { file: self.name.clone(), why, may_have_queries }
    }

    fn may_start_a_query(&self, part: &str) -> bool {
        let starts = Library::of(self.grammar.language).flat_map(|library| library.starts);
        let is_called =
            |word| part.match_indices(word).any(|(at, _)| is_call(part, at..at + str::len(word)));
        starts.flat_map(|start| start.names.split(' ')).any(is_called)
    }

    fn is_minified(&self) -> bool {
        self.text.len() > 4096 && self.text.len() / self.text.lines().count() > MINIFIED_LINE_BYTES
    }
}

/// Whether the word stands whole, with arguments after it.
fn is_call(text: &str, word: Range<usize>) -> bool {
    let after = text[word.end..].trim_start();
    !text[..word.start].ends_with(lexer::is_name_char) && after.starts_with(['(', '<', '?'])
}

/// `path` is the way down from the folder that was named, so naming a test takes it as any other.
fn is_test(path: &Path) -> bool {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    stem.starts_with("test_")
        || stem == "conftest"
        || TEST_ENDINGS.iter().any(|ending| stem.ends_with(ending))
        || path.iter().any(|part| is_listed(TEST_FOLDERS, &part.to_string_lossy()))
}

pub fn starts_as_gql(text: &str) -> bool {
    let mut words = lexer::tokens(text).filter(|it| it.kind != lexer::TokenKind::Comment);
    words.next().is_some_and(|first| is_listed("SELECT AGGREGATE", first.text))
}

fn text_of(path: &Path) -> Result<String, Unread> {
    let input = Input::at(path).map_err(|error| Unread::Unreadable(error.cause))?;
    let bytes = input.read_at_most(MAX_FILE_BYTES + 1);
    let bytes = bytes.map_err(|error| Unread::Unreadable(error.to_string()))?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(Unread::Huge);
    }
    if bytes.contains(&0) {
        return Err(Unread::NotText);
    }
    // Old code has comments in old encodings, and they do not change its queries.
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
