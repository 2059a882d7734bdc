//! Who could answer one clause, and which of the sample's entities each would let through.

use std::rc::Rc;

use foldhash::HashMap;

use super::bits::Bits;
use super::sample::Sample;
use crate::derive::{self, Ask, Flag, Recipe, Survey, Technique};
use crate::model::{Direction, Value, encoding};
use crate::plan::Pick;
use crate::query::{Filter, Matcher, Op, Operand, Test};
use crate::rules::Profile;

/// One clause of a statement, over all its searches.
pub struct Study {
    /// For each search, the entities that meet the clause.
    pub truth: Vec<Rc<Bits>>,
    /// Beside the client, which can always answer it.
    pub options: Vec<(Pick, Vec<Narrowing>)>,
}

/// What one pick sends for one search.
pub struct Narrowing {
    pub lets_through: Rc<Bits>,
    /// Of the sample.
    pub share: f64,
    /// For each branch, its equalities: the property, and the share that has the value.
    pub branches: Vec<Vec<(String, f64)>>,
    pub ranged: Vec<String>,
    pub is_exact: bool,
}

/// Whether it means the same on every run, and so may become a flag.
pub fn is_fixed(clause: &Filter) -> bool {
    !clause.has_bindings() && !clause.moves_with_clock()
}

/// New techniques that could serve a clause. `stated` are the values that its bindings can take.
pub fn techniques(clause: &Filter, stated: &[Value], survey: &dyn Survey) -> Vec<Technique> {
    let is_derived =
        |test: &Test| survey.stats().properties.get(&test.property).is_some_and(|it| it.derived);
    if clause.tests().any(is_derived) {
        return Vec::new();
    }
    if !is_fixed(clause) {
        let mut techniques = derive::for_any_value(clause, stated, survey);
        // A bitmask list knows only its options, so it needs them to be all that there are.
        techniques.retain(|it| !stated.is_empty() || !matches!(it, Technique::Bitmask(_)));
        return techniques;
    }
    match derive::for_literal(clause, survey) {
        Some(_) => vec![Technique::Flag(Flag::new(clause.clone(), None))],
        None => Vec::new(),
    }
}

/// Whether an application could send the clause with Datastore's own operators.
fn is_native(clause: &Filter) -> bool {
    let is_sendable = |test: &Test| match &test.op {
        Op::Like { pattern: Operand::Call(_, parts), escape: None, fold: false } => {
            clause.as_test().is_some()
                && matches!(&parts[..], [Operand::Binding(_), Operand::Value(Value::Text(rest))] if rest == "%")
        }
        Op::Like { .. } => is_fixed(clause) && clause.as_test().is_some(),
        Op::HasAncestor(_) => clause.as_test().is_some(),
        Op::Match(_) | Op::Missing | Op::Within(..) => false,
        Op::Compare(..) | Op::In(_) | Op::NotIn(_) | Op::Between(..) => true,
    };
    clause.nodes().all(|node| !matches!(node, Filter::Not(..))) && clause.tests().all(is_sendable)
}

pub struct Finder<'a> {
    sample: &'a Sample,
    profile: &'a Profile,
    /// By the filter's text.
    known: HashMap<String, Rc<Bits>>,
}

impl<'a> Finder<'a> {
    pub fn new(sample: &'a Sample, profile: &'a Profile) -> Self {
        Self { sample, profile, known: HashMap::default() }
    }

    /// `instances` are the clause with each search's values.
    pub fn study(&mut self, clause: &Filter, instances: &[Filter], recipes: &[Recipe]) -> Study {
        let truth: Vec<_> = instances.iter().map(|instance| self.meeting(instance)).collect();
        let ask = Ask::of(clause).map(|(_, ask)| ask);
        let suits = |it: &&Recipe| {
            !it.moves_with_clock()
                && (is_fixed(clause) || ask.is_some_and(|ask| ask.suits(&it.technique)))
        };
        let mut options = Vec::new();
        for recipe in [None]
            .into_iter()
            .filter(|_| is_native(clause))
            .chain(recipes.iter().filter(suits).map(Some))
        {
            let pick = recipe.map_or(Pick::Native, |recipe| Pick::Recipe(recipe.name.clone()));
            let Some(covers) = self.covers(&pick, instances, recipes) else { continue };
            if let Some(recipe) = recipe {
                self.find_terms(
                    &recipe.technique,
                    clause,
                    covers.iter().flat_map(|(filter, _)| filter.disjuncts().concat()),
                );
            }
            let narrowings = covers
                .iter()
                .zip(&truth)
                .map(|((filter, exact), truth)| self.narrowing(filter, *exact, truth));
            options.push((pick, narrowings.collect()));
        }
        Study { truth, options }
    }

    /// `None` unless the pick serves every search.
    fn covers(
        &self,
        pick: &Pick,
        instances: &[Filter],
        recipes: &[Recipe],
    ) -> Option<Vec<(Filter, bool)>> {
        let planner = self.sample.planner(self.profile, recipes, &[]);
        let is_usable = |(filter, _): &(Filter, bool)| {
            filter.normal_size().0 <= Profile::MAX_DISJUNCTS as u128
                && (*pick == Pick::Native || filter.ranged_properties().is_empty())
        };
        instances.iter().map(|it| planner.filter_for(it, it, pick).filter(is_usable)).collect()
    }

    fn narrowing(&mut self, filter: &Filter, is_exact: bool, truth: &Rc<Bits>) -> Narrowing {
        let size = self.sample.entities.len();
        let (mut any, mut branches) = (Bits::none_of(size), Vec::new());
        for tests in filter.disjuncts() {
            let (mut all, mut equalities) = (None::<Bits>, Vec::new());
            for test in tests.into_iter().filter(|test| !(is_exact && test.op.is_inequality())) {
                let meeting = self.meeting(&Filter::Test(test.clone()));
                all.get_or_insert_with(|| Bits::clone(&meeting)).keep_those_in(&meeting);
                if !test.op.is_inequality() {
                    equalities.push((test.property, meeting.count() as f64 / size as f64));
                }
            }
            all.inspect(|all| any.add(all));
            branches.push(equalities);
        }
        let lets_through = if is_exact { truth.clone() } else { Rc::new(any) };
        let ranged = filter.ranged_properties().into_iter().map(str::to_owned).collect();
        Narrowing {
            share: lets_through.count() as f64 / size as f64,
            lets_through,
            branches,
            ranged,
            is_exact,
        }
    }

    fn meeting(&mut self, filter: &Filter) -> Rc<Bits> {
        let entities = &self.sample.entities;
        let find = || {
            let matcher = Matcher::new(filter);
            Rc::new(Bits::of(
                entities.len(),
                (0..entities.len()).filter(|at| matcher.matches(&entities[*at])),
            ))
        };
        self.known.entry(filter.to_string()).or_insert_with(find).clone()
    }

    /// Learns who meets each equality on a derived property, deriving it just once.
    fn find_terms(
        &mut self,
        technique: &Technique,
        clause: &Filter,
        tests: impl Iterator<Item = Test>,
    ) {
        let mut technique = technique.clone();
        if let Technique::Tokens(tokens) = &mut technique {
            tokens.parts.retain(|part| {
                clause.tests().any(|test| part.technique.sources().contains(&&*test.property))
            });
        }
        let (entities, mut wanted) = (&self.sample.entities, HashMap::default());
        for test in tests {
            for value in test.op.operands().flat_map(Operand::values) {
                let new = || (test.to_string(), Bits::none_of(entities.len()));
                wanted.entry(encoding::encode(value, Direction::Asc)).or_insert_with(new);
            }
        }
        let mut encoded = Vec::new();
        for (at, entity) in entities.iter().enumerate() {
            technique.derive(entity, &mut |term| {
                encoded.clear();
                term.encode(&mut encoded);
                if let Some((_, bits)) = wanted.get_mut(&encoded) {
                    bits.insert(at);
                }
            });
        }
        self.known.extend(wanted.into_values().map(|(test, bits)| (test, Rc::new(bits))));
    }
}
