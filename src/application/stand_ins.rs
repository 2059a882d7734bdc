//! What an application says of its data, for making stand-ins.

use super::Setup;
use crate::model::Index;
use crate::query::{Query, Statement, Workload};
use crate::stand_in::KnownParts;

impl Setup {
    /// Whether the settings describe the kind that a statement queries.
    pub fn states_kind_of(&self, statement: &Statement) -> bool {
        let mut queries = statement.template.shapes.iter().flat_map(|shape| &shape.written.query);
        queries.any(|query| query.kind_name().is_some_and(|kind| self.config.describes(kind)))
    }

    /// What is known of an application's data. `asked` is a query that is about to be run, which
    /// adds its properties and its values to a kind that the application has.
    pub fn known_parts<'a>(
        &'a self,
        workload: &'a Workload,
        indexes: &'a [Index],
        asked: Option<&'a Query>,
    ) -> KnownParts<'a> {
        KnownParts { workload, indexes, config: &self.config, asked, now: self.settings.clock() }
    }
}
