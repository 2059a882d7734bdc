//! Rewriting: queries that the profile accepts, and the client's work that makes their rows
//! exactly the ones asked for.
//!
//! Each clause gets a cover. Covers are added to the emitted query for as long as the rules still
//! accept it, and every clause without an exact one goes to the residual filter.

use super::Planner;
use super::cover::{Cover, Coverer};
use crate::derive::{Recipe, Technique};
use crate::model::{KEY, Value};
use crate::query::{Filter, Op, Position, Query, Select, Sort, Test, ValueSet};
use crate::rules::{Profile, Subject};

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Strategy {
    AsWritten,
    /// Through derived properties.
    Equalities,
    /// With the built-in operators only.
    Subqueries,
    SequenceId,
    /// Everything is filtered in the client.
    Scan,
}

impl Strategy {
    pub fn name(self) -> &'static str {
        match self {
            Self::AsWritten => "as written",
            Self::Equalities => "equalities",
            Self::Subqueries => "subqueries",
            Self::SequenceId => "sequence id",
            Self::Scan => "scan",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Rewrite {
    pub strategy: Strategy,
    /// Their rows are merged in order, and duplicates dropped.
    pub queries: Vec<Query>,
    pub residual: Option<Filter>,
    pub client_sort: bool,
    /// Whether the client makes one row of several entities, or several rows of one.
    pub regroups: bool,
    pub answer: Answer,
    pub steps: Vec<Step>,
}

/// How the rows that pass the residual filter become the answer.
#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    /// By the query's own projection, offset, limit and aggregates.
    Rows,
    /// The same, but the offset is already behind them.
    Page,
    /// The count is this property of the only row.
    HighestId(String),
}

/// What became of one clause.
#[derive(Clone, Debug)]
pub struct Step {
    pub clause: Filter,
    pub technique: String,
    pub recipe: Option<String>,
    /// `None` if the clause is left to the client.
    pub filter: Option<Filter>,
    pub exact: bool,
}

impl Rewrite {
    pub fn recipes(&self) -> Vec<&str> {
        let mut names: Vec<_> =
            self.steps.iter().filter_map(|step| step.recipe.as_deref()).collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    /// A cursor is a place in one scan, so only one query whose rows stay as they come has any.
    pub fn keeps_cursors(&self) -> bool {
        self.queries.len() == 1
            && !self.client_sort
            && !self.regroups
            && self.answer == Answer::Rows
    }
}

/// Clauses that are answered together, and the filter that would do it.
#[derive(Clone)]
struct Candidate {
    clause: Filter,
    cover: Option<Cover>,
}

/// One attempt at a rewrite: where it is sorted, and whether it may name undeclared indexes.
#[derive(Clone, Copy)]
struct Attempt<'a> {
    planner: &'a Planner<'a>,
    query: &'a Query,
    server_sorts: bool,
    declared_only: bool,
}

impl Planner<'_> {
    /// `query` needs a value for every operand. With `declared_only` the result runs on the
    /// declared indexes; otherwise it is the best that more indexes would allow.
    /// `None` if the strategy has nothing to offer, which is never so of a scan.
    pub fn rewrite(
        &self,
        query: &Query,
        strategy: Strategy,
        declared_only: bool,
    ) -> Option<Rewrite> {
        let candidates = match strategy {
            Strategy::AsWritten => return None,
            Strategy::SequenceId => return self.by_sequence(query).ok(),
            Strategy::Equalities => self.candidates(query, self.recipes),
            Strategy::Subqueries => self.candidates(query, &[]),
            Strategy::Scan => {
                let mut candidates = self.candidates(query, &[]);
                candidates
                    .iter_mut()
                    .filter(|it| !is_ancestor(&it.clause))
                    .for_each(|it| it.cover = None);
                candidates
            }
        };
        let attempt = |server_sorts| {
            Attempt { planner: self, query, server_sorts, declared_only }
                .build(strategy, &candidates)
        };
        let rewrite = if query.effective_order().is_empty() {
            attempt(true)
        } else {
            match (attempt(true).filter(|it| self.keeps_order(query, it)), attempt(false)) {
                (Some(server), Some(client))
                    if self.client_sort_reads_less(query, &server, &client) =>
                {
                    Some(client)
                }
                (server, client) => server.or(client),
            }
        }?;
        let narrows = |step: &Step| step.filter.is_some() && !is_ancestor(&step.clause);
        match strategy {
            Strategy::Equalities => !rewrite.recipes().is_empty(),
            Strategy::Subqueries => rewrite.steps.iter().any(narrows),
            _ => true,
        }
        .then_some(rewrite)
    }

    /// The clauses that no recipe yet turns into one set of equalities, as written in `query`.
    /// A range on the first sort costs nothing, so it is left alone.
    pub fn clauses_wanting_recipes(&self, query: &Query, now: i64) -> Vec<Filter> {
        let whole = query.filter.at(now);
        let coverer = Coverer { planner: self, recipes: self.recipes, whole: &whole };
        let settled = |clause: &Filter| {
            let searches = clause
                .as_test()
                .is_some_and(|test| matches!(test.op, Op::Like { .. } | Op::Match(_)));
            coverer.cover(clause).is_some_and(|cover| {
                let equalities = is_plain(&cover.filter);
                is_free_range(query, clause) || (equalities && (cover.exact || searches))
            })
        };
        let flagged = self.joint_flags(&whole, self.recipes);
        let open = |clause: &Filter| {
            !settled(clause) && !flagged.iter().any(|it| it.clause.implies(clause))
        };
        query
            .filter
            .clauses()
            .into_iter()
            .take(Profile::MAX_PARTS)
            .filter(|clause| open(&clause.at(now)))
            .collect()
    }

    /// Flags that answer several clauses at once.
    fn joint_flags(&self, whole: &Filter, recipes: &[Recipe]) -> Vec<Candidate> {
        if is_vast(whole) {
            return Vec::new();
        }
        let joint = recipes.iter().filter_map(|recipe| Some((recipe, recipe.flag()?.saved())));
        let fitting = joint.filter(|(_, saved)| saved.clauses().len() > 1 && whole.implies(saved));
        let candidates = fitting.filter_map(|(recipe, saved)| {
            let clause =
                Filter::all(whole.clauses().into_iter().filter(|clause| saved.implies(clause)));
            let cover = Cover::by_recipe(
                recipe,
                &clause,
                Filter::one_of(&recipe.name, vec![Value::Bool(true)]),
                true,
            );
            (!clause.is_empty()).then_some(Candidate { clause, cover: Some(cover) })
        });
        candidates.collect()
    }

    fn candidates(&self, query: &Query, recipes: &[Recipe]) -> Vec<Candidate> {
        let mut candidates = self.joint_flags(&query.filter, recipes);
        let answered: Vec<_> = candidates.iter().flat_map(|it| it.clause.clauses()).collect();
        for (at, clause) in
            query.filter.clauses().into_iter().filter(|it| !answered.contains(it)).enumerate()
        {
            let recipes = if is_free_range(query, &clause) { &[] } else { recipes };
            let coverer = Coverer { planner: self, recipes, whole: &query.filter };
            let fits = at < Profile::MAX_PARTS && !is_vast(&clause);
            candidates
                .push(Candidate { cover: fits.then(|| coverer.cover(&clause)).flatten(), clause });
        }
        candidates
    }

    /// A list sorts by the element that passes the filters, so changing those can change the order.
    fn keeps_order(&self, query: &Query, rewrite: &Rewrite) -> bool {
        let filters = rewrite.queries.iter().chain([query]).map(|it| &it.filter);
        let tested: Vec<_> =
            filters.flat_map(Filter::tests).map(|test| test.property.as_str()).collect();
        let outputs = query.output_properties();
        let mut lists =
            query.order.iter().map(|sort| sort.property.as_str()).filter(|name| self.is_list(name));
        lists.all(|name| !tested.contains(&name) && outputs.is_empty())
    }

    /// The estimated share of the kind that passes `filter`, taking clauses to be independent.
    fn selectivity(&self, filter: &Filter) -> f64 {
        let Some(statistics) = self.statistics else {
            return 0.5f64.powi(filter.conjuncts().len() as i32);
        };
        let share = |clause: &Filter| match ValueSet::of(clause) {
            Some((property, values)) if property != KEY => {
                statistics.entries(property, &values) as f64
                    / statistics.stats().entities.max(1) as f64
            }
            _ => 0.5,
        };
        filter.clauses().iter().map(|clause| share(clause).min(1.0)).product()
    }

    /// Sorting in the client frees the index for filters, but then a limit cannot stop the scan.
    fn client_sort_reads_less(&self, query: &Query, server: &Rewrite, client: &Rewrite) -> bool {
        let pushed = |rewrite: &Rewrite| {
            Filter::all(rewrite.steps.iter().filter_map(|step| step.filter.clone()))
        };
        if pushed(server) == pushed(client) {
            return false;
        }
        let entities = self.statistics.map_or(1e6, |statistics| statistics.stats().entities as f64);
        let reads = |rewrite| entities * self.selectivity(&pushed(rewrite));
        let (in_server, in_client) = (reads(server), reads(client));
        let wanted = query
            .limit
            .count()
            .map_or(f64::INFINITY, |limit| limit as f64 + query.offset.count().unwrap_or(0) as f64);
        in_client < in_server * (wanted / in_client.min(in_server).max(1.0)).min(1.0)
    }
}

/// Too long to be worth comparing its parts with each other.
fn is_vast(filter: &Filter) -> bool {
    let values =
        |test: &Test| test.op.operands().map(|it| it.members().len()).sum::<usize>().max(1);
    filter.tests().map(values).sum::<usize>() > Profile::MAX_PARTS * 10
}

fn is_ancestor(clause: &Filter) -> bool {
    clause.as_test().is_some_and(|test| matches!(test.op, Op::HasAncestor(_)))
}

/// One disjunct with no range in it.
fn is_plain(filter: &Filter) -> bool {
    filter.normal_size().0 == 1 && filter.ranged_properties().is_empty()
}

/// One range on the property that is sorted first, which the sort's own column serves.
fn is_free_range(query: &Query, clause: &Filter) -> bool {
    let first_sort = query.order.first().map(|sort| sort.property.as_str());
    let one_range = |(property, set): (&str, ValueSet)| {
        Some(property) == first_sort && set.intervals().len() == 1
    };
    ValueSet::of(clause).is_some_and(one_range) && !clause.ranged_properties().is_empty()
}

impl Attempt<'_> {
    fn build(&self, strategy: Strategy, candidates: &[Candidate]) -> Option<Rewrite> {
        let chosen = self.choose(candidates);
        let mut steps = Vec::new();
        let mut residual = Vec::new();
        for (at, Candidate { clause, cover }) in candidates.iter().enumerate() {
            let cover = cover.as_ref().filter(|_| chosen.contains(&at));
            let in_client = || Step {
                clause: clause.clone(),
                technique: "client filter".to_owned(),
                recipe: None,
                filter: None,
                exact: false,
            };
            steps.extend(cover.map_or_else(|| vec![in_client()], |cover| cover.steps.clone()));
            if !cover.is_some_and(|cover| cover.exact) {
                residual.push(clause.clone());
            }
        }
        // Without a kind there are no statistics to say.
        let may_be_list = |name: &&str| self.query.kind.is_none() || self.planner.is_list(name);
        let mut rewrite = Rewrite {
            strategy,
            queries: self.emit(candidates, &chosen)?,
            residual: (!residual.is_empty()).then(|| Filter::all(residual)),
            client_sort: !self.server_sorts,
            regroups: !self.query.distinct_on.is_empty()
                || self.query.output_properties().iter().any(may_be_list),
            answer: Answer::Rows,
            steps,
        };
        self.trim(&mut rewrite);
        Some(rewrite)
    }

    /// The candidates to send: all if that is accepted, else the equalities and whatever else fits.
    fn choose(&self, candidates: &[Candidate]) -> Vec<usize> {
        let mut covers: Vec<_> = candidates
            .iter()
            .enumerate()
            .filter_map(|(at, it)| Some((at, &it.cover.as_ref()?.filter)))
            .collect();
        let all: Vec<_> = covers.iter().map(|(at, _)| *at).collect();
        if self.emit(candidates, &all).is_some() {
            return all;
        }
        let mut chosen: Vec<_> =
            covers.iter().filter(|(_, filter)| is_plain(filter)).map(|(at, _)| *at).collect();
        if self.emit(candidates, &chosen).is_none() {
            chosen.clear();
        }
        covers.retain(|(at, _)| !chosen.contains(at));
        covers.sort_by_cached_key(|(_, filter)| self.planner.selectivity(filter).to_bits());
        for (at, _) in covers {
            chosen.push(at);
            if self.emit(candidates, &chosen).is_none() {
                chosen.pop();
            }
        }
        chosen
    }

    /// The queries for the chosen covers, or `None` if the profile would not run them.
    fn emit(&self, candidates: &[Candidate], chosen: &[usize]) -> Option<Vec<Query>> {
        let covers = candidates.iter().enumerate().filter(|(at, _)| chosen.contains(at));
        let filter = self.combine_tokens(Filter::all(
            covers.filter_map(|(_, it)| Some(it.cover.as_ref()?.filter.clone())),
        ));
        if filter.normal_size().0 > Profile::MAX_DISJUNCTS as u128 {
            return None;
        }
        let sorts = if self.server_sorts { self.query.effective_order() } else { Vec::new() };
        let order: Vec<_> =
            sorts.iter().map(|column| Sort::new(&column.name, column.direction)).collect();
        let query_for = |filter| Query {
            kind: self.query.kind.clone(),
            filter,
            order: order.clone(),
            ..Query::default()
        };
        let whole = query_for(filter);
        if self.runs(&whole) {
            return Some(vec![whole]);
        }
        let branches = whole
            .filter
            .disjuncts()
            .into_iter()
            .map(|tests| Filter::all(tests.into_iter().map(Filter::Test)));
        let mut queries: Vec<_> = branches.map(query_for).collect();
        queries.dedup();
        (whole.filter.normal_size().0 > 1 && queries.iter().all(|query| self.runs(query)))
            .then_some(queries)
    }

    fn runs(&self, query: &Query) -> bool {
        let Planner { profile, namespace, .. } = *self.planner;
        // An inequality implies a sort. It must neither drop entities from other branches nor
        // break the ties of the sorts that were asked for.
        let harmless = |name: &&str| {
            let sorted =
                query.order.is_empty() || query.order.iter().any(|sort| sort.property == *name);
            (sorted || *name == KEY)
                && query
                    .filter
                    .always_has(&|test| test.property == *name && test.op.is_inequality())
        };
        Subject::new(query, profile, namespace).accepts()
            && query.effective_order().len() == query.order.len()
            && query.filter.ranged_properties().iter().all(harmless)
            && (!self.declared_only || self.planner.plan(query).is_served())
    }

    fn combine_tokens(&self, mut filter: Filter) -> Filter {
        for recipe in self.planner.recipes {
            let Technique::Tokens(tokens) = &recipe.technique else { continue };
            let token = |part: &Filter| {
                let (property, set) = ValueSet::of(part)?;
                let [only] = set.points()?[..] else { return None };
                only.as_text().filter(|_| property == recipe.name).map(str::to_owned)
            };
            // Filters that the user wrote on the list may name any token, a combined one included.
            if self.query.filter.tests().all(|test| test.property != recipe.name) {
                let combined =
                    tokens.combine(filter.conjuncts().iter().filter_map(token).collect());
                let equal = combined
                    .into_iter()
                    .map(|text| Filter::one_of(&recipe.name, vec![Value::Text(text)]));
                filter = Filter::all(
                    equal
                        .chain(filter.conjuncts().iter().filter(|it| token(it).is_none()).cloned()),
                );
            }
        }
        filter
    }

    /// Asks for no more than the client needs: keys alone, and a limit, where that is safe.
    fn trim(&self, rewrite: &mut Rewrite) {
        let query = self.query;
        let untouched = rewrite.residual.is_none()
            && !rewrite.client_sort
            && query.output_properties().is_empty();
        let merges_by_value = rewrite.queries.len() > 1 && !query.order.is_empty();
        let keys_suffice = query.select == Select::Keys || !query.aggregates.is_empty();
        let most = query
            .limit
            .count()
            .map(|limit| limit.saturating_add(query.offset.count().unwrap_or(0)));
        let most = most.filter(|most| {
            untouched && self.planner.profile.row_cap.is_none_or(|cap| *most <= cap)
        });
        for emitted in &mut rewrite.queries {
            emitted.limit = Position::at(most);
            if untouched && keys_suffice && !merges_by_value {
                emitted.select = Select::Keys;
            }
        }
    }
}
