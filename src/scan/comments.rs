//! Reads the comments by which a user settles a site that the analysis cannot follow.
//!
//! `dslens: ignore` leaves the site out, and `dslens: SELECT …` gives its GQL. Such a comment may
//! be on any line of the chain that starts the query, or in the block of comments just above that.
//!
//! `dslens: ignore` also works on any other call that builds or runs the query, such as a call of
//! the helper that the site is in. There it leaves out only the shapes that this call leads to.

use foldhash::HashMap;

use super::Doubt;
use super::files::SourceFile;
use super::project::FileId;
use super::shapes::{ShapeSet, SiteShape, certainties};
use super::symbolic::CallLocation;
use crate::query::{Defaults, Reach, Template};

const DIRECTIVE_PREFIX: &str = "dslens:";
/// What a line of comment starts with, in any of the languages.
const COMMENT_MARKERS: [&str; 4] = ["#", "//", "/*", "*"];

pub enum Directive {
    Ignore,
    /// The site runs these statements, one from each comment, and no others.
    Gql(Vec<String>),
}

/// Remembers which calls a comment silences, since many shapes pass through the same call.
#[derive(Default)]
pub struct IgnoredCalls {
    has_directives: HashMap<FileId, bool>,
    is_ignored: HashMap<CallLocation, bool>,
}

impl IgnoredCalls {
    /// `file` is the one that the call is in.
    pub fn contains(&mut self, file: &SourceFile, call: CallLocation) -> bool {
        let has_directives = self.has_directives.entry(call.file);
        if !*has_directives.or_insert_with(|| file.text.contains(DIRECTIVE_PREFIX)) {
            return false;
        }
        let is_ignored = self.is_ignored.entry(call);
        *is_ignored
            .or_insert_with(|| matches!(directive_at(&file.text, call), Some(Directive::Ignore)))
    }
}

/// What the comments in a file's text say about one of its sites.
pub fn directive_at(text: &str, site: CallLocation) -> Option<Directive> {
    if !text.contains(DIRECTIVE_PREFIX) {
        return None;
    }
    let lines: Vec<&str> = text.lines().take(site.line as usize).collect();
    // Lines count from 1. The search starts at the chain, and takes in the comments just above it.
    let mut first = (site.first_line as usize - 1).min(lines.len());
    while first > 0 && is_comment(lines[first - 1]) {
        first -= 1;
    }

    let directives: Vec<&str> =
        lines[first..].iter().filter_map(|line| directive_in(line)).collect();
    if directives.is_empty() {
        return None;
    }
    if directives.iter().any(|directive| directive.starts_with("ignore")) {
        return Some(Directive::Ignore);
    }
    Some(Directive::Gql(directives.into_iter().map(str::to_owned).collect()))
}

pub fn is_comment(line: &str) -> bool {
    COMMENT_MARKERS.iter().any(|marker| line.trim_start().starts_with(marker))
}

/// The text after `dslens:`, if that is the first thing in a comment.
fn directive_in(line: &str) -> Option<&str> {
    let (before, directive) = line.split_once(DIRECTIVE_PREFIX)?;
    if !COMMENT_MARKERS.iter().any(|marker| before.trim_end().ends_with(marker)) {
        return None;
    }
    let without_closer = directive.trim().trim_end_matches("*/").trim_end();
    Some(without_closer.trim_end_matches(';'))
}

/// The shapes of the statements that comments give, and a doubt for each that does not parse.
pub fn shapes_of(statements: &[String]) -> (ShapeSet, Vec<Doubt>) {
    let mut shapes = ShapeSet::default();
    let mut doubts = Vec::new();
    for text in statements {
        let template = Template::parse(text, &Defaults::default());
        let mut queries = Vec::new();
        for shape in &template.shapes {
            match &shape.written.query {
                Ok(query) => queries.push(query),
                Err(error) => doubts.push(Doubt::BadComment(error.message.clone())),
            }
        }
        for (query, certainty) in queries.iter().zip(certainties(&queries)) {
            let reach = Reach::new(certainty);
            shapes.add(SiteShape { query: (*query).clone(), reach });
        }
    }
    (shapes, doubts)
}
