//! Files of queries: GQL statements ended by `;`, or REST request bodies in JSON Lines.

use super::{Input, Place, Result, json, rest_query};
use crate::model::Progress;
use crate::query::{Defaults, Statement, Written, lexer};

pub fn read(input: &Input, defaults: &Defaults) -> Result<Vec<Statement>> {
    let text = input.read_text()?;
    if !text.trim_start().starts_with(['{', '[']) {
        return Ok(statements(&input.name, &text, defaults));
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
            weight: weight.ok_or_else(|| fault("a weight is a number, 0 or more".to_owned()))?,
            ..Statement::new(&input.name, rest_query::from_request(&body, defaults).map_err(fault)?)
        });
        Ok(())
    });
    read.map(|()| statements).map_err(|error| error.in_file(&input.name))
}

fn statements(file: &str, text: &str, defaults: &Defaults) -> Vec<Statement> {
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
            ..Statement::new(file, Written::parse(&gql, defaults))
        }
    };
    lexer::statements(text).into_iter().map(statement).collect()
}
