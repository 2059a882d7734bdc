//! Values for a query's parameters that make it worth running: it finds something, and it meets the
//! assumptions that the user has stated.

use fastrand::Rng;

use crate::application::{BindingSampler, parameters_of};
use crate::audit::Demand;
use crate::error::Result;
use crate::model::{Entity, Progress, StandIn, Value};
use crate::query::{
    Bindings, Cmp, Filter, Matcher, Op, Operand, Query, Role, Statement, Written, parse_filter,
};
use crate::workspace::{KindView, Workspace};

/// How many entities values are drawn from.
const EXAMPLE_ENTITIES: u64 = 500;
/// How many values are tried for a clause before it gets the witness's own.
const DRAWS_FOR_A_CLAUSE: usize = 8;

/// Some of a kind's entities, to draw values from.
pub(super) struct ExampleSource<'a> {
    pub view: KindView<'a>,
    pub entities: Vec<Entity>,
}

/// Values for each parameter of a statement, chosen for its shape `query`. There are none if its
/// kind has neither data nor a stand-in.
pub fn example_values(
    statement: &Statement,
    query: &Query,
    workspace: &Workspace,
    progress: &Progress,
) -> Result<Bindings> {
    let data = workspace.data_for(query, progress)?;
    let kind = query.kind_name().unwrap_or_default();
    match KindView::of(&data, &query.partition, kind) {
        Some(view) if !parameters_of(statement).is_empty() => {
            Ok(ExampleSource::of(view, progress)?.draw(statement, query, 0))
        }
        _ => Ok(Bindings::new()),
    }
}

/// Puts example values in place of each demand's placeholders, so that running it measures something.
pub(super) fn give_example_values(
    demands: &mut [Demand],
    workspace: &Workspace,
    progress: &Progress,
) -> Result<()> {
    let mut open: Vec<_> = demands.iter_mut().filter(|demand| !demand.has_values).collect();
    open.sort_by(|first, second| first.query.kind_name().cmp(&second.query.kind_name()));

    for same_kind in open.chunk_by_mut(|first, second| first.query.kind == second.query.kind) {
        let first = &same_kind[0].query;
        let data = workspace.data_for(first, progress)?;
        let kind = first.kind_name().unwrap_or_default();
        let Some(view) = KindView::of(&data, &first.partition, kind) else { continue };
        let source = ExampleSource::of(view, progress)?;

        for demand in same_kind {
            let mut query = demand.query.without_values();
            let statement = Statement::new("", Written::from(query.clone()));
            if query.bind(&source.draw(&statement, &query, 0)).is_ok() {
                demand.query.filter = query.filter;
                demand.has_values = true;
            }
        }
    }
    Ok(())
}

impl<'a> ExampleSource<'a> {
    pub fn of(view: KindView<'a>, progress: &Progress) -> Result<Self> {
        Ok(Self { view, entities: view.spread(EXAMPLE_ENTITIES, progress)? })
    }

    /// Values that were drawn apart from each other would often match nothing together. So one
    /// entity is chosen as a witness, and each clause gets values that the witness meets.
    pub fn draw(&self, statement: &Statement, query: &Query, seed: u64) -> Bindings {
        let stats = &self.view.kind.stats;
        let mut sampler = BindingSampler::new(statement, &self.entities, stats, seed);
        let mut draws: Vec<Bindings> = (0..DRAWS_FOR_A_CLAUSE).map(|_| sampler.draw()).collect();
        let mut chosen = draws[0].clone();

        if let Some(witness) = self.witness_for(query, seed) {
            let alone = std::slice::from_ref(witness);
            draws.push(BindingSampler::new(statement, alone, stats, seed).draw());
            for clause in query.filter.clauses() {
                let Some(draw) = draws.iter().find(|draw| meets(witness, &clause, draw)) else {
                    continue;
                };
                let operands = clause.tests().flat_map(|test| test.op.operands());
                for name in operands.flat_map(Operand::unbound) {
                    chosen.extend(draw.get(name).map(|value| (name.to_owned(), value.clone())));
                }
            }
        }

        let stand_in = self.view.snapshot.stand_in();
        for parameter in parameters_of(statement) {
            let value = match parameter.role {
                Role::Offset => Some(Value::Int(0)),
                Role::Value => stand_in.and_then(|it| stated_value(it, &parameter.property)),
                _ => None,
            };
            chosen.extend(value.map(|value| (parameter.name, Operand::Value(value))));
        }
        chosen
    }

    /// An entity that meets the clauses which have no parameter, if any does.
    fn witness_for(&self, query: &Query, seed: u64) -> Option<&Entity> {
        let mut fixed = query.filter.clauses();
        fixed.retain(|clause| !clause.has_bindings() && !clause.moves_with_clock());
        let matcher = Matcher::new(&Filter::all(fixed));
        let fitting: Vec<_> = self.entities.iter().filter(|it| matcher.matches(it)).collect();

        let mut rng = Rng::with_seed(seed);
        rng.choice(fitting).or_else(|| rng.choice(&self.entities))
    }
}

fn meets(entity: &Entity, clause: &Filter, values: &Bindings) -> bool {
    let mut query = Query { filter: clause.clone(), ..Query::default() };
    query.bind(values).is_ok() && Matcher::new(&query.filter).matches(entity)
}

/// The value that a stated share gives a property. Whoever stated that share wants to see its
/// effect, and a conjunction is the most deliberate of them, so it is looked at first.
fn stated_value(stand_in: &StandIn, property: &str) -> Option<Value> {
    let mut conditions: Vec<Filter> =
        stand_in.shares.iter().filter_map(|(gql, _)| parse_filter(gql).ok()).collect();
    conditions.sort_by_key(|condition| std::cmp::Reverse(condition.conjuncts().len()));

    for test in conditions.iter().flat_map(Filter::tests) {
        if let Op::Compare(Cmp::Eq, Operand::Value(value)) = &test.op
            && test.property == property
        {
            return Some(value.clone());
        }
    }
    None
}
