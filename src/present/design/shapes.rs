//! Each shape of a workload, and how a design answers it.

use super::{figure, rounded, usd};
use crate::design::{Design, Proposal, ShapeRoute};
use crate::model::text::joined;
use crate::model::unique;
use crate::plan::{Answer, Pick};
use crate::present::{Line, Tone};
use crate::query::{Filter, Query};

/// Two lines for each shape, under a heading for each statement that has several.
pub fn lines(proposal: &Proposal, design: &Design) -> Vec<Line> {
    let mut lines = Vec::new();
    let mut last_statement = None;
    for (position, (case, way)) in proposal.cases.iter().zip(&design.ways).enumerate() {
        let statement = &proposal.brief.workload.statements[case.statement];
        if last_statement != Some(case.statement) && statement.template.shapes.len() > 1 {
            let name = statement.name.clone().unwrap_or(statement.label());
            lines.push(Tone::Accent.line(format!("{name}, by what each shape chooses:")));
        }
        last_statement = Some(case.statement);

        lines.push(Tone::Plain.line(format!("#{:<3} {}", position + 1, shape(proposal, position))));
        let basis =
            if proposal.kinds[case.kind].stand_in.is_some() { " on a stand-in" } else { "" };
        lines.push(Tone::Dim.line(format!(
            "     {} reads, {} entries, ~{} a month{basis}: {}",
            figure(way.effort.reads.mean),
            rounded(way.effort.entries.mean),
            usd(way.usd_a_month),
            tactic(way)
        )));
    }
    lines
}

/// The GQL of the shape at `position`, without what all the shapes of its statement have.
pub fn shape(proposal: &Proposal, position: usize) -> String {
    let case = &proposal.cases[position];
    let query = &case.written;
    let siblings = proposal.cases.iter().filter(|other| other.statement == case.statement);
    let siblings: Vec<&Query> = siblings.map(|other| &other.written).collect();

    let can_be_shortened =
        siblings.len() > 1 && siblings.iter().all(|other| has_the_same_frame(query, other));
    if !can_be_shortened {
        return query.to_string();
    }

    let mut own_clauses = Vec::new();
    for clause in query.filter.conjuncts() {
        let is_in_all = siblings.iter().all(|other| other.filter.conjuncts().contains(clause));
        if !is_in_all {
            own_clauses.push(clause.clone());
        }
    }

    let mut parts = Vec::new();
    if !own_clauses.is_empty() {
        parts.push(Filter::all(own_clauses).to_string());
    }
    let is_order_chosen = siblings.iter().any(|other| other.order != query.order);
    if is_order_chosen && !query.order.is_empty() {
        parts.push(format!("ORDER BY {}", joined(&query.order, ", ")));
    }
    if parts.is_empty() { "(with nothing optional)".to_owned() } else { parts.join(" ") }
}

/// Whether two queries can be told apart by their filters and their orders alone.
fn has_the_same_frame(query: &Query, other: &Query) -> bool {
    query.kind == other.kind
        && query.select == other.select
        && query.paging.limit == other.paging.limit
}

/// How a shape is answered, such as `by _price_bucket; the client tests price`.
pub fn tactic(way: &ShapeRoute) -> String {
    if way.example.rewrite.is_none() {
        return "as written".to_owned();
    }
    let tactic = &way.pin.tactic;
    let mut indexed = Vec::new();
    let mut tested = Vec::new();
    for (clause, pick) in way.pin.shape.filter.clauses().iter().zip(&tactic.picks) {
        let properties = clause.tests().map(|test| test.property.clone());
        match pick {
            Pick::Client => tested.extend(properties),
            Pick::Native => indexed.extend(properties),
            Pick::Recipe(name) => indexed.push(name.clone()),
        }
    }

    let mut steps = Vec::new();
    indexed.extend(tactic.through.clone());
    if indexed.is_empty() {
        steps.push("scans".to_owned());
    } else {
        steps.push(format!("by {}", unique(indexed).join(", ")));
    }
    if !way.example.shards().is_empty() {
        steps.push("a query for each shard".to_owned());
    } else if way.example.sent.len() > 1 {
        steps.push("a query for each value".to_owned());
    }
    if tactic.keys_first {
        steps.push("keys first".to_owned());
    }
    if !tested.is_empty() {
        steps.push(format!("the client tests {}", unique(tested).join(", ")));
    }
    if tactic.client_sort {
        steps.push("the client sorts".to_owned());
    }
    let is_added_up_here = way.example.client_work().is_some_and(|it| it.answer == Answer::Rows);
    if is_added_up_here && !way.pin.shape.aggregates.is_empty() {
        steps.push("the client adds up the rows".to_owned());
    }
    steps.join("; ")
}
