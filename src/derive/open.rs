//! Recipes for a clause with bindings. They must serve every value, so none is a flag.

use super::propose::{bitmask_from_data, sorted_scalars};
use super::{
    Affixes, Bitmask, Buckets, CalendarBuckets, Cells, Exact, Ngrams, Scalar, Suffixes, Survey,
    Technique, Words,
};
use crate::model::{Type, Value};
use crate::query::calendar::{Unit, Zone};
use crate::query::{Cmp, Filter, Interval, Op, Operand, Query, Role, Test, ValueSet};

/// Past this many stated values, a bucket for each pair of them is too many.
const MAX_PAIRED_EDGES: usize = 12;
/// Ten cells leave room for an IN of three values beside them, within Datastore's 30 branches.
const CELL_COUNTS: [usize; 2] = [30, 10];
const GRAM_SIZES: [usize; 4] = [2, 3, 4, 5];

/// What a clause asks of its one property, in the ways that a recipe can look up.
#[derive(Clone, Copy)]
pub enum Ask<'a> {
    /// The one operand of `=`, or the list of IN.
    OneOf(&'a Operand),
    Range {
        low: Option<RangeEnd<'a>>,
        high: Option<RangeEnd<'a>>,
    },
    Like {
        pattern: &'a Operand,
        fold: bool,
    },
    /// The phrase of MATCH.
    Words(&'a Operand),
    /// A test such as `IN MONTH(…)`.
    Period(&'a Op),
    /// Either form of WITHIN.
    Area(&'a Op),
}

#[derive(Clone, Copy)]
pub struct RangeEnd<'a> {
    pub operand: &'a Operand,
    pub is_included: bool,
}

impl<'a> Ask<'a> {
    /// The clause's property and what it asks, if it is one test or the two ends of a range.
    pub fn of(clause: &'a Filter) -> Option<(&'a str, Self)> {
        let tests: Vec<&Test> =
            clause.conjuncts().iter().map(Filter::as_test).collect::<Option<_>>()?;
        let ask = match tests[..] {
            [only] => Self::of_op(&only.op)?,
            [first, second] => Self::of_op(&first.op)?.joined(Self::of_op(&second.op)?)?,
            _ => return None,
        };
        Some((&tests[0].property, ask))
    }

    fn of_op(op: &'a Op) -> Option<Self> {
        let end = |operand, is_included| Some(RangeEnd { operand, is_included });
        let ask = match op {
            Op::Compare(Cmp::Gt, low) => Self::Range { low: end(low, false), high: None },
            Op::Compare(Cmp::Ge, low) => Self::Range { low: end(low, true), high: None },
            Op::Compare(Cmp::Lt, high) => Self::Range { low: None, high: end(high, false) },
            Op::Compare(Cmp::Le, high) => Self::Range { low: None, high: end(high, true) },
            Op::Between(low, high) => Self::Range { low: end(low, true), high: end(high, true) },
            Op::Compare(Cmp::Eq, values) | Op::In(values) => Self::OneOf(values),
            Op::Like { pattern, escape: None, fold } => Self::Like { pattern, fold: *fold },
            Op::Match(phrase) => Self::Words(phrase),
            Op::InPeriod(..) => Self::Period(op),
            Op::Near { .. } | Op::InBox { .. } => Self::Area(op),
            _ => return None,
        };
        Some(ask)
    }

    /// One range, if one of the two has just its low end and the other just its high end.
    fn joined(self, other: Self) -> Option<Self> {
        match (self, other) {
            (Self::Range { low, high: None }, Self::Range { low: None, high })
            | (Self::Range { low: None, high }, Self::Range { low, high: None }) => {
                Some(Self::Range { low, high })
            }
            _ => None,
        }
    }

    /// Whether the technique's lookups take this, for whatever value.
    pub fn suits(self, technique: &Technique) -> bool {
        match (self, technique) {
            (_, Technique::Tokens(tokens)) => {
                tokens.parts.iter().any(|part| self.suits(&part.technique))
            }
            (Self::OneOf(_), Technique::Bitmask(_) | Technique::Value(_)) => true,
            (Self::Range { .. }, Technique::Buckets(_)) => true,
            // Periods are half-open, so only such a range can be whole periods.
            (Self::Range { low: Some(low), high: Some(high) }, Technique::Calendar(_)) => {
                low.is_included && !high.is_included
            }
            (Self::Period(Op::InPeriod(asked, _)), Technique::Calendar(saved)) => {
                asked.unit == saved.unit && asked.zone == saved.zone
            }
            (Self::Words(_), Technique::Words(_)) | (Self::Area(_), Technique::Cells(_)) => true,
            (Self::Like { fold, .. }, Technique::Ngrams(ngrams)) => fold == ngrams.fold,
            (
                Self::Like { fold, .. },
                Technique::Prefixes(affixes) | Technique::Suffixes(Suffixes(affixes)),
            ) => fold == affixes.fold,
            _ => false,
        }
    }
}

/// The techniques that could serve the clause, the usual choice first. `stated` holds the values
/// that its bindings can take, and is empty if they are not known.
pub fn for_any_value(clause: &Filter, stated: &[Value], survey: &dyn Survey) -> Vec<Technique> {
    let Some((source, ask)) = Ask::of(clause) else { return Vec::new() };
    let is_in = matches!(clause.as_test(), Some(Test { op: Op::In(_), .. }));
    let holds_times = survey.stats().main_type(source) == Some(Type::Timestamp);

    let mut techniques = match ask {
        Ask::OneOf(Operand::Binding(_) | Operand::List(_)) if is_in => {
            Vec::from_iter(bitmask(source, stated, survey))
        }
        // An equality needs no recipe.
        Ask::OneOf(_) => Vec::new(),
        Ask::Range { .. } if holds_times => [Unit::Month, Unit::Day, Unit::Week, Unit::Year]
            .map(|unit| CalendarBuckets::technique(source, unit, Zone::default()))
            .into(),
        Ask::Range { low, high } => buckets(source, low, high, stated, survey),
        Ask::Like { fold, .. } => for_pattern(clause, source, fold),
        Ask::Words(_) => vec![Technique::Words(Words { source: source.to_owned() })],
        Ask::Period(Op::InPeriod(calendar, _)) => {
            vec![CalendarBuckets::technique(source, calendar.unit, calendar.zone.clone())]
        }
        Ask::Period(_) => Vec::new(),
        Ask::Area(_) => CELL_COUNTS.map(|count| Cells::technique(source, count)).into(),
    };
    techniques.retain(|technique| ask.suits(technique) && technique.validate().is_ok());
    techniques
}

/// How a plain field joins a token list.
pub fn copy_of(property: &str) -> Technique {
    Technique::Value(Exact { source: property.to_owned() })
}

/// Where values are stated, the options are those or nothing. A design's recipes are written into
/// files that people commit, so stored values must not take their place.
fn bitmask(source: &str, stated: &[Value], survey: &dyn Survey) -> Option<Technique> {
    if stated.is_empty() {
        return bitmask_from_data(source, survey, &[]);
    }
    Bitmask::proposed(source, sorted_scalars(stated.to_vec())?)
}

/// Prefixes if the binding is the start of the text, suffixes if it is the end, and otherwise
/// n-grams of each size.
fn for_pattern(clause: &Filter, source: &str, fold: bool) -> Vec<Technique> {
    let parameters = Query { filter: clause.clone(), ..Query::default() }.parameters();
    match parameters.first().map(|parameter| parameter.role) {
        Some(Role::Start) => vec![Technique::Prefixes(Affixes::usual(source, fold))],
        Some(Role::End) => vec![Technique::Suffixes(Suffixes(Affixes::usual(source, fold)))],
        _ => GRAM_SIZES.map(|n| Technique::Ngrams(Ngrams::of(source, n, fold))).into(),
    }
}

/// Buckets cut at the edges; and the same with one more bucket for each range that the clause can
/// make of those edges, so that any such search is one equality.
fn buckets(
    source: &str,
    low: Option<RangeEnd<'_>>,
    high: Option<RangeEnd<'_>>,
    stated: &[Value],
    survey: &dyn Survey,
) -> Vec<Technique> {
    let are_numbers = stated.iter().all(|value| matches!(value, Value::Int(_) | Value::Double(_)));
    let edges = match sorted_scalars(stated.to_vec()) {
        Some(edges) if are_numbers && !edges.is_empty() => edges,
        _ => Buckets::edges_from(source, survey),
    };
    let cut = Buckets::at_edges(source, edges.clone());
    let mut techniques = vec![Technique::Buckets(cut.clone())];

    let has_both_ends = low.is_some() && high.is_some();
    if has_both_ends && edges.len() > MAX_PAIRED_EDGES {
        return techniques;
    }

    let above = low.map(|end| if end.is_included { Cmp::Ge } else { Cmp::Gt });
    let below = high.map(|end| if end.is_included { Cmp::Le } else { Cmp::Lt });
    let mut ranges = ranges_between(source, &edges, above, below);
    ranges.retain(|range| {
        let is_a_bucket = cut.buckets().iter().any(|(_, bucket)| bucket == range);
        range.as_point().is_none() && !is_a_bucket
    });
    if !ranges.is_empty() {
        techniques.push(Technique::Buckets(cut.and_ranges(&ranges)));
    }
    techniques
}

/// Every range that the two comparisons make when each is given one of the edges.
fn ranges_between(
    source: &str,
    edges: &[Scalar],
    above: Option<Cmp>,
    below: Option<Cmp>,
) -> Vec<Interval> {
    let highs = comparisons(source, below, edges);
    let mut ranges = Vec::new();
    for low in comparisons(source, above, edges) {
        for high in &highs {
            if let Some((_, wanted)) = ValueSet::of(&Filter::all([low.clone(), high.clone()])) {
                ranges.extend_from_slice(wanted.intervals());
            }
        }
    }
    ranges
}

/// A comparison with each edge. An open end has just the filter that lets everything through.
fn comparisons(source: &str, cmp: Option<Cmp>, edges: &[Scalar]) -> Vec<Filter> {
    match cmp {
        Some(cmp) => {
            edges.iter().map(|edge| Filter::compare(source, cmp, edge.to_value())).collect()
        }
        None => vec![Filter::default()],
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::KindStats;
    use crate::query::parse_filter;

    /// A property that holds two texts.
    struct TwoValues(KindStats);

    impl Survey for TwoValues {
        fn stats(&self) -> &KindStats {
            &self.0
        }

        fn distinct(&self, _: &str, _: usize) -> Option<Vec<Value>> {
            Some(vec![Value::text("stored"), Value::text("stored too")])
        }

        fn quantiles(&self, _: &str, _: usize) -> Vec<Value> {
            Vec::new()
        }
    }

    #[test]
    fn stored_values_never_replace_stated_ones_as_options() {
        let clause = parse_filter("size IN @sizes").unwrap();
        let survey = TwoValues(KindStats::default());
        let for_so_many = |count| {
            let stated: Vec<Value> = (0..count).map(Value::Int).collect();
            for_any_value(&clause, &stated, &survey)
        };

        let stated_pair = Bitmask::proposed("size", vec![Scalar::Int(0), Scalar::Int(1)]);
        assert_eq!(for_so_many(2), [stated_pair.unwrap()]);
        assert_eq!(for_so_many(1), []);
        assert_eq!(for_so_many(9), []);
    }
}
