//! Reads source text into the common syntax tree, through tree-sitter.
//!
//! Each language's file says what its kinds of node mean, and `reader` has what the languages
//! share. Reading is bounded in time and depth, and a syntax error costs only the part that has it.
//!
//! To add a language, write a `read` function like the four here, add a [`SourceLanguage`] and list
//! its grammar in [`GRAMMARS`].

mod go;
mod java;
mod javascript;
pub mod nodes;
mod python;
mod reader;

use std::ops::ControlFlow;
use std::path::Path;

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use super::files::SkipReason;
use super::gstore::GstoreModels;
use super::syntax::Module;
use nodes::{children, line_of};
pub use reader::SyntaxReader;

/// A file whose nodes are nested more deeply than this is skipped.
pub const MAX_NESTING: usize = 400;
/// The parser may report its progress this often, and once more for each [`BYTES_PER_REPORT`].
const BASE_REPORTS: usize = 1000;
const BYTES_PER_REPORT: usize = 20;

/// A language that applications are written in. TypeScript counts as JavaScript.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SourceLanguage {
    Python,
    Go,
    Java,
    JavaScript,
}

/// A tree-sitter grammar. A language has several if its kinds of file differ in syntax.
pub struct Grammar {
    pub language: SourceLanguage,
    extensions: &'static [&'static str],
    load: fn() -> tree_sitter::Language,
}

pub static GRAMMARS: [Grammar; 6] = [
    Grammar {
        language: SourceLanguage::Python,
        extensions: &["py"],
        load: || tree_sitter_python::LANGUAGE.into(),
    },
    Grammar {
        language: SourceLanguage::Go,
        extensions: &["go"],
        load: || tree_sitter_go::LANGUAGE.into(),
    },
    Grammar {
        language: SourceLanguage::Java,
        extensions: &["java"],
        load: || tree_sitter_java::LANGUAGE.into(),
    },
    Grammar {
        language: SourceLanguage::JavaScript,
        extensions: &["js", "mjs", "cjs", "jsx"],
        load: || tree_sitter_javascript::LANGUAGE.into(),
    },
    Grammar {
        language: SourceLanguage::JavaScript,
        extensions: &["ts", "mts", "cts"],
        load: || tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
    },
    Grammar {
        language: SourceLanguage::JavaScript,
        extensions: &["tsx"],
        load: || tree_sitter_typescript::LANGUAGE_TSX.into(),
    },
];

pub struct ParsedFile<'s> {
    pub module: Module<'s>,
    pub damage: Option<SyntaxDamage>,
}

/// The part of a file that does not parse.
pub struct SyntaxDamage {
    /// The line of the first syntax error.
    pub line: u32,
    /// The text of every top-level declaration that has an error in it.
    pub text: String,
}

impl Grammar {
    pub fn of_file(path: &Path) -> Option<&'static Self> {
        let extension = path.extension()?.to_str()?.to_ascii_lowercase();
        GRAMMARS.iter().find(|grammar| grammar.extensions.contains(&extension.as_str()))
    }

    pub fn read<'s>(
        &self,
        text: &'s str,
        gstore_models: Option<&'s GstoreModels>,
    ) -> Result<ParsedFile<'s>, SkipReason> {
        let tree = self.parse(text).ok_or(SkipReason::Unparsable)?;
        let root = tree.root_node();
        let module = SyntaxReader::new(self.language, text, gstore_models).read_module(root)?;
        Ok(ParsedFile { module, damage: find_damage(root, text) })
    }

    /// Gives up if parsing takes too long, since recovering from errors can take far longer than a
    /// file's length suggests. The parser reports its progress after every so many steps, so a
    /// limit on the reports gives the same result on any machine, as a timeout would not.
    pub fn parse(&self, text: &str) -> Option<Tree> {
        let mut parser = Parser::new();
        parser.set_language(&(self.load)()).ok()?;

        let mut reports_left = BASE_REPORTS + text.len() / BYTES_PER_REPORT;
        let mut on_progress = |_: &ParseState| {
            reports_left = reports_left.saturating_sub(1);
            if reports_left == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let options = ParseOptions::new().progress_callback(&mut on_progress);
        let mut bytes_from = |offset: usize, _| text.as_bytes().get(offset..).unwrap_or_default();
        parser.parse_with_options(&mut bytes_from, None, Some(options))
    }
}

fn find_damage(root: Node<'_>, text: &str) -> Option<SyntaxDamage> {
    if !root.has_error() {
        return None;
    }

    let mut first_error = root;
    while let Some(inner) = first_error.children(&mut first_error.walk()).find(Node::has_error) {
        first_error = inner;
    }

    let mut damaged_text = String::new();
    for declaration in children(root) {
        if declaration.has_error() {
            damaged_text.push_str(text.get(declaration.byte_range()).unwrap_or_default());
        }
    }
    Some(SyntaxDamage { line: line_of(first_error), text: damaged_text })
}
