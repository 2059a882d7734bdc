//! Recursive descent over both GQL dialects and the operators that Datastore lacks.
//!
//! Every failed attempt to read a token is remembered, so the same pass gives both the
//! "expected …" of an error and the editor's completions.
//!
//! There is one grammar, which takes all that either dialect does. Where a spelling is not in the
//! dialect that was named, the parser notes a refusal and reads on, so that a real syntax error
//! further on is still the one reported.

mod errors;
mod filter;
mod names;
mod operand;
mod statement;

use super::lexer::{self, Token, TokenKind};
use super::{Defaults, Dialect, Filter, Operand, Query, Span, dialect};
use crate::model::Partition;

pub const MAX_BYTES: usize = 1 << 20;
const MAX_DEPTH: usize = 64;
/// Ten times what Datastore allows a query, and small enough to compare each with every other.
const MAX_LISTED: usize = 1000;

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

/// Something that the parser looked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expected {
    /// Keywords or symbols, or else a description in lower case such as `a string`.
    Text(&'static str),
    Kind,
    Property,
    Value,
}

/// Parses one query, and lists the spellings that its tree does not keep. A dialect's refusal is
/// the error only if the text has no syntax error.
pub(super) fn statement(
    source: &str,
    defaults: &Defaults,
) -> (Result<Query>, Vec<(Span, Spelling)>) {
    let mut parser = match Parser::new(source, defaults) {
        Ok(parser) => parser,
        Err(error) => return (Err(error), Vec::new()),
    };
    let query = match (parser.statement(), parser.refusal) {
        (Ok(_), Some(refusal)) => Err(refusal),
        (outcome, _) => outcome,
    };
    (query, parser.spellings)
}

pub fn parse_filter(source: &str) -> Result<Filter> {
    let mut parser = Parser::new(source, &Defaults::default())?;
    let filter = parser.disjunction()?;
    parser.end()?;
    Ok(filter)
}

pub fn parse_value(source: &str) -> Result<Operand> {
    parse_value_in(source, &Partition::default())
}

/// `partition` is for the keys that name none.
pub fn parse_value_in(source: &str, partition: &Partition) -> Result<Operand> {
    let mut parser = Parser::new(source, &Defaults::within(partition))?;
    let operand = parser.operand()?;
    parser.end()?;
    Ok(operand)
}

/// What could follow some unfinished GQL.
#[derive(Debug, Default)]
pub struct Expectations {
    /// Empty if the text has a syntax error before its end.
    pub next: Vec<Expected>,
    /// The property that a value would be compared with.
    pub property: Option<String>,
}

pub fn expectations(prefix: &str, defaults: &Defaults) -> Expectations {
    let Ok(mut parser) = Parser::new(prefix, defaults) else { return Expectations::default() };
    // Unfinished text usually fails. What matters is what was looked for where it stopped.
    let _ = parser.statement();
    let next = if parser.peek().is_none() { parser.expected } else { Vec::new() };
    Expectations { next, property: parser.last_property }
}

struct Parser<'a> {
    /// Without comments.
    tokens: Vec<Token<'a>>,
    /// The index of the next token.
    position: usize,
    source_len: usize,
    depth: usize,
    /// What was looked for at `position` and not found.
    expected: Vec<Expected>,
    spellings: Vec<(Span, Spelling)>,
    dialect: Dialect,
    /// The first thing that was understood, and that the dialect does not have.
    refusal: Option<SyntaxError>,
    /// The index of the last token that was read as a name.
    last_name: Option<usize>,
    /// The kind after FROM, or else the default one.
    kind: Option<String>,
    partition: Partition,
    /// The property of the test that is being read.
    last_property: Option<String>,
}

impl<'a> Parser<'a> {
    fn new(source: &'a str, defaults: &Defaults) -> Result<Self> {
        if source.len() > MAX_BYTES {
            let message = "the query is longer than the limit of 1 MiB".to_owned();
            return Err(SyntaxError { span: Span::default(), message });
        }
        let tokens: Vec<_> = lexer::tokens_in(source, defaults.dialect)
            .filter(|token| token.kind != TokenKind::Comment)
            .collect();
        // Properties may be qualified by the kind, and SELECT names them before FROM does.
        let kind = names::kind_after_from(&tokens, defaults.dialect);
        Ok(Self {
            tokens,
            position: 0,
            source_len: source.len(),
            depth: 0,
            expected: Vec::new(),
            spellings: Vec::new(),
            dialect: defaults.dialect,
            refusal: None,
            last_name: None,
            kind: kind.or_else(|| defaults.kind.clone()),
            partition: defaults.partition.clone(),
            last_property: None,
        })
    }

    fn peek(&self) -> Option<Token<'a>> {
        self.peek_ahead(0)
    }

    /// The token that is `distance` after the next one.
    fn peek_ahead(&self, distance: usize) -> Option<Token<'a>> {
        self.tokens.get(self.position + distance).copied()
    }

    /// Whether the next tokens are these space-separated keywords and symbols.
    fn sees(&self, phrase: &str) -> bool {
        let mut words = phrase.as_bytes().split(|byte| *byte == b' ').enumerate();
        words.all(|(distance, word)| {
            self.peek_ahead(distance)
                .is_some_and(|it| it.text.as_bytes().eq_ignore_ascii_case(word))
        })
    }

    /// Moves past the next token.
    fn bump(&mut self) {
        self.position += 1;
        self.expected.clear();
    }

    /// Takes a phrase if it is next, without offering it in errors or completions.
    fn eat_quietly(&mut self, phrase: &str) -> bool {
        if !self.sees(phrase) {
            return false;
        }
        let start = self.here();
        for _ in phrase.split(' ') {
            self.bump();
        }
        if self.dialect == Dialect::AppEngine && !dialect::app_engine_has(phrase) {
            self.not_app_engine(start, phrase.trim_end_matches(" ("));
        }
        true
    }

    /// Takes a phrase if it is next, and else notes that it could have been.
    fn eat(&mut self, phrase: &'static str) -> bool {
        let is_taken = self.eat_quietly(phrase);
        if !is_taken {
            self.look_for(Expected::Text(phrase));
        }
        is_taken
    }

    fn look_for(&mut self, wanted: Expected) {
        if !self.expected.contains(&wanted) {
            self.expected.push(wanted);
        }
    }

    fn expect(&mut self, phrase: &'static str) -> Result<()> {
        if self.eat(phrase) { Ok(()) } else { Err(self.unexpected()) }
    }

    /// Takes a token of this kind. `description` is what an error calls it.
    fn expect_kind(&mut self, kind: TokenKind, description: &'static str) -> Result<Token<'a>> {
        let Some(token) = self.peek().filter(|token| token.kind == kind) else {
            self.look_for(Expected::Text(description));
            return Err(self.unexpected());
        };
        self.bump();
        Ok(token)
    }

    /// Checks that nothing is left but a `;`.
    fn end(&mut self) -> Result<()> {
        self.eat_quietly(";");
        if self.peek().is_none() { Ok(()) } else { Err(self.unexpected()) }
    }

    /// The span of the next token, or the empty one at the end.
    fn here(&self) -> Span {
        match self.peek() {
            Some(token) => token.span,
            None => Span { start: self.source_len, end: self.source_len },
        }
    }

    /// From the start of `start` to the end of the last token taken.
    fn since(&self, start: Span) -> Span {
        let last_taken = self.position.checked_sub(1).and_then(|index| self.tokens.get(index));
        match last_taken {
            Some(last) => Span { start: start.start, end: last.span.end.max(start.start) },
            None => start,
        }
    }

    /// The content of the quoted token that was just taken.
    fn unquote(&mut self, token: Token<'_>) -> String {
        if let Some(instead) = lexer::cloud_spelling_of_escape(token.text) {
            self.not_cloud(token.span, instead);
        }
        lexer::unquote(token.text, self.dialect)
    }

    /// Every recursion goes through here, so that no text can overflow the stack.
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

    fn in_parentheses<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect("(")?;
        let value = self.nested(inner)?;
        self.expect(")")?;
        Ok(value)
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
}
