//! Signs that a column which reads as numbers or dates holds codes, whose text must be kept.
//!
//! | Column | Verdict |
//! |---|---|
//! | `1.1`, `1.10` | Codes: as numbers, two texts would become one value |
//! | `3.9`, `3.10` | Codes: a tenth version follows a ninth |
//! | `12E3`, `5E2` | Codes: nobody writes numbers so, without a point or a signed exponent |
//! | `12345678901234567.89` | Codes: a double has too few digits |
//! | `1.50`, `2.25`, `3.00` | Numbers |
//! | `1.2E3`, `5E2`, `1e-5` | Numbers |

use std::hash::BuildHasher;

use super::TypeEvidence;
use super::numbers::is_digits;

/// A column with more different decimals than this holds measurements. The bound also keeps the
/// memory for a column small.
const MAX_DISTINCT_DECIMALS: usize = 20_000;
/// A double holds any number of this many digits.
const SAFE_DIGITS: usize = 15;
/// Programs print a double with up to this many digits, of which the last may be inexact.
const PRINTED_DIGITS: usize = 17;

/// A column whose name ends in one of these holds codes, unless all are plain integers.
const CODE_WORDS: [&str; 10] =
    ["version", "ver", "revision", "section", "sku", "code", "zip", "postcode", "phone", "isbn"];
/// In a column whose name ends in one of these, `1.5` and `1.50` are the same.
const QUANTITY_WORDS: [&str; 9] =
    ["price", "cost", "amount", "total", "balance", "rate", "score", "weight", "quantity"];

#[derive(Clone, Default)]
pub struct CodeSigns {
    not_an_integer: Option<TypeEvidence>,
    too_many_digits: Option<TypeEvidence>,
    /// The first value such as `12E3`.
    bare_exponent: Option<TypeEvidence>,
    has_real_number: bool,
    has_negative: bool,
    /// For each decimal, by the hash of its text without trailing zeros, the length of its latest
    /// spelling.
    lengths: foldhash::HashMap<u64, usize>,
    /// The first decimal that came again with another number of trailing zeros.
    respelt: Option<TypeEvidence>,
    /// Each different value that ends in `.10`.
    tenths: Vec<TypeEvidence>,
    /// Whether some fraction is such as `.05` or `.00`, which versions do not have.
    has_hundredths: bool,
}

impl CodeSigns {
    pub fn observe(&mut self, text: &str, line: u64) {
        let unsigned = text.strip_prefix('-').unwrap_or(text);
        self.has_negative |= unsigned.len() < text.len();
        let digit_count = unsigned.bytes().take_while(u8::is_ascii_digit).count();
        let (whole, rest) = unsigned.split_at(digit_count);
        if rest.is_empty() {
            return;
        }
        TypeEvidence::keep_first(&mut self.not_an_integer, text, line);

        if let Some(fraction) = rest.strip_prefix('.')
            && is_digits(fraction)
        {
            self.has_real_number = true;
            self.observe_decimal(text, fraction, line);
            if loses_digits(unsigned, whole, fraction) {
                TypeEvidence::keep_first(&mut self.too_many_digits, text, line);
            }
        } else if is_bare_exponent(whole, rest) {
            TypeEvidence::keep_first(&mut self.bare_exponent, text, line);
        } else {
            self.has_real_number = true;
        }
    }

    fn observe_decimal(&mut self, text: &str, fraction: &str, line: u64) {
        // Either shows a column of quantities, for which `witness` ignores these signs.
        if self.has_negative || self.lengths.len() > MAX_DISTINCT_DECIMALS {
            return;
        }
        self.has_hundredths |= fraction.len() > 1 && fraction.starts_with('0');

        match self.lengths.insert(decimal_hash(text), text.len()) {
            Some(earlier) if earlier != text.len() => {
                TypeEvidence::keep_first(&mut self.respelt, text, line);
            }
            None if fraction == "10" => self.tenths.push(TypeEvidence::new(text, line)),
            _ => {}
        }
    }

    /// A value that shows the column of this name to hold codes, if there is one.
    pub fn witness(&self, name: &str) -> Option<&TypeEvidence> {
        let word = last_word(name);
        if CODE_WORDS.contains(&word.as_str()) {
            return self.not_an_integer.as_ref();
        }
        if self.too_many_digits.is_some() {
            return self.too_many_digits.as_ref();
        }

        let is_quantity = QUANTITY_WORDS.contains(&word.as_str())
            || self.has_negative
            || self.lengths.len() > MAX_DISTINCT_DECIMALS;
        if is_quantity {
            None
        } else if self.has_real_number {
            self.respelt.as_ref().or_else(|| self.tenth_version())
        } else {
            self.bare_exponent.as_ref()
        }
    }

    /// A value such as `3.10`, if the column also has one from `3.2` to `3.9`.
    fn tenth_version(&self) -> Option<&TypeEvidence> {
        if self.has_hundredths {
            return None;
        }
        self.tenths.iter().find(|tenth| {
            let major = tenth.text.trim_end_matches("10");
            (2..=9).any(|minor| self.has_spelling(&format!("{major}{minor}")))
        })
    }

    /// Whether the column's latest spelling of this decimal is exactly this one.
    fn has_spelling(&self, decimal: &str) -> bool {
        self.lengths.get(&decimal_hash(decimal)) == Some(&decimal.len())
    }
}

/// Trailing zeros are left out, so that `1.5` and `1.50` have the same hash.
fn decimal_hash(decimal: &str) -> u64 {
    foldhash::quality::FixedState::default().hash_one(decimal.trim_end_matches('0'))
}

/// Whether the text is such as `12E3`. Programmers write `1e6`, so that is left to be a number.
fn is_bare_exponent(whole: &str, rest: &str) -> bool {
    let Some(exponent) = rest.strip_prefix(['e', 'E']) else {
        return false;
    };
    is_digits(exponent) && (whole.len() > 1 || rest.starts_with('E'))
}

/// Whether the nearest double, printed to as many places, has other digits than the text.
fn loses_digits(unsigned: &str, whole: &str, fraction: &str) -> bool {
    if unsigned.len() <= SAFE_DIGITS {
        return false;
    }
    let fraction = fraction.trim_end_matches('0');
    let significant_digits = match whole.trim_start_matches('0') {
        "" => fraction.trim_start_matches('0').len(),
        whole => whole.len() + fraction.len(),
    };
    if whole.len() <= SAFE_DIGITS && significant_digits <= PRINTED_DIGITS {
        return false;
    }

    let Ok(double) = unsigned.parse::<f64>() else {
        return false;
    };
    let printed = format!("{double:.*}", fraction.len());
    let (printed_whole, printed_fraction) = printed.split_once('.').unwrap_or((&printed, ""));
    printed_fraction != fraction || (!whole.is_empty() && printed_whole != whole)
}

/// The last word of `app_version`, `App version` or `appVersion`, in lower case.
fn last_word(name: &str) -> String {
    let word = name.rsplit(|c: char| !c.is_alphanumeric()).find(|word| !word.is_empty());
    let word = word.unwrap_or_default();
    let mut start = 0;
    let mut follows_lower_case = false;
    for (offset, c) in word.char_indices() {
        if follows_lower_case && c.is_uppercase() {
            start = offset;
        }
        follows_lower_case = c.is_lowercase();
    }
    word[start..].to_lowercase()
}
