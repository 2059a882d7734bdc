//! The recipes worth considering for one kind.

use super::Brief;
use super::cases::Case;
use super::clause::techniques;
use super::sample::Sample;
use crate::advise::BindingSampler;
use crate::derive::{self, Ask, Ngrams, Part, Recipe, Survey, Technique, Tokens};
use crate::model::KEY;

/// Those that it has, those that its clauses suggest, and the usual ones pooled in a token list.
pub fn recipes(
    brief: &Brief,
    cases: &[&Case],
    sample: &Sample,
    survey: &dyn Survey,
) -> Vec<Recipe> {
    let (mut all, mut pooled) = (sample.recipes.clone(), Vec::new());
    for case in cases {
        let drawer =
            BindingSampler::new(&brief.workload.statements[case.statement], &[], &sample.stats, 0);
        for clause in case.shape.filter.clauses() {
            let names: Vec<_> = clause
                .tests()
                .flat_map(|it| it.op.operands())
                .flat_map(|it| it.unbound())
                .collect();
            let mut suggested = techniques(&clause, &drawer.stated_for(&names), survey);
            if !brief.profile().merges_composites && !case.shape.effective_order().is_empty() {
                suggested.splice(..0, searched_by_first_gram(&suggested));
            }
            let usual = match Ask::of(&clause) {
                Some((property, Ask::OneOf(_))) if clause.has_bindings() && property != KEY => {
                    Some(derive::copy_of(property))
                }
                _ => suggested.first().cloned(),
            };
            pooled.extend(usual.filter(|technique| !pooled.contains(technique)));
            suggested.into_iter().for_each(|technique| add(&mut all, technique, sample));
        }
    }
    if pooled.len() > 1 {
        let mut parts: Vec<Part> = Vec::new();
        for technique in pooled {
            let source = technique
                .sources()
                .first()
                .copied()
                .unwrap_or_default()
                .replace(|c: char| !c.is_alphanumeric(), "_");
            let is_taken = parts.iter().any(|part| part.label == source);
            parts.push(Part {
                label: if is_taken { format!("{source}{}", parts.len()) } else { source },
                technique,
            });
        }
        add(&mut all, Technique::Tokens(Tokens { parts, pairs: Vec::new() }), sample);
    }
    all
}

/// Without merges, a sorted search by all its grams would need an index for each length of text.
fn searched_by_first_gram(techniques: &[Technique]) -> Vec<Technique> {
    let narrowed = |technique: &Technique| match technique {
        Technique::Ngrams(it) => Some(Technique::Ngrams(Ngrams { first_only: true, ..it.clone() })),
        _ => None,
    };
    techniques.iter().filter_map(narrowed).collect()
}

fn add(all: &mut Vec<Recipe>, technique: Technique, sample: &Sample) {
    if technique.validate().is_ok() && all.iter().all(|known| known.technique != technique) {
        all.push(Recipe::named(&sample.name, technique, &Vec::from_iter(&*all), &sample.stats));
    }
}
