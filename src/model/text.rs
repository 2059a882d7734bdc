//! How numbers, names and users' text are worded in messages.

use std::borrow::Cow;
use std::fmt::Display;

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

pub fn thousands(n: u64) -> String {
    let digits = n.to_string();
    let mut out = String::new();
    for (at, digit) in digits.char_indices() {
        if at > 0 && (digits.len() - at).is_multiple_of(3) {
            out.push(',');
        }
        out.push(digit);
    }
    out
}

/// `1 entity`, `7,185 entities`.
pub fn counted(n: u64, noun: &str) -> String {
    let noun = match noun.strip_suffix('y') {
        _ if n == 1 => noun.to_owned(),
        Some(stem) if !stem.ends_with(['a', 'e']) => format!("{stem}ies"),
        _ if noun.ends_with('x') || noun.ends_with("ch") => format!("{noun}es"),
        _ => format!("{noun}s"),
    };
    format!("{} {noun}", thousands(n))
}

pub fn bytes(n: u64) -> String {
    match n {
        0..1024 => format!("{n} B"),
        1024..1_048_576 => format!("{:.1} KiB", n as f64 / 1024.0),
        1_048_576..1_073_741_824 => format!("{:.1} MiB", n as f64 / 1_048_576.0),
        _ => format!("{:.1} GiB", n as f64 / 1_073_741_824.0),
    }
}

pub fn joined(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

/// Spells out characters that would move the cursor, start an escape sequence or reorder a line.
pub fn printable(text: &str) -> Cow<'_, str> {
    let unsafe_char =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(unsafe_char) {
        return Cow::Borrowed(text);
    }
    let mut out = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if unsafe_char(c) {
            out.extend(c.escape_default());
        } else {
            out.push(c);
        }
    }
    Cow::Owned(out)
}

/// In terminal cells. Terminals give the half-width voicing marks a cell, though Unicode does not.
pub fn width(text: &str) -> usize {
    text.width() + text.matches(['\u{ff9e}', '\u{ff9f}']).count()
}

/// At most `width` terminal cells, cut between graphemes and marked where it is cut.
pub fn clipped(text: &str, width: usize) -> Cow<'_, str> {
    let ends = text.grapheme_indices(true).scan(0, |used, (at, grapheme)| {
        *used += self::width(grapheme);
        Some((at, *used))
    });
    let mut overflow = ends.skip_while(|(_, used)| *used < width);
    match overflow.next() {
        _ if width == 0 => Cow::Borrowed(""),
        Some((at, used)) if used > width || overflow.next().is_some() => {
            Cow::Owned(format!("{}…", &text[..at]))
        }
        _ => Cow::Borrowed(text),
    }
}

/// The candidate that `typed` is most likely a misspelling of.
pub fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let allowed = typed.chars().count().div_ceil(3).min(3);
    candidates
        .into_iter()
        .filter(|name| name.len().abs_diff(typed.len()) <= 4 * allowed)
        .map(|name| (strsim::osa_distance(&typed, &name.to_lowercase()), name))
        .filter(|(distance, _)| *distance <= allowed)
        .min()
        .map(|(_, name)| name)
}

/// A command line's words, or none if a quote is left open. On Windows a backslash is part of a path.
pub fn command_words(line: &str) -> Vec<String> {
    words_of(line, cfg!(windows))
}

fn words_of(line: &str, keeps_backslashes: bool) -> Vec<String> {
    let line = if keeps_backslashes { line.replace('\\', "\\\\") } else { line.to_owned() };
    shlex::split(&line).unwrap_or_default()
}

#[test]
fn a_windows_path_keeps_its_backslashes() {
    let words = words_of(r#""C:\Program Files\ed.exe" -w C:\x"#, true);
    assert_eq!(words, [r"C:\Program Files\ed.exe", "-w", r"C:\x"]);
}
