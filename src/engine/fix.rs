//! What could be done about a query, best first.

use super::routed::Refused;
use super::router::{Router, Usable};
use super::{Judged, Price, Routed, Routing, Verdict};
use crate::derive::{self, Recipe, Sequence, Technique};
use crate::model::{Direction, Index, KEY, Progress, unique};
use crate::plan::{Planner, Route, Strategy};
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
    /// The rewrite, as a query of its own.
    UseRewrite(Box<Query>),
    Build(Vec<Index>, Purpose),
    Derive(Vec<Recipe>),
    Refresh,
    Switch(&'static Profile),
}

/// What an index would be built for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    ServeQuery,
    CompleteMerge,
    ServeRewrite,
    ReplaceMerge,
}

impl Remedy {
    /// `None` if it changes the request and not the workspace.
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
        find(&self.judged, &self.usable, None)
    }
}

impl Routed {
    pub(super) fn fixes(&self) -> Vec<Fix> {
        find(&self.judged, &self.usable, Some(&self.route))
    }
}

impl Judged {
    /// What `dslens derive` builds. A binding means any value, even if it has been given one.
    pub fn wanted_recipes(&self, progress: &Progress) -> crate::error::Result<Vec<Recipe>> {
        let usable = Usable::for_query(self, progress)?;
        Ok(Router::new(self, &usable.recipes, progress)
            .map(|router| proposals(&router))
            .unwrap_or_default())
    }
}

struct Finder<'a> {
    router: Router<'a>,
    usable: &'a Usable,
    route: Option<&'a Route>,
    fixes: Vec<Fix>,
}

fn find(judged: &Judged, usable: &Usable, route: Option<&Route>) -> Vec<Fix> {
    let progress = Progress::default();
    let Some(router) = Router::new(judged, &usable.recipes, &progress) else { return Vec::new() };
    let mut finder = Finder { router, usable, route, fixes: Vec::new() };
    finder.edits();
    finder.missing_indexes();
    finder.recipes();
    match judged.verdict() {
        Verdict::Ok => finder.instead_of_merges(),
        Verdict::NeedsIndex => {}
        Verdict::Rejected => finder.for_rejected(),
    }
    if !usable.stale.is_empty() {
        finder.offer(Remedy::Refresh, Effect::KeepsAnswer, None);
    }
    let mut fixes = finder.fixes;
    fixes.sort_by(|a, b| a.effect.cmp(&b.effect).then(b.saves.total_cmp(&a.saves)));
    // Alone, a respelling would pass for the cure.
    if judged.diagnostics.iter().any(Diagnostic::is_error)
        && fixes.iter().all(|it| it.effect == Effect::Respells)
    {
        fixes.clear();
    }
    fixes
}

impl Finder<'_> {
    /// `after` is the route that the query would then take.
    fn offer(&mut self, remedy: Remedy, effect: Effect, after: Option<Route>) {
        let saves = after.map_or(0.0, |after| self.saved_by(&after));
        self.fixes.push(Fix { remedy, effect, saves, price: Price::Unknown });
    }

    /// In whole reads, so that a rounding error does not decide the order.
    fn saved_by(&self, after: &Route) -> f64 {
        let reads = |route| self.router.planner().estimate(route).reads;
        self.route.map_or(0.0, |now| (reads(now) - reads(after)).round().max(0.0))
    }

    /// The route that `judged` would take, if there is one to compare it with.
    fn route_of(&self, judged: &Judged, recipes: &[Recipe]) -> Option<Route> {
        self.route?;
        Router::new(judged, recipes, &Progress::default())?.choose(&[])
    }

    fn edits(&mut self) {
        let judged = self.router.judged;
        let mut titles = foldhash::HashSet::default();
        let edits = judged.diagnostics.iter().flat_map(|diagnostic| &diagnostic.edits);
        for edit in edits.filter(|edit| titles.insert(&edit.title)) {
            let mut after = None;
            if edit.effect == Effect::KeepsAnswer {
                let edited =
                    judged.settings().request(edit.query.clone()).judge(judged.snapshot.clone());
                after = self.route_of(&edited, &self.usable.recipes);
            }
            self.offer(Remedy::Edit(Box::new(edit.clone())), edit.effect, after);
        }
    }

    fn missing_indexes(&mut self) {
        let Router { judged, query, .. } = self.router;
        if judged.missing().is_empty() {
            return;
        }
        let after = self.route.map(|_| self.router.planner().as_written(query));
        self.offer(
            Remedy::Build(judged.missing_indexes(), Purpose::ServeQuery),
            Effect::KeepsAnswer,
            after.clone(),
        );
        if let Some(smaller) = judged.missing().iter().map(|it| it.completion.clone()).collect() {
            self.offer(Remedy::Build(smaller, Purpose::CompleteMerge), Effect::KeepsAnswer, after);
        }
    }

    fn recipes(&mut self) {
        let Router { judged, query, .. } = self.router;
        // An accepted query gains from equalities only if they save it a composite index.
        let uses_composite =
            judged.plan().is_some_and(|plan| !plan.indexes().iter().all(Index::is_built_in));
        let may_gain = judged.verdict() != Verdict::Ok
            || (uses_composite && query.order.is_empty())
            || (judged.profile().row_cap.is_some() && query.wants_sequence());
        let recipes = if may_gain { proposals(&self.router) } else { Vec::new() };
        if !recipes.is_empty() {
            let new = recipes.iter().map(|recipe| recipe.as_of(judged.settings().now));
            let all: Vec<_> = self.usable.recipes.iter().cloned().chain(new).collect();
            let after = self.route_of(judged, &all);
            self.offer(Remedy::Derive(recipes), Effect::KeepsAnswer, after);
        }
    }

    fn instead_of_merges(&mut self) {
        let judged = self.router.judged;
        let branches = judged.plan().into_iter().flat_map(|plan| &plan.branches);
        let merges =
            branches.filter(|it| it.scans.iter().any(|scan| scan.index != it.scans[0].index));
        let exact = unique(merges.map(|branch| branch.need.perfect_index(judged.profile())));
        if !exact.is_empty() {
            self.offer(Remedy::Build(exact, Purpose::ReplaceMerge), Effect::KeepsAnswer, None);
        }
    }

    fn for_rejected(&mut self) {
        if let Some(route) = self.route {
            if let Some(ideal) = self.router.cheapest_rewrite(false)
                && !ideal.missing().is_empty()
                && self.saved_by(&ideal) > 0.0
            {
                self.offer(
                    Remedy::Build(ideal.missing(), Purpose::ServeRewrite),
                    Effect::KeepsAnswer,
                    Some(ideal),
                );
            }
            if let Some(query) = self.standalone(route) {
                self.offer(Remedy::UseRewrite(Box::new(query)), Effect::KeepsAnswer, None);
            }
        }
        let today = &Profile::FIRESTORE;
        if Subject::new(self.router.query, today).accepts() {
            self.offer(Remedy::Switch(today), Effect::ChangesQuestion, None);
        }
    }

    /// The rewrite as a query of its own, if it leaves the client nothing to do.
    fn standalone(&self, route: &Route) -> Option<Query> {
        let Router { judged, query, .. } = self.router;
        let ([only], Some(rewrite)) = (&route.sent[..], &route.rewrite) else { return None };
        let is_exact = rewrite.residual.is_none()
            && !rewrite.client_sort
            && rewrite.strategy != Strategy::SequenceId
            && !query.filter.moves_with_clock();
        let whole = Query { filter: only.query.filter.clone(), ..query.clone() };
        // Datastore would count a list's elements where the client counted entities.
        let as_read = whole.as_datastore_reads_it(|name| self.router.planner().is_list(name));
        let counts_alike = as_read.select == route.query.select;
        if is_exact && counts_alike && Subject::new(&whole, judged.profile()).accepts() {
            Some(whole)
        } else {
            None
        }
    }
}

/// The recipes that would turn the query into equalities, or let it count and page.
fn proposals(router: &Router<'_>) -> Vec<Recipe> {
    let Router { query, view: Some(view), judged, .. } = router else { return Vec::new() };
    let (kind, stats, now) = (&view.kind.name, &view.kind.stats, judged.settings().clock());
    let existing: Vec<_> = view.snapshot.recipes().iter().filter(|it| it.kind == *kind).collect();
    if query.wants_sequence()
        && query.filter.is_empty()
        && !existing.iter().any(|it| it.is_sequence())
    {
        let by = match &query.effective_order()[..] {
            [] => None,
            [only] if only.direction == Direction::Desc || stats.is_list(&only.name) => {
                return Vec::new();
            }
            [only] if only.name == KEY => None,
            [only] => Some(only.name.clone()),
            _ => return Vec::new(),
        };
        return vec![Recipe::named(kind, Technique::Sequence(Sequence { by }), &existing, stats)];
    }
    // A stale flag wants refreshing, not a twin.
    let planner = router.planner();
    let fresh: Vec<_> = planner.recipes.iter().map(|recipe| recipe.as_of(Some(now))).collect();
    let wanting = Planner { recipes: &fresh, ..planner }
        .clauses_wanting_recipes(&query.with_placeholders(), now);
    let open =
        judged.request.written.query.as_ref().map(|it| it.filter.clauses()).unwrap_or_default();
    let clauses: Vec<_> = wanting.into_iter().filter_map(|at| open.get(at).cloned()).collect();
    derive::propose(kind, &clauses, &existing, view)
}
