//! Files of queries: GQL statements ended by `;`, or REST request bodies in JSON Lines.
//!
//! In GQL, some comments are directives, which give the traffic:
//!
//! ```text
//! -- entities: Book 5000000       about a kind, wherever it is in the file
//! -- Cheap books                  any other comment before a statement is its title
//! -- runs: 200/day                about the statement that it is before or inside
//! SELECT * FROM Book WHERE price < @most;
//! ```
//!
//! What [`write()`] gives is read back as the same statement, whatever its names and strings hold.

use super::{FormatError, Input, Place, Result, json};
use crate::model::text::{joined, nearest, printable};
use crate::model::{Partition, Progress, Value};
use crate::query::lexer::{self, Token, TokenKind};
use crate::query::{
    Defaults, Dialect, Operand, Statement, Template, Workload, Written, parse_value,
    parse_value_in, quote_kind, quote_name, quote_text,
};
use crate::wire;

/// The directive for [`Statement::is_split`].
pub const SPLIT: &str = "branches: sent apart";

/// What `rising:` takes in place of a list of properties.
const NOTHING_RISES: &str = "none";

/// No amount may be larger, so that products of them stay finite.
const MAX_AMOUNT: f64 = 1e15;

pub fn read(input: &Input, defaults: &Defaults) -> Result<Workload> {
    let text = input.read_text()?;
    let start = text.trim_start();
    // GQL may start with a choice, but never with a single bracket.
    let is_json = start.starts_with(['{', '[']) && !start.starts_with("[[");
    if is_json {
        read_requests(input, defaults).map_err(|error| error.in_file(&input.name))
    } else {
        parse(&input.name, &text, defaults)
    }
}

/// Each request body may have a `weight` beside its own fields.
fn read_requests(input: &Input, defaults: &Defaults) -> Result<Workload> {
    let mut workload = Workload::default();
    let text = input.text(None, &Progress::default())?;
    json::each_value(text, &mut |mut body, line| {
        let place = Place::Line(line);
        let weight = match body.as_object_mut().and_then(|fields| fields.remove("weight")) {
            Some(weight) => weight.as_f64().filter(|weight| *weight >= 0.0),
            None => Some(1.0),
        };
        let weight = weight.ok_or_else(|| place.fault("a weight is a number, 0 or more"))?;
        let written = wire::from_request(&body, defaults).map_err(|fault| place.fault(fault.0))?;
        workload.statements.push(Statement {
            line,
            weight,
            ..Statement::new(&input.name, written)
        });
        Ok(())
    })?;
    Ok(workload)
}

/// A statement with a syntax error is kept, with that error. Only a bad directive fails the file.
pub fn parse(file: &str, text: &str, defaults: &Defaults) -> Result<Workload> {
    let fault_in = |comment: &Token<'_>, cause: String| -> FormatError {
        Place::in_text(text, comment.span.start).fault(cause).in_file(file)
    };
    let mut comments = lexer::tokens_in(text, defaults.dialect)
        .filter(|token| token.kind == TokenKind::Comment)
        .peekable();

    let mut workload = Workload::default();
    let mut line = 1;
    let mut previous = 0..0;
    for span in lexer::statements(text, defaults.dialect) {
        line += text[previous.start..span.start].matches('\n').count() as u64;
        // The statement keeps its indentation, so that the columns in its errors are the file's.
        let indent = match text[previous.end..span.start].rsplit_once('\n') {
            Some((_, start_of_line)) => start_of_line.chars().count(),
            None => 0,
        };
        previous = span.range();

        let gql = " ".repeat(indent) + &text[span.range()];
        let mut statement = Statement::new(file, Template::parse(&gql, defaults));
        statement.line = line;
        while let Some(comment) = comments.next_if(|comment| comment.span.start < span.end) {
            let words = words_of(comment.text);
            let meaning = apply_comment(words, &mut workload, &mut statement, &defaults.partition)
                .map_err(|cause| fault_in(&comment, cause))?;
            if meaning == CommentMeaning::Prose && comment.span.start < span.start {
                statement.title = Some(words.to_owned());
            }
        }
        workload.statements.push(statement);
    }

    // Comments after the last statement belong to none, so they can only be about kinds.
    for comment in comments {
        apply_to_kind(words_of(comment.text), &mut workload)
            .map_err(|cause| fault_in(&comment, cause))?;
    }
    Ok(workload)
}

/// The statement on one line, after the comments that [`parse`] reads its title and traffic from.
pub fn write(statement: &Statement, workload: &Workload) -> String {
    let mut lines = Vec::new();
    for (kind, count) in &workload.entities {
        lines.push(format!("-- entities: {} {count}", quote_kind(kind)));
    }
    for (kind, rate) in &workload.saves_a_day {
        lines.push(format!("-- saves: {} {rate}/day", quote_kind(kind)));
    }
    for (kind, properties) in &workload.rising {
        let names = joined(properties.iter().map(|name| quote_name(name)), ", ");
        let names = if names.is_empty() { NOTHING_RISES } else { &names };
        lines.push(format!("-- rising: {} {names}", quote_kind(kind)));
    }
    if let Some(title) = &statement.title {
        lines.push(title_comment(title));
    }
    if let Some(name) = &statement.name {
        lines.push(name_comment(name));
    }
    lines.push(format!("-- runs: {}/day", statement.traffic()));
    for (name, values) in &statement.stated {
        lines.push(format!("-- @{}: {}", printable(name), joined(values, ", ")));
    }
    if statement.is_split {
        lines.push(format!("-- {SPLIT}"));
    }
    lines.push(one_line_of_gql(statement));
    lines.join("\n")
}

/// A title is a plain comment, unless that could be read as a directive or as another title.
fn title_comment(title: &str) -> String {
    let is_plain = !title.contains(':') && title.trim() == title && printable(title) == title;
    if is_plain { format!("-- {title}") } else { format!("-- title: {}", quote_text(title)) }
}

fn name_comment(name: &str) -> String {
    if is_bare_name(name) && printable(name) == name {
        format!("-- name: {name}")
    } else {
        format!("-- name: {}", quote_text(name))
    }
}

/// The statement as its author spelt it, unless that has raw control characters.
fn one_line_of_gql(statement: &Statement) -> String {
    let line = lexer::on_one_line(statement.text());
    if printable(&line) == line {
        return line;
    }
    // A statement with a syntax error is displayed as it was written, so it needs both steps again.
    printable(&lexer::on_one_line(&statement.template.to_string())).into_owned()
}

/// Says what is wrong with a comment that is meant to give a statement's traffic.
pub fn check_directive(line: &str, gql: &str, partition: &Partition) -> Result<(), String> {
    let mut statement = Statement::new("", Template::parse(gql, &Defaults::default()));
    match apply_comment(words_of(line), &mut Workload::default(), &mut statement, partition)? {
        CommentMeaning::Directive => Ok(()),
        CommentMeaning::Prose => Err("that is not of the form shown".to_owned()),
    }
}

/// A comment that only looks like a directive, such as `runs: daily`, is prose.
#[derive(Clone, Copy, PartialEq)]
enum CommentMeaning {
    Directive,
    Prose,
}

fn words_of(comment: &str) -> &str {
    comment.strip_prefix("--").unwrap_or(comment).trim()
}

fn apply_comment(
    words: &str,
    workload: &mut Workload,
    statement: &mut Statement,
    partition: &Partition,
) -> Result<CommentMeaning, String> {
    match apply_to_kind(words, workload)? {
        CommentMeaning::Directive => Ok(CommentMeaning::Directive),
        CommentMeaning::Prose => apply_to_statement(words, statement, partition),
    }
}

/// Reads `entities: Book 5000`, `saves: Book 20/day` and `rising: Book created`.
fn apply_to_kind(words: &str, workload: &mut Workload) -> Result<CommentMeaning, String> {
    if let Some(rest) = words.strip_prefix("rising:") {
        let Some((kind, properties)) = rising_properties(rest.trim()) else {
            return Ok(CommentMeaning::Prose);
        };
        workload.rising.insert(kind, properties);
        return Ok(CommentMeaning::Directive);
    }
    let Some((directive @ ("entities" | "saves"), rest)) = words.split_once(':') else {
        return Ok(CommentMeaning::Prose);
    };
    let (kind, amount) = match split_kind(rest.trim()) {
        Some((kind, amount)) if is_amount(amount) => (kind, amount),
        _ if is_amount(rest.trim()) => {
            return Err(format!("name the kind, as in `{directive}: Book{}`", printable(rest)));
        }
        _ => return Ok(CommentMeaning::Prose),
    };

    if directive == "saves" {
        workload.saves_a_day.insert(kind, rate(amount)?);
    } else {
        let count = number(amount).filter(|count| *count >= 1.0);
        let count = count.ok_or("expected a number of entities, such as 5000000")?;
        workload.entities.insert(kind, count as u64);
    }
    Ok(CommentMeaning::Directive)
}

/// Reads `Book created, updated` or `Book none`.
fn rising_properties(text: &str) -> Option<(String, Vec<String>)> {
    let (kind, names) = split_kind(text)?;
    if names == NOTHING_RISES {
        return Some((kind, Vec::new()));
    }
    // The names are spelt as those of a projection are.
    let query =
        Written::parse(&format!("SELECT {names} FROM K"), &Defaults::default()).query.ok()?;
    let properties: Vec<_> = query.projection().map(|property| property.name.clone()).collect();
    if properties.is_empty() { None } else { Some((kind, properties)) }
}

/// The kind that `text` starts with, which is in backquotes or ends at a space, and the rest.
fn split_kind(text: &str) -> Option<(String, &str)> {
    let first = lexer::tokens(text).next()?;
    if first.kind == TokenKind::QuotedName {
        let kind = lexer::unquote(first.text, Dialect::Mixed);
        return Some((kind, text[first.span.end..].trim()));
    }
    let (kind, rest) = text.split_once(char::is_whitespace)?;
    Some((kind.to_owned(), rest.trim()))
}

fn apply_to_statement(
    words: &str,
    statement: &mut Statement,
    partition: &Partition,
) -> Result<CommentMeaning, String> {
    let Some((directive, rest)) = words.split_once(':') else { return Ok(CommentMeaning::Prose) };
    let rest = rest.trim();
    match directive.trim() {
        "name" if is_bare_name(rest) => statement.name = Some(rest.to_owned()),
        "name" if let Some(name) = quoted_text(rest) => statement.name = Some(name),
        "title" if let Some(title) = quoted_text(rest) => statement.title = Some(title),
        "runs" if is_amount(rest) => statement.runs_a_day = Some(rate(rest)?),
        "weight" if let Some(weight) = number(rest) => statement.weight = weight,
        names if names.starts_with('@') => return state_values(names, rest, statement, partition),
        _ if words == SPLIT => statement.is_split = true,
        _ => return Ok(CommentMeaning::Prose),
    }
    Ok(CommentMeaning::Directive)
}

fn is_bare_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(lexer::is_name_char)
}

/// The content of a GQL string in single quotes.
fn quoted_text(text: &str) -> Option<String> {
    match parse_value(text) {
        Ok(Operand::Value(Value::Text(content))) if text.starts_with('\'') => Some(content),
        _ => None,
    }
}

/// Reads `@low, @high: 0, 1000`, which gives the values that those bindings can take.
fn state_values(
    names: &str,
    values: &str,
    statement: &mut Statement,
    partition: &Partition,
) -> Result<CommentMeaning, String> {
    let mut used = Vec::new();
    for token in lexer::tokens(statement.text()) {
        if token.kind == TokenKind::Binding {
            // The name is what follows the binding's first character, which only marks it as one.
            used.push(token.text[1..].to_owned());
        }
    }
    let values = listed_values(values, partition);

    for name in names.split(',').map(|name| name.trim().trim_start_matches('@')) {
        if !used.iter().any(|used| used == name) {
            // A near miss is a slip. Anything else is prose that happens to start with an @.
            return match nearest(name, used.iter().map(String::as_str)) {
                Some(near) => Err(format!("the statement has no @{name}; did you mean @{near}?")),
                None => Ok(CommentMeaning::Prose),
            };
        }
        if values.is_empty() || values.iter().any(|operand| operand.value().is_none()) {
            return Err(format!("expected the values that @{name} can take, with commas between"));
        }
        statement.stated.insert(name.to_owned(), values.clone());
    }
    Ok(CommentMeaning::Directive)
}

/// Text needs no quotes unless it holds a comma.
fn listed_values(list: &str, partition: &Partition) -> Vec<Operand> {
    if let Ok(array) = parse_value_in(&format!("ARRAY({list})"), partition) {
        return array.members().to_vec();
    }
    let mut values = Vec::new();
    for text in list.split(',') {
        let as_gql = parse_value_in(text, partition);
        values.push(as_gql.unwrap_or_else(|_| Operand::Value(Value::text(text.trim()))));
    }
    values
}

fn is_amount(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_digit())
}

/// Reads `5000`, `5,000`, `5_000`, `5k` or `0.005M`.
fn number(text: &str) -> Option<f64> {
    let text = text.trim().replace([',', '_'], "");
    let amount = if let Some(thousands) = text.strip_suffix(['k', 'K']) {
        thousands.parse::<f64>().ok()? * 1e3
    } else if let Some(millions) = text.strip_suffix('M') {
        millions.parse::<f64>().ok()? * 1e6
    } else {
        text.parse().ok()?
    };
    (0.0..=MAX_AMOUNT).contains(&amount).then_some(amount)
}

/// Reads a rate such as `20/minute`, and gives it for each day. A month is 30 days.
pub fn rate(text: &str) -> Result<f64, String> {
    let daily =
        text.split_once('/').and_then(|(count, unit)| Some(number(count)? * in_a_day(unit)?));
    daily.ok_or_else(|| {
        format!(
            "expected a rate such as 5000/day, per second, minute, hour, day or month, found {}",
            printable(text)
        )
    })
}

/// How many of this unit of time a day has.
fn in_a_day(unit: &str) -> Option<f64> {
    match unit.trim() {
        "s" | "second" => Some(86_400.0),
        "min" | "minute" => Some(1440.0),
        "h" | "hour" => Some(24.0),
        "day" => Some(1.0),
        "month" => Some(1.0 / 30.0),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::query::{Cmp, Filter, Op, Query};

    const HOSTILE: [&str; 12] = [
        "two words",
        "a\nSELECT * FROM Other;",
        "a\r-- runs: 9/second",
        "runs: 9/second",
        "entities: Other 5",
        "branches: sent apart",
        "@value: 1",
        "title: 'x'",
        " a; -- [[b | c]] ",
        "\u{1b}[2J\u{7f}\u{9b}",
        "a\u{202e}b\u{2028}",
        "`\\u{41}'",
    ];

    fn read_back(statement: &Statement, workload: &Workload) -> Workload {
        let text = write(statement, workload);
        assert!(text.split('\n').all(|line| printable(line) == line), "{text:?}");
        let read = parse("file", &text, &Defaults::default()).unwrap();
        assert_eq!(read.statements.len(), 1, "{text}");
        read
    }

    #[test]
    fn titles_names_kinds_and_strings_stay_text() {
        for text in HOSTILE {
            let filter = Filter::all([
                Filter::compare(text, Cmp::Eq, Value::text(text)),
                Filter::test("b", Op::Compare(Cmp::Eq, Operand::Binding("value".to_owned()))),
            ]);
            let query = Query { filter, ..Query::of_kind(text) };
            let statement = Statement {
                title: Some(text.to_owned()),
                name: Some(text.to_owned()),
                stated: [("value".to_owned(), vec![Operand::Value(Value::text(text))])].into(),
                ..Statement::new("file", Written::from(query.clone()))
            };
            let workload = Workload {
                entities: [(text.to_owned(), 7)].into(),
                saves_a_day: [(text.to_owned(), 8.0)].into(),
                rising: [(text.to_owned(), vec![text.to_owned(), "b".to_owned()])].into(),
                ..Workload::default()
            };

            let read = read_back(&statement, &workload);
            assert_eq!(read.entities, workload.entities);
            assert_eq!(read.saves_a_day, workload.saves_a_day);
            assert_eq!(read.rising, workload.rising);
            let again = &read.statements[0];
            assert_eq!(again.title, statement.title);
            assert_eq!(again.name, statement.name);
            assert_eq!(again.stated, statement.stated);
            assert_eq!(again.traffic(), statement.traffic());
            assert!(!again.is_split);
            assert_eq!(again.template.shapes.len(), 1);
            assert_eq!(again.template.shapes[0].written.query, Ok(query));
        }
    }

    #[test]
    fn raw_control_characters_in_a_statement_are_written_as_escapes() {
        let gql = "SELECT * FROM K WHERE a\u{202e} = '\\\u{1b}' [[5%: AND b = '\u{9b}']]";
        let statement = Statement::new("file", Template::parse(gql, &Defaults::default()));
        let read = read_back(&statement, &Workload::default());
        assert!(statement.template.tree().is_some());
        assert_eq!(read.statements[0].template.tree(), statement.template.tree());
    }

    #[test]
    fn a_file_may_start_with_a_choice() {
        let input = Input::embedded("file", b"[[SELECT * | SELECT a]] FROM K");
        let workload = read(&input, &Defaults::default()).unwrap();
        assert_eq!(workload.statements[0].template.shapes.len(), 2);
    }
}
