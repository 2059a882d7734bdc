//! The ways that people and their libraries write a key, and the partitions of a query's keys.

use super::lexer::{self, Token, TokenKind};
use super::{Defaults, Filter, Op, Operand, Query, Span, SyntaxError, literal, parser};
use crate::model::text::joined;
use crate::model::{Databases, FullKey, Id, KEY, Key, Partition, PathElement, Value};

impl Key {
    /// The ids alone: `12`, or `smith/3` under an ancestor.
    pub fn label(&self) -> String {
        joined(self.path.iter().map(|element| &element.id), "/")
    }
}

/// Reads a key in any of the spellings of [`parse_full_key`].
pub fn parse_key(text: &str, defaults: &Defaults) -> Result<Key, SyntaxError> {
    parse_full_key(text, defaults).map(|full| full.key)
}

/// Reads `KEY(Book, 12)`, `Book/12`, an encoded key, a key as Python, Go or Java prints it, or an id
/// or name of the default kind.
pub fn parse_full_key(text: &str, defaults: &Defaults) -> Result<FullKey, SyntaxError> {
    let full = from_any_spelling(text, defaults).map_err(without_span)?;
    full.key.check().map_err(|fault| without_span(fault.to_string()))?;
    Ok(full)
}

fn without_span(message: String) -> SyntaxError {
    SyntaxError { span: Span::default(), message }
}

fn from_any_spelling(text: &str, defaults: &Defaults) -> Result<FullKey, String> {
    if let Some(full) = FullKey::decode(text.trim_matches(['\'', '"'])) {
        return Ok(full);
    }
    if let Some(full) = from_call(text, &defaults.partition) {
        return Ok(full);
    }
    match parser::parse_value_in(text, &defaults.partition) {
        Ok(Operand::Value(Value::Key(key))) => return Ok(key.into()),
        // The text is clearly meant as GQL, so its error is not passed over for a looser reading.
        Err(error) if text.trim_start().to_ascii_uppercase().starts_with("KEY(") => {
            return Err(format!("{text}: {error}"));
        }
        _ => {}
    }

    let parts: Vec<_> = text.split('/').collect();
    let path = if let Some(path) = printed_path(&parts) {
        path
    } else if parts.len().is_multiple_of(2) {
        // The parts are kinds and ids in turn, as in `Shelf/3/Book/12`.
        parts.chunks(2).map(|pair| element(pair[0], pair[1])).collect()
    } else if let Some(kind) = &defaults.kind {
        vec![element(kind, text)]
    } else {
        return Err("write the key as KEY(Kind, id) or Kind/id, or give a URL-safe key".to_owned());
    };
    Ok(Key { partition: defaults.partition.clone(), path }.into())
}

/// An id that is not a number is a name.
fn element(kind: &str, id: &str) -> PathElement {
    let id = match id.parse() {
        Ok(number) => Id::Int(number),
        Err(_) => Id::Name(id.to_owned()),
    };
    PathElement { kind: kind.into(), id }
}

/// Reads Go's `/Book,12/Page,x` and Java's `Book(12)/Page("x")`, cut at their slashes.
fn printed_path(parts: &[&str]) -> Option<Vec<PathElement>> {
    match parts {
        ["", rest @ ..] if !rest.is_empty() => rest.iter().map(|part| go_element(part)).collect(),
        _ => parts.iter().map(|part| java_element(part)).collect(),
    }
}

fn go_element(text: &str) -> Option<PathElement> {
    let (kind, id) = text.split_once(',')?;
    Some(element(kind, id))
}

fn java_element(text: &str) -> Option<PathElement> {
    let (kind, id) = text.strip_suffix(')')?.split_once('(')?;
    if !kind.chars().all(lexer::is_name_char) {
        return None;
    }
    let id = match id.strip_prefix('"') {
        Some(name) => Id::Name(name.strip_suffix('"')?.to_owned()),
        None => Id::Int(id.parse().ok()?),
    };
    Some(PathElement { kind: kind.into(), id })
}

/// Reads `ndb.Key('Book', 12, namespace='a')`, `<Key('Book', 12), project=shop>`,
/// `Key(urlsafe='…')`, and GQL's own with its `PROJECT('shop')`.
fn from_call(text: &str, partition: &Partition) -> Option<FullKey> {
    let (callee, rest) = text.split_once('(')?;
    let callee = callee.to_ascii_lowercase();
    if !callee.ends_with("key") && !callee.ends_with("key.from_path") {
        return None;
    }
    let (arguments, after_call) = rest.trim().rsplit_once(')')?;

    // The Cloud client prints its project without quotes, after the closing parenthesis.
    let mut full = FullKey::from(Key { partition: partition.clone(), path: Vec::new() });
    for setting in after_call.trim_end_matches('>').split(',') {
        if let Some((name, value)) = setting.split_once('=') {
            full = with_setting(full, name.trim(), value)?;
        }
    }

    let tokens: Vec<_> = lexer::tokens(arguments).filter(|it| !is_python_affix(it)).collect();
    let mut path = Vec::new();
    for argument in tokens.split(|token| token.text == ",") {
        let expects_kind = path.len().is_multiple_of(2);
        match argument {
            [name, equals, value] if name.text == "urlsafe" && equals.text == "=" => {
                return FullKey::decode(value_of(value)?.as_text()?);
            }
            // This is a part of the partition, as in `namespace='a'` or `PROJECT('shop')`.
            [name, sign, value, ..] if matches!(sign.text, "=" | "(") => {
                full = with_setting(full, name.text, value_of(value)?.as_text()?)?;
            }
            [kind] if expects_kind && kind.kind == TokenKind::Word => {
                path.push(Value::text(kind.text));
            }
            [minus, digits] if minus.text == "-" => {
                path.push(Value::Int(format!("-{}", digits.text).parse().ok()?));
            }
            [value] => path.push(value_of(value)?),
            _ => return None,
        }
    }

    // A lone string has no id to go with it, so it can only be an encoded key.
    if let [Value::Text(encoded)] = &path[..] {
        return FullKey::decode(encoded);
    }
    let key = literal::key(full.key.partition, &path).ok()?;
    Some(FullKey { key, ..full })
}

/// Whether the token is a letter that Python 2 adds to a literal: `u'name'`, `b'name'` or `12L`.
fn is_python_affix(token: &Token<'_>) -> bool {
    token.kind == TokenKind::Word && matches!(token.text, "u" | "b" | "L")
}

/// The value of a literal token, without the `L` that ends a long integer in Python 2.
fn value_of(token: &Token<'_>) -> Option<Value> {
    let gql = token.text.strip_suffix('L').unwrap_or(token.text);
    parser::parse_value(gql).ok()?.value().cloned()
}

/// Sets a part of the partition by any library's name for it, such as `_app` for the project.
fn with_setting(full: FullKey, name: &str, value: &str) -> Option<FullKey> {
    let name = name.trim_start_matches('_').to_ascii_lowercase();
    let part = if name == "app" { "project" } else { &name };
    full.with(part, value)
}

impl Query {
    /// With no data to go by, the home database is the one that the query names, or else the one
    /// that a filter on the key does.
    pub fn implied_databases(&self) -> Databases {
        let on_key = self.filter.tests().filter(|test| test.property == KEY);
        let values = on_key.flat_map(|test| test.op.operands()).flat_map(Operand::values);
        let mut named_by_keys = values.filter_map(|value| match value {
            Value::Key(key) => key.partition.database.clone(),
            _ => None,
        });
        let home = self.partition.database.clone().or_else(|| named_by_keys.next());
        Databases::at_home_in(Some(home.unwrap_or_default()))
    }

    /// Gives the keys in its filters the form that they are stored in.
    pub fn resolve_keys(&mut self, databases: &Databases) {
        for test in self.filter.tests_mut() {
            test.op.each_key_mut(&|key| databases.resolve(&mut key.partition));
        }
    }
}

impl Filter {
    /// Gives its keys each part of `partition` that they do not name, as the parser would have.
    pub(super) fn default_keys_to(&mut self, partition: &Partition) {
        for test in self.tests_mut() {
            for operand in test.op.operands_mut() {
                operand.for_each_member(&|member| default_key_to(member, partition));
            }
        }
    }
}

fn default_key_to(operand: &mut Operand, partition: &Partition) {
    match operand {
        Operand::Value(Value::Key(key)) => {
            let mut names = key.partition.names();
            for (name, default) in names.iter_mut().zip(partition.names()) {
                if name.is_empty() {
                    *name = default;
                }
            }
            let [project, database, namespace] = names;
            key.partition = Partition::new(project, database, namespace);
        }
        // The first arguments of an unfinished key are the names of its partition.
        Operand::Call(constructor, arguments) if constructor == "KEY" => {
            for (argument, default) in arguments.iter_mut().zip(partition.names()) {
                if argument.value().and_then(Value::as_text) == Some("") {
                    *argument = Operand::Value(Value::text(default));
                }
            }
        }
        _ => {}
    }
}

impl Op {
    pub fn each_key_mut(&mut self, visit: &dyn Fn(&mut Key)) {
        for operand in self.operands_mut() {
            operand.for_each_member(&|member| {
                if let Operand::Value(Value::Key(key)) = member {
                    visit(key);
                }
            });
        }
    }
}
