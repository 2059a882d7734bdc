//! Reading any TOML file, with faults that name their place and their cause.

use std::ops::Range;

use serde::de::DeserializeOwned;

use super::{FormatError, Place, Result};

pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T> {
    let document = toml_edit::Document::parse(text)
        .map_err(|error| syntax_fault(text, error.span(), error.message()))?;
    T::deserialize(toml_edit::de::Deserializer::from(document))
        .map_err(|error| place_of(text, error.span()).fault(error.message()))
}

/// The start of a span of bytes in `text`, or the whole file if the parser gave none.
pub fn place_of(text: &str, span: Option<Range<usize>>) -> Place {
    span.map_or(Place::File, |span| Place::in_text(text, span.start))
}

/// Text that was copied from a web page or a word processor has characters that only look like
/// TOML's own. The parser's message would puzzle someone who cannot see the difference.
fn syntax_fault(text: &str, span: Option<Range<usize>>, message: &str) -> FormatError {
    let Some(span) = span else { return Place::File.fault(message) };
    let before = &text[..text.floor_char_boundary(span.start)];
    let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
    let line = text[line_start..].lines().next().unwrap_or_default();

    let mut open_quote = None;
    for (offset, character) in line.char_indices() {
        match (open_quote, character) {
            (Some(quote), _) if character == quote => open_quote = None,
            (Some(_), _) => {}
            (None, '"' | '\'') => open_quote = Some(character),
            (None, '#') => break,
            (None, _) => {
                if let Some(cause) = lookalike(character) {
                    return Place::in_text(text, line_start + offset).fault(cause);
                }
            }
        }
    }
    place_of(text, Some(span)).fault(message)
}

fn lookalike(character: char) -> Option<&'static str> {
    match character {
        '\u{a0}' => Some("this is a no-break space; TOML needs a plain one"),
        '\u{200b}' | '\u{feff}' => Some("there is an invisible character here; delete it"),
        '‘' | '’' | '“' | '”' => Some("this is a curly quote; TOML needs straight ones"),
        '`' => Some("this is a backtick, as in a Markdown fence; TOML has none"),
        _ if character.is_whitespace() && !character.is_ascii() => {
            Some("this is a special kind of space; TOML needs a plain one")
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fault(text: &str) -> String {
        parse::<serde_json::Value>(text).unwrap_err().to_string()
    }

    #[test]
    fn a_character_that_only_looks_right_is_named() {
        let no_break = ", line 2, column 2: this is a no-break space; TOML needs a plain one";
        assert_eq!(fault("a = 1\nb\u{a0}= 2"), no_break);
        assert!(fault("a = “x”").contains("column 5: this is a curly quote"));
        assert!(fault("\u{3000}a = 1").contains("special kind of space"));
    }

    #[test]
    fn one_in_a_string_or_a_comment_is_not_blamed() {
        assert!(!fault("a = 'it’s' 2 # “x”").contains("curly"));
    }
}
