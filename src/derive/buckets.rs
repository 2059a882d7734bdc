//! Ranges saved as labels: numeric buckets and calendar periods.

use std::ops::Bound::{self, Excluded, Included, Unbounded};

use serde::{Deserialize, Serialize};

use super::{Derivation, Lookup, Scalar, Term, Terms, each_indexed, wanted_values};
use crate::model::{Entity, Value};
use crate::query::calendar::{Calendar, Unit, Zone};
use crate::query::{self, Filter, Interval, Literal, Operand, ValueSet};

/// More would never fit in one IN or one set of subqueries.
const MAX_LOOKED_UP: usize = 30;

/// Buckets are intervals of Datastore's whole order, so they agree with a range filter even on
/// nulls and on values of another type.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "BucketsText", into = "BucketsText")]
pub struct Buckets {
    text: BucketsText,
    buckets: Vec<(String, Interval)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct BucketsText {
    source: String,
    /// Cuts the order into half-open buckets.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    edges: Vec<Scalar>,
    /// Such as `3000<=p<=5000`; they may overlap.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    ranges: Vec<String>,
}

impl From<BucketsText> for Buckets {
    fn from(text: BucketsText) -> Self {
        let edges = || text.edges.iter().map(Scalar::to_value);
        let lows = [Unbounded].into_iter().chain(edges().map(Included));
        let highs = edges().map(Excluded).chain(edges().take(1).map(|_| Unbounded));
        let cut = lows.zip(highs).map(|(low, high)| Interval { low, high });
        let intervals = cut.chain(text.ranges.iter().filter_map(|range| parse_range(range)));
        Self { buckets: intervals.map(|interval| (label(&interval), interval)).collect(), text }
    }
}

impl From<Buckets> for BucketsText {
    fn from(buckets: Buckets) -> Self {
        buckets.text
    }
}

fn label(interval: &Interval) -> String {
    let side = |bound: &Bound<Value>| match bound {
        Unbounded => (String::new(), ""),
        Included(value) => (Literal(value).to_string(), "<="),
        Excluded(value) => (Literal(value).to_string(), "<"),
    };
    let ((low, from), (high, to)) = (side(&interval.low), side(&interval.high));
    format!("{low}{from}p{to}{high}")
}

fn parse_range(text: &str) -> Option<Interval> {
    let number = |text: &str| match query::parse_value(text).ok()? {
        Operand::Value(value @ (Value::Int(_) | Value::Double(_))) => Some(value),
        _ => None,
    };
    let (low, high) = text.split_once('p')?;
    let (low, high) = (low.trim(), high.trim());
    let side = |text: &str, inclusive: Option<&str>, exclusive: Option<&str>| match inclusive {
        _ if text.is_empty() => Some(Unbounded),
        Some(rest) => number(rest).map(Included),
        None => number(exclusive?).map(Excluded),
    };
    Some(Interval {
        low: side(low, low.strip_suffix("<="), low.strip_suffix('<'))?,
        high: side(high, high.strip_prefix("<="), high.strip_prefix('<'))?,
    })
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

    /// Each with its label.
    pub fn buckets(&self) -> &[(String, Interval)] {
        &self.buckets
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
            let holding = self.buckets.iter().filter(|(_, interval)| interval.contains(value));
            holding.for_each(|(label, _)| emit(Term::Text(label)));
        });
    }

    fn lookup(&self, clause: &Filter) -> Option<Lookup> {
        let wanted =
            wanted_values(clause, &self.text.source).filter(|set| set.points().is_none())?;
        let union = |buckets: &[&(String, Interval)]| {
            ValueSet::union(buckets.iter().map(|(_, it)| it.clone()))
        };
        let inside = |bucket: &&(String, Interval)| union(&[bucket]).is_subset(&wanted);
        let mut chosen: Vec<_> =
            self.buckets.iter().filter(|b| wanted.without(&union(&[b])) != wanted).collect();
        if !wanted.is_subset(&union(&chosen)) {
            return None;
        }
        // Overlapping buckets leave a choice: give up those that spill over first, then the narrowest.
        let mut spare = chosen.clone();
        let holds = |outer: &Interval| {
            chosen.iter().filter(|b| union(&[b]).is_subset(&outer.clone().into())).count()
        };
        spare.sort_by_cached_key(|bucket| (inside(bucket), holds(&bucket.1)));
        for bucket in spare {
            let others: Vec<_> =
                chosen.iter().copied().filter(|other| !std::ptr::eq(*other, bucket)).collect();
            if wanted.is_subset(&union(&others)) {
                chosen = others;
            }
        }
        if union(&chosen).complement().is_empty() || chosen.len() > MAX_LOOKED_UP {
            return None;
        }
        let labels = chosen.iter().map(|(label, _)| Value::text(label)).collect();
        Some(Lookup { terms: Terms::Any(labels), exact: chosen.iter().all(inside) })
    }

    fn is_list(&self) -> bool {
        !self.text.ranges.is_empty()
    }

    fn validate(&self) -> Result<(), String> {
        let BucketsText { edges, ranges, .. } = &self.text;
        if let Some(bad) = ranges.iter().find(|range| parse_range(range).is_none()) {
            return Err(format!("{bad:?} is not a range such as \"3000<=p<5000\" or \"p<=10\""));
        }
        let rising = edges.is_sorted_by(|a, b| a.to_value().index_cmp(&b.to_value()).is_lt());
        let one_type = edges
            .windows(2)
            .all(|pair| pair[0].to_value().type_of() == pair[1].to_value().type_of());
        if !(rising && one_type && edges.iter().all(Scalar::is_finite)) {
            return Err("edges must rise, and be all integers or all doubles".to_owned());
        }
        if self.buckets.is_empty() || self.buckets.len() > 200 {
            return Err("give 1 to 200 edges or ranges, or a source that holds numbers".to_owned());
        }
        Ok(())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CalendarBuckets {
    pub source: String,
    pub unit: Unit,
    #[serde(default)]
    pub zone: Zone,
}

impl CalendarBuckets {
    fn calendar(&self) -> Calendar {
        Calendar { unit: self.unit, zone: self.zone.clone() }
    }
}

impl Derivation for CalendarBuckets {
    fn describe(&self) -> String {
        format!("{} of {} in {}", self.unit.keyword().to_lowercase(), self.source, self.zone.name())
    }

    fn sources(&self) -> Vec<&str> {
        vec![&self.source]
    }

    fn derive(&self, entity: &Entity, emit: &mut dyn FnMut(Term<'_>)) {
        let calendar = self.calendar();
        each_indexed(entity, &self.source, |value| {
            if let Some(label) = value.as_int().and_then(|micros| calendar.label(micros)) {
                emit(Term::Text(&label));
            }
        });
    }

    fn lookup(&self, clause: &Filter) -> Option<Lookup> {
        let wanted = wanted_values(clause, &self.source).filter(|set| set.points().is_none())?;
        let calendar = self.calendar();
        let (mut labels, mut exact) = (Vec::new(), true);
        for Interval { low, high } in wanted.intervals() {
            let moment = |bound: &Bound<Value>, past: bool| match bound {
                Included(value) => value.as_int()?.checked_add(past.into()),
                Excluded(value) => value.as_int()?.checked_add((!past).into()),
                Unbounded => None,
            };
            let (mut at, end) = (moment(low, false)?, moment(high, true)?);
            while at < end {
                let period = calendar
                    .period(at)
                    .filter(|p| p.contains(&at) && labels.len() < MAX_LOOKED_UP)?;
                exact &= period.start == at && period.end <= end;
                labels.push(Value::Text(calendar.label(at)?));
                at = period.end;
            }
        }
        labels.dedup();
        if labels.is_empty() { None } else { Some(Lookup { terms: Terms::Any(labels), exact }) }
    }

    fn is_list(&self) -> bool {
        false
    }
}
