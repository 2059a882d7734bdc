//! Syntax errors, and spellings that a dialect refuses.

use super::{Expected, Parser, Result, Spelling, SyntaxError};
use crate::query::lexer::{self, Token, TokenKind};
use crate::query::{Dialect, Span};

/// How much of an unexpected token an error shows.
const MAX_SHOWN_CHARS: usize = 40;

impl Parser<'_> {
    /// Fails, pointing at what has been read since `start`.
    pub(super) fn fault<T>(&self, start: Span, message: impl Into<String>) -> Result<T> {
        Err(SyntaxError { span: self.since(start), message: message.into() })
    }

    /// Notes that Cloud GQL would refuse what has been read since `start`.
    pub(super) fn not_cloud(&mut self, start: Span, instead: &'static str) {
        match self.dialect {
            Dialect::Mixed => self.spellings.push((self.since(start), Spelling::NotCloud(instead))),
            Dialect::Cloud => {
                self.refuse(start, format!("Cloud GQL refuses this; it wants {instead}"));
            }
            Dialect::AppEngine => {}
        }
    }

    /// Notes that App Engine's GQL would refuse what has been read since `start`.
    pub(super) fn not_app_engine(&mut self, start: Span, what: &str) {
        if self.dialect == Dialect::AppEngine {
            self.refuse(start, format!("App Engine's GQL has no {what}"));
        }
    }

    /// Keeps the first refusal and lets the parser read on, so that a real syntax error still wins.
    fn refuse(&mut self, start: Span, message: String) {
        let span = self.since(start);
        self.refusal.get_or_insert(SyntaxError { span, message });
    }

    /// The error for a next token that is none of those that were looked for.
    pub(super) fn unexpected(&self) -> SyntaxError {
        let message = match self.peek() {
            None => format!("expected {}, but the query ends here", self.expected_in_words()),
            Some(token) if let Some(mistake) = self.common_mistake(token) => mistake.to_owned(),
            Some(token) => {
                let found: String = token.text.chars().take(MAX_SHOWN_CHARS).collect();
                let hint = self.quoting_hint().unwrap_or_default();
                format!("expected {}, found {found}{hint}", self.expected_in_words())
            }
        };
        SyntaxError { span: self.here(), message }
    }

    /// Such as `AND, OR or ORDER BY`.
    fn expected_in_words(&self) -> String {
        let words: Vec<_> = self.expected.iter().map(Expected::describe).collect();
        match &words[..] {
            [] => "the end of the query".to_owned(),
            [only] => (*only).to_owned(),
            [others @ .., last] => format!("{} or {last}", others.join(", ")),
        }
    }

    fn common_mistake(&self, next: Token<'_>) -> Option<&'static str> {
        if next.kind == TokenKind::Unclosed {
            Some("this quote is never closed")
        } else if matches!(next.text, "‘" | "’" | "“" | "”") {
            Some("this is a curly quote; GQL needs straight ones")
        } else if self.position > 0 && self.sees("SELECT") {
            Some("a new query starts here; end the one before it with ;")
        } else if self.sees("GROUP BY") || self.sees("( * )") {
            // A stray `(*)` is what is left of `SELECT a, COUNT(*)` once COUNT is read as a name.
            Some("Datastore has no GROUP BY: select properties or aggregates, not both")
        } else {
            None
        }
    }

    /// A hint for a name that stops at a space or a hyphen, and then goes on.
    fn quoting_hint(&self) -> Option<String> {
        let name_index = self.last_name?;
        let name = self.tokens[name_index];
        if self.position != name_index + 1 || !is_plain_word(name) {
            return None;
        }

        let next = self.peek()?;
        let is_hyphenated = next.text == "-" && next.span.start == name.span.end;
        let whole_name = match self.peek_ahead(1) {
            Some(after_hyphen) if is_hyphenated => format!("{}-{}", name.text, after_hyphen.text),
            _ if is_plain_word(next) => format!("{} {}", name.text, next.text),
            _ => return None,
        };
        Some(format!("; if that is one name, it goes in backquotes: `{whole_name}`"))
    }
}

fn is_plain_word(token: Token<'_>) -> bool {
    token.kind == TokenKind::Word && !lexer::is_keyword(token.text)
}

impl Expected {
    fn describe(&self) -> &'static str {
        match self {
            Self::Text(",") => "a comma",
            Self::Text(text) => text,
            Self::Kind => "a kind",
            Self::Property => "a property",
            Self::Value => "a value",
        }
    }
}
