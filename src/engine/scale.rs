//! Round ranges for a chart: numbers by steps of 1, 2 and 5, and times by the calendar, in UTC.

use jiff::civil::DateTime;
use jiff::{Span, Unit};

use crate::model::{Type, Value, time};

/// Each with a length in seconds that is near enough for choosing among them.
const CALENDAR: [(Unit, f64, &[i64]); 6] = [
    (Unit::Second, 1.0, &[1, 10]),
    (Unit::Minute, 60.0, &[1, 10]),
    (Unit::Hour, 3600.0, &[1, 6]),
    (Unit::Day, 86_400.0, &[1]),
    (Unit::Month, 2_629_800.0, &[1, 3]),
    (Unit::Year, 31_557_600.0, &[1, 5, 10, 25, 100, 1000]),
];

#[derive(Clone, Debug, PartialEq)]
pub struct Scale {
    /// Rising. Each range includes its first edge, and not its second.
    pub edges: Vec<Value>,
    /// For times: what a range is a whole number of.
    pub unit: Option<Unit>,
}

impl Scale {
    /// At most about `bars` ranges that cover `low` to `high`. `None` if there are no such.
    pub fn covering(low: f64, high: f64, of: Type, bars: usize) -> Option<Self> {
        let least_step = (high - low) / bars as f64;
        if of == Type::Timestamp {
            return by_calendar(low as i64, high as i64, least_step / 1e6);
        }
        let power = 10f64.powf(least_step.log10().floor());
        let step = [1.0, 2.0, 5.0, 10.0]
            .map(|n| n * power)
            .into_iter()
            .find(|step| *step >= least_step)?;
        let step = Some(if of == Type::Integer { step.max(1.0) } else { step })
            .filter(|it| it.is_normal())?;
        let edge = |n: f64| match of {
            // Through its digits, so that three tenths is 0.3.
            Type::Double => Value::Double(format!("{:.12e}", n * step).parse().unwrap_or(n * step)),
            _ => Value::Int((n as i64).saturating_mul(step as i64)),
        };
        let first = (low / step).floor();
        let steps =
            (0..=bars + 2).map(|n| first + n as f64).take_while(|n| (n - 1.0) * step <= high);
        Some(Self { edges: steps.map(edge).collect(), unit: None })
    }

    /// The range that holds a value of its type.
    pub fn place(&self, value: &Value) -> Option<usize> {
        let above = self.edges.partition_point(|edge| edge.index_cmp(value).is_le());
        let is_alike = self.edges.first()?.type_of() == value.type_of();
        (is_alike && (1..self.edges.len()).contains(&above)).then(|| above - 1)
    }
}

fn by_calendar(low: i64, high: i64, least_seconds: f64) -> Option<Scale> {
    let mut steps = CALENDAR.iter().flat_map(|(unit, seconds, counts)| {
        counts.iter().map(move |n| (*unit, *n, seconds * *n as f64))
    });
    // Days and months are far apart, so a chart may have up to three times its bars to stay with the finer.
    let (unit, count, _) = steps.find(|(unit, _, seconds)| {
        *seconds >= least_seconds / if *unit == Unit::Day { 3.0 } else { 1.0 }
    })?;
    let (start, span) = (time::to_civil(low)?, Span::new());
    let floor = |part: i8, from: i64| (i64::from(part) - (i64::from(part) - from) % count) as i8;
    let (year, month, day) = (start.year(), start.month(), start.day());
    let (first, span) = match unit {
        Unit::Year => (
            DateTime::new((year - year % count as i16).max(1), 1, 1, 0, 0, 0, 0),
            span.years(count),
        ),
        Unit::Month => (DateTime::new(year, floor(month, 1), 1, 0, 0, 0, 0), span.months(count)),
        Unit::Day => (DateTime::new(year, month, day, 0, 0, 0, 0), span.days(count)),
        Unit::Hour => {
            (DateTime::new(year, month, day, floor(start.hour(), 0), 0, 0, 0), span.hours(count))
        }
        Unit::Minute => (
            DateTime::new(year, month, day, start.hour(), floor(start.minute(), 0), 0, 0),
            span.minutes(count),
        ),
        _ => (
            DateTime::new(
                year,
                month,
                day,
                start.hour(),
                start.minute(),
                floor(start.second(), 0),
                0,
            ),
            span.seconds(count),
        ),
    };
    let mut edges = Vec::new();
    for edge in first.ok()?.series(span).map(time::from_civil) {
        edges.push(Value::Timestamp(edge));
        if edge > high {
            break;
        }
    }
    Some(Scale { edges, unit: Some(unit) })
}
