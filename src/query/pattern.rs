//! Text matching: LIKE patterns, case folding and words.
//!
//! A pattern is cut at each `%` into *runs* of fixed length. The first run must start the text and
//! the last must end it. Each run between them takes its leftmost match, which leaves the most for
//! what follows, so there is no backtracking.
//!
//! ```text
//! a%p_e%s  on "applepies":   "a" starts it,   "p_e" is found at "ple",   "s" ends "pies"
//! ```

use std::borrow::Cow;
use std::sync::LazyLock;

use icu_segmenter::{WordSegmenter, WordSegmenterBorrowed};
use unicode_normalization::UnicodeNormalization;

use super::Op;

/// Applies NFKC, and then lower case one character at a time. Lower-casing a whole string would
/// treat a final sigma specially, and a pattern's pieces must fold as they do inside the text.
pub fn fold(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return Cow::Owned(text.to_ascii_lowercase());
    }
    text.nfkc().flat_map(char::to_lowercase).collect()
}

pub fn fold_if(wanted: bool, text: &str) -> Cow<'_, str> {
    if wanted { fold(text) } else { Cow::Borrowed(text) }
}

/// The folded words of `text`, by Unicode's rules and a dictionary for scripts without spaces.
pub fn words(text: &str) -> Vec<String> {
    segments(&fold(text)).into_iter().map(str::to_owned).collect()
}

/// The words of `text` as they are written, without the spaces and punctuation between them.
pub fn segments(text: &str) -> Vec<&str> {
    static SEGMENTER: LazyLock<WordSegmenterBorrowed<'static>> =
        LazyLock::new(|| WordSegmenter::new_dictionary(Default::default()));
    let breaks: Vec<usize> = SEGMENTER.segment_str(text).collect();
    let segments = breaks.windows(2).filter_map(|pair| text.get(pair[0]..pair[1]));
    segments.filter(|segment| segment.contains(char::is_alphanumeric)).collect()
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Piece {
    Text(String),
    /// `_`, which matches one character.
    One,
    /// `%`, which matches any text.
    Any,
}

impl Piece {
    fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern {
    /// No two text pieces are neighbours, nor are two `%`. Text is folded if the pattern is.
    pub pieces: Vec<Piece>,
    /// Whether it ignores case and width, as ILIKE does.
    pub fold: bool,
}

impl Pattern {
    /// With no ESCAPE, a backslash escapes `%`, `_` and itself, as GQL's string syntax anticipates.
    fn new(source: &str, escape: Option<char>, fold: bool) -> Self {
        let mut pieces = Vec::new();
        let mut characters = source.chars().peekable();
        while let Some(character) = characters.next() {
            // If this character is an escape, the next one is taken with it and stands for itself.
            let escaped = characters.next_if(|next| match escape {
                Some(escape) => character == escape,
                None => character == '\\' && matches!(next, '%' | '_' | '\\'),
            });
            match (escaped, character) {
                (Some(literal), _) => push_literal(&mut pieces, literal),
                (None, '%') if pieces.last() == Some(&Piece::Any) => {}
                (None, '%') => pieces.push(Piece::Any),
                (None, '_') => pieces.push(Piece::One),
                (None, literal) => push_literal(&mut pieces, literal),
            }
        }

        // Folding comes last, so that a full-width percent sign does not become a wildcard.
        for piece in &mut pieces {
            if let Piece::Text(text) = piece {
                *text = fold_if(fold, text).into_owned();
            }
        }
        Self { pieces, fold }
    }

    /// `None` unless `op` is a LIKE or ILIKE whose pattern is known.
    pub fn of(op: &Op) -> Option<Self> {
        let Op::Like { pattern, escape, fold } = op else { return None };
        Some(Self::new(pattern.value()?.as_text()?, *escape, *fold))
    }

    /// Whether it is just `text%` or `%text`.
    pub fn is_one_ended(&self) -> bool {
        matches!(self.pieces[..], [Piece::Text(_), Piece::Any] | [Piece::Any, Piece::Text(_)])
    }

    /// The source of a pattern that matches `text` and nothing else.
    pub fn quote(text: &str) -> String {
        Self::quote_by('\\', text)
    }

    /// The same, for a pattern with its own ESCAPE character.
    pub fn quote_by(escape: char, text: &str) -> String {
        let mut quoted = String::new();
        for character in text.chars() {
            if [escape, '%', '_'].contains(&character) {
                quoted.push(escape);
            }
            quoted.push(character);
        }
        quoted
    }

    /// The pieces of text that every match contains.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.pieces.iter().filter_map(Piece::text)
    }

    /// The text that every match starts with.
    pub fn prefix(&self) -> Option<&str> {
        self.pieces.first()?.text()
    }

    /// The text that every match ends with.
    pub fn suffix(&self) -> Option<&str> {
        self.pieces.last()?.text()
    }

    pub fn matches(&self, text: &str) -> bool {
        let text = fold_if(self.fold, text);
        let mut runs = self.pieces.split(|piece| *piece == Piece::Any);

        let first_run = runs.next().unwrap_or_default();
        let Some(mut rest) = strip_from_start(first_run, &text) else { return false };
        // With no `%`, the only run must take the whole text.
        let Some(last_run) = runs.next_back() else { return rest.is_empty() };

        for run in runs {
            match after_leftmost_match(run, rest) {
                Some(after) => rest = after,
                None => return false,
            }
        }
        strip_from_end(last_run, rest).is_some()
    }
}

fn push_literal(pieces: &mut Vec<Piece>, literal: char) {
    match pieces.last_mut() {
        Some(Piece::Text(text)) => text.push(literal),
        _ => pieces.push(Piece::Text(literal.into())),
    }
}

/// The rest of the text, if it starts with a match of `run`.
fn strip_from_start<'a>(run: &[Piece], mut text: &'a str) -> Option<&'a str> {
    for piece in run {
        text = match piece.text() {
            Some(wanted) => text.strip_prefix(wanted)?,
            None => text.strip_prefix(|_any_character| true)?,
        };
    }
    Some(text)
}

/// The rest of the text, if it ends with a match of `run`.
fn strip_from_end<'a>(run: &[Piece], mut text: &'a str) -> Option<&'a str> {
    for piece in run.iter().rev() {
        text = match piece.text() {
            Some(wanted) => text.strip_suffix(wanted)?,
            None => text.strip_suffix(|_any_character| true)?,
        };
    }
    Some(text)
}

/// The text that follows the first match of `run`, if there is one.
fn after_leftmost_match<'a>(run: &[Piece], text: &'a str) -> Option<&'a str> {
    match run {
        // A run of plain text can use the standard library's faster search.
        [Piece::Text(wanted)] => text.split_once(wanted.as_str()).map(|(_, after)| after),
        _ => text.char_indices().find_map(|(start, _)| strip_from_start(run, &text[start..])),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn like_follows_sql() {
        for (pattern, text, expected) in [
            ("%ab%ab", "abab", true),
            ("%ab%ab", "ab", false),
            ("a_c", "a😀c", true),
            ("a_c", "ac", false),
            ("", "", true),
            ("%", "", true),
            ("%a_%", "ba", false),
            (r"100\%", "100%", true),
            (r"100\%", "1000", false),
        ] {
            assert_eq!(Pattern::new(pattern, None, false).matches(text), expected, "{pattern}");
        }
        assert!(Pattern::new("a!_%", Some('!'), false).matches("a_b"));
        assert!(!Pattern::new("a!_%", Some('!'), false).matches("axb"));
    }

    #[test]
    fn ilike_folds_width_and_case_but_not_into_wildcards() {
        assert!(Pattern::new("%abc%", None, true).matches("ＸＡＢＣ"));
        assert!(Pattern::new("ｶﾞ%", None, true).matches("ガス"));
        assert!(!Pattern::new("a％", None, true).matches("abc"));
    }

    #[test]
    fn japanese_is_split_by_dictionary() {
        assert_eq!(words("東京都の本, Rust!"), ["東京", "都", "の", "本", "rust"]);
    }
}
