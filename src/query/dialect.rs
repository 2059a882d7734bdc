//! Google's two GQL parsers. Unless one is named, text may mix what they take.

use super::{Operand, Query, Span, lexer};
use crate::model::Value;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Dialect {
    #[default]
    Mixed,
    Cloud,
    /// Of `db` and `ndb`. It has no backslash escapes, and no names qualified by the kind.
    AppEngine,
}

const APP_ENGINE_WORDS: &str = "SELECT DISTINCT FROM WHERE IN IS AND ORDER ASC DESC BY LIMIT OFFSET \
    HINT ORDER_FIRST FILTER_FIRST ANCESTOR_FIRST";
const APP_ENGINE_RESERVED: &str = "OR NOT GROUP";
const APP_ENGINE_SYMBOLS: &str = "* , ( ) = != < <= > >= ; .";
pub(super) const APP_ENGINE_CONSTRUCTORS: &str = "KEY DATETIME DATE TIME GEOPT USER";

/// Whether App Engine's grammar has these keywords or symbols.
pub(super) fn app_engine_has(phrase: &str) -> bool {
    phrase == "ANCESTOR IS"
        || phrase.starts_with("HINT")
        || (phrase != "IS" && lexer::is_listed(APP_ENGINE_WORDS, phrase))
        || lexer::is_listed(APP_ENGINE_SYMBOLS, phrase)
}

pub(super) fn app_engine_reserves(word: &str) -> bool {
    lexer::is_listed(APP_ENGINE_WORDS, word) || lexer::is_listed(APP_ENGINE_RESERVED, word)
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
