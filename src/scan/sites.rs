//! A site, which is what a scan reports for each call that starts a query.

use super::decode::UNKNOWN_KIND;
use super::shapes::SiteShape;
use super::{Doubt, notation};
use crate::model::text::joined;
use crate::model::unique;
use crate::query::{Certainty, DeclaredKinds, Excerpt, StatementTree, Unindexed};

#[derive(Clone, Debug)]
pub struct Site {
    pub excerpt: Excerpt,
    pub is_test: bool,
    /// Whether it has an OR or an IN that its library sends as separate queries.
    pub is_split: bool,
    pub library: &'static str,
    pub shapes: Vec<SiteShape>,
    /// The reasons why it may have other shapes than these. A resolved site has none.
    pub doubts: Vec<Doubt>,
    /// The properties that its shapes name, and that their model does not index.
    pub unindexed: Vec<Unindexed>,
    /// What the models of its kinds declare.
    pub models: DeclaredKinds,
}

impl Site {
    /// Its doubts in words, or `None` if it is resolved.
    pub fn unresolved(&self) -> Option<String> {
        if self.doubts.is_empty() {
            return None;
        }
        Some(joined(&self.doubts, "; "))
    }

    /// The GQL of the statements that make exactly its shapes.
    pub fn statements(&self) -> Vec<String> {
        printed(&self.trees_of(|_| true))
    }

    /// The statements that make exactly those of its shapes that can be judged as production's.
    pub fn production_trees(&self) -> Vec<StatementTree> {
        self.trees_of(is_run_in_production)
    }

    /// The GQL of the shapes that can be judged as production's, and then that of the rest.
    pub fn statements_by_use(&self) -> (Vec<String>, Vec<String>) {
        let others = self.trees_of(|shape| !is_run_in_production(shape));
        (printed(&self.production_trees()), printed(&others))
    }

    fn trees_of(&self, is_wanted: fn(&SiteShape) -> bool) -> Vec<StatementTree> {
        let wanted = self.shapes.iter().filter(|shape| is_wanted(shape));
        let queries: Vec<_> = wanted.map(|shape| &shape.query).collect();
        notation::statements(&queries)
    }

    /// Its one kind, which is empty for a kindless query. This is `None` if the kind is unknown, or
    /// is not the same in every shape.
    pub fn kind(&self) -> Option<&str> {
        match self.kinds()[..] {
            [only] if only != UNKNOWN_KIND => Some(only),
            _ => None,
        }
    }

    /// The distinct kinds of its shapes, among which may be [`UNKNOWN_KIND`].
    pub(super) fn kinds(&self) -> Vec<&str> {
        unique(self.shapes.iter().map(|shape| shape.query.kind_name().unwrap_or_default()))
    }
}

/// A shape of an unknown kind is run too, but there is nothing to judge it against.
fn is_run_in_production(shape: &SiteShape) -> bool {
    shape.reach.standing != Certainty::Test && shape.query.kind_name() != Some(UNKNOWN_KIND)
}

fn printed(trees: &[StatementTree]) -> Vec<String> {
    trees.iter().map(StatementTree::to_string).collect()
}
