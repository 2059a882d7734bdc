//! Timestamps as text. Conversion goes through civil time, because jiff's own timestamps stop a
//! day short of Datastore's year 9999.

use jiff::SignedDuration;
use jiff::civil::{DateTime, date};
use jiff::fmt::temporal::Pieces;

const EPOCH: DateTime = date(1970, 1, 1).at(0, 0, 0, 0);

/// 0001-01-01 to the last microsecond of 9999.
pub const RANGE: std::ops::RangeInclusive<i64> = -62_135_596_800_000_000..=253_402_300_799_999_999;

/// Reads `civil` as UTC. Finer precision is floored, as Datastore does.
pub fn from_civil(civil: DateTime) -> i64 {
    civil.duration_since(EPOCH).as_nanos().div_euclid(1000) as i64
}

pub fn to_civil(micros: i64) -> Option<DateTime> {
    EPOCH.checked_add(SignedDuration::from_micros(micros)).ok().filter(|_| RANGE.contains(&micros))
}

/// An ISO 8601 date with an optional time and offset. No offset means UTC.
pub fn parse(text: &str) -> Option<i64> {
    // ISO's compact form would make a date of any eight digits.
    if text.as_bytes().get(4) != Some(&b'-') {
        return None;
    }
    if let Some(utc) = text.strip_suffix('Z').filter(|it| it.len() == 19).and_then(in_seconds) {
        return Some(from_civil(utc)).filter(|micros| RANGE.contains(micros));
    }
    let pieces = Pieces::parse(text).ok()?;
    let civil = pieces.date().to_datetime(pieces.time().unwrap_or_default());
    let offset = pieces.to_numeric_offset().map_or(0, |offset| i64::from(offset.seconds()));
    Some(from_civil(civil) - offset * 1_000_000).filter(|micros| RANGE.contains(micros))
}

/// `2018-02-07T09:30:00`, which most files have, several times quicker than the general parser.
fn in_seconds(text: &str) -> Option<DateTime> {
    let &[y0, y1, y2, y3, b'-', o0, o1, b'-', d0, d1, b'T', h0, h1, b':', m0, m1, b':', s0, s1] =
        text.as_bytes()
    else {
        return None;
    };
    let two = |a: u8, b: u8| {
        (a.is_ascii_digit() && b.is_ascii_digit())
            .then(|| ((a - b'0') * 10 + (b - b'0')).cast_signed())
    };
    let year = i16::from(two(y0, y1)?) * 100 + i16::from(two(y2, y3)?);
    DateTime::new(year, two(o0, o1)?, two(d0, d1)?, two(h0, h1)?, two(m0, m1)?, two(s0, s1)?, 0)
        .ok()
}

/// RFC 3339 in UTC, with 0, 3 or 6 fraction digits as in protobuf's JSON.
pub fn format(micros: i64) -> String {
    let Some(civil) = to_civil(micros) else { return micros.to_string() };
    match micros.rem_euclid(1_000_000) {
        0 => format!("{civil:.0}Z"),
        fraction if fraction % 1000 == 0 => format!("{civil:.3}Z"),
        _ => format!("{civil:.6}Z"),
    }
}

pub fn now() -> i64 {
    jiff::Timestamp::now().as_microsecond()
}
