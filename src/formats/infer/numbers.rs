//! Numbers as spreadsheets and accountants write them.
//!
//! With a comma for the decimal mark, `−1.234,5` is taken apart into a minus, the groups `1` and
//! `234` and the fraction `5`. It is put together again as `-1234.5`, which Rust can parse.

use unicode_normalization::UnicodeNormalization;

use crate::model::Value;

const MINUS_SIGN: char = '−';
const GROUP_SEPARATORS: &str = ".,' \u{a0}\u{202f}’";

/// Reads an integer or a double with this decimal mark. The other mark or a space may group
/// thousands.
pub fn read(text: &str, mark: char) -> Option<Value> {
    number(text, mark).or_else(|| number(&respelt(text)?, mark))
}

/// Whether the text is a number but for a currency sign, a short unit or quotes around it.
pub fn looks_numeric(text: &str) -> bool {
    let digits = text
        .trim_start_matches(|c: char| !c.is_alphanumeric())
        .trim_end_matches(|c: char| !c.is_ascii_digit());
    // Up to five bytes around the number are taken for its sign, unit or quotes.
    let is_mostly_digits = text.len() <= digits.len() + 5;
    is_mostly_digits && (number(digits, '.').is_some() || number(digits, ',').is_some())
}

/// Whether the text holds nothing but ASCII digits. Empty text does.
pub fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

fn number(text: &str, mark: char) -> Option<Value> {
    // A plain positive integer needs none of the work below.
    if let Some(b'1'..=b'9') = text.bytes().next()
        && let Ok(integer) = text.parse()
    {
        return Some(Value::Int(integer));
    }

    let parts = NumberParts::of(text, mark)?;
    // Leading zeros mark a code, and a plus before many digits marks a telephone number.
    let has_leading_zero = parts.whole.len() > 1 && parts.whole.starts_with('0');
    let is_telephone_number = text.starts_with('+') && parts.whole.len() > 6;
    if has_leading_zero || is_telephone_number {
        return None;
    }

    // Text that is already in Rust's spelling is parsed without being put together again.
    let has_rusts_mark = mark == '.' || parts.fraction.is_none();
    if has_rusts_mark && is_digits(parts.whole) && !text.starts_with(MINUS_SIGN) {
        return parts.parse(text);
    }
    let sign = if text.starts_with(['-', MINUS_SIGN]) { "-" } else { "" };
    let whole = parts.ungrouped_whole()?;
    let exponent = parts.exponent;
    match parts.fraction {
        Some(fraction) => parts.parse(&format!("{sign}{whole}.{fraction}{exponent}")),
        None => parts.parse(&format!("{sign}{whole}{exponent}")),
    }
}

/// A number's text after its sign.
struct NumberParts<'a> {
    whole: &'a str,
    fraction: Option<&'a str>,
    /// This includes the `e`, and is empty if there is none.
    exponent: &'a str,
}

impl<'a> NumberParts<'a> {
    fn of(text: &'a str, mark: char) -> Option<Self> {
        let unsigned = text.strip_prefix(['-', '+', MINUS_SIGN]).unwrap_or(text);
        let exponent_start = unsigned.find(['e', 'E']).unwrap_or(unsigned.len());
        let (mantissa, exponent) = unsigned.split_at(exponent_start);
        let parts = match mantissa.split_once(mark) {
            Some((whole, fraction)) => Self { whole, fraction: Some(fraction), exponent },
            None => Self { whole: mantissa, fraction: None, exponent },
        };

        let fraction = parts.fraction.unwrap_or_default();
        let has_digits = !parts.whole.is_empty() || !fraction.is_empty();
        if has_digits && is_digits(fraction) { Some(parts) } else { None }
    }

    fn is_integer(&self) -> bool {
        self.fraction.is_none() && self.exponent.is_empty()
    }

    /// The digits of the whole part, if whatever is between them groups thousands.
    fn ungrouped_whole(&self) -> Option<String> {
        let Some(separator) = self.whole.chars().find(|c| !c.is_ascii_digit()) else {
            return Some(self.whole.to_owned());
        };
        if !GROUP_SEPARATORS.contains(separator) {
            return None;
        }

        let groups: Vec<_> = self.whole.split(separator).collect();
        let (first, rest) = groups.split_first()?;
        let are_thousands = (1..=3).contains(&first.len())
            && rest.iter().all(|group| group.len() == 3)
            && groups.iter().all(|group| is_digits(group));
        let is_ip_address = separator == '.' && groups.len() == 4 && self.is_integer();
        if are_thousands && !is_ip_address { Some(groups.concat()) } else { None }
    }

    /// Parses the same number in Rust's spelling, unless it is beyond the range of its type.
    fn parse(&self, plain: &str) -> Option<Value> {
        if self.is_integer() {
            return plain.parse().ok().map(Value::Int);
        }
        let double: f64 = plain.parse().ok()?;
        let has_underflowed = double == 0.0 && !self.is_zero();
        if double.is_finite() && !has_underflowed { Some(Value::Double(double)) } else { None }
    }

    fn is_zero(&self) -> bool {
        let mut digits = self.whole.bytes().chain(self.fraction.unwrap_or_default().bytes());
        digits.all(|digit| digit == b'0')
    }
}

/// Rewrites an accountant's `(12)` or `12-`, or full-width digits, as a plain number.
fn respelt(text: &str) -> Option<String> {
    let bracketed = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    if let Some(digits) = bracketed.or(text.strip_suffix('-')) {
        return Some(format!("-{digits}"));
    }
    if text.contains(|c| ('０'..='９').contains(&c)) {
        return Some(text.nfkc().collect());
    }
    None
}
