//! The short ways to write a key.

use super::{Defaults, Operand, Span, SyntaxError, parser};
use crate::model::text::joined;
use crate::model::{Id, Key, Value};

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

/// `KEY(Book, 12)`, `Book/12`, or an id or name of the default kind.
pub fn parse_key(text: &str, defaults: &Defaults) -> Result<Key, SyntaxError> {
    let fault = |message| Err(SyntaxError { span: Span::default(), message });
    let id = |text: &str| text.parse().map_or_else(|_| Id::Name(text.to_owned()), Id::Int);
    let parts: Vec<_> = text.split('/').collect();
    let path = match (parser::parse_value_in(text, &defaults.namespace), &defaults.kind) {
        (Ok(Operand::Value(Value::Key(key))), _) => return Ok(key),
        (Err(error), _) if text.trim_start().to_ascii_uppercase().starts_with("KEY(") => {
            return fault(format!("{text}: {error}"));
        }
        _ if parts.len().is_multiple_of(2) => {
            parts.chunks(2).flat_map(|pair| Key::root(pair[0], id(pair[1])).path).collect()
        }
        (_, Some(kind)) => Key::root(kind.as_str(), id(text)).path,
        (_, None) => return fault("write the key as KEY(Kind, id) or Kind/id".to_owned()),
    };
    Ok(Key { namespace: defaults.namespace.clone(), path })
}
