//! Which of a query's rows are wanted: its limit, its offset and its cursors.

use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use super::{Operand, Span, print};
use crate::model::Value;

/// A place between two rows. Only the executor knows what its bytes mean.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cursor(pub Vec<u8>);

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&URL_SAFE_NO_PAD.encode(&self.0))
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Paging {
    pub limit: Option<u64>,
    pub offset: Option<u64>,
    pub start: Option<Cursor>,
    pub end: Option<Cursor>,
    /// Bindings without a value yet. Each may turn out to be a count or a cursor.
    pub unbound: Vec<(Keyword, String)>,
    pub limit_span: Span,
    pub offset_span: Span,
}

/// In GQL, LIMIT gives the limit and the end cursor, and OFFSET the offset and the start cursor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keyword {
    Limit,
    Offset,
}

impl Paging {
    pub fn limited(limit: Option<u64>) -> Self {
        Self { limit, ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn has_cursor(&self) -> bool {
        self.start.is_some() || self.end.is_some()
    }

    pub fn span(&self, keyword: Keyword) -> Span {
        match keyword {
            Keyword::Limit => self.limit_span,
            Keyword::Offset => self.offset_span,
        }
    }

    /// Takes one term that follows the keyword in GQL.
    pub(super) fn add(&mut self, keyword: Keyword, term: Operand) -> Result<(), String> {
        let (count, cursor) = match keyword {
            Keyword::Limit => (&mut self.limit, &mut self.end),
            Keyword::Offset => (&mut self.offset, &mut self.start),
        };
        match term {
            Operand::Binding(name) => self.unbound.push((keyword, name)),
            Operand::Value(Value::Int(n @ 0..)) if count.is_none() => *count = Some(n as u64),
            Operand::Value(Value::Blob(bytes)) if cursor.is_none() => *cursor = Some(Cursor(bytes)),
            _ => return Err("expected a count of 0 or more, a cursor, or one of each".to_owned()),
        }
        Ok(())
    }

    /// What follows the keyword in GQL: the cursor first.
    pub fn terms(&self, keyword: Keyword) -> Vec<String> {
        let (count, cursor) = match keyword {
            Keyword::Limit => (self.limit, &self.end),
            Keyword::Offset => (self.offset, &self.start),
        };

        let mut terms = Vec::new();
        if let Some(cursor) = cursor {
            terms.push(format!("CURSOR('{cursor}')"));
        }
        for (_, name) in self.unbound.iter().filter(|(own, _)| *own == keyword) {
            terms.push(print::binding(name));
        }
        if let Some(count) = count {
            // GQL's integers are signed.
            terms.push(count.min(i64::MAX as u64).to_string());
        }
        terms
    }
}
