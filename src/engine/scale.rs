//! Round ranges for a chart: numbers by steps of 1, 2 and 5, and times by the calendar, in UTC.
//!
//! For values from 13 to 87 in about 8 bars, a step must be at least 9.25. The first round step
//! that large is 10, so the edges are 10, 20 and so on up to 90.

use jiff::civil::DateTime;
use jiff::{Span, Unit};

use crate::model::{Type, Value, time};

const MICROS_PER_SECOND: f64 = 1e6;

/// The units for times, finest first. Each has a length in seconds that is near enough for choosing
/// among them, and the multiples of it that are round.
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
    /// The edges in rising order. A range includes its first edge, and not its second.
    pub edges: Vec<Value>,
    /// For times, the unit that each range is a whole number of.
    pub unit: Option<Unit>,
}

impl Scale {
    /// At most about `bars` ranges that cover `low` to `high`. `None` if no round step fits.
    pub fn covering(low: f64, high: f64, value_type: Type, bars: usize) -> Option<Self> {
        let least_step = (high - low) / bars as f64;
        if value_type == Type::Timestamp {
            return by_calendar(low as i64, high as i64, least_step / MICROS_PER_SECOND);
        }

        let mut step = round_step(least_step)?;
        if value_type == Type::Integer {
            // The edges are integers too, so a range cannot be narrower than 1.
            step = step.max(1.0);
        }
        // The values are too close together, or too far apart, for a double to hold the step.
        if !step.is_normal() {
            return None;
        }

        let first_multiple = (low / step).floor();
        let mut edges = Vec::new();
        // The first edge is rounded down, which can add a range, and there is one more edge than
        // there are ranges. The bound also ends the loop if rounding keeps the edges from rising.
        for offset in 0..=bars + 2 {
            let multiple = first_multiple + offset as f64;
            let previous_edge = (multiple - 1.0) * step;
            if previous_edge > high {
                break;
            }
            edges.push(edge(multiple, step, value_type));
        }
        Some(Self { edges, unit: None })
    }

    /// The number of the range that holds a value. `None` if it is outside, or of another type.
    pub fn place(&self, value: &Value) -> Option<usize> {
        if self.edges.first()?.type_of() != value.type_of() {
            return None;
        }
        let edges_reached = self.edges.partition_point(|edge| edge.index_cmp(value).is_le());
        if edges_reached == self.edges.len() {
            return None;
        }
        // The range starts at the last edge reached. A value below the first edge reaches none.
        edges_reached.checked_sub(1)
    }
}

/// The least of 1, 2 or 5 times a power of ten that is not below `least`.
fn round_step(least: f64) -> Option<f64> {
    let power = 10f64.powf(least.log10().floor());
    [1.0, 2.0, 5.0, 10.0].into_iter().map(|factor| factor * power).find(|step| *step >= least)
}

/// The edge that lies `multiple` steps from zero, as a value of the property's type.
fn edge(multiple: f64, step: f64, value_type: Type) -> Value {
    if value_type != Type::Double {
        return Value::Int((multiple as i64).saturating_mul(step as i64));
    }
    // Going through its digits makes three tenths 0.3, and not 0.30000000000000004.
    let product = multiple * step;
    Value::Double(format!("{product:.12e}").parse().unwrap_or(product))
}

fn by_calendar(low: i64, high: i64, least_seconds: f64) -> Option<Scale> {
    let (unit, count) = calendar_step(least_seconds)?;
    let first = round_down(time::to_civil(low)?, unit, count)?;
    let step = match unit {
        Unit::Year => Span::new().years(count),
        Unit::Month => Span::new().months(count),
        Unit::Day => Span::new().days(count),
        Unit::Hour => Span::new().hours(count),
        Unit::Minute => Span::new().minutes(count),
        _ => Span::new().seconds(count),
    };

    let mut edges = Vec::new();
    for edge in first.series(step).map(time::from_civil) {
        edges.push(Value::Timestamp(edge));
        if edge > high {
            break;
        }
    }
    Some(Scale { edges, unit: Some(unit) })
}

/// The finest round step that is long enough, as a unit and a number of them.
fn calendar_step(least_seconds: f64) -> Option<(Unit, i64)> {
    for (unit, seconds, counts) in CALENDAR {
        // Days and months are far apart, so a chart may have three times its bars to stay with days.
        let least = if unit == Unit::Day { least_seconds / 3.0 } else { least_seconds };
        if let Some(count) = counts.iter().find(|count| seconds * **count as f64 >= least) {
            return Some((unit, *count));
        }
    }
    None
}

/// The start of the step of `count` units that holds `moment`.
fn round_down(moment: DateTime, unit: Unit, count: i64) -> Option<DateTime> {
    let floor = |part: i8| part - part % count as i8;
    let date = moment.date();
    match unit {
        Unit::Year => {
            let year = moment.year() - moment.year() % count as i16;
            // Rounding down can give the year 0, and timestamps start in the year 1.
            DateTime::new(year.max(1), 1, 1, 0, 0, 0, 0).ok()
        }
        Unit::Month => {
            // Months count from 1, so quarters start in months 1, 4, 7 and 10.
            let month = floor(moment.month() - 1) + 1;
            DateTime::new(moment.year(), month, 1, 0, 0, 0, 0).ok()
        }
        Unit::Day => Some(date.at(0, 0, 0, 0)),
        Unit::Hour => Some(date.at(floor(moment.hour()), 0, 0, 0)),
        Unit::Minute => Some(date.at(moment.hour(), floor(moment.minute()), 0, 0)),
        _ => Some(date.at(moment.hour(), moment.minute(), floor(moment.second()), 0)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_go_by_round_steps() {
        let scale = Scale::covering(13.0, 87.0, Type::Integer, 8).unwrap();
        assert_eq!(scale.edges, [10, 20, 30, 40, 50, 60, 70, 80, 90].map(Value::Int));
        let places = [9, 10, 89, 90].map(|value| scale.place(&Value::Int(value)));
        assert_eq!(places, [None, Some(0), Some(7), None]);
        assert_eq!(scale.place(&Value::Double(15.0)), None);

        let tenths = Scale::covering(0.15, 0.35, Type::Double, 3).unwrap();
        assert_eq!(tenths.edges, [0.1, 0.2, 0.3, 0.4].map(Value::Double));
    }

    #[test]
    fn times_go_by_the_calendar() {
        let at = |date: &str| time::parse(date).unwrap();
        let low = at("2018-05-17") as f64;
        let high = at("2018-11-02") as f64;
        let scale = Scale::covering(low, high, Type::Timestamp, 3).unwrap();
        let quarters = ["2018-04-01", "2018-07-01", "2018-10-01", "2019-01-01"];
        assert_eq!(scale.edges, quarters.map(|date| Value::Timestamp(at(date))));
        assert_eq!(scale.unit, Some(Unit::Month));
    }
}
