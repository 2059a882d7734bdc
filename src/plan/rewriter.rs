//! From one attempt to its routes: the queries to send, what they fetch, and the client's work.
//!
//! An attempt gives up to two routes. One fetches whole entities. The other fetches only keys or
//! sort values, which are nearly free, and looks up just the entities that the client needs.
//! An aggregation whose covers are all exact has a third, on which Datastore still works it out.
//!
//! The rules and the planner judge every query that would be sent, so no limit is copied here.

use super::attempt::Attempt;
use super::estimate::Estimator;
use super::{
    Answer, MAX_BATCH, Merge, Planner, Rewrite, Route, RowFlow, Sent, rows_needed, shards,
};
use crate::derive::{Recipe, Technique, Tokens};
use crate::model::{KEY, Value, unique};
use crate::query::{Filter, Ident, Op, Paging, Query, Select, Sort, ValueSet};
use crate::rules::{Profile, Subject};

/// An attempt that leaves the client something to test is taken to read this much more. So, other
/// things equal, one that leaves it nothing wins.
const RESIDUAL_HANDICAP: f64 = 1.001;

/// Makes routes for one query.
pub(super) struct Rewriter<'a> {
    pub planner: &'a Planner<'a>,
    pub query: &'a Query,
    pub estimator: &'a Estimator<'a>,
    /// Whether every query that is sent must be served by the declared indexes.
    pub declared_only: bool,
    /// Whether to send a query for each branch even where the era would take them as one.
    pub fans_out: bool,
}

/// The queries of a route, with the shard that each reads if they read shards.
#[derive(Clone)]
struct Queries {
    sent: Vec<Sent>,
    shards: Vec<u8>,
}

/// What the queries of a route select, and how their rows then become one stream.
struct Fetch {
    select: Select,
    merge: Merge,
}

impl Rewriter<'_> {
    /// The routes of an attempt. There are none if the profile would not run its queries.
    pub fn routes(&self, attempt: &Attempt<'_>) -> Vec<Route> {
        let covers = attempt.covers().map(|cover| cover.filter.clone());
        let filter = self.with_combined_tokens(Filter::all(covers));
        let order = if attempt.client_sort { Vec::new() } else { self.query.effective_order() };
        let sorts: Vec<_> = order.iter().map(Sort::from).collect();
        let mut routes = Vec::from_iter(self.aggregated_by_datastore(attempt, &filter, &sorts));

        let queries = match attempt.shards {
            Some(recipe) => self.queries_by_shard(recipe, &filter, &sorts),
            None => self.queries(&filter, &sorts).map(|sent| Queries { sent, shards: Vec::new() }),
        };
        let Some(queries) = queries else { return routes };
        for fetch in self.fetches(attempt, &filter, &queries.sent) {
            routes.push(self.route(attempt, &filter, queries.clone(), fetch));
        }
        routes
    }

    /// The route that sends the query's own aggregation, with `filter` in place of its filter.
    fn aggregated_by_datastore(
        &self,
        attempt: &Attempt<'_>,
        filter: &Filter,
        sorts: &[Sort],
    ) -> Option<Route> {
        let query = self.query;
        let is_of_whole_entities = query.projection().next().is_none() && !self.regroups();
        let leaves_work = attempt.has_residual() || attempt.client_sort || attempt.shards.is_some();
        let must_split = self.fans_out && filter.normal_size().0 > 1;
        // An era with a cap on rows would stop counting there.
        let may_stop_short = self.planner.profile.row_cap.is_some() || query.paging.has_cursor();
        if query.aggregates.is_empty() || !is_of_whole_entities || leaves_work || must_split {
            return None;
        }
        if may_stop_short || *filter == query.filter {
            return None;
        }

        let aggregation = Query {
            select: Select::Entities,
            filter: filter.clone(),
            order: sorts.to_vec(),
            ..query.clone()
        };
        let sent = self.sendable(aggregation)?;
        // Datastore counts index rows, and a list among the columns gives an entity several.
        if sent.plan.order.iter().any(|column| self.planner.is_list(&column.name)) {
            return None;
        }

        let estimate = self.planner.estimate(&Route::as_written(&sent.query, sent.plan.clone()));
        let rewrite =
            Rewrite::with_no_client_work(attempt.strategy(), attempt.steps(), Answer::Aggregates);
        Some(Route { query: query.clone(), sent: vec![sent], rewrite: Some(rewrite), estimate })
    }

    /// The entities that the client has to read, however it gets them.
    pub fn least_reads(&self, attempt: &Attempt<'_>) -> f64 {
        let taken = self.flow(attempt).taken;
        if self.examines_entities(attempt) {
            taken
        } else if self.returns_entities() {
            // The rows that an offset skips can be fetched as keys, and never looked up.
            let skipped = self.query.paging.offset.unwrap_or(0) as f64;
            (taken - skipped).max(0.0)
        } else {
            0.0
        }
    }

    /// Estimates how many rows the attempt's queries have, and how many of those the client takes.
    fn flow(&self, attempt: &Attempt<'_>) -> RowFlow {
        let mut share_sent = 1.0;
        let mut share_matching = 1.0;
        for pick in &attempt.picks {
            share_sent *= pick.rated.map_or(1.0, |rated| rated.share);
            share_matching *= pick.clause.share;
        }

        let handicap = if attempt.has_residual() { RESIDUAL_HANDICAP } else { 1.0 };
        let available = self.estimator.entities * share_sent * handicap;
        let taken = match rows_needed(self.query) {
            // The client stops once it has enough matches, unless it must sort. It takes
            // `share_sent / share_matching` rows for each match that it finds.
            Some(needed) if !attempt.client_sort && share_matching > 0.0 => {
                available.min(needed as f64 * handicap * share_sent / share_matching)
            }
            _ => available,
        };
        RowFlow { available, taken }
    }

    /// Whether the client must see each entity to know if, or where, it is in the answer.
    fn examines_entities(&self, attempt: &Attempt<'_>) -> bool {
        attempt.client_sort || attempt.has_residual() || self.has_outputs()
    }

    fn returns_entities(&self) -> bool {
        self.query.select == Select::Entities && self.query.aggregates.is_empty()
    }

    fn needs_entities(&self, attempt: &Attempt<'_>) -> bool {
        self.returns_entities() || self.examines_entities(attempt)
    }

    /// Whether the answer is made from the values of some properties, as a projection's is.
    fn has_outputs(&self) -> bool {
        !self.query.output_properties().is_empty()
    }

    /// The ways to fetch the rows of the queries `sent`, which together stand for `filter`.
    fn fetches(&self, attempt: &Attempt<'_>, filter: &Filter, sent: &[Sent]) -> Vec<Fetch> {
        let shares_order = sent.windows(2).all(|pair| pair[0].plan.order == pair[1].plan.order);
        let is_sorted = sent.iter().any(|sent| !sent.query.order.is_empty());
        // Datastore can do the sorting only if the rows merge into the order that was asked for.
        if is_sorted && !(shares_order && self.keeps_order(filter)) {
            return Vec::new();
        }

        let merge = if shares_order { Merge::InOrder } else { Merge::InTurn };
        let whole_entities = Fetch { select: Select::Entities, merge };
        // The client needs the values of every entity then, so fetching keys first saves nothing.
        if attempt.client_sort || self.has_outputs() {
            return vec![whole_entities];
        }

        let keys_first = match self.select_for_merging(sent) {
            Some(select) if shares_order => Fetch { select, merge: Merge::InOrder },
            // Keys alone cannot be merged in the order of a sort.
            _ if is_sorted => return vec![whole_entities],
            _ => Fetch { select: Select::Keys, merge: Merge::InTurn },
        };

        // Where costs tie the first wins, so put first the one that gets what is needed in one round.
        if self.needs_entities(attempt) {
            vec![whole_entities, keys_first]
        } else {
            vec![keys_first, whole_entities]
        }
    }

    /// Completes one route: sets what its queries select and their limit, lists the client's work,
    /// and estimates the cost.
    fn route(
        &self,
        attempt: &Attempt<'_>,
        filter: &Filter,
        Queries { mut sent, shards }: Queries,
        Fetch { select, merge }: Fetch,
    ) -> Route {
        let first_batch = self.first_batch(attempt);
        for Sent { query, .. } in &mut sent {
            query.select = select.clone();
            query.paging = Paging::limited(first_batch);
        }

        // Past a cursor, only the entity tells whether an earlier query has returned it.
        let resumes_in_turn = merge == Merge::InTurn && self.query.paging.start.is_some();
        let looks_up =
            select != Select::Entities && (self.needs_entities(attempt) || resumes_in_turn);

        let flow = self.flow(attempt);
        let mut estimate = self.estimator.of_queries(&sent, filter, flow);
        if looks_up {
            estimate.reads += if resumes_in_turn { flow.taken } else { self.least_reads(attempt) };
        }

        let mut order_columns = sent.iter().flat_map(|sent| &sent.plan.order);
        let is_in_order_of_list = order_columns.any(|column| self.planner.is_list(&column.name));
        let residual: Vec<_> = attempt.residual().cloned().collect();
        let rewrite = Rewrite {
            strategy: attempt.strategy(),
            steps: attempt.steps(),
            merge,
            may_repeat: merge == Merge::InTurn || is_in_order_of_list,
            looks_up,
            residual: if residual.is_empty() { None } else { Some(Filter::all(residual)) },
            client_sort: attempt.client_sort,
            regroups: self.regroups(),
            answer: Answer::Rows,
            sees_unindexed: false,
            shards,
        };
        Route { query: self.query.clone(), sent, rewrite: Some(rewrite), estimate }
    }

    /// The limit to send with each query. There is none if the client must see every row, or if it
    /// would be over the profile's cap.
    fn first_batch(&self, attempt: &Attempt<'_>) -> Option<u64> {
        if attempt.client_sort {
            return None;
        }
        let cap = self.planner.profile.row_cap.unwrap_or(u64::MAX);
        match rows_needed(self.query) {
            // No reply holds every key of a large kind, and each batch of them is billed.
            None if !self.query.aggregates.is_empty() && self.planner.profile.cursors => {
                Some(MAX_BATCH)
            }
            needed => needed.filter(|rows| *rows <= cap),
        }
    }

    /// Whether the client may have to make one row of several entities, or several rows of one.
    fn regroups(&self) -> bool {
        // Without a kind there are no statistics to say which properties are lists.
        let is_kindless = self.query.kind.is_none();
        let outputs = self.query.output_properties();
        let may_output_list = outputs.iter().any(|name| is_kindless || self.planner.is_list(name));
        may_output_list || !self.query.distinct_on.is_empty()
    }

    /// One query for `filter` if the profile runs that, or else one for each of its branches.
    fn queries(&self, filter: &Filter, sorts: &[Sort]) -> Option<Vec<Sent>> {
        // The first half of the size is the number of branches in the filter's normal form.
        let branches = filter.normal_size().0;
        if branches > Profile::MAX_DISJUNCTS as u128 {
            return None;
        }

        let must_split = self.fans_out && branches > 1;
        if !must_split && let Some(whole) = self.sendable(self.query_for(filter.clone(), sorts)) {
            return Some(vec![whole]);
        }

        // Splitting one branch changes nothing, except that an IN of one value becomes an equality,
        // which an era without IN accepts.
        let has_in = filter.tests().any(|test| matches!(test.op, Op::In(_)));
        if branches == 0 || (branches == 1 && !has_in) {
            return None;
        }

        let mut disjuncts = filter.disjuncts();
        disjuncts.dedup();
        let mut queries = Vec::new();
        for tests in disjuncts {
            let branch = Filter::all(tests.into_iter().map(Filter::Test));
            queries.push(self.sendable(self.query_for(branch, sorts))?);
        }
        Some(queries)
    }

    /// The queries for `filter` in each shard of the recipe's copy.
    fn queries_by_shard(
        &self,
        recipe: &Recipe,
        filter: &Filter,
        sorts: &[Sort],
    ) -> Option<Queries> {
        let mut queries = Queries { sent: Vec::new(), shards: Vec::new() };
        for search in shards::searches(recipe, filter, sorts)? {
            for sent in self.queries(&search.filter, &search.sorts)? {
                // The merge skips the shard's number, which it looks for at the start of each row.
                let is_led_by_copy = sent.plan.order.first()?.name == recipe.name;
                if !is_led_by_copy || queries.sent.len() == Profile::MAX_DISJUNCTS {
                    return None;
                }
                queries.sent.push(sent);
                queries.shards.push(search.shard);
            }
        }
        Some(queries)
    }

    fn query_for(&self, filter: Filter, sorts: &[Sort]) -> Query {
        Query { filter, order: sorts.to_vec(), ..self.query.over_same_kind() }
    }

    /// The query with its plan, if it loses no row and the profile would run it.
    fn sendable(&self, query: Query) -> Option<Sent> {
        // Datastore ignores a sort on a property that is held equal.
        let keeps_every_sort = query.effective_order().len() == query.order.len();
        if !keeps_every_sort || has_range_in_only_some_branches(&query.filter) {
            return None;
        }
        if !self.accepts(&query) {
            return None;
        }

        let plan = self.planner.plan(&query);
        if self.declared_only && !plan.is_served() {
            return None;
        }
        Some(Sent { query, plan })
    }

    fn accepts(&self, query: &Query) -> bool {
        Subject::new(query, self.planner.profile).accepts()
    }

    /// Whether sending `filter` gives the order that was asked for. A list sorts by the element that
    /// passes the filters, so changing those can change the order.
    fn keeps_order(&self, filter: &Filter) -> bool {
        for Sort { property, .. } in &self.query.order {
            if !self.planner.is_list(property) {
                continue;
            }
            let mut tests = filter.tests().chain(self.query.filter.tests());
            if tests.any(|test| test.property == *property) || self.has_outputs() {
                return false;
            }
        }
        true
    }

    /// The least that the queries can select for the client to merge them in order. It is `None` if
    /// only whole entities would do.
    fn select_for_merging(&self, sent: &[Sent]) -> Option<Select> {
        let order_columns = sent.iter().flat_map(|sent| &sent.plan.order);
        let mut properties = unique(order_columns.map(|column| column.name.as_str()));
        properties.retain(|name| *name != KEY);
        // One query needs no merge, and a merge in key order needs only the keys.
        if sent.len() == 1 || properties.is_empty() {
            return Some(Select::Keys);
        }

        // A projection has a row for each element of a list.
        if properties.iter().any(|name| self.planner.is_list(name)) {
            return None;
        }

        let select = Select::Properties(properties.into_iter().map(Ident::from).collect());
        for Sent { query, .. } in sent {
            if !self.accepts(&Query { select: select.clone(), ..query.clone() }) {
                return None;
            }
        }
        Some(select)
    }

    /// Replaces two tokens by the one that a token list saves for the pair, which saves a merge.
    fn with_combined_tokens(&self, mut filter: Filter) -> Filter {
        for recipe in self.planner.recipes {
            let Technique::Tokens(tokens) = &recipe.technique else { continue };
            // Filters that the user wrote on the list may name any token, a combined one included.
            let is_named = self.query.filter.tests().any(|test| test.property == recipe.name);
            if !is_named {
                filter = combine_tokens(&filter, &recipe.name, tokens);
            }
        }
        filter
    }
}

/// An inequality sorts every branch by its property, so it would drop the entities that lack the
/// property from the branches that do not test it.
fn has_range_in_only_some_branches(filter: &Filter) -> bool {
    filter.ranged_properties().into_iter().any(|property| {
        !filter.always_has(&|test| test.property == property && test.op.is_inequality())
    })
}

/// The filter with the tokens that it requires of the list `property` combined where they can be.
fn combine_tokens(filter: &Filter, property: &str, tokens: &Tokens) -> Filter {
    let mut required = Vec::new();
    let mut others = Vec::new();
    for conjunct in filter.conjuncts() {
        let values = ValueSet::of(conjunct).filter(|(tested, _)| *tested == property);
        let points = values.as_ref().and_then(|(_, values)| values.points());
        match points.as_deref() {
            Some([Value::Text(token)]) => required.push(token.clone()),
            _ => others.push(conjunct.clone()),
        }
    }

    let combined = tokens.combine(required).into_iter();
    let equalities = combined.map(|token| Filter::one_of(property, vec![Value::Text(token)]));
    Filter::all(equalities.chain(others))
}
