//! The recipes that would turn a query into equalities, or let it count and page by a sequence id.

use super::Judged;
use super::router::Router;
use super::usable::Usable;
use crate::derive::{self, Recipe, Sequence, Technique};
use crate::error::Result;
use crate::model::{Direction, KEY, KindStats, Progress};
use crate::plan::Planner;
use crate::query::{Filter, Query};

impl Judged {
    /// What `dslens derive` builds. A binding means any value, even if it has been given one.
    pub fn wanted_recipes(&self, progress: &Progress) -> Result<Vec<Recipe>> {
        let usable = Usable::for_query(self, progress)?;
        let Some(router) = Router::new(self, &usable.recipes, progress) else {
            return Ok(Vec::new());
        };
        Ok(router.proposed_recipes())
    }
}

impl Router<'_> {
    /// The new recipes that would help the query. A count or an offset with no filter gets a
    /// sequence id, if the kind has none. Any other query gets recipes for its clauses.
    pub fn proposed_recipes(&self) -> Vec<Recipe> {
        let Some(view) = &self.view else { return Vec::new() };
        let kind = &view.kind.name;
        let stats = &view.kind.stats;
        let existing: Vec<&Recipe> =
            view.snapshot.recipes().iter().filter(|recipe| recipe.kind == *kind).collect();

        let has_sequence = existing.iter().any(|recipe| recipe.is_sequence());
        if self.query.wants_sequence() && self.query.filter.is_empty() && !has_sequence {
            let Some(sequence) = sequence_for(self.query, stats) else { return Vec::new() };
            return vec![Recipe::named(kind, Technique::Sequence(sequence), &existing, stats)];
        }
        derive::propose(kind, &self.clauses_wanting_recipes(), &existing, view)
    }

    /// The clauses that no recipe serves well yet. They are given as they were written, with their
    /// bindings still open, so that a recipe is proposed for any value.
    fn clauses_wanting_recipes(&self) -> Vec<Filter> {
        let Ok(written) = &self.judged.request.written.query else { return Vec::new() };
        let now = self.judged.settings().clock();

        // A stale flag wants refreshing and not a twin, so here every flag is taken to be fresh.
        let planner = self.planner();
        let fresh: Vec<Recipe> =
            planner.recipes.iter().map(|recipe| recipe.as_of(Some(now))).collect();
        let planner = Planner { recipes: &fresh, ..planner };

        let wanting = planner.clauses_wanting_recipes(&self.query.with_placeholders(), now);
        let clauses = written.filter.clauses();
        wanting.into_iter().filter_map(|index| clauses.get(index).cloned()).collect()
    }
}

/// The sequence that numbers entities in the query's order. `None` if no sequence can.
fn sequence_for(query: &Query, stats: &KindStats) -> Option<Sequence> {
    match &query.effective_order()[..] {
        [] => Some(Sequence { by: None }),
        [only] if only.direction == Direction::Desc || stats.is_list(&only.name) => None,
        [only] if only.name == KEY => Some(Sequence { by: None }),
        [only] => Some(Sequence { by: Some(only.name.clone()) }),
        _ => None,
    }
}
