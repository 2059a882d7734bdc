//! Timestamps as text. Conversion goes through civil time, because jiff's own timestamps stop a
//! day short of Datastore's year 9999.

use jiff::SignedDuration;
use jiff::civil::{DateTime, date};
use jiff::fmt::temporal::Pieces;

const EPOCH: DateTime = date(1970, 1, 1).at(0, 0, 0, 0);

/// Datastore's times, in microseconds: from 0001-01-01 to the last microsecond of 9999.
pub const RANGE: std::ops::RangeInclusive<i64> = -62_135_596_800_000_000..=253_402_300_799_999_999;

/// Reads `civil` as UTC. Finer precision is floored, as Datastore does.
pub fn from_civil(civil: DateTime) -> i64 {
    civil.duration_since(EPOCH).as_nanos().div_euclid(1000) as i64
}

/// Gives `None` for a time outside [`RANGE`].
pub fn to_civil(micros: i64) -> Option<DateTime> {
    let since_epoch = SignedDuration::from_micros(within_range(micros)?);
    EPOCH.checked_add(since_epoch).ok()
}

fn within_range(micros: i64) -> Option<i64> {
    if RANGE.contains(&micros) { Some(micros) } else { None }
}

/// Reads an ISO 8601 date with an optional time and offset. No offset means UTC.
pub fn parse(text: &str) -> Option<i64> {
    // ISO's compact form would make a date of any eight digits.
    if text.as_bytes().get(4) != Some(&b'-') {
        return None;
    }
    if let Some(utc) = parse_whole_seconds_in_utc(text) {
        return within_range(from_civil(utc));
    }

    let pieces = Pieces::parse(text).ok()?;
    let civil = pieces.date().to_datetime(pieces.time().unwrap_or_default());
    let offset_seconds = pieces.to_numeric_offset().map_or(0, |offset| offset.seconds());
    within_range(from_civil(civil) - i64::from(offset_seconds) * 1_000_000)
}

/// Reads `2018-02-07T09:30:00Z`, which most files have, several times quicker than jiff's parser.
fn parse_whole_seconds_in_utc(text: &str) -> Option<DateTime> {
    let &[y0, y1, y2, y3, b'-', o0, o1, b'-', d0, d1, b'T', h0, h1, b':', m0, m1, b':', s0, s1] =
        text.strip_suffix('Z')?.as_bytes()
    else {
        return None;
    };
    let year = i16::from(two_digits(y0, y1)?) * 100 + i16::from(two_digits(y2, y3)?);
    let month = two_digits(o0, o1)?;
    let day = two_digits(d0, d1)?;
    let hour = two_digits(h0, h1)?;
    let minute = two_digits(m0, m1)?;
    let second = two_digits(s0, s1)?;
    DateTime::new(year, month, day, hour, minute, second, 0).ok()
}

fn two_digits(tens: u8, units: u8) -> Option<i8> {
    if !tens.is_ascii_digit() || !units.is_ascii_digit() {
        return None;
    }
    Some(((tens - b'0') * 10 + (units - b'0')).cast_signed())
}

/// Writes RFC 3339 in UTC, with 0, 3 or 6 fraction digits as in protobuf's JSON.
pub fn format(micros: i64) -> String {
    let Some(civil) = to_civil(micros) else { return micros.to_string() };
    match micros.rem_euclid(1_000_000) {
        0 => format!("{civil:.0}Z"),
        fraction if fraction % 1000 == 0 => format!("{civil:.3}Z"),
        _ => format!("{civil:.6}Z"),
    }
}

/// The current time, in microseconds since 1970.
pub fn now() -> i64 {
    jiff::Timestamp::now().as_microsecond()
}
