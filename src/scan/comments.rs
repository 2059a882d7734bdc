//! `dslens: ignore` and `dslens: SELECT …`, in a comment on a site's lines or just above them.

use super::Doubt;
use super::shapes::{Found, Shapes, standings};
use super::term::Spot;
use crate::query::{Defaults, Reach, Template};

const MARKS: [&str; 4] = ["#", "//", "/*", "*"];

pub enum Says {
    Ignore,
    Gql(Vec<String>),
}

pub fn beside(text: &str, spot: Spot) -> Option<Says> {
    if !text.contains("dslens:") {
        return None;
    }
    let lines: Vec<_> = text.lines().take(spot.line as usize).collect();
    let (above, own) = lines.split_at((spot.first_line as usize - 1).min(lines.len()));
    let is_comment = |line: &&&str| MARKS.iter().any(|mark| line.trim_start().starts_with(mark));
    let comments = above.len() - above.iter().rev().take_while(is_comment).count();
    let said: Vec<_> =
        above[comments..].iter().chain(own).filter_map(|line| words_in(line)).collect();
    match &said[..] {
        [] => None,
        _ if said.iter().any(|words| words.starts_with("ignore")) => Some(Says::Ignore),
        _ => Some(Says::Gql(said.into_iter().map(str::to_owned).collect())),
    }
}

fn words_in(line: &str) -> Option<&str> {
    let (before, words) = line.split_once("dslens:")?;
    let is_in_comment = MARKS.iter().any(|mark| before.trim_end().ends_with(mark));
    is_in_comment.then(|| words.trim().trim_end_matches("*/").trim_end().trim_end_matches(';'))
}

pub fn shapes(statements: &[String]) -> (Shapes, Vec<Doubt>) {
    let (mut shapes, mut doubts) = (Shapes::default(), Vec::new());
    for text in statements {
        let (template, mut queries) = (Template::parse(text, &Defaults::default()), Vec::new());
        for shape in &template.shapes {
            match &shape.written.query {
                Ok(query) => queries.push(query),
                Err(error) => doubts.push(Doubt::BadComment(error.message.clone())),
            }
        }
        for (query, standing) in queries.iter().zip(standings(&queries)) {
            shapes.add(Found { query: (*query).clone(), reach: Reach { standing, caller: None } });
        }
    }
    (shapes, doubts)
}
