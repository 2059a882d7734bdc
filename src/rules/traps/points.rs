//! Checks for searches of places that do not do what they seem to.

use super::required_tests;
use crate::model::{KindStats, Type};
use crate::query::{Cmp, Filter, Op, Operand, Query, Test};
use crate::rules::{Breach, Effect, Subject, each, finding};

/// What the client libraries call the two halves of a point.
const PART_NAMES: [&str; 6] = ["latitude", "longitude", "lat", "lon", "lng", "long"];

pub(super) fn ranges_of_points(subject: &Subject<'_>) -> Vec<Breach> {
    let mut findings: Vec<Breach> = Vec::new();
    let mut named = Vec::new();
    for test in subject.query.filter.tests() {
        if named.contains(&&test.property) || !is_range_of_points(subject, test) {
            continue;
        }
        named.push(&test.property);

        let message = format!(
            "this range on {} narrows only the latitude, and lets every longitude through",
            test.property
        );
        findings.push(offering_a_box(finding([test.span], message), subject.query, &test.property));
    }
    each(findings)
}

/// A binding has no type, so there the stored values decide.
fn is_range_of_points(subject: &Subject<'_>, test: &Test) -> bool {
    let is_range = matches!(test.op, Op::Compare(Cmp::Lt | Cmp::Le | Cmp::Gt | Cmp::Ge, _));
    if !is_range && !matches!(test.op, Op::Between(..)) {
        return false;
    }
    test.op.operands().any(|operand| match operand {
        Operand::Value(value) => value.type_of() == Type::Point,
        Operand::Call(name, _) => name == "GEOPT",
        _ => {
            subject.stats().is_some_and(|kind| kind.main_type(&test.property) == Some(Type::Point))
        }
    })
}

/// Adds the edit that asks for the box between the range's ends, if it has both and they make one.
fn offering_a_box(found: Breach, query: &Query, property: &str) -> Breach {
    let mut south_west = None;
    let mut north_east = None;
    let mut replaced = Vec::new();
    for test in required_tests(query).filter(|test| test.property == property) {
        match &test.op {
            Op::Compare(Cmp::Gt | Cmp::Ge, low) => south_west = Some(low.clone()),
            Op::Compare(Cmp::Lt | Cmp::Le, high) => north_east = Some(high.clone()),
            Op::Between(low, high) => {
                south_west = Some(low.clone());
                north_east = Some(high.clone());
            }
            _ => continue,
        }
        replaced.push(test);
    }
    let (Some(south_west), Some(north_east)) = (south_west, north_east) else { return found };
    let mut op = Op::InBox { south_west, north_east };
    if op.settle().is_err() {
        return found;
    }

    let in_box = Filter::test(property, op);
    let mut kept = query.filter.conjuncts().to_vec();
    kept.retain(|part| part.as_test().is_none_or(|test| !replaced.contains(&test)));
    found.edit(Effect::Corrects, format!("ask for {in_box}"), query, |edited| {
        edited.filter = Filter::all(kept.into_iter().chain([in_box]));
    })
}

/// The property that holds points, if `path` is such as `at.latitude` and names nothing stored.
pub fn point_of_part<'a>(kind: &KindStats, path: &'a str) -> Option<&'a str> {
    let (outer, part) = path.rsplit_once('.')?;
    let is_part = PART_NAMES.iter().any(|name| name.eq_ignore_ascii_case(part));
    let is_of_points = kind.main_type(outer) == Some(Type::Point);
    (is_part && is_of_points && !kind.properties.contains_key(path)).then_some(outer)
}

pub(super) fn parts_of_points(subject: &Subject<'_>) -> Vec<Breach> {
    let Some(kind) = subject.stats() else { return Vec::new() };
    each(subject.query.mentions().filter_map(|(path, span)| {
        let point = point_of_part(kind, path)?;
        let message = format!(
            "{point} holds points, whose parts no index has, so no entity has {path}; \
             {point} WITHIN BOX(…) asks for an area"
        );
        Some(finding([span], message))
    }))
}
