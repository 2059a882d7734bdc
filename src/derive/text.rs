//! Searching inside strings. These read unindexed values too: long text is their usual source.

use serde::{Deserialize, Serialize};

use super::{Derivation, Lookup, Term, Terms};
use crate::model::{Entity, Value};
use crate::query::pattern::{self, Pattern, Piece};
use crate::query::{Filter, Interval, Op};

/// Longer tokens are cut, which keeps them under every era's limit on an indexed string.
pub const MAX_TOKEN_CHARS: usize = 100;
/// A long pattern is looked up by a spread of its grams, and the residual filter does the rest.
const MAX_GRAMS: usize = 16;

/// Calls `visit` with each string of `source`, indexed or not.
fn each_text(entity: &Entity, source: &str, fold: bool, mut visit: impl FnMut(&str)) {
    entity.properties.visit_path(source, &mut |value, _| {
        if let Some(text) = value.as_text() {
            visit(&pattern::fold_if(fold, text));
        }
    });
}

/// The clause's pattern, if it is a LIKE on `source` that folds just as the recipe does. Folding can
/// join a character to its neighbour, so folded tokens cannot serve a plain LIKE.
fn pattern_of(clause: &Filter, source: &str, fold: bool) -> Option<Pattern> {
    Pattern::of(op_on(clause, source)?).filter(|pattern| pattern.fold == fold)
}

/// The clause's operator, if it is a single test of `source`.
fn op_on<'a>(clause: &'a Filter, source: &str) -> Option<&'a Op> {
    let test = clause.as_test()?;
    if test.property == source { Some(&test.op) } else { None }
}

/// At most so many characters from the start of a text.
fn head(text: &str, chars: usize) -> &str {
    match text.char_indices().nth(chars) {
        Some((end, _)) => &text[..end],
        None => text,
    }
}

/// At most so many characters from the end of a text.
fn tail(text: &str, chars: usize) -> &str {
    match text.char_indices().rev().take(chars).last() {
        Some((start, _)) => &text[start..],
        None => "",
    }
}

/// Every run of `n` characters: "abc" has the bigrams "ab" and "bc". A shorter text has none.
fn grams(text: &str, n: usize) -> impl Iterator<Item = &str> {
    let starts = text.char_indices().map(|(at, _)| at);
    let ends = text.char_indices().map(|(at, c)| at + c.len_utf8());
    starts.zip(ends.skip(n.saturating_sub(1))).map(|(start, end)| &text[start..end])
}

fn description(what: &str, source: &str, fold: bool) -> String {
    let folded = if fold { "folded " } else { "" };
    format!("{folded}{what} of {source}")
}

fn validate_length(setting: &str, chars: usize) -> Result<(), String> {
    if !(1..=MAX_TOKEN_CHARS).contains(&chars) {
        return Err(format!("{setting} must be 1 to {MAX_TOKEN_CHARS}"));
    }
    Ok(())
}

/// Saves a text's single characters, and its runs of `n`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ngrams {
    pub source: String,
    #[serde(default = "Ngrams::bigrams")]
    pub n: usize,
    #[serde(default)]
    pub fold: bool,
    /// Looks up the first gram alone, so that one composite index serves a text of any length.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub first_only: bool,
}

impl Ngrams {
    pub(super) fn of(source: &str, n: usize, fold: bool) -> Self {
        Self { source: source.to_owned(), n, fold, first_only: false }
    }

    pub(super) fn bigrams() -> usize {
        2
    }

    /// The longest saved grams that every match has, each once and in the pattern's order.
    fn grams_of<'a>(&self, pattern: &'a Pattern) -> Vec<&'a str> {
        let mut seen = foldhash::HashSet::default();
        let mut distinct = Vec::new();
        for text in pattern.texts() {
            // A text that is shorter than a gram is looked up by its single characters.
            let size = if text.chars().count() >= self.n { self.n } else { 1 };
            for gram in grams(text, size) {
                if seen.insert(gram) {
                    distinct.push(gram);
                }
            }
        }
        distinct
    }
}

impl Derivation for Ngrams {
    fn describe(&self) -> String {
        let grams = match self.n {
            2 => description("bigrams", &self.source, self.fold),
            n => description(&format!("{n}-grams"), &self.source, self.fold),
        };
        if self.first_only { grams + ", searched by the first" } else { grams }
    }

    fn sources(&self) -> Vec<&str> {
        vec![&self.source]
    }

    fn derive(&self, entity: &Entity, emit: &mut dyn FnMut(Term<'_>)) {
        each_text(entity, &self.source, self.fold, |text| {
            for gram in grams(text, 1) {
                emit(Term::Text(gram));
            }
            for gram in grams(text, self.n) {
                emit(Term::Text(gram));
            }
        });
    }

    fn lookup(&self, clause: &Filter) -> Option<Lookup> {
        let pattern = pattern_of(clause, &self.source, self.fold)?;
        let grams = self.grams_of(&pattern);

        // Having a gram is the same as matching only if the pattern is `%gram%`.
        let exact = match &pattern.pieces[..] {
            [Piece::Any, Piece::Text(text), Piece::Any] => grams == [text.as_str()],
            _ => false,
        };

        let most = if self.first_only { 1 } else { MAX_GRAMS };
        // `step_by` panics on a step of 0, which a pattern with no text would give.
        let step = grams.len().div_ceil(most).max(1);
        let spread = grams.into_iter().step_by(step).map(Value::text);
        Lookup::all(spread.collect(), exact)
    }

    fn validate(&self) -> Result<(), String> {
        validate_length("n", self.n)
    }
}

/// Saves a text's words, folded, to serve MATCH.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Words {
    pub source: String,
}

impl Derivation for Words {
    fn describe(&self) -> String {
        description("words", &self.source, false)
    }

    fn sources(&self) -> Vec<&str> {
        vec![&self.source]
    }

    fn derive(&self, entity: &Entity, emit: &mut dyn FnMut(Term<'_>)) {
        each_text(entity, &self.source, false, |text| {
            for word in pattern::words(text) {
                emit(Term::Text(head(&word, MAX_TOKEN_CHARS)));
            }
        });
    }

    fn lookup(&self, clause: &Filter) -> Option<Lookup> {
        let Op::Match(phrase) = op_on(clause, &self.source)? else { return None };
        let words = pattern::words(phrase.value()?.as_text()?);

        // A word of the full length could be the start of a longer one that was cut.
        let are_whole = words.iter().all(|word| word.chars().count() < MAX_TOKEN_CHARS);
        let exact = are_whole && words.len() <= MAX_GRAMS;
        let terms =
            words.iter().take(MAX_GRAMS).map(|word| Value::text(head(word, MAX_TOKEN_CHARS)));
        Lookup::all(terms.collect(), exact)
    }
}

/// Saves every prefix of up to `max` characters.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Affixes {
    pub source: String,
    #[serde(default = "Affixes::usual_max")]
    pub max: usize,
    #[serde(default)]
    pub fold: bool,
}

/// Saves every suffix of up to `max` characters.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Suffixes(pub Affixes);

/// Takes so many characters from one end of a text. It is [`head`] or [`tail`].
type TakeAffix = fn(&str, usize) -> &str;

impl Affixes {
    pub(super) fn usual(source: &str, fold: bool) -> Self {
        Self { source: source.to_owned(), max: Self::usual_max(), fold }
    }

    fn usual_max() -> usize {
        10
    }

    fn emit_affixes(&self, take: TakeAffix, entity: &Entity, emit: &mut dyn FnMut(Term<'_>)) {
        each_text(entity, &self.source, self.fold, |text| {
            let longest = text.chars().take(self.max).count();
            for length in 1..=longest {
                emit(Term::Text(take(text, length)));
            }
        });
    }

    /// Asks for as much of the pattern's `affix` as entities save.
    fn look_up_affix(&self, take: TakeAffix, pattern: &Pattern, affix: &str) -> Lookup {
        let term = take(affix, self.max);
        Lookup::one(Value::text(term), term == affix && pattern.is_one_ended())
    }
}

impl Derivation for Affixes {
    fn describe(&self) -> String {
        description("prefixes", &self.source, self.fold)
    }

    fn sources(&self) -> Vec<&str> {
        vec![&self.source]
    }

    fn derive(&self, entity: &Entity, emit: &mut dyn FnMut(Term<'_>)) {
        self.emit_affixes(head, entity, emit);
    }

    fn lookup(&self, clause: &Filter) -> Option<Lookup> {
        let pattern = pattern_of(clause, &self.source, self.fold)?;
        Some(self.look_up_affix(head, &pattern, pattern.prefix()?))
    }

    fn validate(&self) -> Result<(), String> {
        validate_length("max", self.max)
    }
}

impl Derivation for Suffixes {
    fn describe(&self) -> String {
        description("suffixes", &self.0.source, self.0.fold)
    }

    fn sources(&self) -> Vec<&str> {
        self.0.sources()
    }

    fn derive(&self, entity: &Entity, emit: &mut dyn FnMut(Term<'_>)) {
        self.0.emit_affixes(tail, entity, emit);
    }

    fn lookup(&self, clause: &Filter) -> Option<Lookup> {
        let pattern = pattern_of(clause, &self.0.source, self.0.fold)?;
        Some(self.0.look_up_affix(tail, &pattern, pattern.suffix()?))
    }

    fn validate(&self) -> Result<(), String> {
        self.0.validate()
    }
}

/// Saves the text backwards, so that a suffix becomes a prefix range.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reversed {
    pub source: String,
    #[serde(default)]
    pub fold: bool,
}

fn reversed(text: &str) -> String {
    text.chars().rev().take(MAX_TOKEN_CHARS).collect()
}

impl Derivation for Reversed {
    fn describe(&self) -> String {
        description("reversed copy", &self.source, self.fold)
    }

    fn sources(&self) -> Vec<&str> {
        vec![&self.source]
    }

    fn derive(&self, entity: &Entity, emit: &mut dyn FnMut(Term<'_>)) {
        each_text(entity, &self.source, self.fold, |text| emit(Term::Text(&reversed(text))));
    }

    fn lookup(&self, clause: &Filter) -> Option<Lookup> {
        let pattern = pattern_of(clause, &self.source, self.fold)?;
        let suffix = pattern.suffix()?;
        let start = reversed(suffix);
        // The lengths differ only if the suffix was cut to the longest token.
        let exact = start.len() == suffix.len() && pattern.is_one_ended();
        Some(Lookup { terms: Terms::Range(Interval::text_prefix(&start)), exact })
    }

    fn is_list(&self) -> bool {
        false
    }
}

/// Saves what follows the last dot.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Extension {
    pub source: String,
    #[serde(default)]
    pub fold: bool,
}

fn extension(text: &str) -> Option<&str> {
    let (_, after_dot) = text.rsplit_once('.')?;
    if after_dot.chars().count() <= MAX_TOKEN_CHARS { Some(after_dot) } else { None }
}

/// Whether a suffix is a dot and an extension, with nothing before them, as `.png` is.
pub(super) fn is_just_an_extension(suffix: &str) -> bool {
    extension(suffix).is_some_and(|after_dot| after_dot.len() + 1 == suffix.len())
}

impl Derivation for Extension {
    fn describe(&self) -> String {
        description("file extension", &self.source, self.fold)
    }

    fn sources(&self) -> Vec<&str> {
        vec![&self.source]
    }

    fn derive(&self, entity: &Entity, emit: &mut dyn FnMut(Term<'_>)) {
        each_text(entity, &self.source, self.fold, |text| {
            if let Some(after_dot) = extension(text) {
                emit(Term::Text(after_dot));
            }
        });
    }

    fn lookup(&self, clause: &Filter) -> Option<Lookup> {
        let pattern = pattern_of(clause, &self.source, self.fold)?;
        let suffix = pattern.suffix()?;
        let exact = is_just_an_extension(suffix) && pattern.is_one_ended();
        Some(Lookup::one(Value::text(extension(suffix)?), exact))
    }

    fn is_list(&self) -> bool {
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn texts_are_cut_by_characters() {
        assert_eq!(Vec::from_iter(grams("a京😀b", 2)), ["a京", "京😀", "😀b"]);
        assert_eq!(grams("a京", 3).count(), 0);
        assert_eq!([head("京都府", 2), tail("京都府", 2), tail("京", 5)], ["京都", "都府", "京"]);
    }
}
