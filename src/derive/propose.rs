//! Choosing recipes: for the clauses of a query, or for a property.

use std::ops::Bound::{Excluded, Included};

use super::text::extension;
use super::{
    Affixes, Bitmask, Buckets, CalendarBuckets, Extension, Flag, Ngrams, Recipe, Reversed, Scalar,
    Sequence, Suffixes, Technique, Words,
};
use crate::model::{KEY, KindStats, Type, Value};
use crate::query::calendar::{Unit, Zone};
use crate::query::pattern::Pattern;
use crate::query::{Cmp, Filter, Interval, Op, Test, ValueSet};

/// What a proposal needs to know of one kind's data.
pub trait Survey {
    fn stats(&self) -> &KindStats;

    /// Every distinct indexed value, unless there are more than `most`.
    fn distinct(&self, property: &str, most: usize) -> Option<Vec<Value>>;

    /// Values that split the property's index into `parts` runs of about equal length.
    fn quantiles(&self, property: &str, parts: usize) -> Vec<Value>;
}

/// Recipes that turn each of `clauses` into equality filters, named so as to clash with nothing.
pub fn propose(
    kind: &str,
    clauses: &[Filter],
    existing: &[&Recipe],
    survey: &dyn Survey,
) -> Vec<Recipe> {
    let mut recipes: Vec<Recipe> = Vec::new();
    for technique in clauses.iter().filter_map(|clause| for_clause(clause, survey)) {
        let known = || existing.iter().copied().chain(&recipes);
        if technique.validate().is_ok()
            && known().all(|recipe| recipe.as_of(None).technique != technique)
        {
            let recipe =
                Recipe::named(kind, technique, &known().collect::<Vec<_>>(), survey.stats());
            recipes.push(recipe);
        }
    }
    recipes
}

fn for_clause(clause: &Filter, survey: &dyn Survey) -> Option<Technique> {
    if clause.has_bindings() {
        return super::for_any_value(clause, &[], survey).into_iter().next();
    }
    for_literal(clause, survey)
}

pub fn for_literal(clause: &Filter, survey: &dyn Survey) -> Option<Technique> {
    let flag = || Technique::Flag(Flag::new(clause.clone(), None));
    let stored = |test: &Test| {
        test.property == KEY
            || survey.stats().properties.get(&test.property).is_none_or(|p| !p.derived)
    };
    if !clause.tests().all(stored) {
        return None;
    }
    let Some(Test { property, op, .. }) = clause.as_test() else {
        return Some(for_values(clause, survey).unwrap_or_else(flag));
    };
    let source = property.clone();
    Some(match op {
        Op::Compare(Cmp::Eq, _) | Op::HasAncestor(_) if !op.moves_with_clock() => return None,
        Op::Like { .. } => for_pattern(source, &Pattern::of(op)?).unwrap_or_else(flag),
        Op::Match(_) => Technique::Words(Words { source }),
        Op::Within(calendar, _) => Technique::Calendar(CalendarBuckets {
            source,
            unit: calendar.unit,
            zone: calendar.zone.clone(),
        }),
        _ => for_values(clause, survey).unwrap_or_else(flag),
    })
}

fn for_pattern(source: String, pattern: &Pattern) -> Option<Technique> {
    let fold = pattern.fold;
    let affixes = |source| Affixes { source, max: Affixes::usual_max(), fold };
    pattern.texts().next()?;
    Some(match (pattern.prefix(), pattern.suffix()) {
        (Some(_), _) => Technique::Prefixes(affixes(source)),
        (_, Some(suffix))
            if extension(suffix).is_some_and(|after| after.len() + 1 == suffix.len()) =>
        {
            Technique::Extension(Extension { source, fold })
        }
        (_, Some(_)) => Technique::Suffixes(Suffixes(affixes(source))),
        _ => Technique::Ngrams(Ngrams::of(source, Ngrams::bigrams(), fold)),
    })
}

/// A recipe that also serves other choices of values: a bitmask list or buckets.
fn for_values(clause: &Filter, survey: &dyn Survey) -> Option<Technique> {
    let (source, set) = ValueSet::of(clause)?;
    if let Some(points) = set.points() {
        return bitmask(source, survey, &points).filter(|_| points.len() > 1);
    }
    let [Interval { low: Included(low), high: Excluded(high) }] = set.intervals() else {
        return None;
    };
    if !matches!((low, high), (Value::Int(_), Value::Int(_)) | (Value::Double(_), Value::Double(_)))
    {
        return None;
    }
    let outside = Buckets::edges_from(source, survey).into_iter().map(|edge| edge.to_value());
    let outside = outside.filter(|edge| edge.type_of() == low.type_of() && !set.contains(edge));
    let edges = scalars(outside.chain([low.clone(), high.clone()]).collect())?;
    Some(Technique::Buckets(Buckets::at_edges(source, edges)))
}

pub(super) fn bitmask(source: &str, survey: &dyn Survey, also: &[&Value]) -> Option<Technique> {
    let mut values = survey.distinct(source, Bitmask::COMFORTABLE_OPTIONS)?;
    values.retain(|value| *value != Value::Null);
    values.extend(also.iter().copied().cloned());
    let options = scalars(values)
        .filter(|options| (2..=Bitmask::COMFORTABLE_OPTIONS).contains(&options.len()))?;
    Some(Technique::Bitmask(Bitmask { source: source.to_owned(), options }))
}

pub(super) fn scalars(mut values: Vec<Value>) -> Option<Vec<Scalar>> {
    values.sort_by(Value::index_cmp);
    values.dedup_by(|a, b| a.index_eq(b));
    values.iter().map(Scalar::of).collect()
}

impl Buckets {
    /// The property's octiles, rounded to two significant digits.
    pub fn edges_from(source: &str, survey: &dyn Survey) -> Vec<Scalar> {
        let rounded = |x: f64| format!("{x:.1e}").parse().unwrap_or(x);
        let main_type = survey.stats().main_type(source);
        let edges =
            survey.quantiles(source, 8).into_iter().filter_map(|value| match (value, main_type?) {
                (Value::Int(n), Type::Integer)
                    if n.unsigned_abs() < 10_000 && n.unsigned_abs() % 100 != 0 =>
                {
                    Some(Value::Int(n - n % 10 * i64::from(n.unsigned_abs() > 100)))
                }
                (Value::Int(n), Type::Integer) => Some(Value::Int(rounded(n as f64) as i64)),
                (Value::Double(x), Type::Double) if x.is_finite() => {
                    Some(Value::Double(rounded(x)))
                }
                _ => None,
            });
        scalars(edges.collect()).unwrap_or_default()
    }
}

/// Every technique that suits a property's type, with usual settings.
pub fn techniques_for(property: &str, survey: &dyn Survey) -> Vec<Technique> {
    let source = || property.to_owned();
    let affixes = || Affixes { source: source(), max: Affixes::usual_max(), fold: false };
    let ngrams = |n, fold| Technique::Ngrams(Ngrams::of(source(), n, fold));
    let calendar = |unit| {
        Technique::Calendar(CalendarBuckets { source: source(), unit, zone: Zone::default() })
    };
    let mut techniques = match survey.stats().main_type(property) {
        Some(Type::String) => vec![
            ngrams(2, false),
            ngrams(2, true),
            ngrams(3, false),
            Technique::Words(Words { source: source() }),
            Technique::Prefixes(affixes()),
            Technique::Suffixes(Suffixes(affixes())),
            Technique::Reversed(Reversed { source: source(), fold: false }),
            Technique::Extension(Extension { source: source(), fold: false }),
        ],
        Some(Type::Timestamp) => Unit::ALL.map(calendar).into(),
        _ => vec![Technique::Buckets(Buckets::at_edges(
            property,
            Buckets::edges_from(property, survey),
        ))],
    };
    techniques.extend(bitmask(property, survey, &[]));
    techniques.push(Technique::Flag(Flag::new(Filter::test(property, Op::Missing), None)));
    techniques.push(Technique::Sequence(Sequence { by: Some(source()) }));
    techniques.retain(|technique| technique.validate().is_ok());
    techniques
}

impl Recipe {
    /// With a name that says what it holds and that no property or other recipe has.
    pub fn named(kind: &str, technique: Technique, others: &[&Self], stats: &KindStats) -> Self {
        let folded =
            |fold: bool, what: &str| format!("{}{what}", if fold { "folded_" } else { "" });
        let source =
            technique.sources().first().map(|source| format!("{source}_")).unwrap_or_default();
        let stem = match &technique {
            Technique::Flag(flag) => flag_name(flag.when()),
            Technique::Bitmask(_) => source + "masks",
            Technique::Buckets(_) if technique.is_list() => source + "ranges",
            Technique::Buckets(_) => source + "bucket",
            Technique::Calendar(it) => source + &it.unit.keyword().to_lowercase(),
            Technique::Ngrams(it @ Ngrams { n: 2, .. }) => source + &folded(it.fold, "grams"),
            Technique::Ngrams(it) => source + &folded(it.fold, &format!("{}grams", it.n)),
            Technique::Words(_) => source + "words",
            Technique::Prefixes(it) => source + &folded(it.fold, "prefixes"),
            Technique::Suffixes(it) => source + &folded(it.0.fold, "suffixes"),
            Technique::Reversed(it) => source + &folded(it.fold, "reversed"),
            Technique::Extension(it) => source + &folded(it.fold, "extension"),
            Technique::Value(_) => source + "copy",
            Technique::Tokens(_) => "tokens".to_owned(),
            Technique::Sequence(_) => "seq".to_owned(),
        };
        let words = stem.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        let stem: String = words.collect::<Vec<_>>().join("_").chars().take(40).collect();
        let free = |name: &String| {
            !stats.properties.contains_key(name) && others.iter().all(|r| r.name != *name)
        };
        let name = [stem.clone()]
            .into_iter()
            .chain((2..).map(|n| format!("{stem}_{n}")))
            .find(free)
            .unwrap_or(stem);
        Self { kind: kind.to_owned(), name, technique }
    }
}

/// `depth < 70.0` becomes `depth lt 70`.
fn flag_name(when: &Filter) -> String {
    let spelt = [
        ("!=", "not"),
        ("<=", "le"),
        (">=", "ge"),
        ("<", "lt"),
        (">", "gt"),
        ("=", "is"),
        ("ARRAY", ""),
        ("DATETIME", ""),
        ("T00:00:00Z", ""),
        ("INTERVAL", ""),
        (".0 ", " "),
    ];
    spelt.iter().fold(format!("{when} "), |text, (from, to)| text.replace(from, to)).to_lowercase()
}
