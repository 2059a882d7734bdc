//! Years, months, weeks and days in a time zone.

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
    /// ISO 8601: from Monday, and in the year that holds its Thursday.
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
        let unknown = |_| format!("unknown time zone {name:?}; use a name such as Asia/Tokyo");
        TimeZone::get(&name).map(Self).map_err(unknown)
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
    fn first_day(&self, micros: i64) -> Option<Date> {
        let day = self.zone.0.to_datetime(Timestamp::from_microsecond(micros).ok()?).date();
        match self.unit {
            Unit::Year => Some(day.first_of_year()),
            Unit::Month => Some(day.first_of_month()),
            Unit::Week => day.checked_sub(day.weekday().to_monday_zero_offset().days()).ok(),
            Unit::SundayWeek => day.checked_sub(day.weekday().to_sunday_zero_offset().days()).ok(),
            Unit::Day => Some(day),
        }
        .filter(|first| first.year() > 0)
    }

    fn midnight(&self, day: Date) -> Option<i64> {
        Some(self.zone.0.to_timestamp(day.at(0, 0, 0, 0)).ok()?.as_microsecond())
    }

    /// The period that holds a moment. `None` at the very ends of the calendar.
    pub fn period(&self, micros: i64) -> Option<Range<i64>> {
        let first = self.first_day(micros)?;
        let length = match self.unit {
            Unit::Year => 1.year(),
            Unit::Month => 1.month(),
            Unit::Week | Unit::SundayWeek => 1.week(),
            Unit::Day => 1.day(),
        };
        Some(self.midnight(first)?..self.midnight(first.checked_add(length).ok()?)?)
    }

    /// `2018`, `2018-02`, `2018-W05`, or the first day of a day or a Sunday week.
    pub fn label(&self, micros: i64) -> Option<String> {
        let first = self.first_day(micros)?;
        Some(match self.unit {
            Unit::Year => format!("{:04}", first.year()),
            Unit::Month => format!("{:04}-{:02}", first.year(), first.month()),
            Unit::Week => {
                let week = first.iso_week_date();
                format!("{:04}-W{:02}", week.year(), week.week())
            }
            Unit::SundayWeek | Unit::Day => first.to_string(),
        })
    }

    /// The start of the period with this label, or of a whole date.
    pub fn start_of(&self, label: &str) -> Option<i64> {
        let day = match (self.unit, label.split_once("-W")) {
            (Unit::Week, Some((year, week))) => {
                ISOWeekDate::new(year.parse().ok()?, week.parse().ok()?, Weekday::Monday)
                    .ok()?
                    .date()
            }
            (Unit::Year, _) if label.len() <= 4 => Date::new(label.parse().ok()?, 1, 1).ok()?,
            (Unit::Month, _) if label.len() == 7 => format!("{label}-01").parse().ok()?,
            _ if label.len() == 10 => time::to_civil(time::parse(label)?)?.date(),
            _ => return None,
        };
        Some(self.period(self.midnight(day)?)?.start)
    }
}
