//! Files of queries: GQL statements ended by `;`, or REST request bodies in JSON Lines.

use super::{Input, Place, Result, json, rest_query};
use crate::model::Progress;
use crate::query::lexer;

#[derive(Clone, Debug)]
pub struct Statement {
    pub file: String,
    /// From 1, or 0 if there is no file.
    pub line: u64,
    /// Starts at the start of its line, so that columns are the file's.
    pub gql: String,
    /// The comment on the line before.
    pub title: Option<String>,
    pub namespace: Option<String>,
    /// How often it runs, relative to the others.
    pub weight: f64,
}

impl Statement {
    pub fn label(&self) -> String {
        if self.line == 0 { self.file.clone() } else { format!("{}:{}", self.file, self.line) }
    }

    /// One that was not read from a file.
    pub fn typed(file: &str, gql: &str) -> Self {
        Self {
            file: file.to_owned(),
            line: 0,
            gql: gql.to_owned(),
            title: None,
            namespace: None,
            weight: 1.0,
        }
    }
}

pub fn read(input: &Input) -> Result<Vec<Statement>> {
    let text = input.read_text()?;
    if !text.trim_start().starts_with(['{', '[']) {
        return Ok(statements(&input.name, &text));
    }
    let mut statements = Vec::new();
    let read = json::each_value(input.text(None, &Progress::default())?, &mut |body, line| {
        let fault = |cause| Place::Line(line).fault(cause);
        let weight = body
            .get("weight")
            .map_or(Some(1.0), serde_json::Value::as_f64)
            .filter(|weight| *weight >= 0.0);
        statements.push(Statement {
            line,
            namespace: body["partitionId"]["namespaceId"].as_str().map(str::to_owned),
            weight: weight.ok_or_else(|| fault("a weight is a number, 0 or more".to_owned()))?,
            ..Statement::typed(&input.name, &rest_query::request_to_gql(&body).map_err(fault)?)
        });
        Ok(())
    });
    read.map(|()| statements).map_err(|error| error.in_file(&input.name))
}

pub fn statements(file: &str, text: &str) -> Vec<Statement> {
    let (mut line, mut counted_to, mut last_end) = (1, 0, 0);
    let statement = |span: crate::query::Span| {
        line += text[counted_to..span.start].matches('\n').count() as u64;
        let gap = &text[last_end..span.start];
        (counted_to, last_end) = (span.start, span.end);
        let indent = gap.rsplit_once('\n').map_or(0, |(_, indent)| indent.chars().count());
        let comment = gap
            .trim_end()
            .lines()
            .last()
            .and_then(|last| last.trim().strip_prefix("--"))
            .map(str::trim);
        let weight =
            comment.and_then(|comment| comment.strip_prefix("weight:")?.trim().parse().ok());
        let gql = " ".repeat(indent) + &text[span.range()];
        Statement {
            line,
            title: comment.map(str::to_owned),
            weight: weight.unwrap_or(1.0),
            ..Statement::typed(file, &gql)
        }
    };
    lexer::statements(text).into_iter().map(statement).collect()
}
