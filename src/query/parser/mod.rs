//! Recursive descent over both GQL dialects and the operators that Datastore lacks.
//!
//! Every failed attempt to read a token is remembered, so the same pass gives both the
//! "expected …" of an error and the editor's completions.

mod filter;
mod operand;
mod statement;

use super::lexer::{self, Token, TokenKind};
use super::{Defaults, Dialect, Filter, Ident, Operand, Query, Span, dialect};
use crate::model::Partition;
use crate::model::text::joined;

pub const MAX_BYTES: usize = 1 << 20;
const MAX_DEPTH: usize = 64;
/// Ten times what Datastore allows a query, and small enough to compare each with every other.
const MAX_LISTED: usize = 1000;

/// Never names, however lenient the parser is about the other reserved words.
const STRUCTURAL: &str = "SELECT FROM WHERE AND OR NOT BY TRUE FALSE NULL";

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct SyntaxError {
    pub span: Span,
    pub message: String,
}

type Result<T> = std::result::Result<T, SyntaxError>;

/// Something about the text that the tree does not keep.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spelling {
    /// Cloud GQL would refuse it. Holds what to write there instead.
    NotCloud(&'static str),
    /// An equality written as CONTAINS.
    Contains,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expected {
    Text(&'static str),
    Kind,
    Property,
    Value,
}

pub(super) fn statement(
    source: &str,
    defaults: &Defaults,
) -> (Result<Query>, Vec<(Span, Spelling)>) {
    match Parser::new(source, defaults) {
        Ok(mut parser) => {
            let query = parser.statement();
            (query.and_then(|query| parser.refused.map_or(Ok(query), Err)), parser.spellings)
        }
        Err(error) => (Err(error), Vec::new()),
    }
}

pub fn parse_filter(source: &str) -> Result<Filter> {
    let mut parser = Parser::new(source, &Defaults::default())?;
    let filter = parser.disjunction()?;
    parser.end().map(|()| filter)
}

pub fn parse_value(source: &str) -> Result<Operand> {
    parse_value_in(source, &Partition::default())
}

/// `partition` is for the keys that name none.
pub fn parse_value_in(source: &str, partition: &Partition) -> Result<Operand> {
    let mut parser = Parser::new(source, &Defaults::within(partition))?;
    let operand = parser.operand()?;
    parser.end().map(|()| operand)
}

/// What could follow some unfinished GQL.
#[derive(Debug, Default)]
pub struct Expectations {
    pub next: Vec<Expected>,
    /// The property that a value would be compared with.
    pub property: Option<String>,
}

pub fn expectations(prefix: &str, defaults: &Defaults) -> Expectations {
    let Ok(mut parser) = Parser::new(prefix, defaults) else { return Expectations::default() };
    let _ = parser.statement();
    let next = if parser.peek().is_none() { parser.expected } else { Vec::new() };
    Expectations { next, property: parser.last_property }
}

struct Parser<'a> {
    tokens: Vec<Token<'a>>,
    at: usize,
    source_len: usize,
    depth: usize,
    /// What was looked for at `at` and not found.
    expected: Vec<Expected>,
    spellings: Vec<(Span, Spelling)>,
    dialect: Dialect,
    /// The first thing that was understood, and that the dialect does not have.
    refused: Option<SyntaxError>,
    /// Where the token after the last name is.
    after_name: usize,
    kind: Option<String>,
    partition: Partition,
    last_property: Option<String>,
}

impl<'a> Parser<'a> {
    fn new(source: &'a str, defaults: &Defaults) -> Result<Self> {
        if source.len() > MAX_BYTES {
            let message = "the query is longer than the limit of 1 MiB".to_owned();
            return Err(SyntaxError { span: Span::default(), message });
        }
        let tokens: Vec<_> = lexer::tokens_in(source, defaults.dialect)
            .filter(|t| t.kind != TokenKind::Comment)
            .collect();
        // Properties may be qualified by the kind, and SELECT names them before FROM does.
        let from = tokens.windows(2).find(|pair| pair[0].text.eq_ignore_ascii_case("FROM"));
        let kind =
            from.map(|pair| name_of(&pair[1], defaults.dialect)).or_else(|| defaults.kind.clone());
        Ok(Self {
            tokens,
            at: 0,
            source_len: source.len(),
            depth: 0,
            expected: Vec::new(),
            spellings: Vec::new(),
            dialect: defaults.dialect,
            refused: None,
            after_name: usize::MAX,
            kind,
            partition: defaults.partition.clone(),
            last_property: None,
        })
    }

    fn peek(&self) -> Option<Token<'a>> {
        self.tokens.get(self.at).copied()
    }

    /// Whether the next tokens are these space-separated keywords and symbols.
    fn sees(&self, phrase: &str) -> bool {
        phrase.as_bytes().split(|byte| *byte == b' ').zip(self.at..).all(|(word, at)| {
            self.tokens.get(at).is_some_and(|it| it.text.as_bytes().eq_ignore_ascii_case(word))
        })
    }

    fn bump(&mut self) {
        self.at += 1;
        self.expected.clear();
    }

    /// Takes a phrase without offering it in errors or completions.
    fn eat_quietly(&mut self, phrase: &str) -> bool {
        let seen = self.sees(phrase);
        if seen {
            let start = self.here();
            phrase.split(' ').for_each(|_| self.bump());
            if self.dialect == Dialect::AppEngine && !dialect::app_engine_has(phrase) {
                self.not_app_engine(start, phrase.trim_end_matches(" ("));
            }
        }
        seen
    }

    fn eat(&mut self, phrase: &'static str) -> bool {
        let seen = self.eat_quietly(phrase);
        if !seen {
            self.look_for(Expected::Text(phrase));
        }
        seen
    }

    fn look_for(&mut self, wanted: Expected) {
        if !self.expected.contains(&wanted) {
            self.expected.push(wanted);
        }
    }

    fn expect(&mut self, phrase: &'static str) -> Result<()> {
        if self.eat(phrase) { Ok(()) } else { Err(self.unexpected()) }
    }

    fn end(&mut self) -> Result<()> {
        self.eat_quietly(";");
        if self.peek().is_none() { Ok(()) } else { Err(self.unexpected()) }
    }

    /// The span of the next token, or the empty one at the end.
    fn here(&self) -> Span {
        self.peek()
            .map_or(Span { start: self.source_len, end: self.source_len }, |token| token.span)
    }

    fn since(&self, start: Span) -> Span {
        let last = self.at.checked_sub(1).and_then(|at| self.tokens.get(at));
        last.map_or(start, |last| Span { start: start.start, end: last.span.end.max(start.start) })
    }

    fn fault<T>(&self, start: Span, message: impl Into<String>) -> Result<T> {
        Err(SyntaxError { span: self.since(start), message: message.into() })
    }

    fn not_cloud(&mut self, start: Span, instead: &'static str) {
        match self.dialect {
            Dialect::Mixed => self.spellings.push((self.since(start), Spelling::NotCloud(instead))),
            Dialect::Cloud => {
                self.refuse(start, format!("Cloud GQL refuses this; it wants {instead}"))
            }
            Dialect::AppEngine => {}
        }
    }

    fn not_app_engine(&mut self, start: Span, what: &str) {
        if self.dialect == Dialect::AppEngine {
            self.refuse(start, format!("App Engine's GQL has no {what}"));
        }
    }

    fn refuse(&mut self, start: Span, message: String) {
        let span = self.since(start);
        self.refused.get_or_insert(SyntaxError { span, message });
    }

    /// The content of the quoted token that was just taken.
    fn unquote(&mut self, token: Token<'_>) -> String {
        if let Some(instead) = lexer::cloud_spelling_of_escape(token.text) {
            self.not_cloud(token.span, instead);
        }
        lexer::unquote(token.text, self.dialect)
    }

    fn unexpected(&self) -> SyntaxError {
        let mut wanted: Vec<_> = self.expected.iter().map(Expected::describe).collect();
        let last = wanted.pop().unwrap_or("the end of the query");
        let wanted = if wanted.is_empty() {
            last.to_owned()
        } else {
            format!("{} or {last}", joined(wanted, ", "))
        };
        let message = match self.peek() {
            None => format!("expected {wanted}, but the query ends here"),
            Some(Token { kind: TokenKind::Unclosed, .. }) => {
                "this quote is never closed".to_owned()
            }
            Some(Token { text: "‘" | "’" | "“" | "”", .. }) => {
                "this is a curly quote; GQL needs straight ones".to_owned()
            }
            Some(_) if self.at > 0 && self.sees("SELECT") => {
                "a new query starts here; end the one before it with ;".to_owned()
            }
            Some(_) if self.sees("GROUP BY") || self.sees("( * )") => {
                "Datastore has no GROUP BY: select properties or aggregates, not both".to_owned()
            }
            Some(token) => {
                let found: String = token.text.chars().take(40).collect();
                format!(
                    "expected {wanted}, found {found}{}",
                    self.quoting_hint().unwrap_or_default()
                )
            }
        };
        SyntaxError { span: self.here(), message }
    }

    /// For a name that stops at a space or a hyphen, and then goes on.
    fn quoting_hint(&self) -> Option<String> {
        let (name, next) = (self.tokens.get(self.after_name.checked_sub(1)?)?, self.peek()?);
        let is_plain =
            |token: &Token<'_>| token.kind == TokenKind::Word && !lexer::is_keyword(token.text);
        let rest = match self.tokens.get(self.at + 1) {
            _ if self.at != self.after_name || !is_plain(name) => return None,
            Some(after) if next.text == "-" && next.span.start == name.span.end => {
                format!("-{}", after.text)
            }
            _ if is_plain(&next) => format!(" {}", next.text),
            _ => return None,
        };
        Some(format!("; if that is one name, it goes in backquotes: `{}{rest}`", name.text))
    }

    fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_DEPTH {
            let message = format!("the query is nested deeper than the limit of {MAX_DEPTH}");
            return Err(SyntaxError { span: self.here(), message });
        }
        self.depth += 1;
        let result = inner(self);
        self.depth -= 1;
        result
    }

    fn comma_separated<T>(&mut self, item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            if items.len() == MAX_LISTED {
                return self.fault(self.here(), "this list is longer than the limit of 1,000");
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn name(&mut self, role: Expected) -> Result<Ident> {
        let is_name = |token: &Token<'_>| match token.kind {
            TokenKind::Word => !lexer::is_listed(STRUCTURAL, token.text),
            TokenKind::QuotedName => token.text.len() > 2,
            TokenKind::String => token.text.starts_with('"') && token.text.len() > 2,
            _ => false,
        };
        let Some(token) = self.peek().filter(is_name) else {
            self.look_for(role);
            return Err(self.unexpected());
        };
        self.bump();
        if token.kind == TokenKind::String || lexer::is_reserved(token.text) {
            self.not_cloud(token.span, "this name in backquotes");
        }
        match token.kind {
            TokenKind::QuotedName => {
                self.not_app_engine(token.span, "backquotes; a name goes in double quotes")
            }
            TokenKind::String if token.text.contains(char::is_whitespace) => {
                self.not_app_engine(token.span, "names with spaces")
            }
            TokenKind::Word
                if self.dialect == Dialect::AppEngine
                    && (token.text.contains('$') || dialect::app_engine_reserves(token.text)) =>
            {
                self.not_app_engine(token.span, "such bare name; it goes in double quotes")
            }
            _ => {}
        }
        self.after_name = self.at;
        let name =
            if token.kind == TokenKind::Word { token.text.to_owned() } else { self.unquote(token) };
        Ok(Ident { name, span: token.span })
    }

    fn property(&mut self) -> Result<Ident> {
        let Ident { name, span } = self.name(Expected::Property)?;
        let mut parts = vec![name];
        while self.eat_quietly(".") {
            parts.push(self.name(Expected::Property)?.name);
        }
        let qualified = parts.len() > 1
            && Some(&parts[0]) == self.kind.as_ref()
            && self.dialect != Dialect::AppEngine;
        Ok(Ident { name: parts[usize::from(qualified)..].join("."), span: self.since(span) })
    }
}

fn name_of(token: &Token<'_>, dialect: Dialect) -> String {
    match token.kind {
        TokenKind::QuotedName | TokenKind::String => lexer::unquote(token.text, dialect),
        _ => token.text.to_owned(),
    }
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
