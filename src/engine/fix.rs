//! What could be done about a query, best first.
//!
//! Fixes are ordered by their effect on the question: corrections of a slip, then those that keep
//! the answer, then those that change it. Within each, the one that saves the most reads leads.

use super::routed::Refused;
use super::router::{IndexesAllowed, Router};
use super::usable::Usable;
use super::{Judged, Price, Routed, Routing, Verdict};
use crate::derive::Recipe;
use crate::model::{Index, Progress, unique};
use crate::plan::{Route, Strategy};
use crate::query::Query;
use crate::rules::{Diagnostic, Edit, Effect, Profile, Subject};
use crate::workspace::Change;

#[derive(Clone, Debug)]
pub struct Fix {
    pub remedy: Remedy,
    pub effect: Effect,
    /// Billed reads saved on each run, by the planner's estimate.
    pub saves: f64,
    pub price: Price,
}

#[derive(Clone, Debug)]
pub enum Remedy {
    Edit(Box<Edit>),
    /// Write the rewrite as a query of its own.
    UseRewrite(Box<Query>),
    Build(Vec<Index>, Purpose),
    Derive(Vec<Recipe>),
    /// Save the entities whose flags are stale again.
    Refresh,
    Switch(&'static Profile),
}

/// What an index would be built for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    ServeQuery,
    /// To serve the query in a merge with the indexes that are declared.
    CompleteMerge,
    ServeRewrite,
    /// To do in one scan what takes a merge today.
    ReplaceMerge,
}

impl Remedy {
    /// What it changes in the workspace. `None` if it changes the request instead.
    pub fn change(&self) -> Option<Change> {
        match self {
            Self::Build(indexes, _) => Some(Change::Build(indexes.clone())),
            Self::Derive(recipes) => Some(Change::Derive(recipes.clone())),
            Self::Refresh => Some(Change::Refresh),
            Self::Edit(_) | Self::UseRewrite(_) | Self::Switch(_) => None,
        }
    }
}

impl Routing {
    pub fn fixes(&self) -> Vec<Fix> {
        match self {
            Self::Routed(routed) => routed.fixes(),
            Self::Refused(refused) => refused.fixes(),
        }
    }
}

impl Refused {
    pub(super) fn fixes(&self) -> Vec<Fix> {
        find_fixes(&self.judged, &self.usable, None)
    }
}

impl Routed {
    pub(super) fn fixes(&self) -> Vec<Fix> {
        find_fixes(&self.judged, &self.usable, Some(&self.route))
    }
}

/// Every fix on offer, best first and not yet priced. `route` is `None` for a refused query.
fn find_fixes(judged: &Judged, usable: &Usable, route: Option<&Route>) -> Vec<Fix> {
    let progress = Progress::default();
    let Some(router) = Router::new(judged, &usable.recipes, &progress) else { return Vec::new() };
    let mut finder = FixFinder { router, usable, route, fixes: Vec::new() };

    finder.offer_edits();
    finder.offer_missing_indexes();
    finder.offer_recipes();
    match judged.verdict() {
        Verdict::Ok => finder.offer_indexes_for_merges(),
        Verdict::NeedsIndex => {}
        Verdict::Rejected => {
            finder.offer_indexes_for_rewrite();
            finder.offer_rewrite_as_query();
            finder.offer_todays_profile();
        }
    }
    if !usable.stale.is_empty() {
        finder.offer(Remedy::Refresh, Effect::KeepsAnswer, None);
    }

    let mut fixes = finder.fixes;
    // Offered alone against an error, a respelling would pass for the cure.
    let has_error = judged.diagnostics.iter().any(Diagnostic::is_error);
    if has_error && fixes.iter().all(|fix| fix.effect == Effect::Respells) {
        return Vec::new();
    }
    fixes.sort_by(|a, b| a.effect.cmp(&b.effect).then(b.saves.total_cmp(&a.saves)));
    fixes
}

struct FixFinder<'a> {
    router: Router<'a>,
    usable: &'a Usable,
    /// The route that the query takes now. Without one, no fix has a saving to show.
    route: Option<&'a Route>,
    fixes: Vec<Fix>,
}

impl FixFinder<'_> {
    /// `after` is the route that the query would take once the fix is made.
    fn offer(&mut self, remedy: Remedy, effect: Effect, after: Option<&Route>) {
        let saves = after.map_or(0.0, |after| self.reads_saved_by(after));
        self.fixes.push(Fix { remedy, effect, saves, price: Price::Unknown });
    }

    fn offer_to_build(&mut self, indexes: Vec<Index>, purpose: Purpose, after: Option<&Route>) {
        self.offer(Remedy::Build(indexes, purpose), Effect::KeepsAnswer, after);
    }

    /// It is rounded to whole reads, so that a rounding error does not decide the order.
    fn reads_saved_by(&self, after: &Route) -> f64 {
        let Some(now) = self.route else { return 0.0 };
        let planner = self.router.planner();
        let saved = planner.estimate(now).reads - planner.estimate(after).reads;
        saved.round().max(0.0)
    }

    /// The route that `judged` would take with `recipes`, if there is a present one to compare with.
    fn route_to_compare(&self, judged: &Judged, recipes: &[Recipe]) -> Option<Route> {
        self.route?;
        Router::new(judged, recipes, &Progress::default())?.choose(&[])
    }

    /// Offers the edits that the broken rules suggest, each once.
    fn offer_edits(&mut self) {
        let judged = self.router.judged;
        let mut titles = foldhash::HashSet::default();
        for edit in judged.diagnostics.iter().flat_map(|diagnostic| &diagnostic.edits) {
            if !titles.insert(&edit.title) {
                continue;
            }
            // A saving means something only if the question stays the same.
            let mut after = None;
            if edit.effect == Effect::KeepsAnswer {
                let request = judged.settings().request(edit.query.clone());
                let edited = request.judge(judged.snapshot.clone());
                after = self.route_to_compare(&edited, &self.usable.recipes);
            }
            self.offer(Remedy::Edit(Box::new(edit.clone())), edit.effect, after.as_ref());
        }
    }

    /// Offers the indexes that the query lacks. It also offers a smaller set, if each of them has a
    /// stand-in that would do in a merge with those declared.
    fn offer_missing_indexes(&mut self) {
        let Router { judged, query, .. } = self.router;
        if judged.missing().is_empty() {
            return;
        }
        let mut after = None;
        if self.route.is_some() {
            after = Some(self.router.planner().as_written(query));
        }
        self.offer_to_build(judged.missing_indexes(), Purpose::ServeQuery, after.as_ref());

        let completions: Option<Vec<Index>> =
            judged.missing().iter().map(|missing| missing.completion.clone()).collect();
        if let Some(smaller) = completions {
            self.offer_to_build(smaller, Purpose::CompleteMerge, after.as_ref());
        }
    }

    fn offer_recipes(&mut self) {
        if !self.may_gain_from_recipes() {
            return;
        }
        let proposed = self.router.proposed_recipes();
        if proposed.is_empty() {
            return;
        }
        let judged = self.router.judged;
        let mut all_recipes = self.usable.recipes.clone();
        all_recipes.extend(proposed.iter().map(|recipe| recipe.as_of(judged.settings().now)));
        let after = self.route_to_compare(judged, &all_recipes);
        self.offer(Remedy::Derive(proposed), Effect::KeepsAnswer, after.as_ref());
    }

    /// A query that runs as written gains from recipes only if they save it a composite index, or
    /// take it past the profile's cap on rows.
    fn may_gain_from_recipes(&self) -> bool {
        let Router { judged, query, .. } = self.router;
        let uses_composite =
            judged.plan().is_some_and(|plan| !plan.indexes().iter().all(Index::is_built_in));
        judged.verdict() != Verdict::Ok
            || (uses_composite && query.order.is_empty())
            || (judged.profile().row_cap.is_some() && query.wants_sequence())
    }

    /// Offers the one index that would replace each merge of different indexes.
    fn offer_indexes_for_merges(&mut self) {
        let judged = self.router.judged;
        let Some(plan) = judged.plan() else { return };
        let mut perfect = Vec::new();
        for branch in &plan.branches {
            if branch.scans.iter().any(|scan| scan.index != branch.scans[0].index) {
                perfect.push(branch.need.perfect_index(judged.profile()));
            }
        }
        if !perfect.is_empty() {
            self.offer_to_build(unique(perfect), Purpose::ReplaceMerge, None);
        }
    }

    /// Offers the indexes that the cheapest possible rewrite lacks, if they would save reads.
    fn offer_indexes_for_rewrite(&mut self) {
        if self.route.is_none() {
            return;
        }
        let Some(ideal) = self.router.cheapest_rewrite(IndexesAllowed::Any) else { return };
        let missing = ideal.missing();
        if !missing.is_empty() && self.reads_saved_by(&ideal) > 0.0 {
            self.offer_to_build(missing, Purpose::ServeRewrite, Some(&ideal));
        }
    }

    /// Offers the rewrite as a query of its own, if it leaves the client nothing to do.
    fn offer_rewrite_as_query(&mut self) {
        let Router { judged, query, .. } = self.router;
        let Some(route) = self.route else { return };
        let ([only], Some(rewrite)) = (&route.sent[..], &route.rewrite) else { return };
        let needs_client = rewrite.residual.is_some()
            || rewrite.client_sort
            || rewrite.strategy == Strategy::SequenceId
            || query.filter.moves_with_clock();
        if needs_client {
            return;
        }

        let standalone = Query { filter: only.query.filter.clone(), ..query.clone() };
        // Datastore would count a list's elements where the client may have counted entities.
        let as_read = standalone.as_datastore_reads_it(|name| self.router.planner().is_list(name));
        let counts_alike = as_read.select == route.query.select;
        if counts_alike && Subject::new(&standalone, judged.profile()).accepts() {
            self.offer(Remedy::UseRewrite(Box::new(standalone)), Effect::KeepsAnswer, None);
        }
    }

    /// Offers to switch to the `firestore` profile, if that accepts the query as it is written.
    fn offer_todays_profile(&mut self) {
        let today = &Profile::FIRESTORE;
        if Subject::new(self.router.query, today).accepts() {
            self.offer(Remedy::Switch(today), Effect::ChangesQuestion, None);
        }
    }
}
