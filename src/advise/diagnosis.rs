//! Why production asks for an index, given the application's index file and its queries.

use crate::engine::{Mismatch, Settings, nearest_index};
use crate::model::{Index, unique};
use crate::plan::Planner;
use crate::query::{Query, Statement};

pub struct Diagnosis {
    pub index: Index,
    /// `None` without an index file.
    pub declaration: Option<Declaration>,
    /// Each by its label, with the simplest of its shapes that the index serves.
    pub needed_by: Vec<(String, Query)>,
}

/// A number is a place among the declared indexes.
pub enum Declaration {
    /// No file can declare it.
    BuiltIn,
    /// These serve what it would, so they are not deployed or are still building.
    Declared(Vec<usize>),
    Differs(usize, Vec<Mismatch>),
    Absent,
}

impl Diagnosis {
    pub fn of(
        index: &Index,
        declared: Option<&[Index]>,
        statements: &[Statement],
        settings: &Settings,
    ) -> Self {
        let index = index.normalized();
        let alone = std::slice::from_ref(&index);
        let scans_it = |query: &Query| {
            let plan = Planner::new(settings.profile, alone).plan(&query.with_placeholders());
            let mut served = plan.branches.iter().filter(|branch| branch.completion.is_none());
            served.any(|branch| branch.scans.iter().all(|scan| scan.index == index))
        };
        let mut needed_by = Vec::new();
        for statement in statements {
            let sent = statement.template.shapes.iter().flat_map(|it| statement.sent(&it.written));
            let judged = sent.map(|it| settings.request(it).judge(None));
            let accepted =
                judged.filter(|it| it.plan().is_some()).filter_map(|it| it.query().cloned());
            let simplest = accepted.filter(scans_it).min_by_key(|query| query.mentions().count());
            needed_by.extend(simplest.map(|query| (statement.label(), query)));
        }
        let declaration = match declared {
            _ if index.is_built_in() => Some(Declaration::BuiltIn),
            Some(declared) => Some(declaration(&index, declared, &needed_by, settings)),
            None => None,
        };
        Self { index, declaration, needed_by }
    }
}

fn declaration(
    index: &Index,
    declared: &[Index],
    users: &[(String, Query)],
    settings: &Settings,
) -> Declaration {
    let place =
        |wanted: &Index| declared.iter().position(|it| it.normalized() == wanted.normalized());
    if let Some(at) = place(index) {
        return Declaration::Declared(vec![at]);
    }
    // The queries tell which columns are held equal, and so may come in any order or be merged.
    let planner = Planner::new(settings.profile, declared);
    let plans: Vec<_> =
        users.iter().map(|(_, query)| planner.plan(&query.with_placeholders())).collect();
    let unserved = plans.iter().flat_map(|plan| &plan.branches).find(|it| it.completion.is_some());
    if !plans.is_empty() && unserved.is_none() {
        return Declaration::Declared(unique(
            plans.iter().flat_map(|plan| plan.indexes()).filter_map(|it| place(&it)),
        ));
    }
    let suffix = unserved.map_or(&index.columns, |branch| &branch.need.suffix);
    match nearest_index(suffix, index, declared)
        .and_then(|(near, faults)| Some((place(&near)?, faults)))
    {
        Some((at, faults)) => Declaration::Differs(at, faults),
        None => Declaration::Absent,
    }
}
