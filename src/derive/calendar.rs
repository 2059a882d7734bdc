//! A range of time as equalities on the labels of years, months, weeks or days.

use std::ops::Bound::{Excluded, Included, Unbounded};
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Derivation, Lookup, Technique, Term, each_indexed, wanted_range};
use crate::model::{Entity, Value};
use crate::query::calendar::{Calendar, Unit, Zone};
use crate::query::{Filter, Interval};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CalendarBuckets {
    pub source: String,
    pub unit: Unit,
    #[serde(default)]
    pub zone: Zone,
}

impl CalendarBuckets {
    pub(super) fn technique(source: &str, unit: Unit, zone: Zone) -> Technique {
        Technique::Calendar(Self { source: source.to_owned(), unit, zone })
    }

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

    /// Asks for each period that the range touches. That is exact if it covers each of them whole.
    fn lookup(&self, clause: &Filter) -> Option<Lookup> {
        let wanted = wanted_range(clause, &self.source)?;
        let calendar = self.calendar();
        let mut labels = Vec::new();
        let mut exact = true;

        for interval in wanted.intervals() {
            let span = microseconds_in(interval)?;
            let mut at = span.start;
            while at < span.end {
                let period = calendar.period(at)?;
                if !period.contains(&at) || labels.len() >= Lookup::MAX_ALTERNATIVES {
                    return None;
                }
                exact &= period.start == at && period.end <= span.end;
                labels.push(Value::Text(calendar.label(at)?));
                at = period.end;
            }
        }
        // Two neighbouring intervals may touch the same period.
        labels.dedup();
        Lookup::any(labels, exact)
    }

    fn is_list(&self) -> bool {
        false
    }
}

/// Gives `None` unless both ends are times or integers.
fn microseconds_in(interval: &Interval) -> Option<Range<i64>> {
    let start = match &interval.low {
        Included(value) => value.as_int()?,
        Excluded(value) => value.as_int()?.checked_add(1)?,
        Unbounded => return None,
    };
    let end = match &interval.high {
        Included(value) => value.as_int()?.checked_add(1)?,
        Excluded(value) => value.as_int()?,
        Unbounded => return None,
    };
    Some(start..end)
}
