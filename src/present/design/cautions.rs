//! What a design's user should know before building it: hot spots, traps and unbounded pages.

use super::rounded;
use crate::design::{Design, HotSpot, Proposal, SAVES_AN_INDEX_TAKES};
use crate::model::text::{counted, joined};
use crate::present::{Line, Tone};

/// A longer list of shapes is given as a count.
const SHAPES_NAMED: usize = 8;

pub fn cautions(proposal: &Proposal, design: &Design) -> Vec<Line> {
    let mut lines: Vec<_> = design.hot_spots.iter().map(hot_spot).collect();
    let is_assumed = |spot: &HotSpot| !proposal.brief.workload.rising.contains_key(&spot.kind);
    if let Some(HotSpot { kind, .. }) = design.hot_spots.iter().find(|spot| is_assumed(spot)) {
        lines.push(Tone::Dim.line(format!(
            "Every timestamp is taken to rise with each save. `-- rising: {kind} a, b` names the \
             properties that do, and `-- rising: {kind} none` says that none does."
        )));
    }

    for (warning, positions) in shape_warnings(proposal) {
        lines.push(Tone::Warn.line(format!("△ {warning} ({})", shapes(&positions))));
    }
    lines
}

fn hot_spot(spot: &HotSpot) -> Line {
    let HotSpot { kind, property, .. } = spot;
    let fact = format!(
        "{kind}.{property} rises, so its index takes about {} saves a second, and gets {}.",
        rounded(SAVES_AN_INDEX_TAKES),
        rounded(spot.saves_a_second)
    );
    if !spot.is_avoided() {
        let needed_by = shapes(&spot.needed_by);
        return Tone::Bad
            .line(format!("✗ {fact} This design keeps that hot spot, for {needed_by}."));
    }
    let cure = match &spot.copy {
        Some(copy) => format!("This design reads {copy} in its place"),
        None => "No query here needs it".to_owned(),
    };
    Tone::Warn
        .line(format!("△ {fact} {cure}, but it is a hot spot until it is excluded from indexes."))
}

/// Each different warning, with the positions of the shapes that it is true of.
fn shape_warnings(proposal: &Proposal) -> Vec<(String, Vec<usize>)> {
    let mut found: Vec<(String, Vec<usize>)> = Vec::new();
    for (position, case) in proposal.cases.iter().enumerate() {
        let mut own: Vec<_> =
            case.warnings.iter().map(|it| format!("{} [{}]", it.message, it.rule.id)).collect();
        if case.lacks_a_limit() {
            own.push("with no LIMIT, every search is priced as reading all its matches".to_owned());
        }

        for warning in own {
            match found.iter_mut().find(|(known, _)| *known == warning) {
                Some((_, positions)) => positions.push(position),
                None => found.push((warning, vec![position])),
            }
        }
    }
    found
}

/// Such as `#1, #3`, or `12 shapes`.
fn shapes(positions: &[usize]) -> String {
    if positions.len() > SHAPES_NAMED {
        return counted(positions.len() as u64, "shape");
    }
    joined(positions.iter().map(|position| format!("#{}", position + 1)), ", ")
}
