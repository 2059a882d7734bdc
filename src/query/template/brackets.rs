//! The `[[`, `|`, `]]` and shares in a statement's text, and each way to decide them.
//!
//! Brackets may go around any tokens, so they are read before the grammar is. A shape's text is
//! the statement's with everything not chosen blanked out, which keeps every byte at its offset:
//!
//! ```text
//! WHERE [[a = 1]] [[30%: AND b = 2]] ORDER BY [[x | y]]      the statement
//!                        AND b = 2   ORDER BY       y        with [None, Some(0), Some(1)]
//! WHERE                      b = 2   ORDER BY       y        WHERE stays, and the stranded AND goes
//! ```

use std::ops::Range;

use crate::model::unique;
use crate::query::lexer::{self, Token, TokenKind};
use crate::query::{Span, SyntaxError};

pub const MAX_SHAPES: usize = 256;

/// A share is three tokens, as in `30%:`.
const SHARE_TOKENS: usize = 3;

/// One pair of double brackets.
#[derive(Clone, Debug, Default)]
pub struct Choice {
    /// One option alone is an optional clause.
    pub options: Vec<ChoiceOption>,
    /// The choice and the option that it is inside.
    pub inside: Option<(usize, usize)>,
    /// Whether it is in ORDER BY, or holds it.
    pub is_sort: bool,
    /// From its `[[` to its `]]`.
    pub(super) bytes: Range<usize>,
}

#[derive(Clone, Debug, Default)]
pub struct ChoiceOption {
    /// Its text, without the marks around it and without its share.
    pub(super) bytes: Range<usize>,
    /// Its share of the traffic, if that is stated.
    pub(super) percent: Option<f64>,
    /// The tokens that are written in it and not in a choice within it, apart from bindings.
    pub words: Vec<String>,
    /// The names of the bindings that are written in it and not in a choice within it.
    pub bindings: Vec<String>,
}

impl Choice {
    pub fn is_optional(&self) -> bool {
        self.options.len() == 1
    }

    /// Whether the picks of the choices before it take the option that it is inside.
    pub fn is_reached_by(&self, picks: &[Option<usize>]) -> bool {
        self.inside.is_none_or(|(outer, option)| picks[outer] == Some(option))
    }

    /// Each way to decide it, with the percentage that is stated for that way.
    pub(super) fn outcomes(&self) -> Vec<(Option<usize>, Option<f64>)> {
        let mut outcomes = Vec::new();
        for (index, option) in self.options.iter().enumerate() {
            outcomes.push((Some(index), option.percent));
        }
        if self.is_optional() {
            outcomes.push((None, None));
        }
        outcomes
    }

    /// Each way to decide it, with its share. Those with none stated split what is left, and the
    /// shares are then scaled to add up to 1.
    fn shares(&self) -> Vec<(Option<usize>, f64)> {
        let outcomes = self.outcomes();
        let mut stated = 0.0;
        let mut unstated_count = 0.0_f64;
        for (_, percent) in &outcomes {
            match percent {
                Some(percent) => stated += percent / 100.0,
                None => unstated_count += 1.0,
            }
        }
        // Stated shares may add up to more than 1. The other two bounds prevent a division by zero.
        let each_unstated = f64::max(1.0 - stated, 0.0) / unstated_count.max(1.0);
        let total = f64::max(stated + each_unstated * unstated_count, f64::MIN_POSITIVE);

        let mut shares = Vec::new();
        for (pick, percent) in outcomes {
            let share = percent.map_or(each_unstated, |percent| percent / 100.0);
            shares.push((pick, share / total));
        }
        shares
    }
}

/// One way to decide every choice, which makes one shape.
pub struct ShapePicks {
    /// For each choice: the option taken, or `None` if it is left out.
    pub picks: Vec<Option<usize>>,
    pub share: f64,
}

pub struct Brackets<'a> {
    text: &'a str,
    /// The brackets, bars and shares, which no shape keeps.
    marks: Vec<Range<usize>>,
    /// In the order that they open.
    pub choices: Vec<Choice>,
    /// Never empty. The last choice varies fastest.
    pub decisions: Vec<ShapePicks>,
}

impl<'a> Brackets<'a> {
    pub fn read(text: &'a str) -> Result<Self, SyntaxError> {
        let BracketReader { choices, marks, .. } = BracketReader::read(text)?;
        let Some(decisions) = every_decision(&choices) else {
            let first_line = Span { start: 0, end: text.find('\n').unwrap_or(text.len()) };
            let message =
                format!("this statement has more shapes than the limit of {MAX_SHAPES}; split it");
            return Err(SyntaxError { span: first_line, message });
        };
        Ok(Self { text, marks, choices, decisions })
    }

    /// The statement's text, with spaces in place of all that this shape does not have.
    pub fn shape_text(&self, picks: &[Option<usize>]) -> String {
        let mut text = self.text.to_owned();
        for mark in &self.marks {
            blank(&mut text, mark.clone());
        }
        for (choice, pick) in self.choices.iter().zip(picks) {
            for (index, option) in choice.options.iter().enumerate() {
                if Some(index) != *pick {
                    blank(&mut text, option.bytes.clone());
                }
            }
        }
        for word in stranded_words(&text) {
            blank(&mut text, word.range());
        }
        text
    }
}

/// `None` if there are more than [`MAX_SHAPES`].
fn every_decision(choices: &[Choice]) -> Option<Vec<ShapePicks>> {
    let mut decisions = vec![ShapePicks { picks: Vec::new(), share: 1.0 }];
    for choice in choices {
        let mut extended = Vec::new();
        for so_far in &decisions {
            let shares = if choice.is_reached_by(&so_far.picks) {
                choice.shares()
            } else {
                // A choice inside an option that was not taken has no pick, and divides no traffic.
                vec![(None, 1.0)]
            };
            for (pick, share) in shares {
                let mut picks = so_far.picks.clone();
                picks.push(pick);
                extended.push(ShapePicks { picks, share: so_far.share * share });
            }
            if extended.len() > MAX_SHAPES {
                return None;
            }
        }
        decisions = extended;
    }
    Some(decisions)
}

fn blank(text: &mut String, bytes: Range<usize>) {
    let spaces = " ".repeat(bytes.len());
    text.replace_range(bytes, &spaces);
}

/// The joining words that leaving a clause out has stranded, as in `WHERE AND a = 1 ORDER BY`.
fn stranded_words(text: &str) -> Vec<Span> {
    let mut kept: Vec<Token<'_>> = Vec::new();
    let mut stranded = Vec::new();
    for token in lexer::significant_tokens(text) {
        let awaits_clause = kept.last().is_some_and(|last| last.is_one_of("WHERE BY AND OR ,"));
        if awaits_clause && token.is_one_of("AND OR ,") {
            stranded.push(token.span);
            continue;
        }
        if token.is_one_of("ORDER LIMIT OFFSET ) ;") {
            strand_trailing_words(&mut kept, &mut stranded);
        }
        kept.push(token);
    }
    strand_trailing_words(&mut kept, &mut stranded);
    stranded
}

/// A list has ended, so the words at the end of `kept` that await a clause will not get one.
fn strand_trailing_words(kept: &mut Vec<Token<'_>>, stranded: &mut Vec<Span>) {
    while let Some(last) = kept.pop_if(|token| token.is_one_of("WHERE AND OR BY ,")) {
        stranded.push(last.span);
        if last.is_one_of("BY")
            && let Some(order) = kept.pop_if(|token| token.is_one_of("ORDER"))
        {
            stranded.push(order.span);
        }
    }
}

#[derive(Default)]
struct BracketReader {
    choices: Vec<Choice>,
    marks: Vec<Range<usize>>,
    /// The choices that are not closed yet, outermost first.
    open: Vec<OpenChoice>,
    is_in_order_by: bool,
}

struct OpenChoice {
    index: usize,
    /// Its `[[`.
    opening: Span,
    /// How many lists such as `[1, 2]` are open inside it. Their brackets do not close it.
    open_lists: usize,
}

impl BracketReader {
    fn read(text: &str) -> Result<Self, SyntaxError> {
        let tokens: Vec<_> = lexer::significant_tokens(text).collect();
        let mut reader = Self::default();
        let mut rest = &tokens[..];
        while !rest.is_empty() {
            let taken = reader.take(rest);
            rest = &rest[taken..];
        }
        if let Some(unclosed) = reader.open.last() {
            let message = "this [[ is never closed by ]]".to_owned();
            return Err(SyntaxError { span: unclosed.opening, message });
        }
        Ok(reader)
    }

    /// Reads the first of `tokens`, with any that belong to it. Returns how many it took.
    fn take(&mut self, tokens: &[Token<'_>]) -> usize {
        let token = tokens[0];
        if token.is_one_of("ORDER") {
            self.is_in_order_by = true;
        } else if token.is_one_of("LIMIT OFFSET") {
            self.is_in_order_by = false;
        }

        // Each bracket is a token, so a `[[` or a `]]` is two tokens and a `|` is one.
        if token.text == "[" && is_doubled(tokens) && opens_choice(&tokens[2..]) {
            self.open_choice(token.span.to(tokens[1].span));
            return self.begin_option(tokens, 2);
        }

        let Some(open) = self.open.last_mut() else { return 1 };
        let choice = &mut self.choices[open.index];
        choice.is_sort |= self.is_in_order_by;
        let Some(option) = choice.options.last_mut() else { return 1 };
        // The option runs up to each token in turn, and so ends at the `|` or `]]` that follows it.
        option.bytes.end = token.span.start;
        match token.text {
            "|" => return self.begin_option(tokens, 1),
            "]" if open.open_lists == 0 && is_doubled(tokens) => {
                let closing = token.span.to(tokens[1].span);
                option.bindings = unique(std::mem::take(&mut option.bindings));
                choice.bytes = open.opening.to(closing).range();
                self.marks.push(closing.range());
                self.open.pop();
                return 2;
            }
            "[" => open.open_lists += 1,
            "]" => open.open_lists = open.open_lists.saturating_sub(1),
            binding if token.kind == TokenKind::Binding => {
                option.bindings.push(binding[1..].to_owned());
            }
            word => option.words.push(word.to_owned()),
        }
        1
    }

    fn open_choice(&mut self, opening: Span) {
        let inside = self.open.last().map(|outer| {
            let current_option = self.choices[outer.index].options.len() - 1;
            (outer.index, current_option)
        });
        self.open.push(OpenChoice { index: self.choices.len(), opening, open_lists: 0 });
        self.choices.push(Choice { inside, is_sort: self.is_in_order_by, ..Choice::default() });
    }

    /// Starts an option after a mark of `mark_tokens` tokens, and after its share if it has one.
    /// Returns how many tokens it took.
    fn begin_option(&mut self, tokens: &[Token<'_>], mark_tokens: usize) -> usize {
        let percent = leading_percent(&tokens[mark_tokens..]);
        let taken = match percent {
            Some(_) => mark_tokens + SHARE_TOKENS,
            None => mark_tokens,
        };
        // Only one byte of the last token is the mark's, because `80%:a` ends in the token `:a`.
        let start = tokens[taken - 1].span.start + 1;
        self.marks.push(tokens[0].span.start..start);
        if let Some(open) = self.open.last() {
            let option = ChoiceOption { bytes: start..start, percent, ..ChoiceOption::default() };
            self.choices[open.index].options.push(option);
        }
        taken
    }
}

/// Whether the first two tokens are the same, with no space between them.
fn is_doubled(tokens: &[Token<'_>]) -> bool {
    let [first, second, ..] = tokens else { return false };
    first.text == second.text && first.span.end == second.span.start
}

/// The 30 of `30%:`.
fn leading_percent(tokens: &[Token<'_>]) -> Option<f64> {
    let [number, sign, colon, ..] = tokens else { return None };
    if sign.text != "%" || !colon.text.starts_with(':') {
        return None;
    }
    number.text.parse().ok().filter(|percent| (0.0..=100.0).contains(percent))
}

/// Whether the tokens after a `[[` make it a choice. `[[1], [2]]` is a list of lists, and
/// `[[1 | 2]]` is a choice.
fn opens_choice(mut inner: &[Token<'_>]) -> bool {
    // A choice may start with another. The bound keeps a long run of brackets from being searched
    // once for each of them.
    for _ in 0..MAX_SHAPES {
        match inner {
            [first, second, rest @ ..] if first.text == "[" && second.text == "[" => inner = rest,
            _ => break,
        }
    }
    let starts_clause = inner.first().is_some_and(|first| {
        matches!(first.kind, TokenKind::Word | TokenKind::QuotedName) || first.is_one_of(", (")
    });
    let mut before_next_bracket = inner.iter().take_while(|token| !token.is_one_of("[ ]"));
    starts_clause
        || leading_percent(inner).is_some()
        || before_next_bracket.any(|token| token.text == "|")
}
