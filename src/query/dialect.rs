//! Reading GQL as strictly as one of Google's parsers does. Elsewhere it may mix the two.

use super::{Defaults, Operand, Query, Span, Spelling, SyntaxError, Written};
use crate::model::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Cloud,
}

impl Written {
    pub fn in_dialect(text: &str, defaults: &Defaults, dialect: Dialect) -> Self {
        Self::plain(text.into(), text, defaults).held_to(dialect)
    }

    /// With a syntax error in place of a query that the dialect's parser would refuse.
    pub fn held_to(mut self, Dialect::Cloud: Dialect) -> Self {
        let refused = self.spellings.iter().find_map(|(span, spelling)| match spelling {
            Spelling::NotCloud(instead) => Some(SyntaxError {
                span: *span,
                message: format!("Cloud GQL refuses this; it wants {instead}"),
            }),
            Spelling::Contains => None,
        });
        self.query = self.query.and_then(|query| refused.map_or(Ok(query), Err));
        self
    }
}

impl Query {
    /// The first place with a value that is written out. `IS NULL` has none.
    pub fn first_literal(&self) -> Option<Span> {
        let is_literal = |operand: &Operand| operand.values().any(|value| *value != Value::Null);
        let in_filter = self.filter.tests().find(|test| test.op.operands().any(is_literal));
        let in_paging = [
            (self.paging.limit, self.paging.limit_span),
            (self.paging.offset, self.paging.offset_span),
        ];
        in_filter
            .map(|test| test.span)
            .or(in_paging.into_iter().find_map(|(count, span)| count.map(|_| span)))
    }
}
