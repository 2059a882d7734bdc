//! Why production asks for an index, given the application's index file and its queries.

use super::{Audit, AuditedShape};
use crate::application::IndexOrigin;
use crate::engine::{Mismatch, nearest_index};
use crate::model::{Index, unique};
use crate::plan::Planner;
use crate::query::Query;

pub struct Diagnosis {
    /// The index that the error recommends.
    pub index: Index,
    /// How the declared indexes compare with it. `None` if it is not known what is declared.
    pub declaration: Option<Declaration>,
    /// The label of each statement that needs it, with the simplest of its shapes that does.
    pub needed_by: Vec<(String, Query)>,
    /// The labels of the blind spots that could need it too.
    pub blind_spots: Vec<String>,
}

/// Each number is a position among the declared indexes.
pub enum Declaration {
    /// It is a built-in index, which no file can declare.
    BuiltIn,
    /// These serve what it would, so they are not deployed or are still building.
    Declared(Vec<usize>),
    /// This one is the nearest, and differs in these ways.
    Differs(usize, Vec<Mismatch>),
    Absent,
}

impl Audit {
    pub fn diagnose(&self, recommended: &Index) -> Diagnosis {
        let index = recommended.normalized();
        let needed_by = self.statements_that_need(&index);
        let declaration = if index.is_built_in() {
            Some(Declaration::BuiltIn)
        } else if self.application.indexes.origin == IndexOrigin::Nowhere {
            None
        } else {
            Some(self.declaration_of(&index, &needed_by))
        };
        Diagnosis { blind_spots: self.blind_spots_of(&index), index, declaration, needed_by }
    }

    fn statements_that_need(&self, index: &Index) -> Vec<(String, Query)> {
        let shapes: Vec<_> = self.shapes().collect();
        let mut needed_by = Vec::new();
        for alike in shapes.chunk_by(|first, second| first.statement == second.statement) {
            let queries = alike.iter().filter_map(|shape| self.query_served_by(shape, index));
            if let Some(simplest) = queries.min_by_key(|query| query.mentions().count()) {
                needed_by.push((self.statement_of(alike[0]).label(), simplest.clone()));
            }
        }
        needed_by
    }

    /// The shape's query, if Datastore accepts it and this index alone serves a branch of it.
    fn query_served_by<'a>(&self, shape: &'a AuditedShape, index: &Index) -> Option<&'a Query> {
        // A shape that Datastore rejects has no plan, and no index would help it.
        shape.judged.plan()?;
        let query = shape.judged.query()?;
        let planner = Planner::new(self.settings.profile, std::slice::from_ref(index));
        for branch in &planner.plan(&query.with_placeholders()).branches {
            let is_served = branch.completion.is_none();
            if is_served && branch.scans.iter().all(|scan| scan.index == *index) {
                return Some(query);
            }
        }
        None
    }

    /// How the declared indexes compare with `index`. `users` are the statements that need it.
    fn declaration_of(&self, index: &Index, users: &[(String, Query)]) -> Declaration {
        if let Some(position) = self.position_of(index) {
            return Declaration::Declared(vec![position]);
        }

        // The queries tell which columns are held equal, and so may come in any order or be merged.
        let planner = Planner::new(self.settings.profile, self.indexes());
        let plans: Vec<_> =
            users.iter().map(|(_, query)| planner.plan(&query.with_placeholders())).collect();
        let mut branches = plans.iter().flat_map(|plan| &plan.branches);
        let unserved = branches.find(|branch| branch.completion.is_some());
        if !plans.is_empty() && unserved.is_none() {
            let scanned = plans.iter().flat_map(|plan| plan.indexes());
            return Declaration::Declared(unique(scanned.filter_map(|it| self.position_of(&it))));
        }

        let suffix = unserved.map_or(&index.columns, |branch| &branch.need.suffix);
        if let Some((nearest, mismatches)) = nearest_index(suffix, index, self.indexes())
            && let Some(position) = self.position_of(&nearest)
        {
            return Declaration::Differs(position, mismatches);
        }
        Declaration::Absent
    }

    fn position_of(&self, index: &Index) -> Option<usize> {
        let wanted = index.normalized();
        self.indexes().iter().position(|declared| declared.normalized() == wanted)
    }
}
