//! Recipes for a clause with bindings. They must serve every value, so none is a flag.

use super::propose::{bitmask, scalars};
use super::{
    Affixes, Bitmask, Buckets, CalendarBuckets, Exact, Ngrams, Scalar, Suffixes, Survey, Technique,
    Words,
};
use crate::model::{Type, Value};
use crate::query::calendar::{Unit, Zone};
use crate::query::{Cmp, Filter, Interval, Op, Operand, Query, Role, Test, ValueSet};

/// Past this many stated values, a bucket for each pair of them is too many.
const MAX_PAIRED_EDGES: usize = 12;
const GRAM_SIZES: [usize; 4] = [2, 3, 4, 5];

/// What a clause asks of its one property, in the ways that a recipe can look up.
#[derive(Clone, Copy)]
pub enum Ask<'a> {
    /// `=` has one operand, and IN a list.
    OneOf(&'a Operand),
    /// Each end with whether it is included.
    Range([Option<(&'a Operand, bool)>; 2]),
    Like {
        pattern: &'a Operand,
        fold: bool,
    },
    Words(&'a Operand),
    Period(&'a Op),
}

impl<'a> Ask<'a> {
    pub fn of(clause: &'a Filter) -> Option<(&'a str, Self)> {
        let tests: Vec<&Test> =
            clause.conjuncts().iter().map(Filter::as_test).collect::<Option<_>>()?;
        let property = tests.first()?.property.as_str();
        let mut ends = [None, None];
        for Test { op, .. } in &tests {
            let (at, end) = match op {
                Op::Compare(cmp @ (Cmp::Gt | Cmp::Ge), low) => (0, (low, *cmp == Cmp::Ge)),
                Op::Compare(cmp @ (Cmp::Lt | Cmp::Le), high) => (1, (high, *cmp == Cmp::Le)),
                _ if tests.len() > 1 => return None,
                Op::Between(low, high) => {
                    return Some((property, Self::Range([Some((low, true)), Some((high, true))])));
                }
                Op::Compare(Cmp::Eq, values) | Op::In(values) => {
                    return Some((property, Self::OneOf(values)));
                }
                Op::Like { pattern, escape: None, fold } => {
                    return Some((property, Self::Like { pattern, fold: *fold }));
                }
                Op::Match(phrase) => return Some((property, Self::Words(phrase))),
                Op::Within(..) => return Some((property, Self::Period(op))),
                _ => return None,
            };
            if ends[at].replace(end).is_some() {
                return None;
            }
        }
        Some((property, Self::Range(ends)))
    }

    /// Whether the technique's lookups take this, for whatever value.
    pub fn suits(self, technique: &Technique) -> bool {
        match (self, technique) {
            (_, Technique::Tokens(tokens)) => {
                tokens.parts.iter().any(|part| self.suits(&part.technique))
            }
            (Self::Range([Some((_, true)), Some((_, false))]), Technique::Calendar(_)) => true,
            (Self::Period(Op::Within(asked, _)), Technique::Calendar(it)) => {
                (asked.unit, &asked.zone) == (it.unit, &it.zone)
            }
            (Self::OneOf(_), Technique::Bitmask(_) | Technique::Value(_)) => true,
            (Self::Range(_), Technique::Buckets(_)) | (Self::Words(_), Technique::Words(_)) => true,
            (Self::Like { fold, .. }, Technique::Ngrams(it)) => fold == it.fold,
            (
                Self::Like { fold, .. },
                Technique::Prefixes(it) | Technique::Suffixes(Suffixes(it)),
            ) => fold == it.fold,
            _ => false,
        }
    }
}

/// The usual choice first. `stated` holds the values that the bindings can take, if they are known.
pub fn for_any_value(clause: &Filter, stated: &[Value], survey: &dyn Survey) -> Vec<Technique> {
    let Some((property, ask)) = Ask::of(clause) else { return Vec::new() };
    let source = || property.to_owned();
    let calendar =
        |unit, zone| Technique::Calendar(CalendarBuckets { source: source(), unit, zone });
    let mut techniques = match ask {
        Ask::OneOf(Operand::Binding(_) | Operand::List(_))
            if matches!(clause.as_test(), Some(Test { op: Op::In(_), .. })) =>
        {
            let options = scalars(stated.to_vec())
                .filter(|it| (2..=Bitmask::COMFORTABLE_OPTIONS).contains(&it.len()));
            match options {
                Some(options) => vec![Technique::Bitmask(Bitmask { source: source(), options })],
                None => Vec::from_iter(bitmask(property, survey, &[])),
            }
        }
        Ask::OneOf(_) => Vec::new(),
        Ask::Range(_) if survey.stats().main_type(property) == Some(Type::Timestamp) => {
            [Unit::Month, Unit::Day, Unit::Week, Unit::Year]
                .map(|unit| calendar(unit, Zone::default()))
                .into()
        }
        Ask::Range(ends) => {
            buckets(property, ends.map(|end| end.map(|(_, included)| included)), stated, survey)
        }
        Ask::Like { fold, .. } => {
            let affixes = || Affixes { source: source(), max: Affixes::usual_max(), fold };
            let parameters = Query { filter: clause.clone(), ..Query::default() }.parameters();
            match parameters.first().map(|parameter| parameter.role) {
                Some(Role::Start) => vec![Technique::Prefixes(affixes())],
                Some(Role::End) => vec![Technique::Suffixes(Suffixes(affixes()))],
                _ => GRAM_SIZES.map(|n| Technique::Ngrams(Ngrams::of(source(), n, fold))).into(),
            }
        }
        Ask::Words(_) => vec![Technique::Words(Words { source: source() })],
        Ask::Period(Op::Within(it, _)) => vec![calendar(it.unit, it.zone.clone())],
        Ask::Period(_) => Vec::new(),
    };
    techniques.retain(|technique| ask.suits(technique) && technique.validate().is_ok());
    techniques
}

/// How a plain field joins a token list.
pub fn copy_of(property: &str) -> Technique {
    Technique::Value(Exact { source: property.to_owned() })
}

/// Cut at the edges; and the same with a bucket for each range that the clause can make of them.
fn buckets(
    source: &str,
    ends: [Option<bool>; 2],
    stated: &[Value],
    survey: &dyn Survey,
) -> Vec<Technique> {
    let is_number = |value: &Value| matches!(value, Value::Int(_) | Value::Double(_));
    let edges: Vec<Scalar> = match scalars(stated.to_vec()) {
        Some(edges) if !edges.is_empty() && stated.iter().all(is_number) => edges,
        _ => Buckets::edges_from(source, survey),
    };
    let cut = Buckets::at_edges(source, edges.clone());
    let sides = |end: Option<bool>, open: Cmp, closed: Cmp| match end {
        Some(included) => edges
            .iter()
            .map(|it| Filter::compare(source, if included { closed } else { open }, it.to_value()))
            .collect(),
        None => vec![Filter::default()],
    };
    let (lows, highs): (Vec<_>, Vec<_>) =
        (sides(ends[0], Cmp::Gt, Cmp::Ge), sides(ends[1], Cmp::Lt, Cmp::Le));
    let mut ranges: Vec<Interval> = Vec::new();
    for low in lows.iter().filter(|_| edges.len() <= MAX_PAIRED_EDGES || ends.contains(&None)) {
        for high in &highs {
            let clause = Filter::all([low.clone(), high.clone()]);
            let wanted =
                ValueSet::of(&clause).map(|(_, set)| set.intervals().to_vec()).unwrap_or_default();
            ranges.extend(wanted.into_iter().filter(|it| {
                it.as_point().is_none() && cut.buckets().iter().all(|(_, own)| own != it)
            }));
        }
    }
    let mut all = vec![Technique::Buckets(cut.clone())];
    if !ranges.is_empty() {
        all.push(Technique::Buckets(cut.and_ranges(&ranges)));
    }
    all
}
