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

fn each_text(entity: &Entity, source: &str, fold: bool, mut visit: impl FnMut(&str)) {
    entity.properties.visit_path(source, &mut |value, _| {
        if let Some(text) = value.as_text() {
            visit(&pattern::fold_if(fold, text));
        }
    });
}

/// Folding can join a character to its neighbour, so folded tokens cannot serve plain LIKE.
fn pattern_of(clause: &Filter, source: &str, fold: bool) -> Option<Pattern> {
    let test = clause.as_test().filter(|test| test.property == source)?;
    Pattern::of(&test.op).filter(|pattern| pattern.fold == fold)
}

fn head(text: &str, chars: usize) -> &str {
    text.char_indices().nth(chars).map_or(text, |(at, _)| &text[..at])
}

fn tail(text: &str, chars: usize) -> &str {
    text.char_indices().rev().take(chars).last().map_or("", |(at, _)| &text[at..])
}

fn grams(text: &str, n: usize) -> impl Iterator<Item = &str> {
    let after = move |at: usize| (at + 1..=text.len()).find(|at| text.is_char_boundary(*at));
    let first = (0..n).try_fold(0, |end, _| after(end)).map(|end| (0, end));
    let spans = std::iter::successors(first, move |(start, end)| after(*start).zip(after(*end)));
    spans.map(|(start, end)| &text[start..end])
}

fn titled(what: &str, source: &str, fold: bool) -> String {
    format!("{}{what} of {source}", if fold { "folded " } else { "" })
}

fn within_cap(what: &str, chars: usize) -> Result<(), String> {
    if (1..=MAX_TOKEN_CHARS).contains(&chars) {
        Ok(())
    } else {
        Err(format!("{what} must be 1 to {MAX_TOKEN_CHARS}"))
    }
}

/// Single characters and runs of `n`.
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
    pub(super) fn of(source: String, n: usize, fold: bool) -> Self {
        Self { source, n, fold, first_only: false }
    }

    pub(super) fn bigrams() -> usize {
        2
    }
}

impl Derivation for Ngrams {
    fn describe(&self) -> String {
        let grams = match self.n {
            2 => titled("bigrams", &self.source, self.fold),
            n => titled(&format!("{n}-grams"), &self.source, self.fold),
        };
        if self.first_only { grams + ", searched by the first" } else { grams }
    }

    fn sources(&self) -> Vec<&str> {
        vec![&self.source]
    }

    fn derive(&self, entity: &Entity, emit: &mut dyn FnMut(Term<'_>)) {
        each_text(entity, &self.source, self.fold, |text| {
            grams(text, 1).for_each(|gram| emit(Term::Text(gram)));
            grams(text, self.n).for_each(|gram| emit(Term::Text(gram)));
        });
    }

    fn lookup(&self, clause: &Filter) -> Option<Lookup> {
        let pattern = pattern_of(clause, &self.source, self.fold)?;
        let size = |text: &str| if text.chars().nth(self.n - 1).is_some() { self.n } else { 1 };
        let mut seen = foldhash::HashSet::default();
        let all: Vec<_> = pattern
            .texts()
            .flat_map(|text| grams(text, size(text)))
            .filter(|g| seen.insert(*g))
            .collect();
        let exact = matches!((&pattern.pieces[..], &all[..]), ([Piece::Any, Piece::Text(text), Piece::Any], [gram]) if text == gram);
        let most = if self.first_only { 1 } else { MAX_GRAMS };
        let spread = all.iter().step_by(all.len().div_ceil(most).max(1));
        let terms: Vec<_> = spread.map(|gram| Value::text(*gram)).collect();
        Lookup::all(terms, exact)
    }

    fn validate(&self) -> Result<(), String> {
        within_cap("n", self.n)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Words {
    pub source: String,
}

impl Derivation for Words {
    fn describe(&self) -> String {
        titled("words", &self.source, false)
    }

    fn sources(&self) -> Vec<&str> {
        vec![&self.source]
    }

    fn derive(&self, entity: &Entity, emit: &mut dyn FnMut(Term<'_>)) {
        each_text(entity, &self.source, false, |text| {
            pattern::words(text)
                .iter()
                .for_each(|word| emit(Term::Text(head(word, MAX_TOKEN_CHARS))));
        });
    }

    fn lookup(&self, clause: &Filter) -> Option<Lookup> {
        let Op::Match(text) = &clause.as_test().filter(|test| test.property == self.source)?.op
        else {
            return None;
        };
        let words = pattern::words(text.value()?.as_text()?);
        let exact = words.len() <= MAX_GRAMS
            && words.iter().all(|word| word.chars().count() < MAX_TOKEN_CHARS);
        let terms: Vec<_> = words
            .iter()
            .take(MAX_GRAMS)
            .map(|word| Value::text(head(word, MAX_TOKEN_CHARS)))
            .collect();
        Lookup::all(terms, exact)
    }
}

/// Every prefix of up to `max` characters.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Affixes {
    pub source: String,
    #[serde(default = "Affixes::usual_max")]
    pub max: usize,
    #[serde(default)]
    pub fold: bool,
}

/// Every suffix of up to `max` characters.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Suffixes(pub Affixes);

/// Takes so many characters from one end of a text.
type Cut = fn(&str, usize) -> &str;

impl Affixes {
    pub(super) fn usual_max() -> usize {
        10
    }

    fn emit_cuts(&self, cut: Cut, entity: &Entity, emit: &mut dyn FnMut(Term<'_>)) {
        each_text(entity, &self.source, self.fold, |text| {
            (1..=text.chars().take(self.max).count())
                .for_each(|len| emit(Term::Text(cut(text, len))));
        });
    }

    fn look_up_cut(
        &self,
        cut: Cut,
        end: fn(&Pattern) -> Option<&str>,
        clause: &Filter,
    ) -> Option<Lookup> {
        let pattern = pattern_of(clause, &self.source, self.fold)?;
        let text = end(&pattern)?;
        let token = cut(text, self.max);
        Some(Lookup::one(Value::text(token), token == text && pattern.is_one_ended()))
    }
}

impl Derivation for Affixes {
    fn describe(&self) -> String {
        titled("prefixes", &self.source, self.fold)
    }

    fn sources(&self) -> Vec<&str> {
        vec![&self.source]
    }

    fn derive(&self, entity: &Entity, emit: &mut dyn FnMut(Term<'_>)) {
        self.emit_cuts(head, entity, emit);
    }

    fn lookup(&self, clause: &Filter) -> Option<Lookup> {
        self.look_up_cut(head, Pattern::prefix, clause)
    }

    fn validate(&self) -> Result<(), String> {
        within_cap("max", self.max)
    }
}

impl Derivation for Suffixes {
    fn describe(&self) -> String {
        titled("suffixes", &self.0.source, self.0.fold)
    }

    fn sources(&self) -> Vec<&str> {
        self.0.sources()
    }

    fn derive(&self, entity: &Entity, emit: &mut dyn FnMut(Term<'_>)) {
        self.0.emit_cuts(tail, entity, emit);
    }

    fn lookup(&self, clause: &Filter) -> Option<Lookup> {
        self.0.look_up_cut(tail, Pattern::suffix, clause)
    }

    fn validate(&self) -> Result<(), String> {
        self.0.validate()
    }
}

/// The text backwards, so that a suffix becomes a prefix range.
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
        titled("reversed copy", &self.source, self.fold)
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
        let exact = start.len() == suffix.len() && pattern.is_one_ended();
        Some(Lookup { terms: Terms::Range(Interval::text_prefix(&start)), exact })
    }

    fn is_list(&self) -> bool {
        false
    }
}

/// What follows the last dot.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Extension {
    pub source: String,
    #[serde(default)]
    pub fold: bool,
}

pub(super) fn extension(text: &str) -> Option<&str> {
    text.rsplit_once('.')
        .map(|(_, after)| after)
        .filter(|after| after.chars().count() <= MAX_TOKEN_CHARS)
}

impl Derivation for Extension {
    fn describe(&self) -> String {
        titled("file extension", &self.source, self.fold)
    }

    fn sources(&self) -> Vec<&str> {
        vec![&self.source]
    }

    fn derive(&self, entity: &Entity, emit: &mut dyn FnMut(Term<'_>)) {
        each_text(entity, &self.source, self.fold, |text| {
            extension(text).map(Term::Text).into_iter().for_each(&mut *emit)
        });
    }

    fn lookup(&self, clause: &Filter) -> Option<Lookup> {
        let pattern = pattern_of(clause, &self.source, self.fold)?;
        let suffix = pattern.suffix()?;
        let after_dot = extension(suffix)?;
        Some(Lookup::one(
            Value::text(after_dot),
            after_dot.len() + 1 == suffix.len() && pattern.is_one_ended(),
        ))
    }

    fn is_list(&self) -> bool {
        false
    }
}
