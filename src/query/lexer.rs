//! Tokens of both GQL dialects. Lexing never fails, so that half-typed text can be coloured.
//!
//! A token borrows its text from the source, quotes and all, and no token spans two lines.

use std::sync::LazyLock;

use super::{Dialect, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    /// A keyword or a bare name.
    Word,
    /// A name in backquotes.
    QuotedName,
    /// Text in single or double quotes. App Engine reads double quotes as a name.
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

impl Token<'_> {
    /// Whether it is one of these space-separated keywords and symbols, in any case.
    pub fn is_one_of(&self, list: &str) -> bool {
        is_listed(list, self.text)
    }
}

/// Cloud GQL refuses these as bare names.
const RESERVED: &str = "AGGREGATE ALL ANCESTOR AND ANY AS ASC AVG BETWEEN BINARY BY CHILD CONTAINS \
    COUNT COUNT_UP_TO CURSOR DESC DESCENDANT DISTINCT DIV EXISTS FALSE FROM GROUP HAS HAVING IN IS \
    JOIN LIKE LIMIT MOD NOT NULL OFFSET ON OR ORDER PARENT REGEXP RLIKE SELECT SUBSET SUM SUPERSET \
    TRUE WHERE XOR";

/// These are keywords only by their place, so they can be names too.
const CONTEXTUAL: &str = "ARRAY BLOB BOX CONCAT DATETIME ESCAPE FIRST ILIKE INTERVAL KEY MATCH \
    MISSING NOW OF OVER WITHIN";

const TWO_BYTE_SYMBOLS: [&str; 5] = ["<=", ">=", "!=", "<>", "=="];
const ONE_BYTE_SYMBOLS: &str = "()[],.*;=<>+-";

/// Whether `word` is in a space-separated list, in any case.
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
    if c.is_ascii() {
        return c.is_ascii_alphanumeric() || matches!(c, '_' | '$');
    }
    // A curly quote is kept out of names so that the parser can point it out.
    let is_curly_quote = matches!(c, '‘' | '’' | '“' | '”');
    !is_space(c) && !is_curly_quote
}

/// A byte order mark counts as a space.
fn is_space(c: char) -> bool {
    c.is_whitespace() || c == '\u{feff}'
}

pub fn tokens(source: &str) -> impl Iterator<Item = Token<'_>> {
    tokens_in(source, Dialect::Mixed)
}

/// The tokens other than comments.
pub fn significant_tokens(source: &str) -> impl Iterator<Item = Token<'_>> {
    tokens(source).filter(|token| token.kind != TokenKind::Comment)
}

pub fn tokens_in(source: &str, dialect: Dialect) -> impl Iterator<Item = Token<'_>> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let rest = source[end..].trim_start_matches(is_space);
        let start = source.len() - rest.len();
        let (kind, length) = first_token(rest, dialect)?;
        end = start + length;
        Some(Token { kind, text: &rest[..length], span: Span { start, end } })
    })
}

/// The statements of a query file, each without its `;` and its leading comments.
pub fn statements(source: &str, dialect: Dialect) -> Vec<Span> {
    let mut spans = Vec::new();
    let mut current: Option<Span> = None;
    for token in tokens_in(source, dialect) {
        if token.text == ";" {
            spans.extend(current.take());
        } else if token.kind != TokenKind::Comment {
            current = Some(current.unwrap_or(token.span).to(token.span));
        }
    }
    spans.extend(current);
    spans
}

/// The same tokens without comments, and with one space wherever there was any gap.
pub fn on_one_line(source: &str) -> String {
    let mut line = String::new();
    let mut last_end = None;
    for token in significant_tokens(source) {
        if last_end.is_some_and(|end| end < token.span.start) {
            line.push(' ');
        }
        line.push_str(token.text);
        last_end = Some(token.span.end);
    }
    line
}

/// The kind and the length in bytes of the token that `rest` starts with.
fn first_token(rest: &str, dialect: Dialect) -> Option<(TokenKind, usize)> {
    let first = rest.chars().next()?;
    let token = match first {
        '-' if rest.starts_with("--") => (TokenKind::Comment, line_length(rest)),
        '\'' | '"' | '`' => quoted_token(rest, first, dialect),
        '0'..='9' => (TokenKind::Number, number_length(rest)),
        '.' if rest[1..].starts_with(|c: char| c.is_ascii_digit()) => {
            (TokenKind::Number, number_length(rest))
        }
        '@' | ':' if rest[1..].starts_with(is_name_char) => {
            (TokenKind::Binding, 1 + name_length(&rest[1..]))
        }
        _ if is_name_char(first) => (TokenKind::Word, name_length(rest)),
        _ if TWO_BYTE_SYMBOLS.iter().any(|symbol| rest.starts_with(symbol)) => {
            (TokenKind::Symbol, 2)
        }
        _ if ONE_BYTE_SYMBOLS.contains(first) => (TokenKind::Symbol, 1),
        _ => (TokenKind::Unknown, first.len_utf8()),
    };
    Some(token)
}

fn name_length(rest: &str) -> usize {
    rest.find(|c| !is_name_char(c)).unwrap_or(rest.len())
}

fn line_length(rest: &str) -> usize {
    rest.find(['\n', '\r']).unwrap_or(rest.len())
}

/// The kind and the length in bytes of the token that `rest` starts with, both quotes included.
fn quoted_token(rest: &str, quote: char, dialect: Dialect) -> (TokenKind, usize) {
    let kind = if quote == '`' { TokenKind::QuotedName } else { TokenKind::String };
    let mut chars = rest.char_indices().skip(1).peekable();
    while let Some((offset, c)) = chars.next() {
        if matches!(c, '\n' | '\r') {
            return (TokenKind::Unclosed, offset);
        }
        if c == '\\' && dialect != Dialect::AppEngine {
            // A backslash escapes anything but the end of the line.
            chars.next_if(|(_, next)| !matches!(next, '\n' | '\r'));
        } else if c == quote {
            let is_doubled = chars.next_if(|(_, next)| *next == quote).is_some();
            if !is_doubled {
                return (kind, offset + 1);
            }
        }
    }
    (TokenKind::Unclosed, rest.len())
}

/// The length in bytes of the number that `rest` starts with, with any fraction and exponent.
fn number_length(rest: &str) -> usize {
    let bytes = rest.as_bytes();
    let mut end = end_of_digits(bytes, 0);
    if bytes.get(end) == Some(&b'.') {
        end = end_of_digits(bytes, end + 1);
    }
    if !matches!(bytes.get(end), Some(b'e' | b'E')) {
        return end;
    }

    let has_sign = matches!(bytes.get(end + 1), Some(b'+' | b'-'));
    let exponent_start = if has_sign { end + 2 } else { end + 1 };
    let exponent_end = end_of_digits(bytes, exponent_start);
    // An `e` with no digits after it starts the next token.
    if exponent_end > exponent_start { exponent_end } else { end }
}

fn end_of_digits(bytes: &[u8], start: usize) -> usize {
    start + bytes[start..].iter().take_while(|byte| byte.is_ascii_digit()).count()
}

/// The content of a quoted token. A backslash that starts no escape stands for itself, which is
/// how `\%` reaches LIKE and how App Engine's strings, which have no escapes, mostly survive.
pub fn unquote(token: &str, dialect: Dialect) -> String {
    let mut chars = token.chars();
    let quote = chars.next();
    chars.next_back();

    let mut content = String::with_capacity(token.len());
    while let Some(c) = chars.next() {
        if c != '\\' || dialect == Dialect::AppEngine {
            content.push(c);
            if Some(c) == quote {
                // A quote inside is written twice.
                chars.next();
            }
            continue;
        }
        if let Some((escaped, rest)) = unicode_escape(chars.as_str()) {
            content.push(escaped);
            chars = rest.chars();
            continue;
        }
        match chars.next() {
            Some('0') => content.push('\0'),
            Some('b') => content.push('\u{8}'),
            Some('n') => content.push('\n'),
            Some('r') => content.push('\r'),
            Some('t') => content.push('\t'),
            Some('Z') => content.push('\u{1a}'),
            Some(same @ ('\\' | '\'' | '"' | '`')) => content.push(same),
            other => {
                content.push('\\');
                content.extend(other);
            }
        }
    }
    content
}

/// Reads the `u{1b}` after a backslash, and gives the text after it too. Neither of Google's
/// dialects has this escape. It lets any string be printed without raw control characters.
fn unicode_escape(after_backslash: &str) -> Option<(char, &str)> {
    let digits_and_rest = after_backslash.strip_prefix("u{")?;
    let length = digits_and_rest.bytes().take_while(u8::is_ascii_hexdigit).count();
    let (digits, rest) = digits_and_rest.split_at(length);
    let code = u32::from_str_radix(digits, 16).ok()?;
    Some((char::from_u32(code)?, rest.strip_prefix('}')?))
}

/// Printed GQL with each `\u{1b}` replaced by its character, since Google's parsers lack the escape.
pub fn without_unicode_escapes(printed: &str) -> String {
    let mut raw = String::new();
    let mut rest = printed;
    while let Some((before, after_backslash)) = rest.split_once('\\') {
        raw.push_str(before);
        if let Some((character, after_escape)) = unicode_escape(after_backslash) {
            raw.push(character);
            rest = after_escape;
            continue;
        }
        // Any other escape is kept whole, so that the second half of `\\` starts none.
        let mut characters = after_backslash.chars();
        raw.push('\\');
        raw.extend(characters.next());
        rest = characters.as_str();
    }
    raw + rest
}

/// What Cloud GQL wants instead of the first escape in a quoted token that it does not have.
pub fn cloud_spelling_of_escape(token: &str) -> Option<&'static str> {
    let mut chars = token.chars();
    while chars.any(|c| c == '\\') {
        if unicode_escape(chars.as_str()).is_some() {
            return Some("the character itself in place of \\u{…}");
        }
        if chars.next().is_none_or(|next| !"\\0bnrtZ'\"`%_".contains(next)) {
            return Some("this backslash doubled");
        }
    }
    None
}
