//! The ways that people and their libraries write a key.

use super::lexer::{self, Token, TokenKind};
use super::{Defaults, Operand, Span, SyntaxError, parser};
use crate::model::text::joined;
use crate::model::{FullKey, Id, Key, PathElement, Value};

impl Key {
    /// `12`, or `smith/3` under an ancestor.
    pub fn label(&self) -> String {
        let ids = self.path.iter().map(|element| match &element.id {
            Id::Int(id) => id.to_string(),
            Id::Name(name) => name.clone(),
        });
        joined(ids, "/")
    }
}

/// As [`parse_full_key`]. A workspace is one database, so a project is dropped.
pub fn parse_key(text: &str, defaults: &Defaults) -> Result<Key, SyntaxError> {
    parse_full_key(text, defaults).map(|full| full.key)
}

/// `KEY(Book, 12)`, `Book/12`, an encoded key, a key as Python, Go or Java prints it, or an id or
/// name of the default kind.
pub fn parse_full_key(text: &str, defaults: &Defaults) -> Result<FullKey, SyntaxError> {
    let fault = |message| Err(SyntaxError { span: Span::default(), message });
    let spelt = FullKey::decode(text.trim_matches(['\'', '"']))
        .or_else(|| from_call(text, &defaults.namespace));
    if let Some(full) = spelt {
        return Ok(full);
    }
    let parts: Vec<_> = text.split('/').collect();
    let path = match (parser::parse_value_in(text, &defaults.namespace), &defaults.kind) {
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
    Ok(Key { namespace: defaults.namespace.clone(), path }.into())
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
fn from_call(text: &str, namespace: &str) -> Option<FullKey> {
    let (callee, _) = text.split_once('(')?;
    let names = ["key", "key.from_path"];
    names.iter().find(|name| callee.to_ascii_lowercase().ends_with(*name))?;
    // The Cloud client prints its project without quotes, after the bracket.
    let (text, after) = text.trim().rsplit_once(')')?;
    let mut full = FullKey::from(Key { namespace: namespace.to_owned(), path: Vec::new() });
    for (name, value) in after.trim_end_matches('>').split(',').filter_map(|it| it.split_once('='))
    {
        set(&mut full, name.trim(), value)?;
    }
    let is_prefix =
        |it: &Token<'_>| matches!(it.text, "u" | "b" | "L") && it.kind == TokenKind::Word;
    let tokens: Vec<_> =
        lexer::tokens(&text[callee.len() + 1..]).filter(|it| !is_prefix(it)).collect();
    let mut values = Vec::new();
    for argument in tokens.split(|it| it.text == ",") {
        match argument {
            [name, equals, value] if equals.text == "=" && name.text == "urlsafe" => {
                return FullKey::decode(literal(value)?.as_text()?);
            }
            [name, sign, value, ..] if matches!(sign.text, "=" | "(") => {
                set(&mut full, name.text, literal(value)?.as_text()?)?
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
    values.insert(0, Value::text(&full.key.namespace));
    Some(FullKey { key: super::literal::key(&values).ok()?, ..full })
}

fn literal(token: &Token<'_>) -> Option<Value> {
    let digits = token.text.strip_suffix('L').unwrap_or(token.text);
    parser::parse_value(digits).ok()?.value().cloned()
}

fn set(full: &mut FullKey, name: &str, value: &str) -> Option<()> {
    let field = match name.trim_start_matches('_').to_ascii_lowercase().as_str() {
        "project" | "app" => &mut full.app,
        "database" => &mut full.database,
        "namespace" => &mut full.key.namespace,
        _ => return None,
    };
    value.clone_into(field);
    Some(())
}
