//! Text matching: LIKE patterns, case folding and words.

use std::borrow::Cow;
use std::sync::LazyLock;

use icu_segmenter::{WordSegmenter, WordSegmenterBorrowed};
use unicode_normalization::UnicodeNormalization;

use super::Op;

/// NFKC, then lower case one character at a time. Lower-casing a whole string would treat a final
/// sigma specially, and a pattern's pieces must fold as they do inside the text.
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

/// The same words as they are written.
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
    /// `_`
    One,
    /// `%`
    Any,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern {
    /// Text pieces are folded if the pattern is, and never adjacent; nor are two `%`.
    pub pieces: Vec<Piece>,
    pub fold: bool,
}

impl Pattern {
    /// With no ESCAPE, a backslash escapes `%`, `_` and itself, as GQL's string syntax anticipates.
    fn new(source: &str, escape: Option<char>, fold: bool) -> Self {
        let mut pieces = Vec::new();
        let mut chars = source.chars().peekable();
        while let Some(c) = chars.next() {
            let escaped = match escape {
                Some(escape) => chars.next_if(|_| c == escape),
                None => chars.next_if(|next| c == '\\' && matches!(next, '%' | '_' | '\\')),
            };
            match (escaped, c, pieces.last_mut()) {
                (None, '%', Some(Piece::Any)) => {}
                (None, '%', _) => pieces.push(Piece::Any),
                (None, '_', _) => pieces.push(Piece::One),
                (_, _, Some(Piece::Text(text))) => text.push(escaped.unwrap_or(c)),
                _ => pieces.push(Piece::Text(escaped.unwrap_or(c).into())),
            }
        }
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

    /// Pattern source that matches `text` and nothing else.
    pub fn quote(text: &str) -> String {
        Self::quote_by('\\', text)
    }

    pub fn quote_by(escape: char, text: &str) -> String {
        let mut quoted = String::new();
        for c in text.chars() {
            if c == escape || c == '%' || c == '_' {
                quoted.push(escape);
            }
            quoted.push(c);
        }
        quoted
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.pieces.iter().filter_map(Piece::text)
    }

    /// What every match starts with.
    pub fn prefix(&self) -> Option<&str> {
        self.pieces.first()?.text()
    }

    /// What every match ends with.
    pub fn suffix(&self) -> Option<&str> {
        self.pieces.last()?.text()
    }

    pub fn matches(&self, text: &str) -> bool {
        let text = fold_if(self.fold, text);
        let mut runs = self.pieces.split(|piece| *piece == Piece::Any);
        let Some(mut rest) = runs.next().and_then(|first| strip_start(first, &text)) else {
            return false;
        };
        let Some(last) = runs.next_back() else { return rest.is_empty() };
        // Between two `%`, the leftmost match leaves the most for what follows.
        for run in runs {
            match find(run, rest) {
                Some(after) => rest = after,
                None => return false,
            }
        }
        let strip_end = |text, piece: &Piece| match piece.text() {
            Some(wanted) => str::strip_suffix(text, wanted),
            None => str::strip_suffix(text, |_| true),
        };
        last.iter().rev().try_fold(rest, strip_end).is_some()
    }
}

impl Piece {
    fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }
}

fn strip_start<'a>(run: &[Piece], text: &'a str) -> Option<&'a str> {
    run.iter().try_fold(text, |text, piece| match piece.text() {
        Some(wanted) => text.strip_prefix(wanted),
        None => text.strip_prefix(|_| true),
    })
}

/// The text after the first match of `run`.
fn find<'a>(run: &[Piece], text: &'a str) -> Option<&'a str> {
    match run {
        [Piece::Text(wanted)] => text.split_once(wanted.as_str()).map(|(_, after)| after),
        _ => text.char_indices().find_map(|(at, _)| strip_start(run, &text[at..])),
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
