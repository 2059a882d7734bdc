//! Dates and times as spreadsheets, mail and logs write them. Without an offset, a time is in UTC.

use jiff::civil::{Date, Time};
use jiff::fmt::rfc2822::DateTimeParser;

use crate::model::time;

const SPELT_DATES: [&str; 13] = [
    "%d %b %Y",
    "%d %B %Y",
    "%b %d, %Y",
    "%B %d, %Y",
    "%b %d %Y",
    "%B %d %Y",
    "%d-%b-%Y",
    "%d-%b-%y",
    "%d/%b/%Y",
    "%a, %d %b %Y",
    "%a %b %d %Y",
    "%A, %B %d, %Y",
    "%Y年%m月%d日",
];
const TIMES_OF_DAY: [&str; 4] = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p"];
/// As in POSIX, a two-digit year below this is in the 2000s.
const CENTURY_PIVOT: i16 = 69;

/// How to read a date such as `01/02/2024`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

/// Reads a timestamp, in microseconds since 1970.
pub fn read(text: &str, order: DateOrder) -> Option<i64> {
    if !(6..=48).contains(&text.len()) {
        return None;
    }
    let text = text.strip_suffix(" UTC").unwrap_or(text);
    if let Some(micros) = time::parse(text) {
        return Some(micros);
    }
    if let Ok(moment) = DateTimeParser::new().parse_timestamp(text) {
        return Some(moment.as_microsecond());
    }

    let (text, offset_micros) = split_offset(text).unwrap_or((text, 0));
    let (date, rest) = split_date(text, order)?;
    let micros = time::from_civil(date.to_datetime(time_of_day(rest)?)) - offset_micros;
    if time::RANGE.contains(&micros) { Some(micros) } else { None }
}

/// Reads a spreadsheet's count of days since 30 December 1899, to the nearest second. Only five
/// digits are taken, which span 1927 to 2173 and cannot be a year.
pub fn from_serial(days: f64) -> Option<i64> {
    const DAYS_BEFORE_1970: f64 = 25_569.0;
    const SECONDS_A_DAY: f64 = 86_400.0;
    if !(10_000.0..100_000.0).contains(&days) {
        return None;
    }
    let seconds = ((days - DAYS_BEFORE_1970) * SECONDS_A_DAY).round() as i64;
    Some(seconds * 1_000_000)
}

/// Rewrites `31.01.24` as `31/01/24`. The former is read as a date only when a flag says so.
pub fn with_slashes(text: &str) -> String {
    text.replacen(['.', '-'], "/", 2)
}

/// Whether the text is such as `31.01.24`, or any other date with two digits in each of its first
/// two parts.
pub fn looks_like_a_date(text: &str) -> bool {
    // The shortest is `31.01.24`, whose two separators are at offsets 2 and 5.
    if text.len() < 8 || text.get(2..3) != text.get(5..6) {
        return false;
    }
    let text = with_slashes(text);
    read(&text, DateOrder::DayFirst).is_some() || read(&text, DateOrder::MonthFirst).is_some()
}

/// Takes a last word such as `+0900` or `GMT-05:00` off a time, and gives it in microseconds.
fn split_offset(text: &str) -> Option<(&str, i64)> {
    let (before, zone) = text.rsplit_once(' ')?;
    if !before.contains(':') {
        return None;
    }
    let zone = zone.trim_start_matches("GMT").trim_start_matches("UTC").replace(':', "");
    if zone.is_empty() {
        return Some((before, 0));
    }
    let offset = jiff::fmt::strtime::parse("%z", zone).ok()?.offset()?;
    Some((before, i64::from(offset.seconds()) * 1_000_000))
}

/// The fewest leading words that make a date, and the text after them.
fn split_date(text: &str, order: DateOrder) -> Option<(Date, &str)> {
    let word_ends = text.match_indices(' ').map(|(offset, _)| offset).chain([text.len()]);
    for end in word_ends {
        let words = text[..end].trim_end_matches(',');
        if let Some(date) = numeric_date(words, order).or_else(|| spelt_date(words)) {
            return Some((date, text[end..].trim()));
        }
    }
    None
}

fn time_of_day(text: &str) -> Option<Time> {
    if text.is_empty() {
        return Some(Time::midnight());
    }
    TIMES_OF_DAY.iter().find_map(|format| Time::strptime(format, text).ok())
}

fn spelt_date(text: &str) -> Option<Date> {
    let mut readings = SPELT_DATES.iter().filter_map(|format| Date::strptime(format, text).ok());
    // `%Y` also takes a two-digit year, which a later format reads better.
    readings.find(|date| date.year() >= 100)
}

fn numeric_date(text: &str, order: DateOrder) -> Option<Date> {
    let separator = text.chars().find(|c| !c.is_ascii_digit())?;
    if !matches!(separator, '/' | '.' | '-') {
        return None;
    }
    let parts: Vec<_> = text.split(separator).collect();
    let [first, second, third] = parts[..] else {
        return None;
    };
    let (year, month, day) = match order {
        // A date that starts with its year goes on with the month, whatever the order.
        _ if first.len() == 4 => (first, second, third),
        DateOrder::DayFirst => (third, second, first),
        DateOrder::MonthFirst => (third, first, second),
    };

    let year = match (year.len(), year.parse::<i16>().ok()?) {
        (4, year @ 1..) => year,
        // With dots or hyphens, a two-digit year is as likely a version or a part number.
        (2, _) if separator != '/' => return None,
        (2, year @ 0..CENTURY_PIVOT) => 2000 + year,
        (2, year @ CENTURY_PIVOT..) => 1900 + year,
        _ => return None,
    };
    Date::new(year, month.parse().ok()?, day.parse().ok()?).ok()
}
