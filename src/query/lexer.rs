//! Tokens of both GQL dialects. Lexing never fails, so that half-typed text can be coloured.

use std::sync::LazyLock;

use super::{Dialect, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    /// A keyword or a bare name.
    Word,
    /// In backquotes.
    QuotedName,
    /// In single or double quotes. App Engine reads double quotes as a name.
    String,
    Number,
    Binding,
    Symbol,
    Comment,
    /// A quote that is never closed, to the end of its line.
    Unclosed,
    Unknown,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: TokenKind,
    pub text: &'a str,
    pub span: Span,
}

/// Cloud GQL refuses these as bare names.
const RESERVED: &str = "AGGREGATE ALL ANCESTOR AND ANY AS ASC AVG BETWEEN BINARY BY CHILD CONTAINS \
    COUNT COUNT_UP_TO CURSOR DESC DESCENDANT DISTINCT DIV EXISTS FALSE FROM GROUP HAS HAVING IN IS \
    JOIN LIKE LIMIT MOD NOT NULL OFFSET ON OR ORDER PARENT REGEXP RLIKE SELECT SUBSET SUM SUPERSET \
    TRUE WHERE XOR";

/// Keywords only by their place, so usable as names.
const CONTEXTUAL: &str =
    "ARRAY BLOB CONCAT DATETIME ESCAPE FIRST ILIKE INTERVAL KEY MATCH MISSING NOW OVER";

pub fn is_listed(list: &str, word: &str) -> bool {
    let mut words = list.as_bytes().split(|byte| *byte == b' ');
    words.any(|listed| listed.eq_ignore_ascii_case(word.as_bytes()))
}

pub fn is_reserved(word: &str) -> bool {
    // Every name that is read or printed comes here, so the list is split once.
    static WORDS: LazyLock<Vec<&str>> = LazyLock::new(|| RESERVED.split(' ').collect());
    WORDS.iter().any(|reserved| reserved.eq_ignore_ascii_case(word))
}

pub fn is_keyword(word: &str) -> bool {
    is_reserved(word) || is_listed(CONTEXTUAL, word)
}

pub fn is_name_char(c: char) -> bool {
    let curly_quote = matches!(c, '‘' | '’' | '“' | '”');
    c.is_ascii_alphanumeric()
        || matches!(c, '_' | '$')
        || !(c.is_ascii() || is_space(c) || curly_quote)
}

fn is_space(c: char) -> bool {
    c.is_whitespace() || c == '\u{feff}'
}

pub fn tokens(source: &str) -> impl Iterator<Item = Token<'_>> {
    tokens_in(source, Dialect::Mixed)
}

pub fn tokens_in(source: &str, dialect: Dialect) -> impl Iterator<Item = Token<'_>> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let rest = source[at..].trim_start_matches(is_space);
        let start = source.len() - rest.len();
        let (kind, len) = scan(rest, dialect)?;
        at = start + len;
        Some(Token { kind, text: &rest[..len], span: Span { start, end: at } })
    })
}

/// The statements of a query file, each without its `;` and its leading comments.
pub fn statements(source: &str, dialect: Dialect) -> Vec<Span> {
    let mut spans = Vec::new();
    let mut current: Option<Span> = None;
    for token in tokens_in(source, dialect).filter(|token| token.kind != TokenKind::Comment) {
        if token.text == ";" {
            spans.extend(current.take());
        } else {
            current = Some(current.map_or(token.span, |span| span.to(token.span)));
        }
    }
    spans.extend(current);
    spans
}

/// The same tokens without comments, and with one space wherever there was any gap.
pub fn on_one_line(source: &str) -> String {
    let mut line = String::new();
    let mut last_end = None;
    for token in tokens(source).filter(|token| token.kind != TokenKind::Comment) {
        if last_end.is_some_and(|end| end < token.span.start) {
            line.push(' ');
        }
        line.push_str(token.text);
        last_end = Some(token.span.end);
    }
    line
}

fn scan(rest: &str, dialect: Dialect) -> Option<(TokenKind, usize)> {
    let first = rest.chars().next()?;
    let name_len = |text: &str| text.find(|c| !is_name_char(c)).unwrap_or(text.len());
    let digit_at = |at: usize| rest.as_bytes().get(at).is_some_and(u8::is_ascii_digit);
    Some(match first {
        '-' if rest.starts_with("--") => (TokenKind::Comment, line_len(rest)),
        '\'' | '"' | '`' => quoted(rest, first, dialect),
        '0'..='9' => (TokenKind::Number, number_len(rest)),
        '.' if digit_at(1) => (TokenKind::Number, number_len(rest)),
        '@' | ':' if name_len(&rest[1..]) > 0 => (TokenKind::Binding, 1 + name_len(&rest[1..])),
        _ if is_name_char(first) => (TokenKind::Word, name_len(rest)),
        _ if ["<=", ">=", "!=", "<>", "=="].iter().any(|s| rest.starts_with(s)) => {
            (TokenKind::Symbol, 2)
        }
        _ if "()[],.*;=<>+-".contains(first) => (TokenKind::Symbol, 1),
        _ => (TokenKind::Unknown, first.len_utf8()),
    })
}

fn line_len(rest: &str) -> usize {
    rest.find(['\n', '\r']).unwrap_or(rest.len())
}

fn quoted(rest: &str, quote: char, dialect: Dialect) -> (TokenKind, usize) {
    let mut chars = rest.char_indices().skip(1).peekable();
    while let Some((at, c)) = chars.next() {
        match c {
            '\n' | '\r' => return (TokenKind::Unclosed, at),
            '\\' if dialect != Dialect::AppEngine => {
                _ = chars.next_if(|(_, next)| !matches!(next, '\n' | '\r'))
            }
            _ if c == quote && chars.next_if(|(_, next)| *next == quote).is_none() => {
                return (
                    if quote == '`' { TokenKind::QuotedName } else { TokenKind::String },
                    at + 1,
                );
            }
            _ => {}
        }
    }
    (TokenKind::Unclosed, rest.len())
}

fn number_len(rest: &str) -> usize {
    let bytes = rest.as_bytes();
    let digits =
        |from: usize| from + bytes[from..].iter().take_while(|b| b.is_ascii_digit()).count();
    let mut len = digits(0);
    if bytes.get(len) == Some(&b'.') {
        len = digits(len + 1);
    }
    if matches!(bytes.get(len), Some(b'e' | b'E')) {
        let exponent = len + 1 + usize::from(matches!(bytes.get(len + 1), Some(b'+' | b'-')));
        if digits(exponent) > exponent {
            len = digits(exponent);
        }
    }
    len
}

/// The content of a quoted token. A backslash that starts no escape stands for itself, which is
/// how `\%` reaches LIKE and how App Engine's strings, which have no escapes, mostly survive.
pub fn unquote(token: &str, dialect: Dialect) -> String {
    let mut chars = token.chars();
    let quote = chars.next();
    chars.next_back();
    let mut out = String::with_capacity(token.len());
    while let Some(c) = chars.next() {
        if c != '\\' || dialect == Dialect::AppEngine {
            out.push(c);
            if Some(c) == quote {
                chars.next();
            }
            continue;
        }
        match chars.next() {
            Some('0') => out.push('\0'),
            Some('b') => out.push('\u{8}'),
            Some('n') => out.push('\n'),
            Some('r') => out.push('\r'),
            Some('t') => out.push('\t'),
            Some('Z') => out.push('\u{1a}'),
            Some(same @ ('\\' | '\'' | '"' | '`')) => out.push(same),
            other => out.extend(['\\'].into_iter().chain(other)),
        }
    }
    out
}

/// Whether a quoted token has a backslash that starts none of Cloud's escapes.
pub fn has_stray_backslash(token: &str) -> bool {
    let mut chars = token.chars();
    while chars.any(|c| c == '\\') {
        if chars.next().is_none_or(|next| !"\\0bnrtZ'\"`%_".contains(next)) {
            return true;
        }
    }
    false
}
