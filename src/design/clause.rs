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

use std::sync::Arc;

use fixedbitset::FixedBitSet;
use foldhash::HashMap;
use rayon::prelude::*;

use super::groups::ValueGroups;
use super::sample::Sample;
use crate::derive::{Ask, Recipe, Technique};
use crate::model::{Direction, Value, encoding, unique};
use crate::plan::{Cover, Pick, Planner};
use crate::query::{Filter, Matcher, Op, Operand, Test};
use crate::rules::Profile;

/// Some of a sample's entities. Many searches send the same test, so sets are shared.
pub type EntitySet = Arc<FixedBitSet>;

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

/// The entities that meet each of some filters, by the filter's text.
type SetsByText = HashMap<String, EntitySet>;

/// A pick that serves every search of a clause, with what it sends for each.
struct ServingPick {
    pick: Pick,
    /// What derives the values that it looks up. A native pick has none.
    technique: Option<Technique>,
    covers: Vec<Cover>,
}

impl ClauseAnalysis {
    /// `instances` are the clause with each search's values.
    pub fn of(clause: &Filter, instances: &[Filter], sample: &Sample, profile: &Profile) -> Self {
        let picks = serving_picks(clause, instances, sample, profile);
        let techniques = picks.iter().filter_map(|serving| serving.technique.as_ref());
        let tested = clause.tests().map(|test| test.property.as_str());
        let properties = unique(tested.chain(techniques.flat_map(|technique| technique.sources())));
        let groups = ValueGroups::new(&sample.entities, &properties);

        let by_instance = meeting_each(instances.iter().cloned(), &groups, &SetsByText::default());
        let matching: Vec<_> =
            instances.iter().map(|instance| by_instance[&instance.to_string()].clone()).collect();

        let options = picks.par_iter().map(|serving| {
            let holders = serving.holders(&groups, &by_instance);
            let searches = serving.covers.iter().zip(&matching);
            let narrowings = searches.map(|(cover, set)| Narrowing::of(cover, set, &holders));
            ClauseOption { pick: serving.pick.clone(), narrowings: narrowings.collect() }
        });
        Self { options: options.collect(), matching }
    }

    /// The option that a pick stands for. The client has none.
    pub fn option(&self, pick: &Pick) -> Option<&ClauseOption> {
        self.options.iter().find(|option| option.pick == *pick)
    }
}

fn serving_picks(
    clause: &Filter,
    instances: &[Filter],
    sample: &Sample,
    profile: &Profile,
) -> Vec<ServingPick> {
    let mut candidates = Vec::new();
    if is_native(clause) {
        candidates.push((Pick::Native, None));
    }
    for recipe in sample.candidates.iter().filter(|recipe| suits(recipe, clause)) {
        let technique = only_for(clause, &recipe.technique);
        candidates.push((Pick::Recipe(recipe.name.clone()), Some(technique)));
    }

    let planner = sample.planner(profile, &[]);
    let mut serving = Vec::new();
    for (pick, technique) in candidates {
        let covers = instances.iter().map(|instance| usable_cover(&planner, &pick, instance));
        if let Some(covers) = covers.collect() {
            serving.push(ServingPick { pick, technique, covers });
        }
    }
    serving
}

fn usable_cover(planner: &Planner<'_>, pick: &Pick, instance: &Filter) -> Option<Cover> {
    let cover = planner.cover_by(pick, instance, instance)?;
    let has_too_many_branches = cover.filter.normal_size().0 > Profile::MAX_DISJUNCTS as u128;
    let is_derived_range = *pick != Pick::Native && !cover.filter.ranged_properties().is_empty();
    if has_too_many_branches || is_derived_range { None } else { Some(cover) }
}

/// Tests each different filter once, unless it is `known` already.
fn meeting_each(
    filters: impl Iterator<Item = Filter>,
    groups: &ValueGroups<'_>,
    known: &SetsByText,
) -> SetsByText {
    let different: HashMap<_, _> = filters.map(|filter| (filter.to_string(), filter)).collect();
    let different: Vec<_> = different.into_iter().collect();
    let sets = different.into_par_iter().map(|(text, filter)| {
        let matcher = Matcher::new(&filter);
        let set = match known.get(&text) {
            Some(set) => set.clone(),
            None => groups.passing(|entity| matcher.matches(entity)),
        };
        (text, set)
    });
    sets.collect()
}

impl ServingPick {
    /// The entities that meet each test that [`Narrowing::of`] will ask about.
    fn holders(&self, groups: &ValueGroups<'_>, known: &SetsByText) -> SetsByText {
        let mut tests = Vec::new();
        for cover in &self.covers {
            let own = cover.filter.disjuncts().into_iter().flatten();
            tests.extend(own.filter(|test| !cover.exact || !test.op.is_inequality()));
        }
        match &self.technique {
            Some(technique) => holders_of_derived(&tests, technique, groups),
            None => meeting_each(tests.into_iter().map(Filter::Test), groups, known),
        }
    }
}

/// Finds who meets each equality on a derived property. The sample's entities lack that property,
/// so this derives it, once for all the tests.
fn holders_of_derived(
    tests: &[Test],
    technique: &Technique,
    groups: &ValueGroups<'_>,
) -> SetsByText {
    // For each encoded value that is looked up, this has the test's text and the value's holders.
    let mut wanted = HashMap::default();
    for test in tests {
        for value in test.op.operands().flat_map(Operand::values) {
            let entry = wanted.entry(encoding::encode(value, Direction::Asc));
            entry.or_insert_with(|| (test.to_string(), groups.empty_set()));
        }
    }

    let mut encoded = Vec::new();
    for (entity, members) in groups.iter() {
        technique.derive(entity, &mut |term| {
            encoded.clear();
            term.encode(&mut encoded);
            if let Some((_, holders)) = wanted.get_mut(&encoded) {
                holders.extend(members.iter().copied());
            }
        });
    }
    wanted.into_values().map(|(text, holders)| (text, Arc::new(holders))).collect()
}

impl Narrowing {
    /// `matching` are the entities that meet the clause itself.
    fn of(cover: &Cover, matching: &EntitySet, holders: &SetsByText) -> Self {
        let mut branches = Vec::new();
        let mut in_any = FixedBitSet::with_capacity(matching.len());
        for tests in cover.filter.disjuncts() {
            let mut equalities = Vec::new();
            let mut in_all = FixedBitSet::with_capacity(matching.len());
            in_all.insert_range(..);
            for test in tests {
                let Some(own_holders) = holders.get(&test.to_string()) else { continue };
                in_all.intersect_with(own_holders);
                if !test.op.is_inequality() {
                    equalities
                        .push(Equality { property: test.property, share: share_of(own_holders) });
                }
            }
            in_any.union_with(&in_all);
            branches.push(equalities);
        }

        let lets_through = if cover.exact { matching.clone() } else { Arc::new(in_any) };
        let ranged_properties = cover.filter.ranged_properties();
        Self {
            share: share_of(&lets_through),
            lets_through,
            branches,
            ranged_properties: ranged_properties.into_iter().map(str::to_owned).collect(),
            is_exact: cover.exact,
        }
    }
}

fn share_of(set: &FixedBitSet) -> f64 {
    set.count_ones(..) as f64 / set.len() as f64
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

/// Whether the recipe might serve the clause at any time, and whatever values it is given.
fn suits(recipe: &Recipe, clause: &Filter) -> bool {
    if recipe.moves_with_clock() {
        return false;
    }
    clause.is_fixed() || Ask::of(clause).is_some_and(|(_, ask)| ask.suits(&recipe.technique))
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
        Op::Like { .. } => is_one_test && clause.is_fixed(),
        Op::HasAncestor(_) => is_one_test,
        Op::Match(_) | Op::Missing | Op::InPeriod(..) | Op::Near { .. } | Op::InBox { .. } => false,
        Op::Compare(..) | Op::In(_) | Op::NotIn(_) | Op::Between(..) => true,
    })
}

/// Whether these are the arguments of `CONCAT(@text, '%')`, which a range can serve.
fn is_bound_prefix(parts: &[Operand]) -> bool {
    matches!(parts, [Operand::Binding(_), Operand::Value(Value::Text(rest))] if rest == "%")
}
