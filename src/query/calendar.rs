//! Years, months, weeks and days in a time zone.
//!
//! A period runs from one local midnight up to another, so its length varies with the clocks.
//! Moments are microseconds since the Unix epoch.

use std::ops::Range;

use jiff::civil::{Date, ISOWeekDate, Weekday};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};

use crate::model::time;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    Year,
    Month,
    /// As ISO 8601 has it: a week starts on Monday, and is in the year that holds its Thursday.
    Week,
    SundayWeek,
    Day,
}

impl Unit {
    pub const ALL: [Self; 5] = [Self::Year, Self::Month, Self::Week, Self::SundayWeek, Self::Day];

    pub fn keyword(self) -> &'static str {
        match self {
            Self::Year => "YEAR",
            Self::Month => "MONTH",
            Self::Week => "WEEK",
            Self::SundayWeek => "SUNDAY_WEEK",
            Self::Day => "DAY",
        }
    }
}

/// An IANA time zone that is known to exist.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Zone(TimeZone);

impl Default for Zone {
    fn default() -> Self {
        Self(TimeZone::UTC)
    }
}

impl TryFrom<String> for Zone {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        match TimeZone::get(&name) {
            Ok(zone) => Ok(Self(zone)),
            Err(_) => Err(format!("unknown time zone {name:?}; use a name such as Asia/Tokyo")),
        }
    }
}

impl From<Zone> for String {
    fn from(zone: Zone) -> Self {
        zone.name().to_owned()
    }
}

impl Zone {
    pub fn name(&self) -> &str {
        self.0.iana_name().unwrap_or("UTC")
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Calendar {
    pub unit: Unit,
    pub zone: Zone,
}

impl Calendar {
    /// The first day of the period that holds a moment. `None` if that is before the year 1.
    fn first_day(&self, micros: i64) -> Option<Date> {
        let moment = Timestamp::from_microsecond(micros).ok()?;
        let day = self.zone.0.to_datetime(moment).date();
        let first = match self.unit {
            Unit::Year => day.first_of_year(),
            Unit::Month => day.first_of_month(),
            Unit::Week => day.checked_sub(day.weekday().to_monday_zero_offset().days()).ok()?,
            Unit::SundayWeek => {
                day.checked_sub(day.weekday().to_sunday_zero_offset().days()).ok()?
            }
            Unit::Day => day,
        };
        if first.year() > 0 { Some(first) } else { None }
    }

    fn midnight(&self, day: Date) -> Option<i64> {
        let moment = self.zone.0.to_timestamp(day.at(0, 0, 0, 0)).ok()?;
        Some(moment.as_microsecond())
    }

    /// The period that holds a moment. `None` at the very ends of the calendar.
    pub fn period(&self, micros: i64) -> Option<Range<i64>> {
        let first_day = self.first_day(micros)?;
        let length = match self.unit {
            Unit::Year => 1.year(),
            Unit::Month => 1.month(),
            Unit::Week | Unit::SundayWeek => 1.week(),
            Unit::Day => 1.day(),
        };
        let next_first_day = first_day.checked_add(length).ok()?;
        Some(self.midnight(first_day)?..self.midnight(next_first_day)?)
    }

    /// Names the period that holds a moment: `2018`, `2018-02` or `2018-W05`. A day or a Sunday
    /// week is named by its first date.
    pub fn label(&self, micros: i64) -> Option<String> {
        let first = self.first_day(micros)?;
        let label = match self.unit {
            Unit::Year => format!("{:04}", first.year()),
            Unit::Month => format!("{:04}-{:02}", first.year(), first.month()),
            Unit::Week => {
                let week = first.iso_week_date();
                format!("{:04}-W{:02}", week.year(), week.week())
            }
            Unit::SundayWeek | Unit::Day => first.to_string(),
        };
        Some(label)
    }

    /// The start of the period with this label, or of the one that holds a date such as `2018-02-14`.
    pub fn start_of(&self, label: &str) -> Option<i64> {
        let midnight = self.midnight(self.day_in(label)?)?;
        Some(self.period(midnight)?.start)
    }

    /// Some day of the period that a label or a date names.
    fn day_in(&self, label: &str) -> Option<Date> {
        match self.unit {
            Unit::Week if let Some((year, week)) = label.split_once("-W") => {
                let monday =
                    ISOWeekDate::new(year.parse().ok()?, week.parse().ok()?, Weekday::Monday);
                Some(monday.ok()?.date())
            }
            Unit::Year if label.len() <= "2018".len() => Date::new(label.parse().ok()?, 1, 1).ok(),
            Unit::Month if label.len() == "2018-02".len() => format!("{label}-01").parse().ok(),
            _ if label.len() == "2018-02-14".len() => {
                Some(time::to_civil(time::parse(label)?)?.date())
            }
            _ => None,
        }
    }
}
