//! A statement with `[[optional clauses]]` and `[[one | of these]]`, and the shapes that it makes.
//!
//! A shape is the statement with everything not chosen blanked out, so its spans are the statement's.

use std::ops::Range;

use super::lexer::{self, Token, TokenKind};
use super::{Defaults, MAX_BYTES, Span, SyntaxError, Written};
use crate::model::unique;

pub const MAX_SHAPES: usize = 256;

#[derive(Clone, Debug)]
pub struct Template {
    /// In the order that they open, so each comes after the one that it is inside.
    pub choices: Vec<Choice>,
    /// Never empty. The first has every optional clause, and the first of each alternative.
    pub shapes: Vec<Shape>,
}

#[derive(Clone, Debug, Default)]
pub struct Choice {
    /// One option alone is an optional clause.
    pub options: Vec<Choosable>,
    /// The choice and the option that it is inside.
    pub inside: Option<(usize, usize)>,
    pub is_sort: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Choosable {
    bytes: Range<usize>,
    /// From 0 to 1, if it is stated.
    share: Option<f64>,
    /// Those written in it and not in a choice within it, as written.
    pub words: Vec<String>,
    pub bindings: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Shape {
    pub written: Written,
    /// Of the statement's traffic.
    pub share: f64,
    /// For each choice: the option taken, or `None` if it is left out.
    pub picks: Vec<Option<usize>>,
}

impl Choice {
    pub fn is_optional(&self) -> bool {
        self.options.len() == 1
    }

    pub fn is_reached_by(&self, picks: &[Option<usize>]) -> bool {
        self.inside.is_none_or(|(outer, option)| picks[outer] == Some(option))
    }

    /// Each way to decide it, with its share. Those with none stated split what is left.
    fn outcomes(&self) -> Vec<(Option<usize>, f64)> {
        let mut shares: Vec<_> =
            self.options.iter().enumerate().map(|(at, it)| (Some(at), it.share)).collect();
        if self.is_optional() {
            shares.push((None, None));
        }
        let stated: f64 = shares.iter().filter_map(|(_, share)| *share).sum();
        let open = shares.iter().filter(|(_, share)| share.is_none()).count();
        let rest = (1.0 - stated).max(0.0) / open.max(1) as f64;
        let total = (stated + rest * open as f64).max(f64::MIN_POSITIVE);
        shares.into_iter().map(|(pick, share)| (pick, share.unwrap_or(rest) / total)).collect()
    }
}

impl From<Written> for Template {
    fn from(written: Written) -> Self {
        Self { choices: Vec::new(), shapes: vec![Shape { written, share: 1.0, picks: Vec::new() }] }
    }
}

impl Template {
    /// A fault in the brackets makes one shape, which has that fault.
    pub fn parse(text: &str, defaults: &Defaults) -> Self {
        Self::with_first(MAX_SHAPES, text, defaults)
    }

    pub(super) fn with_first(shapes: usize, text: &str, defaults: &Defaults) -> Self {
        if text.len() > MAX_BYTES || !text.contains("[[") {
            return Written::plain(text.into(), text, defaults).into();
        }
        let read =
            Reader::read(text).and_then(|reader| Ok((every_way(&reader.choices, text)?, reader)));
        let (ways, Reader { choices, marks, .. }) = match read {
            Ok(read) => read,
            Err(fault) => {
                return Written { text: text.into(), query: Err(fault), spellings: Vec::new() }
                    .into();
            }
        };
        let whole: std::sync::Arc<str> = text.into();
        let shape = |(picks, share): (Vec<Option<usize>>, f64)| {
            let mut hidden = marks.clone();
            for (choice, pick) in choices.iter().zip(&picks) {
                let others = choice.options.iter().enumerate().filter(|(at, _)| Some(*at) != *pick);
                hidden.extend(others.map(|(_, option)| option.bytes.clone()));
            }
            let chosen = blanked(text, &hidden);
            let tidy = blanked(&chosen, &dangling(&chosen));
            Shape { written: Written::plain(whole.clone(), &tidy, defaults), share, picks }
        };
        let shapes = ways.into_iter().take(shapes).map(shape).collect();
        Self { choices, shapes }
    }
}

type Way = (Vec<Option<usize>>, f64);

fn every_way(choices: &[Choice], text: &str) -> Result<Vec<Way>, SyntaxError> {
    let mut ways = vec![(Vec::new(), 1.0)];
    for choice in choices {
        let mut longer = Vec::new();
        for (picks, share) in &ways {
            let outcomes =
                if choice.is_reached_by(picks) { choice.outcomes() } else { vec![(None, 1.0)] };
            longer.extend(
                outcomes
                    .into_iter()
                    .map(|(pick, part)| ([&picks[..], &[pick]].concat(), share * part)),
            );
            if longer.len() > MAX_SHAPES {
                let message = format!(
                    "this statement has more shapes than the limit of {MAX_SHAPES}; split it"
                );
                return Err(SyntaxError {
                    span: Span { start: 0, end: text.find('\n').unwrap_or(text.len()) },
                    message,
                });
            }
        }
        ways = longer;
    }
    Ok(ways)
}

fn blanked(text: &str, ranges: &[Range<usize>]) -> String {
    let mut kept = text.to_owned();
    for range in ranges {
        kept.replace_range(range.clone(), &" ".repeat(range.len()));
    }
    kept
}

/// The joining words that leaving a clause out has stranded, as in `WHERE AND a = 1 ORDER BY`.
fn dangling(text: &str) -> Vec<Range<usize>> {
    let is = |token: Option<&Token<'_>>, words: &str| {
        token.is_some_and(|it| lexer::is_listed(words, it.text))
    };
    let (mut kept, mut stranded) = (Vec::<Token<'_>>::new(), Vec::new());
    for token in significant(text).map(Some).chain([None]) {
        let token = token.as_ref();
        if is(token, "AND OR ,") && is(kept.last(), "WHERE BY AND OR ,") {
            stranded.extend(token.map(|it| it.span.range()));
            continue;
        }
        if token.is_none() || is(token, "ORDER LIMIT OFFSET ) ;") {
            while let Some(last) = kept.pop_if(|it| is(Some(it), "WHERE AND OR BY ,")) {
                stranded.push(last.span.range());
                stranded.extend(
                    kept.pop_if(|it| is(Some(&last), "BY") && is(Some(it), "ORDER"))
                        .map(|it| it.span.range()),
                );
            }
        }
        kept.extend(token);
    }
    stranded
}

fn significant(text: &str) -> impl Iterator<Item = Token<'_>> {
    lexer::tokens(text).filter(|token| token.kind != TokenKind::Comment)
}

#[derive(Default)]
struct Reader {
    choices: Vec<Choice>,
    /// The brackets, bars and shares, which no shape keeps.
    marks: Vec<Range<usize>>,
    /// The choices still open, each with where it opened and how many lists are open inside it.
    open: Vec<(usize, Span, usize)>,
}

impl Reader {
    fn read(text: &str) -> Result<Self, SyntaxError> {
        let (mut reader, tokens) = (Self::default(), significant(text).collect::<Vec<_>>());
        let (mut rest, mut is_sort) = (&tokens[..], false);
        while let Some(token) = rest.first() {
            is_sort = (is_sort || lexer::is_listed("ORDER", token.text))
                && !lexer::is_listed("LIMIT OFFSET", token.text);
            rest = &rest[reader.take(rest, is_sort)..];
        }
        match reader.open.pop() {
            Some((_, span, _)) => {
                Err(SyntaxError { span, message: "this [[ is never closed by ]]".to_owned() })
            }
            None => Ok(reader),
        }
    }

    /// Returns how many tokens it took.
    fn take(&mut self, tokens: &[Token<'_>], is_sort: bool) -> usize {
        let token = tokens[0];
        let is_doubled = tokens
            .get(1)
            .is_some_and(|it| it.text == token.text && it.span.start == token.span.end);
        if token.text == "[" && is_doubled && opens_choice(&tokens[2..]) {
            let inside =
                self.open.last().map(|(at, ..)| (*at, self.choices[*at].options.len() - 1));
            self.open.push((self.choices.len(), token.span.to(tokens[1].span), 0));
            self.choices.push(Choice { inside, is_sort, ..Choice::default() });
            return self.begin_option(tokens, 2);
        }
        let Some((at, _, lists)) = self.open.last_mut() else { return 1 };
        let choice = &mut self.choices[*at];
        choice.is_sort |= is_sort;
        let Some(option) = choice.options.last_mut() else { return 1 };
        option.bytes.end = token.span.start;
        match token.text {
            "|" => return self.begin_option(tokens, 1),
            "]" if *lists == 0 && is_doubled => {
                option.bindings = unique(std::mem::take(&mut option.bindings));
                self.marks.push(token.span.to(tokens[1].span).range());
                self.open.pop();
                return 2;
            }
            "[" => *lists += 1,
            "]" => *lists = lists.saturating_sub(1),
            _ if token.kind == TokenKind::Binding => {
                option.bindings.push(token.text[1..].to_owned())
            }
            word => option.words.push(word.to_owned()),
        }
        1
    }

    /// After `marks` tokens, and then a share such as `30%:` if there is one.
    fn begin_option(&mut self, tokens: &[Token<'_>], marks: usize) -> usize {
        let share = share_at(&tokens[marks..]);
        let taken = marks + if share.is_some() { 3 } else { 0 };
        let end = tokens[taken - 1].span.start + 1;
        self.marks.push(tokens[0].span.start..end);
        if let Some((at, ..)) = self.open.last() {
            self.choices[*at].options.push(Choosable {
                bytes: end..end,
                share,
                ..Choosable::default()
            });
        }
        taken
    }
}

fn share_at(tokens: &[Token<'_>]) -> Option<f64> {
    match tokens {
        [number, percent, colon, ..] if percent.text == "%" && colon.text.starts_with(':') => {
            number
                .text
                .parse()
                .ok()
                .filter(|it| (0.0..=100.0).contains(it))
                .map(|it: f64| it / 100.0)
        }
        _ => None,
    }
}

/// `[[1], [2]]` is a list of lists in App Engine's dialect, and `[[1 | 2]]` is a choice.
fn opens_choice(mut inner: &[Token<'_>]) -> bool {
    // A choice may start with another.
    for _ in 0..MAX_SHAPES {
        let [first, second, rest @ ..] = inner else { break };
        if first.text != "[" || second.text != "[" {
            break;
        }
        inner = rest;
    }
    let starts_clause = |it: &Token<'_>| {
        matches!(it.kind, TokenKind::Word | TokenKind::QuotedName) || matches!(it.text, "," | "(")
    };
    let mut before_bracket = inner.iter().take_while(|it| !matches!(it.text, "[" | "]"));
    inner.first().is_some_and(starts_clause)
        || share_at(inner).is_some()
        || before_bracket.any(|it| it.text == "|")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shapes(text: &str) -> Vec<String> {
        let shown = |shape: &Shape| match &shape.written.query {
            Ok(query) => format!(
                "{:.0}%{}",
                shape.share * 100.0,
                query.to_string().replace("SELECT * FROM K", "")
            ),
            Err(fault) => fault.message.clone(),
        };
        Template::parse(&format!("SELECT * FROM K {text}"), &Defaults::default())
            .shapes
            .iter()
            .map(shown)
            .collect()
    }

    #[test]
    fn stranded_words_go_with_their_clause() {
        let all =
            ["25% WHERE a = 1 AND b = '|]]'", "25% WHERE a = 1", "25% WHERE b = '|]]'", "25%"];
        assert_eq!(shapes("WHERE [[a = 1]] [[AND b = '|]]']]"), all);
        assert_eq!(shapes("ORDER BY [[a]] LIMIT 1"), ["50% ORDER BY a LIMIT 1", "50% LIMIT 1"]);
    }

    #[test]
    fn choices_nest_hold_lists_and_take_shares() {
        let all = ["5% WHERE a IN ARRAY(1, 2) AND b = 1", "5% WHERE a IN ARRAY(1, 2)", "90%"];
        assert_eq!(shapes("[[10%: WHERE a IN [1, 2] [[AND b = 1]]]]"), all);
        assert_eq!(
            shapes("ORDER BY [[80%:a | b | c DESC]]"),
            ["80% ORDER BY a", "10% ORDER BY b", "10% ORDER BY c DESC"]
        );
        assert_eq!(shapes("WHERE a = [[1 | 2]]"), ["50% WHERE a = 1", "50% WHERE a = 2"]);
    }

    #[test]
    fn faults_in_the_brackets_are_named() {
        assert_eq!(shapes("WHERE a = 1 [[AND b = 2]"), ["this [[ is never closed by ]]"]);
        assert_eq!(
            shapes(&format!("WHERE a = 1 {}", "[[AND b = 2]] ".repeat(8))).len(),
            MAX_SHAPES
        );
        assert!(shapes(&"[[AND b = 2]] ".repeat(5000))[0].contains("limit of 256"));
    }
}
