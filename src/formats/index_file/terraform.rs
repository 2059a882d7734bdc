//! `google_firestore_index` and the older `google_datastore_index`. Nothing is evaluated, so an
//! index must be written out.

use std::ops::Range;

use hcl_edit::Span;
use hcl_edit::structure::{Block, Body};

use super::listing::{self, DATASTORE_MODE, direction_word};
use super::{Entry, Flaw, Mode, Parsed};
use crate::formats::{Place, Result};

const FIRESTORE: &str = "google_firestore_index";
const DATASTORE: &str = "google_datastore_index";
const UNEVALUATED: &str = "dslens does not evaluate Terraform; \
    give it the output of `gcloud datastore indexes list` instead";

pub fn opens_a_block(line: &str) -> bool {
    let words = "resource data variable output module provider terraform locals";
    line.ends_with(['{', '}'])
        && line
            .split([' ', '"', '{'])
            .next()
            .is_some_and(|first| words.split(' ').any(|it| it == first))
}

pub fn declares_indexes(text: &str) -> bool {
    text.contains(FIRESTORE) || text.contains(DATASTORE)
}

fn parse_body(text: &str) -> Result<Body> {
    hcl_edit::parser::parse_body(text)
        .map_err(|error| Place::in_text(text, error.location().offset()).fault(error.message()))
}

/// Those that are indexes, each with its type.
fn resources<'a>(body: &'a Body, text: &'a str) -> impl Iterator<Item = (&'static str, Node<'a>)> {
    body.get_blocks("resource").filter_map(move |block| {
        let label = block.labels.first()?.as_str();
        Some(([FIRESTORE, DATASTORE].into_iter().find(|of| *of == label)?, Node { block, text }))
    })
}

#[derive(Clone, Copy)]
struct Node<'a> {
    block: &'a Block,
    text: &'a str,
}

impl<'a> Node<'a> {
    fn place(self, span: Option<Range<usize>>) -> Place {
        Place::in_text(self.text, span.unwrap_or_default().start)
    }

    fn fault(self, cause: String) -> crate::formats::FormatError {
        self.place(self.block.span()).fault(cause)
    }

    fn string(self, name: &str) -> Result<Option<&'a str>> {
        let Some(attribute) = self.block.body.get_attribute(name) else { return Ok(None) };
        let cause = || format!("{name} is not a plain string, and {UNEVALUATED}");
        attribute
            .value
            .as_str()
            .map(Some)
            .ok_or_else(|| self.place(attribute.span()).fault(cause()))
    }

    /// An attribute's expression, as its text.
    fn written(self, name: &str) -> Option<&'a str> {
        self.text.get(self.block.body.get_attribute(name)?.value.span()?)
    }

    fn required(self, name: &str) -> Result<&'a str> {
        self.string(name)?.ok_or_else(|| self.fault(format!("this block needs a {name}")))
    }

    fn children(self, name: &'a str) -> impl Iterator<Item = Self> {
        self.block.body.get_blocks(name).map(move |block| Self { block, ..self })
    }

    fn vector(self) -> Option<Mode> {
        let config = self.children("vector_config").next()?;
        let dimension =
            config.block.body.get_attribute("dimension")?.value.as_number()?.as_u64()?;
        Some(Mode::Vector { dimension })
    }
}

/// The names of the kind, the ancestor, a column's block, its name and its direction.
fn vocabulary(resource: &str) -> [&'static str; 5] {
    match resource {
        FIRESTORE => ["collection", "query_scope", "fields", "field_path", "order"],
        _ => ["kind", "ancestor", "properties", "name", "direction"],
    }
}

pub fn parse(text: &str) -> Result<Parsed> {
    let body = parse_body(text)?;
    let (mut parsed, mut line, mut counted_to) = (Parsed::default(), 1, 0);
    let mut first_database = None;
    for (of, node) in resources(&body, text) {
        let start = node.block.span().map_or(counted_to, |span| span.start);
        line += text[counted_to..start].matches('\n').count() as u64;
        counted_to = start;
        let entry = entry(of, node, line)?;
        if of == FIRESTORE && node.string("api_scope")? != Some(DATASTORE_MODE) {
            parsed.flaws.push((line, Flaw::NativeMode(entry.index.clone())));
        }
        let database = node.written("database").filter(|it| *it != "\"(default)\"");
        if *first_database.get_or_insert(database) != database {
            parsed.flaws.push((line, Flaw::AnotherDatabase));
        }
        if node.written("for_each").is_some() || node.written("count").is_some_and(|it| it != "1") {
            parsed.flaws.push((line, Flaw::Conditional(entry.index)));
        } else {
            parsed.entries.push(entry);
        }
    }
    Ok(parsed)
}

fn entry(resource: &str, node: Node<'_>, line: u64) -> Result<Entry> {
    let [kind, ancestor, columns, name, direction] = vocabulary(resource);
    if let Some(dynamic) = node.children("dynamic").next() {
        return Err(dynamic.fault(format!("this block is dynamic, and {UNEVALUATED}")));
    }
    let ancestor = listing::has_ancestor(node.string(ancestor)?).map_err(|it| node.fault(it))?;
    let mut entry = Entry::new(node.required(kind)?, ancestor, line);
    for column in node.children(columns) {
        let direction =
            listing::direction(column.string(direction)?).map_err(|it| column.fault(it))?;
        entry.push(listing::unquoted(column.required(name)?), direction, column.vector());
    }
    Ok(entry)
}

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

/// How a file's resources are written, and the names that they have taken.
struct Style {
    resource: &'static str,
    /// The lines that say which project and database.
    home: String,
    names: foldhash::HashSet<String>,
}

impl Style {
    fn plain() -> Self {
        Self { resource: FIRESTORE, home: String::new(), names: Default::default() }
    }

    fn name_for(&mut self, entry: &Entry) -> String {
        let label = entry.index.to_string().to_lowercase();
        let words = label.split(|c: char| !c.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
        let stem = format!("index_{}", words.collect::<Vec<_>>().join("_"));
        let mut names = [stem.clone()].into_iter().chain((2..).map(|n| format!("{stem}_{n}")));
        names.find(|name| self.names.insert(name.clone())).unwrap_or_default()
    }

    fn resource(&mut self, entry: &Entry) -> String {
        let (name, kind) = (self.name_for(entry), string(&entry.index.kind));
        let mut text = format!("resource \"{}\" \"{name}\" {{\n{}", self.resource, self.home);
        if self.resource == FIRESTORE {
            text += &format!("  collection  = {kind}\n  api_scope   = \"{DATASTORE_MODE}\"\n");
            text += &format!("  query_scope = \"{}\"\n", listing::query_scope(&entry.index));
        } else {
            let ancestor = if entry.index.ancestor { "ALL_ANCESTORS" } else { "NONE" };
            text += &format!("  kind     = {kind}\n  ancestor = \"{ancestor}\"\n");
        }
        for (column, mode) in entry.columns() {
            let (path, order) =
                (string(listing::field_path(&column.name)), direction_word(column.direction));
            text += &match mode {
                Some(Mode::Vector { dimension }) => format!(
                    "\n  fields {{\n    field_path = {path}\n    vector_config {{\n      dimension = {dimension}\n      flat {{}}\n    }}\n  }}\n"
                ),
                _ if self.resource == FIRESTORE => {
                    format!(
                        "\n  fields {{\n    field_path = {path}\n    order      = \"{order}\"\n  }}\n"
                    )
                }
                _ => format!(
                    "\n  properties {{\n    name      = {}\n    direction = \"{order}\"\n  }}\n",
                    string(&column.name)
                ),
            };
        }
        text + "}\n"
    }

    fn resources(mut self, entries: &[Entry]) -> String {
        entries.iter().map(|entry| self.resource(entry)).collect::<Vec<_>>().join("\n")
    }
}

pub fn write(entries: &[Entry]) -> String {
    Style::plain().resources(entries)
}

/// What to replace, and with what. New resources are like the last, and in its database.
pub fn insertion(text: &str, entries: &[Entry]) -> Result<(Range<usize>, String)> {
    let hcl = text.trim_start_matches('\u{feff}');
    let (body, mut style) = (parse_body(hcl)?, Style::plain());
    for (resource, node) in resources(&body, hcl) {
        let as_written = |name| {
            let span = node.block.body.get_attribute(name)?.span()?;
            Some(format!("  {}\n", hcl.get(span)?.trim()))
        };
        style.resource = resource;
        style.home =
            ["provider", "project", "database"].into_iter().filter_map(as_written).collect();
        style.names.extend(node.block.labels.get(1).map(|label| label.as_str().to_owned()));
    }
    let gap = if text.ends_with('\n') { "\n" } else { "\n\n" };
    Ok((text.len()..text.len(), gap.to_owned() + &style.resources(entries)))
}
