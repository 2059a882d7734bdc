//! Rewriting: the cheapest queries that the profile accepts and that, with the client's work, give
//! exactly the rows asked for.
//!
//! ```text
//! WHERE status != 'gone' AND category IN ('a', 'b') AND title LIKE '%pie%' ORDER BY price LIMIT 20
//!
//! clause        its covers, or else it is left to the client
//! status != …   visible = TRUE                        status < 'gone' OR status > 'gone'
//! category IN   masks = 3                             category = 'a' OR category = 'b'
//! title LIKE    grams = 'pi' AND grams = 'ie' (inexact)
//! ```
//!
//! An [`Attempt`] picks a cover or none for each clause, and says who sorts. Suppose it picks the
//! flag, the two categories and the grams, and the era has no OR. That is two queries, and the
//! client still tests the LIKE. Fetching 20 entities from each would bill 42 reads. Fetching 20
//! prices from each, merging them and looking up the page bills 22 and one for each false positive.
//!
//! Attempts are tried in the order of the entities that they must read, which bounds their cost, so
//! the search stops early. The rules and the planner judge every query, so no limit is copied here.

use super::clause::Clause;
use super::cover::Cover;
use super::estimate::{Estimator, Flow};
use super::{Answer, Estimate, Means, Merge, Planner, Rewrite, Route, Sent, Step, Strategy};
use crate::derive::Technique;
use crate::model::{KEY, Value};
use crate::query::{Filter, Ident, Op, Paging, Query, Select, Sort, Test, ValueSet};
use crate::rules::{Profile, Subject};

/// Combinations of covers that are tried. Past it, the least selective clauses go all one way.
const MAX_COMBINATIONS: usize = 256;

/// What a rewrite must be, beside cheap.
#[derive(Clone, Copy)]
pub struct RewriteConstraints<'a> {
    pub strategy: Option<Strategy>,
    /// Otherwise it may name any index, where that saves reads.
    pub declared_only: bool,
    /// The last word, asked only of a route that would be the best so far.
    pub admits: &'a dyn Fn(&Route) -> bool,
}

pub(super) struct Attempt<'a> {
    /// For each clause, its cover and the share that this lets through.
    pub picks: Vec<(&'a Clause, Option<&'a (Cover, f64)>)>,
    pub client_sort: bool,
}

pub(super) struct Rewriter<'a> {
    pub planner: &'a Planner<'a>,
    pub query: &'a Query,
    pub estimator: &'a Estimator<'a>,
    pub declared_only: bool,
    /// Whether to send a query for each branch even where the era would take them as one.
    pub fans_out: bool,
}

impl Planner<'_> {
    /// `query` needs a value for every operand. With no wishes there is always a route: a scan.
    pub fn rewrite(&self, query: &Query, wish: RewriteConstraints<'_>) -> Option<Route> {
        let estimator = Estimator::new(self);
        let rewriter = Rewriter {
            planner: self,
            query,
            estimator: &estimator,
            declared_only: wish.declared_only,
            fans_out: false,
        };
        let groupings = self.groupings(&query.filter, &estimator);
        let mut attempts: Vec<_> = groupings.iter().flat_map(|it| rewriter.attempts(it)).collect();
        attempts.retain(|attempt| wish.strategy.is_none_or(|wanted| attempt.strategy() == wanted));
        attempts.sort_by_cached_key(|attempt| rewriter.least_reads(attempt) as u64);

        let mut best: Option<Route> = None;
        for attempt in &attempts {
            if best
                .as_ref()
                .is_some_and(|best| best.estimate.reads < rewriter.least_reads(attempt).floor())
            {
                break;
            }
            for route in rewriter.routes(attempt) {
                if best.as_ref().is_none_or(|best| route.rank() < best.rank())
                    && (wish.admits)(&route)
                {
                    best = Some(route);
                }
            }
        }
        best
    }

    /// `query` must be one that the profile accepts, with a value for every operand.
    pub fn as_written(&self, query: &Query) -> Route {
        Route::as_written(query, self.plan(query))
    }

    /// Reads the whole kind and leaves the rest to the client, which sees unindexed values too.
    pub fn in_client(&self, query: &Query) -> Route {
        let all = Query {
            partition: query.partition.clone(),
            kind: query.kind.clone(),
            ..Query::default()
        };
        let scan = self.as_written(&all);
        let step = |clause| Step { clause, means: Means::ClientFilter, filter: None, exact: false };
        let rewrite = Rewrite {
            strategy: Strategy::Scan,
            steps: query.filter.clauses().into_iter().map(step).collect(),
            merge: Merge::InOrder,
            may_repeat: false,
            looks_up: false,
            residual: Some(query.filter.clone()).filter(|filter| !filter.is_empty()),
            client_sort: !query.order.is_empty(),
            regroups: !query.output_properties().is_empty(),
            answer: Answer::Rows,
            sees_unindexed: true,
        };
        Route {
            query: query.clone(),
            estimate: self.estimate(&scan),
            sent: scan.sent,
            rewrite: Some(rewrite),
        }
    }

    /// A query as written is estimated only when asked, since counting a range grows with the data.
    pub fn estimate(&self, route: &Route) -> Estimate {
        if route.rewrite.is_some() {
            return route.estimate;
        }
        let (estimator, query, mut sent) = (Estimator::new(self), &route.query, route.sent.clone());
        let available = estimator.entities * estimator.share(&query.filter);
        sent.iter_mut().for_each(|sent| sent.query.paging = Paging::limited(rows_needed(query)));
        estimator.of_queries(&sent, &query.filter, Flow { available, taken: 0.0 })
    }
}

impl Route {
    /// Lower is better: by reads, then by indexes still to build, then by entries.
    pub fn rank(&self) -> (u64, usize, u64) {
        let Estimate { reads, entries } = self.estimate;
        ((reads * 1000.0).round() as u64, self.missing().len(), entries.round() as u64)
    }
}

/// How many rows settle the answer, if not all.
pub fn rows_needed(query: &Query) -> Option<u64> {
    let wanted = query.paging.limit.into_iter().chain(query.rows_that_settle_aggregates()).min()?;
    Some(wanted.saturating_add(query.paging.offset.unwrap_or(0)))
}

impl Attempt<'_> {
    fn covers(&self) -> impl Iterator<Item = &Cover> {
        self.picks.iter().filter_map(|(_, pick)| Some(&(*pick)?.0))
    }

    fn strategy(&self) -> Strategy {
        if self.covers().flat_map(|cover| &cover.steps).any(|step| step.recipe().is_some()) {
            Strategy::Equalities
        } else if self.picks.iter().any(|(clause, pick)| pick.is_some() && !clause.is_ancestor()) {
            Strategy::Subqueries
        } else {
            Strategy::Scan
        }
    }

    /// The clauses without an exact cover.
    fn residual(&self) -> impl Iterator<Item = &Filter> {
        let inexact = self.picks.iter().filter(|(_, pick)| !pick.is_some_and(|(it, _)| it.exact));
        inexact.map(|(clause, _)| &clause.filter)
    }

    fn steps(&self) -> Vec<Step> {
        let mut steps = Vec::new();
        for (clause, pick) in &self.picks {
            match pick {
                Some((cover, _)) => steps.extend_from_slice(&cover.steps),
                None => {
                    let clause = clause.filter.clone();
                    steps.push(Step {
                        clause,
                        means: Means::ClientFilter,
                        filter: None,
                        exact: false,
                    });
                }
            }
        }
        steps
    }
}

impl Rewriter<'_> {
    fn attempts<'c>(&self, clauses: &'c [Clause]) -> Vec<Attempt<'c>> {
        let mut by_share: Vec<_> = (0..clauses.len()).collect();
        by_share.sort_by(|a, b| clauses[*a].share.total_cmp(&clauses[*b].share));
        let plain = |clause: &'c Clause| clause.covers.iter().find(|(cover, _)| cover.is_plain());
        let mut combinations: Vec<Vec<_>> =
            vec![clauses.iter().map(|it| (it, plain(it))).collect()];
        let mut has_fixed_picks = false;
        for at in by_share {
            let options: Vec<_> = clauses[at].covers.iter().map(Some).chain([None]).collect();
            if options.len() == 1 || combinations.len() * options.len() > MAX_COMBINATIONS {
                has_fixed_picks |= options.len() > 1;
                continue;
            }
            let mut varied = Vec::new();
            for picks in &mut combinations {
                for option in &options {
                    picks[at].1 = *option;
                    varied.push(picks.clone());
                }
            }
            combinations = varied;
        }
        if has_fixed_picks {
            combinations.push(clauses.iter().map(|it| (it, it.covers.first())).collect());
            combinations.push(clauses.iter().map(|it| (it, None)).collect());
        }
        let sorters: &[bool] =
            if self.query.effective_order().is_empty() { &[false] } else { &[false, true] };
        let attempt = |client_sort: bool| {
            combinations.iter().map(move |picks| Attempt { picks: picks.clone(), client_sort })
        };
        sorters.iter().copied().flat_map(attempt).collect()
    }

    fn flow(&self, attempt: &Attempt<'_>) -> Flow {
        let (mut sent, mut matching) = (1.0, 1.0);
        for (clause, pick) in &attempt.picks {
            sent *= pick.map_or(1.0, |(_, share)| *share);
            matching *= clause.share;
        }
        // Other things equal, it is better to leave the client nothing to test.
        let doubt = if attempt.residual().next().is_some() { 1.001 } else { 1.0 };
        let available = self.estimator.entities * sent * doubt;
        let taken = match rows_needed(self.query) {
            Some(needed) if !attempt.client_sort && matching > 0.0 => {
                available.min(needed as f64 * doubt * sent / matching)
            }
            _ => available,
        };
        Flow { available, taken }
    }

    /// Whether the client must see each entity to know if, or where, it is in the answer.
    fn examines(&self, attempt: &Attempt<'_>) -> bool {
        attempt.client_sort
            || attempt.residual().next().is_some()
            || !self.query.output_properties().is_empty()
    }

    fn returns_entities(&self) -> bool {
        self.query.select == Select::Entities && self.query.aggregates.is_empty()
    }

    /// The entities that the client has to read, however it gets them.
    fn least_reads(&self, attempt: &Attempt<'_>) -> f64 {
        let taken = self.flow(attempt).taken;
        if self.examines(attempt) {
            taken
        } else if self.returns_entities() {
            (taken - self.query.paging.offset.unwrap_or(0) as f64).max(0.0)
        } else {
            0.0
        }
    }

    /// The attempt by fetching keys and by fetching entities, where the profile would run them.
    pub fn routes(&self, attempt: &Attempt<'_>) -> Vec<Route> {
        let filter = self.combine_tokens(Filter::all(attempt.covers().map(|it| it.filter.clone())));
        let Some(sent) = self.queries(&filter, attempt.client_sort) else { return Vec::new() };
        let shares_order = sent.windows(2).all(|pair| pair[0].plan.order == pair[1].plan.order);
        let is_sorted = sent.iter().any(|it| !it.query.order.is_empty());
        if is_sorted && !(shares_order && self.keeps_order(&filter)) {
            return Vec::new();
        }
        let merge = if shares_order { Merge::InOrder } else { Merge::InTurn };
        let mut fetches = vec![(Select::Entities, merge)];
        if !attempt.client_sort && self.query.output_properties().is_empty() {
            let by_keys = match self.select_for_merging(&sent) {
                Some(select) if shares_order => Some((select, Merge::InOrder)),
                _ if is_sorted => None,
                _ => Some((Select::Keys, Merge::InTurn)),
            };
            // Where costs tie, the first wins: no more than is needed, and in one round.
            let needs_entities = self.returns_entities() || self.examines(attempt);
            fetches.splice(usize::from(needs_entities)..usize::from(needs_entities), by_keys);
        }
        let route = |(select, merge)| self.route(attempt, &filter, sent.clone(), select, merge);
        fetches.into_iter().map(route).collect()
    }

    fn route(
        &self,
        attempt: &Attempt<'_>,
        filter: &Filter,
        mut sent: Vec<Sent>,
        select: Select,
        merge: Merge,
    ) -> Route {
        let Self { planner, query, estimator, .. } = *self;
        let cap = planner.profile.row_cap.unwrap_or(u64::MAX);
        let batch = rows_needed(query).filter(|rows| !attempt.client_sort && *rows <= cap);
        for Sent { query, .. } in &mut sent {
            (query.select, query.paging) = (select.clone(), Paging::limited(batch));
        }
        let flow = self.flow(attempt);
        let mut estimate = estimator.of_queries(&sent, filter, flow);
        // Past a cursor, only the entity tells whether an earlier query has returned it.
        let resumes_in_turn = merge == Merge::InTurn && query.paging.start.is_some();
        let looks_up = select != Select::Entities
            && (self.returns_entities() || self.examines(attempt) || resumes_in_turn);
        if looks_up {
            estimate.reads += if resumes_in_turn { flow.taken } else { self.least_reads(attempt) };
        }

        let residual: Vec<_> = attempt.residual().cloned().collect();
        let mut columns = sent.iter().flat_map(|it| &it.plan.order);
        // Without a kind there are no statistics to say.
        let may_be_list = |name: &&str| query.kind.is_none() || planner.is_list(name);
        let rewrite = Rewrite {
            sees_unindexed: false,
            strategy: attempt.strategy(),
            steps: attempt.steps(),
            merge,
            may_repeat: merge == Merge::InTurn || columns.any(|it| planner.is_list(&it.name)),
            looks_up,
            residual: if residual.is_empty() { None } else { Some(Filter::all(residual)) },
            client_sort: attempt.client_sort,
            regroups: !query.distinct_on.is_empty()
                || query.output_properties().iter().any(may_be_list),
            answer: Answer::Rows,
        };
        Route { query: query.clone(), sent, rewrite: Some(rewrite), estimate }
    }

    /// One query for `filter` if the profile runs that, else one for each of its branches.
    fn queries(&self, filter: &Filter, client_sort: bool) -> Option<Vec<Sent>> {
        let branches = filter.normal_size().0;
        if branches > Profile::MAX_DISJUNCTS as u128 {
            return None;
        }
        let sorts = if client_sort { Vec::new() } else { self.query.effective_order() };
        let order: Vec<_> = sorts.iter().map(Sort::from).collect();
        let sendable = |filter| {
            self.sendable(Query { filter, order: order.clone(), ..self.query.over_same_kind() })
        };
        match sendable(filter.clone()) {
            Some(whole) if branches < 2 || !self.fans_out => Some(vec![whole]),
            // An IN of one value is an equality to an era that has no IN.
            None if branches == 0
                || (branches == 1 && !filter.tests().any(|it| matches!(it.op, Op::In(_)))) =>
            {
                None
            }
            _ => {
                let mut disjuncts = filter.disjuncts();
                disjuncts.dedup();
                let branch = |tests: Vec<Test>| Filter::all(tests.into_iter().map(Filter::Test));
                disjuncts.into_iter().map(branch).map(sendable).collect()
            }
        }
    }

    fn sendable(&self, query: Query) -> Option<Sent> {
        // An inequality in only some branches would drop entities from the others.
        let is_everywhere = |name: &&str| {
            query.filter.always_has(&|test| test.property == *name && test.op.is_inequality())
        };
        let is_sound = query.effective_order().len() == query.order.len()
            && query.filter.ranged_properties().iter().all(is_everywhere);
        if !is_sound || !Subject::new(&query, self.planner.profile).accepts() {
            return None;
        }
        let plan = self.planner.plan(&query);
        if self.declared_only && !plan.is_served() {
            return None;
        }
        Some(Sent { query, plan })
    }

    /// A list sorts by the element that passes the filters, so changing those can change the order.
    fn keeps_order(&self, sent: &Filter) -> bool {
        let is_tested = |name: &str| {
            sent.tests().chain(self.query.filter.tests()).any(|it| it.property == name)
        };
        let mut lists = self.query.order.iter().filter(|sort| self.planner.is_list(&sort.property));
        lists.all(|sort| !is_tested(&sort.property) && self.query.output_properties().is_empty())
    }

    /// The least that the queries can select for the client to merge them in order.
    fn select_for_merging(&self, sent: &[Sent]) -> Option<Select> {
        let names = sent.iter().flat_map(|it| &it.plan.order).map(|column| column.name.as_str());
        let mut names = crate::model::unique(names);
        names.retain(|name| *name != KEY);
        if sent.len() == 1 || names.is_empty() {
            return Some(Select::Keys);
        }
        let select = Select::Properties(names.iter().copied().map(Ident::from).collect());
        let is_accepted = |Sent { query, .. }: &Sent| {
            Subject::new(&Query { select: select.clone(), ..query.clone() }, self.planner.profile)
                .accepts()
        };
        // A projection has a row for each element of a list.
        if names.iter().any(|name| self.planner.is_list(name)) || !sent.iter().all(is_accepted) {
            return None;
        }
        Some(select)
    }

    fn combine_tokens(&self, mut filter: Filter) -> Filter {
        for recipe in self.planner.recipes {
            let Technique::Tokens(tokens) = &recipe.technique else { continue };
            // Filters that the user wrote on the list may name any token, a combined one included.
            if self.query.filter.tests().any(|test| test.property == recipe.name) {
                continue;
            }
            let (mut required, mut others) = (Vec::new(), Vec::new());
            for part in filter.conjuncts() {
                let values = ValueSet::of(part).filter(|(property, _)| *property == recipe.name);
                match values.as_ref().and_then(|(_, values)| values.points()).as_deref() {
                    Some([Value::Text(token)]) => required.push(token.clone()),
                    _ => others.push(part.clone()),
                }
            }
            let equality = |token| Filter::one_of(&recipe.name, vec![Value::Text(token)]);
            filter = Filter::all(tokens.combine(required).into_iter().map(equality).chain(others));
        }
        filter
    }
}
