//! Reads one query in whatever form people have it: GQL, an encoded key, a REST body or builder
//! code. The forms are tried in that order.

use std::io;

use super::files::{SourceFile, starts_as_gql};
use super::project::SourceExtent;
use super::readers::{GRAMMARS, SourceLanguage};
use super::{SourceScan, analyse};
use crate::formats::{FormatError, Place};
use crate::model::{FullKey, KEY, Key, Progress, Value};
use crate::query::{
    Cmp, Defaults, Filter, MAX_BYTES, Query, Statement, Template, Workload, Written,
};
use crate::wire;

/// `origin` stands in for a file's name. The workload always has a statement: text that is in none
/// of the other forms is returned as GQL, with its syntax error.
pub fn read_typed(origin: &str, text: &str, defaults: &Defaults) -> Result<Workload, FormatError> {
    let gql = Template::parse(text, defaults);
    if gql.shapes[0].written.query.is_ok() || starts_as_gql(text) || text.len() > MAX_BYTES {
        return Ok(workload_of(origin, gql));
    }
    if let Some(FullKey { key, .. }) = FullKey::decode(text) {
        return Ok(workload_of(origin, query_by_key(key)));
    }
    if text.trim_start().starts_with('{') {
        let request = read_request(text, defaults).map_err(|cause| fault(origin, cause))?;
        return Ok(workload_of(origin, request));
    }

    let Some(scan) = scan_fragment(origin, text)? else { return Ok(workload_of(origin, gql)) };
    let workload = scan.workload(defaults);
    if workload.statements.is_empty() {
        let reason = match workload.unresolved.first() {
            Some(blind_spot) => &blind_spot.reason,
            None => "a comment silences it",
        };
        return Err(fault(origin, format!("this code cannot be followed: {reason}")));
    }
    Ok(workload)
}

fn workload_of(origin: &str, template: Template) -> Workload {
    Workload { statements: vec![Statement::new(origin, template)], ..Workload::default() }
}

fn fault(origin: &str, cause: String) -> FormatError {
    Place::File.fault(cause).in_file(origin)
}

fn query_by_key(key: Key) -> Template {
    let mut query = Query::of_kind_in(key.kind(), &key.partition);
    query.filter = Filter::compare(KEY, Cmp::Eq, Value::Key(key));
    Written::from(query).into()
}

/// Reads the JSON body of a `runQuery` request.
fn read_request(text: &str, defaults: &Defaults) -> Result<Template, String> {
    let body = serde_json::from_str(text).map_err(|error| error.to_string())?;
    let written = wire::from_request(&body, defaults).map_err(|error| error.0)?;
    Ok(written.into())
}

/// Scans the text in every language, and keeps the reading with the fewest syntax errors and then
/// the fewest doubts. Returns `None` if no reading has a site.
fn scan_fragment(origin: &str, text: &str) -> io::Result<Option<SourceScan>> {
    // A site is a call, so text without a bracket is not worth parsing.
    if !text.contains('(') {
        return Ok(None);
    }

    let mut readings = Vec::new();
    for grammar in &GRAMMARS {
        let text = complete_fragment(text, grammar.language);
        let file = SourceFile {
            name: origin.to_owned(),
            grammar,
            text,
            is_test: false,
            gstore_models: None,
        };
        let scan = analyse(&[file], SourceExtent::Fragment, &Progress::default())?;
        if !scan.sites.is_empty() {
            readings.push(scan);
        }
    }
    Ok(readings.into_iter().min_by_key(|scan| (scan.skipped.len(), count_doubts(scan))))
}

fn count_doubts(scan: &SourceScan) -> usize {
    scan.sites.iter().map(|site| site.doubts.len()).sum()
}

/// A fragment is often copied without its last semicolon, or with its indentation.
fn complete_fragment(text: &str, language: SourceLanguage) -> String {
    match language {
        SourceLanguage::Java => format!("{};", text.trim_end()),
        SourceLanguage::Python => unindent(text),
        SourceLanguage::Go | SourceLanguage::JavaScript => format!("{text}\n"),
    }
}

/// Removes the indentation that all the lines share. A line that starts with `.` is joined to the
/// one before by a backslash, in place of the brackets that were around the chain.
fn unindent(text: &str) -> String {
    let filled_lines = text.lines().filter(|line| !line.trim().is_empty());
    let shared = filled_lines.map(indentation_of).min().unwrap_or(0);

    let mut unindented = String::new();
    for line in text.lines() {
        if line.trim_start().starts_with('.') && unindented.ends_with(")\n") {
            // The backslash goes before the newline that ends the previous line.
            unindented.insert(unindented.len() - 1, '\\');
        }
        unindented.push_str(line.get(shared..).unwrap_or_default());
        unindented.push('\n');
    }
    unindented
}

fn indentation_of(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}
