//! The ways that people and their libraries write a key.

use super::lexer::{self, Token, TokenKind};
use super::{Defaults, Filter, Op, Operand, Query, Span, SyntaxError, parser};
use crate::model::text::joined;
use crate::model::{Databases, FullKey, Id, KEY, Key, Partition, PathElement, Value};

impl Key {
    /// `12`, or `smith/3` under an ancestor.
    pub fn label(&self) -> String {
        joined(self.path.iter().map(|element| &element.id), "/")
    }
}

/// As [`parse_full_key`].
pub fn parse_key(text: &str, defaults: &Defaults) -> Result<Key, SyntaxError> {
    parse_full_key(text, defaults).map(|full| full.key)
}

/// `KEY(Book, 12)`, `Book/12`, an encoded key, a key as Python, Go or Java prints it, or an id or
/// name of the default kind.
pub fn parse_full_key(text: &str, defaults: &Defaults) -> Result<FullKey, SyntaxError> {
    let full = from_any_spelling(text, defaults)?;
    match full.key.check() {
        Ok(()) => Ok(full),
        Err(fault) => Err(SyntaxError { span: Span::default(), message: fault.to_string() }),
    }
}

fn from_any_spelling(text: &str, defaults: &Defaults) -> Result<FullKey, SyntaxError> {
    let fault = |message| Err(SyntaxError { span: Span::default(), message });
    let spelt = FullKey::decode(text.trim_matches(['\'', '"']))
        .or_else(|| from_call(text, &defaults.partition));
    if let Some(full) = spelt {
        return Ok(full);
    }
    let parts: Vec<_> = text.split('/').collect();
    let path = match (parser::parse_value_in(text, &defaults.partition), &defaults.kind) {
        (Ok(Operand::Value(Value::Key(key))), _) => return Ok(key.into()),
        (Err(error), _) if text.trim_start().to_ascii_uppercase().starts_with("KEY(") => {
            return fault(format!("{text}: {error}"));
        }
        _ if let Some(path) = printed_path(&parts) => path,
        _ if parts.len().is_multiple_of(2) => {
            parts.chunks(2).map(|pair| element(pair[0], pair[1])).collect()
        }
        (_, Some(kind)) => vec![element(kind, text)],
        (_, None) => {
            return fault(
                "write the key as KEY(Kind, id) or Kind/id, or give a URL-safe key".to_owned(),
            );
        }
    };
    Ok(Key { partition: defaults.partition.clone(), path }.into())
}

fn element(kind: &str, id: &str) -> PathElement {
    PathElement {
        kind: kind.into(),
        id: id.parse().map_or_else(|_| Id::Name(id.to_owned()), Id::Int),
    }
}

/// Go's `/Book,12/Page,x` and Java's `Book(12)/Page("x")`.
fn printed_path(parts: &[&str]) -> Option<Vec<PathElement>> {
    let of_go = |part: &&str| part.split_once(',').map(|(kind, id)| element(kind, id));
    let of_java = |part: &&str| {
        let (kind, id) = part.strip_suffix(')')?.split_once('(')?;
        let id = match id.strip_prefix('"') {
            Some(name) => Id::Name(name.strip_suffix('"')?.to_owned()),
            None => Id::Int(id.parse().ok()?),
        };
        kind.chars().all(lexer::is_name_char).then(|| PathElement { kind: kind.into(), id })
    };
    match parts {
        ["", rest @ ..] if !rest.is_empty() => rest.iter().map(of_go).collect(),
        _ => parts.iter().map(of_java).collect(),
    }
}

/// `ndb.Key('Book', 12, namespace='a')`, `<Key('Book', 12), project=shop>`, `Key(urlsafe='…')`, and
/// GQL's own with its `PROJECT('shop')`.
fn from_call(text: &str, partition: &Partition) -> Option<FullKey> {
    let (callee, rest) = text.split_once('(')?;
    let names = ["key", "key.from_path"];
    names.iter().find(|name| callee.to_ascii_lowercase().ends_with(*name))?;
    // The Cloud client prints its project without quotes, after the bracket.
    let (arguments, after) = rest.trim().rsplit_once(')')?;
    let mut full = FullKey::from(Key { partition: partition.clone(), path: Vec::new() });
    for (name, value) in after.trim_end_matches('>').split(',').filter_map(|it| it.split_once('='))
    {
        full = set(full, name.trim(), value)?;
    }
    let is_prefix =
        |it: &Token<'_>| matches!(it.text, "u" | "b" | "L") && it.kind == TokenKind::Word;
    let tokens: Vec<_> = lexer::tokens(arguments).filter(|it| !is_prefix(it)).collect();
    let mut values = Vec::new();
    for argument in tokens.split(|it| it.text == ",") {
        match argument {
            [name, equals, value] if equals.text == "=" && name.text == "urlsafe" => {
                return FullKey::decode(literal(value)?.as_text()?);
            }
            [name, sign, value, ..] if matches!(sign.text, "=" | "(") => {
                full = set(full, name.text, literal(value)?.as_text()?)?
            }
            [kind] if kind.kind == TokenKind::Word && values.len().is_multiple_of(2) => {
                values.push(Value::text(kind.text))
            }
            [minus, id] if minus.text == "-" => {
                values.push(Value::Int(format!("-{}", id.text).parse().ok()?))
            }
            [value] => values.push(literal(value)?),
            _ => return None,
        }
    }
    if let [Value::Text(encoded)] = &values[..] {
        return FullKey::decode(encoded);
    }
    Some(FullKey { key: super::literal::key(full.key.partition, &values).ok()?, ..full })
}

fn literal(token: &Token<'_>) -> Option<Value> {
    let digits = token.text.strip_suffix('L').unwrap_or(token.text);
    parser::parse_value(digits).ok()?.value().cloned()
}

fn set(full: FullKey, name: &str, value: &str) -> Option<FullKey> {
    let name = name.trim_start_matches('_').to_ascii_lowercase();
    full.with(if name == "app" { "project" } else { &name }, value)
}

impl Query {
    /// With no data to go by, its home is the database that it names, or that a filter on the key does.
    pub fn implied_databases(&self) -> Databases {
        let on_key = self.filter.tests().filter(|test| test.property == KEY);
        let values = on_key.flat_map(|test| test.op.operands()).flat_map(Operand::values);
        let mut named = values.filter_map(|value| match value {
            Value::Key(key) => key.partition.database.clone(),
            _ => None,
        });
        let home = self.partition.database.clone().or_else(|| named.next());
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
