//! Who could answer one clause, and which of the sample's entities each would let through.
//!
//! Take `price >= @low`, in a search where `@low` is 1,200:
//!
//! ```text
//! pick             sends                     lets through
//! native           price >= 1200             exactly the entities that meet the clause
//! a recipe         price_ranges = '1000<=p'  those, and the ones priced from 1,000 to 1,199
//! the client       nothing                   every entity
//! ```
//!
//! Sets of entities are bit sets over positions in [`Sample::entities`]. What a whole tactic lets
//! through is then just the intersection of its picks' sets.

use std::rc::Rc;

use fixedbitset::FixedBitSet;
use foldhash::HashMap;

use super::sample::Sample;
use crate::derive::{Ask, Recipe, Technique};
use crate::model::{Direction, Value, encoding};
use crate::plan::{Cover, Pick};
use crate::query::{Filter, Matcher, Op, Operand, Test};
use crate::rules::Profile;

/// Some of a sample's entities. Many searches send the same test, so sets are shared.
pub type EntitySet = Rc<FixedBitSet>;

/// What is known of one clause of a statement, over all its searches.
pub struct ClauseAnalysis {
    /// For each search, the entities that meet the clause.
    pub matching: Vec<EntitySet>,
    /// Who could narrow it down in Datastore. The client can always answer it, and is not listed.
    pub options: Vec<ClauseOption>,
}

/// One pick for a clause.
pub struct ClauseOption {
    pub pick: Pick,
    /// For each search, what the pick sends.
    pub narrowings: Vec<Narrowing>,
}

/// The filter that one pick sends for one search.
pub struct Narrowing {
    pub lets_through: EntitySet,
    /// The share of the sample that it lets through.
    pub share: f64,
    /// The equalities of each of its branches.
    pub branches: Vec<Vec<Equality>>,
    /// The properties that it has a range on.
    pub ranged_properties: Vec<String>,
    /// Whether it lets through only the entities that meet the clause.
    pub is_exact: bool,
}

/// A property that a branch holds equal to some value.
pub struct Equality {
    pub property: String,
    /// The share of the sample that has the value.
    pub share: f64,
}

/// Analyses the clauses of one kind, and remembers who meets each filter that it has seen.
pub struct ClauseAnalyzer<'a> {
    sample: &'a Sample,
    profile: &'a Profile,
    /// The entities that meet a filter, by the filter's text.
    known: HashMap<String, EntitySet>,
}

impl<'a> ClauseAnalyzer<'a> {
    pub fn new(sample: &'a Sample, profile: &'a Profile) -> Self {
        Self { sample, profile, known: HashMap::default() }
    }

    /// `instances` are the clause with each search's values.
    pub fn analyze(&mut self, clause: &Filter, instances: &[Filter]) -> ClauseAnalysis {
        let matching: Vec<_> = instances.iter().map(|filter| self.matching(filter)).collect();

        let mut options = Vec::new();
        if is_native(clause)
            && let Some(covers) = self.covers(&Pick::Native, instances)
        {
            let narrowings = self.narrowings(&covers, &matching);
            options.push(ClauseOption { pick: Pick::Native, narrowings });
        }

        let sample = self.sample;
        for recipe in sample.candidates.iter().filter(|recipe| suits(recipe, clause)) {
            let pick = Pick::Recipe(recipe.name.clone());
            let Some(covers) = self.covers(&pick, instances) else { continue };
            self.learn_derived_equalities(&recipe.technique, clause, &covers);
            options.push(ClauseOption { pick, narrowings: self.narrowings(&covers, &matching) });
        }
        ClauseAnalysis { matching, options }
    }

    /// What the pick sends for each search, or `None` unless it serves them all.
    fn covers(&self, pick: &Pick, instances: &[Filter]) -> Option<Vec<Cover>> {
        let planner = self.sample.planner(self.profile, &[]);
        let mut covers = Vec::new();
        for instance in instances {
            let cover = planner.cover_by(pick, instance, instance)?;
            let has_too_many_branches =
                cover.filter.normal_size().0 > Profile::MAX_DISJUNCTS as u128;
            let is_derived_range =
                *pick != Pick::Native && !cover.filter.ranged_properties().is_empty();
            if has_too_many_branches || is_derived_range {
                return None;
            }
            covers.push(cover);
        }
        Some(covers)
    }

    fn narrowings(&mut self, covers: &[Cover], matching: &[EntitySet]) -> Vec<Narrowing> {
        let searches = covers.iter().zip(matching);
        searches.map(|(cover, matching)| self.narrowing(cover, matching)).collect()
    }

    /// `matching` are the entities that meet the clause itself.
    fn narrowing(&mut self, cover: &Cover, matching: &EntitySet) -> Narrowing {
        let disjuncts = cover.filter.disjuncts();
        let lets_through =
            if cover.exact { matching.clone() } else { self.meeting_any(&disjuncts) };
        let ranged_properties = cover.filter.ranged_properties();
        Narrowing {
            share: self.share_of(&lets_through),
            lets_through,
            branches: disjuncts.iter().map(|tests| self.equalities(tests)).collect(),
            ranged_properties: ranged_properties.into_iter().map(str::to_owned).collect(),
            is_exact: cover.exact,
        }
    }

    fn equalities(&mut self, tests: &[Test]) -> Vec<Equality> {
        let mut equalities = Vec::new();
        for test in tests.iter().filter(|test| !test.op.is_inequality()) {
            let holders = self.matching(&Filter::Test(test.clone()));
            let share = self.share_of(&holders);
            equalities.push(Equality { property: test.property.clone(), share });
        }
        equalities
    }

    /// The entities that meet every test of at least one disjunct.
    fn meeting_any(&mut self, disjuncts: &[Vec<Test>]) -> EntitySet {
        let mut in_any = FixedBitSet::with_capacity(self.sample.entities.len());
        for tests in disjuncts {
            let Some((first, others)) = tests.split_first() else { continue };
            let mut in_all = FixedBitSet::clone(&self.matching(&Filter::Test(first.clone())));
            for test in others {
                in_all.intersect_with(&self.matching(&Filter::Test(test.clone())));
            }
            in_any.union_with(&in_all);
        }
        Rc::new(in_any)
    }

    fn share_of(&self, set: &FixedBitSet) -> f64 {
        set.count_ones(..) as f64 / self.sample.entities.len() as f64
    }

    /// The entities that meet a filter. One on a derived property must have been learnt already.
    fn matching(&mut self, filter: &Filter) -> EntitySet {
        let text = filter.to_string();
        if let Some(known) = self.known.get(&text) {
            return known.clone();
        }

        let matcher = Matcher::new(filter);
        let mut set = FixedBitSet::with_capacity(self.sample.entities.len());
        for (position, entity) in self.sample.entities.iter().enumerate() {
            if matcher.matches(entity) {
                set.insert(position);
            }
        }

        let set = Rc::new(set);
        self.known.insert(text, set.clone());
        set
    }

    /// Learns who meets each equality in `covers`. The sample's entities lack the derived property,
    /// so this derives it, once for all the searches.
    fn learn_derived_equalities(
        &mut self,
        technique: &Technique,
        clause: &Filter,
        covers: &[Cover],
    ) {
        let entities = &self.sample.entities;

        // For each encoded value that is looked up, this has the test's text and the value's holders.
        let mut wanted = HashMap::default();
        for test in covers.iter().flat_map(|cover| cover.filter.disjuncts().concat()) {
            for value in test.op.operands().flat_map(Operand::values) {
                wanted.entry(encoding::encode(value, Direction::Asc)).or_insert_with(|| {
                    (test.to_string(), FixedBitSet::with_capacity(entities.len()))
                });
            }
        }

        let technique = only_for(clause, technique);
        let mut encoded = Vec::new();
        for (position, entity) in entities.iter().enumerate() {
            technique.derive(entity, &mut |term| {
                encoded.clear();
                term.encode(&mut encoded);
                if let Some((_, holders)) = wanted.get_mut(&encoded) {
                    holders.insert(position);
                }
            });
        }

        for (text, holders) in wanted.into_values() {
            self.known.insert(text, Rc::new(holders));
        }
    }
}

/// The technique without the parts of a token list that the clause cannot look up, to save time.
fn only_for(clause: &Filter, technique: &Technique) -> Technique {
    let mut technique = technique.clone();
    if let Technique::Tokens(tokens) = &mut technique {
        tokens.parts.retain(|part| {
            let sources = part.technique.sources();
            clause.tests().any(|test| sources.contains(&test.property.as_str()))
        });
    }
    technique
}

/// Whether the clause means the same on every run, and so may become a flag.
pub fn is_fixed(clause: &Filter) -> bool {
    !clause.has_bindings() && !clause.moves_with_clock()
}

/// Whether the recipe might serve the clause at any time, and whatever values it is given.
fn suits(recipe: &Recipe, clause: &Filter) -> bool {
    if recipe.moves_with_clock() {
        return false;
    }
    is_fixed(clause) || Ask::of(clause).is_some_and(|(_, ask)| ask.suits(&recipe.technique))
}

/// Whether an application could send the clause with Datastore's own operators.
fn is_native(clause: &Filter) -> bool {
    if clause.nodes().any(|node| matches!(node, Filter::Not(..))) {
        return false;
    }

    let is_one_test = clause.as_test().is_some();
    clause.tests().all(|test| match &test.op {
        Op::Like { pattern: Operand::Call(_, parts), escape: None, fold: false } => {
            is_one_test && is_bound_prefix(parts)
        }
        Op::Like { .. } => is_one_test && is_fixed(clause),
        Op::HasAncestor(_) => is_one_test,
        Op::Match(_) | Op::Missing | Op::Within(..) => false,
        Op::Compare(..) | Op::In(_) | Op::NotIn(_) | Op::Between(..) => true,
    })
}

/// Whether these are the arguments of `CONCAT(@text, '%')`, which a range can serve.
fn is_bound_prefix(parts: &[Operand]) -> bool {
    matches!(parts, [Operand::Binding(_), Operand::Value(Value::Text(rest))] if rest == "%")
}
