//! One type for a column, from all its values. Where two readings fit and disagree, it is an error
//! that names the flag which settles it.

use jiff::civil::{Date, Time};
use unicode_normalization::UnicodeNormalization;

use crate::model::{Type, Value, time};
use crate::query::{self, Operand};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

/// A way to read text as something else.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interpretation {
    Boolean,
    /// With this decimal mark; the other mark or a space may group thousands.
    Number(char),
    Date(DateOrder),
}

use Interpretation::{Boolean, Date as Dated, Number};

const INTERPRETATIONS: [Interpretation; 5] =
    [Boolean, Number('.'), Number(','), Dated(DateOrder::DayFirst), Dated(DateOrder::MonthFirst)];

/// What spreadsheets and data frames write for "no value". They are text in a column of text.
const PLACEHOLDERS: [&str; 14] = [
    "NA", "N/A", "n/a", "null", "NULL", "None", "NaN", "nan", "-", "#N/A", "#DIV/0!", "#VALUE!",
    "#REF!", "#NUM!",
];

/// How many of a column's first values are looked at for signs of numbers in disguise.
const GLANCE: u64 = 100;

pub fn is_placeholder(text: &str) -> bool {
    text.len() <= 7
        && !text.starts_with(|c: char| c.is_ascii_digit())
        && PLACEHOLDERS.contains(&text)
}

pub fn is_number_or_date(text: &str) -> bool {
    INTERPRETATIONS[1..].iter().any(|reading| reading.read(text.trim()).is_some())
}

impl Interpretation {
    pub fn read(self, text: &str) -> Option<Value> {
        match self {
            Boolean => ["false", "true"]
                .iter()
                .position(|word| text.eq_ignore_ascii_case(word))
                .map(|at| Value::Bool(at == 1)),
            Number(mark) => number(text, mark).or_else(|| number(&respelt(text)?, mark)),
            Dated(order) => timestamp(text, order).map(Value::Timestamp),
        }
    }
}

fn number(text: &str, mark: char) -> Option<Value> {
    if let (Some(b'1'..=b'9'), Ok(plain)) = (text.bytes().next(), text.parse()) {
        return Some(Value::Int(plain));
    }
    let unsigned = text.strip_prefix(['-', '+', '−']).unwrap_or(text);
    let (mantissa, exponent) =
        unsigned.split_at(unsigned.find(['e', 'E']).unwrap_or(unsigned.len()));
    let (whole, fraction) = mantissa
        .split_once(mark)
        .map_or((mantissa, None), |(whole, fraction)| (whole, Some(fraction)));
    let digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    // Leading zeros mark a code, and a plus before many digits a telephone number.
    let is_code =
        (whole.len() > 1 && whole.starts_with('0')) || (text.starts_with('+') && whole.len() > 6);
    if is_code
        || !fraction.is_none_or(digits)
        || (whole.is_empty() && fraction.is_none_or(str::is_empty))
    {
        return None;
    }
    let is_integer = fraction.is_none() && exponent.is_empty();
    let parse = |plain: &str| {
        if is_integer {
            plain.parse().ok().map(Value::Int)
        } else {
            plain.parse().ok().filter(|x: &f64| x.is_finite()).map(Value::Double)
        }
    };
    if digits(whole) && !text.starts_with('−') && (mark == '.' || fraction.is_none()) {
        return parse(text);
    }
    let separator = whole.chars().find(|c| !c.is_ascii_digit()).unwrap_or(' ');
    let groups: Vec<_> = whole.split(separator).collect();
    let grouped = groups.len() == 1
        || ((1..=3).contains(&groups[0].len()) && groups[1..].iter().all(|group| group.len() == 3));
    // Four groups between dots are an address.
    let plausible = ".,' \u{a0}\u{202f}’".contains(separator)
        && !(separator == '.' && groups.len() == 4 && is_integer);
    let sign = if text.starts_with(['-', '−']) { "-" } else { "" };
    let plain = format!(
        "{sign}{}{}{exponent}",
        groups.concat(),
        fraction.map(|fraction| format!(".{fraction}")).unwrap_or_default()
    );
    parse(&plain).filter(|_| grouped && plausible && groups.iter().all(|group| digits(group)))
}

/// An accountant's `(12)` or `12-`, or full-width digits, as a plain number would be written.
fn respelt(text: &str) -> Option<String> {
    let negated =
        text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')).or(text.strip_suffix('-'));
    let is_wide = text.contains(|c| ('０'..='９').contains(&c));
    match negated {
        Some(digits) => Some(format!("-{digits}")),
        None if is_wide => Some(text.nfkc().collect()),
        None => None,
    }
}

/// A number with a currency sign or a short unit, or one that is not bare for some other reason.
fn looks_numeric(text: &str) -> bool {
    let digits = text
        .trim_start_matches(|c: char| !c.is_alphanumeric())
        .trim_end_matches(|c: char| !c.is_ascii_digit());
    text.len() <= digits.len() + 5 && ['.', ','].iter().any(|mark| number(digits, *mark).is_some())
}

fn timestamp(text: &str, order: DateOrder) -> Option<i64> {
    if !(6..=48).contains(&text.len()) {
        return None;
    }
    let text = text.strip_suffix(" UTC").unwrap_or(text);
    if let Some(micros) = time::parse(text) {
        return Some(micros);
    }
    if let Ok(moment) = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text) {
        return Some(moment.as_microsecond());
    }
    let (text, offset) = without_offset(text);
    let named = [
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
    let spelt = |text: &str| {
        named
            .iter()
            .find_map(|format| Date::strptime(format, text).ok().filter(|date| date.year() >= 100))
    };
    let mut cuts = text.match_indices(' ').map(|(at, _)| at).chain([text.len()]);
    let (day, rest) = cuts.find_map(|at| {
        let day = text[..at].trim_end_matches(',');
        Some((numeric_date(day, order).or_else(|| spelt(day))?, text[at..].trim()))
    })?;
    let clocks = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p"];
    let clock = if rest.is_empty() {
        Time::midnight()
    } else {
        clocks.iter().find_map(|format| Time::strptime(format, rest).ok())?
    };
    Some(time::from_civil(day.to_datetime(clock)) - offset).filter(|it| time::RANGE.contains(it))
}

/// Takes a last word such as `+0900` or `GMT-05:00` off a time, and gives it in microseconds.
fn without_offset(text: &str) -> (&str, i64) {
    let split =
        text.rsplit_once(' ').filter(|(time, _)| time.contains(':')).and_then(|(time, zone)| {
            let zone = zone.trim_start_matches("GMT").trim_start_matches("UTC").replace(':', "");
            let offset = if zone.is_empty() {
                jiff::tz::Offset::UTC
            } else {
                jiff::fmt::strtime::parse("%z", zone).ok()?.offset()?
            };
            Some((time, i64::from(offset.seconds()) * 1_000_000))
        });
    split.unwrap_or((text, 0))
}

/// `31.01.24` as `31/01/24`, which is read as a date only when a flag says so.
fn with_slashes(text: &str) -> String {
    text.replacen(['.', '-'], "/", 2)
}

fn numeric_date(text: &str, order: DateOrder) -> Option<Date> {
    let separator = text.chars().find(|c| !c.is_ascii_digit()).filter(|c| "/.-".contains(*c))?;
    let [a, b, c] = text.split(separator).collect::<Vec<_>>()[..] else { return None };
    let (year, month, day) = match order {
        _ if a.len() == 4 => (a, b, c),
        DateOrder::DayFirst => (c, b, a),
        DateOrder::MonthFirst => (c, a, b),
    };
    // With dots or hyphens, a two-digit year is as likely a version or a part number.
    let year = match (year.len(), year.parse::<i16>().ok()?) {
        (4, year @ 1..) => year,
        (2, year @ 0..) if separator == '/' => year + if year < 69 { 2000 } else { 1900 },
        _ => return None,
    };
    Date::new(year, month.parse().ok()?, day.parse().ok()?).ok()
}

/// What one reading makes of a column so far.
#[derive(Clone, Default)]
struct Fit {
    /// The first value that it cannot read, with its line.
    failure: Option<(u64, String)>,
    /// How many it read before that.
    read: u64,
    has_fraction: bool,
}

#[derive(Clone, Default)]
pub struct Evidence {
    fits: [Fit; INTERPRETATIONS.len()],
    /// The first value that the two decimal marks, or the two date orders, read differently.
    disputed: Option<(u64, String)>,
    /// An integer that a double would round.
    pub too_precise: Option<(u64, String)>,
    pub placeholders: u64,
    /// Whether some value is anything but a key in GQL, which is how an export writes references.
    has_other_than_keys: bool,
    glanced: u64,
    numeric_looking: u64,
    date_looking: u64,
}

/// How the texts of one column become values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Conversion {
    pub to: Type,
    pub reading: Option<Interpretation>,
}

impl Evidence {
    /// For JSON, whose strings are never numbers or booleans.
    pub fn dates_only() -> Self {
        let mut evidence = Self::default();
        evidence.fits[..3].iter_mut().for_each(|fit| fit.failure = Some(Default::default()));
        evidence
    }

    pub fn observe(&mut self, text: &str, line: u64) {
        if is_placeholder(text) {
            self.placeholders += 1;
            return;
        }
        if self.glanced < GLANCE {
            self.glanced += 1;
            self.numeric_looking += u64::from(looks_numeric(text));
            let is_padded = text.len() >= 8 && text.get(2..3) == text.get(5..6);
            let is_date = |reading: &Interpretation| reading.read(&with_slashes(text)).is_some();
            self.date_looking += u64::from(is_padded && INTERPRETATIONS[3..].iter().any(is_date));
        }
        self.has_other_than_keys = self.has_other_than_keys
            || !text.starts_with("KEY(")
            || parse_as(text, Type::Key).is_none();
        if self.read_plainly(text) {
            return;
        }
        let mut earlier: Option<Value> = None;
        for (fit, reading) in
            self.fits.iter_mut().zip(INTERPRETATIONS).filter(|(fit, _)| fit.failure.is_none())
        {
            // Plain integers and ISO dates read the same either way, and most values are one or the other.
            let same = earlier.as_ref().filter(|value| match (value, reading) {
                (Value::Int(_), Number(_)) => text.is_ascii() && !text.contains([',', '.']),
                (Value::Timestamp(_), Dated(_)) => {
                    text.as_bytes().get(4) == Some(&b'-')
                        && text.bytes().take(4).all(|byte| byte.is_ascii_digit())
                }
                _ => false,
            });
            let Some(value) = same.cloned().or_else(|| reading.read(text)) else {
                fit.failure = Some((line, text.to_owned()));
                continue;
            };
            fit.read += 1;
            fit.has_fraction |= matches!(value, Value::Double(_));
            if matches!(value, Value::Int(n) if n.unsigned_abs() > 1 << 53) {
                self.too_precise.get_or_insert_with(|| (line, text.to_owned()));
            }
            if earlier.as_ref().is_some_and(|earlier| *earlier != value) {
                self.disputed.get_or_insert_with(|| (line, text.to_owned()));
            }
            earlier = Some(value);
        }
    }

    /// The same for the usual value: text among texts, or a small integer among numbers.
    fn read_plainly(&mut self, text: &str) -> bool {
        let [boolean, point, comma, day_first, month_first] = &mut self.fits;
        let is_digits = || {
            text.len() < 16 && !text.starts_with('0') && text.bytes().all(|it| it.is_ascii_digit())
        };
        match [&boolean, &point, &comma, &day_first, &month_first].map(|fit| fit.failure.is_none())
        {
            [false, false, false, false, false] => true,
            [false, true, true, false, false] if is_digits() => {
                (point.read, comma.read) = (point.read + 1, comma.read + 1);
                true
            }
            _ => false,
        }
    }

    pub fn fitting(&self) -> Vec<Interpretation> {
        self.fits
            .iter()
            .zip(INTERPRETATIONS)
            .filter(|(fit, _)| fit.failure.is_none() && fit.read > 0)
            .map(|(_, reading)| reading)
            .collect()
    }

    /// Whether the doubt is over a value such as `1.234`, and not one such as `1,234`.
    pub fn disputes_a_point(&self) -> bool {
        self.disputed.as_ref().is_some_and(|(_, text)| !text.contains(','))
    }

    pub fn looks_numeric(&self) -> bool {
        2 * self.numeric_looking > self.glanced
    }

    pub fn looks_like_dates(&self) -> bool {
        self.glanced > 0 && self.date_looking == self.glanced
    }

    /// A value that this column alone could not tell how to read.
    pub fn doubt(&self) -> Option<&str> {
        self.disputed.as_ref().filter(|_| self.fitting().len() > 1).map(|(_, text)| text.as_str())
    }

    /// The value that kept a column of numbers or dates from being one, with its line.
    pub fn spoiler(&self) -> Option<&(u64, String)> {
        self.fits.iter().filter(|fit| fit.read > 0).max_by_key(|fit| fit.read)?.failure.as_ref()
    }

    /// Flags exclude readings outright; `ruled_out` only breaks ties. The error is a line and a cause.
    pub fn conclude(
        &self,
        ruled_out: &[Interpretation],
        excluded: &[Interpretation],
    ) -> Result<Conversion, (u64, String)> {
        let mut fitting = self.fitting();
        fitting.retain(|reading| !excluded.contains(reading));
        if fitting.len() > 1 {
            fitting.retain(|reading| !ruled_out.contains(reading));
        }
        let Some(reading) = fitting.first().copied() else {
            let is_of_keys = self.glanced > 0 && !self.has_other_than_keys;
            return Ok(Conversion {
                to: if is_of_keys { Type::Key } else { Type::String },
                reading: None,
            });
        };
        if let Some((line, text)) = self.disputed.as_ref().filter(|_| fitting.len() > 1) {
            return Err((
                *line,
                match reading {
                    Dated(_) => format!(
                        "{text:?} could be day first or month first; pass --dates dmy or --dates mdy"
                    ),
                    _ => format!(
                        "the mark in {text:?} could start decimals or group thousands; pass --decimal point or --decimal comma"
                    ),
                },
            ));
        }
        let has_fraction = self
            .fits
            .iter()
            .zip(INTERPRETATIONS)
            .any(|(fit, own)| own == reading && fit.has_fraction);
        let to = match reading {
            Boolean => Type::Boolean,
            Number(_) if has_fraction => Type::Double,
            Number(_) => Type::Integer,
            Dated(_) => Type::Timestamp,
        };
        Ok(Conversion { to, reading: Some(reading) })
    }
}

impl Interpretation {
    /// The reading that this one rules out.
    pub fn rival(self) -> Option<Self> {
        match self {
            Boolean => None,
            Number(mark) => Some(Number(if mark == '.' { ',' } else { '.' })),
            Dated(DateOrder::DayFirst) => Some(Dated(DateOrder::MonthFirst)),
            Dated(DateOrder::MonthFirst) => Some(Dated(DateOrder::DayFirst)),
        }
    }
}

impl Conversion {
    pub fn apply(self, text: &str) -> Option<Value> {
        if self.to == Type::String {
            return Some(Value::text(text));
        }
        let read = self.reading.and_then(|reading| reading.read(text.trim()));
        match (read, self.to) {
            (Some(Value::Int(n)), Type::Double) => Some(Value::Double(n as f64)),
            (Some(value), to) if value.type_of() == to => Some(value),
            (None, Type::Timestamp)
                if let Some(value) =
                    self.reading.and_then(|it| it.read(&with_slashes(text.trim()))) =>
            {
                Some(value)
            }
            _ => parse_as(text, self.to),
        }
    }
}

/// Text as a value of a type that someone has named, so more is allowed than in inference.
pub fn parse_as(text: &str, to: Type) -> Option<Value> {
    let trimmed = text.trim();
    match to {
        Type::String => Some(Value::text(text)),
        Type::Integer => trimmed.parse().ok().map(Value::Int),
        Type::Double => trimmed.parse().ok().map(Value::Double),
        Type::Boolean => match trimmed.to_ascii_lowercase().as_str() {
            "true" | "yes" | "y" | "t" | "1" => Some(Value::Bool(true)),
            "false" | "no" | "n" | "f" | "0" => Some(Value::Bool(false)),
            _ => None,
        },
        Type::Timestamp => {
            let completed =
                [trimmed.to_owned(), format!("{trimmed}-01"), format!("{trimmed}-01-01")];
            completed.iter().find_map(|text| time::parse(text)).map(Value::Timestamp)
        }
        Type::Blob => super::rest::blob(trimmed).map(Value::Blob),
        Type::Point => {
            let (latitude, longitude) = trimmed.split_once(',')?;
            Some(Value::Point(latitude.trim().parse().ok()?, longitude.trim().parse().ok()?))
        }
        Type::Key | Type::Null | Type::Entity | Type::List => match query::parse_value(trimmed) {
            Ok(Operand::Value(value)) if value.type_of() == to => Some(value),
            _ => None,
        },
    }
}
