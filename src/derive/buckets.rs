//! A range of numbers as equalities on the labels of buckets.
//!
//! The edges 1000 and 3000 make the buckets `p<1000`, `1000<=p<3000` and `3000<=p`. `price >= 1000`
//! is exactly the last two. `price >= 2000` is looked up by the same two, but not exactly.
//!
//! Buckets are intervals of Datastore's whole order, so they agree with a range filter even on nulls
//! and on values of another type.

use std::ops::Bound::{self, Excluded, Included, Unbounded};

use serde::{Deserialize, Serialize};

use super::{Derivation, Lookup, Scalar, Term, Terms, each_indexed, wanted_range};
use crate::model::{Entity, Value};
use crate::query::{self, Filter, Interval, Literal, Operand, ValueSet};

const MAX_BUCKETS: usize = 200;

/// A bucket's label, and the values that it holds.
type Bucket = (String, Interval);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "BucketsText", into = "BucketsText")]
pub struct Buckets {
    text: BucketsText,
    buckets: Vec<Bucket>,
}

/// Buckets as a recipe file writes them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct BucketsText {
    source: String,
    /// These cut the order into half-open buckets.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    edges: Vec<Scalar>,
    /// Each of these, such as `3000<=p<=5000`, is one more bucket. They may overlap.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    ranges: Vec<String>,
}

impl From<BucketsText> for Buckets {
    /// A range that cannot be read is left out here, and `validate` reports it.
    fn from(text: BucketsText) -> Self {
        let mut intervals = cut_at(&text.edges);
        intervals.extend(text.ranges.iter().filter_map(|range| parse_range(range)));
        let buckets = intervals.into_iter().map(|interval| (label(&interval), interval)).collect();
        Self { text, buckets }
    }
}

impl From<Buckets> for BucketsText {
    fn from(buckets: Buckets) -> Self {
        buckets.text
    }
}

/// One more interval than there are edges, or none if there is no edge.
fn cut_at(edges: &[Scalar]) -> Vec<Interval> {
    let mut intervals = Vec::new();
    let mut low = Unbounded;
    for edge in edges {
        intervals.push(Interval { low, high: Excluded(edge.to_value()) });
        low = Included(edge.to_value());
    }
    if !edges.is_empty() {
        intervals.push(Interval { low, high: Unbounded });
    }
    intervals
}

/// Spells an interval as `1000<=p<3000`. Entities save this text, so it must never change.
fn label(interval: &Interval) -> String {
    let low = match &interval.low {
        Included(value) => format!("{}<=", Literal(value)),
        Excluded(value) => format!("{}<", Literal(value)),
        Unbounded => String::new(),
    };
    let high = match &interval.high {
        Included(value) => format!("<={}", Literal(value)),
        Excluded(value) => format!("<{}", Literal(value)),
        Unbounded => String::new(),
    };
    format!("{low}p{high}")
}

/// Reads what [`label`] writes, if the bounds are numbers.
fn parse_range(text: &str) -> Option<Interval> {
    // The `p` stands for the property, between the two bounds.
    let (low, high) = text.split_once('p')?;
    Some(Interval { low: parse_low(low.trim())?, high: parse_high(high.trim())? })
}

fn parse_low(text: &str) -> Option<Bound<Value>> {
    if text.is_empty() {
        return Some(Unbounded);
    }
    match text.strip_suffix("<=") {
        Some(number) => parse_number(number).map(Included),
        None => parse_number(text.strip_suffix('<')?).map(Excluded),
    }
}

fn parse_high(text: &str) -> Option<Bound<Value>> {
    if text.is_empty() {
        return Some(Unbounded);
    }
    match text.strip_prefix("<=") {
        Some(number) => parse_number(number).map(Included),
        None => parse_number(text.strip_prefix('<')?).map(Excluded),
    }
}

fn parse_number(text: &str) -> Option<Value> {
    match query::parse_value(text).ok()? {
        Operand::Value(value @ (Value::Int(_) | Value::Double(_))) => Some(value),
        _ => None,
    }
}

impl Buckets {
    pub fn at_edges(source: &str, edges: Vec<Scalar>) -> Self {
        BucketsText { source: source.to_owned(), edges, ranges: Vec::new() }.into()
    }

    pub fn and_ranges(self, ranges: &[Interval]) -> Self {
        BucketsText { ranges: ranges.iter().map(label).collect(), ..self.text }.into()
    }

    pub fn source(&self) -> &str {
        &self.text.source
    }

    /// Whether the edges are left to be proposed from the data.
    pub fn wants_edges(&self) -> bool {
        self.text.edges.is_empty() && self.text.ranges.is_empty()
    }

    /// Each bucket's label and interval.
    pub fn buckets(&self) -> &[Bucket] {
        &self.buckets
    }

    fn has_sound_edges(&self) -> bool {
        let edges = &self.text.edges;
        let rise_in_one_type = edges.windows(2).all(|pair| {
            let lower = pair[0].to_value();
            let higher = pair[1].to_value();
            lower.type_of() == higher.type_of() && lower.index_cmp(&higher).is_lt()
        });
        rise_in_one_type && edges.iter().all(Scalar::is_finite)
    }
}

impl Derivation for Buckets {
    fn describe(&self) -> String {
        format!("buckets of {}", self.text.source)
    }

    fn sources(&self) -> Vec<&str> {
        vec![&self.text.source]
    }

    fn derive(&self, entity: &Entity, emit: &mut dyn FnMut(Term<'_>)) {
        each_indexed(entity, &self.text.source, |value| {
            for (label, interval) in &self.buckets {
                if interval.contains(value) {
                    emit(Term::Text(label));
                }
            }
        });
    }

    fn lookup(&self, clause: &Filter) -> Option<Lookup> {
        let wanted = wanted_range(clause, &self.text.source)?;
        let touched: Vec<&Bucket> =
            self.buckets.iter().filter(|bucket| overlaps(bucket, &wanted)).collect();
        // Ranges without edges may leave gaps, and a wanted value in a gap would be lost.
        if !wanted.is_subset(&union(&touched)) {
            return None;
        }

        let chosen = without_spares(&wanted, touched);
        let narrows_nothing = union(&chosen).complement().is_empty();
        if narrows_nothing || chosen.len() > Lookup::MAX_ALTERNATIVES {
            return None;
        }

        let labels = chosen.iter().map(|(label, _)| Value::text(label)).collect();
        let exact = chosen.iter().all(|bucket| is_inside(bucket, &wanted));
        Some(Lookup { terms: Terms::Any(labels), exact })
    }

    fn is_list(&self) -> bool {
        // Edges alone put a value in exactly one bucket, but ranges may overlap.
        !self.text.ranges.is_empty()
    }

    fn validate(&self) -> Result<(), String> {
        if let Some(bad) = self.text.ranges.iter().find(|range| parse_range(range).is_none()) {
            return Err(format!("{bad:?} is not a range such as \"3000<=p<5000\" or \"p<=10\""));
        }
        if !self.has_sound_edges() {
            return Err("edges must rise, and be all integers or all doubles".to_owned());
        }
        if !(1..=MAX_BUCKETS).contains(&self.buckets.len()) {
            return Err(format!(
                "give 1 to {MAX_BUCKETS} edges or ranges, or a source that holds numbers"
            ));
        }
        Ok(())
    }
}

fn union(buckets: &[&Bucket]) -> ValueSet {
    ValueSet::union(buckets.iter().map(|(_, interval)| interval.clone()))
}

fn overlaps(bucket: &Bucket, values: &ValueSet) -> bool {
    values.without(&union(&[bucket])) != *values
}

fn is_inside(bucket: &Bucket, values: &ValueSet) -> bool {
    union(&[bucket]).is_subset(values)
}

/// Chooses among overlapping buckets. It gives up those that spill over, and then the narrowest, for
/// as long as the rest cover what is wanted.
///
/// For `p >= 10`, among `p<20`, `10<=p<20`, `20<=p` and `10<=p`, the first goes because it spills
/// over. The next two go because the last holds them both, which leaves one equality.
fn without_spares<'a>(wanted: &ValueSet, touched: Vec<&'a Bucket>) -> Vec<&'a Bucket> {
    let mut least_useful_first = touched.clone();
    least_useful_first.sort_by_cached_key(|bucket| {
        let own_values = ValueSet::from(bucket.1.clone());
        let buckets_held = touched.iter().filter(|other| is_inside(other, &own_values)).count();
        // `false` sorts first, so buckets that spill over come before those inside.
        (is_inside(bucket, wanted), buckets_held)
    });

    let mut chosen = touched;
    for spare in least_useful_first {
        let mut others = chosen.clone();
        others.retain(|other| !std::ptr::eq(*other, spare));
        if wanted.is_subset(&union(&others)) {
            chosen = others;
        }
    }
    chosen
}

#[cfg(test)]
mod tests {
    use super::*;

    fn look_up(buckets: &Buckets, condition: &str) -> Option<(String, bool)> {
        let lookup = buckets.lookup(&query::parse_filter(condition).unwrap())?;
        let Terms::Any(labels) = lookup.terms else { panic!("{:?}", lookup.terms) };
        let labels: Vec<_> = labels.iter().filter_map(Value::as_text).collect();
        Some((labels.join(" "), lookup.exact))
    }

    #[test]
    fn a_range_is_exact_only_at_the_edges() {
        let buckets = Buckets::at_edges("n", vec![Scalar::Int(1000), Scalar::Int(3000)]);
        let upper_two = "1000<=p<3000 3000<=p".to_owned();
        assert_eq!(look_up(&buckets, "n >= 1000"), Some((upper_two.clone(), true)));
        assert_eq!(look_up(&buckets, "n >= 2000"), Some((upper_two, false)));
        assert_eq!(look_up(&buckets, "n >= 0"), None);
    }

    #[test]
    fn the_widest_bucket_that_fits_replaces_the_others() {
        let ranges = ["p<20", "10<=p<20", "20<=p", "10<=p"].map(|text| parse_range(text).unwrap());
        let buckets = Buckets::at_edges("n", Vec::new()).and_ranges(&ranges);
        assert_eq!(look_up(&buckets, "n >= 10"), Some(("10<=p".to_owned(), true)));
    }
}
