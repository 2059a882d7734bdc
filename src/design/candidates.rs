//! The recipes that are worth considering for each kind.
//!
//! They are those that the kind has, those that each clause suggests, and one token list. The list
//! pools the usual technique of every clause, so that one index for each sort order can serve them
//! all. For `category = @c AND title LIKE CONCAT('%', @t, '%')`, the candidates are the n-grams of
//! `title`, and a token list that holds those n-grams together with a copy of `category`.

use super::Brief;
use super::cases::ShapeCase;
use super::hot_spots;
use super::sample::Sample;
use crate::application::BindingSampler;
use crate::derive::{self, Ask, Flag, Ngrams, Part, Recipe, Survey, Technique, Tokens};
use crate::error::{Cause, Result};
use crate::model::{KEY, Value};
use crate::query::{Filter, Test};
use crate::workspace::KindView;

/// Gives each sample its candidate recipes.
pub fn add_to_samples(brief: &Brief, cases: &[ShapeCase], samples: &mut [Sample]) -> Result<()> {
    for (kind, sample) in samples.iter_mut().enumerate() {
        let source = sample.source.clone();
        let view = KindView::of(&source, &sample.partition, &sample.name).ok_or(Cause::NoData)?;
        let own_cases = cases.iter().filter(|case| case.kind == kind);
        let candidates = for_kind(brief, own_cases, sample, &view);
        sample.set_candidates(candidates);
    }
    Ok(())
}

fn for_kind<'a>(
    brief: &Brief,
    cases: impl Iterator<Item = &'a ShapeCase>,
    sample: &Sample,
    survey: &dyn Survey,
) -> Vec<Recipe> {
    let mut recipes = sample.recipes.clone();
    let mut pooled = Vec::new();
    let mut seen = foldhash::HashSet::default();
    for case in cases {
        let statement = &brief.workload.statements[case.statement];
        let is_sorted = !case.shape.effective_order().is_empty();

        for clause in case.shape.filter.clauses() {
            // The shapes of a statement have most of their clauses in common.
            if !seen.insert((case.statement, clause.to_string(), is_sorted)) {
                continue;
            }
            let sampler = BindingSampler::new(statement, &[], &sample.stats, 0);
            let operands = clause.tests().flat_map(|test| test.op.operands());
            let bindings: Vec<_> = operands.flat_map(|operand| operand.unbound()).collect();
            let mut suggested = techniques_for(&clause, &sampler.stated_for(&bindings), survey);
            if is_sorted && !brief.profile().merges_composites {
                suggested = [searched_by_first_gram(&suggested), suggested].concat();
            }

            if let Some(technique) = technique_to_pool(&clause, &suggested)
                && !pooled.contains(&technique)
            {
                pooled.push(technique);
            }
            for technique in suggested {
                add_if_new(&mut recipes, technique, sample);
            }
        }
    }

    for technique in hot_spots::shard_techniques(sample) {
        add_if_new(&mut recipes, technique, sample);
    }

    // A token list of one part would do nothing that the part cannot do alone.
    if pooled.len() > 1 {
        add_if_new(&mut recipes, token_list(pooled), sample);
    }
    recipes
}

/// New techniques that could serve a clause, the usual one first. `stated_values` are those that the
/// workload says its bindings can take.
fn techniques_for(clause: &Filter, stated_values: &[Value], survey: &dyn Survey) -> Vec<Technique> {
    if clause.tests().any(|test| is_on_derived_property(test, survey)) {
        return Vec::new();
    }

    if clause.is_fixed() {
        // A flag serves a clause of literals better than any other technique would.
        return match derive::for_literal(clause, survey) {
            Some(_) => vec![Technique::Flag(Flag::new(clause.clone(), None))],
            None => Vec::new(),
        };
    }

    let mut techniques = derive::for_any_value(clause, stated_values, survey);
    if stated_values.is_empty() {
        // A bitmask list knows only its options, so it needs them to be all that there are.
        techniques.retain(|technique| !matches!(technique, Technique::Bitmask(_)));
    }
    techniques
}

fn is_on_derived_property(test: &Test, survey: &dyn Survey) -> bool {
    survey.stats().properties.get(&test.property).is_some_and(|stats| stats.derived)
}

/// The n-grams among `techniques`, changed to look up just one gram. Without merges, a sorted
/// search by all its grams would need an index for each length of text.
fn searched_by_first_gram(techniques: &[Technique]) -> Vec<Technique> {
    let mut narrowed = Vec::new();
    for technique in techniques {
        if let Technique::Ngrams(ngrams) = technique {
            narrowed.push(Technique::Ngrams(Ngrams { first_only: true, ..ngrams.clone() }));
        }
    }
    narrowed
}

/// What the token list should hold for a clause. An equality with a binding needs only the value.
fn technique_to_pool(clause: &Filter, suggested: &[Technique]) -> Option<Technique> {
    match Ask::of(clause) {
        Some((property, Ask::OneOf(_))) if clause.has_bindings() && property != KEY => {
            Some(derive::copy_of(property))
        }
        _ => suggested.first().cloned(),
    }
}

/// One list with a part for each technique. Each part is labelled after its source property.
fn token_list(techniques: Vec<Technique>) -> Technique {
    let mut parts: Vec<Part> = Vec::new();
    for technique in techniques {
        let source = technique.sources().first().copied().unwrap_or_default();
        let mut label = source.replace(|c: char| !c.is_alphanumeric(), "_");
        if parts.iter().any(|part| part.label == label) {
            // Two parts may have the same source, so the part's position tells their labels apart.
            label += &parts.len().to_string();
        }
        parts.push(Part { label, technique });
    }
    Technique::Tokens(Tokens { parts, pairs: Vec::new() })
}

/// Adds a recipe for the technique under a name of its own, unless it is invalid or known already.
fn add_if_new(recipes: &mut Vec<Recipe>, technique: Technique, sample: &Sample) {
    let is_known = recipes.iter().any(|recipe| recipe.technique == technique);
    if is_known || technique.validate().is_err() {
        return;
    }
    let taken: Vec<_> = recipes.iter().collect();
    let recipe = Recipe::named(&sample.name, technique, &taken, &sample.stats);
    recipes.push(recipe);
}
