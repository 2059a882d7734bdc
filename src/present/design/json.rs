//! A proposal as the JSON that `dslens design --format json` prints.

use serde_json::{Value as Json, json};

use super::MEASURES;
use crate::design::{Design, Headroom, KindFacts, Proposal, ShapeCase, ShapeRoute};
use crate::present::{route, stand_in};
use crate::rules::Diagnostic;

pub fn json(proposal: &Proposal, chosen: &Design) -> Json {
    let designs = &proposal.designs;
    json!({
        "profile": proposal.brief.profile().name,
        "prices": proposal.brief.price_list(),
        "stand_in": proposal.rests_on_stand_ins(),
        "kinds": proposal.kinds.iter().map(kind).collect::<Json>(),
        "chosen": designs.iter().position(|listed| std::ptr::eq(listed, chosen)),
        "designs": designs.iter().map(|listed| design(proposal, listed)).collect::<Json>(),
    })
}

fn kind(kind: &KindFacts) -> Json {
    let mut json = json!({
        "kind": kind.name,
        "entities": kind.real,
        "sampled": kind.sampled,
        "saves_a_day": kind.saves_a_day,
        "unqueried": kind.unqueried.properties,
        "unqueried_bytes": kind.unqueried.bytes,
    });
    stand_in::mark_json(&mut json, kind.stand_in.as_ref());
    json
}

fn design(proposal: &Proposal, design: &Design) -> Json {
    let shapes =
        proposal.cases.iter().zip(&design.ways).map(|(case, way)| shape(proposal, case, way));
    let migration = &design.migration;
    json!({
        "goals": design.goals,
        "usd_a_month": design.bill.usd(),
        "bill": design.bill,
        "effort": design.effort,
        "recipes": design.recipes,
        "indexes": design.indexes,
        "nearest_limit": design.bill.headroom.as_ref().map(nearest_limit),
        "dearest_shape": design.dearest(),
        "shapes": shapes.collect::<Json>(),
        "hot_spots": design.hot_spots,
        "totals": design.totals,
        "further_indexes": design.further_indexes,
        "migration": {
            "indexes_in_quota": migration.indexes_in_quota,
            "new_indexes": migration.new_indexes,
            "new_recipes": migration.new_recipes,
            "saves": migration.saves,
            "usd": migration.usd,
            "spare_indexes": migration.spare_indexes,
            "spare_recipes": migration.spare_recipes,
        },
    })
}

fn warning(diagnostic: &Diagnostic) -> Json {
    json!({"rule": diagnostic.rule.id, "message": diagnostic.message})
}

fn nearest_limit(headroom: &Headroom) -> Json {
    json!({
        "key": headroom.key.to_string(),
        "measure": MEASURES[headroom.measure],
        "count": headroom.count,
        "limit": headroom.limit,
    })
}

fn shape(proposal: &Proposal, case: &ShapeCase, way: &ShapeRoute) -> Json {
    json!({
        "label": case.label,
        "stand_in": proposal.kinds[case.kind].stand_in.is_some(),
        "warnings": case.warnings.iter().map(warning).collect::<Json>(),
        "lacks_a_limit": case.lacks_a_limit(),
        "gql": case.written.to_string(),
        "runs_a_day": case.runs_a_day,
        "tactic": way.pin.tactic,
        "route": route::title(&way.example),
        "effort": way.effort,
        "usd_a_month": way.usd_a_month,
        "example": way.example.sent.iter().map(|sent| sent.query.to_string()).collect::<Json>(),
    })
}
