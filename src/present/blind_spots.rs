//! What was not read: unresolved sites, skipped files, and libraries that cannot be read.

use super::{Line, ReportDetail, Tone, first_of, some_of};
use crate::model::text::counted;
use crate::model::unique;
use crate::query::{BlindCause, BlindSpot};

/// A folded list gives this many reasons, and counts the places that have other ones.
const SHOWN_REASONS: usize = 6;
/// It names this many places for each reason.
const SHOWN_PLACES: usize = 3;

pub const HOW_TO_RESOLVE: &str = "A comment beside a site can give its GQL (`dslens: SELECT …`) or \
                                  silence it (`dslens: ignore`).";

/// The unresolved sites and the skipped files among `spots`.
pub fn unresolved(spots: &[&BlindSpot], tone: Tone, detail: ReportDetail) -> Vec<Line> {
    let mut spots = spots.to_vec();
    spots.retain(|spot| spot.cause == BlindCause::Unresolved);
    let mut groups: Vec<Vec<&BlindSpot>> = Vec::new();
    for spot in spots {
        match groups.iter_mut().find(|group| group[0].reason == spot.reason) {
            Some(group) if detail == ReportDetail::Folded => group.push(spot),
            _ => groups.push(vec![spot]),
        }
    }
    groups.sort_by_key(|group| std::cmp::Reverse(group.len()));

    let shown = detail.shown(groups.len(), SHOWN_REASONS);
    let mut lines: Vec<_> = groups[..shown].iter().map(|it| tone.line(with_reason(it))).collect();
    let rest: usize = groups[shown..].iter().map(Vec::len).sum();
    if rest > 0 {
        lines.push(tone.line(format!("and {rest} more, which `dslens check --all` lists")));
    }
    lines
}

/// Some blind spots that have one reason, and that reason.
fn with_reason(alike: &[&BlindSpot]) -> String {
    // A blind spot with no line is a whole file.
    let fate = if alike[0].line == 0 { "skipped" } else { "unresolved" };
    let labels: Vec<_> = alike.iter().map(|spot| spot.label()).collect();
    format!("{fate} {}: {}", first_of(&labels, SHOWN_PLACES), alike[0].reason)
}

/// The blind spots of each unread library among `spots`.
pub fn by_library<'a>(spots: &[&'a BlindSpot]) -> Vec<Vec<&'a BlindSpot>> {
    let mut groups = Vec::new();
    for library in unique(spots.iter().filter_map(|spot| spot.library())) {
        groups.push(spots.iter().copied().filter(|it| it.library() == Some(library)).collect());
    }
    groups
}

/// Says of one library's blind spots that it is not read, and how many files use it.
pub fn unread_library(alike: &[&BlindSpot]) -> String {
    let files = match alike.len() - 1 {
        0 => "this file".to_owned(),
        others => format!("this file and {}", counted(others as u64, "other")),
    };
    format!("{}, so the queries in {files} are unknown", alike[0].reason)
}

/// Names the blind spots that could be using an index.
pub fn could_be_using(names: &[String]) -> String {
    format!("{} could be using it: {}", counted(names.len() as u64, "blind spot"), some_of(names))
}
