//! What could be typed next. The parser says which keywords, names or values may come at the
//! caret, and the workspace supplies the names and the values.

use crate::query::lexer::{self, TokenKind};
use crate::query::{self, Expected, Literal, quote_name};
use crate::tui::compose;
use crate::tui::picker::fuzzy;
use crate::tui::session::Session;

const MAX_COMPLETIONS: usize = 8;

#[derive(Default)]
pub struct CompletionOffer {
    /// The best comes first.
    pub completions: Vec<String>,
    /// A property whose values would be offered, had they been counted.
    pub uncounted_property: Option<String>,
}

/// The byte at which the unfinished word, dotted path or string at the end of `text` starts.
pub fn start_of_last_word(text: &str) -> usize {
    let mut start = text.len();
    if let Some(last) = lexer::tokens(text).last()
        && last.span.end == text.len()
        && matches!(last.kind, TokenKind::Word | TokenKind::Unclosed)
    {
        start = last.span.start;
    }
    while let Some(before_dot) = text[..start].strip_suffix('.') {
        start = before_dot.trim_end_matches(lexer::is_name_char).len();
    }
    start
}

/// The completions of `word`, which comes after `prefix`.
pub fn offer(session: &Session, prefix: &str, word: &str) -> CompletionOffer {
    let expectations = query::expectations(prefix, session.draft.defaults());
    let mut candidates = Vec::new();
    let mut uncounted_property = None;
    for expected in &expectations.next {
        match expected {
            // What is in lower case describes a token, and cannot be typed.
            Expected::Text(text) if text.starts_with(char::is_lowercase) => {}
            Expected::Text(text) => candidates.push((*text).to_owned()),
            Expected::Kind => {
                let snapshot = session.workspace.snapshot();
                let kinds = snapshot.kinds_in(session.partition());
                candidates.extend(kinds.map(|kind| quote_name(&kind.name)));
                let stand_ins = session.workspace.stand_ins();
                candidates.extend(stand_ins.iter().map(|stand_in| quote_name(&stand_in.kind)));
            }
            Expected::Property => {
                let (names, _) = compose::property_items(session);
                candidates.extend(names.iter().map(|name| quote_name(name)));
            }
            Expected::Value => {
                let Some(property) = &expectations.property else { continue };
                let Some(distribution) = session.distributions.get(property) else {
                    uncounted_property = Some(property.clone());
                    continue;
                };
                let values = distribution.top.iter();
                candidates.extend(values.map(|(value, _)| Literal(value).to_string()));
            }
        }
    }

    let matches = fuzzy(word, candidates.iter().map(String::as_str));
    let best = matches.iter().take(MAX_COMPLETIONS);
    let mut completions: Vec<_> = best.map(|found| candidates[found.index].clone()).collect();
    // A word that is complete already needs no menu.
    if completions.first().is_some_and(|best| best == word) {
        completions.clear();
    }
    CompletionOffer { completions, uncounted_property }
}
