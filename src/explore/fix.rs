//! What could be done about a query, each as one action.

use super::route::Setting;
use super::{Report, Verdict};
use crate::derive::{self, Recipe, Sequence, Technique};
use crate::exec::Route;
use crate::model::text::joined;
use crate::model::{Direction, Index, KEY};
use crate::plan::{Planner, Rewrite, Strategy};
use crate::query::Query;
use crate::rules::{Profile, Subject};

#[derive(Clone, Debug)]
pub struct Fix {
    pub title: String,
    pub action: Action,
    /// What it would cost, once [`Report::price_fixes`] has run.
    pub price: Vec<String>,
}

#[derive(Clone, Debug)]
pub enum Action {
    Edit(Box<Query>),
    Build(Vec<Index>),
    Derive(Vec<Recipe>),
    Refresh,
    Switch(&'static Profile),
}

impl Report {
    pub(super) fn find_fixes(
        &self,
        query: &Query,
        setting: &Setting<'_>,
        route: Option<&Route>,
    ) -> Vec<Fix> {
        let mut fixes: Vec<Fix> = Vec::new();
        let mut offer = |title: String, action| {
            if fixes.iter().all(|fix| fix.title != title) {
                fixes.push(Fix { title, action, price: Vec::new() });
            }
        };
        for edit in self.diagnostics.iter().flat_map(|diagnostic| &diagnostic.edits) {
            offer(edit.title.clone(), Action::Edit(Box::new(edit.query.clone())));
        }
        let missing: Vec<_> = self.missing.iter().map(|missing| missing.index.clone()).collect();
        if !missing.is_empty() {
            offer(format!("build {}", joined(&missing, " and ")), Action::Build(missing));
        }
        let smaller: Option<Vec<_>> =
            self.missing.iter().map(|missing| missing.completion.clone()).collect();
        if let Some(smaller) = smaller.filter(|smaller| !smaller.is_empty()) {
            offer(
                format!("build only {}, and merge", joined(&smaller, " and ")),
                Action::Build(smaller),
            );
        }

        // An accepted query gains from equalities only if they save it a composite index.
        let uses_composite =
            self.plan.as_ref().is_some_and(|plan| !plan.indexes().iter().all(Index::is_built_in));
        let counts_past_cap = self.profile().row_cap.is_some() && query.wants_sequence();
        if self.verdict != Verdict::Ok
            || (uses_composite && query.order.is_empty())
            || counts_past_cap
        {
            let recipes = self.proposals(query, setting);
            let described = joined(recipes.iter().map(|recipe| recipe.technique.describe()), "; ");
            if !recipes.is_empty() {
                offer(format!("derive {described}"), Action::Derive(recipes));
            }
        }
        let rewritten = route
            .and_then(|route| route.rewrite.as_ref())
            .filter(|_| self.verdict == Verdict::Rejected);
        let ideal = || {
            setting
                .route(Strategy::Equalities, false)
                .or_else(|| setting.route(Strategy::Subqueries, false))
        };
        if let Some(wanted) = rewritten
            .and_then(|_| ideal())
            .map(|ideal| ideal.missing())
            .filter(|wanted| !wanted.is_empty())
        {
            offer(
                format!("build {} for the rewrite", joined(&wanted, " and ")),
                Action::Build(wanted),
            );
        }
        if let Some(accepted) = rewritten.and_then(|rewrite| self.standalone(query, rewrite)) {
            offer("put the rewrite in its place".to_owned(), Action::Edit(Box::new(accepted)));
        }
        let branches = self
            .plan
            .iter()
            .filter(|_| self.verdict == Verdict::Ok)
            .flat_map(|plan| &plan.branches);
        let merges = branches
            .filter(|branch| branch.scans.iter().any(|scan| scan.index != branch.scans[0].index));
        let mut exact: Vec<_> =
            merges.map(|branch| branch.need.perfect_index(self.profile())).collect();
        exact.dedup();
        if !exact.is_empty() {
            offer(
                format!("build {} to replace the merge", joined(&exact, " and ")),
                Action::Build(exact),
            );
        }
        if !setting.stale.is_empty() {
            offer("refresh the stale flags".to_owned(), Action::Refresh);
        }
        let today = &Profile::FIRESTORE;
        if self.verdict == Verdict::Rejected
            && Subject::new(query, today, &self.request.namespace).accepts()
        {
            offer(format!("switch to {}, which allows this", today.name), Action::Switch(today));
        }
        fixes
    }

    /// The rewrite as a query of its own, if it leaves the client nothing to do.
    fn standalone(&self, query: &Query, rewrite: &Rewrite) -> Option<Query> {
        let [only] = &rewrite.queries[..] else { return None };
        let whole = Query { filter: only.filter.clone(), ..query.clone() };
        let is_exact = rewrite.keeps_cursors()
            && rewrite.residual.is_none()
            && !query.filter.moves_with_clock();
        (is_exact && Subject::new(&whole, self.profile(), &self.request.namespace).accepts())
            .then_some(whole)
    }

    /// The recipes that would turn the query into equalities, or let it count and page.
    pub(super) fn proposals(&self, query: &Query, setting: &Setting<'_>) -> Vec<Recipe> {
        let Some(view) = &setting.view else { return Vec::new() };
        let kind = &view.kind.name;
        let existing: Vec<_> =
            view.snapshot.recipes().iter().filter(|recipe| recipe.kind == *kind).collect();
        if query.wants_sequence()
            && query.filter.is_empty()
            && !existing.iter().any(|recipe| recipe.is_sequence())
        {
            let by = match &query.effective_order()[..] {
                [] => None,
                [only]
                    if only.direction == Direction::Asc && !view.kind.stats.is_list(&only.name) =>
                {
                    Some(only.name.clone()).filter(|by| by != KEY)
                }
                _ => return Vec::new(),
            };
            return vec![Recipe::named(
                kind,
                Technique::Sequence(Sequence { by }),
                &existing,
                &view.kind.stats,
            )];
        }
        // A stale flag wants refreshing, not a twin.
        let fresh: Vec<_> =
            setting.recipes.iter().map(|recipe| recipe.as_of(self.request.now)).collect();
        let clauses = Planner { recipes: &fresh, ..setting.planner() }
            .clauses_wanting_recipes(query, self.request.clock());
        derive::propose(kind, &clauses, &existing, view)
    }

    /// What `dslens derive` builds.
    pub(crate) fn wanted_recipes(&self) -> super::Result<Vec<Recipe>> {
        let Some(query) = &self.query else { return Ok(Vec::new()) };
        Ok(self.proposals(query, &Setting::new(self, query, &Default::default())?))
    }
}
