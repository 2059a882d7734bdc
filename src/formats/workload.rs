//! Files of queries: GQL statements ended by `;`, or REST request bodies in JSON Lines.
//! Comments such as `-- runs: 200/day` give the traffic.

use super::{Input, Place, Result, json};
use crate::model::text::nearest;
use crate::model::{Partition, Progress, Value};
use crate::query::lexer::{self, TokenKind};
use crate::query::{Defaults, Operand, Statement, Template, Workload, parse_value_in};
use crate::wire;

/// See [`Statement::is_split`].
pub const SPLIT: &str = "branches: sent apart";

pub fn read(input: &Input, defaults: &Defaults) -> Result<Workload> {
    let text = input.read_text()?;
    if !text.trim_start().starts_with(['{', '[']) {
        return parse(&input.name, &text, defaults);
    }
    let mut statements = Vec::new();
    let read = json::each_value(input.text(None, &Progress::default())?, &mut |mut body, line| {
        let fault = |cause| Place::Line(line).fault(cause);
        let weight = body
            .as_object_mut()
            .and_then(|body| body.remove("weight"))
            .map_or(Some(1.0), |weight| weight.as_f64())
            .filter(|weight| *weight >= 0.0);
        statements.push(Statement {
            line,
            weight: weight.ok_or_else(|| fault("a weight is a number, 0 or more".to_owned()))?,
            ..Statement::new(
                &input.name,
                wire::from_request(&body, defaults).map_err(|it| fault(it.0))?,
            )
        });
        Ok(())
    });
    read.map_err(|error| error.in_file(&input.name))?;
    Ok(Workload { statements, ..Workload::default() })
}

pub fn parse(file: &str, text: &str, defaults: &Defaults) -> Result<Workload> {
    let mut workload = Workload::default();
    let mut comments = lexer::tokens_in(text, defaults.dialect)
        .filter(|token| token.kind == TokenKind::Comment)
        .peekable();
    let fault_at = |offset: usize| {
        move |cause: String| Place::in_text(text, offset).fault(cause).in_file(file)
    };
    let (mut line, mut counted_to, mut last_end) = (1, 0, 0);
    for span in lexer::statements(text, defaults.dialect) {
        line += text[counted_to..span.start].matches('\n').count() as u64;
        let indent =
            text[last_end..span.start].rsplit_once('\n').map_or(0, |(_, it)| it.chars().count());
        (counted_to, last_end) = (span.start, span.end);
        let gql = " ".repeat(indent) + &text[span.range()];
        let mut statement =
            Statement { line, ..Statement::new(file, Template::parse(&gql, defaults)) };
        while let Some(comment) = comments.next_if(|it| it.span.start < span.end) {
            let (words, fault) = (comment.text[2..].trim(), fault_at(comment.span.start));
            let is_directive = about_kind(words, &mut workload).map_err(fault)?
                || about_statement(words, &mut statement, &defaults.partition).map_err(fault)?;
            if !is_directive && comment.span.start < span.start {
                statement.title = Some(words.to_owned());
            }
        }
        workload.statements.push(statement);
    }
    for comment in comments {
        about_kind(comment.text[2..].trim(), &mut workload)
            .map_err(fault_at(comment.span.start))?;
    }
    Ok(workload)
}

/// The statement with the comments that [`parse`] reads its traffic from.
pub fn write(statement: &Statement, workload: &Workload) -> String {
    let mut lines: Vec<_> = workload
        .entities
        .iter()
        .map(|(kind, count)| format!("-- entities: {kind} {count}"))
        .collect();
    lines.extend(
        workload.saves_a_day.iter().map(|(kind, rate)| format!("-- saves: {kind} {rate}/day")),
    );
    lines.extend(statement.name.iter().map(|name| format!("-- name: {name}")));
    lines.push(format!("-- runs: {}/day", statement.traffic()));
    for (name, values) in &statement.stated {
        lines.push(format!("-- @{name}: {}", crate::model::text::joined(values, ", ")));
    }
    lines.push(lexer::on_one_line(statement.text()));
    lines.join("\n")
}

/// Says what is wrong with a comment that is meant to give a statement's traffic.
pub fn check_directive(line: &str, gql: &str, partition: &Partition) -> Result<(), String> {
    let (words, mut statement) =
        (line[2..].trim(), Statement::new("", Template::parse(gql, &Defaults::default())));
    let is_directive = about_kind(words, &mut Workload::default())?
        || about_statement(words, &mut statement, partition)?;
    if is_directive { Ok(()) } else { Err("that is not of the form shown".to_owned()) }
}

/// A comment that only looks like one of these, such as `runs: daily`, is a comment.
fn is_amount(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_digit())
}

fn about_kind(comment: &str, workload: &mut Workload) -> Result<bool, String> {
    let Some((word @ ("entities" | "saves"), rest)) = comment.split_once(':') else {
        return Ok(false);
    };
    let (kind, amount) = match rest.trim().split_once(char::is_whitespace) {
        Some((kind, amount)) if is_amount(amount.trim()) => (kind.to_owned(), amount.trim()),
        _ if is_amount(rest.trim()) => {
            return Err(format!("name the kind, as in `{word}: Book{rest}`"));
        }
        _ => return Ok(false),
    };
    if word == "saves" {
        workload.saves_a_day.insert(kind, rate(amount)?);
    } else {
        let count = number(amount)
            .filter(|count| *count >= 1.0)
            .ok_or("expected a number of entities, such as 5000000")?;
        workload.entities.insert(kind, count as u64);
    }
    Ok(true)
}

fn about_statement(
    comment: &str,
    statement: &mut Statement,
    partition: &Partition,
) -> Result<bool, String> {
    let Some((word, rest)) = comment.split_once(':') else { return Ok(false) };
    match (word.trim(), rest.trim()) {
        ("name", name) if !name.is_empty() && name.chars().all(lexer::is_name_char) => {
            statement.name = Some(name.to_owned())
        }
        _ if comment == SPLIT => statement.is_split = true,
        ("runs", amount) if is_amount(amount) => statement.runs_a_day = Some(rate(amount)?),
        ("weight", amount) if let Some(weight) = number(amount) => statement.weight = weight,
        (names, values) if names.starts_with('@') => {
            return state_values(names, values, statement, partition);
        }
        _ => return Ok(false),
    }
    Ok(true)
}

fn state_values(
    names: &str,
    values: &str,
    statement: &mut Statement,
    partition: &Partition,
) -> Result<bool, String> {
    let text = statement.text().to_owned();
    let bindings =
        || lexer::tokens(&text).filter(|it| it.kind == TokenKind::Binding).map(|it| &it.text[1..]);
    // Values need no quotes unless they hold a comma.
    let plain = |text: &str| {
        parse_value_in(text, partition).unwrap_or_else(|_| Operand::Value(Value::text(text.trim())))
    };
    let values = match parse_value_in(&format!("ARRAY({values})"), partition) {
        Ok(list) => list.members().to_vec(),
        Err(_) => values.split(',').map(plain).collect(),
    };
    for name in names.split(',').map(|name| name.trim().trim_start_matches('@')) {
        if bindings().all(|used| used != name) {
            return match nearest(name, bindings()) {
                Some(near) => Err(format!("the statement has no @{name}; did you mean @{near}?")),
                None => Ok(false),
            };
        }
        if values.is_empty() || values.iter().any(|it| it.value().is_none()) {
            return Err(format!("expected the values that @{name} can take, with commas between"));
        }
        statement.stated.insert(name.to_owned(), values.clone());
    }
    Ok(true)
}

/// `5000`, `5,000`, `5_000`, `5k` or `0.005M`.
fn number(text: &str) -> Option<f64> {
    let digits = text.trim().replace([',', '_'], "");
    let (digits, times) = match digits.strip_suffix(['k', 'K']) {
        Some(thousands) => (thousands, 1e3),
        None => digits.strip_suffix('M').map_or((&*digits, 1.0), |millions| (millions, 1e6)),
    };
    Some(digits.parse::<f64>().ok()? * times).filter(|it| (0.0..=1e15).contains(it))
}

/// For each day. A month is 30 days.
pub fn rate(text: &str) -> Result<f64, String> {
    let usage = || {
        format!(
            "expected a rate such as 5000/day, per second, minute, hour, day or month, found {text}"
        )
    };
    let (count, unit) = text.split_once('/').ok_or_else(usage)?;
    let each_day = match unit.trim() {
        "s" | "second" => 86_400.0,
        "min" | "minute" => 1440.0,
        "h" | "hour" => 24.0,
        "day" => 1.0,
        "month" => 1.0 / 30.0,
        _ => return Err(usage()),
    };
    Ok(number(count).ok_or_else(usage)? * each_day)
}
