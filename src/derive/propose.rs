//! Choosing recipes: for the clauses of a query, or for a property.
//!
//! A recipe that serves other values too is preferred, and a flag is the last resort, since it
//! serves only its own condition.

use std::ops::Bound::{Excluded, Included};

use super::text::is_just_an_extension;
use super::{
    Affixes, Bitmask, Buckets, CalendarBuckets, Cells, Extension, Flag, Ngrams, Recipe, Reversed,
    Scalar, Sequence, Suffixes, Technique, Words, for_any_value,
};
use crate::model::{KEY, KindStats, Type, Value};
use crate::query::calendar::{Unit, Zone};
use crate::query::pattern::Pattern;
use crate::query::{Cmp, Filter, Interval, Op, Test, ValueSet};

/// How many buckets of about equal size a property is cut into.
const PROPOSED_BUCKETS: usize = 8;

/// What a proposal needs to know of one kind's data.
pub trait Survey {
    fn stats(&self) -> &KindStats;

    /// Every distinct indexed value, unless there are more than `most`.
    fn distinct(&self, property: &str, most: usize) -> Option<Vec<Value>>;

    /// Values that split the property's index into `parts` runs of about equal length.
    fn quantiles(&self, property: &str, parts: usize) -> Vec<Value>;
}

/// New recipes that turn each of `clauses` into equality filters, named so as to clash with nothing.
pub fn propose(
    kind: &str,
    clauses: &[Filter],
    existing: &[&Recipe],
    survey: &dyn Survey,
) -> Vec<Recipe> {
    let mut proposed: Vec<Recipe> = Vec::new();
    for clause in clauses {
        let Some(technique) = for_clause(clause, survey) else { continue };
        let known: Vec<&Recipe> = existing.iter().copied().chain(&proposed).collect();
        let is_known = known.iter().any(|recipe| recipe.as_of(None).technique == technique);
        if !is_known && technique.validate().is_ok() {
            let recipe = Recipe::named(kind, technique, &known, survey.stats());
            proposed.push(recipe);
        }
    }
    proposed
}

fn for_clause(clause: &Filter, survey: &dyn Survey) -> Option<Technique> {
    if clause.has_bindings() {
        return for_any_value(clause, &[], survey).into_iter().next();
    }
    for_literal(clause, survey)
}

/// The usual technique for a clause with no binding. A clause gets none if it is an equality or an
/// ancestor already, or if it tests a derived property.
pub fn for_literal(clause: &Filter, survey: &dyn Survey) -> Option<Technique> {
    if clause.tests().any(|test| is_derived(&test.property, survey.stats())) {
        return None;
    }

    let general = match clause.as_test() {
        None => for_values(clause, survey),
        Some(Test { property: source, op, .. }) => match op {
            // These need no recipe. An equality that uses NOW() goes on to the last arm instead.
            Op::Compare(Cmp::Eq, _) | Op::HasAncestor(_) if !op.moves_with_clock() => return None,
            Op::Like { .. } => for_pattern(source, &Pattern::of(op)?),
            Op::Match(_) => Some(Technique::Words(Words { source: source.clone() })),
            Op::Near { .. } | Op::InBox { .. } => {
                Some(Cells::technique(source, Cells::usual_max_cells()))
            }
            Op::InPeriod(calendar, _) => {
                Some(CalendarBuckets::technique(source, calendar.unit, calendar.zone.clone()))
            }
            _ => for_values(clause, survey),
        },
    };
    Some(general.unwrap_or_else(|| Technique::Flag(Flag::new(clause.clone(), None))))
}

fn is_derived(property: &str, stats: &KindStats) -> bool {
    property != KEY && stats.properties.get(property).is_some_and(|own| own.derived)
}

/// Gives `None` for a pattern that is all wildcards.
fn for_pattern(source: &str, pattern: &Pattern) -> Option<Technique> {
    pattern.texts().next()?;
    let fold = pattern.fold;
    let technique = match (pattern.prefix(), pattern.suffix()) {
        (Some(_), _) => Technique::Prefixes(Affixes::usual(source, fold)),
        (None, Some(suffix)) if is_just_an_extension(suffix) => {
            Technique::Extension(Extension { source: source.to_owned(), fold })
        }
        (None, Some(_)) => Technique::Suffixes(Suffixes(Affixes::usual(source, fold))),
        (None, None) => Technique::Ngrams(Ngrams::of(source, Ngrams::bigrams(), fold)),
    };
    Some(technique)
}

/// A bitmask list for several values, or buckets for a half-open range of numbers.
fn for_values(clause: &Filter, survey: &dyn Survey) -> Option<Technique> {
    let (source, wanted) = ValueSet::of(clause)?;
    match wanted.points() {
        Some(points) if points.len() > 1 => bitmask_from_data(source, survey, &points),
        Some(_) => None,
        None => buckets_around(source, &wanted, survey),
    }
}

/// The wanted range becomes one bucket, and the data's own edges cut up what lies outside it.
fn buckets_around(source: &str, wanted: &ValueSet, survey: &dyn Survey) -> Option<Technique> {
    let [Interval { low: Included(low), high: Excluded(high) }] = wanted.intervals() else {
        return None;
    };
    let number_type = low.type_of();
    if !matches!(number_type, Type::Integer | Type::Double) || high.type_of() != number_type {
        return None;
    }

    let mut edges: Vec<Value> =
        Buckets::edges_from(source, survey).iter().map(Scalar::to_value).collect();
    edges.retain(|edge| edge.type_of() == number_type && !wanted.contains(edge));
    edges.extend([low.clone(), high.clone()]);
    Some(Technique::Buckets(Buckets::at_edges(source, sorted_scalars(edges)?)))
}

/// The options are the property's values and those in `also`, if they are few enough.
pub(super) fn bitmask_from_data(
    source: &str,
    survey: &dyn Survey,
    also: &[&Value],
) -> Option<Technique> {
    let mut values = survey.distinct(source, Bitmask::COMFORTABLE_OPTIONS)?;
    values.retain(|value| *value != Value::Null);
    values.extend(also.iter().copied().cloned());
    Bitmask::proposed(source, sorted_scalars(values)?)
}

/// The values in index order, each once. Gives `None` if a recipe file cannot spell one of them.
pub(super) fn sorted_scalars(mut values: Vec<Value>) -> Option<Vec<Scalar>> {
    values.sort_by(Value::index_cmp);
    values.dedup_by(|a, b| a.index_eq(b));
    values.iter().map(Scalar::of).collect()
}

impl Buckets {
    /// Round numbers near the property's octiles. There are none unless it mostly holds numbers.
    pub fn edges_from(source: &str, survey: &dyn Survey) -> Vec<Scalar> {
        let main_type = survey.stats().main_type(source);
        let mut edges = Vec::new();
        for octile in survey.quantiles(source, PROPOSED_BUCKETS) {
            match (octile, main_type) {
                (Value::Int(number), Some(Type::Integer)) => {
                    edges.push(Value::Int(round_integer(number)));
                }
                (Value::Double(number), Some(Type::Double)) if number.is_finite() => {
                    edges.push(Value::Double(to_two_digits(number)));
                }
                _ => {}
            }
        }
        sorted_scalars(edges).unwrap_or_default()
    }
}

/// An integer below 10,000 may be a year, so it loses at most its last digit: 1987 becomes 1980.
fn round_integer(number: i64) -> i64 {
    let size = number.unsigned_abs();
    if size >= 10_000 || size.is_multiple_of(100) {
        to_two_digits(number as f64) as i64
    } else if size > 100 {
        number - number % 10
    } else {
        number
    }
}

/// Rounds to two significant digits, by way of text so that the result prints as it was meant.
fn to_two_digits(number: f64) -> f64 {
    format!("{number:.1e}").parse().unwrap_or(number)
}

/// Every technique that suits a property's type, with usual settings.
pub fn techniques_for(property: &str, survey: &dyn Survey) -> Vec<Technique> {
    let mut techniques = match survey.stats().main_type(property) {
        Some(Type::String) => text_techniques(property),
        Some(Type::Point) => vec![Cells::technique(property, Cells::usual_max_cells())],
        Some(Type::Timestamp) => {
            Unit::ALL.map(|unit| CalendarBuckets::technique(property, unit, Zone::default())).into()
        }
        _ => {
            let edges = Buckets::edges_from(property, survey);
            vec![Technique::Buckets(Buckets::at_edges(property, edges))]
        }
    };

    techniques.extend(bitmask_from_data(property, survey, &[]));
    techniques.push(Technique::Flag(Flag::new(Filter::test(property, Op::Missing), None)));
    techniques.push(Technique::Sequence(Sequence { by: Some(property.to_owned()) }));
    techniques.retain(|technique| technique.validate().is_ok());
    techniques
}

fn text_techniques(source: &str) -> Vec<Technique> {
    let bigrams = Ngrams::of(source, 2, false);
    let affixes = Affixes::usual(source, false);
    vec![
        Technique::Ngrams(bigrams.clone()),
        Technique::Ngrams(Ngrams { fold: true, ..bigrams.clone() }),
        Technique::Ngrams(Ngrams { n: 3, ..bigrams }),
        Technique::Words(Words { source: source.to_owned() }),
        Technique::Prefixes(affixes.clone()),
        Technique::Suffixes(Suffixes(affixes)),
        Technique::Reversed(Reversed { source: source.to_owned(), fold: false }),
        Technique::Extension(Extension { source: source.to_owned(), fold: false }),
    ]
}
