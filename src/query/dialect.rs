//! The dialects of Google's two GQL parsers. Unless one is named, text may mix what they take.

use super::{Operand, Query, Span, lexer};
use crate::model::Value;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Dialect {
    #[default]
    Mixed,
    Cloud,
    /// The dialect of `db` and `ndb`. It has no backslash escapes, and no names qualified by the kind.
    AppEngine,
}

const APP_ENGINE_WORDS: &str = "SELECT DISTINCT FROM WHERE IN IS AND ORDER ASC DESC BY LIMIT OFFSET \
    HINT ORDER_FIRST FILTER_FIRST ANCESTOR_FIRST";
const APP_ENGINE_RESERVED: &str = "OR NOT GROUP";
const APP_ENGINE_SYMBOLS: &str = "* , ( ) = != < <= > >= ; .";
pub(super) const APP_ENGINE_CONSTRUCTORS: &str = "KEY DATETIME DATE TIME GEOPT USER";

/// Whether App Engine's grammar has these keywords or symbols.
pub(super) fn app_engine_has(phrase: &str) -> bool {
    match phrase {
        // It has IS only after ANCESTOR.
        "IS" => false,
        "ANCESTOR IS" => true,
        // A hint is a phrase of two words, and the lists hold only single ones.
        _ if phrase.starts_with("HINT") => true,
        _ => {
            lexer::is_listed(APP_ENGINE_WORDS, phrase)
                || lexer::is_listed(APP_ENGINE_SYMBOLS, phrase)
        }
    }
}

pub(super) fn app_engine_reserves(word: &str) -> bool {
    lexer::is_listed(APP_ENGINE_WORDS, word) || lexer::is_listed(APP_ENGINE_RESERVED, word)
}

impl Query {
    /// The first place with a value that is written out. A null does not count, since `IS NULL`
    /// gives the same tree.
    pub fn first_literal(&self) -> Option<Span> {
        for test in self.filter.tests() {
            let mut values = test.op.operands().flat_map(Operand::values);
            if values.any(|value| *value != Value::Null) {
                return Some(test.span);
            }
        }
        if self.paging.limit.is_some() {
            return Some(self.paging.limit_span);
        }
        if self.paging.offset.is_some() {
            return Some(self.paging.offset_span);
        }
        None
    }
}
