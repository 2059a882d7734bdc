//! One query in whatever form people have it: GQL, builder code, a REST body or an encoded key.

use super::files::{SourceFile, starts_as_gql};
use super::readers::{GRAMMARS, Language};
use super::{Scan, analyse};
use crate::formats::{FormatError, Place};
use crate::model::{FullKey, KEY, Progress, Value};
use crate::query::{
    Cmp, Defaults, Filter, MAX_BYTES, Query, Statement, Template, Workload, Written,
};
use crate::wire;

/// `origin` stands for a file's name. What is none of the others is GQL, perhaps with a fault.
/// There is always a statement.
pub fn read_typed(origin: &str, text: &str, defaults: &Defaults) -> Result<Workload, FormatError> {
    let only = |template: Template| Workload {
        statements: vec![Statement::new(origin, template)],
        ..Workload::default()
    };
    let gql = Template::parse(text, defaults);
    if gql.shapes[0].written.query.is_ok() || starts_as_gql(text) || text.len() > MAX_BYTES {
        return Ok(only(gql));
    }
    if let Some(FullKey { key, .. }) = FullKey::decode(text) {
        let of_kind = Query::of_kind_in(key.kind(), &key.partition);
        let query = Query { filter: Filter::compare(KEY, Cmp::Eq, Value::Key(key)), ..of_kind };
        return Ok(only(Written::from(query).into()));
    }
    if text.trim_start().starts_with('{') {
        let fault = |cause: String| Place::File.fault(cause).in_file(origin);
        let body = serde_json::from_str(text).map_err(|error| fault(error.to_string()))?;
        return Ok(only(wire::from_request(&body, defaults).map_err(|it| fault(it.0))?.into()));
    }
    let Some(scan) = as_code(origin, text)? else { return Ok(only(gql)) };
    let workload = scan.workload(defaults);
    if workload.statements.is_empty() {
        let reason = workload.unresolved.first().map_or("a comment silences it", |it| &it.reason);
        return Err(Place::File
            .fault(format!("this code cannot be followed: {reason}"))
            .in_file(origin));
    }
    Ok(workload)
}

/// In the language that makes the most of it.
fn as_code(origin: &str, text: &str) -> std::io::Result<Option<Scan>> {
    let mut readings = Vec::new();
    for grammar in GRAMMARS.iter().filter(|_| text.contains('(')) {
        // A fragment is often copied without its last semicolon, or with its indentation.
        let text = match grammar.language {
            Language::Java => format!("{};", text.trim_end()),
            Language::Python => unindented(text),
            Language::Go | Language::JavaScript => format!("{text}\n"),
        };
        let file = SourceFile { name: origin.to_owned(), grammar, text, is_test: false };
        readings.push(analyse(&[file], true, &Progress::default())?);
    }
    readings.retain(|scan| !scan.sites.is_empty());
    let doubts = |scan: &Scan| scan.sites.iter().map(|site| site.doubts.len()).sum::<usize>();
    Ok(readings.into_iter().min_by_key(|scan| (scan.skipped.len(), doubts(scan))))
}

/// A line that starts with `.` is joined to the one before, as the brackets around it would have.
fn unindented(text: &str) -> String {
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let shared = text.lines().filter(|line| !line.trim().is_empty()).map(indent).min().unwrap_or(0);
    let mut whole = String::new();
    for line in text.lines() {
        if line.trim_start().starts_with('.') && whole.ends_with(")\n") {
            whole.insert(whole.len() - 1, '\\');
        }
        whole.extend([line.get(shared..).unwrap_or_default(), "\n"]);
    }
    whole
}
