//! Reads the name of a derived finder, as Spring Data's `PartTree` does.
//!
//! ```text
//! find Top3 By   Owner  And  Due LessThan   OrderBy  Due Desc
//! verb limit     condition   condition               sort
//! ```
//!
//! Keywords are taken out first, and what is left names the properties. So `findByLoggedIn` is the
//! keyword `In` on `Logged`, here as it is in Spring.

use crate::model::Direction;
use crate::query::Cmp;

const VERBS: [&str; 10] =
    ["find", "read", "get", "query", "search", "stream", "count", "exists", "delete", "remove"];

/// Spring's keywords, of which the first that ends a condition is taken. Each may follow `Is`.
const KEYWORDS: &str = "NotNull Null Between LessThan LessThanEqual GreaterThan GreaterThanEqual \
    Before After NotLike Like StartingWith StartsWith EndingWith EndsWith NotEmpty Empty \
    NotContaining NotContains Containing Contains NotIn In Near Within MatchesRegex Matches Regex \
    Exists True False Not Is Equals";

#[derive(Default)]
pub struct FinderName<'n> {
    /// Whether it only counts the rows, or asks if there is one.
    pub counts: bool,
    pub limit: Option<u64>,
    pub conditions: Vec<FinderCondition<'n>>,
    pub sorts: Vec<(&'n str, Direction)>,
    /// The first keyword that Spring knows, and that its Datastore module refuses.
    pub refused_keyword: Option<&'static str>,
}

pub struct FinderCondition<'n> {
    /// The property as the name spells it, such as `AddressCity`.
    pub property: &'n str,
    pub cmp: Cmp,
    pub is_with_null: bool,
}

impl<'n> FinderName<'n> {
    pub fn read(name: &'n str) -> Self {
        let mut finder = Self::default();
        // A name with no verb is all conditions.
        let mut predicate = name;
        if let Some((verb, subject, rest)) = split_subject(name) {
            finder.counts = verb == "count" || verb == "exists";
            finder.limit = if verb == "exists" { Some(1) } else { limit_in(subject) };
            if subject.contains("Distinct") {
                finder.refused_keyword = Some("Distinct");
            }
            predicate = rest;
        }

        let mut halves = split_at_keyword(without_ignore_case(predicate), "OrderBy").into_iter();
        let alternatives = split_at_keyword(halves.next().unwrap_or_default(), "Or");
        if alternatives.len() > 1 {
            finder.refused_keyword.get_or_insert("Or");
        }
        for condition in alternatives.into_iter().flat_map(|it| split_at_keyword(it, "And")) {
            if !condition.is_empty() {
                finder.add_condition(without_ignore_case(condition));
            }
        }
        finder.sorts = sorts_in(halves.next().unwrap_or_default());
        finder
    }

    fn add_condition(&mut self, text: &'n str) {
        let keyword = KEYWORDS.split(' ').find(|keyword| text.ends_with(keyword)).unwrap_or("");
        let mut property = &text[..text.len() - keyword.len()];
        if !keyword.is_empty() {
            property = property.strip_suffix("Is").unwrap_or(property);
        }
        let cmp = match keyword {
            "" | "Is" | "Equals" | "Null" => Cmp::Eq,
            "Not" => Cmp::Ne,
            "LessThan" => Cmp::Lt,
            "LessThanEqual" => Cmp::Le,
            "GreaterThan" => Cmp::Gt,
            "GreaterThanEqual" => Cmp::Ge,
            refused => {
                self.refused_keyword.get_or_insert(refused);
                Cmp::Eq
            }
        };
        self.conditions.push(FinderCondition { property, cmp, is_with_null: keyword == "Null" });
    }
}

/// Splits `findTop3ByOwner` into `find`, `Top3` and `Owner`.
fn split_subject(name: &str) -> Option<(&'static str, &str, &str)> {
    let verb = VERBS.into_iter().find(|verb| name.starts_with(verb))?;
    let (subject, predicate) = name[verb.len()..].split_once("By")?;
    (subject.is_empty() || starts_a_word(subject)).then_some((verb, subject, predicate))
}

/// `First` and `Top` with no number after them mean one row.
fn limit_in(subject: &str) -> Option<u64> {
    let subject = subject.strip_prefix("Distinct").unwrap_or(subject);
    let rest = subject.strip_prefix("First").or(subject.strip_prefix("Top"))?;
    let after_digits = rest.trim_start_matches(|c: char| c.is_ascii_digit());
    // `findTopicsBy…` has no limit.
    if !after_digits.is_empty() && !starts_a_word(after_digits) {
        return None;
    }
    Some(rest[..rest.len() - after_digits.len()].parse().unwrap_or(1))
}

/// The Datastore module takes no notice of these endings.
fn without_ignore_case(text: &str) -> &str {
    let endings = ["AllIgnoreCase", "AllIgnoringCase", "IgnoreCase", "IgnoringCase"];
    endings.iter().find_map(|ending| text.strip_suffix(ending)).unwrap_or(text)
}

fn starts_a_word(text: &str) -> bool {
    text.starts_with(|c: char| c.is_uppercase() || !c.is_ascii())
}

/// A keyword counts only where another word follows, so `Origin` and `Android` stay whole.
fn split_at_keyword<'n>(text: &'n str, keyword: &str) -> Vec<&'n str> {
    let mut parts = Vec::new();
    let mut start = 0;
    for (position, _) in text.match_indices(keyword) {
        if starts_a_word(&text[position + keyword.len()..]) {
            parts.push(&text[start..position]);
            start = position + keyword.len();
        }
    }
    parts.push(&text[start..]);
    parts
}

/// Reads `DueDescName`. A sort ends at its direction, which only the last may leave out.
fn sorts_in(text: &str) -> Vec<(&str, Direction)> {
    let mut sorts = Vec::new();
    let mut start = 0;
    for (position, _) in text.char_indices() {
        for (word, direction) in [("Asc", Direction::Asc), ("Desc", Direction::Desc)] {
            let Some(rest) = text[position..].strip_prefix(word) else { continue };
            if position > start && (rest.is_empty() || starts_a_word(rest)) {
                sorts.push((&text[start..position], direction));
                start = position + word.len();
            }
        }
    }
    if start < text.len() {
        sorts.push((&text[start..], Direction::Asc));
    }
    sorts
}
